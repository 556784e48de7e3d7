"""What a trainable calls from inside a trial."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

from tunewright import _objects
from tunewright._checkpoint import Checkpoint
from tunewright._engine import Membership
from tunewright._lazy import added_members
from tunewright._worker import session
from tunewright.tune.execution.placement_groups import PlacementGroupFactory


def report(
    metrics: Mapping[str, Any] | float | None = None,
    /,
    checkpoint: Checkpoint | None = None,
    **keywords: Any,
) -> None:
    """Records a result and waits for the scheduler. Outside a trial it does nothing.

    Args:
        metrics: Captured at the call. Arrays and tensors become lists and numbers. A lone
            number is reported as `_metric`.
        checkpoint: Its directory is copied, or moved if it says so, and synced before the call
            returns.
        keywords: Metrics too, as in `report(loss=0.3)`. In a trainer's worker, also the options of
            Ray Train's `report`, such as `checkpoint_dir_name`.

    Raises:
        SystemExit: The trial is to stop or pause. Let it pass; `finally` blocks run.
    """
    result: Any = metrics
    train_worker = session.current.train_worker if session.current else None
    options = train_worker.take_options(keywords) if train_worker else {}
    if keywords or type(metrics) is not dict:
        result, checkpoint = _read_arguments(metrics, checkpoint, keywords)
    if checkpoint is not None and type(checkpoint).__module__.startswith("ray."):
        checkpoint = Checkpoint(checkpoint.path, checkpoint.filesystem)  # as RLlib's save() gives
    if checkpoint is not None and not isinstance(checkpoint, Checkpoint):
        raise TypeError(
            f"checkpoint must be a Checkpoint, not a {type(checkpoint).__name__}: "
            "use Checkpoint.from_directory(path)."
        )
    if train_worker:
        train_worker.report(result, checkpoint, **options)
    elif session.current is not None:
        session.current.report(result, checkpoint)


def _read_arguments(metrics: Any, checkpoint: Any, keywords: dict[str, Any]) -> tuple[Any, Any]:
    """The metrics and the checkpoint of a `report` whose arguments are not a lone dict."""
    if metrics is None and len(keywords) == 1 and isinstance(keywords.get("metrics"), Mapping):
        return keywords["metrics"], checkpoint
    if isinstance(metrics, Mapping):
        return {**metrics, **keywords}, checkpoint
    if metrics is not None:
        number = _objects.plain_result(metrics)
        if not isinstance(number, numbers.Real):
            raise TypeError(
                f"report takes a dict of metrics, or a number, not a {type(metrics).__name__}."
            )
        keywords = {**keywords, "_metric": number}
    if checkpoint is not None and not isinstance(checkpoint, Checkpoint):
        keywords, checkpoint = {**keywords, "checkpoint": checkpoint}, None
    if session.current is not None and session.current.on_keyword_report is not None:
        session.current.on_keyword_report()
    return keywords, checkpoint


def get_checkpoint() -> Checkpoint | None:
    """The trial's latest checkpoint, or None. At its start, that is the one to continue from."""
    if (trial := session.current) is None:
        return None
    return trial.latest_checkpoint() or (trial.train_worker and trial.train_worker.first_checkpoint)


@added_members("get_metadata get_storage")
class TuneContext:
    """Facts about the running trial. Outside a trial, those about its identity are None."""

    def get_experiment_name(self) -> str | None:
        """The name of the experiment's directory."""
        return session.current.options.experiment_name if session.current else None

    def get_trial_id(self) -> str | None:
        """For example "1f2e3_00007"."""
        return session.current.identity().id if session.current else None

    def get_trial_name(self) -> str | None:
        """For example "train_1f2e3_00007"."""
        return session.current.identity().name if session.current else None

    def get_trial_seed(self) -> int | None:
        """For the trial's own randomness. It is below 2**31, and stays the same on a resume."""
        return session.current.identity().seed if session.current else None

    def get_trial_dir(self) -> str | None:
        """The trial's directory, as an absolute path."""
        return session.current.identity().directory if session.current else None

    def get_trial_resources(self) -> PlacementGroupFactory | None:
        """What the trial has reserved, as one bundle."""
        return session.current.identity().request() if session.current else None

    def get_world_rank(self) -> int:
        """This worker's place among the trial's workers."""
        return group.rank if (group := _group()) else 0

    def get_world_size(self) -> int:
        """How many workers the trial has."""
        return group.size if (group := _group()) else 1

    def get_local_rank(self) -> int:
        """This worker's place among the trial's workers on this machine."""
        return group.local_rank if (group := _group()) else 0

    def get_local_world_size(self) -> int:
        """How many of the trial's workers are on this machine."""
        return group.local_size if (group := _group()) else 1

    def get_node_rank(self) -> int:
        """This machine's place among the trial's machines."""
        return group.node_rank if (group := _group()) else 0


def _group() -> Membership | None:
    return session.current.group if session.current else None


def get_context() -> TuneContext:
    """Facts about the running trial."""
    return TuneContext()


def get_gpu_ids() -> list[int | str]:
    """The trial's GPUs as `CUDA_VISIBLE_DEVICES` names them, numbers as `int`."""
    devices = [] if session.current is None else session.current.worker.gpus
    return [int(device) if device.isdigit() else device for device in devices]
