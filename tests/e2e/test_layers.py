"""scripts/check-layers, on a copy of the sources with one rule broken at a time."""
import shutil

import pytest

from programs import REPO, run

CHECK = REPO / "scripts/check-layers"


@pytest.fixture
def sources(tmp_path):
    for top in "agent common cross guard/lib model_rt proto trainer".split():
        shutil.copytree(REPO / top, tmp_path / top)
    return tmp_path


def test_the_sources_keep_the_rules(sources):
    assert run(CHECK, sources).stderr == ""


@pytest.mark.parametrize("path, line, complaint", [
    ("agent/loop/new.c", '#include "trainer/util/sql.h"', "agent may include only"),
    ("agent/rules/new.c", '#include "agent/sources/core/probe.h"', "know nothing of sources"),
    ("agent/state/new.c", '#include "agent/rules/rules.h"', "include each other"),
    ("model_rt/nn/new.c", '#include "model_rt/detect/detector.h"', "include each other"),
    ("agent/sources/new.c", "", "lies loose"),
    ("trainer/new.c", "", "lies loose"),
    ("trainer/alerts/new.c", "int64_t now = clock_wall_ms();", "the time is an argument"),
    ("trainer/console/new.c", 'char *q = "SELECT 1";', "SQL belongs in"),
    ("trainer/store/new.c", 'char *q = "UPDATE alerts SET held = 0";', "only trainer/alerts")])
def test_a_broken_rule_is_named(sources, path, line, complaint):
    (sources / path).write_text(line + "\n")
    assert complaint in run(CHECK, sources, status=1).stderr
