"""The base of the built-in searchers that learn from results."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from tunewright import _engine
from tunewright.tune.search._native import NativeSearcher
from tunewright.tune.search._space import as_dict, has_domains, merge, to_space
from tunewright.tune.search._task import BARE_METRIC, Task, as_tuple, objectives_of
from tunewright.tune.search.searcher import _NO_VALUE, _value_of


class _Evaluated(NamedTuple):
    config: dict[Any, Any]
    result: Any  # a dict, or the objectives' values while their names may be unknown
    outcome: str = "completed"
    violations: Sequence[float] = ()
    experiment: int = 0  # above 0, it is of a warm start's experiment, whose data may be other


class ModelSearcher(NativeSearcher):
    """A searcher of the engine's registry.

    Args:
        space: The search space, unless the experiment's `param_space` holds it.
        metric: The objective, or a list of them, unless the experiment names it.
        mode: "min" or "max", or a list of them.
        points_to_evaluate: Partial configs that run first. Each uses up one sample.
        warm_start: What to learn from before the first trial: an experiment's path or its
            results, or a list of such and of (config, value) pairs. An experiment may have run on
            other data; a pair must be of this very objective.
        seed: A seed or a NumPy generator. `random_state` is another name for it.
        allow_repeats: Go on in a finite space once every config has been tried.
        **options: The algorithm's own.
    """

    _name: ClassVar[str]
    _source: _engine.ModelSource | None = None
    _recent: Sequence[Any] = ()  # holds the source's history in a pickled or copied searcher

    def __init__(
        self,
        space: Mapping[Any, Any] | None = None,
        metric: str | Sequence[str] | None = None,
        mode: str | Sequence[str] | None = None,
        *,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        warm_start: Any = None,
        seed: Any = None,
        random_state: Any = None,
        allow_repeats: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(metric, mode)
        if seed is not None and random_state is not None:
            raise ValueError("give seed or random_state, not both")
        objectives_of(metric, mode)
        _engine.describe_searcher(self._name, options)
        self._space = as_dict(space) or None  # libraries read None as "it has no space"
        self._points_to_evaluate = as_tuple(points_to_evaluate)
        self._random_state = random_state if seed is None else seed
        self._allow_repeats = allow_repeats
        self._options = options
        self._earlier: list[_Evaluated] = []
        for number, item in enumerate(warm_start if isinstance(warm_start, list) else [warm_start]):
            self._learn_from(item, experiment=number + 1)
        if self._earlier and self._name == "sobol":
            warnings.warn("the warm start has no effect: SobolSearch does not learn", stacklevel=2)

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        if has_domains(self._space) and has_domains(config):
            return False
        return super().set_search_properties(metric, mode, config)

    def add_evaluated_point(
        self,
        parameters: dict[Any, Any],
        value: Any,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> None:
        outcome = "failed" if error else "stopped" if pruned else "completed"
        if value is None and intermediate_values:
            value = intermediate_values[-1]
        trial = _Evaluated(parameters, value, outcome)
        if self._drive is not None:
            self._ensure_source()
        if self._source is None:
            self._earlier.append(trial)
        else:
            self._source.add_evaluated(self._with_names(trial))

    def restore_from_dir(self, checkpoint_dir: str) -> None:
        """Learns from the experiment in that folder, or restores what `save_to_dir` left there."""
        if _engine.has_store(os.path.expanduser(checkpoint_dir)):
            self._learn_from(checkpoint_dir)
        else:
            super().restore_from_dir(checkpoint_dir)

    def __getstate__(self) -> dict[str, Any]:
        history = {"_source": None, "_recent": self._history(), "_earlier": list(self._earlier)}
        return {**super().__getstate__(), **history}

    def _learn_from(self, item: Any, experiment: int = 0) -> None:
        path = getattr(item, "experiment_path", item)
        if isinstance(path, (str, os.PathLike)):
            trials = _engine.read_evaluated(os.path.expanduser(path))
            self._earlier += [
                _Evaluated(*trial)._replace(experiment=experiment) for trial in trials
            ]
        elif isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], dict):
            self._earlier.append(_Evaluated(*item))
        elif item is not None:
            raise TypeError(
                "warm_start takes experiments' paths, their results and (config, value) pairs, "
                f"not {item!r}"
            )

    def _history(self) -> Sequence[Any]:
        return self._recent if self._source is None else self._source.history()

    def _set_task(self, task: Task) -> None:
        # A resumed experiment replays its own trials, so they must not be added as a warm start.
        if task.experiment_path is None or task.experiment_path != self._task.experiment_path:
            self._earlier += [_Evaluated(*trial) for trial in self._history()]
        self._source, self._recent = None, ()
        super()._set_task(task)

    def _with_names(self, trial: _Evaluated) -> _Evaluated:
        if isinstance(trial.result, Mapping):
            return trial
        metrics, values = as_tuple(self.metric or BARE_METRIC), as_tuple(trial.result)
        if values and len(values) != len(metrics):
            raise ValueError(f"{trial.result!r} is not one value for each of {list(metrics)}")
        return trial._replace(result=dict(zip(metrics, values, strict=False)))

    def _build(self) -> _engine.Source:
        return self._build_model(None)

    def _build_model(self, on_missing_budget: Callable[[], None] | None) -> _engine.Source:
        if self.metric and not self.mode:
            raise ValueError(f"{type(self).__name__} needs a mode, 'min' or 'max', for its metric")
        task = self._task
        space = to_space(merge(task.param_space, self._space or {}))
        self._source = _engine.model_source(
            _engine.SearchSpec(
                space, self._points_to_evaluate, task.constraints, task.result_constraints
            ),
            self._name,
            self._options,
            bool(self._allow_repeats),
            on_missing_budget,
        )
        self._apply_warm_start(self._source)
        return self._source

    def _apply_warm_start(self, source: _engine.ModelSource) -> None:
        metrics = as_tuple(self.metric or BARE_METRIC)
        useful = 0
        for trial in map(self._with_names, self._earlier):
            teaches = trial.outcome == "failed" or _value_of(trial.result, metrics) is not _NO_VALUE
            useful += source.add_evaluated(trial) and teaches
        if self._earlier and not useful:
            warnings.warn(
                f"{type(self).__name__} learns from none of the {len(self._earlier)} trials of its "
                f"warm start: each lies outside the search space or lacks {', '.join(metrics)}",
                stacklevel=1,
            )
