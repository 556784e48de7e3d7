"""The `Result` class, and how one is read from a store or from log files."""

from __future__ import annotations

import array
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tunewright import _engine, _pickling
from tunewright._checkpoint import Checkpoint, locate
from tunewright._stored import StoredRun, StoredTrial
from tunewright._trial_files import has_trial_files, iterate_rows, read_config, read_error
from tunewright.exceptions import error_of

if TYPE_CHECKING:
    import pandas as pd

# A column of numbers is an `array.array`, and any other a list.
Columns = dict[Any, Sequence[Any]]


class Result:
    """The outcome of one trial. Each attribute is read from the experiment on first use.

    Attributes:
        metrics: The last result, with `config` and `experiment_tag`.
        checkpoint: The latest checkpoint, which need not be the best.
        error: What the trial failed with, or None. Printing it shows the trial's traceback.
        path: The trial's directory.
        best_checkpoints: The checkpoints that were kept, oldest first, each with its result.
        return_value: From a trainer's `fit`, what rank 0's function returned. Otherwise None.
    """

    metrics: dict[str, Any]
    checkpoint: Checkpoint | None
    error: Exception | None
    path: str
    best_checkpoints: list[tuple[Checkpoint, dict[str, Any]]]
    return_value: Any = None
    _history: Columns | None

    def __init__(
        self,
        metrics: dict[str, Any] | None,
        checkpoint: Checkpoint | None,
        error: Exception | None,
        path: str,
        metrics_dataframe: pd.DataFrame | None = None,
        best_checkpoints: list[tuple[Checkpoint, dict[str, Any]]] | None = None,
    ) -> None:
        self.metrics = metrics or {}
        self.checkpoint = checkpoint
        self.error = error
        self.path = path
        self.best_checkpoints = best_checkpoints or []
        self._history = None
        self._frame = metrics_dataframe

    @classmethod
    def from_path(cls, path: str | os.PathLike[str], storage_filesystem: Any = None) -> Result:
        """The result of the trial whose directory this is.

        Outside its experiment's directory, or if the store is damaged, it is read
        from the trial's log files.
        """
        directory = locate(path, storage_filesystem)
        if not isinstance(directory, str):
            run = StoredRun.open(directory.join(".."))
            if (number := run.reader.find(os.path.basename(directory.path))) is None:
                raise RuntimeError(f"{directory.name} is not a trial's directory.")
            return StoredResult(run, number)
        try:
            found = _engine.ExperimentReader.of_trial(directory)
        except OSError as error:
            if not has_trial_files(directory):
                raise
            warnings.warn(f"The result is read from the trial's log files: {error}", stacklevel=2)
            found = None
        if found:
            return StoredResult(StoredRun(found[0]), found[1])
        if has_trial_files(directory):
            return _read_trial_files(directory)
        raise RuntimeError(f"{directory} is not a trial's directory: it has no result.json.")

    @property
    def config(self) -> dict[str, Any]:
        """The trial's config, even if it never reported."""
        config: dict[str, Any] = self.metrics.get("config", {})
        return config

    @property
    def metrics_dataframe(self) -> pd.DataFrame | None:
        """A row per result, without those that a restart replaced. Needs pandas."""
        if self._frame is None and (history := self._history) is not None:
            self._frame = data_frame(history)
        return self._frame

    @property
    def log_dir(self) -> os.PathLike[str]:
        """`path`, as a `pathlib.Path`."""
        import pathlib

        return pathlib.Path(self.path)

    @property
    def filesystem(self) -> Any:
        """The PyArrow file system that holds `path`, or None without PyArrow."""
        return Checkpoint(self.path).filesystem

    def get_best_checkpoint(self, metric: str, mode: str) -> Checkpoint:
        """The kept checkpoint whose result has the best value of `metric`.

        Raises:
            ValueError: `mode` is neither "min" nor "max".
            RuntimeError: No checkpoint's result has a value other than NaN.
        """
        values = [number_at(metrics, metric) for _, metrics in self.best_checkpoints]
        best = _engine.best_of(values, mode)
        if best is not None:
            return self.best_checkpoints[best][0]
        if not self.best_checkpoints:
            raise RuntimeError(f"The trial in {self.path} has no checkpoint.")
        raise RuntimeError(
            f"No checkpoint of the trial in {self.path} has a number other than NaN for "
            f"{metric!r}. The latest has these keys: {list(self.best_checkpoints[-1][1])}."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        parts = {name: getattr(self, name) for name in Result.__annotations__}
        # Columns rather than a frame, so that loading needs no pandas.
        parts["_frame"] = self._frame if parts["_history"] is None else None
        # A config may hold a lambda, and an error's class may be local to a function.
        return _load_result, (_pickling.dumps(parts),)

    def __repr__(self) -> str:
        own = {key: value for key, value in self.metrics.items() if not _is_bookkeeping(key)}
        lines = [f"metrics={own!r}", f"path={self.path!r}", f"checkpoint={self.checkpoint!r}"]
        if self.error is not None:
            lines.insert(0, f"error={type(self.error).__name__!r}")
        return "Result(\n  " + ",\n  ".join(lines) + "\n)"


class StoredResult(Result):
    """Fills in each attribute of a `Result` when it is first read."""

    def __init__(self, run: StoredRun, number: int) -> None:
        self._run = run
        self._number = number
        self._frame = None

    def __getattr__(self, name: str) -> Any:
        value: Any
        if name == "metrics":
            value = StoredTrial(self._run, self._number).last_result
        elif name == "path":
            value = StoredTrial(self._run, self._number).path
        elif name == "error":
            value = error_of(self._run(self._number))
        elif name == "checkpoint":
            path = self._run.latest_checkpoint(self._number)
            value = None if path is None else self._run.checkpoint_at(path)
        elif name == "best_checkpoints":
            value = [
                (self._run.checkpoint_at(at), result)
                for at, result in self._run.checkpoints(self._number)
            ]
        elif name == "_history":
            return self._run.reader.history_columns(self._number)  # not kept beside its frame
        else:
            raise AttributeError(f"'Result' object has no attribute {name!r}")
        setattr(self, name, value)
        return value

    @property
    def filesystem(self) -> Any:
        return self._run.checkpoint_at(self._run.path).filesystem

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *Result.__annotations__})


def _read_trial_files(path: str) -> Result:
    """Reads the log files, which hold repeated steps too and show objects as text."""
    last: dict[str, Any] | None = None
    by_checkpoint = {}

    def noted_rows() -> Iterator[dict[str, Any]]:
        nonlocal last
        for last in iterate_rows(path):
            by_checkpoint[last.get("checkpoint_dir_name")] = last
            yield last

    history = _engine.columns_of_rows(noted_rows())
    kept = [
        (Checkpoint(os.path.join(path, name)), row)
        for name, row in by_checkpoint.items()
        if name and os.path.isdir(os.path.join(path, name))
    ]
    metrics = {"config": read_config(path)} if last is None else last
    result = Result(metrics, kept[-1][0] if kept else None, read_error(path), path, None, kept)
    result._history = history
    return result


def _load_result(pickled: bytes) -> Result:
    result = Result.__new__(Result)
    vars(result).update(_pickling.loads(pickled))
    return result


def _is_bookkeeping(key: object) -> bool:
    return key in ("config", "experiment_tag") or _engine.is_automatic_key(str(key))


def number_at(result: Mapping[Any, Any], key: str) -> float | None:
    """The number under a flat key, such as "eval/loss"."""
    for name, value in result.items():
        if str(name) == key and isinstance(value, (int, float)):
            return value
        if key.startswith(f"{name}/") and isinstance(value, Mapping):
            found = number_at(value, key.removeprefix(f"{name}/"))
            if found is not None:
                return found
    return None


def data_frame(columns: Columns) -> pd.DataFrame:
    try:
        import numpy as np
        import pandas as pd
    except ImportError as error:
        raise ImportError("Data frames need pandas: pip install pandas") from error
    data = {
        name: np.frombuffer(cells, np.int64 if cells.typecode == "q" else np.float64)
        if isinstance(cells, array.array)
        else cells
        for name, cells in columns.items()
    }
    try:
        return pd.DataFrame(data)
    except UnicodeEncodeError:  # pandas' own string type cannot hold a path that is not UTF-8
        return pd.DataFrame(data, dtype=object).apply(_infer_type)


def _infer_type(column: pd.Series[Any]) -> pd.Series[Any]:
    return column if any(isinstance(cell, str) for cell in column) else column.infer_objects()
