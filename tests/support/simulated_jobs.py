"""A simulated fleet that runs uneven jobs, a sample a minute, with stragglers planted in it."""
import numpy as np

from fakes import START

LEVELS = {"cpu_user_ratio": (0.6, 0.85), "cpu_iowait_ratio": (0.001, 0.01),
          "gpu_mean_utilization_ratio": (0.6, 0.85), "gpu_mean_power_watts": (250, 600),
          "fabric_transmit_bytes_per_second": (1e9, 2e10),
          "lustre_read_bytes_per_second": (2e8, 2e9)}
CPU, IOWAIT, LOAD, POWER, FABRIC, STORAGE = range(6)


def write_jobs(folder, names, jobs):
    """Returns the flags that read them, and the history beside them."""
    (folder / "jobs.txt").write_text("JobID|NodeList|Start|End\n" + "".join(
        f"{job}|{','.join(names[i] for i in members)}|{START + 60 * first}|{START + 60 * end}\n"
        for job, members, first, end in jobs))
    return "--history", folder / "history", "--jobs", folder / "jobs.txt"


class Fleet:
    """`values` is [node][minute][metric]. A job is (id, nodes, first minute, minute after)."""

    def __init__(self, nodes, minutes, seed=0, noise=0.03, sizes=(1, 2, 3, 4, 6, 8, 16, 32, 64),
                 lengths=(40, 240)):
        self.draw = draw = np.random.default_rng(seed)
        self.names = [f"n{i:04}" for i in range(nodes)]
        self.values = np.zeros((nodes, minutes, len(LEVELS)))
        self.jobs, self.planted = [], []
        free_at = np.zeros(nodes, int)
        while free_at.min() < minutes - 20:
            members = np.argsort(free_at, kind="stable")[:draw.choice(sizes)]
            first = free_at[members].max() + draw.integers(0, 3)
            end = min(first + draw.integers(*lengths), minutes)
            free_at[members] = end
            if first < end:
                self.add_job(members, first, end, noise)

    def add_job(self, members, first, end, noise):
        draw, shape = self.draw, (len(members), end - first, len(LEVELS))
        level = np.array([draw.uniform(*each) for each in LEVELS.values()])
        phases = np.ones(shape[1:])
        if draw.random() < 0.5:  # such as checkpoints
            quiet = (np.arange(shape[1]) + draw.integers(30)) % draw.integers(15, 45) < \
                draw.integers(1, 7)
            phases[quiet] = draw.uniform(0.55, 1.15, len(LEVELS))
        wander = draw.normal(0, noise, shape)
        for minute in range(1, shape[1]):
            wander[:, minute] = 0.3 * wander[:, minute - 1] + 0.954 * wander[:, minute]
        spikes = (draw.random(shape) < 0.003) * draw.uniform(-0.6, 0.6, shape)
        own = draw.normal(1, 0.01, (shape[0], 1, shape[2]))
        if draw.random() < 0.5:  # rank 0 has other work
            own[0, 0, [CPU, FABRIC, STORAGE]] *= draw.uniform([0.5, 1.2, 1.5], [0.9, 3, 5])
        self.values[members, first:end] = level * phases * own * (1 + wander + spikes)
        self.jobs.append((str(1000 + len(self.jobs)), members, first, end))

    def plant_stragglers(self, share=0.4, off=(0.1, 0.3)):
        """Each is off in one metric alone, for 10 to 40 minutes."""
        draw = self.draw
        for job, members, first, end in self.jobs:
            if len(members) >= 3 and end - first >= 40 and draw.random() < share:
                node, begin = draw.choice(members[1:]), draw.integers(first + 10, end - 15)
                stop = min(begin + draw.integers(10, 41), end)
                metric = draw.choice([CPU, LOAD, POWER, FABRIC])
                self.values[node, begin:stop, metric] *= 1 - draw.uniform(*off)
                self.planted.append((job, self.names[node], START + 60 * begin, START + 60 * stop))
        return self

    def stall_storage(self, first, end, share=0.7):
        for _, members, begin, stop in self.jobs:
            span = slice(max(first, begin), max(min(end, stop), first, begin))
            if self.draw.random() < share:
                unevenly = self.draw.uniform(0.5, 1.5, (len(members), 1, 1))
                self.values[members, span] *= unevenly * [0.3, 50, 0.2, 0.5, 0.2, 0.01]
        return self

    def write(self, folder, gaps=0.03, metrics=LEVELS):
        """Returns the flags that read it."""
        (folder / "history").mkdir(parents=True)
        for name, values in zip(self.names, self.values):
            kept = self.draw.random(len(values)) >= gaps
            if gaps and self.draw.random() < 0.1:
                kept[(begin := self.draw.integers(len(values))):begin + 8] = False
            rows = np.column_stack([START + 60 * np.arange(len(values)), values])[kept]
            np.savetxt(folder / f"history/{name}.csv", rows, ["%d"] + ["%.5g"] * len(metrics), ",",
                       header=",".join(["timestamp", *metrics]), comments="")
        return write_jobs(folder, self.names, self.jobs)

    def judge(self, rows):
        """Precision, recall and F1. A row is right if it is the first to overlap a planted one."""
        named = [row for row in rows if row["node"]]
        caught = sum(any((row["job"], row["node"]) == (job, node) and row["start"] < end
                         and row["end"] > start for row in named)
                     for job, node, start, end in self.planted)
        return (caught / max(len(named), 1), caught / len(self.planted),
                2 * caught / (len(named) + len(self.planted)))
