"""The bounds and the scan, against values that are worked out by hand or by PyTorch."""
import math

import pytest
import torch

from picket_guard import Guard
from picket_guard.bounds import FIRST, MOMENTUM, VARIANCE, Bounds
from picket_guard.peaks import Peaks
from workloads import BATCH, Training


def bounds_of(workload):
    run = Training(workload, 10)
    bounds = Bounds(run.model, run.optimizer, BATCH)
    with bounds.survey.watching():
        run.step(run.batch(0))
    return {(check.kind, check.name): check.bound for check in bounds.read().checks}, run


def test_they_follow_the_models_shape_and_settings():
    adam, run = bounds_of("CNN, Adam")
    assert adam[FIRST, "11.weight"] == pytest.approx(20 * math.sqrt(BATCH / BATCH**2))
    assert adam[FIRST, "3.weight"] == pytest.approx(20 * math.sqrt(BATCH * 7 * 7 / BATCH**2))
    rate = run.optimizer.param_groups[0]["lr"]
    assert adam[VARIANCE, "7"] - 1 == pytest.approx((1 + 16 * 9 * rate**2)**3 - 1)
    sgd, _ = bounds_of("CNN, SGD")
    assert sgd[MOMENTUM, "3.weight"] == pytest.approx(10 * adam[FIRST, "3.weight"])
    assert bounds_of("Transformer, AdamW")[0][FIRST, "embed.weight"] == pytest.approx(
        20 * math.sqrt(BATCH * 7 / BATCH**2))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
def test_the_scan_agrees_with_pytorch(dtype, device):
    torch.manual_seed(0)
    whole = (100 * torch.randn(4, 6, 31, 5)).to(device, dtype)
    tensors = [whole, whole[:, ::2], whole.flatten()[1:], whole[0, 0, 0, 0],
               whole.contiguous(memory_format=torch.channels_last)]
    assert Peaks(tensors).get() == [tensor.double().abs().max().item() for tensor in tensors]
    whole[3, 5, 30, 4] = math.nan
    assert Peaks([whole, whole[:0]]).get() == [math.inf, 0]


def test_threads_share_a_large_scan():
    tensors = [torch.zeros(size) for size in (10**6, 3, 2 * 10**6)]
    tensors[0][-1], tensors[2][2**20] = -5, 7
    torch.set_num_threads(3)
    try:
        assert Peaks(tensors).get() == [5, 0, 7]
    finally:
        torch.set_num_threads(1)


if torch.cuda.is_available():
    @pytest.mark.filterwarnings("ignore:Synchronization debug mode")
    def test_a_step_on_a_gpu_is_never_waited_for():
        run = Training("CNN, Adam", 20, device="cuda")
        guard = Guard(run.model, run.optimizer, BATCH, run.state)
        batch = run.batch(0)

        def slow_step():
            run.step(batch)
            torch.cuda._sleep(10**8)
        for _ in range(4):
            guard.run(slow_step)
        torch.cuda.set_sync_debug_mode("error")
        try:
            for _ in range(6):
                guard.run(slow_step)
                assert not torch.cuda.current_stream().query()
        finally:
            torch.cuda.set_sync_debug_mode("default")
