"""Experiments and their trials."""

from tunewright._lazy import lazy_exports
from tunewright.tune.experiment.trial import Trial

__all__ = ["Trial"]

__getattr__, __dir__ = lazy_exports(__name__, {})
