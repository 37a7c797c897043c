"""Runs Picket's programs, in the foreground and as daemons on loopback."""
import csv
import http.client
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import time
import urllib.request
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
BUILD = REPO / os.environ.get("PICKET_BUILD", "build")
SHARED = Path(os.environ.get("PICKET_SHARED", REPO.parent / "shared"))
SANITIZED = bool(os.environ.get("PICKET_SANITIZED"))
PICKET = BUILD / ("asan" if SANITIZED else "bin") / "picket"
AGENT = PICKET.with_name("picket-agent")
STATIC_AGENT = BUILD / "bin/picket-agent"
LOCKSTEP_AGENT = BUILD / ("asan" if SANITIZED else "musl") / "lockstep-agent"
# A sanitizer's report must not pass for an expected failure.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"
os.environ["no_proxy"] = "*"


def run(*args, status=0, **options):
    done = subprocess.run([str(arg) for arg in args], capture_output=True, text=True,
                          errors="replace", timeout=600, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def objects(*args):
    return [json.loads(line) for line in run(*args, "--json").stdout.splitlines()]


def sample(root, *flags):
    return {line["name"]: line["value"] for line in objects(AGENT, "sample", "--root", root,
                                                            *flags)}


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def read_or_empty(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def process_stats():
    """Each process's /proc/PID/stat. A glob for those raises if a process ends meanwhile."""
    stats = (read_or_empty(Path("/proc", name, "stat"))
             for name in os.listdir("/proc") if name.isdigit())
    return [stat for stat in stats if stat]


def mpirun(*flags):
    """Its command line. Open MPI 5 takes the loopback only in a network that has nothing else.
    There it takes any user for root, whose folder in /tmp may be closed to that user."""
    alone = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-",
             "env", f"TMPDIR={BUILD}"]
    return [*(alone if run(*alone, "true", status=None).returncode == 0 else []), "mpirun.openmpi",
            *"--allow-run-as-root --oversubscribe --mca btl self,vader".split(),
            "--mca", "oob_tcp_if_include", "lo", *map(str, flags)]


def wait_for(condition, seconds=90):
    """Returns the condition's first true value. The limit only keeps a failure from hanging."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "waited in vain"
        time.sleep(min(0.05 + waited / 8, 1))  # most conditions start a program, which takes CPU
    return value


def hold_port(port=0):
    """While this socket is open, the kernel gives its port to no other test. A server can still
    listen there, and until one does, connections are refused. None if the port is taken."""
    holder = socket.socket()
    try:
        holder.bind(("127.0.0.1", port))
    except OSError:
        return holder.close()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder


class Daemon:
    started = []

    def start(self, log, *args):
        self.log_path = log
        with open(log, "w") as file:
            self.process = subprocess.Popen([str(arg) for arg in args], stderr=file)
        Daemon.started.append(self)

    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log() or self.process.poll() is not None)
        assert text in self.log(), self.log()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @staticmethod
    def stop_all():
        running = [daemon for daemon in set(Daemon.started) if daemon.process.poll() is None]
        Daemon.started.clear()
        try:
            for daemon in running:
                daemon.stop()
        finally:
            for daemon in running:
                daemon.kill()


class Trainer(Daemon):
    def __init__(self, folder):
        self.dir = folder
        self.config = folder / "agent.conf"
        while True:
            run(PICKET, "init", folder, "--listen", "127.0.0.1:0")
            lines = self.config.read_text().splitlines()
            self.keys = dict(line.split(" = ") for line in lines if not line.startswith("#"))
            self.port_holder = hold_port(int(self.keys["trainer"].rpartition(":")[2]))
            if self.port_holder:
                return
            shutil.rmtree(folder)

    def serve(self, *flags):
        self.start(self.dir.with_suffix(".log"), PICKET, "serve", self.dir, *flags)
        self.wait_for_log("listening on")
        return self

    def list(self, what):
        return objects(PICKET, what, self.dir)

    def token(self, node):
        return run(PICKET, "token", self.dir, node).stdout.strip()

    def console(self):
        return re.search("the console is at http://(.*)", self.log())[1]

    def secret(self, role):
        return (self.dir / f"{role}.token").read_text().strip()

    def request(self, path, body=None, role="operator", method=None, **headers):
        """Returns the console's status, headers and body."""
        connection = http.client.HTTPConnection(self.console(), timeout=60)
        try:
            connection.request(
                method or ("GET" if body is None else "POST"), path,
                json.dumps(body) if isinstance(body, dict) else body,
                {**({"Authorization": f"Bearer {self.secret(role)}"} if role else {}),
                 **{name.replace("_", "-"): value for name, value in headers.items()}})
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read()
        finally:
            connection.close()

    def api(self, route, body=None, status=200, **options):
        got, _, answer = self.request(f"/api/v1/{route}", body, **options)
        assert got == status, answer
        return json.loads(answer)

    def metrics(self, token=None):
        token = self.secret("viewer") if token is None else token
        request = urllib.request.Request(f"http://{self.console()}/metrics",
                                         headers={"Authorization": f"Bearer {token}"})
        with urllib.request.urlopen(request, timeout=30) as reply:
            return reply.read().decode()

    def sql(self, statement, *values):
        db = sqlite3.connect(self.dir / "picket.db", timeout=30, isolation_level=None)
        try:
            return db.execute(statement, values).fetchall()
        finally:
            db.close()


class Agent(Daemon):
    def __init__(self, state, *flags, name="n1", wrapper=(), program=AGENT):
        self.state, self.program = state, program
        self.start(state.with_suffix(".log"), *wrapper, program, "run", "--state", state,
                   "--interval", "10ms", *["--name", name] * bool(name), *flags)
        self.wait_for_log("scoring with")

    def status(self):
        done = run(self.program, "status", "--state", self.state, "--json", status=None)
        return json.loads(done.stdout)

    def wait_for(self, **fields):
        def matches():
            status = self.status()
            return all(want(status[key]) if callable(want) else status[key] == want
                       for key, want in fields.items()) and status
        return wait_for(matches)

    def wait_ticks(self, count):
        target = self.status()["ticks"] + count
        return self.wait_for(ticks=lambda ticks: ticks >= target)

    def finding(self, kind, **fields):
        """Waits for an open finding of that kind, and checks its other fields."""
        def find():
            return [found for found in self.status()["findings"] if found["kind"] == kind and
                    all(found[key] == value for key, value in fields.items())]
        try:
            return wait_for(find, 60)[0]
        except AssertionError:
            raise AssertionError(f"no {kind} with {fields}: {self.log()}") from None

    def faults(self):
        """The open findings of the rules. A fake's abrupt changes may startle the detector too."""
        return [(found["kind"], found["device"]) for found in self.status()["findings"]
                if found["kind"] != "anomaly"]

    def wait_for_faults(self, *faults):
        try:
            wait_for(lambda: sorted(self.faults()) == sorted(faults), 60)
        except AssertionError:
            raise AssertionError(self.log()) from None

    def wait_until_saved(self, kind):
        """Status shows a finding first, since the tick does not wait for the disk."""
        wait_for(lambda: f"\nfinding\t{kind}\t" in read_or_empty(self.state / "findings"), 60)

    def stays(self, *faults):
        self.wait_ticks(40)
        assert sorted(self.faults()) == sorted(faults), self.log()

    def source(self, name, state=None):
        def find():
            [source] = [each for each in self.status()["sources"] if each["name"] == name]
            return state in (None,
                             source["state"]) and source["reason"] != "not read yet" and source
        return wait_for(find, 60)

    def order(self, command, *args, status=0):
        return run(self.program, command, "--state", self.state, *args, status=status)

    def hear_from_guard(self, *reports):
        folder = os.open(self.state, os.O_PATH)  # its path may be too long for a socket's address
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out:
            for report in reports:
                out.sendto(report, f"/proc/self/fd/{folder}/guard")
        os.close(folder)

    @staticmethod
    def children_of(parent):
        return [int(stat.split()[0]) for stat in process_stats()
                if int(stat.rpartition(")")[2].split()[1]) == parent]

    def broker(self):
        [broker] = self.children_of(self.process.pid)
        return broker

    def children(self):
        """The GPU helpers."""
        return self.children_of(self.broker())

    def threads(self):
        return len(os.listdir(f"/proc/{self.process.pid}/task"))
