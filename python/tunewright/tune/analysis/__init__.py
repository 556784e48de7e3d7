"""Reading an experiment, finished or running."""

from tunewright.tune.analysis._stored import metric_analysis as _metric_analysis
from tunewright.tune.analysis.experiment_analysis import ExperimentAnalysis

__all__ = ["ExperimentAnalysis", "_metric_analysis"]
