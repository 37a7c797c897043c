"""How training's time and memory grow with the history, on one simulated node.

usage: growth.py
"""
import os
import random
import subprocess
import tempfile
from pathlib import Path

PICKET = Path(__file__).resolve().parents[2] / "build/bin/picket"
METRICS = 40
LENGTHS = [2000, 20000, 200000, 2000000]


def write_history(path, length):
    draw = random.Random(0)
    bodies = [",".join(f"{draw.gauss(i // 200 % 5 * (m % 3), 1):.2f}" for m in range(METRICS))
              for i in range(5000)]
    with open(path, "w") as file:
        print("timestamp", *(f"m{m}" for m in range(METRICS)), sep=",", file=file)
        file.writelines(f"{at},{bodies[at % len(bodies)]}\n" for at in range(length))


def main():
    last = None
    for length in LENGTHS:
        with tempfile.TemporaryDirectory() as folder:
            write_history(f"{folder}/n.csv", length)
            train = subprocess.Popen([PICKET, "train", "--history", folder, "-o", f"{folder}/m"],
                                     stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(train.pid, 0)
        assert status == 0, "training failed"
        seconds = usage.ru_utime + usage.ru_stime
        ratio = f"{seconds / last:4.1f} x the row above" if last else ""
        print(f"{length:8} samples  {usage.ru_maxrss / 1024:4.0f} MiB  {seconds:5.1f} s  {ratio}")
        last = seconds


if __name__ == "__main__":
    main()
