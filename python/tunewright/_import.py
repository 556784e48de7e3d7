"""Other tools' results as experiments."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence

from tunewright import _engine
from tunewright.tune.analysis import ExperimentAnalysis
from tunewright.tune.result_grid import ResultGrid
from tunewright.tune.search._task import as_tuple


def import_results(
    source: str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    metric: str | Sequence[str] | None = None,
    mode: str | Sequence[str] | None = None,
    study: str | None = None,
    params: Sequence[str] | None = None,
) -> ResultGrid:
    """Makes an experiment of old results. The source is only read, and is never unpickled.

    Args:
        source: A directory that Ray Tune wrote, an Optuna SQLite or journal file, or a CSV file.
        path: The new experiment's directory.
        metric: The objectives. They also name an Optuna study's values.
        mode: "min" or "max", for all the metrics or for each.
        study: Which study of an Optuna storage.
        params: The CSV columns that are parameters; by default all but the metrics.
    """
    path = os.path.expanduser(path)
    notes = _engine.import_experiment(
        os.path.expanduser(source),
        path,
        as_tuple(metric),
        as_tuple(mode),
        study or "",
        as_tuple(params),
    )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return ResultGrid(ExperimentAnalysis(path))
