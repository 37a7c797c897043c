"""Checks on real telemetry and real /proc trees, which are not part of this repository."""
import json
import re
import statistics
import sys

import pytest

from fakes import simulated, write_table
from programs import AGENT, PICKET, SHARED, objects, run


def test_real_proc_trees(public_data):
    for root in public_data("fixtures").glob("*/proc"):
        values = {o["name"]: o["value"] for o in objects(AGENT, "sample", "--root", root.parent)}
        free = re.search(r"MemFree: *(\d+)", (root / "meminfo").read_text())[1]
        assert values["memory_free_bytes"] == int(free) * 1024
        for line in (root / "diskstats").read_text().splitlines():
            cells = line.split()
            assert values[f'disk_read_bytes_total{{disk="{cells[2]}"}}'] == int(cells[5]) * 512
    assert len(list(public_data("fixtures").glob("*/proc"))) == 2


def test_real_sacct_output(tmp_path, public_data, simulated_model):
    history = write_table(tmp_path / "h/node077.csv", simulated(9, start=1605527880))
    files = list(public_data("fixtures").glob("sacct/*.txt"))
    logs = {path.name: run(PICKET, "replay", simulated_model, history, "--jobs", path,
                           "-o", tmp_path / "out", env={"TZ": "UTC"}).stderr for path in files}
    assert [name for name, log in logs.items() if "no job in" not in log] == [
        "sample-sacct-output.txt"]
    assert [name for name, log in logs.items() if "passed over" in log] == [
        "sample-sacct-output-with-invalid-lines.txt"]


@pytest.mark.slow
def test_detection_beats_the_classical_methods(tmp_path, public_data):
    figures = {}
    for name, best_baseline in {"smd": 0.495, "asd": 0.367, "jumpstarter": 0.260,
                                "jobs": 0.726}.items():
        data, out = public_data(name), tmp_path / f"{name}.out"
        jobs = ["--jobs", data / "jobs.txt"] if (data / "jobs.txt").exists() else []
        run(PICKET, "train", "--history", data / "train", *jobs, "-o", tmp_path / "model",
            env={"TZ": "UTC"})
        run(PICKET, "replay", tmp_path / "model", data / "test", *jobs, "-o", out,
            env={"TZ": "UTC"})
        figures[name] = json.loads(
            run(sys.executable, SHARED / "tools/judge", data, out, "--json").stdout)
        assert objects(PICKET, "eval", data, out) == [pytest.approx(figures[name])]
        assert figures[name]["auc_pr"] >= 0.98 * best_baseline

    def mean(key):
        return statistics.fmean(row[key] for row in figures.values())

    assert mean("auc_pr") >= 0.51 and mean("alert_f1") >= 0.46 and mean("false_alerts") <= 9.75
    assert figures["jobs"]["auc_pr"] >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name, least, most", [
    ("quanah", {"caught": 0.9}, {"false_alerts_a_day": 0.03, "alerting": 0.01, "noticing": 0.05}),
    ("emmy", {}, {"false_alerts_a_day": 0.05}),
    ("hpas", {"auc_pr": 0.9, "recall": 0.9}, {"alerting": 0, "noticing": 0.1})])
def test_what_would_reach_the_operator_of_a_real_cluster(tmp_path, public_data, name, least, most):
    data, out = public_data(name), tmp_path / "out"
    jobs = "--jobs", data / "jobs.txt"
    run(PICKET, "train", "--history", data / "train", *jobs, "-o", tmp_path / "model",
        env={"TZ": "UTC"})
    run(PICKET, "replay", tmp_path / "model", data / "test", *jobs, "-o", out, env={"TZ": "UTC"})
    [figures] = objects(sys.executable, SHARED / "tools/judge", data, out, "--operator")
    assert objects(PICKET, "eval", data, out, "--operator") == [pytest.approx(figures)]
    figures.update(objects(PICKET, "eval", data, out)[0] if least else {})
    assert all(figures[key] >= bound for key, bound in least.items()), figures
    assert all(figures[key] <= bound for key, bound in most.items()), figures
