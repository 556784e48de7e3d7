"""Trainables: the class `Trainable`, and the wrappers for functions and classes."""

from tunewright._lazy import lazy_exports
from tunewright.tune.trainable.trainable import Trainable
from tunewright.tune.trainable.util import with_parameters, with_resources, with_workers

__all__ = ["Trainable", "with_parameters", "with_resources", "with_workers"]

__getattr__, __dir__ = lazy_exports(__name__, {})
