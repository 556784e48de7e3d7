"""PyTorch's DistributedDataParallel in a trial of several workers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from tunewright._worker import session

__all__ = ["process_group"]


@contextlib.contextmanager
def process_group(backend: str = "gloo", **options: Any) -> Iterator[None]:
    """Joins the trial's workers in PyTorch's default process group, and leaves it afterwards.

    Args:
        backend: "gloo", or "nccl" for GPUs.
        options: For `torch.distributed.init_process_group`.
    """
    from torch import distributed

    if session.current is None or session.current.group is None:
        raise RuntimeError("process_group() needs a trainable that tune.with_workers has wrapped.")
    distributed.init_process_group(backend, init_method="env://", **options)
    try:
        yield
    finally:
        distributed.destroy_process_group()
