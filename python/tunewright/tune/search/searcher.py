"""The base class of search algorithms."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from typing import Any

from tunewright import _pickling
from tunewright._lazy import lazy_exports
from tunewright.tune._keywords import also_named

_NO_VALUE = object()


class Searcher:
    """Suggests configs and learns from their results.

    A subclass implements `suggest` and `on_trial_complete`. All hooks run in the driver, one at a
    time. To resume quickly it also implements `save` and `restore`, or `get_state` and
    `set_state`; otherwise a resume repeats every earlier call.
    """

    FINISHED = "FINISHED"
    CKPT_FILE_TMPL = "searcher-state-{}.pkl"

    _metric: Any = None
    _mode: Any = None

    def __init__(
        self, metric: str | Sequence[str] | None = None, mode: str | Sequence[str] | None = None
    ) -> None:
        self._metric = metric
        self._mode = mode

    @property
    def metric(self) -> Any:
        """The objective's name, or a list of names."""
        return self._metric

    @metric.setter
    def metric(self, metric: Any) -> None:
        self._metric = metric

    @property
    def mode(self) -> Any:
        """Either "min" or "max", or a list of them."""
        return self._mode

    @mode.setter
    def mode(self, mode: Any) -> None:
        self._mode = mode

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        """Offers the experiment's objective and space. Returns whether the space was taken."""
        self._metric = self._metric or metric
        self._mode = self._mode or mode
        return False

    def set_max_concurrency(self, max_concurrent: int) -> bool:
        """Passes the limit on live trials. Returns whether the searcher enforces it itself."""
        return False

    def suggest(self, trial_id: str) -> dict[Any, Any] | str | None:
        """A config, None to be asked again later, or `Searcher.FINISHED`."""
        raise NotImplementedError(f"{type(self).__name__} must implement suggest()")

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        """A running trial has reported."""

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        """A trial has ended. `result` is its last one."""

    def on_pause(self, trial_id: str) -> None:
        """HyperBandForBOHB has paused a trial."""

    def on_unpause(self, trial_id: str) -> None:
        """A paused trial is free to run again."""

    def add_evaluated_point(
        self,
        parameters: dict[Any, Any],
        value: Any,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> None:
        """Learns from a config that was evaluated elsewhere."""
        raise NotImplementedError(f"{type(self).__name__} does not take evaluated points")

    def add_evaluated_trials(self, trials_or_analysis: Any, metric: Any) -> None:
        """Learns from the ended trials of an analysis or a list, or from one trial."""
        trials = getattr(trials_or_analysis, "trials", trials_or_analysis)
        for trial in trials if isinstance(trials, Sequence) else [trials]:
            value = _value_of(trial.last_result, metric)
            if trial.status == "ERROR":
                self.add_evaluated_point(trial.config, None, error=True)
            elif trial.status == "TERMINATED" and value is not _NO_VALUE:
                self.add_evaluated_point(trial.config, value)

    def get_state(self) -> dict[str, Any]:
        """All that the searcher has learnt."""
        raise NotImplementedError(f"{type(self).__name__} implements neither save nor get_state")

    def set_state(self, state: dict[str, Any]) -> None:
        """The inverse of `get_state`."""
        raise NotImplementedError(f"{type(self).__name__} implements neither restore nor set_state")

    def save(self, checkpoint_path: str) -> None:
        """Writes the state to a file. By default it pickles `get_state()`."""
        import cloudpickle

        payload = cloudpickle.dumps(self.get_state())
        with open(checkpoint_path, "wb") as file:
            file.write(payload)

    def restore(self, checkpoint_path: str) -> None:
        """The inverse of `save`."""
        with open(checkpoint_path, "rb") as file:
            self.set_state(_pickling.load(file))

    def save_to_dir(self, checkpoint_dir: str, session_str: str = "default") -> None:
        """Saves into a folder, replacing the earlier file only once the new one is whole."""
        staged = os.path.join(checkpoint_dir, ".searcher-state.tmp")
        self.save(staged)
        os.replace(staged, os.path.join(checkpoint_dir, self.CKPT_FILE_TMPL.format(session_str)))

    def restore_from_dir(self, checkpoint_dir: str) -> None:
        """Restores the newest state in a folder, such as an earlier experiment's."""
        folder = os.path.expanduser(checkpoint_dir)
        paths = glob.glob(os.path.join(glob.escape(folder), self.CKPT_FILE_TMPL.format("*")))
        if not paths:
            raise RuntimeError(f"there is no searcher state in {folder}")
        self.restore(max(paths, key=os.path.getmtime))

    def _saves_complete_state(self) -> bool:
        return True


class _SavesByDirpath(Searcher):
    """Ray's classes that make trials themselves call the folder `dirpath`."""

    @also_named(dirpath="checkpoint_dir")
    def save_to_dir(self, checkpoint_dir: str, session_str: str = "default") -> None:
        super().save_to_dir(checkpoint_dir, session_str)

    @also_named(dirpath="checkpoint_dir")
    def restore_from_dir(self, checkpoint_dir: str) -> None:
        super().restore_from_dir(checkpoint_dir)


def _value_of(result: dict[str, Any], metric: Any) -> Any:
    if not isinstance(metric, str):
        values = [_value_of(result, each) for each in metric]
        return _NO_VALUE if any(value is _NO_VALUE for value in values) else values
    if metric in result:
        return result[metric]
    head, _, rest = metric.partition("/")
    return _value_of(result[head], rest) if isinstance(result.get(head), dict) else _NO_VALUE


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
