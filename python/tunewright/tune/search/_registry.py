"""Searchers by name."""

from __future__ import annotations

import inspect
from typing import Any

from tunewright import _engine
from tunewright.tune.search import _builtin, bohb
from tunewright.tune.search._model import ModelSearcher
from tunewright.tune.search._refused import RefusedSearcher
from tunewright.tune.search.basic_variant import BasicVariantGenerator
from tunewright.tune.search.hyperopt import HyperOptSearch
from tunewright.tune.search.optuna import OptunaSearch
from tunewright.tune.search.searcher import Searcher

_RANDOM = ("random", "variant_generator")
_WRAPPED = ("hyperopt", "optuna")
_RANDOM_ARGUMENTS = ("points_to_evaluate", "max_concurrent", "constant_grid_search", "random_state")


def create_searcher(search_alg: str, **kwargs: Any) -> Searcher:
    """The searcher with this name, in any case. Keywords that it does not take are dropped."""
    name = search_alg.lower()
    if name in _RANDOM:
        kwargs.setdefault("random_state", kwargs.get("seed"))
        return BasicVariantGenerator(
            **{key: value for key, value in kwargs.items() if key in _RANDOM_ARGUMENTS}
        )
    if name in _WRAPPED:
        return _create_wrapper(name, kwargs)
    for refused in RefusedSearcher.__subclasses__():
        if refused._name == name:
            return refused()
    return _create_model(name, kwargs)


def _create_wrapper(name: str, kwargs: dict[str, Any]) -> Searcher:
    wrapper = OptunaSearch if name == "optuna" else HyperOptSearch
    kwargs.setdefault("random_state_seed", kwargs.get("seed"))
    known = inspect.signature(wrapper).parameters
    return wrapper(**{key: value for key, value in kwargs.items() if key in known})


def _create_model(name: str, kwargs: dict[str, Any]) -> Searcher:
    classes = {
        each._name: each
        for each in (*vars(_builtin).values(), bohb.TuneBOHB)
        if isinstance(each, type) and issubclass(each, ModelSearcher) and each is not ModelSearcher
    }
    if name not in classes:
        names = ", ".join(sorted([*_RANDOM, *_WRAPPED, *classes]))
        raise ValueError(f"there is no searcher '{name}'; the names are {names}")
    known = {
        *inspect.signature(ModelSearcher).parameters,
        *inspect.signature(classes[name]).parameters,
        *_engine.describe_searcher(name, {}).keys() - {"name"},
    }
    return classes[name](**{key: value for key, value in kwargs.items() if key in known})
