"""Searching with Ax itself."""

from __future__ import annotations

import importlib
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from tunewright._lazy import lazy_exports
from tunewright.tune.search import sample
from tunewright.tune.search._flat_space import FlatSpace, options_of
from tunewright.tune.search._foreign import ForeignSearcher, range_of
from tunewright.tune.search._space import leaves, nested
from tunewright.tune.search._task import as_tuple, objectives_of
from tunewright.tune.search.searcher import _NO_VALUE, Searcher, _value_of

__all__ = ["AxSearch"]

_REQUIREMENT = "'ax-platform<1.4'"  # later releases lack AxClient


class AxSearch(ForeignSearcher):
    """Asks an `AxClient` for each config, and tells it the results.

    Args:
        space: In place of `param_space`: a dict of domains, or Ax's list of parameters.
        metric: The objective, or a list of several.
        mode: "min" or "max", or a list.
        points_to_evaluate: Whole configs that run first.
        parameter_constraints: Such as "x1 + x2 <= 2.0".
        outcome_constraints: Such as "latency <= 20".
        ax_client: One to use. If it has an experiment, that gives all of the above but the points.
        **ax_kwargs: For a new `AxClient`, such as `random_seed`.
    """

    _ax: Any = None

    def __init__(
        self,
        space: dict[Any, Any] | list[dict[str, Any]] | None = None,
        metric: str | Sequence[str] | None = None,
        mode: str | Sequence[str] | None = None,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        parameter_constraints: Sequence[str] | None = None,
        outcome_constraints: Sequence[str] | None = None,
        ax_client: Any = None,
        **ax_kwargs: Any,
    ) -> None:
        super().__init__("ax.service.ax_client", space, metric, mode, requirement=_REQUIREMENT)
        if ax_client is not None and ax_kwargs:
            raise ValueError(f"give {sorted(ax_kwargs)} to ax_client, or leave ax_client out")
        self._ax = ax_client or _new_client(ax_kwargs)
        self._points = list(points_to_evaluate or ())
        self._constraints = {
            "parameter_constraints": list(parameter_constraints or ()),
            "outcome_constraints": list(outcome_constraints or ()),
        }
        self._live: dict[str, int] = {}
        if self._has_experiment():
            self._adopt_experiment()

    @property
    def client(self) -> Any:
        """The `AxClient`, for Ax's own analyses."""
        if not self._has_experiment():
            self._create_experiment()
        return self._ax

    @staticmethod
    def convert_search_space(spec: dict[Any, Any]) -> list[dict[str, Any]]:
        """Ax's parameters for the domains and the constants in a space, by flat key."""
        domains = FlatSpace(spec, "AxSearch").domains
        values = {"/".join(map(str, path)): value for path, value in leaves(spec)}
        return [
            _parameter_for(name, value, has_real_options=True)
            if name in domains
            else {"name": name, "type": "fixed", "value": value}
            for name, value in values.items()
        ]

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        is_taken = super().set_search_properties(metric, mode, config)
        if not self._has_experiment():
            self._create_experiment()
        for point in self._points:
            self._parameters_of(point)
        self._warn_of_unused_points(self._points, spec.get("num_samples", -1))
        return is_taken

    def suggest(self, trial_id: str) -> dict[Any, Any] | str | None:
        from ax.exceptions.core import DataRequiredError, OptimizationComplete
        from ax.exceptions.generation_strategy import MaxParallelismReachedException

        try:
            if self._points:
                parameters, index = self.client.attach_trial(self._parameters_of(self._points[0]))
                del self._points[0]
            elif self._is_exhausted():  # Ax would look for a new config for minutes
                return Searcher.FINISHED
            else:
                parameters, index = self.client.get_next_trial()
        except OptimizationComplete:
            return Searcher.FINISHED
        except (DataRequiredError, MaxParallelismReachedException):
            if not self._live:  # no result could end the wait
                raise
            return None
        self._live[trial_id] = index
        if isinstance(self._space, FlatSpace):
            return self._space.config_of(parameters)
        return nested(parameters, makes_lists=True)

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        if (index := self._live.pop(trial_id, None)) is not None:
            self._finish(index, {} if error else result or {})

    def add_evaluated_point(
        self,
        parameters: dict[Any, Any],
        value: Any,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> None:
        try:
            _, index = self.client.attach_trial(self._parameters_of(parameters))
        except ValueError as problem:
            warnings.warn(f"Ax does not learn from {parameters}: {problem}", stacklevel=2)
            return
        metrics = [metric for metric, _ in self._objectives()]
        self._finish(index, {} if error else dict(zip(metrics, as_tuple(value), strict=False)))

    def _take_space(self, space: Any) -> None:
        if not isinstance(space, list):
            space = FlatSpace(space, "AxSearch")
            space.check_replaces(self._space if self._has_experiment() else None)
        self._space = space

    def _has_experiment(self) -> bool:
        return self._ax is not None and self._ax._experiment is not None

    def _is_exhausted(self) -> bool:
        experiment = self.client.experiment
        free = experiment.search_space.tunable_parameters.values()
        size = math.prod(each.cardinality() for each in free)
        return bool(len(experiment.arms_by_signature) >= size)

    def _create_experiment(self) -> None:
        from ax.service.ax_client import ObjectiveProperties

        objectives = {
            metric: ObjectiveProperties(minimize=mode == "min")
            for metric, mode in self._objectives()
        }
        parameters = self._space
        if isinstance(parameters, FlatSpace):
            parameters = [_parameter_for(*named) for named in parameters.domains.items()]
        if not parameters:
            raise ValueError("AxSearch needs a space, of its own or as param_space")
        self._ax.create_experiment(
            parameters=parameters, objectives=objectives, **self._constraints
        )

    def _adopt_experiment(self) -> None:
        if self._has_own_space or any(self._constraints.values()):
            raise ValueError("ax_client has an experiment, so leave out the space and constraints")
        own = _objectives_in(self._ax.objective)
        metrics, modes = ([*each] if len(own) > 1 else each[0] for each in zip(*own, strict=True))
        if objectives_of(self._metric or metrics, self._mode or modes) != own:
            raise ValueError(f"metric and mode contradict the objective of ax_client, {own}")
        self._metric, self._mode = metrics, modes
        self._space, self._has_own_space = list(self._ax.experiment.parameters), True

    def _parameters_of(self, config: Mapping[Any, Any]) -> dict[str, Any]:
        if isinstance(self._space, FlatSpace):
            return self._space.parameters_of(config)
        names = self.client.experiment.parameters
        found = {name: _value_of(dict(config), name) for name in names}
        if missing := [name for name, value in found.items() if value is _NO_VALUE]:
            raise ValueError(f"the config has no value for {missing}")
        return found

    def _finish(self, index: int, result: dict[str, Any]) -> None:
        client = self.client
        values = {name: _value_of(result, name) for name in client.metric_names}
        finite = {
            name: (float(value), None)
            for name, value in values.items()
            if value is not _NO_VALUE and value is not None and math.isfinite(value)
        }
        needed = client.experiment.optimization_config
        if finite.keys() >= set(getattr(needed, "metric_names", None) or needed.metrics):
            client.complete_trial(index, raw_data=finite)
        else:
            # Ax may propose a failed trial's config again, but never an abandoned one's.
            client.abandon_trial(index, reason="it failed, or a metric is not a finite number")


def _new_client(options: dict[str, Any]) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The `AxClient` class is deprecated")
        module = importlib.import_module("ax.service.ax_client")
        return module.AxClient(**{"verbose_logging": False, **options})


def _objectives_in(objective: Any) -> list[tuple[str, str]]:
    if hasattr(objective, "metric_weights"):
        weights = [weight for _, weight in objective.metric_weights]
    else:  # Ax 1.2 and earlier
        parts = getattr(objective, "objectives", [objective])
        weights = [-1 if part.minimize else 1 for part in parts]
    modes = ["min" if weight < 0 else "max" for weight in weights]
    return list(zip(objective.metric_names, modes, strict=True))


def _parameter_for(name: str, domain: Any, has_real_options: bool = False) -> dict[str, Any]:
    if isinstance(domain, sample.Categorical):
        options = domain.categories if has_real_options else options_of(domain)
        if len(options) == 1:
            return {"name": name, "type": "fixed", "value": options[0]}
        # Ax takes any two options as ordered, and wants ordered numbers sorted.
        are_numbers = all(type(each) in (int, float) for each in options)
        is_ordered = len(options) == 2 or (are_numbers and options is domain.categories)
        order = {"is_ordered": is_ordered, "sort_values": is_ordered and are_numbers}
        return {"name": name, "type": "choice", "values": list(options), **order}
    span = range_of(domain)
    if span.low == span.high:
        return {"name": name, "type": "fixed", "value": span.low}
    return {
        "name": name,
        "type": "range",
        "bounds": [domain.cast(span.low), domain.cast(span.high)],
        "value_type": "int" if span.is_integer else "float",
        "log_scale": span.is_log,
    }


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
