"""The greatest magnitude in each of many tensors, wherever they are."""
from __future__ import annotations

import math
from typing import Any, Iterable, Sequence

import torch

from . import library

_TYPES = {torch.float32: 0, torch.float16: 1, torch.bfloat16: 2, torch.float64: 3}


def _dense(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_sparse:
        tensor = tensor._values()
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _packed(tensor: torch.Tensor) -> torch.Tensor:
    whole = tensor.is_contiguous() or tensor.is_contiguous(memory_format=torch.channels_last)
    return tensor if whole else tensor.contiguous()


def _scan(tensors: Iterable[torch.Tensor]) -> list[float]:
    packed = list(map(_packed, tensors))
    return library.peaks([(each.data_ptr(), each.numel(), _TYPES[each.dtype]) for each in packed])


def reduce_early(tensor: torch.Tensor) -> torch.Tensor:
    """One value with the same peak, for a tensor that is about to be overwritten."""
    tensor = _dense(tensor.detach())
    if tensor.is_cuda and tensor.numel():
        return torch.linalg.vector_norm(tensor, math.inf)
    return torch.tensor(_scan([tensor])[0], dtype=torch.float64, device="cpu")


class Peaks:
    """Scans tensors on the CPU at once. Those on a GPU are reduced there, behind the work that is
    already queued, and only `get` waits for them."""

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        self._values = [0.0] * len(tensors)
        self._pending: list[tuple[list[int], torch.Tensor, Any]] = []
        groups: dict[tuple[int, torch.dtype], dict[int, torch.Tensor]] = {}
        on_cpu: dict[int, torch.Tensor] = {}
        for index, tensor in enumerate(map(_dense, tensors)):
            if not tensor.is_cuda:
                on_cpu[index] = tensor
            elif tensor.numel():
                groups.setdefault((tensor.get_device(), tensor.dtype), {})[index] = tensor
        for index, value in zip(on_cpu, _scan(on_cpu.values()) if on_cpu else ()):
            self._values[index] = value
        for (device, dtype), group in groups.items():
            with torch.no_grad(), torch.cuda.device(device):
                peaks = torch.stack(torch._foreach_norm(list(group.values()), math.inf))
                copy = torch.empty(len(group), dtype=dtype, device="cpu", pin_memory=True)
                copy.copy_(peaks, non_blocking=True)
                copied = torch.cuda.Event()
                copied.record()
            self._pending.append((list(group), copy, copied))

    def get(self) -> list[float]:
        """NaN is given as infinity, so that the values can be ordered."""
        for indices, copy, copied in self._pending:
            copied.synchronize()
            for index, value in zip(indices, copy.tolist()):
                self._values[index] = value
        self._pending = []
        return [math.inf if math.isnan(value) else value for value in self._values]
