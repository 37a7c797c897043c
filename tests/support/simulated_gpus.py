"""A simulated fleet of GPUs, a sample an hour, whose failures have precursors that drift."""
import numpy as np

from fakes import START

METRICS = "utilization", "power", "temperature", "corrected_errors"
GPUS = 4


class Gpus:
    """For 12 to 48 hours before seven in ten failures, a GPU runs hot. From half time on, it draws
    less power and corrects more errors instead. As many episodes of both kinds lead to nothing."""

    def __init__(self, nodes=100, days=120, failures=700, seed=0, start=START):
        self.draw = draw = np.random.default_rng(seed)
        self.names, self.start = [f"g{i:03}" for i in range(nodes)], start
        shape = nodes, days * 24, GPUS
        load = np.repeat(draw.uniform(0, 1, (nodes, days * 2, 1)), 12, 1) + draw.normal(
            0, 0.05, shape)
        self.values = np.stack([
            100 * load.clip(0, 1), 90 + 300 * load + draw.normal(0, 12, shape),
            35 + 30 * load + draw.normal(0, 2, shape) + draw.normal(0, 1.5, (nodes, 1, GPUS)),
            draw.poisson(0.2, shape)], -1)
        self.failures = []
        for i in range(2 * failures):
            node, gpu = draw.integers(nodes), draw.integers(GPUS)
            hour = draw.integers(48, shape[1])
            fails = i < failures
            if draw.random() < 0.7:
                self.foreshadow(node, gpu, hour, hour < shape[1] // 2 if fails else i % 2)
            if fails:
                self.values[node, hour:hour + 6, gpu] = np.nan
                self.failures.append((node, gpu, hour))

    def foreshadow(self, node, gpu, hour, by_heat, strength=None):
        hours = self.draw.integers(12, 49)
        ramp = np.linspace(0.3, 1, hours) * (strength or self.draw.uniform(0.5, 1.5))
        values = self.values[node, hour - hours:hour, gpu]
        if by_heat:
            values[:, 2] += 10 * ramp
        else:
            values[:, 1] -= 40 * ramp
            values[:, 3] += self.draw.poisson(ramp)

    def shuffle(self):
        """Gives the failures to other GPUs at other times."""
        self.failures = [(self.draw.integers(len(self.names)), self.draw.integers(GPUS),
                          self.draw.integers(48, self.values.shape[1])) for _ in self.failures]
        return self

    def write(self, folder):
        """Returns the flags that read it."""
        (folder / "history").mkdir(parents=True)
        header = ",".join(["timestamp"] + [f'"{name}{{gpu=""{gpu}""}}"' for gpu in range(GPUS)
                                           for name in METRICS])
        for name, values in zip(self.names, self.values):
            rows = np.column_stack([self.start + 3600 * np.arange(len(values)),
                                    values.reshape(len(values), -1)])
            np.savetxt(folder / f"history/{name}.csv", rows, ["%d"] + ["%.4g"] * (GPUS * 4), ",",
                       header=header, comments="")
        (folder / "failures.csv").write_text("node,gpu,time,end\n" + "".join(
            f"{self.names[node]},{gpu},{self.start + 3600 * hour},"
            f"{self.start + 3600 * (hour + 6)}\n" for node, gpu, hour in self.failures))
        return "--history", folder / "history", "--failures", folder / "failures.csv"
