"""A copy of the large state: weights, buffers and the optimizer's history."""
from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import nn


def _copy(targets: list[torch.Tensor], sources: list[torch.Tensor]) -> None:
    """PyTorch 2 copies tensors of one kind on a GPU in a few launches."""
    groups: dict[Any, tuple[list[torch.Tensor], list[torch.Tensor]]] = {}
    with torch.no_grad():
        for target, source in zip(targets, sources):
            if source.is_cuda and not source.is_sparse and hasattr(torch, "_foreach_copy_"):
                group = groups.setdefault((source.get_device(), source.dtype), ([], []))
                group[0].append(target)
                group[1].append(source)
            else:
                target.copy_(source)
        for group in groups.values():
            getattr(torch, "_foreach_copy_")(*group)


class Snapshot:
    def __init__(self, modules: Sequence[nn.Module], weights: Sequence[torch.Tensor],
                 optimizer: torch.optim.Optimizer, spare: Snapshot | None) -> None:
        """Takes over the memory of `spare`."""
        self._optimizer = optimizer
        self._history = {key: dict(state) for key, state in optimizer.state.items()}
        self._buffers = [(module, name, buffer) for module in modules
                         for name, buffer in module._buffers.items() if buffer is not None]
        self._tensors = [*weights, *(buffer for _, _, buffer in self._buffers),
                         *(value for state in self._history.values() for value in state.values()
                           if isinstance(value, torch.Tensor))]
        self._layout: list[Any] = [(tensor.shape, tensor.dtype) for tensor in self._tensors]
        if spare and spare._layout == self._layout:
            self._copies: list[torch.Tensor] = spare._copies
            _copy(self._copies, self._tensors)
        else:
            self._copies = [tensor.detach().clone() for tensor in self._tensors]

    def restore(self) -> None:
        _copy(self._tensors, self._copies)
        for module, name, buffer in self._buffers:
            module._buffers[name] = buffer
        self._optimizer.state.clear()
        self._optimizer.state.update({key: dict(state) for key, state in self._history.items()})
