"""Real training with an injected fault must end on the very bits of the fault-free run."""
import math
import random

import numpy
import pytest
import torch
from torch import nn

from faults import SITES, Fault
from picket_guard import Guard
from workloads import BATCH, WORKLOADS, Training, cnn, equal

STEPS = 14
HUGE_GRADIENT = Fault(3, "weight gradient", 1e12)


def train(workload, faults=(), guarded=True, scaler=None, settings={}, between=None, **options):
    run = Training(workload, STEPS, scaler=scaler and scaler(), **options)
    guard = Guard(run.model, run.optimizer, BATCH, run.state, **settings)
    for step in range(STEPS):
        if step in faults:
            faults[step].arm(run.model)
        guard.run(run.step, run.batch(step)) if guarded else run.step(run.batch(step))
        if between:
            between(run, guard)
    guard.flush()
    return run.tensors(), guard


def assert_recovers(workload, faults, **options):
    clean, _ = train(workload, guarded=False, **options)
    assert not equal(clean, train(workload, faults, guarded=False, **options)[0])
    recovered, guard = train(workload, faults, **options)
    assert [event.outcome for event in guard.events] == ["recovered"] * len(faults)
    assert all(0 <= event.step - step <= 1 for event, step in zip(guard.events, faults))
    assert equal(clean, recovered)
    return guard


@pytest.mark.parametrize("workload", WORKLOADS)
def test_it_leaves_a_healthy_run_alone(workload, device):
    tensors, guard = train(workload, device=device)
    assert equal(tensors, train(workload, guarded=False, device=device)[0])
    assert (guard.events, guard.reruns, guard.steps) == ([], 0, STEPS)


@pytest.mark.parametrize("value", [1e15, math.nan])
@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize("workload", ["CNN, Adam", "CNN, SGD"])
def test_every_site(workload, site, value, device):
    assert_recovers(workload, {7: Fault(1, site, value, 16)}, device=device)


@pytest.mark.parametrize("types", [{}, {"autocast": torch.bfloat16}, {"dtype": torch.bfloat16},
                                   {"dtype": torch.float64}], ids=str)
@pytest.mark.parametrize("workload", WORKLOADS)
def test_every_optimizer_and_type(workload, types, device):
    assert_recovers(workload, {5: HUGE_GRADIENT}, device=device, **types)


def test_weights_in_half_precision(device):
    if device == "cpu" and torch.__version__ < "2.3":
        pytest.skip("this PyTorch cannot train in fp16 on the CPU")
    assert_recovers("CNN, SGD", {5: Fault(3, "weight gradient", 6e4)}, dtype=torch.float16,
                    device=device)


@pytest.mark.parametrize("optimizer", [
    lambda weights: torch.optim.SGD(weights, 0.03),
    lambda weights: torch.optim.SGD(weights, 0.03, momentum=0.9, nesterov=True, weight_decay=1e-4),
    lambda weights: torch.optim.Adam(weights, amsgrad=True, foreach=True)])
def test_variants_of_the_optimizers(optimizer, device):
    assert_recovers((cnn, optimizer), {5: HUGE_GRADIENT}, device=device)


@pytest.mark.parametrize("every", [1, 4])
@pytest.mark.parametrize("steps", [(0,), (1,), (STEPS - 1,), (4, 5, 8)])
def test_faults_at_the_edges_and_in_a_row(steps, every, device):
    assert_recovers("CNN, Adam", dict.fromkeys(steps, HUGE_GRADIENT), device=device,
                    settings={"snapshot_every": every})


def make_scaler(device, scale):
    if hasattr(torch.amp, "GradScaler"):
        return torch.amp.GradScaler(device, init_scale=scale, growth_interval=3)
    if device == "cpu":
        pytest.skip("this PyTorch has no gradient scaler for the CPU")
    return torch.cuda.amp.GradScaler(init_scale=scale, growth_interval=3)


@pytest.mark.filterwarnings("ignore:.*lr_scheduler.step")
def test_a_step_that_the_scaler_skips_is_no_fault(device):
    options = {"device": device, "autocast": torch.float16,
               "scaler": lambda: make_scaler(device, 2.0**22)}
    tensors, guard = train("CNN, Adam", {9: Fault(3, "weight gradient", math.inf)}, **options)
    assert tensors[-1][-1] < 2**22 and (guard.events, guard.reruns) == ([], 0)
    assert_recovers("CNN, Adam", {9: Fault(1, "forward output", math.inf)}, **options)


def test_what_the_loop_does_between_steps_is_kept(device):
    def between(run, guard):
        run.optimizer.param_groups[0]["lr"] *= 0.9 + 0.1 * torch.rand(()).item()
        if run.scheduler.last_epoch == 5:
            guard.flush()
            with torch.no_grad():
                run.model[0].weight.mul_(0.5)
    assert_recovers("CNN, Adam", {5: HUGE_GRADIENT}, between=between, device=device)


def test_an_evaluation_between_steps_leaves_the_mode_as_it_was(device):
    run = Training("CNN, Adam", STEPS, device=device)
    guard = Guard(run.model, run.optimizer, BATCH, run.state)
    guard.run(run.step, run.batch(0))
    HUGE_GRADIENT.arm(run.model)
    guard.run(run.step, run.batch(1))
    run.model.eval()
    guard.flush()
    tensors = run.tensors()
    assert guard.recoveries == 1 and not any(each.training for each in run.model.modules())
    run = Training("CNN, Adam", STEPS, device=device)
    for step in range(2):
        run.step(run.batch(step))
    assert equal(tensors, run.tensors())


def test_the_last_two_steps_get_the_same_data_and_random_numbers_again():
    run, seen = Training("CNN, Adam", STEPS), []
    guard = Guard(run.model, run.optimizer, BATCH, run.state)

    def step(batch):
        seen.append((batch["images"].sum().item(), random.random(), numpy.random.rand(),
                     torch.rand(()).item()))
        return run.step((batch["images"].mul_(0.5), batch["labels"]))
    reused = torch.empty(BATCH, 1, 14, 14)
    for number in range(6):
        images, labels = run.batch(number)
        if number == 5:
            Fault(1, "forward output", math.nan).arm(run.model)
        loss = guard.run(step, {"images": reused.copy_(images), "labels": labels})
    assert len(seen) == 8 and seen[4:6] == seen[6:] and loss.isfinite()


@pytest.mark.parametrize("poison", ["rate", "data"])
def test_a_violation_that_returns_is_the_jobs_own(poison, device, caplog):
    run = Training("CNN, SGD", STEPS, device=device)
    guard = Guard(run.model, run.optimizer, BATCH)
    for step in range(STEPS):
        images, labels = run.batch(step)
        if step == 5 and poison == "rate":
            run.optimizer.param_groups[0]["lr"] = 1e12
        elif step == 5:
            images = images * math.nan
        guard.run(run.step, (images, labels))
    assert guard.diverging and not guard.recoveries
    assert caplog.text.count("the job is diverging") == 1


def test_without_an_agent_it_says_so_and_goes_on(caplog):
    assert train("CNN, Adam", {3: HUGE_GRADIENT})[1].recoveries == 1
    assert "11.weight was" in caplog.text and "no agent was told" in caplog.text


@pytest.mark.parametrize("change, error, words", [
    ({"batch_size": 0}, ValueError, "at least 1"),
    ({"safety": math.nan}, ValueError, "finite number"),
    ({"snapshot_every": 1.5}, ValueError, "whole number"),
    ({"state": [3]}, TypeError, "cannot restore"),
    ({"optimizer": torch.optim.RMSprop([torch.zeros(1)])}, TypeError, "SGD, Adam or AdamW")])
def test_a_wrong_call_names_the_remedy(change, error, words):
    model = nn.Linear(2, 2)
    with pytest.raises(error, match=words):
        Guard(**{"model": model, "optimizer": torch.optim.Adam(model.parameters()), "batch_size": 8,
                 **change})
