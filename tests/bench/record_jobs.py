"""Records this machine under real jobs, with faults that begin before the job does.

usage: record_jobs.py SET

Takes five minutes and wants an otherwise idle machine. SET gets train/, test/, test_labels/ and
jobs.txt. The labels come from the schedule; the samples just after a fault are not scored.
"""
import csv
import ctypes
import hashlib
import mmap
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

AGENT = Path(__file__).resolve().parents[2] / "build/bin/picket-agent"
NODE = "node1"
INTERVAL = 0.04
SETTLING_SAMPLES = 8
MIB = 1 << 20


def compute():
    hashlib.sha256(bytes(MIB)).digest()


def allocate():
    with mmap.mmap(-1, 8 * MIB) as pages:
        pages.write(bytes(8 * MIB))
    time.sleep(0.01)


def write():
    with tempfile.TemporaryFile(dir="/var/tmp") as file:
        file.write(bytes(MIB // 2))
        os.fdatasync(file.fileno())
    time.sleep(0.01)


def exchange():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as client, server.accept()[0] as peer:
            for _ in range(50):
                client.sendall(bytes(8192))
                peer.recv(8192, socket.MSG_WAITALL)
    time.sleep(0.01)


def fork():
    subprocess.run(["true"], check=True)
    time.sleep(0.01)


# A fault is a stray process left from an earlier job. It does what a healthy job of another kind
# would, so no one metric gives it away, and the job's own first samples already include it.
JOBS = [compute, allocate, write, exchange]
STRAYS = JOBS + [fork]


def start(work):
    pid = os.fork()
    if pid == 0:
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # end with the parent
        try:
            while True:
                work()
        finally:
            os._exit(1)
    return pid


def stop(pid):
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def run_jobs(plan, draw, jobs, faults):
    for work, stray in plan:
        time.sleep(draw.uniform(15, 30) * INTERVAL)
        if stray:
            fault_start, stray_pid = time.time(), start(stray)
            time.sleep(10 * INTERVAL)
        begun, pid = time.time(), start(work)
        time.sleep(draw.uniform(110, 170) * INTERVAL)
        stop(pid)
        jobs.append((work.__name__, begun, time.time()))
        if stray:
            stop(stray_pid)
            faults.append((fault_start, time.time()))


def record(path, plan, draw, jobs, faults):
    path.parent.mkdir(parents=True, exist_ok=True)
    agent = subprocess.Popen([AGENT, "record", "--interval", f"{INTERVAL}s", "--count", "99999",
                              "-o", path], stderr=subprocess.DEVNULL)
    try:
        run_jobs(plan, draw, jobs, faults)
    finally:
        agent.terminate()
        agent.wait()


def label(at, faults):
    if any(begun < at <= ended for begun, ended in faults):
        return 1
    return -any(ended < at <= ended + SETTLING_SAMPLES * INTERVAL for _, ended in faults)


def iso(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds")


def main(folder):
    draw, jobs, faults = random.Random(0), [], []
    healthy = [(work, None) for work in JOBS]
    sick = [(work, stray) for work in JOBS
            for stray in draw.sample([s for s in STRAYS if s is not work], 2)]
    for part, plan in ("train", 7 * healthy), ("test", 3 * healthy + sick):
        record(folder / part / f"{NODE}.csv", draw.sample(plan, len(plan)), draw, jobs, faults)

    (folder / "jobs.txt").write_text("JobID|JobName|Start|End|NodeList\n" + "".join(
        f"{i + 1}|{name}|{iso(begun)}|{iso(ended)}|{NODE}\n"
        for i, (name, begun, ended) in enumerate(jobs)))
    with open(folder / f"test/{NODE}.csv") as file:
        times = [row["timestamp"] for row in csv.DictReader(file)]
    (folder / "test_labels").mkdir(exist_ok=True)
    (folder / f"test_labels/{NODE}.csv").write_text(
        "timestamp,label\n" + "".join(f"{at},{label(float(at), faults)}\n" for at in times))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
