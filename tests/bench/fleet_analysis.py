"""The tables in docs/fleet-analysis.md."""
import tempfile
from pathlib import Path

import numpy as np
from rig import PICKET, SHARED, objects, run, table
from simulated_gpus import Gpus
from simulated_jobs import Fleet
from simulated_slow_nodes import SlowFleet


def stragglers(fleet):
    with tempfile.TemporaryDirectory() as folder:
        return objects(PICKET, "stragglers", *fleet.write(Path(folder)))


def judged(noise, off):
    fleets = (Fleet(1000, 360, seed, noise).plant_stragglers(off=off) for seed in range(10, 15))
    return [f"{x:.2f}" for x in np.mean([each.judge(stragglers(each)) for each in fleets], 0)]


def followed(**options):
    fleets = (SlowFleet(seed=seed, **options) for seed in range(10, 15))
    return [f"{x:.2f}" for x in np.mean([each.judge(stragglers(each)) for each in fleets], 0)]


def interval(row, key, scale=1, unit=""):
    value, low, high = (row[key + end] for end in ("", "_low", "_high"))
    return "none flagged" if value is None else (
        f"{scale * value:.1f}{unit} ({scale * low:.1f} to {scale * high:.1f})")


def backtest(*flags):
    rows = objects(PICKET, "forecast", *flags, "--backtest")
    print(f"Rate {rows[0]['rate']:.1%}; {rows[0]['note']}")
    return rows


def method(row):
    return f"`{row['method']}`" + ", chosen" * row["chosen"]


table(["Off by", "Noise", "Precision", "Recall", "F1"],
      ["10% to 30%", "3%", *judged(0.03, (0.1, 0.3))], ["10%", "2%", *judged(0.02, (0.1, 0.1))],
      ["10%", "3%", *judged(0.03, (0.1, 0.1))])
print("With none planted, a node-day:",
      sum(len(stragglers(Fleet(1000, 360, seed))) for seed in range(10, 15)) / 1250)
print("Shared causes for an outage:",
      [sum(row["blame"] != "node" for row in stragglers(Fleet(1000, 360, seed).stall_storage(
          200, 230))) for seed in range(10, 15)])
table(["Slowness shows in", "Rank 0 is", "Precision", "Recall", "F1", "Rightly open or closed"],
      ["Any of these", "The first node", *followed()],
      ["Any of these", "Any node", *followed(anywhere=True)],
      ["A clock", "The first node", *followed(symptoms=["CPU clock", "GPU clock"])],
      ["Flops", "The first node", *followed(symptoms=["flops"])],
      ["Utilisation and power", "The first node", *followed(symptoms=["utilisation and power"])])

with tempfile.TemporaryDirectory() as name:
    top = Path(name)
    drifting = Gpus(seed=2).write(top / "drifting")
    table(["Method", "Precision", "Recall", "Lift", "Lift, fixed", "Lift, shuffled"], *(
        [method(row), interval(row, "precision", 100, "%"), f"{row['recall']:.0%}",
         *(interval(each, "lift") for each in (row, fixed, shuffled))]
        for row, fixed, shuffled in zip(backtest(*drifting), backtest(*drifting, "--fixed"),
                                        backtest(*Gpus(seed=2).shuffle().write(top / "shuffled")))))
    for data, flags in (("infinitehbd", ["--nodes", top / "infinitehbd/nodes.txt", "--horizon=7d"]),
                        ("gwdg", ["--history", top / "gwdg/history"])):
        if not (SHARED / f"data/{data}.tar.xz").exists():
            print(f"{data} is skipped: PICKET_SHARED names the folder that has it")
            continue
        run("tar", "-xf", SHARED / f"data/{data}.tar.xz", "-C", top)
        table([f"`{data}`", "Precision", "Recall", "Lift", "ROC area"], *(
            [method(row), interval(row, "precision", 100, "%"), f"{row['recall']:.0%}",
             interval(row, "lift"), f"{row['roc_area']:.2f}" if row["roc_area"] else ""]
            for row in backtest("--failures", top / f"{data}/failures.csv", *flags)))
