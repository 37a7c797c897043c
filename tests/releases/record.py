"""Records what this version of Picket stores, for test_releases.py to open in later ones.

usage: record.py FOLDER

A real agent on a fake node, and a simulated fleet, report to a real trainer. FOLDER gets what they
wrote, and what this version printed of it. No private key or token is kept.
"""
import ctypes
import http.server
import json
import lzma
import os
import shutil
import socket
import ssl
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[2] / folder)
                for folder in ("tests/support", "scripts/demo")]

import wire  # noqa: E402
from fakes import FakeNode  # noqa: E402
from hardware import EDAC, IB, fit  # noqa: E402
from programs import (  # noqa: E402
    AGENT, BUILD, PICKET, REPO, Agent, Daemon, Trainer, objects, run, wait_for)
from simulated_fleet import Fleet  # noqa: E402
from store_contents import contents_of_store  # noqa: E402


def start_recording_proxy(trainer, reports):
    """Passes an agent's requests on to the trainer, and keeps the reports that were stored."""
    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status, answer = wire.send(trainer, body, method=self.command, route=self.path,
                                       headers={"Authorization": self.headers["Authorization"]})
            if body and status == 200:
                reports.append(body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        do_POST = do_GET

        def log_message(self, *args):
            pass
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(trainer.dir / "tls.crt", trainer.dir / "tls.key")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"


def guard_report(work):
    """The datagram that libpicket-guard sends."""
    class Event(ctypes.Structure):
        _fields_ = [("outcome", ctypes.c_int), ("step", ctypes.c_uint64), ("rank", ctypes.c_uint32),
                    ("job", ctypes.c_char_p), ("device", ctypes.c_char_p),
                    ("detail", ctypes.c_char_p)]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(work / "guard"))
        event = Event(0, 12, 3, b"4711", b"0000:3b:00.0", b"the momentum of fc was 1e+12")
        library = ctypes.CDLL(str(BUILD / "lib/libpicket-guard.so.0"))
        assert library.picket_guard_report(bytes(work), ctypes.byref(event)) == 0
        return listener.recv(4096)


def use_fake_slurm(work):
    (work / "slurm").mkdir()
    for name, state in {"n1": "idle|none", "taken": "drained|new cable"}.items():
        (work / "slurm" / name).write_text(state)
    for name in "sinfo", "scontrol":
        (work / name).symlink_to(REPO / "tests/fakes/slurm")
    os.environ.update(PATH=f"{work}:{os.environ['PATH']}", FAKE_SLURM=str(work / "slurm"))


def run_the_agent(work, trainer, out):
    """It gets a model, raises and closes an anomaly, and ends with three open findings."""
    reports = []
    node = fit(FakeNode(work / "root"), "jobs", "kernel_log", "amdgpu", "edac", "infiniband")
    node.put("proc/sys/kernel/random", {"boot_id": "first-boot"})
    agent = Agent(work / "state", "--config", trainer.config, "--root", node.root, "--token",
                  trainer.token("n1"), "--trainer", start_recording_proxy(trainer, reports))
    wait_for(lambda: trainer.sql("SELECT 1 FROM nodes WHERE training_samples >= 500"))
    run(PICKET, "train", trainer.dir, "-o", out / "n1.model")
    agent.wait_for(model=bool, state="ok")
    wait_for(lambda: trainer.sql("SELECT 1 FROM kept WHERE baseline NOT NULL"))
    node.use_memory(3000000)
    agent.finding("anomaly")
    agent.wait_ticks(40)
    node.use_memory(0)
    agent.wait_for(state="ok")
    node.put(IB, {"state": "1: DOWN"})
    node.put(EDAC, {"ue_count": 2})
    node.say("INFO: task solver:812 blocked for more than 120 seconds.")
    wait_for(lambda: len(agent.faults()) == 3 and trainer.sql(
        "SELECT 1 FROM kept WHERE instr(memory, 'hung_task') AND instr(memory, 'link_down')"
        " AND instr(memory, 'memory_uncorrectable')"))
    agent.stop()
    for name in "findings", "model":
        shutil.copyfile(work / "state" / name, out / f"agent.{name}")
    (out / "reports.xz").write_bytes(lzma.compress(
        b"".join(len(report).to_bytes(4, "little") + report for report in reports)))
    status = json.loads(agent.order("status", "--json", status=1).stdout)
    return {"model_key": trainer.keys["model_key"], "model": status["model"],
            "findings": status["findings"], "reports": len(reports),
            "summaries": trainer.sql("SELECT count(*) FROM summaries")[0][0],
            "alerts": trainer.list("alerts")}


def score_a_recording(work, out):
    node = FakeNode(work / "root")
    run(AGENT, "record", "--root", node.root, "--interval", "10ms", "--count", 60, "-o",
        work / "n1.csv")
    (out / "n1.csv.xz").write_bytes(lzma.compress((work / "n1.csv").read_bytes()))
    (out / "n1.scores.csv").write_text(run(AGENT, "replay", out / "n1.model",
                                           work / "n1.csv").stdout)


def raise_the_trainers_own_alerts(trainer):
    """A straggler, a storm, a job's shared finding, two agents of one name, and each drain."""
    send, now = wire.Sender(trainer), time.time() // 60 * 60
    for minute in range(-22, 0):
        for node in range(4):
            power = 90 if minute >= -12 and node == 2 else 300
            send(f"rank{node}", wire.means(now + 60 * minute, [1, power], b"77"))
    start_ms = int(1000 * time.time()) - 20000
    for node in range(4):
        send(f"odd{node}", wire.means(now - 60, [1, 1], b"78"))
    for node in range(4):
        send(f"odd{node}", wire.finding(b"odd", start_ms, blame=0, job=b"78"))
    for node in range(20):
        send(f"client{node}", wire.finding(b"evicted", start_ms, kind=b"lustre_error"))
    for stream in 1, 2, 1:
        send("twin", b"", stream=stream)
    fault = wire.finding(b"Xid 79", start_ms, kind=b"xid", critical=True)
    send("taken", fault, trainer.token("taken"))
    send("stranger", fault, trainer.token("stranger"))
    send("127.0.0.9", fault)


def act_as_the_operator(trainer):
    ids = {(alert["node"], alert["kind"]): alert["id"]
           for alert in objects(PICKET, "alerts", trainer.dir, "--all")}
    trainer.api(f"alerts/{ids['sim6', 'xid']}/acknowledge", {})
    trainer.api(f"alerts/{ids['sim3', 'anomaly']}/label", {"label": "fault"})
    trainer.api(f"alerts/{ids['client0', 'lustre_error']}/clear", {})
    trainer.api("silences", {"nodes": "sim[1-2]", "seconds": 3650 * 86400, "reason": "new fans"})
    trainer.api("labels", {"nodes": "sim4", "start": time.time() - 600, "end": time.time() - 300,
                           "label": "false", "note": "a burn-in"})
    trainer.api("trainings", {"group": "simulated"})
    wait_for(lambda: trainer.sql("SELECT 1 FROM trainings WHERE ended_ms"))
    trainer.api("patterns/1/rename", {"name": "training"})
    [(segment,)] = trainer.sql("SELECT max(segment) FROM members WHERE grp = 'simulated'")
    trainer.api(f"segments/{segment}/move", {"pattern": "new"})


def main(work, out):
    out.mkdir(parents=True)
    os.environ["TZ"] = "UTC"
    use_fake_slurm(work)
    flags = ("--auto-train=false", "--training-share", 0, "--patterns", 2, "--drain", "slurm",
             "--alert-command", "/bin/true", "--keep", "365d")
    trainer = Trainer(work / "trainer").serve(*flags)
    expected = {"agent": run_the_agent(work, trainer, out)}
    score_a_recording(work, out)
    (out / "guard.report").write_bytes(guard_report(work))

    fleet = Fleet(trainer, 8).recall(3)
    for step in fleet.leak, fleet.drop_a_gpu, fleet.teach:
        step()
    raise_the_trainers_own_alerts(trainer)
    trainer.stop()  # a trainer that starts compares the past, and finds the straggler
    trainer.serve(*flags)
    act_as_the_operator(trainer)
    wait_for(lambda: {"straggler", "silent", "duplicate_name", "job_wide", "shared_service"} <= {
        alert["kind"] for alert in trainer.list("alerts")})
    wait_for(lambda: trainer.sql("SELECT count(DISTINCT action) >= 4 FROM alerts")[0][0])
    trainer.stop()

    run(PICKET, "backup", trainer.dir, work / "copy")
    (out / "picket.db.xz").write_bytes(lzma.compress((work / "copy/picket.db").read_bytes()))
    expected["store"] = contents_of_store(work / "copy", work / "export")
    (out / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected, indent=1).encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        try:
            main(Path(scratch), Path(sys.argv[1]).resolve())
        finally:
            Daemon.stop_all()
