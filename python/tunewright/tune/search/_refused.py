"""Ray Tune's searchers that have no wrapper here. Each names the built-in one to use."""

from __future__ import annotations

from typing import Any, ClassVar, NoReturn

from tunewright.tune.search.searcher import Searcher


class RefusedSearcher(Searcher):
    """Can be imported, but raises when built, rather than silently run another algorithm."""

    _name: ClassVar[str]
    _replacement: ClassVar[str]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._refuse()

    @classmethod
    def convert_search_space(cls, *args: Any, **kwargs: Any) -> NoReturn:
        cls._refuse()

    @classmethod
    def _refuse(cls) -> NoReturn:
        raise ValueError(
            f"{cls.__name__} ('{cls._name}') is not supported. Use {cls._replacement} from "
            "tunewright.tune.search, with the space given as param_space"
        )


class AxSearch(RefusedSearcher):
    _name, _replacement = "ax", "GPSearch"


class BayesOptSearch(RefusedSearcher):
    _name, _replacement = "bayesopt", "GPSearch"


class DragonflySearch(RefusedSearcher):
    _name, _replacement = "dragonfly", "GPSearch"


class HEBOSearch(RefusedSearcher):
    _name, _replacement = "hebo", "GPSearch"


class NevergradSearch(RefusedSearcher):
    _name, _replacement = "nevergrad", "CMAESSearch"


class SigOptSearch(RefusedSearcher):
    _name, _replacement = "sigopt", "GPSearch"


class SkOptSearch(RefusedSearcher):
    _name, _replacement = "skopt", "GPSearch"


class ZOOptSearch(RefusedSearcher):
    _name, _replacement = "zoopt", "CMAESSearch"
