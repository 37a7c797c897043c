"""The agent's processor time on ever larger fake nodes, against their number of files."""
import os
import resource
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from fakes import FakeNode  # noqa: E402
from hardware import FakeNvml, enlarge  # noqa: E402
from programs import STATIC_AGENT, run  # noqa: E402


def seconds(root):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(STATIC_AGENT, "sample", "--root", root, "--patience", "60s")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


print("| CPUs | GPUs | Interfaces | Files | One whole sample | For each file |")
print("|---" * 6 + "|")
for size in 1, 2, 4, 8:
    with tempfile.TemporaryDirectory() as folder:
        node = FakeNode(Path(folder) / "root")
        enlarge(node, 64 * size, 250 * size)
        FakeNvml(Path(folder) / "nvml", SimpleNamespace(setenv=os.environ.__setitem__), size)
        files = sum(path.is_file() for path in node.root.rglob("*"))
        took = sorted(seconds(node.root) for _ in range(9))[4]
        print(f"| {64 * size} | {size} | {250 * size:,} | {files:,} | {took * 1e3:.0f} ms "
              f"| {took / files * 1e6:.1f} µs |")
