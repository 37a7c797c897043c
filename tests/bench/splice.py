"""Contaminates a labelled set's training rows with its own anomalies.

usage: splice.py SET OUT

Every other anomaly of each node is a donor. Donors are pasted over a tenth of that node's training
rows, and are not scored, so a detector is judged on other anomalies than those it was shown. OUT
gets train/ and test_labels/.
"""
import random
import sys
from itertools import cycle, groupby
from pathlib import Path

SHARE = 0.1
LONGEST = 200


def read(path):
    header, *rows = path.read_text().splitlines()
    return header, [row.split(",", 1) for row in rows]


def write(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in [header] + [",".join(row) for row in rows]))


def splice(source, out):
    draw = random.Random(0)
    for path in sorted(source.glob("test_labels/*.csv")):
        (label_header, labels), (_, test) = read(path), read(source / "test" / path.name)
        header, train = read(source / "train" / path.name)
        runs = groupby(range(len(labels)), key=lambda i: labels[i][1])
        donors = [list(run) for label, run in runs if label == "1"][1::2]
        for i in sum(donors, []):
            labels[i][1] = "-1"
        pasted = set()
        for donor in cycle(donors):
            if len(pasted) >= SHARE * len(train):
                break
            offset = draw.randrange(max(len(donor) - LONGEST, 0) + 1)
            start = draw.randrange(len(train) - LONGEST)
            for at, i in enumerate(donor[offset:offset + LONGEST], start):
                train[at][1] = test[i][1]
                pasted.add(at)
        write(out / "train" / path.name, header, train)
        write(out / "test_labels" / path.name, label_header, labels)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    splice(Path(sys.argv[1]), Path(sys.argv[2]))
