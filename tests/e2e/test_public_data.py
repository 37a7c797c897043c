"""Checks on real telemetry and real /proc trees, which are not part of this repository."""
import json
import os
import re
from pathlib import Path

import pytest

from programs import AGENT, PICKET, REPO, objects, run

SHARED = Path(os.environ.get("PICKET_SHARED", REPO.parent / "shared"))


def unpack(name, folder):
    archive = SHARED / f"data/{name}.tar.xz"
    if not archive.exists():
        pytest.skip(f"needs data/{name}.tar.xz in the folder that PICKET_SHARED names")
    run("tar", "-xf", archive, "-C", folder)
    return folder / name


def test_real_proc_trees(tmp_path):
    for root in unpack("fixtures", tmp_path).glob("*/proc"):
        values = {o["name"]: o["value"] for o in objects(AGENT, "sample", "--root", root.parent)}
        free = re.search(r"MemFree: *(\d+)", (root / "meminfo").read_text())[1]
        assert values["memory_free_bytes"] == int(free) * 1024
        for line in (root / "diskstats").read_text().splitlines():
            cells = line.split()
            assert values[f'disk_read_bytes_total{{disk="{cells[2]}"}}'] == int(cells[5]) * 512
    assert len(list(tmp_path.glob("fixtures/*/proc"))) == 2


@pytest.mark.slow
def test_smd_ranks_its_anomalies(tmp_path):
    smd = unpack("smd", tmp_path)
    run(PICKET, "train", "--history", smd / "train", "-o", tmp_path / "model")
    run(PICKET, "replay", tmp_path / "model", smd / "test", "-o", tmp_path / "out")
    figures = json.loads(run("python3", SHARED / "tools/judge", smd, tmp_path / "out",
                             "--json").stdout)
    assert figures["auc_pr"] >= 0.47
