"""Experiments and their trials."""

from tunewright.tune.experiment.trial import Trial

__all__ = ["Trial"]
