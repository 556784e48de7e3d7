"""`ExperimentAnalysis` over trials that another tuner ran, which have no store.

FLAML derives its own analysis from Ray's, and sets only `trials` and the default metric and mode.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tunewright import _engine
from tunewright._result import data_frame
from tunewright.compat.utilities import flatten_dict

if TYPE_CHECKING:
    import pandas as pd

    from tunewright.tune.experiment.trial import Trial


def best_trial(
    trials: Sequence[Trial], metric: str, mode: str, scope: str, finite: bool
) -> Trial | None:
    """As `ExperimentAnalysis.get_best_trial`, from each trial's `metric_analysis`."""
    if len(trials) == 1:
        return trials[0]
    scopes = ("all", "last", "avg", "last-5-avg", "last-10-avg")
    if scope not in scopes:
        raise ValueError(f"scope must be one of {scopes}, not {scope!r}.")
    key = mode if scope == "all" else scope
    values = [trial.metric_analysis.get(metric, {}).get(key) for trial in trials]
    numbers = [None if v is None or (finite and math.isinf(v)) else float(v) for v in values]
    best = _engine.best_of(numbers, mode)
    return None if best is None else trials[best]


def last_results(trials: Sequence[Trial]) -> pd.DataFrame:
    """As `ExperimentAnalysis.results_df`."""
    rows = [{**flatten_dict(each.last_result or {}), "trial_id": each.trial_id} for each in trials]
    keys = dict.fromkeys(["trial_id", *(key for row in rows for key in row)])
    return data_frame({key: [row.get(key) for row in rows] for key in keys}).set_index("trial_id")
