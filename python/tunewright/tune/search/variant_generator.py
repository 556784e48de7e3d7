"""Grids, and the expansion of a space into configs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from tunewright import _engine
from tunewright._engine import RecursiveDependencyError
from tunewright._lazy import lazy_exports
from tunewright.tune.search._seed import draw_seed
from tunewright.tune.search._space import Path, leaves, to_space
from tunewright.tune.search.sample import Domain

__all__ = [
    "RecursiveDependencyError",
    "assign_value",
    "count_variants",
    "generate_variants",
    "grid_search",
    "parse_spec_vars",
]


def grid_search(values: Iterable[Any]) -> dict[str, Any]:
    """Every one of the values, in combination with those of the other grids."""
    # An iterator could be read only once.
    return {"grid_search": list(values) if isinstance(values, Iterator) else values}


def generate_variants(
    unresolved_spec: dict[Any, Any], constant_grid_search: bool = False, random_state: Any = None
) -> Iterator[tuple[dict[Path, Any], dict[Any, Any]]]:
    """For each point of the grids: the searched values by path, and the whole config."""
    paths = {"/".join(map(str, path)): path for path, _ in leaves(unresolved_spec)}
    source = _engine.variant_source(
        _engine.SearchSpec(to_space(unresolved_spec)), constant_grid_search
    )
    source.prepare(objectives=[], num_samples=1, seed=draw_seed(random_state))
    for number in itertools.count():
        answer = source.take(number, "")
        if not isinstance(answer, tuple):
            return
        config, varied = answer
        yield {paths.get(key, tuple(key.split("/"))): varied[key] for key in varied}, config


def count_variants(spec: dict[str, Any], presets: list[dict[Any, Any]] | None = None) -> int | None:
    """How many trials an experiment's "config" and "num_samples" give, if that is known."""
    source = _engine.variant_source(
        _engine.SearchSpec(to_space(spec.get("config", {})), presets or [])
    )
    num_samples = spec.get("num_samples", 1)
    source.prepare(objectives=[], num_samples=None if num_samples < 0 else num_samples, seed=0)
    return source.total()


def parse_spec_vars(
    spec: dict[Any, Any],
) -> tuple[list[tuple[Path, Any]], list[tuple[Path, Domain]], list[tuple[Path, Domain]]]:
    """A space's constants, domains and grids, each with its path."""
    constants, domains, grids = [], [], []
    for path, value in leaves(spec):
        if not isinstance(value, Domain):
            constants.append((path, value))
        elif value.is_grid():
            grids.append((path, value))
        else:
            domains.append((path, value))
    return constants, domains, sorted(grids, key=lambda entry: [str(key) for key in entry[0]])


def assign_value(spec: Any, path: Path, value: Any) -> None:
    """Sets the value at a path. A tuple on the way is replaced."""

    def replaced(container: Any, rest: Path) -> Any:
        key = rest[0]
        item = replaced(container[key], rest[1:]) if rest[1:] else value
        if isinstance(container, tuple):
            return (*container[:key], item, *container[key + 1 :])
        container[key] = item
        return container

    replaced(spec, path)


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
