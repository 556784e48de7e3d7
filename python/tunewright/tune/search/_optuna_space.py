"""Each form of space that `OptunaSearch` takes, as a function of an Optuna trial."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tunewright.tune.search import sample
from tunewright.tune.search._foreign import check_domains, index_of, range_of
from tunewright.tune.search._space import as_domain, has_domains, leaves, nested

_PLAIN = (type(None), bool, int, float, str)


class DefinedByRun:
    """A function that calls the trial's `suggest_` methods, and may return further constants."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def config_for(self, trial: Any) -> dict[Any, Any]:
        constants = self._function(trial)
        if constants is not None and not isinstance(constants, dict):
            raise TypeError(
                "a define-by-run function must return None or a dict of constants, "
                f"not {constants!r}"
            )
        return nested({**trial.params, **(constants or {})})

    def params_of(self, config: Mapping[Any, Any]) -> dict[str, Any]:
        return {"/".join(map(str, path)): value for path, value in leaves(dict(config))}


class Declared(dict[Any, Any]):
    """A dict that holds Tunewright's domains, Optuna's distributions and constants.

    It is a dict itself because FLAML takes any other `OptunaSearch._space` for a function.
    """

    def __init__(self, space: dict[Any, Any]) -> None:
        check_domains(space, "OptunaSearch", takes_normal=False)
        super().__init__(space)
        self._space = space

    def config_for(self, trial: Any) -> dict[Any, Any]:
        config = {key: _draw(part, str(key), trial) for key, part in self._space.items()}
        # A distribution's flat key stands for a path, as in what convert_search_space gives.
        flat = {
            key: config.pop(key)
            for key, part in self._space.items()
            if _is_optuna_distribution(part)
        }
        return nested(flat, into=config)

    def params_of(self, config: Mapping[Any, Any]) -> dict[str, Any]:
        params: dict[str, Any] = {}
        for key, part in self._space.items():
            if key in config:
                params |= _locate(part, str(key), config[key])
        flat = {"/".join(map(str, path)): value for path, value in leaves(dict(config))}
        own = [
            key
            for key, part in self._space.items()
            if _is_optuna_distribution(part) and key in flat
        ]
        return params | {key: flat[key] for key in own}


def distribution_of(domain: sample.Domain) -> Any:
    """Optuna has no steps on a logarithmic scale, so those values are rounded afterwards."""
    from optuna import distributions

    if isinstance(domain, sample.Categorical):
        count = len(domain.categories)
        return distributions.CategoricalDistribution(
            domain.categories if _has_plain_options(domain) else range(count)
        )
    assert isinstance(domain, (sample.Float, sample.Integer))
    span = range_of(domain)
    step = None if span.is_log else span.step
    if span.is_integer:
        return distributions.IntDistribution(span.low, span.high, span.is_log, step or 1)
    return distributions.FloatDistribution(span.low, span.high, span.is_log, step)


def _has_plain_options(choice: sample.Categorical) -> bool:
    """Whether Optuna can store the options and tell them apart. Otherwise it gets their indices."""
    options = choice.categories
    return all(type(each) in _PLAIN for each in options) and len(set(options)) == len(options)


def _is_optuna_distribution(part: Any) -> bool:
    from optuna.distributions import BaseDistribution

    return isinstance(part, BaseDistribution)


def _parts_of(container: Any) -> dict[Any, Any] | None:
    """The items of a container that may hold something to search."""
    if isinstance(container, Mapping):
        return dict(container) if type(container) is dict or has_domains(container) else None
    is_searched = isinstance(container, (list, tuple)) and has_domains(container)
    return dict(enumerate(container)) if is_searched else None


def _draw(part: Any, name: str, trial: Any) -> Any:
    if _is_optuna_distribution(part):
        return _suggest(trial, name, part)
    if (domain := as_domain(part)) is not None:
        drawn = _suggest(trial, name, distribution_of(domain))
        if isinstance(domain, (sample.Float, sample.Integer)):
            return range_of(domain).snap(drawn)
        assert isinstance(domain, sample.Categorical)
        return (
            drawn if _has_plain_options(domain) else _draw(domain[drawn], f"{name}[{drawn}]", trial)
        )
    if (parts := _parts_of(part)) is None:
        return part
    items = {key: _draw(item, f"{name}/{key}", trial) for key, item in parts.items()}
    if isinstance(part, Mapping):
        return items
    return tuple(items.values()) if isinstance(part, tuple) else list(items.values())


def _suggest(trial: Any, name: str, distribution: Any) -> Any:
    from optuna import distributions

    if isinstance(distribution, distributions.CategoricalDistribution):
        return trial.suggest_categorical(name, distribution.choices)
    is_integer = isinstance(distribution, distributions.IntDistribution)
    suggest = trial.suggest_int if is_integer else trial.suggest_float
    return suggest(
        name, distribution.low, distribution.high, step=distribution.step, log=distribution.log
    )


def _locate(part: Any, name: str, value: Any) -> dict[str, Any]:
    """The Optuna parameters under which `_draw` gives this (possibly partial) value."""
    domain = as_domain(part)
    if isinstance(domain, sample.Categorical):
        return _locate_option(domain, name, value)
    if domain is not None or _is_optuna_distribution(part):
        return {name: value}
    given = dict(enumerate(value)) if isinstance(value, (list, tuple)) else value
    params: dict[str, Any] = {}
    for key, item in (_parts_of(part) or {}).items():
        if isinstance(given, Mapping) and key in given:
            params |= _locate(item, f"{name}/{key}", given[key])
    return params


def _locate_option(choice: sample.Categorical, name: str, value: Any) -> dict[str, Any]:
    index = index_of(value, choice.categories)
    if index is None:
        fitting = (at for at, option in enumerate(choice.categories) if _can_give(option, value))
        index = next(fitting, None)
    if index is None:
        raise ValueError(f"{value!r} is not among the options of '{name}'")
    if _has_plain_options(choice):
        return {name: choice[index]}
    return {name: index, **_locate(choice[index], f"{name}[{index}]", value)}


def _can_give(part: Any, value: Any) -> bool:
    domain = as_domain(part)
    if isinstance(domain, sample.Categorical):
        return any(_can_give(option, value) for option in domain.categories)
    if domain is not None:
        return isinstance(value, (int, float)) and domain.is_valid(value)
    if (parts := _parts_of(part)) is None:
        return index_of(value, [part]) is not None
    given = dict(enumerate(value)) if isinstance(value, (list, tuple)) else value
    return isinstance(given, Mapping) and all(
        key in parts and _can_give(parts[key], item) for key, item in given.items()
    )
