"""Bad tokens, keys, reports and models are refused with their cause, and work goes on."""
import struct
import time

import pytest

import wire
from programs import PICKET, Agent, Trainer, run, wait_for

GOOD = wire.report(1, wire.summary())


def test_a_wrong_token(tmp_path, trainer, node):
    trainer.serve()
    agent = Agent(tmp_path / "state", "--config", trainer.config, "--root", node.root,
                  "--token", "not-the-token")
    assert "token is wrong" in agent.wait_for(trainer_problem=bool, state="ok")["trainer_problem"]
    assert agent.log().count("token is wrong") == 1
    assert "token is wrong" in trainer.log() and "not-the-token" not in trainer.log() + agent.log()
    assert wire.send(trainer, GOOD, headers={})[0] == 401
    assert wire.send(trainer, None, trainer.keys["token"][:-1], "GET", "/v1/model")[0] == 401
    assert trainer.list("nodes") == []
    assert wire.send(trainer, GOOD)[0] == 200


def test_a_wrong_trainer_key(tmp_path, trainer, node):
    trainer.serve()
    other = Trainer(tmp_path / "other")
    agent = Agent(tmp_path / "state", "--config", trainer.config, "--root", node.root,
                  "--trainer-key", other.keys["trainer_key"])
    assert "pinned trainer_key" in agent.wait_for(trainer_problem=bool)["trainer_problem"]
    assert trainer.list("nodes") == []
    assert wire.send(trainer, GOOD)[0] == 200


def test_bad_reports(trainer):
    trainer.serve()
    short_window = wire.field(10, wire.field(1, bytes(16)) + wire.field(2, bytes(12)))
    for body, status, cause in [
        (b"", 400, "cut short"),
        (GOOD[:8], 400, "cut short"),
        (GOOD[:-5], 400, "cut short"),
        (GOOD[:-1] + b"\xAA", 400, "checksum"),
        (b'{"node": "n1", "json": true}', 400, "not Picket's"),
        (b"PKW\2" + GOOD[4:], 400, "wire version 2"),
        (b"PKW\1" + struct.pack("<II", 2 ** 31, 0) + b"\0", 400, "over the limit"),
        (wire.frame(b"\xff\xff\xff"), 400, "protobuf"),
        (wire.frame(b""), 400, "node name"),
        (wire.report(1, node=b"../x\n"), 400, "node name"),
        (wire.report(0), 400, "sequence"),
        (wire.report(1, wire.summary(3)), 400, "summary"),
        (wire.report(1, short_window), 400, "window"),
        (wire.report(1, names=b"load\0"), 400, "hash"),
        (wire.report(1, names=b"load"), 400, "names"),
        (wire.report(1, names=b""), 409, "schema"),
        (iter([bytes(600000)] * 2), 413, "over the limit"),
    ]:
        got, text = wire.send(trainer, body)
        assert (got, cause in text.decode()) == (status, True), text
    assert wire.send(trainer, None, headers={"Content-Length": str(10 ** 10)})[0] == 413
    assert wire.send(trainer, None, method="GET")[0] == 405
    assert wire.send(trainer, None, method="GET", route="/v1/model?node=n1")[0] == 404
    assert "checksum" in trainer.log() and trainer.list("nodes") == []
    assert wire.send(trainer, GOOD)[0] == 200


def test_a_connection_that_breaks_mid_report(trainer):
    trainer.serve()
    connection = wire.connect(trainer)
    connection.request("POST", "/v1/report", GOOD[:30], {
        "Authorization": "Bearer " + trainer.keys["token"], "Content-Length": str(len(GOOD))})
    assert wire.send(trainer, wire.report(1, node=b"n2"))[0] == 200
    connection.close()
    trainer.wait_for_log("cut short after 30 bytes")
    assert [node["node"] for node in trainer.list("nodes")] == ["n2"]


def test_a_report_counts_once_and_survives_a_kill(trainer):
    trainer.serve()
    for body in GOOD, GOOD, wire.report(2, wire.summary(), names=b""), GOOD:
        assert wire.send(trainer, body)[0] == 200
    trainer.kill()
    trainer.serve()
    assert wire.send(trainer, GOOD)[0] == 200
    assert wire.send(trainer, wire.report(1, wire.summary(), stream=2))[0] == 200
    assert trainer.list("nodes")[0]["reports"] == 3
    assert trainer.sql("SELECT count(*) FROM summaries") == [(3,)]


def test_18_a_nodes_text_stays_text_and_its_clock_is_bounded(trainer):
    trainer.serve()
    message = b"\x1b[2J'); DROP TABLE alerts; --\n\"\xff"
    assert wire.send(trainer, wire.report(1, wire.finding(message, 2 ** 62)))[0] == 200
    [alert] = trainer.list("alerts")
    assert alert["message"] == "?[2J'); DROP TABLE alerts; --?\"?"
    assert abs(alert["start"] - time.time()) < 600 and alert["end"] is None
    assert len(run(PICKET, "alerts", trainer.dir).stdout.splitlines()) == 2

    assert wire.send(trainer, wire.report(1, stream=2))[0] == 200  # the agent restarted
    assert trainer.list("alerts")[0]["end"]
    assert trainer.list("nodes")[0]["state"] == "ok"


def flip(part):
    return part[:500] + bytes([part[500] ^ 1]) + part[501:]


@pytest.mark.parametrize("table, column, damage, cause", [
    ("models", "part", lambda part: part[:-100], "the model is cut short"),
    ("models", "part", flip, "the model is corrupt"),
    ("models", "signature", lambda _: None, "the model is unsigned"),
    ("models", "signature", lambda der: der[:-1] + bytes([der[-1] ^ 1]), "does not match"),
    ("baselines", "part", flip, "the baseline is corrupt"),
    ("baselines", "signature", lambda _: None, "the baseline is unsigned"),
])
def test_a_bad_model(tmp_path, trainer, node, agent_models, table, column, damage, cause):
    trainer.serve("--auto-train=false")
    run(PICKET, "models", trainer.dir, "publish", agent_models[0])
    agent = Agent(tmp_path / "state", "--config", trainer.config, "--root", node.root)
    previous = agent.wait_for(model=bool)["model"]
    saved = (tmp_path / "state/model").read_bytes()

    trainer.stop()
    run(PICKET, "models", trainer.dir, "publish", agent_models[1])
    [(sound,)] = trainer.sql(f"SELECT {column} FROM {table} WHERE version = 2")
    trainer.sql(f"UPDATE {table} SET {column} = ? WHERE version = 2", damage(sound))
    trainer.serve("--auto-train=false")
    agent.wait_for_log(cause)
    status = agent.wait_ticks(20)
    assert (status["model"], status["state"]) == (previous, "ok")
    assert cause in status["model_problem"] and (tmp_path / "state/model").read_bytes() == saved
    assert cause in wait_for(lambda: trainer.list("nodes")[0]["problem"])


def test_a_model_that_another_trainer_signed(tmp_path, trainer, node, agent_models):
    own_key = (trainer.dir / "model.key").read_bytes()
    other = Trainer(tmp_path / "other")
    (trainer.dir / "model.key").write_bytes((other.dir / "model.key").read_bytes())
    run(PICKET, "models", trainer.dir, "publish", agent_models[0])
    trainer.serve("--auto-train=false")
    agent = Agent(tmp_path / "state", "--config", trainer.config, "--root", node.root)
    agent.wait_for_log("signature does not match the model_key")
    assert agent.status()["model"] is None

    (trainer.dir / "model.key").write_bytes(own_key)
    run(PICKET, "models", trainer.dir, "publish", agent_models[0])
    agent.wait_for(model=bool, model_problem=None)


def test_bad_model_files_are_not_published(tmp_path, trainer, agent_models, simulated_model):
    sound = agent_models[0].read_bytes()
    for bad, cause in (sound[:-1], "cut short"), (flip(sound), "checksum"), (b"x" * 99, "not a"):
        (tmp_path / "bad").write_bytes(bad)
        assert cause in run(PICKET, "models", trainer.dir, "publish", tmp_path / "bad",
                            status=1).stderr
    assert wire.send(trainer.serve(), GOOD)[0] == 200
    assert "none of the metrics" in run(PICKET, "models", trainer.dir, "publish", agent_models[0],
                                        status=1).stderr
    assert trainer.list("models") == []
