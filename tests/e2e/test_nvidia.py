"""NVIDIA's GPUs, through the real helper on a fake NVML, and through a fake nvidia-smi."""
import os
import signal

import pytest

from hardware import FakeSmi, address
from programs import AGENT, REPO, run, sample, wait_for

GPU = address(1)
LOST, UNKNOWN = "!15", "!999"
QUICK = "--patience", "300ms"
HEADING = ("index, pci.bus_id, uuid, memory.used [MiB], temperature.gpu, power.draw [W], "
           "clocks_throttle_reasons.active")
ROWS = [f"{i}, 0000{address(i).upper()}, GPU-{i}, 512 MiB, 40, 61.25 W, 0x0000000000000001"
        for i in range(2)]


@pytest.fixture
def watching_program():
    return AGENT


def of_gpu(values, index):
    return {name.split("{")[0][4:]: value for name, value in values.items()
            if name.endswith(f'{{gpu="{index}"}}')}


def is_alive(pid):
    try:
        return open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_24_the_static_agent_reads_nvml_through_its_helper(node, nvml):
    values = of_gpu(sample(node.root), 1)
    expected = {
        "utilization_ratio": 0.97, "memory_used_bytes": 2**30, "memory_size_bytes": 80 * 2**30,
        "power_watts": 312.5, "energy_joules_total": 1e6, "temperature_celsius": 61,
        "memory_temperature_celsius": 70, "clock_hertz": 1.41e9, "throttle_reasons": 4,
        "throttled": 0, "corrected_errors_total": 500, "remapped_corrected_rows": 1,
        "pcie_link_width": 16, "pcie_replays_total": 9, "nvlinks_up": 12,
        "power_limit_watts": None}  # the fake is given none
    assert {name: values[name] for name in expected} == expected
    assert len(nvml.calls("shutdown")) == 1


@pytest.mark.parametrize("state, watts, load", [("idle", 122.2, 0), ("load", 690.9, 0.98)])
def test_both_ways_of_asking_a_real_h100_agree(tmp_path, node, smi, state, watts, load):
    recorded = REPO / "tests/fixtures/h100"
    helper = tmp_path / "helper"
    helper.write_text(f"#!/bin/sh\ncat '{recorded}/helper-{state}.txt'\ncat >/dev/null\n")
    helper.chmod(0o755)
    smi.show(*(recorded / f"smi-{state}.txt").read_text().splitlines())
    by_nvml = of_gpu(sample(node.root, "--gpu-helper", helper), 0)
    by_smi = {name: value for name, value in of_gpu(sample(node.root, *FakeSmi.FLAGS), 0).items()
              if value is not None}
    assert len(by_smi) == 21
    assert {name: by_nvml[name] for name in by_smi} == pytest.approx(by_smi, rel=1e-3)
    assert by_nvml["power_watts"] == pytest.approx(watts, abs=0.05)
    assert (by_nvml["utilization_ratio"], by_nvml["throttled"]) == (load, 0)
    assert by_nvml["nvlinks_up"] is None


@pytest.mark.parametrize("load", [0, 2**32 - 1, 0x7FFFFFF0, "!3"])
def test_13_under_mig_utilization_is_missing(node, nvml, load):
    nvml.set(0, mig=1, instances=3, load=load, rows_corrected=None, nvlinks=None)
    nvml.set(1, load=2**32 - 1)
    values = sample(node.root)
    assert [of_gpu(values, 0)[name] for name in (
        "utilization_ratio", "remap_failed", "nvlinks_up", "mig_instances", "power_watts")] == [
        None, None, None, 3, 312.5]
    assert of_gpu(values, 1)["utilization_ratio"] is None


@pytest.mark.parametrize("change, kind, severity, heals", [
    ({"all": LOST}, "gpu_lost", "critical", True),
    ({"handle": LOST}, "gpu_lost", "critical", True),
    ({"all": UNKNOWN}, "gpu_lost", "critical", True),
    ({"used": UNKNOWN, "energy": UNKNOWN}, "gpu_frozen", "critical", True),
    ({"all": "!16"}, "gpu_needs_reset", "critical", True),
    ({"recovery": 2}, "gpu_needs_reset", "critical", True),
    ({"uncorrected": 1}, "gpu_memory_uncorrectable", "critical", True),
    ({"rows_failed": 1}, "gpu_remap_failed", "critical", True),
    ({"rows_pending": 1}, "gpu_remap_pending", "warning", True),
    ({"reasons": 0x48}, "gpu_throttled", "warning", True),
    ({"reasons": 0x80}, "gpu_throttled", "warning", True),
    ({"width": 8}, "link_narrow", "warning", True),
    ({"nvlinks": 10}, "link_narrow", "warning", True),
    ({"nvlinks": 0}, "link_down", "critical", True),
    ({"fabric": 3, "status": 10}, "gpu_fabric", "critical", False),
    ({"fabric": 3, "health": 0b100101}, "gpu_fabric", "warning", False),
    ({"corrected": 900}, "gpu_memory_corrected", "warning", False),
    ({"replays": 5000}, "link_errors", "warning", False),
    ({"nvlink_errors": 5000}, "link_errors", "warning", False),
    ({"xid": 48}, "xid", "critical", False)])
def test_a_fault_names_its_gpu_and_closes_only_on_repair(
        watch, nvml, change, kind, severity, heals):
    agent = watch()
    agent.source("nvidia", "working")
    agent.stays()
    nvml.set(1, **change)
    agent.finding(kind, device=GPU, severity=severity, blame="node")
    agent.stays((kind, GPU))
    nvml.fill(2)
    agent.wait_for_faults() if heals else agent.stays((kind, GPU))


def test_an_idle_gpu_may_hold_every_value(watch, nvml):
    nvml.set(0, load=0, reasons=1, temperature=21, power=60400)
    agent = watch()
    wait_for(lambda: len(nvml.calls("round")) > 50)
    assert agent.wait_for(state="ok")["findings"] == []


def test_12_a_gpu_that_is_no_longer_listed_is_known_by_its_address(watch, nvml):
    nvml.fill(3)
    agent = watch()
    agent.source("nvidia", "working")
    agent.stop()
    del nvml.gpus[1]  # the third takes its number
    nvml.set(0)
    agent = watch()
    agent.finding("gpu_missing", device=GPU, severity="critical")
    agent.order("clear", "--all", "--accept")
    agent.stays()
    nvml.fill(3)
    agent.stays()
    nvml.fill(0)
    agent.wait_for_faults(*[("gpu_missing", address(i)) for i in range(3)])
    agent.source("nvidia", "failing")


def test_12_fewer_than_the_operator_or_the_bus_says(node, watch, nvml):
    for index, driver in enumerate(["nvidia", "nvidia", "nvidia", "vfio-pci"]):
        folder = f"sys/bus/pci/devices/{address(index)}"
        node.put(folder, {"vendor": "0x10de", "class": "0x030200"})
        os.symlink(f"../../drivers/{driver}", node.root / folder / "driver")
    agent = watch("--gpus", 3)
    assert "2 GPUs" in agent.finding("gpu_too_few", severity="critical")["message"]
    agent.stays(("gpu_too_few", "gpus"), ("gpu_missing", address(2)))
    nvml.fill(3)
    agent.wait_for_faults()


def test_11_a_hang_is_a_finding_and_helpers_never_stack(watch, nvml):
    agent = watch(*QUICK)
    agent.source("nvidia", "working")
    [helper] = agent.children()
    os.kill(helper, signal.SIGSTOP)  # as deaf to SIGTERM as one in the driver
    try:
        agent.finding("gpu_hung", severity="critical")
        assert "has not answered" in agent.source("nvidia", "failing")["reason"]
        agent.wait_ticks(500)
        assert agent.children() == [helper] and is_alive(helper)
        assert len(nvml.calls("init")) == 1
    finally:
        os.kill(helper, signal.SIGCONT)
    agent.wait_for_faults()


@pytest.mark.parametrize("saved", [True, False])
def test_11_a_new_agent_starts_no_helper_beside_one_that_hangs(watch, nvml, saved):
    agent = watch("--patience", "1s")
    agent.source("nvidia", "working")
    nvml.set(1, call="hang")
    try:
        agent.finding("gpu_hung", device=GPU)
        agent.wait_until_saved("gpu_hung")
        agent.kill()
        if not saved:  # as if the kill had come before the write
            (agent.state / "findings").unlink()
        agent = watch(*QUICK)
        assert "earlier agent" in agent.source("nvidia", "failing")["reason"]
        if not saved:
            agent.finding("gpu_hung", device="nvidia")
        assert agent.children() == [] and ("gpu_hung", GPU if saved else "nvidia") in agent.faults()
    finally:
        nvml.set(1, call=None)
    agent.wait_for_faults()


def test_a_hang_at_the_start_stops_neither_run_nor_sample(node, watch, nvml):
    nvml.set(0, init="hang")
    assert "hangs" in run(AGENT, "sample", "--root", node.root, *QUICK).stderr
    agent = watch(*QUICK)
    agent.finding("gpu_hung", device="nvidia")
    helpers = agent.children()
    agent.stop()
    assert not any(map(is_alive, helpers))


def test_a_helper_that_crashes_is_started_again_ever_more_slowly(watch, nvml):
    agent = watch()
    agent.source("nvidia", "working")
    nvml.set(1, crash=1)
    agent.finding("gpu_unreadable")
    agent.wait_ticks(200)
    assert len(nvml.calls("init")) < 15 and len(agent.children()) <= 1
    nvml.set(1, crash=None)
    agent.wait_for_faults()


def test_a_library_without_a_driver_is_a_fault_only_where_there_are_gpus(node, watch, nvml):
    nvml.set(0, init=9)
    agent = watch()
    agent.source("nvidia", "absent")
    agent.stays()
    assert len(nvml.calls("init")) == 1
    nvml.set(0, init=18)
    (node.root / "proc/driver/nvidia").mkdir(parents=True)
    assert "version mismatch" in agent.finding("gpu_unreadable", severity="critical")["message"]
    nvml.set(0, init=None)
    agent.source("nvidia", "working")
    agent.wait_for_faults()


def test_14_a_pause_frees_the_driver_and_a_reset_within_it_closes_the_xid(node, watch, nvml):
    agent = watch("--gpus", 2)
    agent.source("nvidia", "working")
    node.say("NVRM: Xid (PCI:0000:1b:00): 119, pid=1")
    agent.finding("xid")
    helpers = agent.children()
    assert "let go" in agent.order("pause-gpu").stdout
    assert len(nvml.calls("shutdown")) == 1 and not any(map(is_alive, helpers))
    nvml.fill(0)
    agent.stays(("xid", GPU))
    assert "paused" in agent.source("nvidia", "absent")["reason"]
    nvml.fill(2)
    nvml.set(1, energy=5)
    agent.order("pause-gpu", "--resume")
    agent.wait_for_faults()


def test_14_a_pause_outlasts_the_agent_and_expires(watch, nvml):
    agent = watch()
    agent.order("pause-gpu", "--for", "1h")
    agent.stop()
    agent = watch()
    assert "paused" in agent.source("nvidia")["reason"] and agent.children() == []
    agent.order("pause-gpu", "--for", "1s")
    agent.source("nvidia", "working")


def test_24_one_nvidia_smi_stands_in_and_fields_that_it_lacks_are_dropped(node, watch, smi):
    smi.show(HEADING, *ROWS)
    values = of_gpu(sample(node.root, *FakeSmi.FLAGS), 1)
    assert (values["power_watts"], values["throttle_reasons"], values["remap_failed"]) == (
        61.25, 1, None)
    agent = watch(*FakeSmi.FLAGS)
    assert "nvidia-smi" in agent.source("nvidia", "working")["reason"]
    runs = smi.runs()
    agent.stays()
    for lost in (f"Unable to determine the device handle for GPU{GPU.upper()}: Unknown Error",
                 ROWS[1].replace("61.25 W", "[GPU is lost]")):
        smi.show(HEADING, ROWS[0], lost)
        agent.wait_for_faults(("gpu_lost", GPU))
        smi.show(HEADING, *ROWS)
        agent.wait_for_faults()
    smi.show(HEADING, ROWS[0])
    agent.wait_for_faults(("gpu_missing", GPU))
    assert smi.runs() == runs
    agent.order("pause-gpu")
    wait_for(lambda: agent.children() == [])


def test_a_closed_folder_on_the_path_is_no_gpu_fault(tmp_path, watch):
    """As after `su`, which keeps root's PATH."""
    (tmp_path / "closed").mkdir(mode=0o600)
    (tmp_path / "open").mkdir()
    as_anyone = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    wrapper = *as_anyone, "env", f"PATH={tmp_path}/closed:{tmp_path}/open"
    flags = "--gpu-helper", "/nonexistent", "--user", "root"
    agent = watch(*flags, wrapper=wrapper)
    assert "there is no nvidia-smi" in agent.source("nvidia", "absent")["reason"]
    agent.stays()
    agent.stop()
    (tmp_path / "open/nvidia-smi").touch()
    assert "denied" in watch(*flags, wrapper=wrapper).finding("gpu_unreadable")["message"]
    (tmp_path / "closed").rmdir()  # pytest cannot, for an ordinary user


def test_a_silent_nvidia_smi_is_a_hang(watch, smi):
    smi.show(HEADING, *ROWS)
    agent = watch(*FakeSmi.FLAGS, "--patience", "1s")
    agent.source("nvidia", "working")
    smi.show(HEADING)
    agent.finding("gpu_hung")
