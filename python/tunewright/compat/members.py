"""The members of Ray's classes that `compat.table` adds to Tunewright's.

The classes here are never instantiated: `self` is an object of the class that each is named after.
"""

from __future__ import annotations

import datetime
import os
import pickle
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tunewright import _engine
from tunewright._checkpoint import Checkpoint
from tunewright._worker import session
from tunewright.compat.cloud import TrialCheckpoint
from tunewright.compat.result_keys import DEBUG_METRICS
from tunewright.exceptions import error_of

if TYPE_CHECKING:
    from tunewright.tune.experiment.trial import Trial


class StorageContext:
    """The folders of one trial, under the names that Ray gives them."""

    def __init__(self, trial_path: str, filesystem: Any) -> None:
        self.storage_filesystem = filesystem
        self.trial_fs_path = trial_path
        self.experiment_fs_path, self.trial_dir_name = os.path.split(trial_path)
        self.storage_fs_path, self.experiment_dir_name = os.path.split(self.experiment_fs_path)
        # Ray stages files in other folders first. Here they are written in place.
        self.trial_working_directory = self.trial_driver_staging_path = trial_path
        self.experiment_driver_staging_path = self.experiment_fs_path


class TrialMembers:
    @staticmethod
    def generate_id() -> str:
        return os.urandom(4).hex()

    @property
    def storage(self: Any) -> StorageContext:
        has_store = hasattr(self, "_run")
        folder = self._run.checkpoint_at(self.path) if has_store else Checkpoint(self.path)
        return StorageContext(self.path, folder.filesystem)

    @property
    def local_experiment_path(self: Any) -> str:
        return str(self.local_dir)

    remote_experiment_path = local_experiment_path

    @property
    def relative_logdir(self: Any) -> str:
        return str(self._record.directory)

    @property
    def has_reported_at_least_once(self: Any) -> bool:
        return bool(self._record.last_result)

    @property
    def node_ip(self: Any) -> Any:
        return self._record.last_result.get("node_ip")

    def get_error(self: Any) -> Exception | None:
        return error_of(self._record)

    get_pickled_error = get_error

    def init_local_path(self) -> None:
        """Loggers call this before they write. The trial's directory exists by then."""

    init_logdir = init_local_path


class TuneContextMembers:
    def get_storage(self: Any) -> StorageContext | None:
        folder = self.get_trial_dir()
        return None if folder is None else StorageContext(folder, Checkpoint(folder).filesystem)

    def get_metadata(self) -> dict[str, Any]:
        """Only a trainer can be given metadata, so a Tuner's trials have none."""
        train_worker = session.current.train_worker if session.current else None
        return dict(train_worker.metadata) if train_worker else {}


class TrainableMembers:
    @classmethod
    def resource_help(cls, config: dict[str, Any]) -> str:
        return ""

    def is_actor(self) -> bool:
        return False

    def get_current_ip_pid(self: Any) -> tuple[str, int]:
        return TrainableMembers.get_auto_filled_metrics(self)["node_ip"], os.getpid()

    def get_state(self: Any) -> dict[str, Any]:
        names = ("iteration", "time_total", "timesteps_total", "episodes_total", "last_result")
        return {name: getattr(self, f"_{name}") for name in names}

    def get_auto_filled_metrics(
        self: Any,
        now: datetime.datetime | None = None,
        time_this_iter: float | None = None,
        timestamp: int | None = None,
        debug_metrics_only: bool = False,
    ) -> dict[str, Any]:
        # Stamping counts a step, so it starts from one step earlier.
        totals, since = ((n - 1, *rest) for n, *rest in (self._get_counters(), self._since_restore))
        stamped, _, _ = _engine.stamp({}, 0.0, self.trial_id, totals, since)
        now = now or datetime.datetime.now()
        metrics = {
            **stamped,
            "config": self.config,
            "date": now.strftime("%Y-%m-%d_%H-%M-%S"),
            "timestamp": timestamp or int(now.timestamp()),
            "time_this_iter_s": time_this_iter,
        }
        del metrics["done"], metrics["training_iteration"]
        return {k: v for k, v in metrics.items() if k in DEBUG_METRICS or not debug_metrics_only}

    def train_buffered(
        self: Any, buffer_time_s: float, max_buffer_length: int = 1000
    ) -> list[dict[str, Any]]:
        """Trains until the time is up, or a result asks to stop or to save."""
        deadline = time.monotonic() + buffer_time_s
        results = [self.train()]
        while time.monotonic() < deadline and len(results) < max_buffer_length:
            if results[-1].get("done") or results[-1].get("should_checkpoint"):
                break
            results.append(self.train())
        return results


class CheckpointMembers:
    @staticmethod
    def from_bytes(data: bytes) -> Checkpoint:
        """The inverse of `to_bytes`."""
        content = pickle.loads(data)
        return Checkpoint.from_dict(content if isinstance(content, Mapping) else {"data": content})

    def to_bytes(self: Any) -> bytes:
        """The pickle of `to_dict()`."""
        import cloudpickle

        return bytes(cloudpickle.dumps(self.to_dict()))


class CheckpointPathMembers:
    """What `best_checkpoint` had in late Ray 1.x, where it was a `TrialCheckpoint`."""

    cloud_path = None

    @property
    def local_path(self: Any) -> str:
        return str(self.path)

    def upload(self: Any, *arguments: Any, **keywords: Any) -> str:
        copies = TrialCheckpoint(self.local_path, self.cloud_path)
        target = copies.upload(*arguments, **keywords)
        self.cloud_path = copies.cloud_path
        return target

    def download(self: Any, *arguments: Any, **keywords: Any) -> str:
        return TrialCheckpoint(self.local_path, self.cloud_path).download(*arguments, **keywords)


class CLIReporterMembers:
    DEFAULT_COLUMNS: Mapping[str, str] = {
        "mean_accuracy": "acc",
        "mean_loss": "loss",
        "training_iteration": "iter",
        "time_total_s": "total time (s)",
        "timesteps_total": "ts",
        "episode_reward_mean": "reward",
    }

    def set_search_properties(self: Any, metric: str | None, mode: str | None) -> bool:
        """False if the reporter has a metric or a mode of its own as well."""
        if (self._metric and metric) or (self._mode and mode):
            return False
        self._metric, self._mode = self._metric or metric, self._mode or mode
        return True

    def set_total_samples(self: Any, total_samples: int) -> None:
        self._total_samples = total_samples

    def _progress_str(self: Any, trials: list[Trial], done: bool, *sys_info: str, **_: Any) -> str:
        return str(self._text(trials, done, *sys_info))


class TrialSchedulerMembers:
    supports_buffered_results = False  # every result is judged before the trial goes on
