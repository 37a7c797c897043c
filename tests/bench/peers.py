"""One pass of comparing peers over 10,000 simulated nodes with eight GPUs each."""
import sqlite3
import tempfile
import time
from pathlib import Path

import numpy as np
from rig import BUILD, PICKET, SECONDS, STATIC_AGENT, Trainer, run, table

NODES, ROUNDS = 10000, min(SECONDS, 20)

with tempfile.TemporaryDirectory(dir=BUILD) as name:
    trainer, draw = Trainer(Path(name) / "trainer"), np.random.default_rng(0)
    metrics = run(STATIC_AGENT, "record", "--count", 1, "-o", "-").stdout.split()[0].split(",")[1:]
    db = sqlite3.connect(trainer.dir / "picket.db")
    db.execute("INSERT INTO schemas VALUES (1, ?, ?)",
               (len(metrics), "".join(f"{each}\0" for each in metrics).encode()))
    db.executemany("INSERT INTO nodes (id, name, interval_ms, jobs) VALUES (?, ?, 1000, ?)",
                   ((i + 1, f"n{i}", str(i // 64)) for i in range(NODES)))
    gpus = "".join(f"{i} 0000:1{i}:00.0 GPU-{i}\n" for i in range(8))
    for minute in range(ROUNDS):
        values = draw.normal(100, 1, (NODES, len(metrics) + 8 * 12)).astype("<f4")
        db.executemany(
            "INSERT INTO summaries (node, schema, start_ms, end_ms, samples, mean, min, max, jobs,"
            " gpus, gpu_values) VALUES (?1, 1, ?2, ?2 + 59000, 60, ?3, ?3, ?3, ?4, ?5, ?6)",
            ((i + 1, 1767225600000 + 60000 * minute, row[96:].tobytes(), str(i // 64), gpus,
              row[:96].tobytes()) for i, row in enumerate(values)))
    db.commit()
    db.close()
    start = time.monotonic()
    assert "peers" not in run(PICKET, "stragglers", trainer.dir).stderr
    each = (time.monotonic() - start) / ROUNDS
    table([f"{NODES:,} simulated nodes, {8 * NODES:,} GPUs", ""],
          ["One pass over their summaries", f"{each:.2f} s"],
          ["Of the summary period", f"{each / 60:.1%}"])
