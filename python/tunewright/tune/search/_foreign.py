"""What the wrappers of other libraries' searchers share."""

from __future__ import annotations

import importlib
import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from tunewright.tune.search import sample
from tunewright.tune.search._space import has_domains, leaves
from tunewright.tune.search._task import Objectives, objectives_of
from tunewright.tune.search.searcher import Searcher


class ForeignSearcher(Searcher):
    """Takes its space from its constructor or from the experiment. Its state is its attributes."""

    _space: Any = None
    _has_own_space = False

    def __init__(
        self, package: str, space: Any, metric: Any, mode: Any, requirement: str | None = None
    ) -> None:
        try:
            importlib.import_module(package)
        except ModuleNotFoundError as error:
            raise ImportError(
                f"{type(self).__name__} needs a package: pip install {requirement or package}. "
                "TPESearch is built in"
            ) from error
        objectives_of(metric, mode)
        super().__init__(metric, mode)
        if space:
            self._take_space(space)
            self._has_own_space = True

    def set_search_properties(
        self, metric: Any, mode: Any, config: dict[Any, Any], **spec: Any
    ) -> bool:
        super().set_search_properties(metric, mode, config)
        if not self._has_own_space and (self._space is None or has_domains(config)):
            self._take_space(config)
        self._objectives()
        return not self._has_own_space

    def get_state(self) -> dict[str, Any]:
        return dict(vars(self))

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def _take_space(self, space: Any) -> None:
        self._space = space

    def _warn_of_unused_points(self, points: Sequence[Any], num_samples: int) -> None:
        if 0 <= num_samples < len(points):
            warnings.warn(
                f"only {num_samples} of the {len(points)} points_to_evaluate run, because each "
                "uses one sample",
                stacklevel=2,
            )

    def _objectives(self) -> Objectives:
        objectives = objectives_of(self._metric, self._mode)
        if not objectives:
            raise ValueError(f"{type(self).__name__} needs a metric and a mode")
        if self._space is None:
            raise ValueError(f"{type(self).__name__} needs a space, of its own or as param_space")
        return objectives

    def _scores_in(self, result: Mapping[str, Any] | None) -> list[float] | None:
        """None if an objective is missing or NaN."""
        scores = [(result or {}).get(metric) for metric, _ in self._objectives()]
        return as_scores(scores)


def warn_of_unknown_keys(point: Mapping[Any, Any], known: Collection[Any]) -> None:
    # A flat key may name a nested parameter.
    if unknown := [
        key for key in point if key not in known and str(key).split("/")[0] not in known
    ]:
        warnings.warn(
            f"points_to_evaluate: {unknown} are ignored, because the search space lacks them",
            stacklevel=2,
        )


def as_scores(values: Any) -> list[float] | None:
    values = values if isinstance(values, (list, tuple)) else [values]
    if any(value is None or math.isnan(value) for value in values):
        return None
    return [float(value) for value in values]


class Range(NamedTuple):
    """A numeric domain. Both bounds are values that it can have."""

    low: float
    high: float
    step: float | None
    is_integer: bool
    sampler: sample.Sampler

    @property
    def is_log(self) -> bool:
        return isinstance(self.sampler, sample.LogUniform)

    def snap(self, drawn: float) -> float:
        """The nearest value of the domain."""
        if self.step is not None:
            drawn = round(drawn / self.step) * self.step
        drawn = min(max(drawn, self.low), self.high)
        return int(drawn) if self.is_integer else float(drawn)


def range_of(domain: sample.Float | sample.Integer) -> Range:
    sampler, step = domain.get_sampler(), None
    if isinstance(sampler, sample.Quantized):
        step, sampler = sampler.q, sampler.sampler
    if isinstance(domain, sample.Float):
        return Range(domain.lower, domain.upper, step, False, sampler)
    step = int(step or 1)
    high = domain.upper - 1 if step == 1 else domain.upper // step * step
    return Range(int(-(-domain.lower // step) * step), int(high), step, True, sampler)


def check_domains(space: Any, searcher: str, *, takes_normal: bool, prefix: str = "") -> None:
    """Refuses what the library cannot search."""
    for path, value in leaves({"": space}):
        if not isinstance(value, sample.Domain):
            continue
        key = prefix + "/".join(map(str, path[1:]))
        if kind := _unsupported_kind(value, takes_normal):
            raise ValueError(
                f"{searcher} cannot search {kind} at '{key}'; the built-in searchers can"
            )
        if isinstance(value, sample.Categorical):
            check_domains(value.categories, searcher, takes_normal=takes_normal, prefix=f"{key}/")


def _unsupported_kind(domain: sample.Domain, takes_normal: bool) -> str | None:
    if domain._condition is not None:
        return "a domain with when()"
    if domain.is_grid():
        return "grid_search"
    if isinstance(domain, sample.Categorical):
        return None
    if not isinstance(domain, (sample.Float, sample.Integer)):
        return "sample_from"
    known = (sample.Uniform, sample.LogUniform, *([sample.Normal] if takes_normal else []))
    sampler = range_of(domain).sampler
    is_overridden = type(sampler).sample is not sample.Sampler.sample
    return None if isinstance(sampler, known) and not is_overridden else f"a {sampler} distribution"


def index_of(value: Any, options: list[Any]) -> int | None:
    """Where a constant is among the options. One of the same type wins, since 1 == True."""
    equal = [index for index, option in enumerate(options) if _is_equal(option, value)]
    alike = [index for index in equal if type(options[index]) is type(value)]
    return next(iter(alike or equal), None)


def _is_equal(left: Any, right: Any) -> bool:
    try:
        return left is right or bool(left == right)
    except (TypeError, ValueError):  # arrays
        return False
