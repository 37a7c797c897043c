"""Bad days: kills, outages, reboots, failing disks and old databases lose nothing."""
import os
import random
import shutil
import signal
import time

import pytest

import wire
from hardware import address, fit
from ledger import Ledger
from programs import PICKET, SANITIZED, rows, run, wait_for

XID_48 = "NVRM: Xid (PCI:0000:1a:00): 48, pid=1"


@pytest.mark.parametrize("kills", [5, pytest.param(100, marks=pytest.mark.slow)])
def test_kills_at_random_moments_lose_and_double_nothing(trainer, kills):
    draw, ledger = random.Random(kills), Ledger(trainer.serve())
    for _ in range(kills):
        time.sleep(draw.uniform(0, 0.4))
        trainer.kill()
        trainer.serve()
    ledger.wait_for_progress()
    ledger.check(trainer.dir / "picket.db")


def test_a_stop_is_clean_whichever_thread_the_signal_reaches(trainer):
    """The second thread is OpenBLAS's, and begins before main. Linux tries the named one first."""
    pid = trainer.serve().process.pid
    os.kill(int(os.listdir(f"/proc/{pid}/task")[1]), signal.SIGTERM)
    assert trainer.process.wait(60) == 0 and "stopped" in trainer.log()


@pytest.mark.skipif(SANITIZED, reason="the sanitizers do not work under strace")
@pytest.mark.parametrize("call, error", [("pwrite64", "ENOSPC"), ("fdatasync", "EIO")])
def test_failing_writes_are_never_acknowledged(tmp_path, trainer, call, error):
    trainer.start(tmp_path / "log", "strace", "-D", "-f", "-o", "/dev/null", "-e", f"trace={call}",
                  "-e", f"inject={call}:error={error}:when=30+23", PICKET, "serve", trainer.dir)
    ledger = Ledger(trainer)
    wait_for(lambda: len(ledger.refusals) > 40)
    ledger.wait_for_progress()
    trainer.kill()
    ledger.check(trainer.dir / "picket.db")
    assert 503 in {status for status, _ in ledger.refusals}


@pytest.mark.skipif(SANITIZED, reason="the sanitizers do not work under strace")
def test_a_model_is_published_whole_or_not_at_all_whichever_write_fails(trainer, agent_models):
    run(PICKET, "models", trainer.dir, "publish", agent_models[0])
    before = trainer.list("models")
    for turn in range(1, 999, 3):
        done = run("strace", "-o", "/dev/null", "-e", f"inject=pwrite64:error=EIO:when={turn}+",
                   PICKET, "models", trainer.dir, "publish", agent_models[1], status=None)
        if done.returncode == 0:
            break
        assert "picket.db" in done.stderr and trainer.list("models") == before
    assert turn > 20 and trainer.sql("PRAGMA integrity_check") == [("ok",)]
    assert [(model["state"], model["baselines"]) for model in trainer.list("models")] == [
        ("previous", 1), ("current", 1)]


def test_an_agent_scores_through_an_outage_and_then_sends_its_findings_first(watch, node, trainer):
    agent = watch("--config", trainer.config)
    agent.wait_for(state="ok", ticks=lambda ticks: ticks > 1000)
    node.say(XID_48)
    agent.finding("xid")
    trainer.serve("--auto-train=false")
    wait_for(lambda: trainer.sql("SELECT count(*) >= 16 FROM summaries")[0][0])
    assert trainer.list("alerts")[0]["kind"] == "xid"
    assert trainer.list("nodes")[0]["dropped_reports"] > 0  # training windows


def test_a_node_turns_silent_but_not_for_the_trainers_own_absence(trainer):
    trainer.serve()
    for name in b"n1", b"n2":
        wire.send(trainer, wire.report(1, node=name))
    trainer.stop()
    trainer.sql("UPDATE nodes SET last_seen_ms = last_seen_ms - 3600000")
    trainer.sql("UPDATE trainer SET alive_ms = alive_ms - 3600000")
    assert "not running" in run(PICKET, "nodes", trainer.dir).stderr

    def wait_for_a_check():
        before = trainer.sql("SELECT alive_ms FROM trainer")
        wait_for(lambda: trainer.sql("SELECT alive_ms FROM trainer") != before)
    trainer.serve()
    wait_for_a_check()
    assert [node["state"] for node in trainer.list("nodes")] == ["ok", "ok"]
    wire.send(trainer, wire.report(2, node=b"n2"))
    trainer.sql("UPDATE trainer SET hearing_ms = hearing_ms - 300000")  # five minutes on
    [alert] = wait_for(lambda: trainer.list("alerts"))
    assert (alert["node"], alert["kind"], alert["end"]) == ("n1", "silent", None)
    assert [node["state"] for node in trainer.list("nodes")] == ["silent", "ok"]
    wire.send(trainer, wire.report(2))
    assert trainer.list("alerts")[0]["end"] and trainer.list("nodes")[0]["state"] == "ok"


def reboot(agent, node):
    agent.kill()
    shutil.rmtree(agent.state)
    node.write("sys/kernel/random/boot_id", "second\n")
    node.put("dev", {"kmsg": ""}, end="")


def has_kept(trainer, text):
    return trainer.sql("SELECT 1 FROM kept WHERE instr(memory, CAST(? AS BLOB))", text)


def test_a_diskless_node_gets_its_model_baseline_and_faults_back(watch, node, trainer,
                                                                 agent_models):
    trainer.serve("--auto-train=false")
    run(PICKET, "models", trainer.dir, "publish", agent_models[0])
    agent = watch("--config", trainer.config, name="n2")  # of which the model has no baseline
    model = agent.wait_for(model=bool)["model"]
    wait_for(lambda: trainer.sql("SELECT 1 FROM kept WHERE baseline NOT NULL"))
    node.say(XID_48)
    found = agent.finding("xid")
    wait_for(lambda: has_kept(trainer, "Xid 48"))
    reboot(agent, node)

    agent = watch("--config", trainer.config, name="n2")
    assert agent.finding("xid") == found
    agent.wait_for(model=model, state="faulty")
    assert "learning what is usual" not in agent.log().partition("scoring with model")[2]
    agent.wait_ticks(100)
    assert [alert["end"] for alert in trainer.list("alerts")] == [None]
    agent.order("clear", "--all")
    wait_for(lambda: trainer.list("alerts")[0]["end"] and not has_kept(trainer, "Xid 48"))


def test_a_node_that_boots_with_a_gpu_less_is_found_out(watch, node, trainer, nvml):
    trainer.serve("--auto-train=false")
    node.say(XID_48)
    agent = watch("--config", trainer.config)
    wait_for(lambda: has_kept(trainer, address(1)) and has_kept(trainer, "Xid 48"))
    reboot(agent, node)
    nvml.fill(1)
    agent = watch("--config", trainer.config)
    agent.wait_for_faults(("gpu_missing", address(1)))  # the other GPU's Xid asked for a reset
    wait_for(lambda: [alert["kind"] for alert in trainer.list("alerts") if not alert["end"]] == [
        "gpu_missing"])


def test_retention_by_age_spares_open_alerts(trainer):
    trainer.serve("--keep", "2s")
    now = int(time.time() * 1000)
    for sequence, payload in enumerate([wire.summary(), wire.window(), wire.finding(b"open", now),
                                        wire.finding(b"closed", now, number=2, end_ms=now)], 1):
        assert wire.send(trainer, wire.report(sequence, payload))[0] == 200
    wait_for(lambda: trainer.sql("SELECT (SELECT count(*) FROM summaries), count(*) FROM training")
             == [(0, 0)] and [alert["message"] for alert in trainer.list("alerts")] == ["open"])


def test_retention_by_size_takes_the_oldest(trainer):
    wire.send(trainer.serve(), wire.report(1, wire.summary()))
    trainer.stop()
    trainer.sql("WITH RECURSIVE i(n) AS (VALUES (2) UNION SELECT n + 1 FROM i WHERE n < 9000)"
                " INSERT INTO summaries SELECT node, schema, start_ms, end_ms, n, 0, zeroblob(900),"
                " min, max, received_ms + n, jobs, gpus, gpu_values, drill FROM summaries, i")
    trainer.serve("--max-size", "2M")
    wait_for(lambda: trainer.sql("PRAGMA page_count")[0][0] * 4096 <= 2 << 20)
    [(first, last,
      count)] = trainer.sql("SELECT min(samples), max(samples), count(*) FROM summaries")
    assert last == 9000 and count == last - first + 1 > 800


def test_a_backup_under_load_is_a_trainer_that_the_agents_accept(tmp_path, trainer):
    ledger = Ledger(trainer.serve())
    ledger.wait_for_progress()
    known = list(ledger.acknowledged)
    run(PICKET, "backup", trainer.dir, tmp_path / "copy")
    assert "there already" in run(PICKET, "backup", trainer.dir, tmp_path / "copy", status=1).stderr
    ledger.stop()
    trainer.stop()
    assert {path.stat().st_mode & 0o77 for path in (tmp_path / "copy").iterdir()} == {0}
    trainer.dir = tmp_path / "copy"
    assert wire.send(trainer.serve(), wire.report(1, node=b"z"))[0] == 200
    assert all(node["reports"] >= count for node, count in zip(trainer.list("nodes"), known))


@pytest.mark.parametrize("version, cause", [(3, "before the first release"), (6, "upgrade Picket")])
def test_a_database_of_another_version_is_refused_and_left_alone(trainer, version, cause):
    trainer.sql(f"PRAGMA user_version = {version}")
    assert cause in run(PICKET, "alerts", trainer.dir, status=1).stderr
    assert trainer.sql("PRAGMA user_version") == [(version,)]


def test_an_export_is_the_agents_own_recording(tmp_path, watch, node, trainer):
    trainer.serve("--auto-train=false")
    assert "nothing to export" in run(PICKET, "export", trainer.dir, "-o", tmp_path,
                                      status=1).stderr
    fit(node, "hwmon")
    agent = watch("--config", trainer.config, "--record", tmp_path / "own.csv")
    wait_for(lambda: trainer.sql("SELECT count(*) >= 6 FROM training")[0][0])
    agent.stop()
    run(PICKET, "export", trainer.dir, "-o", tmp_path / "raw", "--nodes", "n[1-2]")
    exported = rows(tmp_path / "raw/n1.csv")
    assert len(exported) >= 600 and exported == rows(tmp_path / "own.csv")[:len(exported)]
    run(PICKET, "train", "--history", tmp_path / "raw", "-o", tmp_path / "model")
    run(PICKET, "export", trainer.dir, "-o", tmp_path / "means", "--summaries")
    means = rows(tmp_path / "means/n1.csv")
    assert (means[1]["sensor_hottest_celsius"], means[1]["gpus_throttled"]) == ("55", "")
