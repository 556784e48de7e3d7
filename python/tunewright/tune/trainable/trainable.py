"""The base of class trainables."""

from __future__ import annotations

import copy
import os
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tunewright import _engine
from tunewright._checkpoint import Checkpoint, CheckpointPath, Layout
from tunewright._lazy import added_members
from tunewright.tune.execution._identity import Identity
from tunewright.tune.execution.placement_groups import PlacementGroupFactory
from tunewright.tune.trainable import _files, _hook_aliases

__all__ = ["Trainable"]

# Iterations, seconds, timesteps and episodes.
_Counters = tuple[Any, Any, Any, Any]
_ZERO: _Counters = (0, 0.0, None, None)
# The keys of a result on which the automatic ones depend.
_COUNTED_KEYS = (
    "done",
    "training_iteration",
    "time_this_iter_s",
    "timesteps_this_iter",
    "timesteps_total",
    "episodes_this_iter",
    "episodes_total",
)


def as_result(returned: Any, hook: str) -> Mapping[str, Any]:
    """A step's result, from a mapping or a named tuple, whose fields of None are left out."""
    if isinstance(returned, Mapping):
        return returned
    if not hasattr(returned, "_asdict"):
        raise TypeError(f"{hook}() must return a dict, not a {type(returned).__name__}.")
    return {key: value for key, value in returned._asdict().items() if value is not None}


def _refuse_storage(storage: object) -> None:
    if storage is not None:
        raise ValueError("a Trainable's storage is not supported: set storage_path for the run")


@added_members(
    "get_auto_filled_metrics get_current_ip_pid get_state is_actor resource_help train_buffered"
)
class Trainable:
    """A model that trains step by step, and that the engine can save and restore at any step.

    Override `setup` and `step`, and for checkpoints `save_checkpoint` and `load_checkpoint`. An
    instance also works on its own, outside a run: call `train`, `save`, `restore` and `stop`.

    Args:
        config: The parameters.
        logger_creator: Outside a run, a function from the config to a logger, whose `logdir` and
            `on_result` are then used.
        storage: None. Subclasses pass it on, since Ray gives them one.
    """

    # In a run, the worker sets this before it calls the constructor.
    _identity: Identity | None = None
    # While the engine asks for a checkpoint: its directory and layout.
    _requested_save: tuple[str, Layout] | None = None
    _uses_hook_aliases = False
    _logdir: str | None = None
    _result_logger: Any = None
    _last_result: dict[str, Any] | None = None
    _since_restore = _ZERO
    _experiment_id = ""
    _iteration: int = 0
    _time_total: float = 0.0
    _timesteps_total: Any = None
    _episodes_total: Any = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        _hook_aliases.forward_aliases(cls, Trainable)

    def __init__(
        self,
        config: dict[str, Any] | None = None,
        logger_creator: Callable[[dict[str, Any]], Any] | None = None,
        storage: None = None,
    ) -> None:
        _refuse_storage(storage)
        self.config: dict[str, Any] = {} if config is None else config
        self._experiment_id = os.urandom(16).hex()
        if logger_creator is not None:
            self._result_logger = logger_creator(self.config)
            self._logdir = os.fspath(self._result_logger.logdir)
        self.setup(copy.deepcopy(self.config))

    def setup(self, config: dict[str, Any]) -> None:
        """Override this to build the model. It gets a copy of the config."""

    def step(self) -> dict[str, Any]:
        """Override this to train for one iteration and return its metrics."""
        raise NotImplementedError(f"{type(self).__name__} must define step().")

    def save_checkpoint(self, checkpoint_dir: str) -> Any:
        """Override this to save into the directory.

        Return None, a path in the directory, or a dict to be pickled there.
        """
        raise NotImplementedError(
            f"{type(self).__name__} must define save_checkpoint() to be checkpointed."
        )

    def load_checkpoint(self, checkpoint: Any) -> None:
        """Override this to load. It gets the directory, or the path or dict that was returned."""
        raise NotImplementedError(
            f"{type(self).__name__} must define load_checkpoint() to be restored."
        )

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Override this to take a new config without a new instance, and return True."""
        return False

    def cleanup(self) -> None:
        """Override this to release resources. It runs whenever an instance is discarded."""

    def log_result(self, result: dict[str, Any]) -> None:
        """Called with each result, once it has the automatic keys."""
        if self._result_logger is not None:
            self._result_logger.on_result(result)

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        """Override this to give each trial's request, as `with_resources` takes it, or None."""
        return None

    def _export_model(self, export_formats: list[str], export_dir: str) -> Any:
        """Override this to write the model in the given formats."""
        return {}

    # Subclasses that use the hooks' aliases may call these through super().
    def _setup(self, config: dict[str, Any] | None = None) -> None:
        pass

    def _stop(self) -> None:
        pass

    _log_result = log_result

    def get_config(self) -> dict[str, Any]:
        """The config."""
        return self.config

    @property
    def iteration(self) -> int:
        """How many steps have finished."""
        return self._iteration

    @property
    def training_iteration(self) -> int:
        """The same as `iteration`."""
        return self._iteration

    @property
    def trial_id(self) -> str:
        """The trial's id, or "default" outside a run."""
        return self._identity.id if self._identity else "default"

    @property
    def trial_name(self) -> str:
        """The trial's name, or "default" outside a run."""
        return self._identity.name if self._identity else "default"

    @property
    def trial_resources(self) -> PlacementGroupFactory | None:
        """What the trial has reserved, or None outside a run."""
        return self._identity.request() if self._identity else None

    @property
    def logdir(self) -> str:
        """The trial's directory. Outside a run, one under `~/ray_results`, made on first use."""
        if self._identity:
            return self._identity.directory
        if self._logdir is None:
            parent = os.path.expanduser("~/ray_results")
            os.makedirs(parent, exist_ok=True)
            prefix = f"{type(self).__name__}_{time.strftime('%Y-%m-%d_%H-%M-%S')}"
            self._logdir = tempfile.mkdtemp(prefix=prefix, dir=parent)
        return self._logdir

    def train(self) -> dict[str, Any]:
        """Runs one step, and returns its metrics with the automatic keys."""
        started = time.monotonic()
        metrics = as_result(self.step(), "step")
        seconds = time.monotonic() - started
        given = {key: metrics[key] for key in _COUNTED_KEYS if key in metrics}
        stamped, totals, self._since_restore = _engine.stamp(
            given, seconds, self.trial_id, self._get_counters(), self._since_restore
        )
        self._iteration, self._time_total, self._timesteps_total, self._episodes_total = totals
        self._last_result = result = {**metrics, **stamped, "config": self.config}
        self.log_result(result)
        return result

    def save(self, checkpoint_dir: str | os.PathLike[str] | None = None) -> CheckpointPath:
        """Saves into the directory, by default `checkpoint_<iteration>` in `logdir`.

        Returns a `Checkpoint` that is also a path, for `restore`.
        """
        layout: Layout
        if checkpoint_dir is not None:
            directory, layout = os.path.abspath(checkpoint_dir), "counters"
        elif self._requested_save is not None:
            directory, layout = self._requested_save
        else:
            directory, layout = f"{self.logdir}/checkpoint_{self._iteration}", "marked"
        os.makedirs(directory, exist_ok=True)
        returned = self.save_checkpoint(directory)
        entry = _files.store_returned(directory, returned)
        counters = self._describe_counters()
        if layout == "marked":
            counters["saved_as_dict"] = isinstance(returned, Mapping)
            entry = _files.mark(directory, entry, counters["saved_as_dict"])
        if layout != "plain" or entry != directory:
            _files.write_counters(directory, entry, counters)
        return CheckpointPath(directory, entry, self._last_result)

    def restore(self, checkpoint_path: str | os.PathLike[str] | Checkpoint) -> None:
        """Loads a checkpoint. The counters continue from it, if it holds them."""
        argument, counters = _files.read_checkpoint(_files.path_of(checkpoint_path))
        if counters is not None:
            self._experiment_id = counters.get("experiment_id", self._experiment_id)
            self._iteration = counters["iteration"]
            self._time_total = counters.get("time_total") or 0.0
            self._timesteps_total = counters.get("timesteps_total")
            self._episodes_total = counters.get("episodes_total")
        self._since_restore = _ZERO
        self.load_checkpoint(argument)

    def save_to_object(self) -> bytes:
        """A checkpoint as bytes, for `restore_from_object`."""
        with tempfile.TemporaryDirectory() as directory:
            self.save(directory)
            return _files.pack_directory(directory)

    def restore_from_object(self, obj: bytes) -> None:
        """Loads what `save_to_object` gave."""
        with tempfile.TemporaryDirectory() as directory:
            _files.unpack_directory(obj, directory)
            self.restore(directory)

    def reset(self, new_config: dict[str, Any], storage: None = None) -> bool:
        """Starts over with a new config and zeroed counters, if `reset_config` agrees."""
        _refuse_storage(storage)
        old_config, self.config = self.config, new_config
        if not self.reset_config(copy.deepcopy(new_config)):
            self.config = old_config
            return False
        self._set_counters(_ZERO)
        return True

    def export_model(
        self, export_formats: str | Sequence[str], export_dir: str | None = None
    ) -> Any:
        """Calls `_export_model`, by default with `logdir`."""
        formats = [export_formats] if isinstance(export_formats, str) else list(export_formats)
        return self._export_model(formats, export_dir or self.logdir)

    def stop(self) -> None:
        """Closes the logger and calls `cleanup`."""
        if self._result_logger is not None:
            self._result_logger.flush()
            self._result_logger.close()
        self.cleanup()

    def _get_counters(self) -> _Counters:
        return self._iteration, self._time_total, self._timesteps_total, self._episodes_total

    def _set_counters(self, totals: _Counters) -> None:
        self._iteration, self._time_total, self._timesteps_total, self._episodes_total = totals
        self._since_restore = _ZERO

    def _describe_counters(self) -> dict[str, Any]:
        return {
            "experiment_id": self._experiment_id,
            "iteration": self._iteration,
            "time_total": self._time_total,
            "timesteps_total": self._timesteps_total,
            "episodes_total": self._episodes_total,
            "saved_as_dict": False,
        }
