"""`Analysis`, which reads trials' log files and needs no store."""

from __future__ import annotations

import glob
import os
import re
from typing import TYPE_CHECKING, Any

from tunewright import _engine
from tunewright._checkpoint import CheckpointPath
from tunewright._result import data_frame, number_at
from tunewright._trial_files import has_trial_files, read_config, read_rows

if TYPE_CHECKING:
    import pandas as pd

_ITERATION = "training_iteration"


class Analysis:
    """All trials below a directory, whichever run or tuner logged them. A trial is its directory.

    Configs come from the JSON logs, so objects in them are text.
    """

    def __init__(
        self,
        experiment_dir: str | os.PathLike[str],
        default_metric: str | None = None,
        default_mode: str | None = None,
    ) -> None:
        root = os.path.abspath(os.path.expanduser(experiment_dir))
        folders = sorted(folder for folder, _, _ in os.walk(root) if has_trial_files(folder))
        if not folders:
            raise ValueError(f"There is no trial below {root}: no directory has a result.json.")
        self._rows = {folder: read_rows(folder) for folder in folders}
        self.default_metric = default_metric or ("_metric" if default_mode else None)
        self.default_mode = default_mode

    @property
    def trial_dataframes(self) -> dict[str, pd.DataFrame]:
        """Each trial's results as a frame."""
        return {folder: _frame(rows) for folder, rows in self._rows.items()}

    def fetch_trial_dataframes(self) -> dict[str, pd.DataFrame]:
        """`trial_dataframes`, after reading the logs again."""
        self._rows = {folder: read_rows(folder) for folder in self._rows}
        return self.trial_dataframes

    def get_all_configs(self, prefix: bool = False) -> dict[str, dict[str, Any]]:
        """Each trial's config. With `prefix`, each is nested under "config"."""
        configs = {folder: read_config(folder) for folder in self._rows}
        return {key: {"config": each} if prefix else each for key, each in configs.items()}

    def dataframe(self, metric: str | None = None, mode: str | None = None) -> pd.DataFrame:
        """A row per trial: its best result if a metric and a mode are known, or else its last."""
        chosen = self._chosen_rows(metric or self.default_metric, mode or self.default_mode)
        return _frame([{**row, "logdir": folder} for folder, row in chosen.items()])

    def get_best_logdir(self, metric: str | None = None, mode: str | None = None) -> str | None:
        """The trial that has reached the best value, or None if none has one."""
        metric, mode = self._objective(metric, mode)
        chosen = self._chosen_rows(metric, mode)
        best = _engine.best_of([number_at(row, metric) for row in chosen.values()], mode)
        return None if best is None else list(chosen)[best]

    def get_best_config(
        self, metric: str | None = None, mode: str | None = None
    ) -> dict[str, Any] | None:
        """The config of `get_best_logdir`, or None."""
        folder = self.get_best_logdir(metric, mode)
        return None if folder is None else read_config(folder)

    def get_trial_checkpoints_paths(
        self, trial: Any, metric: str | None = None
    ) -> list[tuple[CheckpointPath, float | None]]:
        """A trial's checkpoints, oldest first, each with its value of the metric or None."""
        folder = os.path.abspath(getattr(trial, "path", trial))
        rows = read_rows(folder)
        by_name = {f"checkpoint_{row.get(_ITERATION)}": row for row in rows}
        by_name |= {
            row["checkpoint_dir_name"]: row for row in rows if row.get("checkpoint_dir_name")
        }
        paths = glob.glob(os.path.join(glob.escape(folder), "checkpoint_*", ""))
        names = sorted((os.path.basename(path[:-1]) for path in paths), key=_numbers_in)
        key = metric or self.default_metric or _ITERATION
        return [
            (CheckpointPath(os.path.join(folder, name)), number_at(by_name.get(name, {}), key))
            for name in names
        ]

    def get_best_checkpoint(
        self, trial: Any, metric: str | None = None, mode: str | None = None
    ) -> CheckpointPath | None:
        """The checkpoint of a trial whose result is best, or None."""
        metric, mode = self._objective(metric or self.default_metric or _ITERATION, mode)
        pairs = self.get_trial_checkpoints_paths(trial, metric)
        best = _engine.best_of([value for _, value in pairs], mode)
        return None if best is None else pairs[best][0]

    def _objective(self, metric: str | None, mode: str | None) -> tuple[str, str]:
        metric, mode = metric or self.default_metric, mode or self.default_mode
        if metric is None or mode is None:
            raise ValueError("Pass metric and mode, or give Analysis a default for each.")
        return metric, mode

    def _chosen_rows(self, metric: str | None, mode: str | None) -> dict[str, dict[str, Any]]:
        chosen = {}
        for folder, rows in self._rows.items():
            place = len(rows) - 1 if rows else None
            if metric and mode:
                place = _engine.best_of([number_at(row, metric) for row in rows], mode)
            if place is not None:
                chosen[folder] = rows[place]
        return chosen


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return data_frame(_engine.columns_of_rows(rows))


def _numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", name)]
