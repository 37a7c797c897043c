"""What looks like a GPU's fault and is none, and faults that are easy to miss. All are fakes."""
import os
import re
import shutil
import signal
import time

import pytest

from hardware import FakeSmi, address, fit
from programs import AGENT, BUILD, sample, wait_for

GPU, DRIVER = address(1), "nvidia"
NOT_SUPPORTED, NO_PERMISSION, NO_MEMORY, UNKNOWN = "!3", "!4", "!20", "!999"
NOT_LOADED, MISMATCH = 9, 18
IN_PROGRESS, COMPLETED = 2, 3
LONG_GRACE = "--grace", "1h"


@pytest.fixture
def watching_program():
    return AGENT


def boot(node, name):
    node.put("proc", {"uptime": "0.50 0.10", "sys/kernel/random/boot_id": name})


def plug(node, slot, driver="nvidia", vendor="0x10de", kind="0x030200"):
    folder = f"sys/bus/pci/devices/{slot}"
    node.put(folder, {"vendor": vendor, "class": kind})
    (node.root / "link").symlink_to(f"../../drivers/{driver}")
    os.replace(node.root / "link", node.root / folder / "driver")


def set_all(nvml, **values):
    for gpu in nvml.gpus:
        gpu.update(values)
    nvml.set(0)


def stays(agent, nvml, *faults):
    """For enough of the helper's rounds that each rule has had its say."""
    rounds = len(nvml.calls("round")) + 45
    wait_for(lambda: len(nvml.calls("round")) > rounds)
    assert sorted(agent.faults()) == sorted(faults), agent.log()


def waits_for(agent, what):
    wait_for(lambda: what in agent.order("check").stdout.partition("waiting")[2])
    agent.stays()
    assert agent.status()["state"] == "warming"


def remember_gpus(watch):
    agent = watch()
    agent.source("nvidia", "working")
    agent.stop()


@pytest.mark.parametrize("kept, flags, awaited", [
    (True, (), DRIVER), (True, ("--gpus", 2), DRIVER), (False, ("--gpus", 2), "gpus")])
def test_a_late_driver_is_waited_for(node, watch, nvml, kept, flags, awaited):
    if kept:
        remember_gpus(watch)
    boot(node, "second")
    nvml.set(0, init=NOT_LOADED)
    agent = watch(*flags, *LONG_GRACE)
    waits_for(agent, awaited)
    del nvml.gpus[1]
    nvml.set(0, init=None, once=1)
    waits_for(agent, GPU if kept else "gpus")
    nvml.fill(2)
    wait_for(lambda: "waiting" not in agent.order("check").stdout)
    assert "opened" not in agent.log()
    nvml.fill(1)  # it has been seen now, so the grace no longer covers it
    agent.finding("gpu_missing", severity="critical")
    agent.stays(("gpu_missing", GPU))


@pytest.mark.parametrize("kept, init, kind", [
    (True, NOT_LOADED, "gpu_unreadable"), (False, NOT_LOADED, "gpu_too_few"),
    (False, MISMATCH, "gpu_unreadable"), (False, "hang", "gpu_hung")])
def test_a_driver_that_never_comes_is_one_fault(node, watch, nvml, kept, init, kind):
    if kept:
        remember_gpus(watch)
    for index in range(2):
        plug(node, address(index))
    boot(node, "second")
    nvml.set(0, init=init)
    impatient = ("--patience", "300ms") if init == "hang" else ()
    agent = watch("--gpus", 2, "--grace", "1s", *impatient)
    first = agent.finding(kind, severity="critical")
    agent.stays((kind, first["device"]))
    agent.order("clear", "--all", status=None)
    assert agent.finding(kind, severity="critical")["id"] != first["id"]
    agent.order("check", "--confirmed", status=2)
    nvml.set(0, init=None)
    agent.wait_for_faults()


def test_each_step_of_the_drivers_start_is_waited_for(node, watch, nvml):
    remember_gpus(watch)
    boot(node, "second")
    nvml.set(0, init="hang")
    agent = watch(*LONG_GRACE, "--patience", "300ms")
    wait_for(lambda: re.search("answered for [2-9]", agent.source("nvidia")["reason"]))
    waits_for(agent, DRIVER)
    agent.stop()
    nvml.fill(2)
    set_all(nvml, nvlinks=0, fabric=IN_PROGRESS)
    nvml.set(1, handle=UNKNOWN)
    agent = watch(*LONG_GRACE)
    waits_for(agent, "gpu1")
    nvml.set(1, handle=None)
    stays(agent, nvml)
    set_all(nvml, fabric=COMPLETED)
    waits_for(agent, GPU)
    set_all(nvml, nvlinks=12)
    wait_for(lambda: "waiting" not in agent.order("check").stdout)
    assert "opened" not in agent.log()


def test_a_fabric_manager_that_never_comes_is_one_fault(node, watch, nvml):
    boot(node, "first")
    set_all(nvml, nvlinks=0, fabric=IN_PROGRESS, health=0)
    agent = watch("--grace", "1s")
    assert "2 of the 2" in agent.finding("gpu_fabric", severity="critical")["message"]
    stays(agent, nvml, ("gpu_fabric", DRIVER))
    set_all(nvml, fabric=COMPLETED, nvlinks=18, health=0b101010)
    agent.wait_for_faults()
    nvml.set(1, status=3)  # it is in no fabric
    stays(agent, nvml)


def test_links_that_are_off_for_a_reason_are_no_fault(watch, nvml):
    agent = watch()
    agent.source("nvidia", "working")
    nvml.set(1, nvlinks=0, sleeping=12)
    stays(agent, nvml)
    nvml.gpus[1].update(sleeping=None, mig=1)
    set_all(nvml, nvlinks=0)  # a bridge joins the two
    stays(agent, nvml)
    set_all(nvml, mig=0, energy=5000, fabric=IN_PROGRESS)  # just reset
    stays(agent, nvml)
    nvml.gpus[1]["all"] = "!15"
    set_all(nvml, energy=10**9, fabric=None)
    agent.finding("gpu_lost")
    stays(agent, nvml, ("gpu_lost", GPU))


@pytest.mark.parametrize("links, by, down", [
    ((0, 0), None, ()), ((12, 12, 0), None, ()), ((0,), "fabric", ()), ((18, 0), None, (1,)),
    ((0, 0), "fabric", (0, 1)), ((0, 0), "switch", (0, 1))])
def test_links_that_were_never_up_count_if_they_are_meant_to_be(node, watch, nvml, links, by, down):
    nvml.fill(len(links))
    for index, up in enumerate(links):
        nvml.set(index, nvlinks=up, fabric=COMPLETED if by == "fabric" else None)
    if by == "switch":
        plug(node, "0000:05:00.0", "nvidia-nvswitch", kind="0x068000")
    agent = watch()
    stays(agent, nvml, *[("link_down", address(index)) for index in down])
    agent.order("check", "--confirmed", status=2 if down else 0)
    if down:
        agent.order("clear", "--all", "--accept")
        stays(agent, nvml)


def test_blackwells_link_errors_and_the_fabric_are_read(node, nvml):
    nvml.set(0, nvlink_errors=None, field208=5, field211=2, field215=1, fabric=COMPLETED, health=42)
    nvml.set(1, fabric=IN_PROGRESS)
    values = sample(node.root)
    assert [[values[f'gpu_{name}{{gpu="{gpu}"}}'] for name in (
        "nvlink_errors_total", "fabric_state", "fabric_status", "fabric_health")]
        for gpu in range(2)] == [[8, 3, 0, 42], [0, 2, None, None]]


def test_each_recovery_action_has_its_own_weight_and_remedy(watch, nvml):
    agent = watch()
    for action, kind, severity, advice in [
            (1, "gpu_needs_reset", "critical", "nvidia-smi -r"),
            (5, "gpu_fabric", "warning", "nvidia-imex"),
            (6, "gpu_needs_reset", "critical", "-r bus"),
            (3, "gpu_needs_reset", "warning", "peers"),
            (7, "gpu_needs_reset", "critical", "and reboot"),
            (12, "gpu_needs_reset", "warning", "nvidia-smi -q")]:
        nvml.set(1, recovery=action)
        assert advice in agent.finding(kind, severity=severity)["remedy"]
        agent.wait_for_faults((kind, GPU))
    nvml.set(1, recovery=0)
    agent.wait_for_faults()


def test_nvidia_smis_words_for_those(watch, smi):
    heading = "index, pci.bus_id, uuid, memory.used, temperature.gpu, power.draw, " \
        "gpu_recovery_action"
    smi.show(heading, f"0, {GPU}, GPU-0, 512, 40, 61, None")
    agent = watch(*FakeSmi.FLAGS)
    agent.source("nvidia", "working")
    smi.show(heading, f"0, {GPU}, GPU-0, [Insufficient Permissions], 40, 61, Recover IMEX Domain")
    agent.finding("gpu_fabric", severity="warning")
    agent.stays(("gpu_fabric", GPU))
    agent.stop()
    program = smi.path.with_name("mismatched-smi")
    program.write_text("#!/bin/sh\necho Failed to initialize NVML: Driver/library version mismatch"
                       "\nexit 18\n")
    program.chmod(0o755)
    watch(*FakeSmi.FLAGS[:-1], program).finding("gpu_unreadable", severity="critical")


def test_what_the_agent_may_not_read_has_not_vanished(watch, nvml):
    agent = watch("--gpus", 2)
    agent.source("nvidia", "working")
    nvml.gpus[0].update(mig=1, used=NOT_SUPPORTED, load=NOT_SUPPORTED)
    nvml.set(1, mig=1, used=NO_PERMISSION, load=NOT_SUPPORTED)
    stays(agent, nvml)
    nvml.gpus[0]["all"] = NO_MEMORY
    nvml.set(1, handle=NO_PERMISSION)
    agent.wait_for_faults(("gpu_unreadable", address(0)), ("gpu_unreadable", GPU))
    agent.stop()
    agent = watch("--gpus", 2)  # it does not learn that GPU's address now
    agent.finding("gpu_unreadable", device="gpu1")
    assert "critical" not in agent.log()
    nvml.fill(2)
    agent.wait_for_faults()


def test_bad_memory_from_before_the_agent_counts_until_it_is_shown_mended(node, watch, nvml):
    boot(node, "first")
    nvml.set(0, uncorrected=2**63, rows_failed=2**32 - 1)  # a driver's way to say nothing
    nvml.set(1, uncorrected=1, rows_failed=1)
    faults = ("gpu_memory_uncorrectable", GPU), ("gpu_remap_failed", GPU)
    agent = watch(*LONG_GRACE)
    agent.wait_for_faults(*faults)
    nvml.set(1, mig=1, uncorrected=NO_PERMISSION, rows_corrected=NOT_SUPPORTED)
    stays(agent, nvml, *faults)
    nvml.fill(2)
    agent.wait_for_faults()


def test_a_lost_gpu_without_an_address_is_one_fault_that_can_end(watch, nvml):
    remember_gpus(watch)
    nvml.set(1, handle="!15")
    agent = watch("--gpus", 2)
    stays(agent, nvml, ("gpu_lost", "gpu1"))
    nvml.fill(2)
    agent.wait_for_faults()


def test_an_idle_gpu_may_narrow_its_link(watch, nvml):
    agent = watch()
    agent.source("nvidia", "working")
    nvml.gpus[0].update(width=2, load=None, reasons=1)
    nvml.set(1, width=8, load=0)
    stays(agent, nvml)
    nvml.fill(2)
    stays(agent, nvml)
    assert "link_narrow" not in agent.log()


def test_a_gpu_that_has_moved_or_is_given_to_a_guest_is_not_missing(node, watch, nvml):
    remember_gpus(watch)
    nvml.set(1, address=address(7))
    plug(node, address(7))
    agent = watch()
    stays(agent, nvml)
    plug(node, address(7), "vfio-pci")
    nvml.fill(1)
    stays(agent, nvml)
    assert "gpu_missing" not in agent.log()


def test_an_agent_without_the_library_goes_by_the_bus(node, watch, nvml):
    remember_gpus(watch)
    for index in range(2):
        plug(node, address(index))
    agent = watch("--gpus", 2, "--gpu-helper", "/nonexistent", "--nvidia-smi", "/nonexistent")
    agent.finding("gpu_unreadable", severity="warning")
    agent.stays(("gpu_unreadable", DRIVER))


def test_an_upgrade_of_the_library_under_a_running_helper_is_noticed(
        tmp_path, monkeypatch, watch, nvml):
    library = tmp_path / "libnvidia-ml.so.1"
    shutil.copy(BUILD / "fakes" / library.name, library)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    agent = watch()
    agent.source("nvidia", "working")
    nvml.set(0, init=MISMATCH)
    stays(agent, nvml)
    os.replace(shutil.copy(library, tmp_path / "upgrade"), library)
    assert "mismatch" in agent.finding("gpu_unreadable", severity="critical")["message"]
    assert len(nvml.calls("shutdown")) == 1


def test_a_freeze_of_the_agent_with_its_helper_is_no_hang(watch, nvml):
    agent = watch("--patience", "1s")
    agent.source("nvidia", "working")
    [helper] = agent.children()
    os.kill(helper, signal.SIGSTOP)
    try:
        agent.wait_ticks(3)
        agent.process.send_signal(signal.SIGSTOP)
        time.sleep(2.1)
    finally:
        agent.process.send_signal(signal.SIGCONT)
        agent.wait_ticks(3)
        os.kill(helper, signal.SIGCONT)
    assert "gpu_hung" not in agent.log()


def test_skipped_sources_are_counted_on_the_bus(node, watch, nvml):
    plug(node, "0000:00:02.0", "i915", "0x8086", "0x030000")  # integrated
    agent = watch("--gpus", 3, "--skip", "amdgpu,intel_gpu")
    assert "2 GPUs" in agent.finding("gpu_too_few", severity="critical")["message"]
    plug(node, "0000:c1:00.0", "amdgpu", "0x1002", "0x120000")
    agent.wait_for_faults()


def test_so_are_nvidias(node, watch):
    agent = watch("--gpus", 2, "--skip", "nvidia")
    fit(node, "amdgpu")
    wait_for(lambda: "1 GPUs" in agent.finding("gpu_too_few")["message"])
    plug(node, address(0))
    agent.wait_for_faults()
