"""One trainer under 10,000 simulated nodes, over real TLS, with its store on the build's disk."""
import os
import tempfile
import time
from pathlib import Path

from rig import BUILD, NODES, PICKET, SECONDS, Trainer, kib, private_network, run, table


def seconds(*args):
    start = time.monotonic()
    lines = run(PICKET, *args).stdout.count("\n")
    return [f"`picket {args[0]}`, {lines - 1:,} rows", f"{time.monotonic() - start:.2f} s"]


def syncs_a_second(folder):
    """The peer: what one synced write for each report would allow."""
    with open(folder / "probe", "wb", buffering=0) as file:
        start = time.monotonic()
        for _ in range(500):
            file.write(bytes(1400))
            os.fdatasync(file.fileno())
    return 500 / (time.monotonic() - start)


with private_network(), tempfile.TemporaryDirectory(dir=BUILD) as name:
    folder = Path(name)
    trainer = Trainer(folder / "trainer").serve()
    first, rate, again, acknowledged, retries = run(
        BUILD / "host/bench-fleet", trainer.keys["trainer"].rpartition(":")[2],
        trainer.keys["token"], NODES, min(SECONDS, 60)).stdout.split()
    [(summaries, alerts)] = trainer.sql(
        "SELECT (SELECT count(*) FROM summaries), (SELECT count(*) FROM alerts)")
    assert summaries + alerts == int(acknowledged)
    rows = [
        ["All connect at once, until each has an answer", f"{first} s"],
        ["Durable reports a second", f"{int(rate):,}"],
        ["Against a bare loop of one synced write each",
         f"{int(rate) / syncs_a_second(folder):.1f}"],
        ["All connect again", f"{again} s"], ["Requests that had to be repeated", retries],
        ["Peak memory", f"{kib(trainer.process.pid, 'VmHWM') / 1024:.0f} MiB"],
        seconds("nodes", trainer.dir), seconds("alerts", trainer.dir)]
    trainer.stop()
    table([f"{NODES:,} simulated nodes", ""], *rows,
          ["Disk for a summary",
           f"{(trainer.dir / 'picket.db').stat().st_size / summaries:,.0f} bytes"])
