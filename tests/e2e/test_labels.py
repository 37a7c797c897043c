"""What operators label and edit reaches the next training. The nodes are simulated."""
import csv
import re
import time

import pytest

import wire
from fakes import simulated, write_table
from programs import PICKET, objects, rows, run

NOW = int(time.time()) // 60 * 60
GROUP = "--group", "simulated"


@pytest.fixture
def label(trainer):
    return lambda *args, **options: run(PICKET, "label", trainer.dir, *args, **options)


@pytest.fixture
def burst(tmp_path, trainer):
    """Sends a history with 20 odd samples. Returns their times, and a function that trains and
    tells the samples learned from and whether the model alerts on them."""
    table = [row[:4] for row in simulated(3000, start=NOW - 3000 * 60, fault=range(1200, 1220))]
    send = wire.Sender(trainer.serve("--auto-train=false"), b"load\0power\0temperature\0")
    for first in range(1, len(table), 100):
        send("n1", wire.window(table[first:first + 100]), interval_ms=60000)

    def alerts(model, seed, excess):
        again = [row[:4] for row in simulated(3000, seed, NOW - 3000 * 60)]
        for row in again[1201:1221]:
            row[2:4] = row[2] + excess[0], row[3] + excess[1]
        run(PICKET, "replay", model, write_table(tmp_path / "again/n1.csv", again), "-o",
            tmp_path / "scores")
        return any(row["alert"] == "1" for row in rows(tmp_path / "scores/n1.csv")[1200:1240])

    def train(*flags):
        log = run(PICKET, "train", trainer.dir, "-o", tmp_path / "model", *flags).stderr
        return (int(re.search(r"(?:training on|updating with) (\d+) samples", log)[1]),
                lambda seed=0, excess=(900, 0): alerts(tmp_path / "model", seed, excess))
    return table[1201][0], table[1220][0], send, train


@pytest.mark.parametrize("by", ["stretch", "alert"])
def test_a_stretch_labelled_false_no_longer_alerts_but_other_faults_do(burst, label, by):
    start, end, send, train = burst
    assert train()[1]()
    if by == "alert":
        send("n1", wire.finding(b"odd", 1000 * (start + 180), end_ms=1000 * end), interval_ms=60000)
    label(*([1] if by == "alert" else ["n1", start, end]), "false")
    alerts = train()[1]
    assert not alerts() and not alerts(seed=5)
    assert alerts(excess=(0, 40))


def test_a_stretch_labelled_a_fault_is_left_out_until_it_is_erased(burst, label):
    start, end, _, train = burst
    label("n1", start, end, "fault")
    samples, alerts = train("--no-refine")
    assert samples == 2900 and alerts()  # the whole window of 100 that it touches
    label("n1", start, end, "none")
    assert train("--no-refine", "--force")[0] == 3000


def test_refine_says_what_it_dropped(trainer, burst):
    start, end, _, train = burst
    train()
    trainer.stop()
    [most, *_] = trainer.serve("--console", "127.0.0.1:0").api("models/1/dropped")["items"]
    assert most["node"] == "n1" and most["start"] < end and most["end"] > start


def stretches(trainer):
    return [(each["node"], each["start"] - NOW, each["end"] - NOW, each["label"])
            for each in trainer.list("label")]


def test_a_stretch_replaces_the_part_of_others_that_it_covers(trainer, fleet, label):
    label("sim01", NOW - 900, NOW, "fault")
    label("sim01", NOW - 600, NOW - 500, "none")
    label("sim[01-02]", NOW - 100, NOW + 100, "false")
    assert [(node, round(start), round(end), what) for node, start, end, what in
            stretches(trainer)] == [("sim01", -900, -600, "fault"), ("sim01", -500, -100, "fault"),
                                    ("sim01", -100, 100, "false"), ("sim02", -100, 100, "false")]


def test_an_export_is_text_to_a_spreadsheet_and_comes_back_whole(tmp_path, trainer, fleet, label):
    for node, note in enumerate(['=HYPERLINK("x")', "+1, and\nmore", "@a;b", "'quoted", "é"], 1):
        label(f"sim0{node}", NOW - 9000, NOW - 8000, "fault", "--note", note)
    fleet.send(5, wire.finding(b"over", 1000 * fleet.fall, kind=b"xid", end_ms=1000 * fleet.now))
    label(2, "false")
    before = trainer.list("label")
    label("--export", tmp_path / "labels.csv")
    assert trainer.request("/api/v1/labels.csv")[2] == (tmp_path / "labels.csv").read_bytes()
    with open(tmp_path / "labels.csv", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    label("sim[01-05]", 1e9, NOW, "none")
    label(2, "none")
    assert trainer.list("label") == []
    label("--import", tmp_path / "labels.csv")
    assert trainer.list("label") == before and len(before) == 6


@pytest.mark.parametrize("row, cause", [("sim02,soon,later,fault", "soon"),
                                        (f"other,{NOW - 9},{NOW},fault", "other"),
                                        (f"sim02,{NOW - 9},{NOW},maybe", "maybe")],
                         ids=["time", "node", "label"])  # the workers must agree, whatever NOW is
def test_an_import_with_a_wrong_row_imports_nothing(tmp_path, trainer, fleet, label, row, cause):
    (tmp_path / "l.csv").write_text(f"node,start,end,label\nsim01,{NOW - 9},{NOW},fault\n{row}\n")
    error = label("--import", tmp_path / "l.csv", status=1).stderr
    assert cause in error and "line 3" in error and trainer.list("label") == []


def test_moves_merges_and_names_outlast_a_training(trainer, fleet, label):
    def patterns():
        return {each["name"]: {(member["node"], member["start"]): member["segment"] for member in
                               objects(PICKET, "label", trainer.dir, "members", each["id"], *GROUP)}
                for each in objects(PICKET, "label", trainer.dir, "patterns", *GROUP)}
    fleet.teach()
    run(PICKET, "train", trainer.dir, *GROUP)
    before = patterns()
    assert [len(each) for each in before.values()] == [6, 6, 6, 0]
    moved, segment = next(iter(before["pattern 1"].items()))
    label("move", segment, 2)
    label("merge", 3, 1)
    label("rename", 2, "solver <b>")
    run(PICKET, "train", trainer.dir, *GROUP, "--force")
    after = patterns()
    assert list(after) == ["pattern 1", "solver <b>", "general"]
    assert set(after["solver <b>"]) == {*before["pattern 2"], moved}
    assert set(after["pattern 1"]) == {*before["pattern 1"], *before["pattern 3"]} - {moved}
    assert trainer.sql("SELECT count(*) FROM segments JOIN model_patterns USING (version, number)"
                       " WHERE version = 2 AND pattern = 2") == [(7,)]


def test_a_spreadsheets_dates_are_asked_about_and_its_capitals_understood(tmp_path, trainer, fleet,
                                                                          label):
    (tmp_path / "l.csv").write_text(
        "Node;Start;End;Label\r\nsim01;03/04/2026 10:00;03/04/2026 11:00;FALSE\r\n")
    assert "--date-order" in label("--import", tmp_path / "l.csv", status=1).stderr
    label("--import", tmp_path / "l.csv", "--date-order", "dmy")
    [each] = trainer.list("label")
    assert (each["label"], time.localtime(each["start"])[:4]) == ("false", (2026, 4, 3, 10))


def test_an_import_passes_over_what_history_does_and_an_export_steers_no_terminal(
        tmp_path, trainer, fleet, label):
    header = "node;start;end;label;note\n"
    (tmp_path / "l.csv").write_text(
        f"sep=;\nFaults, March;;\n\n{header}sim01;{NOW - 9};{NOW};fault;a\x1b[2Jb\n# checked\n"
        f"{header}sim02;{NOW - 9};{NOW};fault;\n")
    assert "imported 2 labels" in label("--import", tmp_path / "l.csv").stdout
    assert ",a?[2Jb," in label("--export", "-").stdout
