"""Reading an experiment, finished or running."""

from tunewright._lazy import lazy_exports
from tunewright._stored import metric_analysis as _metric_analysis
from tunewright.tune.analysis.experiment_analysis import ExperimentAnalysis

__all__ = ["ExperimentAnalysis", "_metric_analysis"]

__getattr__, __dir__ = lazy_exports(__name__, {})
