"""Runs the training function in one worker of a trial."""

from __future__ import annotations

import contextlib
import datetime
import inspect
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tunewright import _pickling
from tunewright._checkpoint import Checkpoint
from tunewright._engine import Membership
from tunewright._worker import session
from tunewright.distributed._train.config import DataConfig, ScalingConfig, TorchConfig
from tunewright.distributed._train.peers import Peers
from tunewright.distributed._train.worker import TrainWorker
from tunewright.tune.trainable.util import _BoundFunction

RETURN_VALUE_FILE = "return_value.pkl"


@dataclass
class Training:
    """A trainer's arguments, under the names by which a search space may replace them."""

    train_loop_per_worker: Callable[..., Any]
    train_loop_config: Any
    torch_config: TorchConfig
    scaling_config: ScalingConfig
    datasets: dict[str, Any]
    dataset_config: DataConfig
    metadata: dict[str, Any]
    resume_from_checkpoint: Checkpoint | None


def takes_config(function: Callable[..., Any]) -> bool:
    """Raises ValueError unless the function can be called with a config or with nothing."""
    signature = inspect.signature(function, follow_wrapped=not isinstance(function, _BoundFunction))
    for count in (1, 0):
        with contextlib.suppress(TypeError):
            signature.bind(*[None] * count)
            return count == 1
    raise ValueError(f"train_loop_per_worker must take a config or nothing, not {signature}.")


def run_training(training: Training, is_alone: bool) -> None:
    """`is_alone`: the trial is that of `fit()`, which wants the metrics and the return value."""
    trial = session.current
    assert trial is not None
    assert trial.group is not None
    member = trial.group
    if training.scaling_config.placement_strategy == "STRICT_PACK" and (
        member.local_size < member.size
    ):
        raise RuntimeError("STRICT_PACK was asked for, but the workers are on several nodes.")
    if member.rank > 0 and trial.options.chdir_to_trial_dir:
        os.chdir("..")  # frameworks expect a relative path to mean the same on all ranks
    with _process_group(trial, member, training.torch_config) as devices:
        peers = Peers(member)
        shards = _split_datasets(training, peers)
        trial.train_worker = TrainWorker(
            trial,
            peers,
            training.resume_from_checkpoint,
            training.metadata,
            devices,
            shards,
            is_alone,
        )
        function, config = training.train_loop_per_worker, training.train_loop_config
        value = function({} if config is None else config) if takes_config(function) else function()
        peers.exchange("the end of the training function")
    if is_alone and member.rank == 0 and value is not None:
        _save_return_value(value, trial.worker.directory)


@contextlib.contextmanager
def _process_group(
    trial: session.Session, member: Membership, config: TorchConfig
) -> Iterator[list[int]]:
    """Gives the indexes of this worker's GPUs."""
    import torch

    timeout = datetime.timedelta(seconds=config.timeout_s)
    store, rank, size = next(torch.distributed.rendezvous("env://", timeout=timeout))
    devices = _share_gpus(store, member, trial.worker.gpus)
    if devices and torch.cuda.is_available():
        torch.cuda.set_device(devices[0])
        os.environ["ACCELERATE_TORCH_DEVICE"] = f"cuda:{devices[0]}"
    else:
        # Otherwise Accelerate and Transformers let each worker train a model of its own.
        os.environ["ACCELERATE_USE_CPU"] = "true"
    torch.distributed.init_process_group(
        config.backend or ("nccl" if devices else "gloo"),
        store=store,
        rank=rank,
        world_size=size,
        timeout=timeout,
    )
    # After an error the group stays open, so that this error reaches the driver before the peers'.
    try:
        yield devices
    except SystemExit:
        _leave_group()
        raise
    _leave_group()


def _leave_group() -> None:
    from torch import distributed

    if distributed.is_initialized():
        distributed.destroy_process_group()


def _share_gpus(store: Any, member: Membership, own: list[str]) -> list[int]:
    """Lets the workers on a node see each other's GPUs: frameworks pick one by the local rank."""
    if not own:
        return []
    store.set(f"gpus/{member.node_rank}/{member.local_rank}", ",".join(own))
    lists = [store.get(f"gpus/{member.node_rank}/{rank}") for rank in range(member.local_size)]
    if not _has_opened_gpu():  # or else CUDA has read the variable already
        shared = dict.fromkeys(b",".join(lists).decode().split(","))
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(shared)
        if "HIP_VISIBLE_DEVICES" in os.environ:
            os.environ["HIP_VISIBLE_DEVICES"] = ",".join(shared)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return [visible.index(name) if name in visible else index for index, name in enumerate(own)]


def _has_opened_gpu() -> bool:
    files = (os.path.realpath(f"/dev/fd/{each}") for each in os.listdir("/dev/fd"))
    return any(file.startswith(("/dev/nvidia", "/dev/kfd")) for file in files)


def _split_datasets(training: Training, peers: Peers) -> dict[str, Any]:
    """Rank 0 asks Ray Data for an iterator for each worker."""
    if not training.datasets:
        return {}
    config, splits = training.dataset_config, {}
    for name, given in training.datasets.items() if peers.rank == 0 else ():
        dataset = given() if callable(given) else given
        options = config.execution_options
        if options := options.get(name) if isinstance(options, dict) else options:
            dataset = dataset.copy(dataset)
            dataset.context.execution_options = options
        if config.datasets_to_split == "all" or name in config.datasets_to_split:
            splits[name] = dataset.streaming_split(peers.size, equal=True)
        else:
            splits[name] = [dataset.iterator()] * peers.size
    # Rank 0 keeps the originals, without which Ray would end the actor that feeds them all.
    received = peers.exchange("the split of the data sets", splits)[0]
    return {name: parts[peers.rank] for name, parts in (splits or received).items()}


def _save_return_value(value: Any, directory: str) -> None:
    try:
        pickled = _pickling.dumps(value)
    except Exception as error:
        session.notify(f"what the training function returned cannot be pickled: {error}")
        return
    with open(os.path.join(directory, RETURN_VALUE_FILE), "wb") as file:
        file.write(pickled)
