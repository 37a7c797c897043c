"""usage: drills.py [--interval 100ms] [DRILL...]

Trains a model on this machine through a trainer and an agent. Then it runs the drills, and the
real ones again with no fault. It needs root and a quiet machine."""
import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from rig import PICKET, STATIC_AGENT, Agent, Trainer, private_network
from programs import wait_for

FIRST_MODEL_SAMPLES = 1000


def show(*call):
    began = time.monotonic()
    subprocess.run([PICKET, *call], check=True)
    print(f"That took {time.monotonic() - began:.0f} s.\n", flush=True)


def busy_seconds():
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def has_model(agent):
    """A model that has seen other work takes the like for normal, which spoils the scorecard."""
    before = busy_seconds()
    time.sleep(2)
    busy, status = (busy_seconds() - before) / 2, agent.status()
    if status["ticks"] < FIRST_MODEL_SAMPLES and busy > 0.5:
        sys.exit(f"{busy:.1f} CPUs were busy while the model's samples were taken; stop other work")
    return status["model"]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--interval", default="100ms")
    parser.add_argument("drills", nargs="*", default=["all"])
    options = parser.parse_args()
    real = ["real" if name == "all" else name for name in options.drills]
    with private_network() as folder:
        trainer = Trainer(folder / "trainer").serve("--console", "127.0.0.1:0")
        agent = Agent(folder / "state", "--config", trainer.config, "--interval", options.interval,
                      "--sessions", "overhead", program=STATIC_AGENT)
        wait_for(lambda: has_model(agent), 7200)
        samples = trainer.list("nodes")[0]["training_samples"]
        print(f"A model was trained on {samples} samples, {options.interval} apart.\n", flush=True)
        earlier = len(trainer.list("alerts"))
        drill = "drill", "--yes", "--state", agent.state
        show(*drill, *options.drills)
        caught = trainer.list("alerts")[earlier:]
        show(*drill, "--no-fault", *real)
        print(f"The trainer got {len(caught)} alerts with the faults, of which "
              f"{sum(alert['drill'] for alert in caught)} are marked as drills, and "
              f"{len(trainer.list('alerts')) - earlier - len(caught)} without them.")


if __name__ == "__main__":
    main()
