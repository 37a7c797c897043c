"""Roles in imported history, and what comes of them. The history is simulated."""
import random

import pytest

from fakes import START, write_table
from programs import PICKET, objects, rows, run

NAMES = ["System Power", "Inlet Temp", "CPU1 Temp", "Fan1", "Fan2", "boottime", "m01"]
FAULT = range(100, 130)


def readings(count, seed, fault=None):
    """Five minutes apart. Each node runs warmer by its seed, and its load changes every 40 rows."""
    draw, table = random.Random(seed), [["timestamp", *NAMES]]
    loads = [draw.choice([0, 0.5, 1]) for _ in range(0, count, 40)]
    for i in range(count):
        load = loads[i // 40]
        row = dict(zip(NAMES, [
            100 + 200 * load + draw.gauss(0, 3), 18 + draw.gauss(0, 0.5),
            35 + seed % 10 + 40 * load + draw.gauss(0, 1), 6000 + 4000 * load + draw.gauss(0, 50),
            6000 + 4000 * load + draw.gauss(0, 50), START - seed, draw.gauss(5, 1)]))
        if fault and i in FAULT:
            row[fault[0]] = fault[1](row[fault[0]])
        table.append([START + 300 * (i + 1000 * (seed >= 10)), *row.values()])
    return table


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    for seed in range(3):
        write_table(folder / f"n{seed}.csv", readings(600, seed))
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory, history):
    model = tmp_path_factory.mktemp("model") / "model"
    return model, run(PICKET, "train", "--history", history, "-o", model).stderr


def replay(folder, model, fault):
    """The rows that are more than a notice, by number."""
    write_table(folder / "in/n2.csv", readings(300, 12, fault))
    run(PICKET, "replay", model, folder / "in", "-o", folder / "out")
    return {i: row for i, row in enumerate(rows(folder / "out/n2.csv"))
            if row["severity"] == "warning"}


def test_training_prints_the_roles_that_it_guessed(trained):
    for line in ("demand: System Power", "ambient: Inlet Temp", "response: CPU1 Temp, Fan1, Fan2",
                 "ignore: boottime", "unknown: m01"):
        assert f": {line}\n" in trained[1]


@pytest.mark.parametrize("metric, change, diagnosis", [
    ("CPU1 Temp", lambda heat: heat + 15, "cooling"),
    ("Fan2", lambda speed: 0.6 * speed, "cooling"),
    ("Fan1", lambda speed: "", "source_stopped"),
    ("m01", lambda value: value + 100, "unexplained"),
    ("boottime", lambda time: 0, None)])
def test_a_fault_is_a_warning_with_its_diagnosis_and_a_change_of_load_is_none(
        tmp_path, trained, metric, change, diagnosis):
    warned = replay(tmp_path, trained[0], (metric, change))
    assert {row["diagnosis"] for row in warned.values()} == ({diagnosis} if diagnosis else set())
    assert all(FAULT.start < i < FAULT.stop + 12 and row["alert"] == "1"
               for i, row in warned.items())
    assert not diagnosis or warned[FAULT.start + 10]["metrics"].split(";")[0] == metric


def test_a_file_overrides_the_roles(tmp_path, history):
    """As a spreadsheet saves it."""
    (tmp_path / "roles.csv").write_text(
        "\ufeffRole;Metric\r\nignore;fan*\r\nResponse;M01\r\n\r\ndemand;nothing\r\n", newline="")
    log = run(PICKET, "train", "--history", history, "--roles", tmp_path / "roles.csv",
              "-o", tmp_path / "model").stderr
    assert "ignore: boottime, Fan1, Fan2\n" in log and 'no metric matches "nothing"' in log
    assert not replay(tmp_path, tmp_path / "model", ("Fan2", lambda speed: 0))
    warned = replay(tmp_path, tmp_path / "model", ("m01", lambda value: value - 30))
    assert {row["diagnosis"] for row in warned.values()} == {"unexpected_response"}


@pytest.mark.parametrize("text, cause", [
    ("fan*,response\n", "has no columns metric and role"),
    ("metric,role\nfan*,answer\n", '"answer" is no role'),
    ("metric,role\n,demand\n", "names no metric")])
def test_a_wrong_file_of_roles_is_refused(tmp_path, history, text, cause):
    (tmp_path / "roles.csv").write_text(text)
    assert cause in run(PICKET, "train", "--history", history, "--roles", tmp_path / "roles.csv",
                        "-o", tmp_path / "model", status=1).stderr


def test_one_fault_in_the_history_does_not_hide_the_next(tmp_path):
    heat = "CPU1 Temp", lambda heat: heat + 20
    write_table(tmp_path / "train/n2.csv", readings(800, 2, heat))
    run(PICKET, "train", "--history", tmp_path / "train", "-o", tmp_path / "model")
    assert replay(tmp_path, tmp_path / "model", heat)


def test_an_update_keeps_the_predictor_working(tmp_path, trained):
    write_table(tmp_path / "more/n0.csv", readings(600, 10))
    run(PICKET, "train", "--history", tmp_path / "more", "--update", trained[0],
        "-o", tmp_path / "model")
    warned = replay(tmp_path, tmp_path / "model", ("CPU1 Temp", lambda heat: heat + 15))
    assert warned and all(FAULT.start < i < FAULT.stop + 12 for i in warned)


def test_the_operators_figures_of_a_small_case_worked_out_by_hand(tmp_path):
    labels = [0, 0, 1, 1, -1, 0, 1, 1, 0, 0]
    said = ["", "warning", "warning", "", "", "notice", "notice", "warning", "warning", ""]
    write_table(tmp_path / "labels/n.csv", [["timestamp", "label"]] + [
        [START + 8640 * i, label] for i, label in enumerate(labels)])
    write_table(tmp_path / "out/n.csv", [["timestamp", "score", "alert", "severity"]] + [
        [START + 8640 * i, 1, int(bool(word)), word] for i, word in enumerate(said)])
    assert objects(PICKET, "eval", tmp_path / "labels", tmp_path / "out", "--operator") == [
        pytest.approx({"caught": 0.5, "false_alerts_a_day": 2, "alerting": 0.4, "noticing": 0.6})]
