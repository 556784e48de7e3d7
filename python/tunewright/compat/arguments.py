"""The old arguments of `tune.run` and of an `Experiment`, as today's."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from types import FunctionType
from typing import Any

from tunewright._driver.trainable import PreparedTrainable
from tunewright.compat.loggers import as_callbacks
from tunewright.compat.old_worker import Dialect
from tunewright.compat.trainables import is_old
from tunewright.tune._configs import TuneConfig
from tunewright.tune.search.sample import sample_from

_RENAMED = {
    "repeat": "num_samples",
    "resources": "resources_per_trial",
    "trial_resources": "resources_per_trial",
}
# Each of these makes a run legacy, as `local_dir` and an old trainable do.
_LEGACY_ARGUMENTS = {*_RENAMED, "loggers", "queue_trials"}
# These configure parts of Ray that Tunewright does not have.
_IGNORED = {
    "_remote",
    "global_checkpoint_period",
    "queue_trials",
    "ray_auto_init",
    "sync_function",
    "sync_on_checkpoint",
    "sync_to_driver",
}
_USE_DASHBOARD = "watch the run and stop trials with `tunewright ui --control`"
# Refused unless they are falsy.
_REFUSED = {
    "server_port": _USE_DASHBOARD,
    "sync_to_cloud": "give the URI as storage_path or upload_dir, and the run uploads by itself",
    "trial_executor": "use init(address=...) for a cluster",
    "with_server": _USE_DASHBOARD,
}
OLD_ARGUMENTS = {*_LEGACY_ARGUMENTS, *_IGNORED, *_REFUSED, "upload_dir"}


@dataclasses.dataclass
class SyncConfig:
    """Only `upload_dir` has an effect: the experiment is stored there.

    Raises:
        ValueError: `sync_to_cloud` or `syncer` is a command, a function or an object.
    """

    upload_dir: str | None = None
    sync_to_cloud: Any = None
    sync_to_driver: Any = None
    sync_on_checkpoint: bool = True
    node_sync_period: float = 300
    cloud_sync_period: float = 300
    syncer: Any = "auto"
    sync_period: float = 300
    sync_timeout: float = 1800
    sync_artifacts: bool = False
    sync_artifacts_on_checkpoint: bool = True

    def __post_init__(self) -> None:
        if self.sync_to_cloud:
            raise _refusal("sync_to_cloud", _REFUSED["sync_to_cloud"])
        if self.syncer and self.syncer != "auto":
            raise _refusal("syncer", _REFUSED["sync_to_cloud"])


def check_old_arguments(given: Mapping[str, Any]) -> None:
    """Raises ValueError for one that is refused, or that is given under two names."""
    for name, alternative in _REFUSED.items():
        if given.get(name):
            raise _refusal(name, alternative)
    names = [name for name in given if given[name] and name in _RENAMED]
    for name in names:
        today = _RENAMED[name]
        others = [each for each in names if each != name and _RENAMED[each] == today]
        others += [today] if given.get(today) not in (None, 1, given[name]) else []
        if others:
            raise ValueError(f"{name} is another name for {others[0]}: give one of them")


def modernise(given: Mapping[str, Any]) -> dict[str, Any]:
    """The same arguments under today's names."""
    check_old_arguments(given)
    arguments = {name: value for name, value in given.items() if name not in OLD_ARGUMENTS}
    used = [name for name in _RENAMED if given.get(name) is not None]
    arguments.update({_RENAMED[name]: given[name] for name in used})
    if used:
        arguments["config"] = _with_samplers(arguments["config"])
    if given.get("upload_dir"):
        arguments["sync_config"] = SyncConfig(upload_dir=given["upload_dir"])
    if given.get("loggers"):
        arguments["callbacks"] = [*(arguments["callbacks"] or ()), *as_callbacks(given["loggers"])]
    return arguments


def with_tuner_kwargs(config: TuneConfig, given: Mapping[str, Any] | None) -> TuneConfig:
    """`Tuner(_tuner_kwargs=)` holds arguments of `tune.run`. Those of `TuneConfig` are taken."""
    fields = {field.name for field in dataclasses.fields(config)}
    for name in (given or {}).keys() - fields:
        raise _refusal(f"{name} in _tuner_kwargs", "set it in RunConfig, or call tune.run")
    return dataclasses.replace(config, **given) if given else config


def modern_names(names: Iterable[str]) -> set[str]:
    """Today's names for these arguments."""
    return {_RENAMED.get(name, name) for name in names}


def dialect_of(given: Mapping[str, Any], trainable: PreparedTrainable) -> Dialect:
    """The dialect of a `tune.run` with these arguments."""
    has_old_argument = any(
        given.get(name) is not None for name in (*_LEGACY_ARGUMENTS, "local_dir")
    )
    return "legacy" if has_old_argument or is_old(trainable) else "run"


def default_name(trainable: Any, dialect: Dialect) -> str | None:
    """A legacy run of a registered trainable is named after it, without a date."""
    return trainable if dialect == "legacy" and isinstance(trainable, str) else None


def _refusal(name: str, alternative: str) -> ValueError:
    return ValueError(f"{name} is not supported: {alternative}")


def _with_samplers(value: Any) -> Any:
    """In 2018, a bare function of one argument was a sampler."""
    if isinstance(value, FunctionType) and len(inspect.signature(value).parameters) == 1:
        return sample_from(value)
    if type(value) is dict and "grid_search" not in value:
        return {key: _with_samplers(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_with_samplers, value))
    return value
