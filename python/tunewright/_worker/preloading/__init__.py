"""Lets a fork server import the installed libraries that trials import, without changing trials.

The `recorder` tells the driver what a trial had to import. The `loader` imports that in a new
server, and refuses whatever depends on the trial. The `guard` checks in each later trial that the
import would have come out the same.
"""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports

if TYPE_CHECKING:
    from tunewright._worker.preloading.loader import Loader

__all__ = ["Loader"]

__getattr__, __dir__ = lazy_exports(__name__, {f"{__name__}.loader": "Loader"})
