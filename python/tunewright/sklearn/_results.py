"""What is known of each candidate, and `cv_results_` from that."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import rankdata

from tunewright._study_trial import StudyTrial


@dataclass
class Candidate:
    """One config. Each fold that it has run has its times and scores, as "test_score"."""

    trial: StudyTrial
    params: dict[str, Any]
    folds: list[dict[str, float]] = field(default_factory=list)
    error: Exception | None = None


def cv_results(
    candidates: Sequence[Candidate], n_splits: int, objective: str, error_score: float
) -> dict[str, Any]:
    """As scikit-learn's searches give them. A fold that was not run is NaN."""
    results: dict[str, Any] = {"params": [each.params for each in candidates]}
    for name in dict.fromkeys(name for each in candidates for name in each.params):
        column = np.ma.masked_all(len(candidates), dtype=object)  # type: ignore[no-untyped-call]
        for row, each in enumerate(candidates):
            if name in each.params:
                column[row] = each.params[name]
        results[f"param_{name}"] = column
    folds = results["n_folds"] = np.array([len(each.folds) for each in candidates])
    has_failed = np.array([each.error is not None for each in candidates])
    for key in next(each.folds[0] for each in candidates if each.folds):
        table = np.full((len(candidates), n_splits), np.nan)
        for row, each in enumerate(candidates):
            table[row, : len(each.folds)] = [fold[key] for fold in each.folds]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # of a row without numbers
            mean, results[f"std_{key}"] = np.nanmean(table, axis=1), np.nanstd(table, axis=1)
        results[f"mean_{key}"] = mean
        if key.endswith("_time"):
            continue
        table[has_failed] = mean[has_failed] = error_score
        results |= {f"split{index}_{key}": table[:, index] for index in range(n_splits)}
        is_whole = ~np.isnan(table).any(axis=1)
        mean[~is_whole & (folds == n_splits)] = np.nan
        if key == objective:
            # Folds differ in difficulty, so racing's estimate compares better than a plain mean.
            for row in np.flatnonzero(~has_failed & (folds < n_splits)).tolist():
                mean[row] = candidates[row].trial.value
        if key.startswith("test_"):
            results[f"rank_{key}"] = _ranks(mean, is_whole)
    return results


def _ranks(means: Any, is_whole: Any) -> Any:
    """Those that ran every fold come first."""
    places = rankdata(np.nan_to_num(-means, nan=np.inf), method="min")
    return rankdata(places + len(places) * ~is_whole, method="min").astype(np.int32)
