"""The state of a trainer's worker, and the calls that need it."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from tunewright import _objects
from tunewright._checkpoint import Checkpoint
from tunewright._worker import session
from tunewright.distributed._train.config import CheckpointUploadMode, refuse
from tunewright.distributed._train.peers import Peers

# The key of a result under which `TrainCallbacks` finds each worker's metrics.
WORKERS_METRICS = "_workers_metrics"

_REPORT_OPTIONS = (
    "checkpoint_dir_name",
    "checkpoint_upload_mode",
    "delete_local_checkpoint_after_upload",
    "checkpoint_upload_fn",
    "validation",
)

_Value = TypeVar("_Value")


@dataclass
class TrainWorker:
    """Takes over `report` in a trainer's workers.

    Attributes:
        first_checkpoint: what `get_checkpoint` gives until the trial has one of its own.
        devices: the indexes of this worker's GPUs among those that it sees.
        relays_metrics: whether results carry `WORKERS_METRICS`.
    """

    trial: session.Session
    peers: Peers
    first_checkpoint: Checkpoint | None
    metadata: dict[str, Any]
    devices: list[int]
    shards: dict[str, Any]
    relays_metrics: bool

    @staticmethod
    def take_options(keywords: dict[str, Any]) -> dict[str, Any]:
        """Removes the options from the keywords of a `report`, which leaves the metrics."""
        return {name: keywords.pop(name) for name in _REPORT_OPTIONS if name in keywords}

    def report(
        self,
        metrics: Mapping[str, Any],
        checkpoint: Checkpoint | None,
        checkpoint_dir_name: str | None = None,
        checkpoint_upload_mode: CheckpointUploadMode | None = None,
        delete_local_checkpoint_after_upload: bool | None = None,
        checkpoint_upload_fn: Any = None,
        validation: Any = False,
    ) -> None:
        """Reports rank 0's metrics, with one checkpoint that holds the files of all workers."""
        check_report_options(checkpoint_upload_mode, validation)
        refuse("checkpoint_upload_fn", checkpoint_upload_fn, "make storage_path a URI")
        name = checkpoint_dir_name or ""
        if "/" in name or name in (".", ".."):
            raise ValueError(f"checkpoint_dir_name must be one directory's name, not {name!r}.")
        if self.trial.is_stopping or os.getpid() != self.trial.pid:
            return self.trial.report(metrics)  # which raises, where the peers would never answer
        source = checkpoint._existing_path() if checkpoint is not None else None
        plain = {k: _objects.plain_result(v) for k, v in metrics.items() if self.relays_metrics}
        listing = _list_files(source) if source else None
        all_metrics, listings = zip(*self.peers.exchange("report()", (plain, listing)), strict=True)
        if self.relays_metrics:
            metrics = {**metrics, WORKERS_METRICS: list(all_metrics)}
        moves = checkpoint is not None and checkpoint._moves_on_report
        with self._merged(source, moves, listings) as merged:
            self.trial.report(metrics, merged, name)
        deletes = delete_local_checkpoint_after_upload
        if deletes is None:
            deletes = checkpoint_upload_mode is CheckpointUploadMode.ASYNC
        if deletes and source:
            shutil.rmtree(source, ignore_errors=True)  # workers may share the folder

    @contextlib.contextmanager
    def _merged(
        self, source: str | None, moves: bool, listings: tuple[list[str] | None, ...]
    ) -> Iterator[Checkpoint | None]:
        """The checkpoint, on rank 0. Of files with the same name, the lowest rank's is kept."""
        seen: set[str] = set()
        additions = []
        for listing in listings:
            additions.append([name for name in listing or () if name not in seen])
            seen.update(additions[-1])
        if self.peers.rank > 0:
            self.peers.send_files(source or "", additions[self.peers.rank])
            yield None
        elif not any(additions[1:]) and not (seen and self.metadata):
            yield Checkpoint.from_directory(source, move=moves) if source else None
        else:
            with tempfile.TemporaryDirectory(prefix="checkpoint_") as scratch:
                folder = source if source and moves else scratch
                for rank in range(1, self.peers.size):
                    self.peers.receive_files(rank, folder, additions[rank])
                if source and not moves:
                    shutil.copytree(source, folder, copy_function=link_or_copy, dirs_exist_ok=True)
                merged = Checkpoint.from_directory(folder, move=moves)
                if self.metadata:
                    merged.set_metadata(self.metadata | merged.get_metadata())
                yield merged


def check_report_options(upload_mode: CheckpointUploadMode | None, validation: Any) -> None:
    is_skipped = upload_mode is CheckpointUploadMode.NO_UPLOAD
    refuse("CheckpointUploadMode.NO_UPLOAD", is_skipped, "report the files' location as a metric")
    refuse("validation", validation, "validate in the training function")


def _list_files(folder: str) -> list[str]:
    paths = (os.path.join(at, name) for at, _, names in os.walk(folder) for name in names)
    return [os.path.relpath(path, folder) for path in paths if os.path.isfile(path)]


def link_or_copy(original: str, copy: str) -> None:
    if os.path.isfile(original) and not os.path.exists(copy):
        try:
            os.link(os.path.realpath(original), copy)
        except OSError:
            shutil.copy2(original, copy)


def current_worker(caller: str) -> TrainWorker:
    worker: TrainWorker | None = session.current.train_worker if session.current else None
    if worker is None:
        raise RuntimeError(f"{caller} must be called in the training function of a TorchTrainer.")
    return worker


def get_dataset_shard(dataset_name: str | None = None, state_dict: Any = None) -> Any:
    """This worker's part of one of the trainer's `datasets`, as a `ray.data.DataIterator`.

    The name may be left out if there is only one. Returns None if there is no such data set.
    """
    refuse("state_dict", state_dict, "checkpoint at the end of an epoch")
    shards = current_worker("get_dataset_shard()").shards
    if dataset_name is None and len(shards) > 1:
        raise ValueError(f"get_dataset_shard() needs one of the names {list(shards)}.")
    return shards.get(dataset_name or next(iter(shards), ""))


def barrier() -> None:
    """Returns once all workers have called it."""
    current_worker("barrier()").peers.exchange("barrier()")


def broadcast_from_rank_zero(data: _Value) -> _Value:
    """Rank 0's `data`. All workers must call it."""
    call = "broadcast_from_rank_zero()"
    peers = current_worker(call).peers
    first: _Value = peers.exchange(call, data if peers.rank == 0 else None)[0]
    return first
