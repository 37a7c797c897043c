"""Copies and compares batches and state_dicts. copy.deepcopy would follow a scheduler's bound
methods into the optimizer."""
from __future__ import annotations

import copy
import dataclasses
from collections import UserDict
from typing import Any

import torch


def _is_array(value: Any) -> bool:
    return type(value).__module__ == "numpy" and hasattr(value, "__len__")


def clone(value: Any) -> Any:
    """Copies tensors, arrays and the usual containers. Anything else is shared."""
    if isinstance(value, torch.Tensor):
        return value.detach().clone().requires_grad_(value.requires_grad)
    if isinstance(value, (list, tuple)):
        items = [clone(item) for item in value]
        return getattr(value, "_make", type(value))(items)
    if isinstance(value, (dict, UserDict)):
        twin = copy.copy(value)
        for key, item in value.items():
            twin[key] = clone(item)
        return twin
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        record = copy.copy(value)
        for field in dataclasses.fields(value):
            object.__setattr__(record, field.name, clone(getattr(value, field.name)))
        return record
    return value.copy() if _is_array(value) else value


def same(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if isinstance(a, torch.Tensor) or _is_array(a):
        return bool(a.shape == b.shape and ((a == b) | ((a != a) & (b != b))).all())
    if isinstance(a, (list, tuple)):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    return bool(a is b or a == b)
