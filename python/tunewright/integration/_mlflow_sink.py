"""The calls of MLflow that its integration makes, in the tracker's process or in a trial."""

from __future__ import annotations

import contextlib
import fcntl
import os
import posixpath
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

_METRICS_PER_BATCH = 1000
_PARAMS_PER_BATCH = 100
_MAX_KEY_LENGTH = 250
_MAX_PARAM_LENGTH = 6000


class Destination(NamedTuple):
    """Where runs go. The id wins over the name."""

    tracking_uri: str | None
    registry_uri: str | None
    experiment_id: str | None
    experiment_name: str | None
    creates_experiment: bool = True
    artifact_location: str | None = None


class RunRegistry:
    """Finds each trial's run again, after a retry or a resume.

    Args:
        experiment_path: The tuning experiment's directory, where the runs' ids are saved.
    """

    def __init__(self, destination: Destination, experiment_path: str | None) -> None:
        import mlflow

        self._folder = experiment_path and os.path.join(experiment_path, ".tunewright", "mlflow")
        # Trials that start together would each create the database and the experiment.
        with self._locked():
            self.client = mlflow.MlflowClient(destination.tracking_uri, destination.registry_uri)
            self.experiment_id = self._find_experiment(destination)
        place = f"{self.client.tracking_uri} {self.experiment_id}"
        self._place = f"{zlib.crc32(place.encode(errors='surrogateescape')):08x}"

    def open(
        self, trial_id: str | None, name: str | None, tags: Mapping[str, Any]
    ) -> tuple[str, bool]:
        """The id of the trial's run, and whether it is new."""
        import mlflow

        note = self._folder and trial_id and os.path.join(self._folder, f"{self._place}-{trial_id}")
        if note:
            with contextlib.suppress(OSError, mlflow.MlflowException), open(note) as file:
                run_id = file.read()
                self.client.update_run(run_id, status="RUNNING")
                return run_id, False
        texts = {key: str(value) for key, value in tags.items()}
        run_id = self.client.create_run(self.experiment_id, tags=texts, run_name=name).info.run_id
        if note:
            with open(note, "w") as file:
                file.write(run_id)
        return run_id, True

    def log_params(self, run_id: str, params: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        texts = {legal_key(key): str(value)[:_MAX_PARAM_LENGTH] for key, value in params.items()}
        entities = [Param(key, text) for key, text in texts.items()]
        for start in range(0, len(entities), _PARAMS_PER_BATCH):
            self.client.log_batch(run_id, params=entities[start : start + _PARAMS_PER_BATCH])

    def _find_experiment(self, destination: Destination) -> str:
        if destination.experiment_id is not None:
            return str(self.client.get_experiment(str(destination.experiment_id)).experiment_id)
        name = destination.experiment_name or "Default"
        if experiment := self.client.get_experiment_by_name(name):
            return str(experiment.experiment_id)
        if not destination.creates_experiment:
            raise ValueError(
                f"MLflow has no experiment {name!r}: create it with mlflow.set_experiment(), or "
                "give create_experiment_if_not_exists=True"
            )
        return str(self.client.create_experiment(name, destination.artifact_location))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        if not self._folder:
            yield
            return
        os.makedirs(self._folder, exist_ok=True)
        with open(os.path.join(self._folder, "lock"), "w") as lock:
            with contextlib.suppress(OSError):  # a file system without locks
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def legal_key(key: str) -> str:
    """MLflow takes few characters in a key, and only keys that are normal relative paths."""
    key = re.sub(r"[^/\w.\- :]", "_", key)[:_MAX_KEY_LENGTH]
    if posixpath.normpath(key) != key or key == "." or key.startswith(("..", "/")):
        key = re.sub(r"[/.]", "_", key) or "_"
    return key


class _Run(NamedTuple):
    id: str
    registry: RunRegistry
    unsent: list[Any]


class MLflowSink:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._registries: dict[Destination, RunRegistry] = {}
        self._runs: dict[str, _Run] = {}

    def start(
        self,
        trial_id: str,
        destination: Destination,
        experiment_path: str,
        name: str,
        tags: dict[str, Any],
        params: dict[str, Any],
    ) -> None:
        if trial_id in self._runs:
            return
        if destination not in self._registries:
            self._registries[destination] = RunRegistry(destination, experiment_path)
        registry = self._registries[destination]
        run_id, is_new = registry.open(trial_id, name, tags)
        self._runs[trial_id] = _Run(run_id, registry, [])
        if is_new:
            registry.log_params(run_id, params)

    def log(self, trial_id: str, values: dict[str, float], step: int, moment: float) -> None:
        from mlflow.entities import Metric

        if run := self._runs.get(trial_id):
            run.unsent.extend(
                Metric(legal_key(key), value, int(moment * 1000), step)
                for key, value in values.items()
            )

    def end(
        self, trial_id: str, status: str, params: dict[str, Any], artifacts: str | None
    ) -> None:
        if run := self._runs.pop(trial_id, None):
            try:
                _send_metrics(run)
                run.registry.log_params(run.id, params)
                if artifacts is not None and os.path.isdir(artifacts):
                    run.registry.client.log_artifacts(run.id, artifacts)
            finally:
                run.registry.client.set_terminated(run.id, status)

    def flush(self) -> None:
        for run in self._runs.values():
            _send_metrics(run)

    def close(self) -> None:
        for trial_id in list(self._runs):
            self.end(trial_id, "KILLED", {}, None)


def _send_metrics(run: _Run) -> None:
    metrics = run.unsent[:]
    run.unsent.clear()
    for start in range(0, len(metrics), _METRICS_PER_BATCH):
        run.registry.client.log_batch(run.id, metrics[start : start + _METRICS_PER_BATCH])
