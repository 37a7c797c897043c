"""`picket eval`, and what a replay shows."""
import re

import pytest

from fakes import START, simulated, write_table
from programs import PICKET, objects, run


def test_the_figures_of_a_small_case_worked_out_by_hand(tmp_path):
    labels = [0, 1, 1, -1, 0, 0, 1, 0]
    scores = [(0.1, 0), (0.5, 0), (0.9, 1), (9, 1), (0.2, 0), (0.5, 1), ("", 0), (0.3, 0)]
    write_table(tmp_path / "set/test_labels/n.csv", [["timestamp", "label"], *enumerate(labels)])
    out = write_table(tmp_path / "out/n.csv", [["timestamp", "score", "alert"]]
                      + [[at, *row] for at, row in enumerate(scores)])
    assert objects(PICKET, "eval", tmp_path / "set", out) == [pytest.approx({
        "auc_pr": (1 + 2 / 3 + 3 / 7) / 3, "best_f1": 2 / 3, "recall": 0.5, "precision": 0.5,
        "alert_f1": 0.5, "false_alerts": 2500, "delay": 1})]
    assert run(PICKET, "eval", tmp_path / "set/test_labels", out).stdout.startswith("auc_pr 0.698")
    assert "no column label" in run(PICKET, "eval", out, out, status=1).stderr
    assert "cannot read" in run(PICKET, "eval", tmp_path / "set", tmp_path, status=1).stderr


def test_the_summary_and_the_report(tmp_path, simulated_model):
    table = simulated(400, 1, START + 999999, range(200, 240))
    for row in table[300:350]:
        row[3] += 30
    history = write_table(tmp_path / "in/<b>&n1.csv", table)
    done = run(PICKET, "replay", simulated_model, history, "-o", tmp_path / "out",
               "--report", tmp_path / "report.html")
    assert done.stdout.startswith("1 alert on 1 of 1 node, and 1 notice, in 400 samples")
    assert re.search(r"power is 1\.\d+k, expected [12]\d\d\b", done.stdout)
    assert re.search(r"Poor cooling: temperature is [67]\d.*, expected [34]\d", done.stdout)
    page = (tmp_path / "report.html").read_text()
    assert "&#60;b&#62;&#38;n1: 1 alert and 1 notice" in page
    assert "<b>" not in page and "nan" not in page
    assert ">power</text>" in page and "class=threshold" in page and "class=alert" in page
