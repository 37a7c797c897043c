"""The agent on a real kernel, under QEMU."""
import json

import pytest

from guest import NETWORK, Guest, link_to
from programs import BUILD, REPO

pytestmark = pytest.mark.slow


def test_18_a_real_slurm_job_is_named_and_only_a_confirmed_fault_drains(tmp_path):
    guest = Guest(tmp_path, "slurm.sh", "netfs fscache 9pnet 9pnet_virtio 9p")
    guest.add("opt/bin", REPO / "cross/slurm/picket-health-check")
    for name in "munged slurmctld slurmd slurmstepd srun sinfo scontrol".split():
        paths = BUILD.glob(f"debian/*/usr/*bin/{name}*")  # some have Debian's suffix, -wlm
        guest.add(f"opt/bin/{name}", min(paths))
    said = guest.run("-virtfs", "local,path=/usr,mount_tag=usr,security_model=none,readonly=on",
                     megabytes=1024)
    oom = json.loads(said["OOM"])
    assert (oom["kind"], oom["job"], oom["blame"]) == ("oom_kill", "4711", "job")
    assert said["AFTER_OOM"] == "idle none"
    status = json.loads(said["AFTER_STEPS"])
    assert status["state"] in ("warming", "ok") and status["missed_ticks"] < 60
    assert "xid" not in {found["kind"] for found in status["findings"]}
    assert said["DRAINED"].startswith("drained picket: CRITICAL") and "/scratch" in said["DRAINED"]
    assert said["KEPT"] == "drained maintenance"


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
    assert "memory_shared_bytes" in alert["message"]
