"""How much the agent slows a job that has every core. It runs, or is held by SIGSTOP, for one
second at a time, in pairs of random order, so that the machine's own drift cancels."""
import os
import random
import signal
import statistics
import subprocess
import time
from collections import Counter

from rig import BUILD, SECONDS, private_network, serve, table, train, watch


def slowdown(agent, load):
    pairs, draw, running = max(SECONDS // 2, 4), random.Random(1), {}
    job = subprocess.Popen(
        ["mpirun.openmpi", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread",
         "--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader",
         "-np", str(len(os.sched_getaffinity(0))), BUILD / "host/bench-jitter", load,
         str(2 * pairs + 5)], stdout=subprocess.PIPE, text=True)
    time.sleep(3)
    for on in (each for _ in range(pairs) for each in draw.sample([True, False], 2)):
        time.sleep(1 - (time.time() - 0.4) % 1)
        agent.process.send_signal(signal.SIGCONT if on else signal.SIGSTOP)
        running[int(time.time()) + 1] = on
    steps = Counter()
    for line in job.communicate()[0].splitlines():
        second, count = map(int, line.split())
        steps[second] += count
    seconds = list(running)
    losses = [100 * (1 - steps[on] / steps[off]) for on, off in (
        sorted(pair, key=running.get, reverse=True) for pair in zip(seconds[::2], seconds[1::2]))]
    medians = sorted(statistics.median(draw.choices(losses, k=pairs)) for _ in range(1000))
    return [f"{statistics.median(losses):.2f}%", f"{medians[25]:.2f}% to {medians[974]:.2f}%",
            pairs]


with private_network() as folder:
    agent = watch(folder / "state", serve(folder / "trainer", train(folder)))
    table(["Load", "Median slowdown", "95% interval", "Pairs of seconds"],
          ["MPI allreduce", *slowdown(agent, "allreduce")],
          ["Fixed work quanta", *slowdown(agent, "quanta")])
