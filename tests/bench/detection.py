"""Prints the table in docs/detection.md.

usage: detection.py SHARED WORK

SHARED has data/NAME.tar.xz for the four labelled sets, and tools/baselines. WORK is a scratch
folder. The recording of this machine is made there first, unless WORK/sick exists.
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from record_jobs import AGENT, main as record_jobs
from splice import splice

PICKET = AGENT.with_name("picket")
SETS = ["smd", "asd", "jumpstarter", "jobs"]
SEEDS = [0, 1, 2]
BASELINES = {"Mahalanobis": "mahalanobis", "PCA": "pca", "Nearest neighbours": "knn"}
VARIANTS = ["", "--patterns 1", "--no-refine", "--without network", "--without level",
            "--without weights", "--without reduction"]
SPLICED_VARIANTS = ["", "--no-refine"]


def run(*args):
    return subprocess.run([str(arg) for arg in args], check=True, capture_output=True, text=True,
                          env={**os.environ, "TZ": "UTC"}).stdout


def judge(labels, scores):
    return json.loads(run(PICKET, "eval", labels, scores, "--json"))


def trial(work, name, flags, seed, spliced):
    """The figures on all labels and, if the set has a spliced twin, on those that it keeps."""
    data, twin = work / name, work / f"{name}.spliced"
    jobs = ["--jobs", data / "jobs.txt"] if (data / "jobs.txt").exists() else []
    with tempfile.TemporaryDirectory(dir=work) as out:
        model = Path(out) / "model"
        run(PICKET, "train", "--history", (twin if spliced else data) / "train", *jobs,
            *flags.split(), "--seed", seed, "-o", model)
        run(PICKET, "replay", model, data / "test", *jobs, "-o", out)
        return judge(data, out), twin.exists() and judge(twin, out)


def mean(runs, key):
    return statistics.fmean(figures[key] for figures in runs)


def print_row(title, by_set, sick=None):
    every = sum(by_set.values(), [])
    cells = [f"{mean(by_set[name], 'auc_pr'):.3f}" for name in SETS] + [
        f"**{mean(every, 'auc_pr'):.3f}**", f"{mean(every, 'alert_f1'):.3f}",
        f"{mean(every, 'false_alerts'):.1f}",
        " / ".join(f"{mean(by_set['jobs'], key):.2f}" for key in ("recall", "alert_f1")),
        f"{mean(sick, 'auc_pr'):.3f}" if sick else ""]
    print("|", " | ".join([title] + cells), "|", flush=True)


def main(shared, work):
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "sick").exists():
        record_jobs(work / "sick")
    for name in SETS:
        run("tar", "-xf", shared / f"data/{name}.tar.xz", "-C", work)
        splice(work / name, work / f"{name}.spliced")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        def start(flags, names, spliced=False):
            return {name: [pool.submit(trial, work, name, flags, seed, spliced) for seed in SEEDS]
                    for name in names}

        def finish(futures, labels):
            return {name: [future.result()[labels] for future in futures[name]] for name in futures}

        classical = [pool.submit(run, shared / "tools/baselines", work / name,
                                 work / f"{name}.baselines") for name in SETS]
        spliced = {flags: start(flags, SETS, True) for flags in SPLICED_VARIANTS}
        clean = {flags: start(flags, SETS + ["sick"]) for flags in VARIANTS}

        print("| Method |", " | ".join(f"`{name}`" for name in SETS), "| Mean | `alert_f1` | "
              "`false_alerts` | `jobs`: `recall` / `alert_f1` | Sick before the job |")
        print("|---" * 10 + "|")
        for future in classical:
            future.result()
        for title, method in BASELINES.items():
            print_row(title, {name: [judge(work / name, work / f"{name}.baselines" / method)]
                              for name in SETS})
        for flags in VARIANTS:
            by_set = finish(clean[flags], 0)
            sick = by_set.pop("sick")
            print_row(f"`{flags}`" if flags else "**Picket**", by_set, sick)
        print_row("Half the anomalies: clean history",
                  finish({name: clean[""][name] for name in SETS}, 1))
        for flags in SPLICED_VARIANTS:
            print_row("Half the anomalies: spliced history" + f", `{flags}`" * bool(flags),
                      finish(spliced[flags], 1))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
