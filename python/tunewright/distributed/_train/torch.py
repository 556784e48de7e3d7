"""What a training function calls to prepare PyTorch's models and data loaders."""

from __future__ import annotations

import os
import random
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from tunewright.distributed._train.config import refuse
from tunewright.distributed._train.worker import current_worker

# What a rebuilt data loader keeps, as far as this release of PyTorch has it.
_LOADER_OPTIONS = (
    "batch_size num_workers collate_fn pin_memory drop_last timeout worker_init_fn "
    "multiprocessing_context generator prefetch_factor persistent_workers in_order"
)


def get_devices() -> list[Any]:
    """The `torch.device`s of this worker's GPUs, or else the CPU."""
    import torch

    indexes = current_worker("get_device()").devices
    if not indexes or not torch.cuda.is_available():
        return [torch.device("cpu")]
    return [torch.device("cuda", index) for index in indexes]


def get_device() -> Any:
    """The first of `get_devices`."""
    return get_devices()[0]


def prepare_model(
    model: Any,
    move_to_device: Any = True,
    parallel_strategy: str | None = "ddp",
    parallel_strategy_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """Moves the model to this worker's device, and wraps it if there are several workers.

    Args:
        model: a `torch.nn.Module`.
        move_to_device: whether to move it, or the `torch.device` to move it to.
        parallel_strategy: "ddp", "fsdp" (on GPUs) or None.
        parallel_strategy_kwargs: for the wrapper.
    """
    import torch

    refuse('"simple_fsdp"', parallel_strategy == "simple_fsdp", "pass None, and wrap the model")
    if parallel_strategy not in ("ddp", "fsdp", None):
        raise ValueError(f"parallel_strategy must be 'ddp', 'fsdp' or None: {parallel_strategy!r}")
    size = current_worker("prepare_model()").peers.size
    device = move_to_device if isinstance(move_to_device, torch.device) else get_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if move_to_device:
        model = model.to(device)
    if size == 1 or parallel_strategy is None:
        return model
    options = dict(parallel_strategy_kwargs or {})
    if parallel_strategy == "fsdp":
        if device.type != "cuda":
            raise RuntimeError('parallel_strategy="fsdp" needs ScalingConfig(use_gpu=True).')
        from torch.distributed.fsdp import FullyShardedDataParallel

        return FullyShardedDataParallel(model, **options)
    if device.type == "cuda":
        options = {"device_ids": [device], "output_device": device} | options
    return torch.nn.parallel.DistributedDataParallel(model, **options)


def prepare_data_loader(
    data_loader: Any,
    add_dist_sampler: bool = True,
    move_to_device: bool = True,
    auto_transfer: bool = True,
) -> Any:
    """A loader of this worker's part of the data, on this worker's device.

    For a new order in each epoch, call `loader.sampler.set_epoch(epoch)`.

    Args:
        data_loader: a `DataLoader`. One over an `IterableDataset` is not divided.
        add_dist_sampler: whether to divide the data, with a `DistributedSampler`.
        move_to_device: whether to move each batch's tensors.
        auto_transfer: whether those copies are non-blocking.
    """
    from torch.utils import data

    if (
        current_worker("prepare_data_loader()").peers.size > 1
        and add_dist_sampler
        and not isinstance(data_loader.sampler, data.DistributedSampler)
        and not isinstance(data_loader.dataset, data.IterableDataset)
    ):
        data_loader = _divided(data_loader)
    if move_to_device and (device := get_device()).type != "cpu":
        return _DeviceLoader(data_loader, device, auto_transfer)
    return data_loader


def _divided(loader: Any) -> Any:
    from torch.utils import data

    if loader.batch_sampler is not None and loader.batch_size is None:
        raise ValueError(
            "A loader with a batch_sampler of its own cannot be divided among the workers: build "
            "that on a DistributedSampler, and pass add_dist_sampler=False."
        )
    if not isinstance(loader.sampler, (data.SequentialSampler, data.RandomSampler)):
        warnings.warn(
            f"the loader's {type(loader.sampler).__name__} is replaced by a DistributedSampler: "
            "pass add_dist_sampler=False to keep it",
            stacklevel=3,
        )
    shuffles = not isinstance(loader.sampler, data.SequentialSampler)
    kept = {
        name: getattr(loader, name) for name in _LOADER_OPTIONS.split() if hasattr(loader, name)
    }
    sampler = data.DistributedSampler(loader.dataset, shuffle=shuffles)
    return data.DataLoader(loader.dataset, sampler=sampler, **kept)


class _DeviceLoader:
    """Stands for a data loader, and moves its batches."""

    def __init__(self, loader: Any, device: Any, non_blocking: bool) -> None:
        self._loader, self._device, self._non_blocking = loader, device, non_blocking

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        return map(self._move, self._loader)

    def _move(self, value: Any) -> Any:
        import torch

        if isinstance(value, torch.Tensor):
            return value.to(self._device, non_blocking=self._non_blocking)
        if isinstance(value, Mapping):
            return {key: self._move(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return getattr(value, "_make", type(value))(map(self._move, value))
        return value.to(self._device) if callable(getattr(value, "to", None)) else value


def enable_reproducibility(seed: int = 0) -> None:
    """Seeds Python, NumPy and PyTorch, and makes PyTorch use deterministic algorithms."""
    import torch

    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # cuBLAS is deterministic only with this
    torch.use_deterministic_algorithms(True)
    torch.backends.cudnn.benchmark = False
    torch.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):  # PyTorch has imported it, if it is installed
        numpy.random.seed(seed)
