"""Runs a searcher's Python hooks for the engine."""

from __future__ import annotations

import contextlib
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from tunewright import _engine
from tunewright._mappings import items_of
from tunewright._objects import accepts
from tunewright.tune.search._native import NativeSearcher
from tunewright.tune.search._space import as_domain, has_domains, leaves, to_space, typed_like
from tunewright.tune.search._task import Objectives, Task
from tunewright.tune.search.sample import Domain
from tunewright.tune.search.searcher import Searcher

_ABSENT = object()


def is_hosted(searcher: Searcher) -> bool:
    """Whether the searcher has logic in Python, so that the engine must call its hooks."""
    return not (isinstance(searcher, NativeSearcher) and searcher._has_no_overrides())


def source_of(searcher: Searcher, task: Task, is_wrapped: bool = True) -> _engine.Source:
    """The engine's source for a searcher that has been told its task."""
    if isinstance(searcher, NativeSearcher):
        if not is_hosted(searcher):
            return searcher._build()
    elif task.constraints or task.result_constraints:
        raise ValueError(
            f"{type(searcher).__name__} cannot be given constraints; TPESearch, GPSearch and "
            "random search can"
        )
    space = task.param_space
    return _engine.hosted_source(
        SearcherAdapter(searcher, task, is_wrapped), to_space(space), _constants_of(space)
    )


class SearcherAdapter:
    """The calls that the engine's hosted source makes."""

    def __init__(self, searcher: Searcher, task: Task, is_wrapped: bool) -> None:
        self._is_wrapped = is_wrapped
        self._searcher = searcher
        self._task = task
        self._objectives: Objectives = []
        self._native = searcher if isinstance(searcher, NativeSearcher) else None
        self._description: dict[str, Any] = {}
        self._needed = [
            path
            for path, value in leaves(task.param_space)
            if isinstance(value, Domain) and value._condition is None
        ]
        on_result = getattr(searcher.on_trial_result, "__func__", None)
        self.wants_results = on_result is not Searcher.on_trial_result
        self.is_adaptive = True
        self.counts_samples = self._native is not None  # and so cannot be given another number
        if self._native is not None:
            source = self._native._build()
            self._description, self.is_adaptive = source.describe(), source.is_adaptive()

    def describe(self) -> dict[str, Any]:
        return {**self._description, "name": type(self._searcher).__name__}

    def prepare(self, **context: Any) -> int | None:
        """Returns how many trials there may be."""
        self._objectives = context["objectives"]
        limit: int | None = context["num_samples"]
        if self._native is not None:
            source = self._native._begin(context)
            return limit if self.is_adaptive else source.total()
        return limit

    def suggest(self, trial_id: str) -> dict[Any, Any] | str | None:
        """The suggested values that differ from the constants, None to wait, or "" to finish."""
        name = type(self._searcher).__name__
        answer = self._searcher.suggest(trial_id)
        if answer is None:
            return None
        if isinstance(answer, str) and answer == Searcher.FINISHED:
            return ""
        if not isinstance(answer, Mapping):
            raise TypeError(
                f"{name}.suggest() must return a dict, None or Searcher.FINISHED, not {answer!r}"
            )
        for path in self._needed:
            if not _reaches(answer, path):
                key = "/".join(map(str, path))
                raise ValueError(f"{name}.suggest() gave no value for '{key}' of the search space")
        return _changes(dict(answer), self._task.param_space)

    def on_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self._searcher.on_trial_result(trial_id, result)

    def on_pause(self, trial_id: str, paused: bool) -> None:
        (self._searcher.on_pause if paused else self._searcher.on_unpause)(trial_id)

    def on_end(self, trial_id: str, outcome: str, result: dict[str, Any]) -> None:
        self._complete(trial_id, outcome, None if outcome == "failed" else result)

    def withdraw(self, trial_id: str) -> None:
        """The config that was just suggested will not run."""
        self._complete(trial_id, "abandoned", None)

    def on_stranger(self, trial_id: str, outcome: str, result: dict[str, Any]) -> None:
        """Passes on a finished trial that the searcher has no pending suggestion for."""
        values = [result.get(metric) for metric, _ in self._objectives]
        if outcome == "failed" or (outcome != "abandoned" and values and None not in values):
            with contextlib.suppress(NotImplementedError):
                self._searcher.add_evaluated_point(
                    result["config"],
                    values[0] if len(values) == 1 else values,
                    error=outcome == "failed",
                    pruned=outcome == "stopped",
                )

    def on_revived_result(self, trial_id: str, result: dict[str, Any]) -> None:
        with self._revived(trial_id) as searcher:
            searcher.on_trial_result(trial_id, result)

    def on_revived_end(self, trial_id: str, outcome: str, result: dict[str, Any]) -> None:
        """A trial that had ended, and that a resume ran again, has ended once more."""
        self.on_stranger(trial_id, outcome, result)
        with self._revived(trial_id) as searcher:
            # Ours ignore an id that has ended. Another's must not learn the outcome twice.
            if type(searcher).add_evaluated_point.__module__.startswith("tunewright."):
                self._tell_end(searcher, trial_id, None if outcome == "failed" else result)

    @contextlib.contextmanager
    def _revived(self, trial_id: str) -> Iterator[Searcher]:
        """The searcher below any limiter, which has dropped the trial. It may have done so too."""
        searcher: Any = self._searcher
        while getattr(searcher, "_passes_trial_ids", False):
            searcher = searcher.searcher
        try:
            yield searcher
        except (LookupError, ValueError) as error:
            warnings.warn(
                f"{type(searcher).__name__} does not learn from {trial_id}, which was run again: "
                f"it raised {error!r}",
                stacklevel=2,
            )

    def save(self) -> bytes | None:
        """Returns the state, and writes it to the experiment's directory for `restore_from_dir`."""
        directory = self._task.experiment_path
        if directory is None:
            return b""  # outside a run, the searcher is pickled together with this state
        if not self._searcher._saves_complete_state():
            return None
        try:
            self._searcher.save_to_dir(directory)
        except (NotImplementedError, FileNotFoundError):
            # Saving is optional, and some searchers' `save` does nothing.
            return None
        with open(self._state_file(directory), "rb") as file:
            return file.read()

    def load(self, state: bytes) -> None:
        if self._task.experiment_path is not None:
            with tempfile.TemporaryDirectory() as directory:
                with open(self._state_file(directory), "wb") as file:
                    file.write(state)
                self._searcher.restore(self._state_file(directory))

    def _state_file(self, directory: str) -> str:
        return os.path.join(directory, self._searcher.CKPT_FILE_TMPL.format("default"))

    def _tell_end(self, searcher: Searcher, trial_id: str, result: dict[str, Any] | None) -> None:
        """Like Ray, passes the id by keyword unless the searcher is wrapped, if the hook allows."""
        hook, error = searcher.on_trial_complete, result is None
        if self._is_wrapped:
            by_keyword = not accepts(hook, trial_id, result=result, error=error)
        else:
            by_keyword = accepts(hook, trial_id=trial_id, result=result, error=error)
        if by_keyword:
            hook(trial_id=trial_id, result=result, error=error)
        else:
            hook(trial_id, result=result, error=error)

    def _complete(self, trial_id: str, outcome: str, result: dict[str, Any] | None) -> None:
        if self._native is not None:
            self._native._outcome = outcome
        try:
            self._tell_end(self._searcher, trial_id, result)
        finally:
            if self._native is not None:
                self._native._outcome = None


def _constants_of(space: dict[Any, Any]) -> dict[Any, Any]:
    constants = {}
    for key, value in space.items():
        if not has_domains(value):
            constants[key] = value
        elif (items := items_of(value)) is not None and as_domain(value) is None:
            group = _constants_of(items)
            if type(value) is not dict:
                # Every suggestion fills these keys in, so one of them can carry the type.
                always = {k: None for k, v in items.items() if not getattr(v, "_condition", None)}
                group = typed_like(value, always | group)
            constants[key] = group
    return constants


def _changes(suggestion: dict[Any, Any], space: dict[Any, Any]) -> dict[Any, Any]:
    """The suggestion without the space's own constants, which need not be pickled again."""
    changes = {}
    for key, value in suggestion.items():
        own = space.get(key, _ABSENT)
        if type(value) is dict and type(own) is dict and as_domain(own) is None:
            changes[key] = _changes(value, own)
        elif value is not own:
            changes[key] = value
    return changes


def _reaches(value: Any, path: tuple[Any, ...]) -> bool:
    try:
        for key in path:
            value = value[key]
    except (KeyError, IndexError, TypeError):
        return False
    return as_domain(value) is None
