"""Progress displays that replace the built-in one."""

from __future__ import annotations

import collections
import math
import time
from collections.abc import Iterable, Mapping
from typing import Any

from tunewright import _engine
from tunewright._console import NotebookOutput
from tunewright._lazy import added_members, lazy_exports
from tunewright.tune.experiment.trial import Trial

Columns = Iterable[str] | Mapping[str, str] | None


class ProgressReporter:
    """Override `should_report` and `report` to show a run in your own way."""

    def setup(
        self,
        start_time: float | None = None,
        total_samples: int | None = None,
        metric: str | None = None,
        mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        """Called once, before the first trial starts."""

    def should_report(self, trials: list[Trial], done: bool = False) -> bool:
        """Asked several times a second, and a last time with `done=True`."""
        raise NotImplementedError

    def report(self, trials: list[Trial], done: bool, *sys_info: str) -> None:
        """Shows the trials."""
        raise NotImplementedError


def _headings(columns: Columns) -> dict[str, str]:
    return dict(columns) if isinstance(columns, Mapping) else {key: key for key in columns or ()}


@added_members(
    "DEFAULT_COLUMNS VALID_SUMMARY_TYPES _progress_str set_search_properties set_start_time "
    "set_total_samples"
)
class CLIReporter(ProgressReporter):
    """Prints a table of trials at intervals.

    Args:
        metric_columns: the result keys to show, or a dict from key to heading. By default, the
            first `infer_limit` numbers that trials report.
        parameter_columns: likewise for config keys. By default, the searched ones.
        total_samples: the number of trials expected.
        max_progress_rows: the most trials shown before the last table.
        max_error_rows: the most failed trials listed.
        max_column_length: longer text is cut.
        max_report_frequency: the fewest seconds between tables.
        infer_limit: see `metric_columns`.
        print_intermediate_tables: False prints only the last table.
        metric: ranks the trials. By default, the run's.
        mode: "min" or "max". By default, the run's.
        sort_by_metric: show the best trials first in every table, not only in the last.
    """

    def __init__(
        self,
        metric_columns: Columns = None,
        parameter_columns: Columns = None,
        total_samples: int | None = None,
        max_progress_rows: int = 20,
        max_error_rows: int = 20,
        max_column_length: int = 20,
        max_report_frequency: float = 5,
        infer_limit: int = 3,
        print_intermediate_tables: bool | None = None,
        metric: str | None = None,
        mode: str | None = None,
        sort_by_metric: bool = False,
    ) -> None:
        if mode not in (None, "min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', got {mode!r}")
        self._metric_columns = _headings(metric_columns)
        self._parameter_columns = _headings(parameter_columns)
        self._total_samples = total_samples
        self._max_progress_rows = max_progress_rows
        self._max_error_rows = max_error_rows
        self._max_column_length = max_column_length
        self._max_report_frequency = max_report_frequency
        self._infer_limit = 0 if metric_columns else infer_limit
        self._prints_intermediate_tables = print_intermediate_tables is not False
        self._metric = metric
        self._mode = mode
        self._sort_by_metric = sort_by_metric
        self._reported_at = -math.inf

    def add_metric_column(self, metric: str, representation: str | None = None) -> None:
        """Shows one more result key, under the heading `representation`."""
        _add_column(self._metric_columns, metric, representation)

    def add_parameter_column(self, parameter: str, representation: str | None = None) -> None:
        """Shows one more config key, under the heading `representation`."""
        _add_column(self._parameter_columns, parameter, representation)

    def setup(
        self,
        start_time: float | None = None,
        total_samples: int | None = None,
        metric: str | None = None,
        mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._total_samples = total_samples or self._total_samples
        self._metric = self._metric or metric
        self._mode = self._mode or mode
        self._reported_at = -math.inf

    def should_report(self, trials: list[Trial], done: bool = False) -> bool:
        if not done and time.monotonic() - self._reported_at < self._max_report_frequency:
            return False
        self._reported_at = time.monotonic()
        return True

    def report(self, trials: list[Trial], done: bool, *sys_info: str) -> None:
        print(self._text(trials, done, *sys_info), flush=True)

    def _text(self, trials: list[Trial], done: bool, *sys_info: str) -> str:
        counts = collections.Counter(trial.status for trial in trials)
        statuses = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
        total = f" of {self._total_samples}" if self._total_samples else ""
        lines = [*sys_info, f"Trials: {len(trials)}{total} ({statuses})"]
        ranking = self._ranking(trials)
        if ranking:
            best, ranked = ranking[0]
            lines.append(
                f"Best: {best}, {self._metric}={ranked.value}{ranked.caveat} "
                f"with {best.evaluated_params}"
            )
        if trials and (done or self._prints_intermediate_tables):
            first = [trial for trial, _ in ranking] if done or self._sort_by_metric else []
            shown = list(dict.fromkeys([*first, *sorted(trials, key=Trial.is_finished)]))
            count = len(shown) if done else self._max_progress_rows
            lines.append(self._table(trials[0]._formatter, shown, count))
        failed = [trial for trial in trials if trial.status == Trial.ERROR]
        lines += [f"{trial} failed: {trial.error_file}" for trial in failed[: self._max_error_rows]]
        return "\n".join(lines)

    def _ranking(self, trials: list[Trial]) -> list[tuple[Trial, _engine.Ranked]]:
        if not (trials and self._metric and self._mode):
            return []
        by_number = {trial._number: trial for trial in trials}
        records = [trial._record for trial in trials]
        ranking = trials[0]._formatter.rank(records, self._metric, self._mode)
        return [(by_number[ranked.trial], ranked) for ranked in ranking]

    def _table(self, formatter: _engine.TrialFormatter, trials: list[Trial], count: int) -> str:
        return formatter.table(
            [trial._record for trial in trials],
            max(count, 0),
            [(str(key), str(heading)) for key, heading in self._parameter_columns.items()],
            [(str(key), str(heading)) for key, heading in self._metric_columns.items()],
            self._infer_limit,
            self._max_column_length,
        )


@added_members("display output_queue")
class JupyterNotebookReporter(CLIReporter):
    """A `CLIReporter` for notebooks. With `overwrite`, its table updates in one place."""

    def __init__(self, overwrite: bool = True, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._overwrite = overwrite
        self._output: NotebookOutput | None = None

    def setup(self, *args: Any, **kwargs: Any) -> None:
        super().setup(*args, **kwargs)
        self._output = None

    def report(self, trials: list[Trial], done: bool, *sys_info: str) -> None:
        if self._output is None or not self._overwrite:
            self._output = NotebookOutput()
        self._output.show(self._text(trials, done, *sys_info))


def _add_column(columns: dict[str, str], key: str, heading: str | None) -> None:
    if key in columns:
        raise ValueError(f"there is a column for {key!r} already")
    columns[key] = heading or key


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
