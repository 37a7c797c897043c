"""A fake node's files, and simulated history."""
import contextlib
import fcntl
import math
import os
import random

FILES = {
    "stat": "cpu  10 0 20 300 0 0 0 0 0 0\ncpu0 10 0 20 300 0 0 0 0 0 0\nintr 5 1\nctxt 7\n"
            "processes 9\nprocs_running 1\nprocs_blocked 0\n",
    "meminfo": "MemTotal: 8000000 kB\nMemFree: 6000000 kB\nMemAvailable: 7000000 kB\n"
               "AnonPages: 200000 kB\nCommitted_AS: 300000 kB\n",
    "vmstat": "pgfault 100\npgmajfault 2\n",
    "loadavg": "0.50 0.40 0.30 1/100 999\n",
    "pressure/cpu": "some avg10=0.00 avg60=0.00 avg300=0.00 total=1500000\n",
    "pressure/memory": "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\n",
    "pressure/io": "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\n",
    "diskstats": "8 0 sda 1 0 8 0 2 0 16 0 0 30 40\n",
    "net/dev": "Inter-| Receive | Transmit\n face |bytes\n"
               "  eth0: 100 1 0 0 0 0 0 0 200 2 0 0 0 0 0 0\n",
    "net/snmp": "Tcp: ActiveOpens PassiveOpens CurrEstab\nTcp: 1 2 3\n",
}


class FakeNode:
    def __init__(self, root):
        self.root, self.sequence, self.changing = root, 100, False
        root.mkdir(parents=True, exist_ok=True)
        for name, text in FILES.items():
            self.write(name, text)

    @contextlib.contextmanager
    def between_ticks(self):
        """To an agent with tests/fakes/lockstep.c, all that is done in here is one change."""
        if self.changing:
            yield
            return
        lock = os.open(self.root, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        self.changing = True
        try:
            yield
        finally:
            self.changing = False
            os.close(lock)

    def write(self, name, text):
        self.put("proc", {name: text}, end="")

    def put(self, folder, files, end="\n"):
        with self.between_ticks():
            for name, value in files.items():
                path = self.root / folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                (self.root / "new").write_text(f"{value}{end}")
                os.replace(self.root / "new", path)

    def say(self, *messages, priority=4):
        """Appends to the kernel log."""
        (self.root / "dev").mkdir(exist_ok=True)
        with self.between_ticks(), open(self.root / "dev/kmsg", "a") as log:
            for message in messages:
                self.sequence += 1
                log.write(f"{priority},{self.sequence},{self.sequence * 1000},-;{message}\n")

    def use_memory(self, kib):
        self.write("meminfo", f"MemTotal: 8000000 kB\nMemFree: {6000000 - kib} kB\n"
                   f"MemAvailable: {7000000 - kib} kB\nAnonPages: {200000 + kib} kB\n"
                   f"Committed_AS: {300000 + kib} kB\n")


START = 1767225600


def simulated(count, seed=0, start=START, fault=range(0)):
    """A header and rows, a minute apart. During `fault`, power no longer follows load."""
    draw = random.Random(seed)
    table, sent = [["timestamp", "load", "power", "temperature", "sent_bytes_total"]], 0
    for i in range(count):
        load = 0.5 + 0.3 * math.sin(i / 8) + draw.gauss(0, 0.03)
        power = 100 + 200 * load + draw.gauss(0, 3) + 900 * (i in fault)
        sent += int(60 * (1000 + draw.gauss(0, 50)))
        table.append([start + 60 * i, round(load, 4), round(power, 2),
                      round(40 + draw.gauss(0, 1), 1), sent])
    return table


def write_table(path, table, delimiter=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(delimiter.join(map(str, row)) + "\n" for row in table))
    return path.parent
