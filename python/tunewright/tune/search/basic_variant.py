"""Random and grid search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tunewright import _engine
from tunewright._lazy import added_members
from tunewright.tune.search._native import NativeSearcher
from tunewright.tune.search._space import to_space
from tunewright.tune.search._task import as_tuple
from tunewright.tune.search.searcher import _SavesByDirpath

# The members with which Ray's class makes trials. Here the engine makes them.
_TRIAL_MAKING = (
    "add_configurations has_checkpoint is_finished next_trial set_finished total_samples"
)


@added_members(_TRIAL_MAKING)
class BasicVariantGenerator(_SavesByDirpath, NativeSearcher):
    """The default search: each of `num_samples` walks through every grid and draws the rest.

    Args:
        points_to_evaluate: Partial configs that run first. Each uses up one sample.
        max_concurrent: The most trials that are live at once; 0 sets no limit.
        constant_grid_search: Keep the random values the same during a walk through the grids.
        random_state: A seed or a NumPy generator.
    """

    def __init__(
        self,
        points_to_evaluate: Sequence[dict[Any, Any]] | None = None,
        max_concurrent: int = 0,
        constant_grid_search: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__()
        if max_concurrent < 0:
            raise ValueError(f"max_concurrent must not be negative, but is {max_concurrent}")
        self.max_concurrent = max_concurrent
        self._points_to_evaluate = as_tuple(points_to_evaluate)
        self._constant_grid_search = constant_grid_search
        self._random_state = random_state

    def _build(self) -> _engine.Source:
        task = self._task
        space = to_space(task.param_space)
        search = _engine.SearchSpec(
            space, self._points_to_evaluate, task.constraints, task.result_constraints
        )
        return _engine.variant_source(search, bool(self._constant_grid_search))
