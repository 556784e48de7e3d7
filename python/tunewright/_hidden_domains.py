"""Finds domains inside objects that are passed to trials whole, and so are never searched."""

from __future__ import annotations

import gc
import types
import warnings
from collections import deque
from collections.abc import Collection
from typing import Any

_OWN_DOMAINS = "tunewright.tune.search.sample"
# The modules in which other libraries define their domains.
_FOREIGN_DOMAINS = {
    "ConfigSpace": "ConfigSpace.",
    "Hyperopt": "hyperopt.pyll.",
    "Nevergrad": "nevergrad.parametrization.",
    "Optuna": "optuna.distributions",
    "Ray": "ray.tune.search.sample",
    "SciPy": "scipy.stats._distn_infrastructure",
    "scikit-optimize": "skopt.space.",
}
_NEVER_ENTERED = (str, bytes, int, float, type, types.ModuleType, types.FunctionType)
_MAX_VISITS = 2000  # an object may be a whole model or data set


def warn_of_hidden_domain(value: Any, place: str) -> None:
    """Warns if the value is one of Tunewright's domains, or refers to one."""
    queue, seen = deque([value]), {id(value)}
    while queue:
        item = queue.popleft()
        if any(each.__module__ == _OWN_DOMAINS for each in type(item).__mro__):
            where = "is" if item is value else f"is a {type(value).__name__} that holds"
            warnings.warn(
                f"{place} {where} a domain, which is not searched: trials get the domain itself. "
                "Only domains in the search space's dicts, lists and tuples are searched",
                stacklevel=2,
            )
            return
        is_huge = type(item) in (list, tuple, dict, set) and len(item) > _MAX_VISITS
        if not is_huge and not issubclass(type(item), _NEVER_ENTERED):
            parts = [each for each in gc.get_referents(item) if id(each) not in seen]
            parts = parts[: max(0, _MAX_VISITS - len(seen))]
            seen.update(map(id, parts))
            queue.extend(parts)


def warn_of_foreign_domain(value: Any, place: str, understood: Collection[str]) -> None:
    """Warns if the value is a domain of another library than those that the searcher reads."""
    for library, module in _FOREIGN_DOMAINS.items():
        if type(value).__module__.startswith(module) and library not in understood:
            warnings.warn(
                f"{place} is a distribution of {library}, which is not searched: trials get the "
                "object itself. Use a domain such as tune.uniform, or tune.sample_from",
                stacklevel=2,
            )
