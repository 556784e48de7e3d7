"""One trial, as callbacks, schedulers and results show it."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from tunewright._checkpoint import Checkpoint, CheckpointPath
from tunewright._engine import ExperimentReader, TrialFormatter, TrialRecord
from tunewright._lazy import added_members, lazy_exports
from tunewright.tune.execution.placement_groups import PlacementGroupFactory, Resources

__getattr__, __dir__ = lazy_exports(__name__, {})

# By a running experiment's path: downloads a checkpoint that a node has sent to remote storage.
_checkpoint_fetchers: dict[str, Callable[[str], None]] = {}


@dataclass(frozen=True)
class _Origin:
    """What the trials of one experiment share."""

    experiment_path: str
    trainable_name: str
    stop: Mapping[str, float] = field(default_factory=dict)


@added_members(
    "checkpoint_at_end checkpoint_freq create_placement_group_factory from_directory "
    "from_json_state generate_id get_error get_json_state get_pickled_error get_ray_actor_ip "
    "get_trainable_cls handle_error has_reported_at_least_once init_local_path init_logdir "
    "invalidate_json_state is_restoring is_saving latest_checkpoint_result "
    "local_experiment_path metric_n_steps node_ip num_failures_after_restore on_checkpoint "
    "on_restore pickled_error_file relative_logdir remote_experiment_path reset "
    "resolve_config_placeholders restore_run_metadata set_experiment_tag set_location "
    "set_ray_actor set_status set_storage should_checkpoint should_recover should_stop storage "
    "update_last_result update_resources"
)
class Trial:
    """A view of one trial that follows it for the whole run. Not built by users."""

    PENDING = "PENDING"
    RUNNING = "RUNNING"
    PAUSED = "PAUSED"
    TERMINATED = "TERMINATED"
    ERROR = "ERROR"

    def __init__(
        self, number: Any = None, fetch: Any = None, origin: _Origin | None = None, **_: Any
    ) -> None:
        if not isinstance(origin, _Origin):
            raise TypeError(
                "Trial() is not supported: a run makes its trials. To run given configs, pass "
                "them to a searcher as points_to_evaluate"
            )
        self._number: int = number
        self._fetch: Callable[[int], TrialRecord] = fetch
        self._origin = origin
        self._status_override: str | None = None
        self._config: dict[str, Any] | None = None

    @property
    def _record(self) -> TrialRecord:
        return self._fetch(self._number)

    @functools.cached_property
    def _formatter(self) -> TrialFormatter:
        return TrialFormatter(ExperimentReader.open(self._origin.experiment_path))

    @property
    def trial_id(self) -> str:
        """For example `1f2e3_00007`."""
        return self._record.id

    @property
    def trainable_name(self) -> str:
        """The name of the function or class."""
        return self._origin.trainable_name

    @property
    def config(self) -> dict[str, Any]:
        """The trial's config. A naming function or a scheduler may change it."""
        if self._config is None:
            self._config = self._record.config
        return self._config

    @config.setter
    def config(self, config: dict[str, Any]) -> None:
        self._config = config

    def set_config(self, config: dict[str, Any]) -> None:
        """Replaces `config`."""
        self._config = config

    @property
    def evaluated_params(self) -> dict[str, Any]:
        """The searched parameters, by flat key."""
        return self._record.varied

    @property
    def experiment_tag(self) -> str:
        """The trial's index and searched parameters, as in `7_lr=0.0100`."""
        return self._record.tag

    @property
    def status(self) -> str:
        """PENDING, RUNNING, PAUSED, TERMINATED or ERROR."""
        return self._status_override or self._record.status

    def is_finished(self) -> bool:
        """Whether the trial has ended, with or without an error."""
        return self.status in (Trial.TERMINATED, Trial.ERROR)

    @property
    def last_result(self) -> dict[str, Any]:
        """The latest result, with the config. `done` is true once the trial is TERMINATED."""
        record = self._record
        result = record.last_result
        result.setdefault("trial_id", record.id)
        if record.status == Trial.TERMINATED:
            result["done"] = True
        return {**result, "config": self.config, "experiment_tag": record.tag}

    @property
    def metric_analysis(self) -> dict[str, dict[str, float]]:
        """For each metric: its `min`, `max`, `avg`, `last`, `last-5-avg` and `last-10-avg`."""
        reader = ExperimentReader.open(self._origin.experiment_path)
        return reader.metric_analysis(self._number) if self._number < len(reader) else {}

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The latest checkpoint."""
        saved = self._record.checkpoint
        if saved is None or not saved.path:
            return None
        if fetch := _checkpoint_fetchers.get(self._origin.experiment_path):
            fetch(saved.path)
        return CheckpointPath(os.path.join(self._origin.experiment_path, saved.path))

    @property
    def _checkpoint(self) -> Any:
        """For old framework adapters, which read the path (or None) from `_checkpoint.value`."""
        return self.checkpoint or SimpleNamespace(value=None)

    def has_checkpoint(self) -> bool:
        """Whether there is a checkpoint to resume from."""
        saved = self._record.checkpoint
        # A donor's checkpoint has no path while it is still being saved.
        return saved is not None and bool(saved.path)

    @property
    def path(self) -> str:
        """The trial's directory."""
        return os.path.join(self._origin.experiment_path, self._record.directory)

    local_path = path
    logdir = path

    @property
    def local_dir(self) -> str:
        """The experiment's directory."""
        return self._origin.experiment_path

    @property
    def experiment_dir_name(self) -> str:
        """The last part of `local_dir`."""
        return os.path.basename(self._origin.experiment_path)

    @property
    def num_failures(self) -> int:
        """How often the trial has failed, retries included."""
        return self._record.failures

    @property
    def error_file(self) -> str | None:
        """The path of `error.txt`, if the trial has ever failed."""
        return None if self._record.failure is None else os.path.join(self.path, "error.txt")

    @property
    def stopping_criterion(self) -> dict[str, float]:
        """The `stop` dict of the run."""
        return dict(self._origin.stop)

    @property
    def placement_group_factory(self) -> PlacementGroupFactory:
        """The resources that the trial reserves, as one bundle."""
        amounts = self._record.resources
        bundle = {"CPU": amounts["cpu"], "GPU": amounts["gpu"], "memory": amounts["memory"]}
        return PlacementGroupFactory([{**bundle, **amounts["custom"]}])

    @property
    def resources(self) -> Resources:
        """The same amounts, as the attributes `cpu`, `gpu`, `memory` and `custom_resources`."""
        amounts = self._record.resources
        return Resources(
            amounts["cpu"], amounts["gpu"], amounts["memory"], custom_resources=amounts["custom"]
        )

    def __str__(self) -> str:
        return self._record.name

    __repr__ = __str__

    # A callback or scheduler may keep trials in its state, as keys too; after a resume the
    # unpickled copies must find the live ones.
    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Trial) and self.trial_id == other.trial_id)

    def __hash__(self) -> int:
        return self._number

    def __reduce__(self) -> tuple[Any, ...]:
        return Trial, (self._number, {self._number: self._record}.__getitem__, self._origin)
