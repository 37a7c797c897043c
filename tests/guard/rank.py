"""usage: rank.py RENDEZVOUS RANK DEVICE SITE

One of two ranks. It trains without a fault, and again with one in rank 1, and prints what came of
that."""
import json
import sys

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from faults import Fault
from picket_guard import Guard
from workloads import BATCH, Training

STEPS, FAULTY_STEP = 10, 5


def train(rank, device, fault):
    run = Training("CNN, Adam", STEPS, device=device, wrap=DistributedDataParallel)
    run.order = (run.order + 1000 * rank) % 60000
    guard = Guard(run.model, run.optimizer, BATCH, run.state)
    for step in range(STEPS):
        if fault and (rank, step) == (1, FAULTY_STEP):
            fault.arm(run.model)
        guard.run(run.step, run.batch(step))
    guard.flush()
    return run, guard


def main(rendezvous, rank, device, site):
    torch.use_deterministic_algorithms(True)
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
    run, quiet = train(rank, device, None)
    clean = run.tensors()
    run, guard = train(rank, device, Fault(1, site, 1e15, 16))
    print(json.dumps({"exact": run.equals(clean), "clean_reruns": quiet.reruns,
                      "events": [event[:3] for event in guard.events]}), flush=True)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), *sys.argv[3:])
