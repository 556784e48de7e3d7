"""Trainables: the class `Trainable`, and the wrappers for functions and classes."""

from tunewright.tune.trainable.trainable import Trainable
from tunewright.tune.trainable.util import with_parameters, with_resources

__all__ = ["Trainable", "with_parameters", "with_resources"]
