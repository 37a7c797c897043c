"""A simulated fleet whose jobs change members, a sample a minute, with nodes that stay slow."""
import numpy as np

from fakes import START
from simulated_jobs import write_jobs

METRICS = ("cpu_user_ratio", "cpu_mean_frequency_hertz", "cpu_power_watts", "flops",
           "gpu_mean_utilization_ratio", "gpu_slowest_clock_hertz", "gpu_mean_power_watts",
           "fabric_transmit_bytes_per_second", "lustre_read_bytes_per_second")
CPU, CPU_CLOCK, CPU_POWER, FLOPS, GPU, GPU_CLOCK, GPU_POWER, FABRIC, STORAGE = range(9)
IDLE = np.array([0.01, 1.2e9, 70, 1e6, 0, 2.1e8, 60, 1e4, 1e4])
# The least and the most of each metric, for each kind of job.
KINDS = {
    "training": ([0.1, 2.4e9, 110, 1e9, 0.75, 1.3e9, 280, 2e9, 1e8],
                 [0.5, 3.2e9, 200, 1e10, 0.98, 1.9e9, 650, 2e10, 2e9]),
    "solver": ([0.8, 2.2e9, 220, 1e11, 0, 2.1e8, 60, 5e8, 1e6],
               [0.98, 3e9, 350, 2e12, 0, 2.1e8, 60, 1e10, 2e8]),
    "hybrid": ([0.5, 2.4e9, 180, 5e10, 0.45, 1.3e9, 180, 5e8, 1e7],
               [0.9, 3e9, 300, 5e11, 0.8, 1.9e9, 400, 1e10, 5e8]),
    "waiting": (IDLE, IDLE)}
# Deviations between nodes as they are made, and how much of a job's noise each metric has.
MADE = np.array([0.003, 0.015, 0.03, 0.015, 0.003, 0.015, 0.03, 0.003, 0.003])
NOISY = np.array([1, 0.3, 0.7, 1, 1, 0.3, 0.7, 1.5, 4])
SYMPTOMS = {"CPU clock": [CPU_CLOCK, CPU_POWER, FLOPS], "GPU clock": [GPU_CLOCK, GPU_POWER],
            "flops": [FLOPS], "utilisation and power": [GPU, GPU_POWER]}


class SlowFleet:
    """`values` is [node][minute][metric]. `slow` gives each slow node's minute of repair.

    A job takes the free nodes of the lowest numbers or at random, so some nodes are nearly always
    first. Rank 0 is the first node, or with `anywhere` any node. In six jobs of ten it has other
    work, which may look just like slowness. Some jobs share out their work unevenly, or leave their
    last node part empty."""

    def __init__(self, nodes=300, minutes=1440, seed=0, share=0.05, by=0.15, symptoms=SYMPTOMS,
                 anywhere=False, repairs=0.25):
        self.draw = draw = np.random.default_rng(seed)
        self.names, self.anywhere = [f"n{i:04}" for i in range(nodes)], anywhere
        self.made = draw.normal(1, MADE, (nodes, 1, len(METRICS)))
        self.values = np.tile(IDLE, (nodes, minutes, 1))
        self.jobs, self.slow, free_at = [], {}, np.zeros(nodes, int)
        size = self.next_size()
        for minute in range(minutes - 20):
            while len(free := np.flatnonzero(free_at <= minute)) >= size:
                members = np.sort(draw.choice(free, size, False)) if draw.random() < 0.5 else \
                    free[:size]
                free_at[members] = end = min(minute + draw.integers(20, 180), minutes)
                self.add_job(members, minute, end)
                size = self.next_size()
        for node in draw.choice(nodes, round(share * nodes), False):
            until = draw.integers(minutes // 2, 2 * minutes // 3) if draw.random() < repairs else \
                minutes
            for metric in SYMPTOMS[draw.choice(list(symptoms))]:
                values = self.values[node, :until, metric]
                values[values > 1.5 * IDLE[metric]] *= 1 - by
            self.slow[self.names[node]] = until
        self.minutes = minutes

    def next_size(self):
        return self.draw.choice([1, 2, 3, 4, 4, 6, 8, 8, 16, 32])

    def add_job(self, members, first, end):
        draw, shape = self.draw, (len(members), end - first, len(METRICS))
        level = draw.uniform(*KINDS[draw.choice(list(KINDS), p=[0.4, 0.35, 0.2, 0.05])])
        work = np.ones(shape)
        busy = [CPU, CPU_POWER, FLOPS, GPU, GPU_POWER, FABRIC]
        uneven = 0.08 if draw.random() < 0.1 else 0.01
        work[..., busy] *= draw.normal(1, uneven, (shape[0], 1, 1))
        if draw.random() < 0.1:
            work[-1][:, busy] *= draw.uniform(0.4, 0.9)
        if draw.random() < 0.6:
            work[draw.integers(shape[0]) if self.anywhere else 0] *= self.other_work()
        for load in CPU, GPU:  # none is busier than all the time
            work[..., load] /= max(1, work[..., load].max() * level[load])
        work[:, :draw.integers(0, 4)] *= 0.05  # it starts up
        if draw.random() < 0.5:  # checkpoints
            work[:, np.arange(shape[1]) % draw.integers(15, 45) >= 14 + draw.integers(20)] *= \
                draw.uniform(0.7, 1)
        wander = draw.normal(0, draw.uniform(0.01, 0.04) * NOISY, shape)
        for minute in range(1, shape[1]):
            wander[:, minute] = 0.3 * wander[:, minute - 1] + 0.954 * wander[:, minute]
        spikes = (draw.random(shape) < 0.003) * draw.uniform(-0.6, 0.6, shape)
        values = (IDLE + (level - IDLE) * work) * self.made[members] * (1 + wander + spikes)
        values[..., [CPU, GPU]] = values[..., [CPU, GPU]].clip(0, 1)
        self.values[members, first:end] = values
        self.jobs.append((str(1000 + len(self.jobs)), members, first, end))

    def other_work(self):
        draw, factors = self.draw, np.ones(len(METRICS))
        kind = draw.integers(4)
        if kind == 0:  # it also does the job's I/O
            factors[[CPU, FABRIC, STORAGE]] = draw.uniform([0.5, 1.2, 1.5], [1.3, 3, 5])
        elif kind == 1:  # it only coordinates, and its clocks rest
            factors[:FABRIC] = draw.uniform(0.02, 0.3)
        else:  # it takes a smaller share, with or without more traffic
            factors[[CPU, CPU_POWER, FLOPS, GPU, GPU_POWER]] = draw.uniform(0.7, 0.9)
            factors[FABRIC] = draw.uniform(1.3, 2) if kind == 2 else 1
        return factors

    def write(self, folder):
        """Returns the flags that read it. 2% of the samples are missing."""
        (folder / "history").mkdir(parents=True)
        for name, values in zip(self.names, self.values):
            rows = np.column_stack([START + 60 * np.arange(len(values)), values])
            np.savetxt(folder / f"history/{name}.csv", rows[self.draw.random(len(rows)) >= 0.02],
                       ["%d"] + ["%.4g"] * len(METRICS), ",",
                       header=",".join(["timestamp", *METRICS]), comments="")
        return write_jobs(folder, self.names, self.jobs)

    def judge(self, rows):
        """Precision, recall and F1 over nodes, and the share of the slow ones that were found whose
        finding is open at the end just if they were not repaired. Any row names its node."""
        named = {row["node"] for row in rows if row["node"]}
        still = {row["node"] for row in rows if row["open"]}
        found = named & set(self.slow)
        right = sum((node in still) == (self.slow[node] == self.minutes) for node in found)
        return (len(found) / max(len(named), 1), len(found) / len(self.slow),
                2 * len(found) / (len(named) + len(self.slow)), right / max(len(found), 1))
