"""The kernel log, with a plain file in its place. The messages are written for these tests."""
import pytest

from programs import AGENT, STATIC_AGENT, run, sample

GPU = "0000:3b:00.0"


def xid(code, rest="pid=5, name=python, Ch 00000008"):
    return f"NVRM: Xid (PCI:0000:3b:00): {code}, {rest}"


MESSAGES = [
    (xid(13), "xid", GPU, "warning", "job"),
    (xid(48), "xid", GPU, "critical", "node"),
    (xid(94), "xid", GPU, "warning", "node"),
    (xid(999), "xid", GPU, "warning", "node"),
    (xid(145, "RLW_SRC_TRACK Nonfatal XC0 i0 Link 07"), "xid", GPU, "warning", "node"),
    (xid(149, "NETIR_INT  Fatal   XC0 i0 Link -1"), "xid", GPU, "critical", "node"),
    ("NVRM: Xid (0000:3B:00): 62", "xid", GPU, "critical", "node"),
    (xid(79, "pid='<unknown>', name=<unknown>, GPU has fallen off the bus."),
     "xid", GPU, "critical", "node"),
    ("NVRM: The NVIDIA GPU 0000:3b:00.0\\x0aNVRM: (PCI ID: 10de:2330) installed in this system has"
     "\\x0aNVRM: fallen off the bus and is not responding", "gpu_lost", GPU, "critical", "node"),
    ("nvidia-nvswitch3: SXid (PCI:0000:3b:00.0): 79, Non-fatal, Link 32 egress error",
     "sxid", GPU, "warning", "node"),
    ("nvidia-nvswitch0: SXid (PCI:0000:3b:00.0): 20034, Fatal, Link 30 LTSSM Fault Up",
     "sxid", GPU, "critical", "node"),
    ("[Hardware Error]: Deferred error, no action required.", "machine_check", None, "warning",
     "node"),
    ("mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 5: be00000000800400",
     "machine_check", None, "critical", "node"),
    ("{1}[Hardware Error]: event severity: fatal", "machine_check", None, "critical", "node"),
    ("Memory failure: 0x3a1b2: recovery action for dirty LRU page: Recovered",
     "machine_check", None, "critical", "node"),
    ("Memory cgroup out of memory: Killed process 77 (a.out) total-vm:9kB",
     "oom_kill", None, "warning", "job"),
    ("Out of memory: Killed process 77 (a.out) total-vm:9kB", "oom_kill", None, "warning", "node"),
    ("INFO: task ls:9 blocked for more than 120 seconds.", "hung_task", None, "warning", "node"),
    ("watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [x:1]", "lockup", None, "warning", "node"),
    ("NMI watchdog: Watchdog detected hard LOCKUP on cpu 3", "lockup", None, "critical", "node"),
    ("EXT4-fs error (device sda1): ext4_find_entry:1455: inode #2",
     "io_error", "sda1", "warning", "node"),
    ("I/O error, dev nvme0n1, sector 8 op 0x0:(READ)", "io_error", "nvme0n1", "warning", "node"),
    ("EXT4-fs (sda1): Remounting filesystem read-only",
     "filesystem_read_only", "sda1", "critical", "node"),
    ("mlx5_core 0000:3b:00.0: mlx5_pcie_event:299:(pid 1): Detected insufficient power on the PCIe "
     "slot (27W).", "link_errors", GPU, "warning", "node"),
    ("LustreError: 11-0: work-OST0001: operation ost_write failed: rc = -107",
     "lustre_error", None, "warning", "node"),
]


@pytest.mark.parametrize("message, kind, device, severity, blame", MESSAGES, ids=range(25))
def test_12_15_each_message_is_one_finding(node, watch, message, kind, device, severity, blame):
    node.say("Linux version 6.1.0")
    agent = watch()
    node.say(message)
    agent.finding(kind, device=device, severity=severity, blame=blame, count=1)
    assert agent.faults() == [(kind, device)]
    agent.order("check", status=0 if blame == "job" else 2 if severity == "critical" else 1)


def test_15_repeats_are_counted_and_the_root_cause_is_kept(node, watch):
    agent = watch()
    node.say(xid(119, "first"), xid(45, "caused by previous Xid 79"), xid(43), xid(119, "second"),
             "NVRM: GPU at PCI:0000:3b:00: GPU-5096", xid(119, "third"))
    assert "first" in agent.finding("xid", count=3)["message"]
    agent.wait_for_log("noted Xid 43")  # another thread writes the log
    assert len(agent.faults()) == 1


def test_the_operator_overrides_the_xid_table(node, watch):
    agent = watch("--xid", "79:ignore, 13:critical,43:warning")
    node.say(xid(79), xid(13), xid(43))
    assert "Xid 43" in agent.finding("xid", severity="warning", blame="node")["message"]
    assert "Xid 13" in agent.finding("xid", severity="critical", blame="node")["message"]
    assert len(agent.faults()) == 2


def test_a_site_adds_rows_from_a_file(tmp_path, node, watch):
    rows = tmp_path / "messages"
    rows.write_text("critical acme {}: engine * has melted\nignore NVRM: Xid (*): 79,\n")
    agent = watch("--kernel-messages", rows)
    node.say(xid(79), f"acme {GPU}: engine 2 has melted")
    agent.finding("site_message", device=GPU, severity="critical")
    assert len(agent.faults()) == 1
    rows.write_text("fatal acme")
    refusal = run(AGENT, "run", "--state", tmp_path, "--kernel-messages", rows, status=None)
    assert refusal.returncode and "line 1" in refusal.stderr and "no action" in refusal.stderr


def test_xid_154_follows_the_drivers_new_action(node, watch):
    agent = watch()
    node.say(xid(154, "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"))
    assert "reboot" in agent.finding("xid", severity="critical")["remedy"]
    node.say(xid(154, "GPU recovery action changed from 0x2 (Node Reboot Required) to 0x0 (None)"))
    agent.wait_for_faults()


def test_corrected_errors_must_trend_and_a_second_lockup_is_a_fault(node, watch):
    corrected = "EDAC MC0: 1 CE memory read error on CPU_SrcID#0_MC#0_Chan#0_DIMM#0"
    node.say(corrected, corrected)
    agent = watch()
    agent.stays()
    node.say(*[corrected] * 10, *["watchdog: BUG: soft lockup - CPU#3 stuck for 22s!"] * 2)
    agent.finding("machine_check", severity="warning")
    agent.finding("lockup", severity="critical")


def test_only_the_kernels_own_words_count(node, watch):
    agent = watch()
    node.say(xid(79), priority=12)  # written by a user's process
    node.say("Memory failure:[77]: segfault at 0 ip 0", "hard LOCKUP[77]: segfault at 0",
             f'audit: type=1400 name="/tmp/{xid(79)} Remounting filesystem read-only"',
             "x" * 40000 + xid(79), "PCIe Bus Error: severity=Corrected, type=Physical Layer")
    node.say(f"eth0: link up\n DEVICE=4,1,1,-;{xid(79)}")
    agent.stays()
    node.say(xid(48, 'name="a|b\x1b[2J", \xe9'))
    agent.finding("xid")
    line = agent.order("check", status=2).stdout
    assert line.count("\n") == 1 and not set(line) & set("|\x1b\xe9")


def test_a_record_may_arrive_in_parts_and_the_file_may_start_again(node, watch):
    node.say("Linux version 6.1.0")
    agent = watch()
    with open(node.root / "dev/kmsg", "a", buffering=1) as log:
        print("3,500,1,-;NVRM: Xid (PCI:0000:3b:00): 4", end="", file=log, flush=True)
        agent.stays()
        print("8, pid=1", file=log)
    assert "Xid 48" in agent.finding("xid")["message"]
    node.put("dev", {"kmsg": "3,501,2,-;LustreError: 1"})
    agent.finding("lustre_error")


def test_records_that_the_ring_has_overwritten_are_counted_and_passed(tmp_path, node):
    node.say(xid(48))
    text = run("strace", "-f", "-P", node.root / "dev/kmsg", "-e", "inject=read:error=EPIPE:when=1",
               "-o", tmp_path / "trace", STATIC_AGENT, "sample", "--root", node.root).stdout
    assert "kernel_log_overruns_total 1\n" in text and "kernel_log_troubles_total 1\n" in text
    assert sample(node.root)["kernel_log_overruns_total"] == 0
