"""Overhead and responses, as a running agent records them. tests/unit/test_overhead.c has the
layouts of cgroups, and tracing."""
import os
import subprocess
import sys

import pytest

from fakes import CGROUPS, SLURM_SCOPE
from hardware import LUSTRE, fit
from programs import AGENT, Agent, rows, run, wait_for

MIB = 2**20


@pytest.fixture
def history(tmp_path):
    return tmp_path / "history.csv"


def newest(history, metric):
    table = rows(history)[:-1]  # the last may be half written
    return float(table[-1][metric]) if table and table[-1][metric] else None


def comes_to(history, **metrics):
    try:
        wait_for(lambda: {name: newest(history, name) for name in metrics}
                 == pytest.approx(metrics, rel=1e-4))
    except AssertionError:
        assert {name: newest(history, name) for name in metrics} == metrics


def test_a_services_memory_is_overhead_and_a_jobs_is_not(node, watch, history):
    watch("--record", history)
    usual = 200000 * 1024
    comes_to(history, overhead_memory_bytes=usual, overhead_cpu_cores=0)
    with node.between_ticks():
        node.job_uses(7, memory=2000 * MIB, cpu=5000, written=10**10)
        node.use_memory(100 * 1024)
    comes_to(history, overhead_memory_bytes=usual + 100 * MIB, memory_anon_bytes=usual + 2100 * MIB)
    node.end_job(7)
    comes_to(history, memory_anon_bytes=usual + 100 * MIB)
    assert {row["overhead_cpu_cores"] for row in rows(history)[:-1]} <= {"", "0"}


def test_a_wrong_value_of_sessions_is_refused(tmp_path):
    done = run(AGENT, "run", "--state", tmp_path, "--sessions", "job", status=2)
    assert 'sessions cannot be "job"' in done.stderr and "auto, jobs or overhead" in done.stderr


def test_only_processes_outside_every_job_count_on_a_gpu(node, nvml, watch, history):
    step = f"{SLURM_SCOPE}/job_7/step_0"
    node.job_uses(7)
    node.put(f"{CGROUPS}/{step}", {"slurm/cgroup.events": "populated 1", "user/cgroup.procs": 30})
    node.process(30, name="train", cgroup=f"{step}/user/task_0")
    for pid, name in enumerate(["nvidia-cuda-mps", "Xorg", "nv-hostengine"], 40):
        node.process(pid, name=name, cgroup="system.slice/gpu.service")
    node.process(50, name="notebook", cgroup="user.slice/user-1000.slice")
    nvml.hold(0, {30: (4096 * MIB, 80), 40: (MIB, 9), 41: (MIB, 9), 42: (MIB, 9), 99: (MIB, 9)})
    watch("--record", history, program=AGENT)
    comes_to(history, overhead_gpu_memory_bytes=0, overhead_gpu_utilization_ratio=0)

    nvml.hold(1, {50: (512 * MIB, 0)})
    comes_to(history, overhead_gpu_memory_bytes=512 * MIB, overhead_gpu_utilization_ratio=0)
    node.put(f"{CGROUPS}/{step}", {"slurm/cgroup.events": "populated 0"})
    comes_to(history, overhead_gpu_memory_bytes=4608 * MIB, overhead_gpu_utilization_ratio=0.8)
    nvml.set(0, mig=1)
    comes_to(history, overhead_gpu_memory_bytes=4608 * MIB, overhead_gpu_utilization_ratio=None)
    for gpu in 0, 1:
        nvml.set(gpu, processes="!4")
    comes_to(history, overhead_gpu_memory_bytes=None)


def test_a_process_that_holds_a_gpu_outside_every_job_is_named(node, nvml, watch):
    node.job_uses(7)
    agent = watch(program=AGENT)
    agent.wait_for(state="ok")
    node.process(50, name="notebook", cgroup="system.slice/jupyter.service", user=1000)
    nvml.hold(1, {50: (20480 * MIB, 0)})
    found = agent.finding("anomaly", severity="warning", diagnosis="gpu_contention")
    assert [found["process"][key] for key in ("name", "pid", "user")] == ["notebook", 50, "ada"]


def test_the_driver_is_seldom_asked_for_processes(nvml):
    run(AGENT.with_name("picket-nvml"), input="\n" * 40)
    assert len(nvml.calls("round")) == 40 and 8 <= len(nvml.calls("processes")) < 20


def test_file_servers_are_timed_by_their_requests_for_metadata(node, watch, history):
    def serve(requests, mounts=1):
        with node.between_ticks():
            node.write("net/rpc/nfs", f"rpc {2 * requests + mounts} 0 0\n")
            node.write("self/mountstats", "".join(
                f"device filer:/{i} mounted on /{i} with fstype nfs4 statvers=1.1\n"
                f"\tGETATTR: {requests} 1 0 1 1 9 {requests * (20 + 900 * i)} 9 0\n"
                f"\tWRITE: {requests} 1 0 1 1 9 {requests * 999} 9 0\n" for i in range(mounts)))
            node.put(LUSTRE, {"stats": f"open {requests} samples [usecs] 1 9 {requests * 3000} 9\n"
                                       f"write {requests} samples [usecs] 1 9 {requests * 10**6}"})

    def seen(metric):
        return {round(float(row[metric]), 6) for row in rows(history)[:-1] if row[metric]}

    fit(node, "nfs", "lustre")
    serve(100)
    agent = watch("--record", history)
    serve(200)
    agent.wait_ticks(40)
    serve(202, mounts=2)  # a mount comes with its past, and two requests tell nothing
    wait_for(lambda: seen("nfs_request_seconds") and seen("lustre_request_seconds"))
    agent.wait_ticks(40)
    assert (seen("nfs_request_seconds"), seen("lustre_request_seconds")) == ({0.02}, {0.003})


def test_on_this_kernel_a_process_outside_the_jobs_shows(tmp_path, history):
    if "cgroup" not in open("/proc/self/mountinfo").read() or not os.path.exists("/proc/1/stat"):
        pytest.skip("this machine has no cgroups, or hides its processes")
    if any(name in open("/proc/self/cgroup").read() for name in ("slurm", "pbs", "kubepods")):
        pytest.skip("the tests run in a job")
    Agent(tmp_path / "state", "--sessions", "overhead", "--record", history, "--interval", "50ms")
    hog = subprocess.Popen([sys.executable, "-c", "kept = b'x' * 2**28\nwhile True: pass"])
    try:
        wait_for(lambda: (newest(history, "overhead_memory_bytes") or 0) > 2**28)
        wait_for(lambda: (newest(history, "overhead_cpu_cores") or 0) > 0.1)
    finally:
        hog.kill()
        hog.wait()
