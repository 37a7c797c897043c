"""The rules for hardware other than NVIDIA's GPUs, on a fake node, and the life of a finding."""
import os
import shutil

import pytest

from hardware import AMD, CARD, CPU, CXI, EDAC, ETH, HWMON, IB, MOUNTS, SLURM, SOURCES, fit
from programs import AGENT, run, wait_for

XID_79 = "NVRM: Xid (PCI:0000:1a:00): 79, pid=1, GPU has fallen off the bus."
GPU = "0000:1a:00.0"
PORT, SLOT = "mlx5_0:1", "0000:3b:00.0"

STATES = [  # they close when the files are as before
    (IB, {"state": "1: DOWN", "rate": "10 Gb/sec (4X SDR)"}, "link_down", PORT, "critical"),
    (IB, {"state": "2: INIT"}, "link_down", PORT, "critical"),
    (IB, {"rate": "50 Gb/sec (1X HDR)"}, "link_narrow", PORT, "warning"),
    (IB, {"rate": "100 Gb/sec (4X EDR)"}, "link_narrow", PORT, "warning"),
    (ETH, {"operstate": "down"}, "link_down", "eth0", "warning"),
    (ETH, {"speed": 1000}, "link_narrow", "eth0", "warning"),
    (CARD, {"current_link_width": 8}, "link_narrow", SLOT, "warning"),
    (HWMON, {"temp1_input": 101000}, "overheated", "coretemp/hwmon3/temp1", "warning"),
    ("proc/self", {"mountinfo": MOUNTS.replace("sda1 rw", "sda1 ro")},
     "filesystem_read_only", "/", "critical"),
    ("proc/self", {"mountinfo": MOUNTS.replace("rw,relatime", "ro")},
     "filesystem_read_only", "/", "critical"),
    ("sys/class/drm/card1", {"gt/gt0/throttle_reason_thermal": 1},
     "gpu_throttled", "0000:29:00.0", "warning"),
]
EVENTS = [
    (EDAC, {"ue_count": 1}, "memory_uncorrectable", "mc0", "critical"),
    (EDAC, {"ce_count": 5200}, "memory_corrected", "mc0", "warning"),
    (CPU, {"thermal_throttle/core_throttle_count": 760}, "cpu_throttled", "package1", "warning"),
    (IB, {"counters/link_downed": 4}, "link_flapping", PORT, "warning"),
    (IB, {"counters/symbol_error": 400}, "link_errors", PORT, "warning"),
    (ETH, {"carrier_changes": 8}, "link_flapping", "eth0", "warning"),
    (CXI, {"hni_pcs_uncorrected_cw": "300@1700000001.0"}, "link_errors", "cxi0", "warning"),
    (CARD, {"aer_dev_correctable": "RxErr 900\nTOTAL_ERR_COR 900"}, "link_errors", SLOT, "warning"),
    (CARD, {"aer_dev_fatal": "DLP 1\nTOTAL_ERR_FATAL 1"}, "pcie_fatal", SLOT, "critical"),
    (AMD, {"ras/umc_err_count": "ue: 1\nce: 2"},
     "gpu_memory_uncorrectable", "0000:c1:00.0", "critical"),
]


@pytest.mark.parametrize("folder, files, kind, device, severity", STATES + EVENTS)
def test_a_fault_is_one_finding_that_says_where_who_and_what_to_do(
        node, watch, folder, files, kind, device, severity):
    fit(node)
    agent = watch("--silence", "anomaly")
    node.put(folder, files)
    found = agent.finding(kind, device=device, severity=severity, blame="node", job="7")
    assert found["remedy"] and found["message"]
    agent.stays((kind, device))
    agent.order("check", status=2 if severity == "critical" else 1)
    agent.order("check", "--confirmed", status=2 if severity == "critical" else 0)
    if (folder, files, kind, device, severity) in STATES:
        fit(node, *set(SOURCES) - {"kernel_log"})
    else:
        agent.order("clear", found["id"])
    agent.wait_for_faults()
    agent.stays()


def test_what_is_usual_raises_nothing(node, watch):
    fit(node)
    agent = watch()
    node.put(EDAC, {"ce_count": 5003})
    node.put(CARD, {"current_link_speed": "2.5 GT/s PCIe",
                    "aer_dev_correctable": "TOTAL_ERR_COR 11"})
    node.put(ETH,
             {"flags": "0x1002", "operstate": "down", "carrier_changes": 3})  # ip link set down
    node.put(HWMON, {"temp1_input": 127000})  # a sensor that came loose
    node.put(IB, {"counters/port_xmit_wait": 2**32 - 1})
    node.write("self/mountinfo", MOUNTS + "22 20 8:3 / /opt ro - ext4 /dev/sda3 ro\n")
    agent.stays()


def test_a_device_that_vanishes_is_not_healthy(node, watch):
    fit(node, "infiniband", "amdgpu")
    agent = watch()
    with node.between_ticks():
        os.rename(node.root / "sys/class/infiniband/mlx5_0", node.root / "a")
        os.rename(node.root / "sys/class/drm/card0", node.root / "b")
    agent.wait_for_faults(("link_down", PORT), ("gpu_missing", "0000:c1:00.0"))


def test_a_full_file_system(node, watch):
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("this machine allows no mount namespace")
    (node.root / "scratch dir").mkdir()
    node.write("self/mountinfo", "30 1 0:50 / /scratch\\040dir rw - tmpfs none rw\n")
    agent = watch(wrapper=("unshare", "-rm", "sh", "-c",
                           'mount -t tmpfs -o size=1m none "$0" && exec "$@"',
                           node.root / "scratch dir"))
    agent.stays()
    filler = f"/proc/{agent.process.pid}/root{node.root}/scratch dir/filler"
    with open(filler, "wb") as file:
        file.write(bytes(2**20))
    agent.finding("filesystem_full", device="/scratch dir", severity="critical")
    os.unlink(filler)
    agent.wait_for_faults()


def test_uncorrectable_memory_names_the_module_from_the_first_second(node, watch):
    fit(node, "edac").put(EDAC, {"ue_count": 2, "dimm0/dimm_ue_count": 2})
    agent = watch()
    assert "CPU0_A1" in agent.finding("memory_uncorrectable")["message"]
    agent.order("clear", "--all")
    agent.stop()
    agent = watch()
    agent.stays()
    node.put(EDAC, {"ue_count": 3})
    agent.finding("memory_uncorrectable")


def test_19_a_fault_outlasts_its_job_and_the_agent_and_a_cleared_one_stays_closed(node, watch):
    fit(node, "jobs", "pcie").say(XID_79)
    agent = watch()
    found = agent.finding("xid", job="7")
    with node.between_ticks():
        shutil.rmtree(node.root / SLURM / "job_7")
    agent.stays(("xid", GPU))
    agent.wait_until_saved("xid")
    agent.kill()
    node.put(CARD, {"current_link_width": 4})  # while no agent looks
    agent = watch()
    assert agent.finding("xid") == found
    assert agent.finding("link_narrow")["id"] > found["id"]
    assert "no open finding 99" in agent.order("clear", 99, status=1).stderr
    agent.order("clear", found["id"])
    agent.kill()
    assert "cleared 1 finding" in agent.order("clear", "--accept", "--all").stdout  # no agent runs
    agent = watch()
    agent.stays()
    node.say(XID_79)
    agent.finding("xid", count=1)


def test_a_reboot_repairs_only_what_a_reboot_repairs(node, watch, nvml):
    fit(node, "edac").put(EDAC, {"ue_count": 1})
    node.write("sys/kernel/random/boot_id", "first\n")
    node.say(XID_79)
    agent = watch()
    agent.wait_for_faults(("xid", GPU), ("memory_uncorrectable", "mc0"))
    agent.stop()
    node.write("sys/kernel/random/boot_id", "second\n")
    node.put(EDAC, {"ue_count": 0})
    node.put("dev", {"kmsg": "3,1,5,-;NVRM: Xid (PCI:0000:1b:00): 48, pid=1"})
    agent = watch()
    agent.wait_for_faults(("xid", "0000:1b:00.0"), ("memory_uncorrectable", "mc0"))


def test_a_warning_that_does_not_come_again_expires(node, watch):
    node.say("INFO: task ls:9 blocked for more than 120 seconds.", XID_79)
    agent = watch("--user", "root")
    agent.wait_for_faults(("hung_task", None), ("xid", GPU))
    agent.stop()
    lines = [line.split("\t") for line in (agent.state / "findings").read_text().splitlines()]
    for cells in lines:
        if cells[0] == "finding":
            cells[9] = "1"  # last seen at the boot
    (agent.state / "findings").write_text("".join("\t".join(cells) + "\n" for cells in lines))
    if run("unshare", "-rT", "true", status=None).returncode:
        pytest.skip("this machine allows no time namespace")
    watch(wrapper=("unshare", "-rT", "--monotonic", 7200)).wait_for_faults(("xid", GPU))


def test_saved_findings_that_are_damaged_or_too_new(node, watch):
    node.say(XID_79)
    agent = watch()
    agent.finding("xid")
    agent.stop()
    saved = agent.state / "findings"
    whole = saved.read_text()
    for damaged in "", whole[:whole.index("finding\t") + 20], "\0junk", whole.replace("xid", "x"):
        saved.write_text(damaged)
        agent = watch()
        agent.finding("xid")
        agent.stop()
        assert (agent.state / "findings.damaged").read_text() == damaged
        assert "damaged" in agent.log()
    saved.write_text(whole.replace("picket-findings\t1", "picket-findings\t2"))
    assert "version 2" in run(AGENT, "run", "--state", agent.state, status=1).stderr


@pytest.mark.parametrize("silence, left", [
    ("xid", ["link_down"]), ("@mlx5_*", ["xid"]), (f"xid@{GPU.upper()}, link_down@eth0",
                                                   ["link_down"]),
    ("xid@0000:1b:00.0", ["link_down", "xid"])])
def test_silence_by_rule_or_device(node, watch, silence, left):
    fit(node, "infiniband")
    agent = watch("--silence", silence)
    node.say(XID_79)
    node.put(IB, {"state": "1: DOWN"})
    wait_for(lambda: agent.log().count(" opened") >= 2)
    assert sorted(kind for kind, _ in agent.faults()) == left
    assert len(agent.status()["silenced"]) == 2 - len(left)


def test_a_flood_of_warnings_does_not_hide_a_fault(node, watch):
    agent = watch()
    node.say(*(f"Buffer I/O error on dev sd{i}, logical block 0" for i in range(200)), XID_79)
    agent.finding("xid")
    assert agent.status()["findings_left_out"] > 100


@pytest.mark.parametrize("flag, value, complaint", [
    ("--silence", "link_dwn", "did you mean link_down?"), ("--silence", "@", "RULE@DEVICE"),
    ("--xid", "79:fatal", "CODE:critical"), ("--xid", "79", "CODE:critical"),
    ("--skip", "hwmons", "hwmons")])
def test_a_wrong_setting_is_refused(tmp_path, flag, value, complaint):
    assert complaint in run(AGENT, "run", "--state", tmp_path, flag, value, status=2).stderr


def test_the_trainer_has_one_alert_for_a_fault_however_often_the_agent_starts(node, watch, trainer):
    trainer.serve("--auto-train=false")
    fit(node, "jobs").say(XID_79)
    for start in 1, 2:
        agent = watch("--config", trainer.config)
        wait_for(lambda: len(trainer.sql("SELECT * FROM streams")) == start and trainer.sql(
            "SELECT 1 FROM alerts JOIN nodes USING (stream) WHERE end_ms IS NULL"))
        [alert] = trainer.list("alerts")
        assert [alert[key] for key in ("kind", "severity", "device", "blame", "job")] == [
            "xid", "critical", GPU, "node", "7"]
        assert trainer.list("nodes")[0]["state"] == "faulty"
        if start == 1:
            agent.stop()
    agent.order("clear", "--all")
    wait_for(lambda: trainer.list("alerts")[0]["end"])
    assert trainer.list("nodes")[0]["problem"] is None
