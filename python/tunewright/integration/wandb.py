"""Logs trials to Weights & Biases, from the driver or from inside a trial."""

from __future__ import annotations

import functools
import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tunewright._worker import session
from tunewright.integration import _tracking
from tunewright.integration._tracking import TrackerCallback, TrackerMixin, as_data, section_of
from tunewright.integration._wandb_keys import KEY_VARIABLE, provide_key
from tunewright.integration._wandb_sink import Media, WandbSink, start_run
from tunewright.tune.experiment.trial import Trial

__all__ = [
    "WandbLogger",
    "WandbLoggerCallback",
    "WandbTrainableMixin",
    "setup_wandb",
    "wandb_mixin",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])

_TELEMETRY = "WANDB_ERROR_REPORTING"
_NEVER_LOGGED = ("done", "should_checkpoint")


class WandbLoggerCallback(TrackerCallback):
    """Gives each trial a W&B run, with the trial's id and name. The run never waits for W&B.

    Args:
        project: By default `WANDB_PROJECT_NAME`.
        group: By default `WANDB_GROUP_NAME`, or else the experiment's name.
        api_key_file: A file whose first line is the key.
        api_key: The key. It is not stored with the experiment.
        excludes: Flat keys of results and configs to leave out, with all that is below them.
        log_config: Whether each result also logs the config's numbers, which PBT changes.
        upload_checkpoints: Whether checkpoints become artifacts. `save_checkpoints` is the same.
        upload_timeout: How many seconds the end of the experiment waits for W&B to get further.
        video_kwargs: For `wandb.Video`, which a reported array of four dimensions becomes.
        image_kwargs: For `wandb.Image`, which one of three dimensions becomes.
        kwargs: For `wandb.init`.
    """

    # Keys of a result that go to the run's config.
    AUTO_CONFIG_KEYS: Sequence[str] = (
        "trial_id",
        "experiment_tag",
        "node_ip",
        "experiment_id",
        "hostname",
        "pid",
        "date",
    )

    _package = "wandb"

    def __init__(
        self,
        project: str | None = None,
        group: str | None = None,
        api_key_file: str | None = None,
        api_key: str | None = None,
        excludes: Sequence[str] | None = None,
        log_config: bool = False,
        upload_checkpoints: bool = False,
        save_checkpoints: bool = False,
        upload_timeout: float = _tracking.DEFAULT_TIMEOUT_S,
        video_kwargs: Mapping[str, Any] | None = None,
        image_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        settings = _as_dict(kwargs.pop("settings", None))
        key_in_settings = settings.pop("api_key", None)
        super().__init__(api_key or key_in_settings, upload_timeout)
        self.project = project
        self.group = group
        self.api_key_file = api_key_file
        self.excludes = [excludes] if isinstance(excludes, str) else list(excludes or ())
        self.log_config = log_config
        self.upload_checkpoints = upload_checkpoints or save_checkpoints
        # Console capture and system metrics would describe the tracker's process, not the trial.
        self.kwargs = {
            **kwargs,
            "settings": {"console": "off", "x_disable_stats": True, **settings},
        }
        self._media_options = {"Image": image_kwargs or {}, "Video": video_kwargs or {}}
        self._unidentified: set[str] = set()

    def setup(self, *args: Any, **info: Any) -> None:
        super().setup()
        provide_key(self.api_key_file, self._secret, _mode_of(self.kwargs))
        self.project = self.project or _project_from_environment()
        if not self.project:
            raise ValueError("W&B needs a project: give project=, or set WANDB_PROJECT_NAME")

    def log_trial_start(self, trial: Trial) -> None:
        options = {
            "id": trial.trial_id,
            "name": str(trial),
            "project": self.project,
            "group": self.group or os.environ.get("WANDB_GROUP_NAME") or trial.experiment_dir_name,
            "dir": os.environ.get("WANDB_DIR") or trial.path,
            **self.kwargs,
        }
        config = {**_uploaded(trial.config, self.excludes), **as_data(options.get("config") or {})}
        self._unidentified.add(trial.trial_id)
        self._send(trial, "start", {**options, "config": config})

    def log_trial_result(self, iteration: int, trial: Trial, result: dict[str, Any]) -> None:
        left_out = (*_NEVER_LOGGED, *self.excludes, "config/wandb" if self.log_config else "config")
        flat = _tracking.flat_items({"experiment_tag": trial.experiment_tag, **result})
        values = {key: value for key, value in flat if not _is_under(key, left_out)}
        identity = {key: values.pop(key) for key in self.AUTO_CONFIG_KEYS if key in values}
        if trial.trial_id in self._unidentified:
            self._unidentified.remove(trial.trial_id)
            self._send(trial, "configure", as_data(identity))
        row = {key: _packed(value) for key, value in values.items() if _is_loggable(value)}
        self._send(trial, "log", row)

    def log_trial_save(self, trial: Trial) -> None:
        if self.upload_checkpoints and (checkpoint := trial.checkpoint) is not None:
            name = re.sub(r"[^\w.-]", "_", f"checkpoint_{trial}", flags=re.ASCII)
            self._send(trial, "upload", name, checkpoint.path)

    def log_trial_end(self, trial: Trial, failed: bool = False) -> None:
        self._unidentified.discard(trial.trial_id)
        self._send(trial, "end", int(failed))

    def _describe_process(self) -> tuple[Any, dict[str, str | None], list[str]]:
        # Without WANDB_SERVICE it starts a service of its own, rather than share the script's.
        variables = {_TELEMETRY: os.environ.get(_TELEMETRY, "false"), "WANDB_SERVICE": None}
        secrets = [key for key in (self._secret, os.environ.get(KEY_VARIABLE)) if key]
        return functools.partial(WandbSink, self._media_options), variables, secrets


class WandbLogger(WandbLoggerCallback):
    """For `loggers=`: a `WandbLoggerCallback` whose arguments are in `config["wandb"]`."""

    def __init__(self) -> None:
        super().__init__()

    def setup(self, *args: Any, **info: Any) -> None:
        TrackerCallback.setup(self)

    def log_trial_start(self, trial: Trial) -> None:
        configured = WandbLoggerCallback(**_required_section(trial.config))
        configured.setup()
        vars(self).update(configured.__getstate__(), _unidentified=self._unidentified)
        super().log_trial_start(trial)


def setup_wandb(
    config: Mapping[str, Any] | None = None,
    api_key: str | None = None,
    api_key_file: str | None = None,
    rank_zero_only: bool = True,
    **kwargs: Any,
) -> Any:
    """Starts a W&B run for the calling trial and returns it. It is finished when the trial ends.

    If W&B's server cannot be used, the run is an offline one.

    Args:
        config: Becomes the run's config. Its "wandb" entry may hold any of these arguments.
        api_key: The key.
        api_key_file: A file whose first line is the key.
        rank_zero_only: Whether all but the first of a trial's workers get a disabled run.
        kwargs: For `wandb.init`. The id and name default to the trial's, the project to
            `WANDB_PROJECT_NAME`, and the group to `WANDB_GROUP_NAME` or the experiment's name.
    """
    os.environ.setdefault(_TELEMETRY, "false")
    options = {**_trial_options(), **section_of(config, "wandb"), **kwargs}
    if rank_zero_only and _tracking.is_secondary_worker():
        options["mode"] = "disabled"
    options.pop("log_config", None)
    options["config"] = _uploaded(config, options.pop("excludes", None) or ())
    key_file, key = options.pop("api_key_file", None), options.pop("api_key", None)
    if api_key_file or api_key:
        key_file, key = api_key_file, api_key
    if key_file:
        launch_directory = os.environ.get("TUNE_ORIG_WORKING_DIR", "")
        key_file = os.path.join(launch_directory, os.path.expanduser(key_file))
    provide_key(
        key_file, key or _as_dict(options.get("settings")).get("api_key"), _mode_of(options)
    )
    run, _ = start_run(options, functools.partial(_tracking.logger.warning, "wandb: %s"))
    _tracking.at_trial_end(functools.partial(_finish, run))
    return run


def wandb_mixin(func: _Function) -> _Function:
    """Makes a function trainable call `setup_wandb` first, with `config["wandb"]`."""
    return _tracking.prefixed_with(_setup_from_section, func)


class WandbTrainableMixin(TrackerMixin):
    """Gives a `Trainable` the run `self.wandb`, with the options in `config["wandb"]`."""

    wandb: Any

    def _begin_tracking(self, config: dict[str, Any]) -> None:
        self.wandb = _setup_from_section(config)


def _setup_from_section(config: dict[str, Any]) -> Any:
    _required_section(config)
    return setup_wandb(config)


def _required_section(config: Mapping[str, Any]) -> dict[str, Any]:
    section = section_of(config, "wandb")
    if not section.get("project"):
        raise ValueError('W&B needs a project: put {"wandb": {"project": ...}} in the config')
    return section


def _project_from_environment() -> str | None:
    return os.environ.get("WANDB_PROJECT_NAME") or os.environ.get("WANDB_PROJECT")


def _trial_options() -> dict[str, Any]:
    options = {"project": _project_from_environment(), "group": os.environ.get("WANDB_GROUP_NAME")}
    if (trial := session.current) is not None:
        identity = trial.identity()
        options |= {
            "id": identity.id,
            "name": identity.name,
            "group": options["group"] or trial.options.experiment_name,
        }
    return {**options, "reinit": "finish_previous"}


def _finish(run: Any, failed: bool) -> None:
    upload = threading.Thread(target=run.finish, args=(int(failed),), daemon=True)
    upload.start()
    upload.join(_tracking.DEFAULT_TIMEOUT_S)
    if upload.is_alive():
        _tracking.logger.warning("wandb: gave up on the upload; `wandb sync` can finish it")


def _as_dict(settings: Any) -> dict[str, Any]:
    """The fields that were given to a `wandb.Settings`."""
    if settings is None or isinstance(settings, Mapping):
        return dict(settings or {})
    return {name: getattr(settings, name) for name in settings.model_fields_set}


def _mode_of(options: Mapping[str, Any]) -> str | None:
    mode: str | None = options.get("mode") or _as_dict(options.get("settings")).get("mode")
    return mode


def _is_under(key: str, prefixes: Sequence[str]) -> bool:
    return any(key == prefix or key.startswith(f"{prefix}/") for prefix in prefixes)


def _uploaded(config: Mapping[str, Any] | None, excludes: Sequence[str]) -> dict[str, Any]:
    def kept(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        return {
            key: kept(value, f"{prefix}{key}/") if isinstance(value, dict) else value
            for key, value in values.items()
            if f"{prefix}{key}" not in excludes
        }

    return kept(as_data(_tracking.without_section(config, "wandb")), "")


def _is_loggable(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return bool(value) and _is_loggable(value[0])
    return isinstance(value, (int, float)) or type(value).__module__.startswith("wandb.")


def _packed(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_packed(item) for item in value]
    path = getattr(value, "_path", None)
    if not isinstance(path, str) or not os.path.isfile(path):
        return value
    with open(path, "rb") as file:
        return Media(value, file.read())
