"""Logs trials to MLflow, from the driver or from inside a trial."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tunewright._worker import session
from tunewright.integration import _tracking
from tunewright.integration._mlflow_sink import Destination, MLflowSink, RunRegistry
from tunewright.integration._tracking import TrackerCallback, TrackerMixin, section_of
from tunewright.tune.experiment.trial import Trial

__all__ = [
    "MLflowLogger",
    "MLflowLoggerCallback",
    "MLflowTrainableMixin",
    "mlflow_mixin",
    "setup_mlflow",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])

_TELEMETRY = "MLFLOW_DISABLE_TELEMETRY"
_TOKEN = "MLFLOW_TRACKING_TOKEN"
_SQLITE = "sqlite:///"


class MLflowLoggerCallback(TrackerCallback):
    """Gives each trial an MLflow run. The tuning run never waits for MLflow.

    Args:
        tracking_uri: By default the one that MLflow would use in this process.
        registry_uri: Likewise.
        experiment_name: Is created if need be. By default `MLFLOW_EXPERIMENT_NAME`, or
            `MLFLOW_EXPERIMENT_ID`, or else the name of the tuning experiment.
        tags: For every run, beside `trial_name`.
        tracking_token: For the server. It is not stored with the experiment.
        save_artifact: Whether a trial's directory is uploaded when the trial ends.
        log_params_on_trial_end: Whether the last config is logged rather than the first. MLflow's
            parameters cannot change, and PBT's configs do.
        upload_timeout: How many seconds the end of the experiment waits for MLflow to get further.
    """

    _package = "mlflow"

    def __init__(
        self,
        tracking_uri: str | os.PathLike[str] | None = None,
        registry_uri: str | None = None,
        experiment_name: str | None = None,
        tags: Mapping[str, Any] | None = None,
        tracking_token: str | None = None,
        save_artifact: bool = False,
        log_params_on_trial_end: bool = False,
        *,
        upload_timeout: float = _tracking.DEFAULT_TIMEOUT_S,
    ) -> None:
        super().__init__(tracking_token, upload_timeout)
        self.tracking_uri = tracking_uri and _absolute_uri(tracking_uri)
        self.registry_uri = registry_uri
        self.experiment_name = experiment_name
        self.tags = dict(tags or {})
        self.should_save_artifact = save_artifact
        self.log_params_on_trial_end = log_params_on_trial_end

    def log_trial_start(self, trial: Trial) -> None:
        tags = _tracking.as_data({**self.tags, "trial_name": str(trial)})
        params = {} if self.log_params_on_trial_end else _params_of(trial.config)
        destination = self._destination_of(trial)
        self._send(trial, "start", destination, trial.local_dir, str(trial), tags, params)

    def log_trial_result(self, iteration: int, trial: Trial, result: dict[str, Any]) -> None:
        flat = _tracking.flat_items(_tracking.without_section(result, "config"))
        numbers = {key: float(value) for key, value in flat if isinstance(value, (int, float))}
        step = numbers.get("timesteps_total") or numbers.get("training_iteration", 0)
        self._send(trial, "log", numbers, int(step) if abs(step) < 2**63 else 0, time.time())

    def log_trial_end(self, trial: Trial, failed: bool = False) -> None:
        params = _params_of(trial.config) if self.log_params_on_trial_end else {}
        artifacts = trial.path if self.should_save_artifact else None
        self._send(trial, "end", _status(failed), params, artifacts)

    def _destination_of(self, trial: Trial) -> Destination:
        # What the script has set in MLflow's globals does not reach the tracker's process.
        loaded = sys.modules.get("mlflow")
        return Destination(
            self.tracking_uri or (loaded.get_tracking_uri() if loaded else None),
            self.registry_uri or (loaded.get_registry_uri() if loaded else None),
            *_choose_experiment(None, self.experiment_name, trial.experiment_dir_name),
        )

    def _describe_process(self) -> tuple[Any, dict[str, str | None], list[str]]:
        token = self._secret or os.environ.get(_TOKEN)
        variables = {_TELEMETRY: os.environ.get(_TELEMETRY, "true"), _TOKEN: token}
        return MLflowSink, variables, [token] if token else []


class MLflowLogger(MLflowLoggerCallback):
    """For `loggers=`: an `MLflowLoggerCallback` that reads `config["logger_config"]`.

    That holds `mlflow_experiment_id`, and may hold `mlflow_tracking_uri` and `mlflow_registry_uri`.
    """

    def __init__(self) -> None:
        super().__init__()

    def _destination_of(self, trial: Trial) -> Destination:
        options = section_of(trial.config, "logger_config")
        experiment = options.get("mlflow_experiment_id", trial.config.get("mlflow_experiment_id"))
        if experiment is None:
            raise ValueError('MLflowLogger needs config["logger_config"]["mlflow_experiment_id"]')
        default = super()._destination_of(trial)
        return Destination(
            options.get("mlflow_tracking_uri") or default.tracking_uri,
            options.get("mlflow_registry_uri") or default.registry_uri,
            experiment_id=experiment,
            experiment_name=None,
        )


def setup_mlflow(
    config: Mapping[str, Any] | None = None,
    tracking_uri: str | os.PathLike[str] | None = None,
    registry_uri: str | None = None,
    experiment_id: str | None = None,
    experiment_name: str | None = None,
    tracking_token: str | None = None,
    artifact_location: str | None = None,
    run_name: str | None = None,
    create_experiment_if_not_exists: bool = False,
    tags: Mapping[str, Any] | None = None,
    rank_zero_only: bool = True,
) -> Any:
    """Makes a run for the calling trial MLflow's active one, and returns the module `mlflow`.

    The run ends when the trial does.

    Args:
        config: Is logged as the run's parameters. Its "mlflow" entry may hold `tracking_uri`,
            `registry_uri`, `experiment_id`, `experiment_name`, `token`, `run_name` and `tags`.
        tracking_uri: A relative path is taken from the launch directory.
        registry_uri: The model registry.
        experiment_id: Wins over the name.
        experiment_name: The default is as in `MLflowLoggerCallback`.
        tracking_token: For the server.
        artifact_location: For an experiment that this call creates.
        run_name: By default the trial's name.
        create_experiment_if_not_exists: Otherwise a missing experiment is a `ValueError`.
        tags: For the run.
        rank_zero_only: Whether all but the first of a trial's workers get a stand-in for the
            module, whose functions do nothing.
    """
    if rank_zero_only and _tracking.is_secondary_worker():
        return _NoopModule()
    os.environ.setdefault(_TELEMETRY, "true")
    import mlflow

    options = section_of(config, "mlflow")
    if token := tracking_token or options.get("token"):
        os.environ[_TOKEN] = token
    if tracking_uri := tracking_uri or options.get("tracking_uri"):
        mlflow.set_tracking_uri(_absolute_uri(tracking_uri))
    elif not mlflow.is_tracking_uri_set():
        # The default is relative, which would give each trial a store of its own.
        name = os.path.basename(mlflow.get_tracking_uri())
        mlflow.set_tracking_uri(_absolute_uri(_SQLITE + name if name.endswith(".db") else name))
    if registry_uri := registry_uri or options.get("registry_uri"):
        mlflow.set_registry_uri(registry_uri)
    trial = session.current
    if experiment_id is None and experiment_name is None:
        experiment_id, experiment_name = (
            options.get("experiment_id"),
            options.get("experiment_name"),
        )
    destination = Destination(
        None,
        None,
        *_choose_experiment(
            experiment_id, experiment_name, trial.options.experiment_name if trial else None
        ),
        creates_experiment=create_experiment_if_not_exists,
        artifact_location=artifact_location,
    )
    identity = trial and trial.identity()
    registry = RunRegistry(destination, os.path.dirname(identity.directory) if identity else None)
    run_id, is_new = registry.open(
        identity.id if identity else None,
        run_name or options.get("run_name") or (identity.name if identity else None),
        {
            **({"trial_name": identity.name} if identity else {}),
            **(tags or options.get("tags", {})),
        },
    )
    if is_new:
        registry.log_params(run_id, _params_of(config))
    active = mlflow.active_run()
    if active is None or active.info.run_id != run_id:
        mlflow.set_experiment(experiment_id=registry.experiment_id)
        mlflow.start_run(run_id, nested=active is not None)
        _tracking.at_trial_end(lambda failed: _end_run(run_id, failed))
    return mlflow


def mlflow_mixin(func: _Function) -> _Function:
    """Makes a function trainable call `setup_mlflow` first, with `config["mlflow"]`."""
    return _tracking.prefixed_with(_setup_from_section, func)


class MLflowTrainableMixin(TrackerMixin):
    """Makes a `Trainable` call `setup_mlflow` first, with `config["mlflow"]`."""

    def _begin_tracking(self, config: dict[str, Any]) -> None:
        _setup_from_section(config)


class _NoopModule:
    def __getattr__(self, name: str) -> _NoopModule:
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        return None


def _setup_from_section(config: dict[str, Any]) -> None:
    if not section_of(config, "mlflow").get("tracking_uri"):
        raise ValueError(
            'MLflow needs a store: put {"mlflow": {"tracking_uri": ...}} in the config'
        )
    setup_mlflow(config)


def _end_run(run_id: str, failed: bool) -> None:
    import mlflow

    # The trial may have ended the run itself.
    if (active := mlflow.active_run()) is not None and active.info.run_id == run_id:
        mlflow.end_run(_status(failed))


def _status(failed: bool) -> str:
    return "FAILED" if failed else "FINISHED"


def _choose_experiment(
    identifier: str | None, name: str | None, default_name: str | None
) -> tuple[str | None, str | None]:
    if identifier is not None or name:
        return identifier, name
    if name := os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        return None, name
    return os.environ.get("MLFLOW_EXPERIMENT_ID") or None, default_name


def _params_of(config: Mapping[str, Any] | None) -> dict[str, str]:
    params = _tracking.without_section(_tracking.without_section(config, "mlflow"), "logger_config")
    return {key: str(value) for key, value in _tracking.flat_items(params)}


def _absolute_uri(uri: str | os.PathLike[str]) -> str:
    """The URI, with a relative path taken from the launch directory."""
    text = os.fspath(uri)
    launch_directory = os.environ.get("TUNE_ORIG_WORKING_DIR") or os.getcwd()
    for scheme in (_SQLITE, "file:"):
        if text.startswith(scheme):
            return scheme + os.path.join(launch_directory, text.removeprefix(scheme))
    is_path = ":" not in text and not text.startswith("databricks")
    return os.path.join(launch_directory, os.path.expanduser(text)) if is_path else text
