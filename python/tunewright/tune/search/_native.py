"""The base of the searchers whose logic is the engine's."""

from __future__ import annotations

import copy
from typing import Any

from tunewright import _engine
from tunewright.tune.search._seed import draw_seed
from tunewright.tune.search._task import Task, objectives_of
from tunewright.tune.search.searcher import Searcher

_HOOKS = (
    "suggest",
    "on_trial_result",
    "on_trial_complete",
    "on_pause",
    "on_unpause",
    "save",
    "restore",
    "get_state",
    "set_state",
)


def overrides(searcher: Searcher, hook: str) -> bool:
    """Whether the hook is the user's own, on the class or on the object."""
    function = getattr(getattr(searcher, hook), "__func__", None)
    return not getattr(function, "__module__", "").startswith("tunewright.tune.search.")


class _Drive:
    """An engine source that is called from Python, with a map from trial ids to its numbers."""

    def __init__(self, context: dict[str, Any]) -> None:
        self.context = context
        self.numbers: dict[str, int] = {}
        self.count = 0
        self.source: _engine.Source | None = None
        self.saved: bytes | None = None  # the source's state in a pickled or copied searcher

    def __getstate__(self) -> dict[str, Any]:
        saved = self.saved if self.source is None else self.source.save()
        return {**vars(self), "numbers": dict(self.numbers), "source": None, "saved": saved}


class NativeSearcher(Searcher):
    """An experiment runs the engine's source directly, unless a hook is overridden.

    The hooks here call the same source from Python. They serve overrides that call `super()`, and
    use outside an experiment.
    """

    _task = Task({})
    _drive: _Drive | None = None
    _random_state: Any = None
    # Set during on_trial_complete by callers that can tell "stopped" or "abandoned" apart.
    _outcome: str | None = None

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        super().set_search_properties(metric, mode, config)
        self._set_task(self._task._replace(param_space=config or {}))
        return True

    def suggest(self, trial_id: str) -> dict[Any, Any] | str | None:
        drive, source = self._ensure_source()
        answer = source.take(drive.count, trial_id)
        if not isinstance(answer, tuple):
            return None if answer is None else Searcher.FINISHED
        drive.numbers[trial_id] = drive.count
        drive.count += 1
        return answer[0]

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        if self._is_live(trial_id):
            drive, source = self._ensure_source()
            source.on_result(drive.numbers[trial_id], _without_config(result))

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        if self._is_live(trial_id):
            drive, source = self._ensure_source()
            outcome = self._outcome or "completed"
            if outcome != "abandoned" and error != (outcome == "failed"):
                outcome = "failed" if error else "completed"
            source.on_end(drive.numbers[trial_id], outcome, _without_config(result or {}))
            del drive.numbers[trial_id]

    def on_pause(self, trial_id: str) -> None:
        self._set_paused(trial_id, True)

    def on_unpause(self, trial_id: str) -> None:
        self._set_paused(trial_id, False)

    def get_state(self) -> dict[str, Any]:
        return self.__getstate__()

    def set_state(self, state: dict[str, Any]) -> None:
        task, drive = self._task, self._drive
        vars(self).update(state)
        self._drive = copy.copy(self._drive)
        if drive is not None and self._drive is not None and task.experiment_path is not None:
            # A resumed experiment may have moved, or have more samples to run.
            self._task, self._drive.context = task, drive.context

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_drive": copy.copy(self._drive)}

    def _build(self) -> _engine.Source:
        """A new source for the present task."""
        raise NotImplementedError

    def _set_task(self, task: Task) -> None:
        """Sets the task, and forgets the trials that were live."""
        self._task = task
        self._drive = None

    def _has_no_overrides(self) -> bool:
        return not any(overrides(self, hook) for hook in _HOOKS)

    def _begin(self, context: dict[str, Any]) -> _engine.Source:
        self._drive = _Drive(context)
        return self._ensure_source()[1]

    def _ensure_source(self) -> tuple[_Drive, _engine.Source]:
        if self._drive is None:
            self._set_task(self._task._replace(experiment_path=None))
            objectives = objectives_of(self.metric, self.mode)
            seed = draw_seed(self._random_state)
            self._drive = _Drive({"objectives": objectives, "num_samples": None, "seed": seed})
        drive = self._drive
        if drive.source is None:
            try:
                source = self._build()
                source.prepare(**drive.context)
            except BaseException:
                self._drive = None if drive.saved is None else drive
                raise
            if drive.saved is not None and not source.load(drive.saved):
                raise ValueError("the searcher's state is of another search space or version")
            drive.source, drive.saved = source, None
        return drive, drive.source

    def _is_live(self, trial_id: str) -> bool:
        return self._drive is not None and trial_id in self._drive.numbers

    def _set_paused(self, trial_id: str, paused: bool) -> None:
        if self._is_live(trial_id):
            drive, source = self._ensure_source()
            source.on_pause(drive.numbers[trial_id], paused)


def _without_config(result: dict[str, Any]) -> dict[str, Any]:
    # The config may hold large objects, which would be pickled again.
    return {key: value for key, value in result.items() if str(key).split("/")[0] != "config"}
