"""The agent on a real kernel, under QEMU."""
import json
import os
import signal
import time

import pytest

from guest import HOSTS_FILES, HOSTS_USR, NETWORK, Guest, link_to, with_slurm
from ledger import Ledger
from programs import run, wait_for

pytestmark = pytest.mark.slow


def test_18_a_real_slurm_job_is_named_and_only_a_confirmed_fault_drains(tmp_path):
    said = with_slurm(tmp_path, "slurm.sh").run(*HOSTS_USR, megabytes=1024)
    oom = json.loads(said["OOM"])
    assert (oom["kind"], oom["job"], oom["blame"]) == ("oom_kill", "4711", "job")
    assert said["AFTER_OOM"] == "idle none"
    status = json.loads(said["AFTER_STEPS"])
    assert status["state"] in ("warming", "ok") and status["missed_ticks"] < 60
    assert "xid" not in {found["kind"] for found in status["findings"]}
    assert said["DRAINED"].startswith("drained picket: CRITICAL") and "/scratch" in said["DRAINED"]
    assert said["KEPT"] == "drained maintenance"


def test_real_cgroups_tell_a_services_use_from_a_jobs(tmp_path):
    (tmp_path / "disk").write_bytes(bytes(8 << 20))
    said = Guest(tmp_path, "overhead.sh", "virtio_blk").run(
        "-drive", f"file={tmp_path}/disk,format=raw,if=virtio,cache=unsafe", megabytes=512)
    for way in "COUNTERS", "PROCESSES":
        job, service = ({name: float(value) for name, value in zip(
            said["NAMES"].split(","), said[f"{way}_{who}"].split(",")) if value}
            for who in ("JOB", "SERVICE"))
        assert 40e6 < job["overhead_memory_bytes"] < 70e6 < 140e6 < job["memory_anon_bytes"], way
        # The work takes a core. Under emulation, the agent and the script take a share of one.
        assert job["overhead_cpu_cores"] < 0.7 and service["overhead_cpu_cores"] > 0.2, way
        for name in "overhead_read_bytes_per_second", "overhead_written_bytes_per_second":
            # A block can land between the readings of the node's counter and the job's.
            assert job[name] < service[name] / 2 and service[name] > 1e6, way


def test_a_diskless_node_gets_its_model_and_reports_a_fault(tmp_path, trainer):
    trainer.serve("--first-model-samples", 500)
    guest = Guest(tmp_path, "diskless.sh")
    guest.add_modules("late", NETWORK)
    guest.add("etc/picket/agent.conf", trainer.config)
    said = guest.run(*link_to(trainer), megabytes=1024)
    [model] = trainer.list("models")
    assert json.loads(said["HEALTHY"])["model"] == model["model"]
    assert said["CHECK"].startswith("WARNING: n1 is suspect")
    alert = trainer.list("alerts")[-1]
    assert (alert["node"], alert["model"]) == ("n1", model["model"])
    assert (alert["diagnosis"], alert["process"]["name"]) == ("memory_leak", "dd")


def test_a_full_disk_a_bad_network_a_clock_step_and_a_power_cut_lose_no_report(tmp_path, trainer):
    guest = Guest(tmp_path, "bad-day.sh", f"{HOSTS_FILES} {NETWORK} sch_netem virtio_blk "
                  "crc32c_generic crc16 mbcache jbd2 ext4")
    guest.add_trainer()
    run("/sbin/mke2fs", "-q", "-t", "ext4", "-m", 0, tmp_path / "disk", "64M")
    devices = (
        *HOSTS_USR, "-virtfs", f"local,path={tmp_path},mount_tag=shared,security_model=none",
        "-drive", f"file={tmp_path}/disk,format=raw,if=virtio", "-nic",
        f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:{trainer.keys['trainer']}-:7447")
    machine, ledger = guest.start(*devices, megabytes=512), Ledger(trainer)
    try:
        for trouble in "full-disk", "partition", "loss", "clock":
            ledger.wait_for_progress(200)
            (tmp_path / trouble).touch()
            wait_for((tmp_path / f"{trouble}.on").exists)
            if trouble == "full-disk":
                wait_for(lambda: "removed, since the disk is nearly full" in guest.log(), 200)
                ledger.wait_for_progress(200)
            else:
                time.sleep(8)  # past the clients' patience
            (tmp_path / f"{trouble}.over").touch()
            if trouble == "full-disk":
                wait_for(lambda: "trainer_disk_low has ended" in guest.log(), 200)
                time.sleep(2)  # for which samples are left out after a draw on the reserve
                ledger.wait_for_progress(200)  # past the reports that were under way
                ledger.give_up_samples_so_far()
        for _ in range(3):
            ledger.wait_for_progress(200)
            os.killpg(machine.pid, signal.SIGKILL)
            machine.wait()
            time.sleep(1)
            machine = guest.start(*devices, megabytes=512)
        ledger.wait_for_progress(200)
        (tmp_path / "end").touch()
        guest.finish(machine)
    finally:
        ledger.stop()
        if machine.poll() is None:
            os.killpg(machine.pid, signal.SIGKILL)
    ledger.check(tmp_path / "after.db")
