"""The searchers that Ray Tune itself has dropped. Each names the built-in one to use."""

from __future__ import annotations

from typing import Any, ClassVar, NoReturn

from tunewright._lazy import lazy_exports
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


class DragonflySearch(RefusedSearcher):
    _name, _replacement = "dragonfly", "GPSearch"


class SigOptSearch(RefusedSearcher):
    _name, _replacement = "sigopt", "GPSearch"


__getattr__, __dir__ = lazy_exports(__name__, {})
