"""The process that runs trials. Function trials do not import `ClassRunner`."""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports

if TYPE_CHECKING:
    from tunewright._worker.class_runner import ClassRunner

__all__ = ["ClassRunner"]

__getattr__, __dir__ = lazy_exports(__name__, {f"{__name__}.class_runner": "ClassRunner"})
