"""Catches silent hardware corruption in PyTorch training, and recovers from it.

    guard = picket_guard.Guard(model, optimizer, batch_size=128, state=[scheduler])
    for batch in loader:
        loss = guard.run(train_step, batch)
"""
from .guard import Event, Guard

__all__ = ["Event", "Guard"]
