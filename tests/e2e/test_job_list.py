"""Which jobs the trainer takes to be running."""
import time

import wire


def listed(trainer, state):
    return {job["job"]: job["end"] for job in trainer.api(f"jobs?state={state}")["items"]}


def test_neither_a_silent_node_nor_a_full_list_makes_a_running_job(trainer):
    send = wire.Sender(trainer.serve("--auto-train=false", "--console", "127.0.0.1:0"))
    start = time.time() - 600
    for node, jobs in ("n1", b"7"), ("n2", b"7"), ("n3", b"8,9,..."):
        send(node, wire.means(start, [1, 1], jobs))
    send("n1", wire.means(start + 60, [1, 1]))
    assert listed(trainer, "running") == {"7": None, "8": None, "9": None}
    trainer.sql("UPDATE nodes SET silent = 1 WHERE name = 'n2'")
    assert set(listed(trainer, "running")) == {"8", "9"}
    assert listed(trainer, "all")["7"] == trainer.api("nodes/n2")["last_seen"]
    [seen] = trainer.api("series?nodes=n2&metrics=load")["jobs"]
    assert seen["end"] == listed(trainer, "all")["7"]
    send("n2", wire.means(start + 120, [1, 1], b"7"))
    assert "7" in listed(trainer, "running")
