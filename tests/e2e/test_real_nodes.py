"""Real /proc and /sys trees, nvidia-smi output and kernel logs, from other projects' test data, and
real GPU failures. All run under ASan."""
import csv
import json
import re

import pytest

from hardware import FakeNvml, FakeSmi, address
from programs import BUILD, Agent, objects, rows, wait_for

ASAN_AGENT = BUILD / "asan/picket-agent"
IB = "sys/class/infiniband/{0}/ports/{1}/counters/"

# A reading, the file that has it for a device, and the file's unit.
FILES = {
    "edac_corrected_errors_total": ("sys/devices/system/edac/mc/{0}/ce_count", 1),
    "edac_uncorrectable_errors_total": ("sys/devices/system/edac/mc/{0}/ue_count", 1),
    "pcie_link_width": ("sys/bus/pci/devices/{label}/current_link_width", 1),
    "cpu_core_throttles_total":
        ("sys/devices/system/cpu/cpu{0}/thermal_throttle/core_throttle_count", 1),
    "rapl_energy_joules_total": ("sys/class/powercap/{zone}/energy_uj", 1e-6),
    "infiniband_receive_bytes_total": (IB + "port_rcv_data", 4),
    "infiniband_transmit_bytes_total": (IB + "port_xmit_data", 4),
    "infiniband_link_downed_total": (IB + "link_downed", 1),
    "link_speed_bytes_per_second": ("sys/class/net/{0}/speed", 125000),
    "gpu_utilization_ratio": ("sys/class/drm/{0}/device/gpu_busy_percent", 0.01),
    "gpu_memory_used_bytes": ("sys/class/drm/{0}/device/mem_info_vram_used", 1),
}


def readings(root, *flags):
    """For each name, its devices' values."""
    found = {}
    for line in objects(ASAN_AGENT, "sample", "--root", root, *flags):
        name, *label = line["name"].replace("{", '"').split('"')[::2][:2]
        found.setdefault(name, {})["".join(label)] = line["value"]
    return found


@pytest.mark.parametrize("tree, least", [("node_exporter", 20), ("procfs", 20)])
def test_a_real_tree_gives_its_files_own_numbers(tmp_path, public_data, tree, least):
    root = public_data("fixtures") / tree
    found, compared = readings(root), 0
    for name, (pattern, unit) in FILES.items():
        for label, value in found.get(name, {}).items():
            path = root / pattern.format(*label.split(":"), label=label, zone=label.split("/")[0])
            text = path.read_text().strip()
            assert value == (pytest.approx(int(text) * unit) if text.isdigit() else None), path
            compared += 1
    assert compared >= least
    total = re.search(r"MemTotal: *(\d+) kB", (root / "proc/meminfo").read_text())[1]
    assert found["memory_total_bytes"][""] == int(total) * 1024
    agent = Agent(tmp_path / "state", "--root", root, program=ASAN_AGENT)
    agent.wait_ticks(150)
    # The first has uncorrectable errors in its EDAC files, and both have arrays that lack a disk.
    mdstat = (root / "proc/mdstat").read_text()
    degraded = re.findall(r"(md\d+) : active .*\n.*\[U*_[U_]*\]", mdstat)
    agent.wait_for_faults(*[("memory_uncorrectable", "mc0")] * (tree == "node_exporter"),
                          *[("raid_degraded", array) for array in degraded])


@pytest.mark.parametrize("ours, theirs", [
    ("sensor_temperature_celsius", "hwmon_temp_celsius"), ("sensor_fan_rpm", "hwmon_fan_rpm"),
    ("sensor_voltage_volts", "hwmon_in_volts"), ("nfs_requests_total", "nfs_rpcs_total"),
    ("nfs_retransmits_total", "nfs_rpc_retransmissions_total"),
    ("cpu_frequency_hertz", "cpu_scaling_frequency_hertz"),
    ("numa_memory_free_bytes", "memory_numa_MemFree"),
    ("numa_misses_total", "memory_numa_numa_miss_total"),
    ("infiniband_rate_bytes_per_second", "infiniband_rate_bytes_per_second"),
    ("infiniband_transmit_bytes_total", "infiniband_port_data_transmitted_bytes_total"),
    ("pressure_io_full_seconds_total", "pressure_io_stalled_seconds_total"),
    ("vm_page_faults_total", "vmstat_pgfault"), ("load1", "load1")])
def test_values_agree_with_node_exporters(public_data, ours, theirs):
    root = public_data("fixtures") / "node_exporter"
    expected = re.findall(rf"^node_{theirs}(?:{{.*}})? (\S+)$",
                          (root / "e2e-output.txt").read_text(), re.M)
    values = [value for value in readings(root)[ours].values() if value is not None]
    assert expected and sorted(values) == pytest.approx(sorted(map(float, expected)))


def test_13_real_nvidia_smi_output(public_data, node, smi):
    columns = {"power_watts": ("power.draw [W]", 1),
               "clock_hertz": ("clocks.current.sm [MHz]", 1e6),
               "utilization_ratio": ("utilization.gpu [%]", 0.01),
               "memory_used_bytes": ("memory.used [MiB]", 2**20),
               "temperature_celsius": ("temperature.gpu", 1),
               "memory_temperature_celsius": ("temperature.memory", 1),
               "remapped_corrected_rows": ("remapped_rows.correctable", 1),
               "uncorrectable_errors_total": ("ecc.errors.uncorrected.volatile.total", 1)}
    tables = [table for path in public_data("fixtures").glob("nvidia-smi/*.txt") for table in
              re.findall(r"^# \$ nvidia-smi --query-gpu.*\n#+\n(.*)\n(.*)", path.read_text(), re.M)]
    assert len(tables) == 14
    for heading, row in tables:
        smi.show(heading, row)
        found = readings(node.root, *FakeSmi.FLAGS)
        cells = dict(zip(heading.split(", "), row.split(", ")))
        for name, (column, unit) in columns.items():
            cell = cells[column].split()[0]
            assert found["gpu_" + name]["0"] == (
                None if "N/A" in cell else pytest.approx(float(cell) * unit))
        assert found["gpu_recovery_action"]["0"] == found["gpu_throttled"]["0"] == 0


@pytest.mark.parametrize("log, expected", [
    ("kmsg.1.log", []), ("kmsg.2.peermem.log", []),
    ("dmesg-with-xid-119.log", [("xid", "0000:9b:00.0", "critical", "node", 5)]),
    ("dmesg.decode.iso.log", [("xid", "0000:38:00.0", "warning", "job", 16),
                              ("oom_kill", None, "warning", "node", 3)])])
def test_real_kernel_logs(public_data, node, watch, log, expected):
    text = (public_data("fixtures") / "kernel-log" / log).read_text()
    if log.startswith("kmsg"):
        node.put("dev", {"kmsg": text})
    else:  # dmesg has decoded the records' heads
        node.say(*re.findall(r"^(?:\[.*?\]|kern.*?\+00:00) (.*)", text, re.M))
    agent = watch(program=ASAN_AGENT)
    agent.source("kernel_log", "working")
    assert [tuple(found[key] for key in ("kind", "device", "severity", "blame", "count"))
            for found in agent.status()["findings"]] == expected


def test_a_real_mount_table(public_data, node):
    node.write("self/mountinfo", (public_data("fixtures") / "mounts/mountinfo").read_text())
    points = set(readings(node.root)["filesystem_read_only"])
    assert {"/", "/mnt/local-volume/vol-0", "/mnt/lepton-cache/vol-4"} <= points
    assert not [point for point in points if re.search("kubelet|remote|juicefs", point)]


DCGM = {"load": ("GPU_UTIL", 1), "used": ("FB_USED", 2**20), "power": ("POWER_USAGE", 1000),
        "energy": ("TOTAL_ENERGY_CONSUMPTION", 1), "temperature": ("GPU_TEMP", 1),
        "memory_temperature": ("MEMORY_TEMP", 1), "clock": ("SM_CLOCK", 1),
        "replays": ("PCIE_REPLAY_COUNTER", 1), "rows_corrected": ("CORRECTABLE_REMAPPED_ROWS", 1),
        "rows_uncorrected": ("UNCORRECTABLE_REMAPPED_ROWS", 1),
        "rows_failed": ("ROW_REMAP_FAILURE", 1), "xid": ("XID_ERRORS", 1)}


def as_rounds(history, with_xids):
    """An empty cell is an unknown error. DCGM holds the last Xid, so only a change is an event."""
    held = [0] * 4
    for row in history:
        gpus = [{"address": address(gpu), "uuid": f"GPU-{gpu}"} for gpu in range(4)]
        for gpu, values in enumerate(gpus):
            for key, (column, unit) in DCGM.items():
                cell = row[f'DCGM_FI_DEV_{column}{{gpu="{gpu}"}}']
                values[key] = round(float(cell) * unit) if cell else "!999"
            xid, held[gpu] = values["xid"] != held[gpu] and values["xid"], values["xid"]
            values["xid"] = xid if with_xids and xid else None
        yield gpus


@pytest.mark.slow
@pytest.mark.parametrize("with_xids", [True, False])
def test_gwdg_failures_are_found_within_three_samples(tmp_path, public_data, node, monkeypatch,
                                                      with_xids):
    """The agent asks for a sample only after judging the last, so no clock decides this."""
    data, replays = public_data("gwdg"), {}
    for path in data.glob("history/*.csv"):
        history, nvml = rows(path), FakeNvml(tmp_path / f"{path.stem}-nvml", monkeypatch)
        nvml.play(as_rounds(history, with_xids))
        agent = Agent(tmp_path / path.stem, "--root", node.root, "--silence", "anomaly",
                      "--patience",
                      "60s", "--json-lines", tmp_path / f"{path.stem}.json")
        replays[path.stem] = [row["timestamp"] for row in history], nvml, agent
    failures = list(csv.DictReader(open(data / "failures.csv")))
    assert len(failures) == 44
    for name, (times, nvml, agent) in replays.items():
        agent.wait_ticks(1)
        wait_for(lambda: len(nvml.calls("round")) > len(times) + 3, 600)
        agent.stop()
        asked = nvml.calls("round")
        # After the history the fake repeats its last row, as a frozen GPU would.
        critical = [event for event in map(json.loads, open(tmp_path / f"{name}.json"))
                    if event["event"] == "opened" and event["severity"] == "critical"
                    and event["start"] <= asked[len(times) + 3]]
        explained = []
        for failure in (each for each in failures if each["node"] == name):
            onset, end = times.index(failure["time"]), times.index(failure["end"])
            own = [event for event in critical if event["device"] == address(int(failure["gpu"]))]
            assert any(asked[onset] <= event["start"] <= asked[onset + 3] for event in own), failure
            explained += [event for event in own
                          if asked[onset] <= event["start"] <= asked[end + 4]]
        assert [event for event in critical if event not in explained] == []
