"""Searchers by name."""

from __future__ import annotations

import inspect
from typing import Any

from tunewright import _engine
from tunewright.tune._keywords import known_keywords
from tunewright.tune.search import _builtin, _stand_ins, bohb
from tunewright.tune.search._model import ModelSearcher
from tunewright.tune.search._refused import RefusedSearcher
from tunewright.tune.search.ax import AxSearch
from tunewright.tune.search.basic_variant import BasicVariantGenerator
from tunewright.tune.search.hyperopt import HyperOptSearch
from tunewright.tune.search.nevergrad import NevergradSearch
from tunewright.tune.search.optuna import OptunaSearch
from tunewright.tune.search.searcher import Searcher

_SEED_NAMES = ("seed", "random_state", "random_state_seed", "random_seed")
_CLASSES: dict[str, type[Searcher]] = {
    "random": BasicVariantGenerator,
    "variant_generator": BasicVariantGenerator,
    "ax": AxSearch,
    "hyperopt": HyperOptSearch,
    "nevergrad": NevergradSearch,
    "optuna": OptunaSearch,
    "bayesopt": _stand_ins.BayesOptSearch,
    "hebo": _stand_ins.HEBOSearch,
    "skopt": _stand_ins.SkOptSearch,
    "zoopt": _stand_ins.ZOOptSearch,
    **{
        each._name: each
        for each in (*vars(_builtin).values(), bohb.TuneBOHB)
        if isinstance(each, type) and issubclass(each, ModelSearcher) and each is not ModelSearcher
    },
}


def create_searcher(search_alg: str, **kwargs: Any) -> Searcher:
    """The searcher with this name, in any case. It warns of keywords that the searcher lacks."""
    name = search_alg.lower()
    for refused in RefusedSearcher.__subclasses__():
        if refused._name == name:
            return refused()
    if name not in _CLASSES:
        names = ", ".join(sorted(_CLASSES))
        raise ValueError(f"there is no searcher '{name}'; the names are {names}")
    kind = _CLASSES[name]
    known = set(inspect.signature(kind).parameters)
    if kind is AxSearch:
        known.add("random_seed")
    elif issubclass(kind, ModelSearcher) and not issubclass(kind, _stand_ins.StandIn):
        known |= {
            *inspect.signature(ModelSearcher).parameters,
            *_engine.describe_searcher(name, {}),
        }
        known -= {"name", "options"}
    # Each name for a seed works for every searcher.
    own_seed = next(each for each in _SEED_NAMES if each in known)
    for alias in (each for each in _SEED_NAMES if each in kwargs and each not in known):
        seed = kwargs.pop(alias)
        kwargs.setdefault(own_seed, seed)
    return kind(**known_keywords(f"the searcher {name!r}", kwargs, known))
