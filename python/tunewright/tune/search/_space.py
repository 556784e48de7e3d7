"""Turns a `param_space`, in any of its spellings, into the engine's space."""

from __future__ import annotations

import math
import random
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tunewright import _engine, _pickling
from tunewright._mappings import from_group, items_of, with_type
from tunewright._objects import accepts, plain_scalar
from tunewright.tune.search import sample
from tunewright.tune.search._config_view import SettledMap, view_of

Path = tuple[Any, ...]

_SCALARS = frozenset({int, float, str, bool, type(None)})
_MAX_DEPTH = 100


def as_dict(param_space: Any) -> dict[Any, Any]:
    """The space as a dict, which the caller must not change."""
    if param_space is None:
        return {}
    if not isinstance(param_space, Mapping) and hasattr(param_space, "to_dict"):
        param_space = param_space.to_dict()
    if not isinstance(param_space, Mapping):
        raise TypeError(f"the search space must be a dict, not a {type(param_space).__name__}")
    return param_space if type(param_space) is dict else dict(param_space)


def as_domain(value: Any) -> sample.Domain | None:
    """The domain that a value stands for, or None for a constant or a container."""
    if isinstance(value, sample.Domain):
        return value
    if isinstance(value, Mapping) and len(items := items_of(value) or {}) == 1:
        if "grid_search" in items:
            return _grid_of(items["grid_search"])
        if isinstance(items.get("eval"), str):
            return sample.Function(_evaluator_of(items["eval"]))
    if isinstance(value, types.FunctionType):
        code = value.__code__
        if code.co_argcount == 1 and code.co_varnames[0] == "spec":
            return sample.Function(value)
    return None


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every domain and every constant beside one, by path. Domains are not entered."""
    domain = as_domain(value) if path else None
    if domain is not None:
        yield path, domain
    elif (items := items_of(value)) is not None and (items or not path):
        _check_depth(len(path))
        for key, item in items.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, (list, tuple)) and has_domains(value):
        for index, item in enumerate(value):
            yield from leaves(item, (*path, index))
    else:
        yield path, value


def has_domains(value: Any, depth: int = 0) -> bool:
    """Whether there is anything to search, at any depth."""
    if type(value) in _SCALARS:
        return False
    if as_domain(value) is not None:
        return True
    _check_depth(depth)
    items = value if isinstance(value, (list, tuple)) else (items_of(value) or {}).values()
    return any(has_domains(item, depth + 1) for item in items)


def typed_like(mapping: Any, items: dict[Any, Any]) -> dict[Any, Any]:
    """Items for the engine, which come back in the type of `mapping`. That may hold domains."""
    if type(mapping) in (dict, SettledMap):
        return items
    # A conditional key may be absent from a config, so it cannot carry the type.
    conditions = {key: getattr(part, "_condition", None) for key, part in mapping.items()}
    carriers = [key for key in items if not conditions.get(key)]
    if not carriers:
        return items
    return with_type(items, carriers[0], mapping, omit=lambda part: isinstance(part, sample.Domain))


def copy_containers(value: Any, depth: int = 0) -> Any:
    """A copy of the plain dicts and lists, which shares all that they hold."""
    _check_depth(depth)
    if type(value) is dict:
        return {key: copy_containers(item, depth + 1) for key, item in value.items()}
    if type(value) is list and has_domains(value):
        return [copy_containers(item, depth + 1) for item in value]
    return value


def merge(base: dict[Any, Any], changes: Mapping[Any, Any]) -> dict[Any, Any]:
    """`changes` over `base`, in new dicts. A domain is replaced whole."""
    merged = dict(base)
    for key, value in changes.items():
        old = merged.get(key)
        own, new = items_of(old), items_of(value)
        if own is None or new is None or (as_domain(old), as_domain(value)) != (None, None):
            merged[key] = value
        elif type(old) is dict:
            merged[key] = merge(own, new)
        else:
            merged[key] = from_group(typed_like(old, merge(own, new)))
    return merged


def nested(
    flat: Mapping[Any, Any],
    into: dict[Any, Any] | None = None,
    delimiter: str = "/",
    makes_lists: bool = False,
) -> dict[Any, Any]:
    """Values by flat key, as nested dicts. With `makes_lists`, the keys 0, 1, 2... give a list."""
    config = {} if into is None else into
    for key, value in flat.items():
        *parents, last = key.split(delimiter) if isinstance(key, str) else [key]
        place = config
        for parent in parents:
            place = place.setdefault(parent, {})
            if not isinstance(place, dict):
                raise TypeError(f"the key {key!r} lies below {parent!r}, which has a value")
        place[last] = value
    return _with_lists(config) if makes_lists else config


def _with_lists(value: Any) -> Any:
    if type(value) is not dict or not value:
        return value
    items = {key: _with_lists(item) for key, item in value.items()}
    places = [str(place) for place in range(len(items))]
    return [items[place] for place in places] if items.keys() == set(places) else items


def to_space(value: Any) -> _engine.Space:
    """The engine's form of a domain, a constant or a container of them."""
    writer = _SpaceEncoder()
    return _engine.Space(writer.describe(value, 0), writer.functions)


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise ValueError(f"the space is nested more than {_MAX_DEPTH} deep, or contains itself")


def _grid_of(values: Any) -> sample.Categorical:
    try:
        return sample.Categorical(values).grid()
    except TypeError:
        raise TypeError(f"grid_search() needs a list of values, not {values!r}") from None


def _evaluator_of(expression: str) -> Callable[[Any], Any]:
    code = compile(expression, "<eval in the search space>", "eval")

    def evaluate(spec: Any) -> Any:
        scope = {"spec": spec, "random": random}
        if "np" in expression:
            import numpy

            scope["np"] = numpy
        return eval(code, scope)

    return evaluate


def _fingerprints_of(choice: sample.Categorical) -> list[str | None] | None:
    """By these a resume recognises the options that hold objects. None if no option does."""
    fingerprints = [
        _pickling.fingerprint(option, max_bytes=math.inf) if _holds_objects(option) else None
        for option in choice.categories
    ]
    return fingerprints if any(fingerprints) else None


def _holds_objects(value: Any) -> bool:
    if type(value) in (dict, list, tuple):
        return any(map(_holds_objects, value.values() if type(value) is dict else value))
    return type(plain_scalar(value)) not in _SCALARS and as_domain(value) is None


def _is_native(domain: sample.Domain) -> bool:
    """Whether the engine can draw from the domain, as no subclass overrides `sample`."""
    sampler = domain.get_sampler()
    samplers = [sampler, sampler.sampler] if isinstance(sampler, sample.Quantized) else [sampler]
    return type(domain).sample is sample.Domain.sample and all(
        type(each).sample is sample.Sampler.sample for each in samplers
    )


class _SpaceEncoder:
    """Writes the description that the engine's `Space` reads. Functions go by number."""

    def __init__(self) -> None:
        self.functions: list[Callable[[_engine.PartialConfig], _engine.Space]] = []

    def describe(self, value: Any, depth: int) -> Any:
        if type(value) in _SCALARS:
            return value
        _check_depth(depth)
        domain = as_domain(value)
        if domain is not None:
            plain = domain._with_default_in(self._describe_domain(domain, depth))
            if domain._condition is None:
                return plain
            parent, values = domain._condition
            return {"$": "when", "parent": parent, "values": list(values), "space": plain}
        # An instance of a container subclass is kept as it is, unless it holds domains.
        if type(value) not in (dict, SettledMap, list, tuple) and not has_domains(value):
            return {"$": "constant", "value": value} if isinstance(value, Mapping) else value
        if (parts := items_of(value)) is not None:
            fields = typed_like(value, {k: self.describe(v, depth + 1) for k, v in parts.items()})
            return {"$": "map", "fields": fields} if "$" in parts else fields
        items = [self.describe(item, depth + 1) for item in value]
        return tuple(items) if isinstance(value, tuple) else items

    def _describe_domain(self, domain: sample.Domain, depth: int) -> dict[str, Any]:
        if _is_native(domain):
            if isinstance(domain, sample._Range):
                return domain._describe(domain.get_sampler())
            if isinstance(domain, sample.Categorical):
                options = [self.describe(option, depth + 1) for option in domain.categories]
                kind = "grid" if domain.is_grid() else "choice"
                return {"$": kind, "values": options, "fingerprints": _fingerprints_of(domain)}
            if isinstance(domain, sample.Function):
                return self._describe_function(domain.func)
        return self._describe_function(domain.sample)

    def _describe_function(self, function: Callable[..., Any]) -> dict[str, Any]:
        if accepts(function, None):
            self.functions.append(lambda config: to_space(function(view_of(config))))
        else:
            self.functions.append(lambda config: to_space(function()))
        return {"$": "function", "number": len(self.functions) - 1}
