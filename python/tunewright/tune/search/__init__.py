"""Search algorithms."""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports

if TYPE_CHECKING:
    from tunewright.tune.search._builtin import (
        AutoSearch,
        CMAESSearch,
        CQRSearch,
        GPSearch,
        NSGA2Search,
        SobolSearch,
        TPESearch,
    )
    from tunewright.tune.search._registry import create_searcher
    from tunewright.tune.search.basic_variant import BasicVariantGenerator
    from tunewright.tune.search.bohb import TuneBOHB
    from tunewright.tune.search.concurrency_limiter import ConcurrencyLimiter
    from tunewright.tune.search.repeater import Repeater
    from tunewright.tune.search.searcher import Searcher
    from tunewright.tune.search.variant_generator import grid_search

__all__ = [
    "AutoSearch",
    "BasicVariantGenerator",
    "CMAESSearch",
    "CQRSearch",
    "ConcurrencyLimiter",
    "GPSearch",
    "NSGA2Search",
    "Repeater",
    "Searcher",
    "SobolSearch",
    "TPESearch",
    "TuneBOHB",
    "create_searcher",
    "grid_search",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        f"{__name__}._builtin": (
            "AutoSearch CMAESSearch CQRSearch GPSearch NSGA2Search SobolSearch TPESearch"
        ),
        f"{__name__}._registry": "create_searcher",
        f"{__name__}.basic_variant": "BasicVariantGenerator",
        f"{__name__}.bohb": "TuneBOHB",
        f"{__name__}.concurrency_limiter": "ConcurrencyLimiter",
        f"{__name__}.repeater": "Repeater",
        f"{__name__}.searcher": "Searcher",
        f"{__name__}.variant_generator": "grid_search",
    },
)
