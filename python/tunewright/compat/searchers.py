"""The names in `tune.search` that other libraries' searchers import."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any

from tunewright import _engine
from tunewright._lazy import added_members
from tunewright.tune.search._hosted import source_of
from tunewright.tune.search._wrapper import Wrapper
from tunewright.tune.search.basic_variant import _TRIAL_MAKING, BasicVariantGenerator
from tunewright.tune.search.searcher import _SavesByDirpath

# Searchers fill these in for their own errors and warnings.
UNDEFINED_METRIC_MODE = (
    "{cls} needs a metric and a mode, but has metric={metric} and mode={mode}: give them to it or "
    "to the experiment."
)
UNDEFINED_SEARCH_SPACE = "{cls} needs a search space: give it as `{space}`, or as param_space."
UNRESOLVED_SEARCH_SPACE = (
    "`{par}` of {cls} holds Tune's domains, which are converted. They can also go in param_space."
)


@added_members(
    f"{_TRIAL_MAKING} metric on_trial_complete on_trial_result restore_from_dir save_to_dir "
    "set_search_properties"
)
class SearchAlgorithm(abc.ABC):  # noqa: B024
    """For annotations and `isinstance`. A subclass, which would make trials itself, cannot run."""

    def __new__(cls, *arguments: Any, **keywords: Any) -> SearchAlgorithm:
        raise TypeError(
            f"{cls.__name__}, a SearchAlgorithm, is not supported: derive from "
            "tune.search.Searcher, whose suggest() gives configs"
        )


@added_members(f"{_TRIAL_MAKING} create_trial_if_possible")
class SearchGenerator(_SavesByDirpath, Wrapper):
    """Ray wraps every `Searcher` in one of these. Here it changes nothing."""

    _passes_trial_ids = True

    def _build(self) -> _engine.Source:
        return source_of(self.searcher, self._task, is_wrapped=False)


SearchAlgorithm.register(BasicVariantGenerator)
SearchAlgorithm.register(SearchGenerator)


class _BackwardsCompatibleNumpyRng:
    """A NumPy generator of either kind, or a seed for one, with the methods of the newer kind."""

    def __init__(self, generator_or_seed: Any = None) -> None:
        import numpy

        is_seed = isinstance(generator_or_seed, (int, numpy.integer))
        self._rng = numpy.random.default_rng(generator_or_seed) if is_seed else generator_or_seed

    @property
    def rng(self) -> Any:
        import numpy

        return numpy.random if self._rng is None else self._rng

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        is_renamed = name == "integers" and not hasattr(self.rng, name)
        return getattr(self.rng, "randint" if is_renamed else name)


def validate_warmstart(
    parameter_names: Sequence[str],
    points_to_evaluate: Sequence[Any] | None,
    evaluated_rewards: Sequence[Any] | None,
    validate_point_name_lengths: bool = True,
) -> None:
    """Raises unless each point has a value for each parameter, and a reward if any has."""
    for point in points_to_evaluate or ():
        if not isinstance(point, (dict, list)):
            raise TypeError(f"points_to_evaluate holds dicts or lists, not {point!r}")
        if validate_point_name_lengths and len(point) != len(parameter_names):
            raise ValueError(f"the point {point} is not one value for each of {parameter_names}")
    if evaluated_rewards and len(evaluated_rewards) != len(points_to_evaluate or ()):
        raise ValueError("evaluated_rewards needs one result for each of points_to_evaluate")
