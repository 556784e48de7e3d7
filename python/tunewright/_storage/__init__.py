"""Remote storage. Local runs and their trials do not import this package."""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports

if TYPE_CHECKING:
    from tunewright._storage.experiment import (
        LocalCopy,
        RemoteExperiment,
        download_checkpoint,
        download_state,
    )
    from tunewright._storage.location import Location, locate

__all__ = [
    "LocalCopy",
    "Location",
    "RemoteExperiment",
    "download_checkpoint",
    "download_state",
    "locate",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        f"{__name__}.experiment": "LocalCopy RemoteExperiment download_checkpoint download_state",
        f"{__name__}.location": "Location locate",
    },
)
