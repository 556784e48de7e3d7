"""The base of the searchers that wrap another searcher."""

from __future__ import annotations

import inspect
from typing import Any

from tunewright._objects import accepts
from tunewright.tune.search._native import NativeSearcher
from tunewright.tune.search._task import Task
from tunewright.tune.search.searcher import Searcher


def offer_properties(
    searcher: Searcher, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
) -> bool:
    """Calls `set_search_properties`, with as much of `spec` as it takes."""
    hook = searcher.set_search_properties
    if not accepts(hook, metric, mode, config, **spec):
        named = inspect.signature(hook).parameters
        spec = {name: value for name, value in spec.items() if name in named}
    return hook(metric, mode, config, **spec)


class Wrapper(NativeSearcher):
    """The objective, the space and the saved state are those of `searcher`."""

    def __init__(self, searcher: Searcher) -> None:
        if not isinstance(searcher, Searcher):
            raise TypeError(f"{type(self).__name__} wraps a Searcher, not {searcher!r}")
        self.searcher = searcher
        self._random_state = (
            searcher._random_state if isinstance(searcher, NativeSearcher) else None
        )

    @property
    def _metric(self) -> Any:
        return self.searcher.metric

    @_metric.setter
    def _metric(self, metric: Any) -> None:
        self.searcher._metric = metric

    @property
    def _mode(self) -> Any:
        return self.searcher.mode

    @_mode.setter
    def _mode(self, mode: Any) -> None:
        self.searcher._mode = mode

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        self._set_task(self._task._replace(param_space=config or {}))
        return offer_properties(self.searcher, metric, mode, config, **spec)

    def add_evaluated_point(self, *args: Any, **kwargs: Any) -> None:
        self.searcher.add_evaluated_point(*args, **kwargs)

    def save(self, checkpoint_path: str) -> None:
        self.searcher.save(checkpoint_path)

    def restore(self, checkpoint_path: str) -> None:
        self._drive = None
        self.searcher.restore(checkpoint_path)

    def restore_from_dir(self, checkpoint_dir: str) -> None:
        self._drive = None
        self.searcher.restore_from_dir(checkpoint_dir)

    def _saves_complete_state(self) -> bool:
        return False

    def _set_task(self, task: Task) -> None:
        super()._set_task(task)
        if isinstance(self.searcher, NativeSearcher):
            self.searcher._set_task(task)
