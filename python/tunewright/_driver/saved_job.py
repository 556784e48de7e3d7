"""The Python objects that `Tuner.restore` needs, kept beside the store.

The file is a pickled dict from a setting's name to its own pickle, so that one object which cannot
be pickled or loaded costs only that setting.
"""

from __future__ import annotations

import dataclasses
import os
import pickle
import warnings
from collections.abc import Container, Mapping
from typing import Any

from tunewright import _engine, _pickling
from tunewright._driver.job import Job
from tunewright.tune._configs import RunConfig, TuneConfig

_FILE = os.path.join(".tunewright", "tuner.pkl")
_JOB_FIELDS = ("param_space", "resources", "restore", "export_formats", "saves_at_end")
_STORAGE_FIELDS = ("name", "storage_path", "storage_filesystem", "local_dir", "sync_config")
_UNSTORED_FIELDS = (*_STORAGE_FIELDS, "worker_runtime_env")  # variables may hold secrets
# A run goes on without these; without any other setting it would be another experiment.
_OPTIONAL_FIELDS = ("callbacks", "progress_reporter")
_REQUEST = "trainable_resources"

Saved = dict[str, "bytes | str"]  # a pickle, or why there is none


def exists(path: str) -> bool:
    """`path` is a directory, for its latest run, or a file that stands for a run."""
    if not os.path.isfile(path):
        return os.path.isfile(os.path.join(path, _FILE))
    try:
        return _engine.read_settings(path) is not None
    except OSError:
        return False


def capture(job: Job) -> Saved:
    """Pickles the job's settings. Call it before a run changes its searcher or scheduler."""
    settings = {name: getattr(job, name) for name in _JOB_FIELDS}
    settings |= {**vars(job.tune_config), **vars(job.run_config), "trainable": job.trainable.name}
    settings |= job.hooks.labels
    if isinstance(request := job.trainable.resources, dict):
        settings[_REQUEST] = None if job.trainable.has_default_resource_request else request
    return {name: _dump(value) for name, value in settings.items() if name not in _UNSTORED_FIELDS}


def write(path: str, saved: Saved) -> None:
    _engine.write_settings(path, pickle.dumps(saved))


def read(path: str, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The stored settings, overridden by `given`, and the arguments of `Job` that they make."""
    if (saved := _read_saved(path)) is None:
        raise ValueError(f"{path} holds no settings of a Python experiment")
    settings = {name: _load(name, data, path) for name, data in saved.items() if name not in given}
    settings |= given

    def taken_by(config: type) -> dict[str, Any]:
        names = [field.name for field in dataclasses.fields(config)]
        return {name: settings[name] for name in names if name in settings}

    return settings, {
        "tune_config": TuneConfig(**taken_by(TuneConfig)),
        "run_config": RunConfig(**taken_by(RunConfig)),
        **{name: settings[name] for name in _JOB_FIELDS},
    }


def read_left_out(path: str, given: Container[str]) -> dict[str, Any]:
    """The stored settings but those given and the observers. It warns of any that is lost."""
    try:
        saved = _read_saved(path) or {}
    except OSError as error:
        warnings.warn(f"The run goes on with this call's settings alone: {error}", stacklevel=2)
        return {}
    settings = {}
    for name, data in saved.items():
        if name not in given and name not in _OPTIONAL_FIELDS:
            try:
                settings[name] = _load(name, data, path)
            except ValueError as error:
                warnings.warn(str(error), stacklevel=2)
    return settings


def keep_request(job: Job, settings: Mapping[str, Any]) -> None:
    """A trainable that comes without its `with_resources` reserves what it did before."""
    if not job.resources and job.trainable.resources is None:
        job.resources = settings.get(_REQUEST)


def _read_saved(path: str) -> Saved | None:
    """`path` is a directory, for its latest run, or a run's store."""
    if (pickled := _engine.read_settings(path)) is None:
        return None
    try:
        saved: Saved = pickle.loads(pickled)
    except (pickle.UnpicklingError, EOFError) as error:
        raise OSError(f"the tuner.pkl of {path} is damaged: {error}") from error
    return saved


def _dump(value: Any) -> bytes | str:
    try:
        pickled = _pickling.dumps(value)
    except Exception as error:
        return f"it cannot be pickled ({error})"
    return pickled


def _load(name: str, data: bytes | str, path: str) -> Any:
    reason = data
    if isinstance(data, bytes):
        try:
            return _pickling.loads(data)
        except Exception as error:
            reason = f"it cannot be loaded ({error!r})"
    message = f"the {name} setting of {path} is not restored: {reason!s}"
    if name not in _OPTIONAL_FIELDS:
        raise ValueError(f"{message}. Give it again, with tune.run(..., resume=True)")
    warnings.warn(message, stacklevel=2)
    return None
