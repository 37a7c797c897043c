"""The small state around a step: random generators, the optimizer's settings, the modules' modes,
schedulers and gradient scalers."""
from __future__ import annotations

import random
import sys
from functools import partial
from typing import Any, Callable, Iterable

import torch

from .values import clone, same

Part = tuple[Callable[[], Any], Callable[[Any], Any]]  # reads it, and writes it back


def _scaler_part(scaler: Any) -> Part:
    """Its state_dict waits for the GPU, and cannot say that the scale is yet to be made."""
    def write(saved: Any) -> None:
        scaler._scale, scaler._growth_tracker = saved
    return lambda: clone((scaler._scale, scaler._growth_tracker)), write


def _groups_part(optimizer: torch.optim.Optimizer) -> Part:
    def read() -> Any:
        return [{key: clone(value) for key, value in group.items() if "param" not in key}
                for group in optimizer.param_groups]

    def write(saved: Any) -> None:
        for group, values in zip(optimizer.param_groups, saved):
            group.update(values)
    return read, write


def _modes_part(modules: list[torch.nn.Module]) -> Part:
    def write(saved: bytes) -> None:
        for module, training in zip(modules, saved):
            module.training = bool(training)
    return lambda: bytes([module.training for module in modules]), write


def _part(thing: Any) -> Part:
    if isinstance(thing, torch.Generator):
        return thing.get_state, thing.set_state
    if hasattr(thing, "_growth_tracker"):
        return _scaler_part(thing)
    if hasattr(thing, "state_dict") and hasattr(thing, "load_state_dict"):
        return lambda: clone(thing.state_dict()), thing.load_state_dict
    raise TypeError(f"the guard cannot restore a {type(thing).__name__}; give `state` modules, "
                    "generators, and objects with state_dict() and load_state_dict()")


class Settings:
    def __init__(self, optimizer: torch.optim.Optimizer, modules: list[torch.nn.Module],
                 state: Iterable[Any], gpus: Iterable[torch.device]) -> None:
        self._parts: list[Part] = [(torch.get_rng_state, torch.set_rng_state),
                                   (random.getstate, random.setstate), _groups_part(optimizer),
                                   _modes_part(modules)]
        if "numpy" in sys.modules:
            generator = sys.modules["numpy"].random
            self._parts.append((generator.get_state, generator.set_state))
        self._parts += [(partial(torch.cuda.get_rng_state, gpu),
                         partial(torch.cuda.set_rng_state, device=gpu)) for gpu in gpus]
        self._parts += map(_part, state)

    def read(self) -> list[Any]:
        return [read() for read, _ in self._parts]

    def write(self, saved: list[Any], since: list[Any] | None = None) -> None:
        """With `since`, only what differs from that: what the loop itself did between two steps."""
        for index, (_, write) in enumerate(self._parts):
            if since is None or not same(saved[index], since[index]):
                write(clone(saved[index]))
