"""Runs training steps, checks them, and runs them again after a fault."""
from __future__ import annotations

import logging
import math
import os
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Callable, Iterable, NamedTuple, TypeVar

import torch
from torch import nn

from . import library
from .bounds import Bounds, Finding, Reading
from .limits import Limits
from .ranks import Ranks, Trace
from .settings import Settings
from .snapshot import Snapshot
from .values import clone

Result = TypeVar("Result")
log = logging.getLogger("picket_guard")


class Event(NamedTuple):
    outcome: str  # "recovered" or "diverging"
    step: int  # after which the violation showed, counted from 0
    rank: int | None  # where a fault began, if that is known
    detail: str


@dataclass
class _Step:
    number: int
    function: Callable[..., Any]
    arguments: Any
    before: list[Any]  # the settings
    had_gradients: bool
    edited: bool  # the loop had changed the weights since the step before
    snapshot: Snapshot | None = None
    after: Any = None
    reading: Any = None
    trace: Any = None


def _device_name(device: torch.device) -> str:
    """A GPU's PCI address, as the agent names it. Its index means something only in this job."""
    about: Any = torch.cuda.get_device_properties(device) if device.type == "cuda" else None
    if not hasattr(about, "pci_bus_id"):
        return str(device)
    return f"{about.pci_domain_id:04x}:{about.pci_bus_id:02x}:{about.pci_device_id:02x}.0"


class Guard:
    """Guards the training of `model` by `optimizer`, which is SGD, Adam or AdamW.

    batch_size      the samples in one step, on this rank
    state           what else a step changes: schedulers, gradient scalers, generators, modules
    safety          how many times the paper's bounds a value may reach
    snapshot_every  steps between snapshots; more costs less, and runs more steps again. By
                    default one for each million weights, from 1 to 16.
    agent           the agent's state folder, if not $PICKET_STATE or /run/picket
    """

    def __init__(self, model: nn.Module, optimizer: torch.optim.Optimizer, batch_size: int,
                 state: Iterable[Any] = (), *, safety: float = 1000.0,
                 snapshot_every: int | None = None,
                 agent: str | os.PathLike[str] | None = None) -> None:
        if snapshot_every is None:
            count = sum(weight.numel() for weight in model.parameters())
            snapshot_every = min(1 + count // 10**6, 16)
        for name, value in [("batch_size", batch_size), ("snapshot_every", snapshot_every)]:
            if not isinstance(value, int) or value < 1:
                raise ValueError(f"{name} is {value!r}; give a whole number of at least 1")
        if not 0 < safety < math.inf:
            raise ValueError(f"safety is {safety!r}; give a finite number above 0, such as 1000")
        self._bounds = Bounds(model, optimizer, batch_size)
        state = list(state)
        self._extras = [thing for thing in state if isinstance(thing, nn.Module)]
        self._modules = [module for root in [model, *self._extras] for module in root.modules()]
        self._optimizer, self.snapshot_every, self._agent = optimizer, snapshot_every, agent
        devices = {weight.device for weight in self._weights()}
        if others := {device.type for device in devices} - {"cpu", "cuda"}:
            raise ValueError(f"the model is on {others.pop()}; the guard needs it on the CPU or a "
                             "CUDA device")
        gpus = [device for device in devices if device.type == "cuda"]
        small = [thing for thing in state if not isinstance(thing, nn.Module)]
        self._settings = Settings(optimizer, self._modules, small, gpus)
        self._limits, self._ranks = Limits(safety), Ranks(model)
        self._lag = int(self._ranks.greatest(bool(gpus)))  # steps queued before a check is read
        self._steps: list[_Step] = []
        self._spare: Snapshot | None = None
        self._versions: list[int] = []
        self._checked = 0
        self.steps = 0
        self.reruns = 0
        self.events: list[Event] = []

    @property
    def recoveries(self) -> int:
        return sum(event.outcome == "recovered" for event in self.events)

    @property
    def diverging(self) -> bool:
        return any(event.outcome == "diverging" for event in self.events)

    def run(self, train_step: Callable[..., Result], *arguments: Any) -> Result:
        """Calls train_step(*arguments), which makes one whole step of the optimizer, and returns
        what its last call returned."""
        weights = self._weights()
        step = _Step(self.steps, train_step, clone(arguments), self._settings.read(),
                     any(weight.grad is not None for weight in weights),
                     self._versions != [weight._version for weight in weights])
        if step.edited or step.number % self.snapshot_every == 0:
            step.snapshot = Snapshot(self._modules, weights, self._optimizer, self._spare)
            self._spare = None
        with nullcontext() if self._steps else self._bounds.survey.watching():
            result = self._execute(step, arguments)
        self._steps.append(step)
        self.steps += 1
        result = self._check(self.steps - self._lag, result)
        self._versions = [weight._version for weight in weights]
        return result

    def flush(self) -> None:
        """On a GPU the last step is still unchecked, so call this before saving or changing the
        model. It waits for the GPU, and every rank must call it."""
        if self._checked < self.steps:
            self._check(self.steps, None)
            self._versions = [weight._version for weight in self._weights()]

    def _weights(self) -> list[torch.Tensor]:
        return [*(weight for group in self._optimizer.param_groups for weight in group["params"]),
                *(weight for module in self._extras for weight in module.parameters())]

    def _execute(self, step: _Step, arguments: Any) -> Any:
        result = step.function(*arguments)
        step.after = self._settings.read()
        step.reading = self._bounds.read()
        step.trace = self._ranks.trace(step.reading)
        return result

    def _worst(self, findings: dict[str, Finding]) -> tuple[float, Finding | None]:
        worst = max(findings.values(), key=self._limits.excess, default=None)
        return self._limits.excess(worst) if worst else 0.0, worst

    def _check(self, until: int, result: Any) -> Any:
        while self._checked < until:
            step = self._steps[self._checked - self._steps[0].number]
            findings = step.reading.worst()
            if self._ranks.greatest(self._worst(findings)[0]) > 1:
                result = self._recover(step)
                findings = step.reading.worst()
            self._limits.accept(findings)
            self._checked += 1
        self._forget()
        return result

    def _forget(self) -> None:
        """A fault shows within two steps, so the next check may need the step before its own. All
        ranks keep the same steps."""
        keep_from = max(self._checked - 1, 0) // self.snapshot_every * self.snapshot_every
        while self._steps[0].number < keep_from:
            self._spare = self._steps.pop(0).snapshot or self._spare

    def _run_again(self) -> Any:
        self.reruns += 1
        now, left, result = self._settings.read(), None, None
        for step in self._steps:
            if step.snapshot and (left is None or step.edited):
                step.snapshot.restore()
            elif step.snapshot:
                step.snapshot = Snapshot(self._modules, self._weights(), self._optimizer,
                                         step.snapshot)
            self._settings.write(step.before, since=left)
            step.before, left = self._settings.read(), step.after
            self._optimizer.zero_grad(set_to_none=not step.had_gradients)
            result = self._execute(step, clone(step.arguments))
        self._settings.write(now, since=left)
        return result

    def _recover(self, step: _Step) -> Any:
        first: Reading = step.reading
        traces: list[Trace] = [each.trace for each in self._steps]
        result = self._run_again()
        excess, finding = self._worst(first.worst())
        excess_again, repeat = self._worst(step.reading.worst())
        # Nondeterministic kernels can take a value from just over its limit to just under.
        returned = self._ranks.greatest(excess_again) > min(self._ranks.greatest(excess) / 2, 1)
        if not returned:
            origin = self._ranks.origin(traces, [each.trace for each in self._steps])
            self._announce("recovered", step.number, origin, excess, finding)
        elif self._ranks.greatest(any(self._limits.breaks_bound(each) and
                                      self._limits.excess(each) > 1
                                      for each in step.reading.worst().values())):
            self._announce("diverging", step.number, None, excess_again, repeat)
        return result

    def _announce(self, outcome: str, number: int, origin: int | None, excess: float,
                  finding: Finding | None) -> None:
        detail = max(self._ranks.gather((excess, str(finding))).values())[1]
        repeated = outcome == "diverging" and self.diverging
        self.events.append(Event(outcome, number, origin, detail))
        speaks = self._ranks.leads if origin is None else self._ranks.rank == origin
        if repeated or not speaks:
            return
        untraced = outcome == "recovered" and origin is None
        device = _device_name(finding.check.device) if finding and not untraced else ""
        problem = library.report(self._agent, "untraced" if untraced else outcome, number,
                                 self._ranks.rank, device, detail)
        where = "some rank" if untraced else f"rank {origin}, on {device}"
        verdict = ("it came again, so the job is diverging: check its learning rate and its data"
                   if outcome == "diverging" else
                   f"it did not come again, so training has recovered from a fault in {where}")
        log.warning("picket_guard: after step %d, %s; %s (%s)", number, detail, verdict,
                    f"no agent was told: {problem}" if problem else "the agent was told")
