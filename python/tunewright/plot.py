"""The dashboard's views as Plotly figures. Needs `pip install 'tunewright[plot]'`.

Each function takes an experiment: its `ResultGrid` or `ExperimentAnalysis`, a `Study` that has a
path, or its directory. `metric` is by default the run's first objective, and `mode` that
objective's; for any other metric the mode is guessed from its name. A name that the experiment does
not know raises ValueError. A view that has nothing to show says why in its title.

Where trials were stopped early, the views that take `progress` compare them at one point of their
training, counted in the scheduler's `time_attr`; `math.inf` is the end. The default is the furthest
point that enough trials reached.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tunewright import _engine
from tunewright._study import Study
from tunewright.tune.analysis._joined import JoinedAnalysis
from tunewright.tune.analysis.experiment_analysis import ExperimentAnalysis
from tunewright.tune.result_grid import ResultGrid

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

__all__ = [
    "compared_slices",
    "comparison",
    "contour",
    "curves",
    "history",
    "importance",
    "lineage",
    "parallel",
    "pareto",
    "schedules",
    "slices",
    "timeline",
]

Experiment: TypeAlias = ResultGrid | ExperimentAnalysis | Study | str | os.PathLike[str]


def history(
    experiment: Experiment, metric: str | None = None, mode: str | None = None, *, x: str = "trial"
) -> Figure:
    """Each trial's latest value and the best so far, where `x` is "trial" or "time"."""
    return _draw(experiment, "history", metric, mode, x=x)


def curves(experiment: Experiment, metric: str | None = None, mode: str | None = None) -> Figure:
    """Learning curves, with where each trial was stopped."""
    return _draw(experiment, "curves", metric, mode)


def parallel(
    experiment: Experiment,
    metric: str | None = None,
    mode: str | None = None,
    *,
    parameters: Sequence[str] = (),
    progress: float | None = None,
) -> Figure:
    """Parallel coordinates, by default of the 12 most important parameters."""
    return _draw(experiment, "parallel", metric, mode, progress, parameters=_names(parameters))


def slices(
    experiment: Experiment,
    metric: str | None = None,
    mode: str | None = None,
    *,
    parameters: Sequence[str] = (),
    progress: float | None = None,
) -> Figure:
    """The metric against each parameter, by default the 12 most important."""
    return _draw(experiment, "slices", metric, mode, progress, parameters=_names(parameters))


def contour(
    experiment: Experiment,
    metric: str | None = None,
    mode: str | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    progress: float | None = None,
) -> Figure:
    """A model of the metric over two parameters, by default the most important."""
    return _draw(experiment, "contour", metric, mode, progress, x=x, y=y)


def importance(
    experiment: Experiment, metric: str | None = None, *, progress: float | None = None
) -> Figure:
    """Each parameter's share of the variation in the metric."""
    return _draw(experiment, "importance", metric, progress=progress)


def pareto(experiment: Experiment, *, x: str | None = None, y: str | None = None) -> Figure:
    """The trade-off between two metrics, by default the first two."""
    return _draw(experiment, "pareto", x=x, y=y)


def timeline(experiment: Experiment) -> Figure:
    """Which trial held which worker, and when."""
    return _draw(experiment, "timeline")


def lineage(experiment: Experiment, metric: str | None = None, mode: str | None = None) -> Figure:
    """Which trial took over whose checkpoint, in population-based training."""
    return _draw(experiment, "lineage", metric, mode)


def schedules(
    experiment: Experiment,
    metric: str | None = None,
    mode: str | None = None,
    *,
    parameters: Sequence[str] = (),
) -> Figure:
    """The values that each final model was trained with, in population-based training."""
    return _draw(experiment, "schedules", metric, mode, parameters=_names(parameters))


def comparison(
    experiment: Experiment,
    other: Experiment,
    metric: str | None = None,
    mode: str | None = None,
    *,
    x: str = "trial",
) -> Figure:
    """The best value so far of two experiments, where `x` is "trial" or "time"."""
    return _draw(experiment, "comparison", metric, mode, x=x, other=_reader(other))


def compared_slices(
    experiment: Experiment,
    other: Experiment,
    metric: str | None = None,
    mode: str | None = None,
    *,
    progress: float | None = None,
) -> Figure:
    """The metric against each parameter that two experiments both searched."""
    return _draw(experiment, "compared_slices", metric, mode, progress, other=_reader(other))


def _names(parameters: Sequence[str]) -> list[str]:
    return [parameters] if isinstance(parameters, str) else list(parameters)


def _reader(experiment: Experiment) -> _engine.ExperimentReader:
    if isinstance(experiment, ResultGrid):
        experiment = experiment._experiment_analysis
    elif isinstance(experiment, Study):
        if experiment.experiment_path is None:
            raise ValueError("Only a stored study can be plotted: give it a `path`.")
        experiment = experiment.experiment_path
    if isinstance(experiment, str | os.PathLike):
        experiment = ExperimentAnalysis(experiment)
    if not isinstance(experiment, ExperimentAnalysis):
        raise TypeError(f"Expected results, a study or a directory, not {experiment!r}.")
    if isinstance(experiment, JoinedAnalysis):
        raise ValueError("This analysis holds several experiments: pass the directory of one.")
    return experiment._run.reader


def _draw(
    experiment: Experiment,
    view: str,
    metric: str | None = None,
    mode: str | None = None,
    progress: float | None = None,
    **choices: Any,
) -> Figure:
    try:
        from plotly.graph_objects import Figure
    except ImportError as error:
        raise ImportError("Plots need Plotly: pip install 'tunewright[plot]'") from error
    choices["progress"] = None if progress is None else str(progress)
    figure = json.loads(_engine.figure_json(_reader(experiment), view, metric, mode, **choices))
    figure["layout"]["template"] = "plotly_white"
    return Figure(figure)
