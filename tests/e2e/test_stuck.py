"""A source that blocks for good, by strace's delay injection."""
import os
import signal

import pytest

from hardware import SOURCES, fit
from programs import STATIC_AGENT, run, wait_for

XID = "NVRM: Xid (PCI:0000:1a:00): 48, pid=1"


def blocking(*paths, delay="1000s"):
    """With -D the agent stays this process's child, and strace ends with it."""
    return ("strace", "-D", "-f", "-qq", "-o", os.devnull, *[f"-P{path}" for path in paths],
            "-e", f"inject=pread64,read,fstatfs:delay_enter={delay}")


def first_file(node, source):
    if source in ("filesystems", "network_mounts"):
        return f"{node.root}/" + "home" * (source == "network_mounts")
    if source == "amdgpu":  # not its uevent, which the other vendor's source reads too
        return node.root / "sys/class/drm/card0/device/gpu_busy_percent"
    if source == "intel_gpu":
        return node.root / "sys/class/drm/card1/gt/gt0/rps_act_freq_mhz"
    folder, files = next(iter(SOURCES[source].items()))
    return node.root / folder / next(iter(files))


def unblock(agent):
    status = open(f"/proc/{agent.process.pid}/status").read()
    os.kill(int(status.split("TracerPid:")[1].split()[0]), signal.SIGKILL)


@pytest.mark.parametrize("source", [*SOURCES, "network_mounts"])
def test_1_3_the_rest_goes_on_and_a_finding_names_it(node, watch, source):
    (fit(node).root / "home").mkdir()
    agent = watch("--patience", "500ms", "--network-mounts", program=STATIC_AGENT,
                  wrapper=blocking(first_file(node, source)))
    try:
        agent.finding("source_stuck", device=source)
        assert "stuck" in agent.source(source, "failing")["reason"]
        for other in set(SOURCES) - {source}:
            agent.source(other, "working")
        agent.wait_ticks(100)
        assert agent.threads() <= 6 and len(agent.children()) <= 1
        assert source in agent.order("check", status=1).stdout
        agent.order("check", "--confirmed")
        if source != "kernel_log":
            node.say(XID)
            agent.finding("xid")
    finally:
        unblock(agent)


def test_a_source_that_answers_again_is_forgiven_and_its_thread_ends(node, watch):
    fit(node)
    agent = watch("--patience", "300ms", program=STATIC_AGENT,
                  wrapper=blocking(first_file(node, "hwmon"), first_file(node, "edac")))
    try:
        agent.wait_for_faults(("source_stuck", "hwmon"), ("source_stuck", "edac"))
        threads = agent.threads()
    finally:
        unblock(agent)
    agent.wait_for_faults()
    wait_for(lambda: agent.threads() <= threads - 2)  # under load, a third source may have stalled


def test_sample_prints_the_rest(node):
    done = run(*blocking(first_file(fit(node), "edac"), delay="3s"), STATIC_AGENT, "sample",
               "--root", node.root, "--patience", "500ms")
    assert "edac is failing (stuck" in done.stderr and "edac_" not in done.stdout
    assert "sensor_fan_rpm" in done.stdout
