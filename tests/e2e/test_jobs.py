"""Jobs, from a fake node's cgroups."""
import shutil

import pytest

from hardware import SLURM
from programs import PICKET, Agent, rows, run, sample, wait_for

POD = "a8697f49-441d-4d4f-90d2-6d8e1fa3bbe7"
SLICE = POD.replace("-", "_") + ".slice"
XID_31 = "NVRM: Xid (PCI:0000:1a:00): 31, pid=5, name=python"


def jobs(node):
    return {name.split('"')[1] for name in sample(node.root) if name.startswith("job_running")}


def start(node, job):
    with node.between_ticks():
        (node.root / SLURM / f"job_{job}").mkdir(parents=True)


def end(node, job):
    with node.between_ticks():
        shutil.rmtree(node.root / SLURM / f"job_{job}")


@pytest.mark.parametrize("path, job", [
    ("memory/slurm/uid_1000/job_42/step_0", "42"),
    ("cpu,cpuacct/slurm_gpu01/uid_1000/job_42/step_batch", "42"),
    ("system.slice/slurmstepd.scope/job_42/step_0/user/task_0", "42"),
    ("system.slice/gpu01_slurmstepd.scope/job_42", "42"),
    ("system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0", "s5K1KKYAYG5D00"),
    ("hpc.slice/slurmstepd.scope/job_42/step_0", "42"),
    ("slurm_jobs.slice/slurmstepd.scope/job_42", "42"),
    ("hpc.slice/hpc-batch.slice/gpu01_slurmstepd.scope/job_42", "42"),
    ("pbs_jobs.service/jobs/1234.1/3", "1234.1"),
    ("cpuset,memory/pbspro/1234.head1", "1234.head1"),
    ("memory/pbs_jobs.service/jobid/1234[7].head1", "1234[7].head1"),
    (f"memory/kubepods/burstable/pod{POD}/3fc28f", POD),
    (f"kubepods/pod{POD}", POD),
    (f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{SLICE}/cri.scope", POD),
    (f"kubepods.slice/kubepods-pod{SLICE}", POD)])
def test_21_22_every_layout(node, path, job):
    for folder in path, "system.slice/slurmstepd.scope/system", "user.slice/job_9":
        (node.root / "sys/fs/cgroup" / folder).mkdir(parents=True)
    assert jobs(node) == {job}


def test_22_mounts_are_found_and_a_job_in_two_hierarchies_is_one(node):
    node.write("self/mountinfo", "1 0 0:1 / /cg/a rw - cgroup none rw,cpuset,cpuacct\n"
                                 "2 0 0:2 / /cg/b rw shared:4 - cgroup none rw,memory\n")
    for folder in "a/pbspro/1.x", "b/pbspro/1.x", "b/pbspro/2.x":
        (node.root / "cg" / folder).mkdir(parents=True)
    names = [name for name in sample(node.root) if name.startswith("job_running")]
    assert sorted(names) == ['job_running{id="1.x"}', 'job_running{id="2.x"}']


def test_21_22_an_unknown_or_endless_layout_is_not_idle(node, watch):
    start(node, 1)
    node.put(SLURM, {"job_1/cgroup.events": "populated 0"})
    agent = watch()
    assert agent.source("jobs", "working") and agent.status()["job"] is None
    (node.root / SLURM / "mystery").mkdir()
    assert "mystery" in agent.source("jobs", "failing")["reason"]
    for user in range(300):
        (node.root / f"sys/fs/cgroup/memory/slurm/uid_{user}").mkdir(parents=True)
    wait_for(lambda: "over 256 folders" in agent.source("jobs")["reason"])


@pytest.mark.parametrize("folder", ["pbs_jobs.service/tasks/7", "kubepods/guaranteed/pod7"])
def test_22_no_schedulers_unknown_layout_is_idle(node, watch, folder):
    (node.root / "sys/fs/cgroup" / folder).mkdir(parents=True)
    assert folder.rpartition("/")[0] in watch().source("jobs", "failing")["reason"]


def test_the_jobs_in_another_slice_are_no_overhead(node):
    node.charge("hpc.slice/slurmstepd.scope/job_1", memory=1 << 30)
    assert sample(node.root)["outside_jobs_memory_bytes"] == 200000 * 1024


def test_a_finding_names_every_job_and_one_job_after_another_points_at_the_gpu(node, watch):
    start(node, 1), start(node, 2)
    agent = watch()
    node.say(XID_31, XID_31)
    assert sorted(agent.finding("xid", count=2, blame="job")["job"].split(",")) == ["1", "2"]
    end(node, 1)
    for job in 3, 4:
        assert agent.faults() == [("xid", "0000:1a:00.0")]
        with node.between_ticks():
            end(node, job - 1), start(node, job)
        agent.wait_for(job=str(job))
        node.say(XID_31)
        agent.finding("xid", count=job)
    agent.finding("xid_across_jobs", blame="node", severity="warning", job="4")


def test_the_built_in_detector_takes_a_new_job_for_no_fault(node, watch):
    node.job_uses(1)
    agent = watch()
    agent.wait_for(state="ok")
    with node.between_ticks():
        node.end_job(1)
        node.job_uses(2, memory=3 << 30)
    agent.wait_for(job="2")
    assert agent.wait_ticks(200)["state"] == "ok" and "finding" not in agent.log()
    node.job_uses(2, memory=2 << 30)
    agent.finding("anomaly", job="2", severity="notice", blame="job", diagnosis="unusual_demand")
    assert agent.wait_ticks(100)["state"] == "ok"
    assert agent.order("check").stdout == "OK: n1 is ok\n"


def test_jobs_that_keep_changing_hide_no_leak(node, watch):
    node.job_uses(0, memory=1 << 20)
    agent = watch()
    for job in range(1, 1000):
        with node.between_ticks():
            node.job_uses(job, memory=(job % 3 + 1) << 29), node.end_job(job - 1)
        status = agent.wait_ticks(1)
        if status["state"] == "suspect":
            break
        if status["state"] == "ok":
            node.use_memory(1000000)
    assert agent.finding("anomaly", severity="warning")["process"]["name"] == "leaky"


def test_a_model_learns_from_the_fleets_jobs_and_matches_each_anew(tmp_path, node, watch, trainer):
    trainer.serve("--auto-train=false")
    node.job_uses(0)
    agent = watch("--config", trainer.config, "--scores", tmp_path / "scores")

    def run_job(job, kib):
        busy = kib // 10000
        with node.between_ticks():
            node.job_uses(job, memory=kib * 1024), node.end_job(job - 1)
            node.write("loadavg", f"0.50 0.40 0.30 1/{100 + busy} 999\n")
            node.write("stat", f"procs_running {busy}\nprocs_blocked {busy // 10}\n")
            node.write("net/snmp", f"Tcp: CurrEstab\nTcp: {busy}\n")
        agent.wait_ticks(45)
    for job in range(1, 21):
        run_job(job, job % 2 * 2000000)
    wait_for(lambda: trainer.list("nodes")[0]["training_samples"] >= 900)
    assert "threshold with job records" in run(PICKET, "train", trainer.dir).stderr
    first = agent.wait_for(model=bool)["ticks"]
    for job in range(21, 25):
        run_job(job, job % 2 * 2000000)
    run_job(25, 5800000)  # a kind that nobody has run
    agent.stop()
    scores = rows(tmp_path / "scores")[first:]
    assert len({row["pattern"] for row in scores}) >= 3
    assert {row["alert"] for row in scores[:100]} == {"0"}
    assert {row["severity"] for row in scores} == {"", "notice"}


def test_20_two_agents_under_one_name_are_reported(tmp_path, node, trainer):
    trainer.serve("--auto-train=false")
    node.put("etc", {"machine-id": "cloned"})
    agents = [Agent(tmp_path / state, "--root", node.root, "--config", trainer.config, name=name)
              for state, name in (("a", "n1"), ("b", "n1"), ("c", "n2"))]

    def problems():
        return {each["node"]: each["problem"] for each in trainer.list("nodes")}
    assert "duplicate" in wait_for(lambda: problems().get("n1"))
    assert wait_for(lambda: trainer.list("alerts"))[0]["kind"] == "duplicate_name"
    agents[0].stop()
    wait_for(lambda: problems() == {"n1": None, "n2": None})
