"""Runs and trials that read from an experiment's store on demand."""

from __future__ import annotations

import functools
import os
import warnings
from typing import TYPE_CHECKING, Any

from tunewright import _engine, _storage
from tunewright._checkpoint import Checkpoint, CheckpointPath
from tunewright.tune.experiment.trial import Trial, _Origin

if TYPE_CHECKING:
    from tunewright._storage.location import Location

_CACHED_RECORDS = 256


class StoredRun:
    """Reads one run. Calling it returns a trial's record. Its pickle embeds the store."""

    def __init__(self, reader: _engine.ExperimentReader, location: Location | None = None) -> None:
        self.reader = reader
        self.location = location
        self.path = location.path if location else os.fspath(reader.directory)
        # These keep the downloaded files alive for as long as this object.
        self._copy: object = None
        self._checkpoints: dict[str, Checkpoint] = {}
        self._record = functools.lru_cache(_CACHED_RECORDS)(reader.trial)
        name, stop = reader.setting("trainable"), reader.setting("stop")
        self.origin = _Origin(self.path, str(name or ""), stop if isinstance(stop, dict) else {})

    @classmethod
    def open(
        cls, where: str | Location, number: int | None = None, run_id: int | None = None
    ) -> StoredRun:
        """The run with this number or id, or else the one that the path stands for."""

        def read(path: str) -> _engine.ExperimentReader:
            if run_id is not None:
                return _engine.ExperimentReader.open(_engine.run_with_id(path, run_id).store)
            if number is not None:
                return _engine.ExperimentReader.open(_engine.select_run(path, number).store)
            return _engine.ExperimentReader.open(path)

        if isinstance(where, str):
            if os.path.isfile(where) or _engine.ExperimentReader.exists(where):
                return cls(read(where))
            raise ValueError(f"{where} is not the directory of a Tunewright experiment.")
        if (copy := _storage.download_state(where)) is None:
            raise ValueError(f"{where.name} is not the directory of a Tunewright experiment.")
        run = cls(read(copy.path), where)
        run._copy = copy
        return run

    def __call__(self, number: int) -> _engine.TrialRecord:
        return self._record(number)

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_from_image, (self.path, self.reader.image(), self.location)

    def path_of(self, checkpoint: _engine.CheckpointRecord) -> str:
        return os.path.join(self.path, checkpoint.path)

    def checkpoint_at(self, path: str) -> Checkpoint:
        if self.location is None:
            return Checkpoint(path)
        return Checkpoint(self.location.join(os.path.relpath(path, self.path)))

    def checkpoint_path(self, path: str, metrics: dict[str, Any] | None = None) -> CheckpointPath:
        """Callers use the result as a local path, so a remote checkpoint is downloaded now."""
        if self.location is not None:
            path = self._checkpoints.setdefault(path, self.checkpoint_at(path))._existing_path()
        return CheckpointPath(path, metrics=metrics)

    def checkpoints(self, number: int) -> list[tuple[str, dict[str, Any]]]:
        """The directory and the result of each checkpoint that was kept, oldest first."""
        return [
            (self.path_of(kept.checkpoint), metrics_of(kept.step))
            for kept in self.reader.checkpoints(number)
        ]

    def latest_checkpoint(self, number: int) -> str | None:
        kept = self.reader.checkpoints(number)
        return self.path_of(kept[-1].checkpoint) if kept else None


def warn_of_other_runs(path: str | os.PathLike[str]) -> None:
    """For a public call that was given this path and no `run`."""
    if others := _engine.describe_other_runs(path, "run=N"):
        warnings.warn(others, stacklevel=3)


def _run_from_image(path: str, image: bytes, location: Location | None) -> StoredRun:
    return StoredRun(_engine.ExperimentReader.from_image(path, image), location)


class StoredTrial(Trial):
    """A trial of one stored run, unaffected by later runs in the same directory."""

    def __init__(self, run: StoredRun, number: int) -> None:
        super().__init__(number, run, run.origin)
        self._run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredTrial, (self._run, self._number)

    @functools.cached_property
    def _formatter(self) -> _engine.TrialFormatter:
        return _engine.TrialFormatter(self._run.reader)

    @functools.cached_property
    def metric_analysis(self) -> dict[str, dict[str, float]]:
        return self._run.reader.metric_analysis(self._number)

    @property
    def checkpoint(self) -> CheckpointPath | None:
        """The latest checkpoint that was kept."""
        path = self._run.latest_checkpoint(self._number)
        return None if path is None else self._run.checkpoint_path(path)


def metrics_of(step: _engine.StepRecord) -> dict[str, Any]:
    """A past result, with the config that the trial had then."""
    return {**step.result, "config": step.config, "experiment_tag": step.tag}
