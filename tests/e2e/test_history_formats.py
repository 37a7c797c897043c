"""Whose reading it is, in the forms that sites have. The files are simulated.

Training is deterministic, so two histories that give the same model have been read alike.
"""
import gzip
import json
import os
import random
from datetime import datetime, timezone

import pytest

from fakes import START, write_table
from programs import PICKET, objects, rows, run

ROUNDS = 260
NODES = "node10", "node11"
TIMES = [START + 10 * i for i in range(ROUNDS)]


def value(*key):
    return random.Random(str(key)).randrange(40, 60)


def stamp(time, form="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(time, timezone.utc).strftime(form)


def of_gpus(*names):
    """For each metric's name, the key of its values."""
    return {f'{name}{{gpu="{gpu}"}}': (number, gpu) for number, name in enumerate(names)
            for gpu in range(2)}


class History:
    def __init__(self, top):
        self.top, self.folder = top, top / "history"
        self.folder.mkdir()

    def write(self, name, table, delimiter=","):
        write_table(self.folder / name, table, delimiter)

    def reply(self, series, name="reply.json", times=TIMES, **more):
        """Each series is its labels, a function of the time, and maybe its own times."""
        (self.folder / name).write_text(json.dumps({"status": "success", **more, "data": {
            "resultType": "matrix", "result": [
                {"metric": labels, "values": [[t, str(at(t))] for t in (own[0] if own else times)]}
                for labels, at, *own in series]}}))

    def train(self, *flags, status=0, folder=None):
        return run(PICKET, "train", "--without", "network", "--history", folder or self.folder,
                   "-o", self.top / "model", *flags, status=status, env={"TZ": "UTC"}).stderr

    def is_read_as(self, metrics, *flags, values=value):
        """Compares it with plain files of these metrics, and returns what training said."""
        for node in NODES:
            write_table(self.top / f"plain/{node}.csv", [
                ["timestamp", *('"{}"'.format(name.replace('"', '""')) for name in metrics)],
                *([t, *(values(node, t, *key) for key in metrics.values())] for t in TIMES)])
        plain = self.train(folder=self.top / "plain")
        expected = (self.top / "model").read_bytes()
        said = self.train(*flags)
        assert ([line for line in said.splitlines() if ": found " in line]
                == [line for line in plain.splitlines() if ": found " in line])
        assert (self.top / "model").read_bytes() == expected
        assert "contradict" not in said
        return said


@pytest.fixture
def history(tmp_path):
    return History(tmp_path)


SOURCES = {"load": (0,), "power": (1,)}


def write_sources(history, form):
    for node in NODES:
        for source, column, key in ("ganglia", "load", 0), ("ipmi", "power", 1):
            history.write(form.format(source=source, node=node), [
                ["timestamp", column], *([t + 3 * key, value(node, t, key)] for t in TIMES)])
        history.write(form.format(source="nagios", node=node), [
            ["timestamp", "down"], *([t + 1, int(t in TIMES[100:120])] for t in TIMES)])


@pytest.mark.parametrize("form", ["{source}_{node}.csv", "{node}-{source}-20260101.csv",
                                  "{source}/{node}.csv"])
def test_files_for_each_source_and_node_are_joined(history, form):
    write_sources(history, form)
    said = history.is_read_as(SOURCES, "--exclude", "*nagios*,typo")
    for line in ("found 2 nodes: node10, node11", "found 2 metrics: load, power",
                 "found an interval of 10s, from 2026-01-01 00:00:00 to 2026-01-01 00:43:10",
                 'warning: nothing matches --exclude "typo"'):
        assert f": {line}\n" in said.partition("training on")[0]


def test_eval_finds_its_column_among_the_sources(history, tmp_path):
    write_sources(history, "{source}_{node}.csv")
    history.is_read_as(SOURCES, "--exclude", "down")
    run(PICKET, "replay", tmp_path / "model", history.folder, "--exclude", "nagios_*",
        "-o", tmp_path / "out")
    assert "--label-column" in run(PICKET, "eval", history.folder, tmp_path / "out",
                                   status=1).stderr
    for node in NODES:
        scores = rows(tmp_path / f"out/{node}.csv")
        assert [int(row["timestamp"]) for row in scores] == TIMES
        write_table(tmp_path / f"out/{node}.csv", [["timestamp", "score", "alert"]] + [
            [t, *[int(t in TIMES[100:120])] * 2] for t in TIMES])
    [figures] = objects(PICKET, "eval", history.folder, tmp_path / "out", "--label-column", "down")
    assert (figures["auc_pr"], figures["alert_f1"]) == (1, 1)


def test_names_that_cannot_be_guessed_take_a_pattern(history):
    for node in NODES:
        for name, (key,) in SOURCES.items():
            history.write(f"{name}.{node}.csv", [
                ["time", "value", "label"], *([t, value(node, t, key), 0] for t in TIMES)])
    assert "label holds labels" in history.is_read_as(SOURCES, "--node-in-name", "*.NODE")
    assert "fits no file" in history.train("--node-in-name", "*_NODE", status=1)


def test_nodes_whose_names_share_a_part_stay_apart(history):
    for name, columns in ("rack1-cpu", ["load"]), ("rack1-gpu", ["load", "a", "b", "c"]):
        history.write(f"{name}.csv", [["time", *columns], [START, *[1] * len(columns)]])
    assert "found 2 nodes: rack1-cpu, rack1-gpu" in history.train(status=1)
    history.write("cpu_01.csv", [["time", "load"], [START, 1]])
    history.write("gpu_01.csv", [["time", "power"], [START, 1]])
    assert "--node-in-name" in history.train(status=1)
    history.write("Rack1-CPU.site.csv", [["time", "load"], [START, 1]])
    assert "Rack1-CPU.site and rack1-cpu count as two nodes" in history.train(status=1)


@pytest.mark.parametrize("identifier", ["index", "pci.bus_id", "uuid"])
def test_nvidia_smis_log_has_a_sample_for_each_round(history, identifier):
    for number, node in enumerate(NODES):
        table = [["timestamp", "name", "driver_version", identifier, "utilization.gpu [%]",
                  "power.draw [W]", "fan.speed [%]", "clocks_throttle_reasons.active", "pstate"]]
        for t in TIMES:
            table += [[stamp(t, f"%Y/%m/%d %H:%M:%S.00{3 * gpu}"), "NVIDIA A40", "535.104.05",
                       {"index": gpu, "pci.bus_id": f"00000000:{number}{gpu}:00.0",
                        "uuid": f"GPU-{number}{9 - gpu}"}[identifier],
                       f"{value(node, t, 0, gpu)} %", f"{value(node, t, 1, gpu)}.00 W", "[N/A]",
                       "0x0000000000000004", "P0"] for gpu in range(2)]
        table.insert(301, ["Unable to determine the device handle for GPU0000:0F:00.0: Unknown"])
        history.write(f"{node}.log", table, ", ")
    assert "line 302: passed over" in history.is_read_as(
        of_gpus("utilization.gpu [%]", "power.draw [W]"))
    assert "found 2 metrics: power.draw" in history.train("--exclude", "utilization.gpu")


def test_nvidia_smis_log_needs_a_column_for_the_gpu(history):
    history.write("n1.csv", [["timestamp", "temperature.gpu"]] + [
        [t + gpu / 500, 40] for t in TIMES for gpu in range(4)])
    assert "add index to --query-gpu" in history.train(status=1)


@pytest.mark.parametrize("stamped", [True, False])
def test_dcgmis_log(history, stamped):
    for node in NODES:
        lines = []
        for number, t in enumerate(TIMES):
            if number % 15 == 0:
                lines += [(t, "#Entity   GPUTL     TMPTR     DRAMA"), (t, "ID                   C")]
            lines += [(t + gpu, f"GPU {gpu}     {value(node, t, 0, gpu)}        "
                                f"{value(node, t, 1, gpu)}.000    N/A       ") for gpu in range(2)]
        history.write(node, [[stamp(t, "[%Y-%m-%d %H:%M:%S] ") * stamped + line]
                             for t, line in lines] + [[], ["dmon was stopped"]])
        os.utime(history.folder / node, (TIMES[-1], TIMES[-1]))
    if not stamped:
        assert "--interval" in history.train(status=1)
    said = history.is_read_as(of_gpus("GPUTL", "TMPTR"), *["--interval", "10s"] * (not stamped))
    assert "response: TMPTR" in said and "demand: GPUTL" in said


def rows_for_each_gpu(order):
    return sorted(([t, node, gpu, f"job{t // 600}", value(node, t, 0, gpu), value(node, t, 1, gpu)]
                   for t in TIMES for node in NODES for gpu in range(2)), key=order)


@pytest.mark.parametrize("order", [lambda row: row, lambda row: row[1:3]], ids=["time", "device"])
def test_a_column_is_a_device_if_it_tells_rows_apart(history, order):
    history.write("all.csv", [["time", "host", "gpu", "pod", "cpu", "power"],
                              *([*row[:2], float(row[2]), *row[3:]]
                                for row in rows_for_each_gpu(order))])
    history.is_read_as(of_gpus("cpu", "power"))


def test_unknown_columns_that_tell_rows_apart_need_a_flag(history):
    history.write("all.csv", [["time", "server", "slot", "pod", "load", "power"],
                              *rows_for_each_gpu(lambda row: row)])
    assert "column server; say what it names with --node-column" in history.train(status=1)
    assert "--device-column" in history.train("--node-column", "server")
    assert "no column or label sever" in history.train(
        "--node-column", "sever", "--exclude", "server", status=1)
    history.is_read_as({name.replace("gpu", "slot"): key
                        for name, key in of_gpus("load", "power").items()},
                       "--node-column", "server", "--device-column", "slot")


def test_rows_about_processes_are_not_the_nodes(history):
    write_sources(history, "{node}/{source}.csv")
    history.write("node10/top.csv", [["time", "pid", "rss"]] + [
        [t, pid, pid * 7] for t in TIMES for pid in (t, 1, 2)])
    assert "about each pid" in history.is_read_as(SOURCES, "--exclude", "nagios.csv")


def test_ldms_samplers_are_stamped_apart_and_may_have_their_headers_apart(history):
    for sampler, name, key, header in (("loadavg", "load", 0, "HEADER.1767225600"),
                                       ("ipmi", "power", 1, "HEADER")):
        history.write(f"set/{sampler}.{header}",
                      [["#Time", "Time_usec", "ProducerName", "component_id", "job_id", name]])
        history.write(f"set/{sampler}.1767225600", [
            [f"{t}.00{25 * key:02}00", 2500 * key, node, 1, t // 600, value(node, t, key)]
            for t in TIMES for node in NODES])
    history.write("set/orphan.1767225600", [[f"{START}.001", 1, "node10", 1, 0, 5]])
    assert "orphan.1767225600; it has no header" in history.is_read_as(SOURCES)


def test_a_second_header_begins_another_table(history):
    for node in NODES:
        history.write(f"{node}.csv", [
            ["time", "load"], *([t, value(node, t, 0)] for t in TIMES),
            ["note", "time", "power"], *(["fine", t, value(node, t, 1)] for t in TIMES)])
    history.is_read_as(SOURCES)


def test_a_packed_file_that_breaks_off_gives_its_whole_rows(history):
    for node in NODES:
        path = history.folder / f"{node}.csv.gz"
        with gzip.open(path, "wt") as file:
            file.write("time,load,power\n" + "".join(
                f"{t},{value(node, t, 0)},{value(node, t, 1)}\n" for t in TIMES) + "176")
            file.flush()
            unfinished = path.read_bytes()
        path.write_bytes(unfinished)
    assert "breaks off" in history.is_read_as(SOURCES)


def influx_long(annotated):
    table = []
    for field, kind in ("load", "double"), ("uptime_format", "string"), ("power", "long"):
        table += annotated * [
            "#group,false,false,true,true,false,false,true,true,true,true,true".split(","),
            ["#datatype", "string", "long", *["dateTime:RFC3339"] * 3, kind, *["string"] * 5],
            ["#default", "_result", *[""] * 10]]
        table += [",result,table,_start,_stop,_time,_value,_field,_measurement,gpu,host,pod".split(
            ",")]
        table += [["", "", gpu, stamp(START), stamp(START + 9999), stamp(t),
                   '"3 days, 2:01"' if kind == "string"
                   else value(node, t, int(kind == "long"), gpu),
                   field, "smi", gpu, node, f"p{t // 900}"]
                  for node in NODES for gpu in range(2) for t in TIMES] + [[]]
    return table


def influx_rows(form):
    return [[*form(t, node, gpu), value(node, t, 0, gpu), value(node, t, 1, gpu)]
            for node in NODES for gpu in range(2) for t in TIMES]


INFLUX = {
    "annotated": lambda: influx_long(True),
    "bare": lambda: influx_long(False),
    "pivoted": lambda: [
        "#group,false,false,false,true,true,true,false,false".split(","),
        ",result,table,_time,_measurement,gpu,host,load,power".split(","),
        *influx_rows(lambda t, node, gpu: ["", "", gpu, stamp(t), "smi", gpu, node])],
    "version-1": lambda: [
        ["name", "tags", "time", "load", "power"],
        *influx_rows(lambda t, node, gpu: ["smi", f'"gpu={gpu},host={node}"', t * 10**9])],
}


@pytest.mark.parametrize("form", INFLUX)
def test_influxdbs_csv(history, form):
    history.write("query.csv", INFLUX[form]())
    history.is_read_as(of_gpus("smi_load", "smi_power"))


def test_a_query_of_influxdb_that_failed_midway_is_refused(history):
    history.write("query.csv", influx_long(True)[:50] + [
        [], ["", "error", "reference"], ["", "memory limit reached", ""]])
    assert "memory limit reached" in history.train(status=1)


def readings(node, *key):
    return lambda t: value(node, t, *key)


def test_a_label_names_a_host_a_device_or_a_workload(history):
    series = []
    for node in NODES:
        target = {"instance": f"{node}:9100", "job": "node", "rack": f"of-{node}"}
        series += [({"__name__": "numa_free", "node": str(i), **target}, readings(node, 0, i))
                   for i in range(2)]
        series += [({"__name__": "power", "gpu": "0", "UUID": f"GPU-{node}", "Hostname": node,
                     "exported_pod": f"train-{i}", "hpc_job": str(i)}, readings(node, 1),
                    TIMES[i:i + 30]) for i in range(0, ROUNDS, 26)]
        series += [({"__name__": "container_memory", "pod": f"p{i}", "id": f"/kubepods/{i}",
                     "name": f"c{i}", "node": node}, readings(node, 2, i)) for i in range(2)]
        series += [({"__name__": "sent", "device": "veth1a2b", **target}, readings(node, 3)),
                   ({"__name__": "node_uname_info", "nodename": f"{node}.x", **target}, bool)]
    history.reply(series, warnings=["remote store is away"])
    said = history.is_read_as({'numa_free{node="0"}': (0, 0), 'numa_free{node="1"}': (0, 1),
                               'power{gpu="0"}': (1,)})
    assert "left out container_memory, which is about each pod" in said
    assert "may be partial, since Prometheus warned: remote store is away" in said


def test_a_label_that_may_be_either_needs_a_flag(history):
    history.reply([({"__name__": "load", "node": "10"}, readings("n", 0))])
    assert "--node-column node or --device-column node" in history.train(status=1)
    assert "found 1 node: 10" in history.train("--node-column", "node", status=1)
    history.reply([({"__name__": "load", "host": node, "run": str(i), "aisle": node},
                    readings(node, 0), TIMES[i:i + 26])
                   for node in NODES for i in range(0, ROUNDS, 26)])
    assert "label run has 10 values that come and go; give --exclude" in history.train(status=1)
    assert "give --exclude aisle" in history.train("--exclude", "run")
    history.is_read_as({"load": (0,)}, "--exclude", "run", "--exclude", "aisle")


@pytest.mark.parametrize("scrape", [15, 60])
def test_a_counter_that_is_queried_faster_than_it_is_scraped_has_its_true_rate(
        history, tmp_path, scrape):
    """It was learned at the scrapes' own times. Later it stalls for ten minutes."""
    def counter(t):
        t = min(t, START + 6000) + max(0, t - START - 6600)
        t -= (t - 4) % scrape
        return 1000 * t + 50 * scrape * (t // scrape % 3)
    labels = {"__name__": "sent_bytes_total", "instance": "n1:9100"}
    history.reply([(labels, counter)], times=range(START - 600 * scrape, START, scrape))
    history.train()
    history.reply([(labels, counter)], times=range(START, START + 9000, 10))
    run(PICKET, "replay", tmp_path / "model", history.folder, "-o", tmp_path / "out")
    alerting = [int(row["timestamp"]) - START for row in rows(tmp_path / "out/n1.csv")
                if row["alert"] == "1"]
    assert alerting and 6000 < alerting[0] < 6300 and alerting[-1] < 7500


def test_times_and_codes_are_no_amounts(history):
    for node in NODES:
        history.write(f"{node}.csv", [["time", "btime", "last_sxid", "load"],
                                      *([t, START, 0, value(node, t)] for t in TIMES)])
    assert "ignore: btime, last_sxid\n" in history.train()


def test_an_error_quotes_its_own_row(history):
    history.write("n1.csv", [["#Date", "Time", "load"], ["20260230", "00:00:00", 1],
                             ["20260301", "00:01:00", 1]])
    assert 'line 2: "20260230 00:00:00" is not a time' in history.train(status=1)


def test_control_characters_reach_no_files_name_or_scores(history, tmp_path):
    history.write("n\x1b[2J.csv", [["time", "lo\x1bad"], *([t, value(t)] for t in TIMES)])
    history.write("all.csv", [["time", "host", "lo\x1bad"],
                              *([t, "m\x1b[2J", value(t)] for t in TIMES)])
    history.train()
    run(PICKET, "replay", tmp_path / "model", history.folder, "-o", tmp_path / "out",
        "--report", tmp_path / "report.html")
    assert sorted(os.listdir(tmp_path / "out")) == ["m?[2J.csv", "n?[2J.csv"]
    assert "\x1b" not in (tmp_path / "report.html").read_text()


def test_a_failures_gpu_is_an_index_an_address_or_a_uuid(tmp_path):
    def forecast(*gpus, status=0):
        write_table(tmp_path / "f.csv", [["node", "time", "gpu"]] + [
            ["n1", START + 86400 * day, gpu] for day, gpu in enumerate(gpus)])
        done = run(PICKET, "forecast", "--failures", tmp_path / "f.csv", "--json", status=status)
        return done.stderr if status else done.stdout
    assert forecast(3, "GPU 3", "3.0", "nvidia3", "gpu1", "") == forecast(3, 3, 3, 3, 1, "")
    forecast("0000:3b:00.0", "GPU-0a1b2c3d-0000-4000-8000-00000000abcd")
    for wrong in "yes", "A100", "-1", "1.5", "0-3", "4090":
        assert f'line 2: "{wrong}" is no GPU' in forecast(wrong, status=1)
