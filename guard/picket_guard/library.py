"""libpicket-guard, through ctypes."""
from __future__ import annotations

import ctypes
import importlib.util
import os
from typing import Callable

_spec = importlib.util.find_spec(f"{__package__}._library")
if _spec is None or _spec.origin is None:
    raise ImportError("picket_guard's C library is not built; install it with `pip install guard/`")
_library = ctypes.CDLL(_spec.origin)

OUTCOMES = ("recovered", "untraced", "diverging")


def _function(name: str, *arguments: type) -> Callable[..., float]:
    function = getattr(_library, f"picket_guard_{name}")
    function.argtypes, function.restype = arguments, ctypes.c_double
    return function


_real = ctypes.c_double
peak = _function("peak", ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
moment_bound = _function("moment_bound", _real, _real)
momentum_bound = _function("momentum_bound", _real, _real, _real)
variance_bound = _function("variance_bound", _real, ctypes.c_uint, _real, _real, _real)


class _Event(ctypes.Structure):
    _fields_ = [("outcome", ctypes.c_int), ("step", ctypes.c_uint64), ("rank", ctypes.c_uint32),
                ("job", ctypes.c_char_p), ("device", ctypes.c_char_p), ("detail", ctypes.c_char_p)]


def report(state_dir: str | os.PathLike[str] | None, outcome: str, step: int, rank: int,
           device: str, detail: str) -> str | None:
    """Tells the agent. Returns why none took it, if so."""
    job = os.environ.get("SLURM_JOB_ID") or os.environ.get("PBS_JOBID", "")
    event = _Event(OUTCOMES.index(outcome), step, rank, os.fsencode(job), device.encode(),
                   detail.encode(errors="replace"))
    error = _library.picket_guard_report(state_dir and os.fsencode(state_dir), ctypes.byref(event))
    return os.strerror(-error) if error else None
