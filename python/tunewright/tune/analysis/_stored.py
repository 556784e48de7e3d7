"""Trials and results that read from an experiment's store on demand."""

from __future__ import annotations

import functools
import os
from typing import Any

from tunewright import _engine
from tunewright._checkpoint import Checkpoint, CheckpointPath, _local_path
from tunewright._result import Result
from tunewright.exceptions import error_of
from tunewright.tune.experiment.trial import Trial, _Origin

_CACHED_RECORDS = 256


class StoredRun:
    """One run's reader, which gives a trial's record when called. Its pickle holds the store."""

    def __init__(self, reader: _engine.ExperimentReader) -> None:
        self.reader = reader
        self.path = os.fspath(reader.directory)
        self._record = functools.lru_cache(_CACHED_RECORDS)(reader.trial)
        name, stop = reader.setting("trainable"), reader.setting("stop")
        self.origin = _Origin(self.path, str(name or ""), stop if isinstance(stop, dict) else {})

    def __call__(self, number: int) -> _engine.TrialRecord:
        return self._record(number)

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_from_image, (self.path, self.reader.image())

    def path_of(self, checkpoint: _engine.CheckpointRecord) -> str:
        return os.path.join(self.path, checkpoint.path)

    def checkpoints(self, number: int) -> list[tuple[str, dict[str, Any]]]:
        """The directory and the result of each checkpoint that was kept, oldest first."""
        return [
            (self.path_of(kept.checkpoint), metrics_of(kept.step))
            for kept in self.reader.history(number).checkpoints
        ]

    def latest_checkpoint(self, number: int) -> str | None:
        kept = self.reader.history(number).checkpoints
        return self.path_of(kept[-1].checkpoint) if kept else None


def _run_from_image(path: str, image: bytes) -> StoredRun:
    return StoredRun(_engine.ExperimentReader.from_image(path, image))


class StoredTrial(Trial):
    """A trial that keeps to its own run when another is started in the same directory."""

    def __init__(self, run: StoredRun, number: int) -> None:
        super().__init__(number, run, run.origin)
        self._run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredTrial, (self._run, self._number)

    @functools.cached_property
    def metric_analysis(self) -> dict[str, dict[str, float]]:
        """For each metric: its `min`, `max`, `avg`, `last`, `last-5-avg` and `last-10-avg`."""
        return self._run.reader.history(self._number).metric_analysis()

    @property
    def checkpoint(self) -> CheckpointPath | None:
        """The latest checkpoint that was kept."""
        path = self._run.latest_checkpoint(self._number)
        return None if path is None else CheckpointPath(path)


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
            value = None if path is None else Checkpoint(path)
        elif name == "best_checkpoints":
            value = [(Checkpoint(at), result) for at, result in self._run.checkpoints(self._number)]
        elif name == "_history":
            value = self._run.reader.history(self._number).columns()
        else:
            raise AttributeError(f"'Result' object has no attribute {name!r}")
        setattr(self, name, value)
        return value

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *Result.__annotations__})


def metrics_of(step: _engine.StepRecord) -> dict[str, Any]:
    """A past result, with the config that the trial had then."""
    return {**step.result, "config": step.config, "experiment_tag": step.tag}


def metric_analysis(experiment_path: str, number: int) -> dict[str, dict[str, float]]:
    """`Trial.metric_analysis` for a trial of the directory's latest run."""
    reader = _engine.ExperimentReader.open(experiment_path)
    return reader.history(number).metric_analysis() if number < len(reader) else {}


def local_path(path: str | os.PathLike[str], filesystem: Any) -> str:
    """The absolute path. Raises ValueError for a place that is not on a local file system."""
    try:
        return _local_path(path, filesystem)
    except ValueError:
        raise ValueError(f"Results are read from a local directory, not from {path!r}.") from None
