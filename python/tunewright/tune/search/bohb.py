"""The model of BOHB."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from tunewright import _engine
from tunewright._lazy import added_members, lazy_exports
from tunewright.tune.search._library_spaces import from_configuration_space, is_configuration_space
from tunewright.tune.search._model import ModelSearcher


@added_members("to_wrapper")
class TuneBOHB(ModelSearcher):
    """Learns from the results at the budgets that `HyperBandForBOHB` sets.

    Args:
        space: In place of `param_space`: a dict of domains, or a `ConfigurationSpace`.
        bohb_config: The algorithm's options, which may also be given as keywords.
        max_concurrent: The most trials that are live and not paused; 0 sets no limit.

    The other arguments are those of every built-in searcher.
    """

    _name = "bohb"

    def __init__(
        self,
        space: Mapping[Any, Any] | None = None,
        bohb_config: Mapping[str, Any] | None = None,
        metric: str | None = None,
        mode: str | None = None,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        seed: Any = None,
        max_concurrent: int = 0,
        **options: Any,
    ) -> None:
        if max_concurrent < 0:
            raise ValueError(f"max_concurrent must not be negative, but is {max_concurrent}")
        if is_configuration_space(space):
            space = from_configuration_space(space)
        options = {**(bohb_config or {}), **options}
        super().__init__(
            space, metric, mode, points_to_evaluate=points_to_evaluate, seed=seed, **options
        )
        self._max_concurrent = max_concurrent

    @staticmethod
    def convert_search_space(spec: dict[Any, Any]) -> dict[Any, Any]:
        """The space itself, which the constructor takes as it is."""
        return spec

    def _build(self) -> _engine.Source:
        source = self._build_model(_warn_of_missing_budget)
        if not self._max_concurrent:
            return source
        return _engine.limit_concurrency(source, self._max_concurrent, counts_paused=False)


def _warn_of_missing_budget() -> None:
    warnings.warn(
        "TuneBOHB got a result without 'hyperband_info'; it is meant for the scheduler "
        "HyperBandForBOHB",
        stacklevel=1,
    )


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
