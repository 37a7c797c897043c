"""Job patterns, Refine, the dial and metric reduction, on simulated nodes."""
import random
import re
from datetime import datetime, timezone
from itertools import groupby

import pytest

from fakes import START, simulated, write_table
from programs import PICKET, rows, run

METRICS = ["cpu", "memory", "disk", "network", "power", "pgfault"]
KINDS = {
    "solver": [90, 40, 2, 5, 300, 10],
    "reader": [20, 10, 80, 5, 150, 60],
    "chatty": [50, 20, 2, 90, 220, 10],
    "novel": [70, 85, 40, 40, 120, 90],
}
KNOWN = ["solver", "reader", "chatty"]
LENGTH = 80


def iso(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def cluster(folder, kinds, start=START, fault=range(0), node="gpu01", metrics=METRICS):
    """One job of each kind in turn. During `fault`, something else uses the disk."""
    draw, table, jobs = random.Random(start), [["timestamp"] + metrics], []
    for number, kind in enumerate(kinds):
        first = start + number * LENGTH
        jobs.append(f"{first}|gpu[01-03]|{iso(first)}|{iso(first + LENGTH)}\n")
        for at in range(first, first + LENGTH):
            values = [mean + draw.gauss(0, 2) for mean in KINDS[kind]]
            values[2] += 35 * (at - start in fault)
            table.append([at] + [round(value, 2) for value in values])
    write_table(folder / f"{node}.csv", table)
    (folder / "jobs.txt").write_text("JobID|NodeList|Start|End\n" + "".join(jobs))
    return folder, "--jobs", folder / "jobs.txt"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patterns")
    done = run(PICKET, "train", "--history", *cluster(folder, KNOWN * 10), "-o", folder / "model")
    assert "3 job patterns" in done.stdout
    return folder / "model"


def replay(folder, model, kinds, node="gpu01", **options):
    history = cluster(folder / "test", kinds, START + 86400, node=node, **options)
    run(PICKET, "replay", model, *history, "-o", folder / "out")
    return rows(folder / f"out/{node}.csv")


def patterns(scores):
    return [row["pattern"] for row in scores[LENGTH // 2::LENGTH]]


def alerts(scores):
    runs = groupby(range(len(scores)), key=lambda i: scores[i]["alert"])
    return [list(run) for alert, run in runs if alert == "1"]


def test_jobs_are_matched_and_neither_a_change_nor_a_new_kind_is_a_fault(tmp_path, model):
    scores = replay(tmp_path, model, KNOWN + ["novel", "solver", "novel", "reader"])
    solver, reader, chatty, *rest = patterns(scores)
    assert {solver, reader, chatty} == {"1", "2", "3"}
    assert rest == ["general", solver, "general", reader]
    assert scores[LENGTH + 3]["pattern"] == "general" and alerts(scores) == []


@pytest.mark.parametrize("kind", ["solver", "novel"])
def test_a_fault_within_a_job_is_one_alert(tmp_path, model, kind):
    scores = replay(tmp_path, model, ["chatty", kind, "reader"], fault=range(125, 145))
    [alert] = alerts(scores)
    assert 125 <= alert[0] < 132 and 144 <= alert[-1] < 160
    assert scores[140]["metrics"].startswith("disk")


def test_a_node_that_is_sick_before_its_job_needs_the_patterns(tmp_path):
    """With metrics of no known role, which warn. A notice would end with its job."""
    kinds = ["solver", "chatty", "solver", "reader"]
    options = dict(fault=range(60, 220), metrics=[f"m{i}" for i in range(len(METRICS))])
    history = cluster(tmp_path / "train", KNOWN * 10, metrics=options["metrics"])
    run(PICKET, "train", "--history", *history, "-o", tmp_path / "model")
    [alert] = alerts(replay(tmp_path, tmp_path / "model", kinds, **options))
    assert alert[0] < 70 and 219 <= alert[-1] < 240

    run(PICKET, "train", "--history", *history, "--patterns", 1, "-o", tmp_path / "one")
    scores = replay(tmp_path, tmp_path / "one", kinds, **options)
    assert set(patterns(scores)) == {"general"} and scores[150]["alert"] == "0"


def test_an_unseen_node_warms_up_and_is_then_scored_like_any_other(tmp_path, model):
    scores = replay(tmp_path, model, KNOWN * 2, node="gpu02", fault=range(290, 310))
    assert "general" not in patterns(scores)[2:]
    assert [290 <= alert[0] < 297 for alert in alerts(scores)] == [True]


def test_without_job_records_segments_are_cut_at_change_points(tmp_path):
    history = cluster(tmp_path / "train", KNOWN * 10)[0]
    assert "3 job patterns" in run(PICKET, "train", "--history", history,
                                   "-o", tmp_path / "model").stdout
    test = cluster(tmp_path / "test", KNOWN * 2, START + 9999)[0]
    run(PICKET, "replay", tmp_path / "model", test, "-o", tmp_path / "out")
    scores = rows(tmp_path / "out/gpu01.csv")
    assert set(patterns(scores)) == {"1", "2", "3"} and alerts(scores) == []


def test_an_update_keeps_the_patterns_and_adds_the_new_kind(tmp_path, model):
    before = patterns(replay(tmp_path, model, KNOWN))
    history = cluster(tmp_path / "more", ["novel", "solver"] * 6, START + 9999)
    done = run(PICKET, "train", "--history", *history, "--update", model, "-o", tmp_path / "new")
    assert "4 job patterns" in done.stdout
    scores = replay(tmp_path, tmp_path / "new", KNOWN + ["novel"])
    assert patterns(scores) == before + ["4"] and alerts(scores) == []


def test_refine_drops_a_fault_in_the_history_and_says_where(tmp_path):
    history = write_table(tmp_path / "train/n1.csv", simulated(2000, fault=range(600, 680)))
    test = write_table(tmp_path / "test/n1.csv", simulated(300, 1, START + 999999, range(200, 240)))
    logs, peaks = [], []
    for flags in [], ["--no-refine"]:
        logs.append(run(PICKET, "train", "--history", history, *flags, "-o", tmp_path / "model",
                        env={"TZ": "UTC"}).stderr)
        run(PICKET, "replay", tmp_path / "model", test, "-o", tmp_path / "out")
        peaks.append(float(rows(tmp_path / "out/n1.csv")[235]["score"]))
    [(first, last)] = re.findall(r"dropped n1, 2026-01-01 (\S+) to 2026-01-01 (\S+)", logs[0])
    assert "09:30" < first <= "10:00:00" and "11:19" <= last < "11:50"
    assert "dropped" not in logs[1] and peaks[0] > 2 * peaks[1]


def test_refine_spares_what_happens_every_night(tmp_path):
    nightly = {1440 * day + minute for day in range(5) for minute in range(180, 215)}
    table = simulated(7200, fault=nightly)
    table[0][3] = "m01"  # of no known role, so that the patterns cover it
    for row in table[3700:3760]:
        row[3] += 200
    log = run(PICKET, "train", "--history", write_table(tmp_path / "train/n1.csv", table),
              "-o", tmp_path / "model", env={"TZ": "UTC"}).stderr
    assert re.findall(r"dropped n1, (\S+ \d\d)", log) == ["2026-01-03 13"]


def test_the_dial_moves_the_threshold(tmp_path):
    draw, table = random.Random(0), simulated(3000)
    table[0][3] = "m01"
    for start in range(50, 2950, 110):
        size = draw.uniform(5, 40)
        for row in table[start:start + 6]:
            row[3] += size * draw.choice([-1, 1])
    history, thresholds = write_table(tmp_path / "train/n1.csv", table), []
    for rate in 0.01, 20:
        log = run(PICKET, "train", "--history", history, "--false-alerts", rate, "--no-refine",
                  "-o", tmp_path / "model").stderr
        thresholds.append(float(re.search(r"job records: ([\d.]+),", log)[1]))
        assert ("extrapolated" in log) == (rate < 1)
    assert thresholds[0] > 1.2 * thresholds[1]
    run(PICKET, "train", "--history", history, "--false-alerts", 0, "-o", tmp_path / "m", status=2)


def test_a_wide_history_is_reduced_and_a_merged_metric_is_still_named(tmp_path):
    def table(count, start, fault):
        draw = random.Random(start)
        names = [f'busy{{cpu="{i}"}}' for i in range(64)] + [f"m{i}" for i in range(300)]
        body = []
        for at in range(count):
            load, sources = draw.gauss(0, 1), [draw.gauss(0, 1) for _ in range(100)]
            values = [load + draw.gauss(0, 1) for _ in range(64)] + [
                (-1) ** i * sources[i // 3] + draw.gauss(0, 0.02) for i in range(300)]
            values[64 + 7] += 1e4 * (at in fault)
            body.append([start + at] + [round(value, 3) for value in values])
        return [["timestamp"] + ['"' + name.replace('"', '""') + '"' for name in names]] + body

    done = run(PICKET, "train", "--history", write_table(tmp_path / "a/n.csv", table(800, 0, [])),
               "-o", tmp_path / "model")
    assert "364 metrics make 101 channels" in done.stderr
    assert int(re.search(r"(\d+) KiB shared", done.stdout)[1]) < 1024
    test = write_table(tmp_path / "b/n.csv", table(100, 900, range(50, 80)))
    run(PICKET, "replay", tmp_path / "model", test, "-o", tmp_path / "out")
    assert rows(tmp_path / "out/n.csv")[70]["metrics"] == "m7"


def test_sacct_as_slurm_prints_it(tmp_path, model):
    clean = replay(tmp_path, model, KNOWN)
    a, b, c = (iso(START + 86400 + i * LENGTH)[:-1] for i in range(3))
    (tmp_path / "jobs").write_text(
        "JobName|Start|JobID|End|NodeList\r\n"
        f"two\nlines|{a}|7_1|{b}|login1,gpu[01,05-06]\n"
        f"batch|{a}|7_1.batch|{a[:-2]}30|gpu01\n"
        f"a|b|{a}|8|{c}|gpu01\n"
        f"array|{b}|7_2|{c}|gpu01\n"
        f"running|{c}|9|Unknown|GPU01.example\n"
        f"elsewhere|{a}|10|{c}|gpu1\n"
        "pending|Unknown|7_[3-9]|Unknown|None assigned\n"
        f"cancelled|None|11|{b}|None assigned\n"
        "long ago|2020-01-01T00:00:00|12|2020-01-02T00:00:00|gpu01\n")
    call = PICKET, "replay", model, tmp_path / "test", "--jobs", tmp_path / "jobs", "-o", tmp_path
    assert "line 5: passed over" in run(*call, env={"TZ": "UTC"}).stderr
    assert rows(tmp_path / "gpu01.csv") == clean
    assert "check the node names" in run(*call, env={"TZ": "EST5"}).stderr
    (tmp_path / "jobs").write_text("JobID|Start|End\n")
    assert "no NodeList" in run(*call, status=1).stderr
