"""The agent's size, and its memory over many ticks, through model swaps and with a full spool."""
import os

from rig import (BUILD, PICKET, SECONDS, STATIC_AGENT, kib, private_network, run, serve, table,
                 train, watch)

TICKS = min(10**6, SECONDS * 4000)

with private_network() as folder:
    trainer = serve(folder / "trainer", train(folder))
    agent = watch(folder / "state", trainer, "--interval", "10ms",
                  program=BUILD / "musl/hurried-agent")
    pid, rows = agent.process.pid, [["The file", f"{STATIC_AGENT.stat().st_size / 1024:.0f} KiB"]]
    for tenth in range(1, 11):
        agent.wait_for(ticks=lambda ticks: ticks >= tenth * TICKS // 10)
        if tenth in (1, 5, 10):
            rows.append([f"Resident after {tenth * TICKS // 10:,} ticks", f"{kib(pid):,} KiB"])
    before = agent.status()["model"]
    run(PICKET, "models", trainer.dir, "publish", train(folder, seed=2), "--force")
    agent.wait_for(model=lambda model: model != before)
    rows.append(["The peak, at a model swap", f"{kib(pid, 'VmHWM'):,} KiB"])
    trainer.stop()
    agent.wait_ticks(60000)
    rows.append(["Resident with a full spool", f"{kib(pid):,} KiB"])
    kept = sum(os.stat(path).st_blocks for path in agent.state.iterdir()) // 2
    table(["", "Size"], *rows, ["The state folder, in `/run`", f"{kept} KiB"])
