"""Searching with Hyperopt itself."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from tunewright._lazy import lazy_exports
from tunewright.tune.search import _hyperopt_space as graphs
from tunewright.tune.search._foreign import (
    ForeignSearcher,
    as_scores,
    check_domains,
    warn_of_unknown_keys,
)
from tunewright.tune.search._space import has_domains
from tunewright.tune.search._task import Objectives

__all__ = ["HyperOptSearch"]

_INITIAL_POINTS = 20


class HyperOptSearch(ForeignSearcher):
    """Asks Hyperopt's TPE for each config.

    Args:
        space: In place of `param_space`: a dict of domains or of `hyperopt.hp` expressions.
        metric: The objective.
        mode: "min" or "max".
        points_to_evaluate: Configs that run first. What they leave out is drawn at random.
        n_initial_points: How many configs are drawn at random before TPE begins.
        random_state_seed: The seed.
        gamma: Steers how many trials count as good.
        max_concurrent: The most trials that are live at once.
        reward_attr: A metric to maximise, in place of `metric` and `mode`.
    """

    _libraries = ("Hyperopt",)

    def __init__(
        self,
        space: Any = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        n_initial_points: int = _INITIAL_POINTS,
        random_state_seed: int | None = None,
        gamma: float = 0.25,
        max_concurrent: int | None = None,
        reward_attr: str | None = None,
    ) -> None:
        if reward_attr is not None:
            metric, mode = reward_attr, "max"
        super().__init__("hyperopt", None, metric, mode)
        import hyperopt
        import numpy

        if space is not None and space != {}:
            self._take_space(space)
            self._has_own_space = True
        self._points = list(points_to_evaluate or ())
        self._options = {"n_startup_jobs": n_initial_points, "gamma": gamma, "verbose": False}
        self._max_concurrent = max_concurrent
        self._generator = numpy.random.default_rng(random_state_seed)
        self._hpopt_trials = hyperopt.Trials()
        self._live: dict[str, dict[str, Any]] = {}

    @property
    def trials(self) -> Any:
        """The `hyperopt.Trials`, for Hyperopt's own plots. Maximised scores are negated in it."""
        return self._hpopt_trials

    @staticmethod
    def convert_search_space(spec: dict[Any, Any], prefix: str = "") -> dict[Any, Any]:
        """Hyperopt's expressions for the entries of a space that hold domains."""
        check_domains(spec, "HyperOptSearch", takes_normal=True)
        searched = {key: part for key, part in spec.items() if has_domains(part)}
        start = f"{prefix}/" if prefix else ""
        return {key: graphs.to_graph(part, f"{start}{key}") for key, part in searched.items()}

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        is_taken = super().set_search_properties(metric, mode, config)
        for point in self._points:
            graphs.locate_config(self._space, point)
            known = {*(graphs._parts_of(self._space) or point), *self._domain.params}
            warn_of_unknown_keys(point, {*known, *(config or ())})
        num_samples, initial = spec.get("num_samples", -1), self._options["n_startup_jobs"]
        self._warn_of_unused_points(self._points, num_samples)
        if initial != _INITIAL_POINTS and 0 < num_samples <= initial - len(self._hpopt_trials):
            warnings.warn(
                f"HyperOptSearch only draws at random: n_initial_points={initial} covers all "
                f"{num_samples} samples",
                stacklevel=2,
            )
        return is_taken

    def suggest(self, trial_id: str) -> dict[Any, Any] | None:
        import hyperopt

        self._objectives()
        if self._max_concurrent and len(self._live) >= self._max_concurrent:
            return None
        if self._points or not self._domain.params:
            given = graphs.locate_config(self._space, self._points.pop(0) if self._points else {})
            assignment = graphs.complete(self._space, given, self._generator)
        else:
            assignment = self._ask()
        self._live[trial_id] = self._insert(assignment)
        config = hyperopt.space_eval(self._space, assignment)
        if not isinstance(config, dict):
            raise TypeError(f"the space of HyperOptSearch must give a dict, not {config!r}")
        return config

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        if (document := self._live.pop(trial_id, None)) is not None:
            self._finish(document, None if error else self._scores_in(result))

    def add_evaluated_point(
        self,
        parameters: dict[Any, Any],
        value: Any,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> None:
        self._objectives()
        try:
            assignment = graphs.complete(self._space, graphs.locate_config(self._space, parameters))
        except ValueError as problem:
            warnings.warn(f"Hyperopt does not learn from {parameters}: {problem}", stacklevel=2)
            return
        self._finish(self._insert(assignment), None if error else as_scores(value))

    def _take_space(self, space: Any) -> None:
        import hyperopt

        check_domains(space, "HyperOptSearch", takes_normal=True)
        self._space = graphs.to_graph(space, "")
        self._domain = hyperopt.Domain(None, self._space)

    def _objectives(self) -> Objectives:
        objectives = super()._objectives()
        if len(objectives) > 1:
            raise ValueError("HyperOptSearch takes one objective; NSGA2Search takes several")
        return objectives

    def _ask(self) -> graphs.Assignment:
        import hyperopt

        seed = int(self._generator.integers(2**31 - 1))
        numbers = [len(self._hpopt_trials._dynamic_trials)]
        (document,) = hyperopt.tpe.suggest(
            numbers, self._domain, self._hpopt_trials, seed, **self._options
        )
        return {label: drawn[0] for label, drawn in document["misc"]["vals"].items() if len(drawn)}

    def _insert(self, assignment: graphs.Assignment) -> dict[str, Any]:
        import hyperopt

        trials = self._hpopt_trials
        (number,) = trials.new_trial_ids(1)
        labels = self._domain.params
        misc = {
            "tid": number,
            "cmd": self._domain.cmd,
            "workdir": None,
            "idxs": {label: [number] if label in assignment else [] for label in labels},
            "vals": {label: [assignment[label]] if label in assignment else [] for label in labels},
        }
        (document,) = trials.new_trial_docs([number], [None], [self._domain.new_result()], [misc])
        document["state"] = hyperopt.JOB_STATE_RUNNING
        trials.insert_trial_doc(document)
        trials.refresh()
        stored: dict[str, Any] = trials.trials[-1]
        return stored

    def _finish(self, document: dict[str, Any], scores: list[float] | None) -> None:
        import hyperopt

        if scores is None:
            document.update(state=hyperopt.JOB_STATE_ERROR, result={"status": hyperopt.STATUS_FAIL})
        else:
            ((_, mode),) = self._objectives()
            result = {
                "status": hyperopt.STATUS_OK,
                "loss": -scores[0] if mode == "max" else scores[0],
            }
            document.update(state=hyperopt.JOB_STATE_DONE, result=result)
        self._hpopt_trials.refresh()


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
