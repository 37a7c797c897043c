"""Kubernetes's pods, on a fake node."""
import shutil

from fakes import CGROUPS
from programs import sample, wait_for


def uid(number):
    return f"{number:08x}-441d-4d4f-90d2-6d8e1fa3bbe7"


def cgroup(number):
    return ("kubepods.slice/kubepods-burstable.slice/"
            f"kubepods-burstable-pod{uid(number).replace('-', '_')}.slice")


def start(node, number, name="team_train-0", **use):
    with node.between_ticks():
        node.charge(cgroup(number), **use)
        (node.root / f"var/log/pods/{name}_{uid(number)}").mkdir(parents=True)


def test_the_pods_that_run_the_cluster_are_no_jobs(node):
    services = ["kube-system_kube-proxy-x7k2p", "gpu-operator_nvidia-dcgm-exporter-4fjq9",
                "calico-system_calico-node-9wzzt", "default_picket-agent-b2m8c"]
    jobs = ["default_train-0", "kubeflow-ada_train-0", "team_solar-system_x", "team_kube-bench"]
    for number, name in enumerate(services + jobs):
        start(node, number, name, memory=1 << 20)
    values = sample(node.root)
    assert {name for name in values if name.startswith("job_running")} == {
        f'job_running{{id="{uid(number)}"}}' for number in range(4, 8)}
    assert values["outside_jobs_memory_bytes"] == 200000 * 1024 + (4 << 20)


def test_a_leak_in_a_daemonsets_pod_is_traced_while_short_pods_come_and_go(node, watch):
    start(node, 0, "kube-system_fluent-bit-x7k2p")
    node.process(900, name="fluent-bit", cgroup=cgroup(0) + "/cri-containerd-1.scope")
    agent = watch()
    assert agent.source("jobs", "working") and agent.status()["job"] is None
    leaking = False
    for number in range(1, 1000):
        start(node, number, memory=1 << 20)
        agent.wait_ticks(5)
        with node.between_ticks():
            node.charge(cgroup(number), memory=-(1 << 20))
            shutil.rmtree(node.root / CGROUPS / cgroup(number))
        state = agent.wait_ticks(5)["state"]
        if state == "suspect":
            break
        if state == "ok" and not leaking:
            leaking = True
            with node.between_ticks():
                node.charge(cgroup(0), memory=1 << 30), node.process(900, memory=1 << 30)
    assert agent.finding("anomaly", severity="warning")["process"]["name"] == "fluent-bit"


def test_110_pods_are_all_listed_and_a_finding_names_only_pods(node, watch, trainer):
    trainer.serve("--auto-train=false")
    for number in range(110):
        (node.root / CGROUPS / cgroup(number)).mkdir(parents=True)
    pods = set(map(uid, range(110)))
    agent = watch("--config", trainer.config)
    listed = wait_for(lambda: [each["job"] for each in trainer.list("nodes") if each["job"]])
    assert set(listed[0].split(",")) == pods
    node.say("INFO: task python:5 blocked for more than 120 seconds.")
    assert set(agent.finding("hung_task")["job"].split(",")) < pods
    assert set(agent.status()["job"].split(",")) == pods
