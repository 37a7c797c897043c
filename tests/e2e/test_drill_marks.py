"""What an agent does while it is told that a drill runs."""
from programs import PICKET, Agent, run, wait_for

XID = "NVRM: Xid (PCI:0000:1a:00): 79, pid=1"
GIB = 2**20


def mark(agent, time="1h", *flags):
    agent.order("drill", "--for", time, *flags)
    agent.wait_for(drill=time != 0)
    agent.wait_ticks(3)


def test_findings_are_marked_and_nothing_is_sent_for_training(node, watch, trainer):
    trainer.serve("--auto-train=false")
    agent = watch("--config", trainer.config)
    agent.wait_for(state="ok")
    mark(agent)
    began_ms = agent.status()["time"] * 1000  # a window of 100 samples spans 990 ms or more
    node.use_memory(4 * GIB)
    agent.finding("anomaly", drill=True)
    assert agent.status()["state"] == "ok"
    assert wait_for(lambda: trainer.list("alerts"))[0]["drill"]
    assert " yes " in run(PICKET, "alerts", trainer.dir).stdout
    agent.wait_ticks(250)
    node.use_memory(0)
    agent.wait_for(findings=[])
    ended_ms = agent.wait_ticks(30)["time"] * 1000
    mark(agent, 0)
    wait_for(lambda: trainer.sql("SELECT 1 FROM training WHERE start_ms > ?", ended_ms))
    assert not trainer.sql("SELECT 1 FROM training WHERE start_ms BETWEEN ? AND ?", began_ms - 900,
                           ended_ms)
    assert trainer.sql("SELECT DISTINCT drill FROM summaries WHERE end_ms > ? AND start_ms < ?",
                       began_ms, ended_ms) == [(1,)]
    assert [alert["drill"] for alert in trainer.list("alerts")] == [True]


def test_what_outlasts_the_drill_was_real(node, watch):
    agent = watch()
    agent.wait_for(state="ok")
    mark(agent)
    node.use_memory(4 * GIB)
    node.say(XID)
    agent.finding("anomaly", drill=True)
    agent.finding("xid", drill=True)
    agent.order("check", "--confirmed")
    mark(agent, 0)
    agent.finding("anomaly", drill=False)
    agent.finding("xid", drill=False)
    agent.order("check", "--confirmed", status=2)


def test_a_fault_from_before_the_drill_stays_real(node, watch):
    agent = watch()
    node.say(XID)
    agent.finding("xid")
    mark(agent)
    node.say(XID)
    agent.finding("xid", count=2, drill=False)
    assert agent.status()["state"] == "faulty"


def test_the_mark_runs_out_and_outlasts_a_restart_but_no_reboot(tmp_path, node, watch):
    node.write("sys/kernel/random/boot_id", "first\n")
    agent = watch()
    agent.order("drill", "--for", "200ms")
    agent.wait_for(drill=False)
    mark(agent)
    for boot, marked in ("first", True), ("second", False):
        agent.stop()
        node.write("sys/kernel/random/boot_id", f"{boot}\n")
        agent = Agent(tmp_path / "state", "--root", node.root)
        assert agent.wait_ticks(3)["drill"] == marked
