"""What the ranks of a DistributedDataParallel job agree on. They talk through gloo, on the CPU, so
no GPU waits for it."""
from __future__ import annotations

import math
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

from .bounds import VARIANCE, Reading
from .peaks import Peaks, reduce_early

# A rank's peak that shrank this many times when the step was run again had been corrupted.
_SHRUNK = 2.0


def _shrinkage(first: float, again: float) -> float:
    return 1.0 if first == again else first / again if again else math.inf


class Trace:
    """What one step left on this rank alone: its gradients before they were averaged."""

    def __init__(self, gradients: dict[int, torch.Tensor], reading: Reading) -> None:
        self._keys, self._peaks = list(gradients), Peaks(list(gradients.values()))
        self._reading = reading

    def _values(self) -> tuple[dict[Any, float], dict[Any, float]]:
        own: dict[Any, float] = dict(zip(self._keys, self._peaks.get()))
        history: dict[Any, float] = {}
        for check, peak in zip(self._reading.checks, self._reading.peaks.get()):
            (own if check.kind == VARIANCE else history)[check.kind, check.name] = peak
        return own, history

    def shrinkages(self, again: Trace) -> list[float]:
        """Of what is this rank's own, and then of the history, which all ranks should share."""
        return [max((_shrinkage(peak, after.get(key, peak)) for key, peak in before.items()),
                    default=1.0) for before, after in zip(self._values(), again._values())]


class Ranks:
    def __init__(self, model: nn.Module) -> None:
        self.rank, self._members, self._group = 0, [0], None
        self._gradients: dict[int, torch.Tensor] = {}
        parallel = [each for each in model.modules()
                    if isinstance(each, nn.parallel.DistributedDataParallel)]
        if not parallel:
            return
        group = parallel[0].process_group
        self.rank = dist.get_rank()
        self._members = [self.rank] if dist.get_world_size(group) == 1 else [
            dist.get_global_rank(group, index) for index in range(dist.get_world_size(group))]
        self._group = group if dist.get_backend(group) == "gloo" else dist.new_group(
            self._members, backend="gloo")
        for index, parameter in enumerate(model.parameters()):
            if parameter.requires_grad:
                parameter.register_hook(partial(self._note, index))

    @property
    def leads(self) -> bool:
        return self.rank == self._members[0]

    def _note(self, index: int, gradient: torch.Tensor) -> None:
        peak = reduce_early(gradient)
        earlier = self._gradients.get(index)
        self._gradients[index] = peak if earlier is None else torch.maximum(earlier, peak)

    def trace(self, reading: Reading) -> Trace:
        gradients, self._gradients = self._gradients, {}
        return Trace(gradients, reading)

    def greatest(self, value: float) -> float:
        if self._group is None:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device="cpu")
        dist.all_reduce(shared, dist.ReduceOp.MAX, self._group)
        return float(shared)

    def gather(self, value: Any) -> dict[int, Any]:
        values = [value] * len(self._members)
        if self._group is not None:
            dist.all_gather_object(values, value, self._group)
        return dict(zip(self._members, values))

    def origin(self, first: list[Trace], again: list[Trace]) -> int | None:
        """The rank whose values were wrong before any other's, if there is one."""
        if len(self._members) == 1:
            return self.rank
        by_rank = self.gather([shrinkage for before, after in zip(first, again)
                               for shrinkage in before.shrinkages(after)])
        for column in zip(*by_rank.values()):
            wrong = [rank for rank, shrinkage in zip(by_rank, column) if shrinkage > _SHRUNK]
            if wrong:
                return wrong[0] if len(wrong) == 1 else None
        return None
