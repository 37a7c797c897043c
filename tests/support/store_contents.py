"""All that a trainer's folder holds, in a form that can be compared between versions."""
import hashlib
import sqlite3
from contextlib import closing

from programs import PICKET, objects, run


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def tables_of(path):
    """Each table's rows, with a digest for each blob."""
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        names = [row["name"] for row in
                 db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: [{column: digest(cell) if isinstance(cell, bytes) else cell
                        for column, cell in zip(row.keys(), row)}
                       for row in db.execute(f"SELECT * FROM {name}")] for name in names}


def contents_of_store(folder, scratch):
    """What the commands print of it, and then its tables."""
    contents = {"nodes": objects(PICKET, "nodes", folder),
                "alerts": objects(PICKET, "alerts", folder, "--all"),
                "models": objects(PICKET, "models", folder),
                "labels": objects(PICKET, "label", folder)}
    for name, flags in {"windows": [], "summaries": ["--summaries"]}.items():
        run(PICKET, "export", folder, "-o", scratch / name, *flags)
        contents[name] = {path.name: digest(path.read_bytes())
                          for path in (scratch / name).iterdir()}
    contents["tables"] = tables_of(folder / "picket.db")
    return contents
