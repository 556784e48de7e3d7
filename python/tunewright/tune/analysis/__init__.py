"""Reading an experiment, finished or running."""

from tunewright._lazy import lazy_exports
from tunewright.tune.analysis.experiment_analysis import ExperimentAnalysis

__all__ = ["ExperimentAnalysis"]

__getattr__, __dir__ = lazy_exports(__name__, {})
