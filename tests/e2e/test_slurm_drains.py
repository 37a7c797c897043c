"""Both ways of draining leave another's reason alone, whatever state a fake sinfo shows."""
import os
import time

import pytest

import wire
from programs import REPO, run, wait_for

# As node_state_string in Slurm's slurm_protocol_defs.c words them.
OUT = ["inval|Low RealMemory", "reboot|Reboot ASAP", "reboot^|new kernel : reboot issued",
       "reboot*|new kernel", "maint|bad fan", "drained$|new cable", "draining@|a|b", "down*|none",
       "failing|disk", "allocated@|new kernel"]
IN_SERVICE = ["idle|none", "mixed-|none", "allocated@|none", "maint|none", "completing|none"]


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    (tmp_path / "slurm").mkdir()
    for name in "sinfo", "scontrol":
        (tmp_path / name).symlink_to(REPO / "tests/fakes/slurm")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("FAKE_SLURM", str(tmp_path / "slurm"))
    return tmp_path / "slurm"


def test_the_health_check(tmp_path, slurm):
    def check(row, exit_of_agent=2, name="n1", status=0):
        (slurm / "n1").write_text(row)
        (tmp_path / "picket-agent").write_text(f"#!/bin/sh\necho a fault\nexit {exit_of_agent}\n")
        (tmp_path / "picket-agent").chmod(0o755)
        run(REPO / "packaging/slurm/picket-health-check", status=status,
            env={**os.environ, "SLURMD_NODENAME": name})
        return (slurm / "n1").read_text()
    for row in OUT + ["inval|none", "reboot|none", "reboot^|none"]:
        assert check(row) == row
    for row in IN_SERVICE:
        assert check(row) == "drained|picket: a fault"
    assert check("idle|none", exit_of_agent=3) == check("idle|none", name="n2", status=1)
    assert os.listdir(slurm) == ["n1"]


def test_the_trainer(trainer, slurm):
    rows = {f"n{i}": row for i, row in enumerate(OUT + IN_SERVICE)}
    for name, row in rows.items():
        (slurm / name).write_text(row)
    tokens = {name: trainer.token(name) for name in rows}
    send = wire.Sender(trainer.serve("--drain", "slurm", "--drain-cap", 50))
    for name in rows:
        send(name, wire.finding(b"gone", int(time.time() - 100) * 1000, kind=b"xid", critical=True),
             tokens[name])
    wait_for(lambda: all(alert["action"] for alert in trainer.list("alerts")))
    assert [row for name, row in rows.items() if (slurm / name).read_text() == row] == OUT
