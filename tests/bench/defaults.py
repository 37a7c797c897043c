"""Chooses the detector's settings with one set left out, and scores that set with the choice.

usage: defaults.py SHARED WORK

Each setting is tried lower and higher than its default, one at a time. For each set, the other
sets choose among those, and the set is scored with all that they chose.
"""
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from detection import SETS, job_flags, judge, run
from rig import BUILD, PICKET

RANKED = [*SETS, "hpas"]
FACTORS = {
    "fast": [0.5, 1.5], "slow": [0.5, 2], "slow_share[MRT_WITHOUT_JOBS]": [0.5, 1.5],
    "level_weight[MRT_WITHOUT_JOBS]": [0.5, 2], "level_weight[MRT_WITH_JOBS]": [0.7, 1.15],
    "level_ridge": [0.3, 3], "residual_ridge": [0.3, 3], "job_ridge": [0.3, 3], "drift": [0.3, 3],
}
NOISE = 0.003  # a change of seed moves the mean by about this much, so a lesser gain is none


def train(shared, work, name):
    run("tar", "-xf", shared / f"data/{name}.tar.xz", "-C", work)
    run(PICKET, "train", "--history", work / name / "train", *job_flags(work / name),
        "-o", work / f"{name}.model")


def score(work, name, factors):
    with tempfile.TemporaryDirectory(dir=work) as out:
        model = Path(out) / "model"
        run(BUILD / "host/bench-retune", work / f"{name}.model", model, *sum(factors, ()))
        run(PICKET, "replay", model, work / name / "test", *job_flags(work / name), "-o", out)
        return judge(work / name, out)["auc_pr"]


def choose(gains, names):
    """The best factor of each setting that gains on those sets."""
    def gain(change):
        return statistics.fmean(gains[change][name] for name in names)
    best = [max(((setting, factor) for factor in factors), key=gain)
            for setting, factors in FACTORS.items()]
    return [change for change in best if gain(change) > NOISE]


def main(shared, work):
    work.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        def each_set(function):
            return dict(zip(RANKED, pool.map(function, RANKED)))

        each_set(lambda name: train(shared, work, name))
        default = each_set(lambda name: score(work, name, []))
        gains = {}
        for change in ((setting, factor) for setting in FACTORS for factor in FACTORS[setting]):
            gains[change] = each_set(lambda name: score(work, name, [change]) - default[name])
            print(*change, *(f"{gain:+.3f}" for gain in gains[change].values()), file=sys.stderr)
        chosen = {name: choose(gains, set(RANKED) - {name}) for name in RANKED}
        left_out = each_set(lambda name: score(work, name, chosen[name]))

    print("| Left out | What the others would change | `auc_pr` then | With the defaults |")
    print("|---" * 4 + "|")
    for name in RANKED:
        changes = ", ".join(f"`{setting}` × {factor}" for setting, factor in chosen[name])
        print(f"| `{name}` | {changes or 'Nothing'} | {left_out[name]:.3f} | {default[name]:.3f} |")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
