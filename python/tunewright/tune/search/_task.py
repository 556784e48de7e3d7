"""The search problem that an experiment gives its searcher."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

BARE_METRIC = "_metric"

Constraint = str | Callable[[dict[Any, Any]], Any]
Objectives = list[tuple[str, str]]


class Task(NamedTuple):
    """The space and its constraints. `experiment_path` is None outside a run."""

    param_space: dict[Any, Any]
    constraints: tuple[Constraint, ...] = ()
    result_constraints: tuple[str, ...] = ()
    experiment_path: str | None = None


def as_tuple(items: Any) -> tuple[Any, ...]:
    """Nothing, one item or several as a tuple."""
    if items is None:
        return ()
    return tuple(items) if isinstance(items, Sequence) and not isinstance(items, str) else (items,)


def objectives_of(metric: Any, mode: Any) -> Objectives:
    """Pairs metrics with modes. Without a mode there is no objective; one mode serves all."""
    metrics, modes = as_tuple(metric), as_tuple(mode)
    for each in modes:
        if each not in ("min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', not {each!r}")
    if not all(isinstance(each, str) for each in metrics):
        raise TypeError(f"metric must be a name or a list of names, not {metric!r}")
    if not modes:
        return []
    metrics = metrics or (BARE_METRIC,)
    if isinstance(mode, str):
        modes *= len(metrics)
    if len(metrics) != len(modes):
        raise ValueError(f"each metric needs one mode, but metric={metric!r} and mode={mode!r}")
    return list(zip(metrics, modes, strict=True))
