"""Tunewright: a hyperparameter tuner with a C++ engine and Ray Tune's API.

Start from `tunewright.tune`.
"""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports, set_fallback

if TYPE_CHECKING:
    from tunewright import exceptions, plot, tune
    from tunewright._control import Control, Reply
    from tunewright._import import import_results
    from tunewright._recommendation import Recommendation
    from tunewright._runtime import cluster_resources, init, is_initialized, shutdown
    from tunewright._study import SearchExhaustedError, Study
    from tunewright.compat.alias import alias_ray
    from tunewright.tune._session import get_gpu_ids

__version__ = "0.2.0"

__all__ = [
    "Control",
    "Recommendation",
    "Reply",
    "SearchExhaustedError",
    "Study",
    "alias_ray",
    "cluster_resources",
    "exceptions",
    "get_gpu_ids",
    "import_results",
    "init",
    "is_initialized",
    "plot",
    "shutdown",
    "tune",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "tunewright._control": "Control Reply",
        "tunewright._import": "import_results",
        "tunewright._recommendation": "Recommendation",
        "tunewright._runtime": "cluster_resources init is_initialized shutdown",
        "tunewright._study": "SearchExhaustedError Study",
        "tunewright.compat.alias": "alias_ray",
        "tunewright.tune._session": "get_gpu_ids",
    },
)
set_fallback("tunewright.compat.imports")
