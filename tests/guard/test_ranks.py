"""Two processes under DistributedDataParallel, and their report's way to the operator."""
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fakes import FakeNode
from programs import PICKET, Agent, Trainer, run, wait_for


def train_two_ranks(folder, device, site):
    env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "SLURM_JOB_ID": "4711"}
    ranks = [subprocess.Popen([sys.executable, "-B", Path(__file__).with_name("rank.py"),
                               folder / "rendezvous", str(rank), device, site],
                              stdout=subprocess.PIPE, env=env) for rank in range(2)]
    try:
        return [json.loads(rank.communicate(timeout=300)[0].splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


@pytest.mark.parametrize("site", ["forward output", "weight gradient"])
def test_both_roll_back_and_name_the_rank(tmp_path, device, site):
    assert train_two_ranks(tmp_path, device, site) == [
        {"exact": True, "clean_reruns": 0, "events": [["recovered", 5, 1]]}] * 2


def test_picket_alerts_shows_it(tmp_path):
    trainer = Trainer(tmp_path / "trainer").serve("--console", "127.0.0.1:0")
    node = FakeNode(tmp_path / "root")
    Agent(tmp_path / "state", "--config", trainer.config, "--root", node.root)
    assert all(rank["exact"] for rank in train_two_ranks(tmp_path, "cpu", "input gradient"))
    [alert] = wait_for(lambda: trainer.list("alerts"))
    assert [alert[key] for key in ("kind", "severity", "job", "device")] == [
        "silent_corruption", "warning", "4711", "cpu"]
    assert "rank 1 reports that after step 5" in run(PICKET, "alerts", trainer.dir).stdout
