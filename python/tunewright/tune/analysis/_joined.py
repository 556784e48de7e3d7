"""The analysis of several experiments that one `tune.run` ran."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tunewright import _engine
from tunewright._checkpoint import CheckpointPath
from tunewright.tune.analysis.experiment_analysis import ExperimentAnalysis
from tunewright.tune.experiment.trial import Trial

if TYPE_CHECKING:
    import pandas as pd


class JoinedAnalysis(ExperimentAnalysis):
    """Combines the analyses of several experiments, each of which has its own store."""

    def __init__(self, parts: Sequence[ExperimentAnalysis]) -> None:
        self._parts = list(parts)
        self._objectives = parts[0]._objectives
        self._shape = max(part._shape for part in parts)  # the old one, if any part has it
        self.default_metric, self.default_mode = parts[0].default_metric, parts[0].default_mode
        self.trials = [trial for part in parts for trial in part.trials]

    def __reduce__(self) -> tuple[Any, ...]:
        return JoinedAnalysis, (self._parts,)

    def __repr__(self) -> str:
        return f"<ExperimentAnalysis of {len(self._parts)} experiments in {self.experiment_path}>"

    @property
    def experiment_path(self) -> str:
        return os.path.commonpath([part.experiment_path for part in self._parts])

    @property
    def results_df(self) -> pd.DataFrame:
        return _stacked([part.results_df for part in self._parts])

    def dataframe(self, metric: str | None = None, mode: str | None = None) -> pd.DataFrame:
        rows = _stacked([part.dataframe(metric, mode) for part in self._parts])
        return rows.reset_index(drop=True)

    @property
    def best_trial(self) -> Trial:
        return self.get_best_trial(*self._objective(None, None)) or self._parts[0].best_trial

    @property
    def best_result_df(self) -> pd.DataFrame:
        return self.results_df.loc[[self.best_trial.trial_id]]

    def get_best_trial(
        self,
        metric: str | None = None,
        mode: str | None = None,
        scope: str = "last",
        filter_nan_and_inf: bool = True,
    ) -> Trial | None:
        metric, mode = self._objective(metric, mode)
        winners = [
            (part, ranked)
            for part in self._parts
            if (
                ranked := part._run.reader.best_trial(
                    part._numbers, (metric, mode), scope, filter_nan_and_inf
                )
            )
        ]
        best = _engine.best_of([ranked.value for _, ranked in winners], mode)
        if best is None:
            return None
        part, ranked = winners[best]
        part._warn_if_unsound(ranked.trial, metric, stacklevel=2)
        return part._trial(ranked.trial)

    def get_best_checkpoint(
        self, trial: Trial | str, metric: str | None = None, mode: str | None = None
    ) -> CheckpointPath | None:
        return self._part_of(trial).get_best_checkpoint(trial, metric, mode)

    def get_last_checkpoint(
        self,
        trial: Trial | str | None = None,
        metric: str = "training_iteration",
        mode: str = "max",
    ) -> CheckpointPath | None:
        trial = trial or self.get_best_trial(metric, mode)
        return None if trial is None else self._part_of(trial).get_last_checkpoint(trial)

    def get_trial_checkpoints_paths(
        self, trial: Trial | str, metric: str | None = None
    ) -> list[tuple[CheckpointPath, float | None]]:
        return self._part_of(trial).get_trial_checkpoints_paths(trial, metric)

    def stats(self) -> dict[str, float]:
        return {**self._parts[-1].stats(), "start_time": self._parts[0].stats()["start_time"]}

    def _history_of(self, trial: Trial) -> pd.DataFrame:
        return self._part_of(trial)._history_of(trial)

    def _part_of(self, trial: Trial | str) -> ExperimentAnalysis:
        for part in self._parts:
            try:
                part._number_of(trial)
            except ValueError:
                continue
            return part
        raise ValueError(f"{trial!r} is not a trial of these experiments.")


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    import pandas as pd

    return pd.concat(frames)
