"""Prints the tables in docs/detection.md.

usage: detection.py SHARED WORK

SHARED has data/NAME.tar.xz for the seven sets, and tools/baselines. WORK is a scratch folder.
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import PICKET
from splice import splice

SETS = ["smd", "asd", "jumpstarter", "jobs"]
CLUSTERS = [("quanah", ""), ("quanah", "--without bends"), ("emmy", ""), ("hpas", "")]
SEEDS = [0, 1, 2]  # of the defaults; a variant has only the first
BASELINES = {"Mahalanobis": "mahalanobis", "PCA": "pca", "Nearest neighbours": "knn"}
VARIANTS = ["", "--patterns 1", "--no-refine", "--without network", "--without level",
            "--without weights", "--without reduction"]
SPLICED_VARIANTS = ["", "--no-refine"]


def run(*args):
    return subprocess.run([str(arg) for arg in args], check=True, capture_output=True, text=True,
                          env={**os.environ, "TZ": "UTC"}).stdout


def judge(labels, scores):
    ranked = any(line.endswith(",1") for path in labels.glob("test_labels/*.csv")
                 for line in path.read_text().splitlines())
    return {**json.loads(run(PICKET, "eval", labels, scores, "--json") if ranked else "{}"),
            **json.loads(run(PICKET, "eval", labels, scores, "--json", "--operator"))}


def job_flags(data):
    return ["--jobs", data / "jobs.txt"] if (data / "jobs.txt").exists() else []


def trial(work, name, flags, seed, spliced):
    """The figures on all labels and, if the set has a spliced twin, on those that it keeps."""
    data, twin = work / name, work / f"{name}.spliced"
    jobs = job_flags(data)
    with tempfile.TemporaryDirectory(dir=work) as out:
        model = Path(out) / "model"
        run(PICKET, "train", "--history", (twin if spliced else data) / "train", *jobs,
            *flags.split(), "--seed", seed, "-o", model)
        run(PICKET, "replay", model, data / "test", *jobs, "-o", out)
        return judge(data, out), twin.exists() and judge(twin, out)


def mean(runs, key):
    return statistics.fmean(figures[key] for figures in runs)


def print_row(title, by_set):
    every = sum(by_set.values(), [])
    cells = [f"{mean(by_set[name], 'auc_pr'):.3f}" for name in SETS] + [
        f"**{mean(every, 'auc_pr'):.3f}**", f"{mean(every, 'alert_f1'):.3f}",
        f"{mean(every, 'false_alerts'):.1f}",
        f"{mean(every, 'noticing'):.1%}"]
    print("|", " | ".join([title] + cells), "|", flush=True)


def print_cluster(title, runs):
    def cell(key, style):
        return f"{mean(runs, key):{style}}" if runs[0].get(key, -1) >= 0 else "–"
    print("|", " | ".join([title, cell("caught", ".2f"), cell("false_alerts_a_day", ".3f"),
                           cell("alerting", ".1%"), cell("noticing", ".1%"), cell("auc_pr", ".2f"),
                           cell("recall", ".2f")]), "|", flush=True)


def main(shared, work):
    work.mkdir(parents=True, exist_ok=True)
    for name in {*SETS, *dict(CLUSTERS)}:
        run("tar", "-xf", shared / f"data/{name}.tar.xz", "-C", work)
    for name in SETS:
        splice(work / name, work / f"{name}.spliced")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        def start(flags, names, spliced=False):
            seeds = SEEDS[:1] if flags and names == SETS else SEEDS
            return {name: [pool.submit(trial, work, name, flags, seed, spliced) for seed in seeds]
                    for name in names}

        def finish(futures, labels):
            return {name: [future.result()[labels] for future in futures[name]] for name in futures}

        clusters = {(name, flags): start(flags, [name]) for name, flags in CLUSTERS}
        classical = [pool.submit(run, shared / "tools/baselines", work / name,
                                 work / f"{name}.baselines") for name in SETS]
        spliced = {flags: start(flags, SETS, True) for flags in SPLICED_VARIANTS}
        clean = {flags: start(flags, SETS) for flags in VARIANTS}

        print("| Set | `caught` | `false_alerts_a_day` | `alerting` | `noticing` | `auc_pr` | "
              "`recall` |\n" + "|---" * 7 + "|")
        for (name, flags), futures in clusters.items():
            print_cluster(f"`{name}`" + f", `{flags}`" * bool(flags), finish(futures, 0)[name])

        print("\n| Method |", " | ".join(f"`{name}`" for name in SETS), "| Mean | `alert_f1` | "
              "`false_alerts` | Time under alert |")
        print("|---" * 9 + "|")
        for future in classical:
            future.result()
        for title, method in BASELINES.items():
            print_row(title, {name: [judge(work / name, work / f"{name}.baselines" / method)]
                              for name in SETS})
        for flags in VARIANTS:
            print_row(f"`{flags}`" if flags else "**Picket**", finish(clean[flags], 0))
        print_row("Half the anomalies: clean history",
                  finish({name: clean[""][name] for name in SETS}, 1))
        for flags in SPLICED_VARIANTS:
            print_row("Half the anomalies: spliced history" + f", `{flags}`" * bool(flags),
                      finish(spliced[flags], 1))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
