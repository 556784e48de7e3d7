"""Other libraries' search spaces as Tunewright's domains. None of the libraries is imported."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from tunewright.tune.search import sample
from tunewright.tune.search._space import as_domain, nested

# ZOOpt's ValueType.
_DISCRETE, _CONTINUOUS, _GRID = 0, 1, 2


def translate(space: Mapping[Any, Any], domain_for: Callable[[Any], Any]) -> dict[Any, Any]:
    """Translates each entry that is no domain already. A flat key stands for a path."""
    translated = {}
    for name, entry in space.items():
        if as_domain(entry) is not None:
            translated[name] = entry
        elif type(entry) is dict:
            translated[name] = translate(entry, domain_for)
        else:
            try:
                translated[name] = domain_for(entry)
            except (TypeError, ValueError) as error:
                raise ValueError(f"'{name}' in the space cannot be searched: {error}") from error
    return nested(translated)


def from_bayesopt(entry: Any) -> Any:
    """Two bounds, between which all floats count."""
    if not isinstance(entry, (list, tuple)):
        return entry
    low, high = entry
    return _between(low, high, is_integer=False)


def from_skopt(entry: Any) -> Any:
    """A `Dimension`, a list of options, or a tuple of two bounds and perhaps a prior."""
    if hasattr(entry, "categories"):
        if entry.prior is not None:
            raise ValueError("its options have a prior")
        return sample.choice(entry.categories)
    if hasattr(entry, "low"):
        is_integer = type(entry).__name__ == "Integer"
        return _between(entry.low, entry.high, is_integer, entry.prior == "log-uniform")
    if not isinstance(entry, (list, tuple)):
        return entry
    bounds, prior = entry[:2], entry[2:3]
    are_numbers = len(bounds) == 2 and all(map(_is_number, bounds))
    has_prior = bool(prior) and prior[0] in ("uniform", "log-uniform")
    # Like scikit-optimize, this reads a list of two numbers as bounds too.
    if not are_numbers or not (has_prior or len(entry) == 2):
        return sample.choice(entry)
    is_integer = all(isinstance(bound, numbers.Integral) for bound in bounds)
    return _between(bounds[0], bounds[1], is_integer, has_prior and prior[0] == "log-uniform")


def from_zoopt(entry: Any) -> Any:
    """A tuple that starts with the kind, and the bounds or options."""
    if not isinstance(entry, tuple):
        return entry
    kind, values = entry[:2]
    if kind == _GRID:
        return sample.choice(values)
    if kind not in (_CONTINUOUS, _DISCRETE):
        raise ValueError(f"{kind!r} is no ValueType")
    low, high = values
    return _between(low, high, is_integer=kind == _DISCRETE)


def from_design_space(space: Any) -> dict[Any, Any]:
    """HEBO's `DesignSpace`."""
    entries = {entry["name"]: [entry] for entry in space.para_config}
    return translate(entries, lambda boxed: _from_hebo(boxed[0]))


def _from_hebo(entry: dict[str, Any]) -> sample.Domain:
    kind = entry["type"]
    if kind in ("bool", "cat"):
        return sample.choice(entry["categories"] if kind == "cat" else [False, True])
    low, high = entry["lb"], entry["ub"]
    if kind == "step_int":
        return sample.choice(range(round(low), round(high) + 1, round(entry["step"])))
    if kind == "int_exponent":
        first, last = (round(math.log(bound, entry["base"])) for bound in (low, high))
        return sample.choice([entry["base"] ** power for power in range(first, last + 1)])
    if kind not in ("num", "int", "pow", "pow_int"):
        raise ValueError(f"its type is {kind!r}")
    return _between(low, high, kind.endswith("int"), kind.startswith("pow"))


def is_configuration_space(space: Any) -> bool:
    return type(space).__module__.startswith("ConfigSpace.")


def from_configuration_space(space: Any) -> dict[Any, Any]:
    """ConfigSpace's `ConfigurationSpace`."""
    if space.conditions or space.forbidden_clauses:
        raise ValueError(
            "a ConfigurationSpace's conditions and forbidden clauses are not supported: use "
            "domains with when(), and constraints"
        )
    return translate(dict(space), _from_hyperparameter)


def _from_hyperparameter(entry: Any) -> Any:
    kind = type(entry).__name__.removesuffix("Hyperparameter")
    if kind == "Constant":
        return entry.value
    if kind == "Ordinal" or (kind == "Categorical" and len(set(entry.probabilities)) == 1):
        return sample.choice(entry.sequence if kind == "Ordinal" else entry.choices)
    if kind not in ("UniformFloat", "UniformInteger"):
        raise ValueError("its values are not equally likely")
    return _between(entry.lower, entry.upper, kind == "UniformInteger", entry.log)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _between(low: Any, high: Any, is_integer: bool, is_log: bool = False) -> sample.Domain:
    """Both bounds are included."""
    if is_integer:
        return (sample.lograndint if is_log else sample.randint)(int(low), int(high) + 1)
    return (sample.loguniform if is_log else sample.uniform)(float(low), float(high))
