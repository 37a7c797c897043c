"""picket drill. Whether this machine's agent catches a real fault depends on what else runs here,
so `make drills` measures that. Here an agent watches a fake node, and the faults' effects are read
from /proc."""
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from hardware import fit
from programs import PICKET, objects, process_stats, read_or_empty, rows, run, wait_for

can_unshare = os.geteuid() == 0 and not subprocess.run(["unshare", "--net", "true"]).returncode


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def call(tmp_path, scratch):
    return (PICKET, "drill", "--state", tmp_path / "state", "--scratch", scratch, "--memory", 128,
            "--disk", 8, "--yes")


@pytest.fixture
def start(call, scratch):
    """Starts a drill, in a session of its own."""
    started = []

    def start(*args, wrapper=()):
        started.append(subprocess.Popen(
            [str(arg) for arg in (*wrapper, *call, "--json", *args)],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True))
        return started[-1]
    yield start
    for drill in started:
        drill.kill()
        drill.communicate()
    assert not list(scratch.iterdir())


def family(drill):
    """The name and state of each living process in its session."""
    stats = [re.match(r"(\d+) \((.*)\) (.) \S+ \S+ (\d+)", stat) for stat in process_stats()]
    return [(stat[2], stat[3]) for stat in stats
            if stat and int(stat[4]) == drill.pid and stat[3] != "Z"]


def test_the_list_maps_every_row_of_the_survey():
    listed = objects(PICKET, "drill", "--list")
    names = {each["drill"] for each in listed if "drill" in each}
    failures = [each for each in listed if "failure" in each]
    assert len(failures) == 21 and all(each["drills"] or each["note"] for each in failures)
    assert {name for each in failures for name in (each["drills"] or "").split()} == names
    assert "off the bus" in run(PICKET, "drill", "--list").stdout


def test_every_staged_fault_is_caught_and_explained(call, scratch):
    staged = [each["drill"] for each in objects(PICKET, "drill", "--list")
              if each.get("type") == "staged"]
    detected = ["gpu-out-of-memory", "gpu-contention", "gpu-leftover"]
    ruled = "+".join(name for name in staged if name not in detected)
    card = objects(*call, "--for", "3m", ruled, *detected)
    assert sorted((row["fault"], row["type"], row["outcome"], row["explained"])
                  for row in card) == [(name, "staged", "caught", True) for name in sorted(staged)]
    assert [(row["severity"], row["process"]) for row in card[-3:]] == [
        ("notice", None), ("notice", None), ("warning", "leftover")]
    assert all(row["delay"] >= 0 for row in card) and not list(scratch.iterdir())


def test_the_fake_node_is_quiet_without_its_fault(call):
    card = run(*call[:-1], "--no-fault", "--for", "2s", "gpu-contention", input="y\n")
    assert "staged on a fake node: 1 of 1 quiet" in card.stdout and "Go ahead?" in card.stderr


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_it_asks_first(watch, call, answer):
    agent = watch()
    done = run(*call[:-1], "memory-leak", input=answer, status=1)
    assert "128 MiB of memory" in done.stderr and "nothing was injected" in done.stderr
    assert "drill begins" not in agent.log()


@pytest.mark.parametrize("words, status, complaint", [
    ("cpu-ocupy", 2, "did you mean cpu-occupy?"),
    ("partition+", 2, "no drill \"\""),
    ("hung-job+hung-job", 2, "with itself"),
    ("staged --save x", 2, "all these faults are staged"),
    ("cpu-occupy --for 11m", 2, "to 10m"),
    ("memory-eater --memory 16000000", 1, "give a smaller --memory"),
    ("io-bandwidth --scratch /dev/shm --disk 1000000", 1, "give a smaller --disk"),
    ("gpu-off-bus --scratch /nonexistent", 1, "cannot use the scratch folder"),
    ("cpu-occupy --state /nonexistent", 1, "no agent has run")])
def test_refusals(watch, call, words, status, complaint):
    watch()
    assert complaint in run(*call, *words.split(), status=status).stderr


def test_it_keeps_away_from_someones_job(node, watch, call, start):
    agent = watch()
    drill = start("--for", "10m", "memory-leak")
    agent.wait_for(drill=True)
    assert "another drill" in run(*call, "memory-leak", status=1).stderr
    fit(node, "jobs")
    assert "job 7 runs on this node" in drill.communicate(timeout=90)[1] and drill.returncode == 1
    agent.wait_for(drill=False)
    for name in "memory-leak", "gpu-off-bus":
        assert "job 7 runs" in run(*call, name, status=1).stderr
    run(*call, "--own-jobs", "6,7", "--for", "1s", "memory-leak")


def test_the_time_is_capped(watch, call):
    watch()
    done = run(*call, "--max-time", "2s", "--for", "10m", "memory-leak", status=1)
    assert "the time is up" in done.stderr


def test_each_fault_of_stress_ng_runs_until_it_is_missed(watch, call):
    watch()
    names = ("cpu-occupy+cache-thrash+memory-bandwidth+memory-eater+io-metadata+io-bandwidth+"
             "throttled-job")
    card = objects(*call, "--for", "2s", names)
    assert [(row["fault"], row["type"], row["outcome"], row["delay"]) for row in card] == [
        (name, "real", "missed", None) for name in names.split("+")]


def test_a_missing_or_failing_tool_is_no_miss(tmp_path, watch, call):
    watch()
    call, env = (*call, "--for", "1m", "cpu-occupy"), {**os.environ, "PATH": str(tmp_path)}
    assert "there is no stress-ng" in run(*call, env=env, status=1).stderr
    (tmp_path / "stress-ng").write_text("#!/bin/sh\necho out of order\n")
    (tmp_path / "stress-ng").chmod(0o755)
    done = run(*call, env=env, status=1)
    assert "ended early: out of order" in done.stderr and not done.stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_it_is_killed(watch, start, scratch, stop):
    agent = watch()
    drill = start("--for", "10m", "hung-job+io-metadata+memory-leak+dead-node")
    wait_for(lambda: ("stress-ng", "T") in family(drill) and any(scratch.glob("*/1/tmp-*")))
    os.killpg(drill.pid, stop)
    drill.communicate(timeout=90)
    assert not list(scratch.iterdir())
    wait_for(lambda: not family(drill))
    if stop == signal.SIGINT:
        agent.wait_for(drill=False)


@pytest.mark.skipif(not can_unshare, reason="this user may not make a network namespace")
@pytest.mark.parametrize("name", ["packet-loss+network-occupy", "partition"])
def test_packets_are_dropped_in_a_namespace_that_goes_with_the_drill(watch, start, name):
    watch()
    home = subprocess.Popen(["unshare", "--net", "sleep", "600"])
    try:
        wait_for(lambda: read_or_empty(Path(f"/proc/{home.pid}/comm")) == "sleep\n")
        inside, net = ("nsenter", "--net", "--target", home.pid), Path(f"/proc/{home.pid}/net")
        drill = start("--for", "10m", name, wrapper=inside)

        def retransmits():
            assert drill.poll() is None, drill.communicate()
            names, values = [line.split() for line in (net / "snmp").read_text().splitlines()
                             if line.startswith("Tcp:")]
            return int(values[names.index("RetransSegs")])
        wait_for(lambda: retransmits() > 40)
        assert "picket-drill" in (net / "dev").read_text()
        assert not run(*inside, "/usr/sbin/nft", "list", "ruleset").stdout
        drill.kill()
        wait_for(lambda: "picket-drill" not in (net / "dev").read_text())
    finally:
        home.kill()
        home.wait()


def test_a_catch_is_saved_with_labels(tmp_path, node, watch, start, call, agent_models):
    """The fake node is made to show the leak once the real one has begun."""
    agent, saved = watch("--model", agent_models[0]), tmp_path / "saved"
    drill = start("--for", "10m", "--save", saved, "memory-leak+hung-job")
    wait_for(lambda: ("stress-ng", "T") in family(drill))
    time.sleep(0.2)
    node.use_memory(4 * 2**20)
    agent.finding("anomaly", drill=True)
    wait_for(lambda: ("stress-ng", "T") not in family(drill))
    node.use_memory(0)
    leak, hang = map(json.loads, drill.communicate(timeout=120)[0].splitlines())
    assert (leak["outcome"], leak["explained"], hang["explained"]) == ("caught", True, False)
    assert leak["delay"] >= 0.2 and leak["explanation"].startswith("overhead_memory_")
    assert (leak["severity"], leak["process"]) == ("warning", "leaky")
    labels, history = (rows(saved / folder / "n1.csv") for folder in ("labels", "history"))
    assert [row["timestamp"] for row in labels] == [row["timestamp"] for row in history]
    assert {row["label"] for row in labels} == {"0", "1", "-1"}
    run(PICKET, "replay", agent_models[0], saved / "history", "--jobs", saved / "jobs.txt",
        "-o", tmp_path / "out")
    assert objects(PICKET, "eval", saved / "labels", tmp_path / "out")[0]["auc_pr"] > 0
    assert "new folder" in run(*call, "--save", saved, "memory-leak", status=1).stderr
