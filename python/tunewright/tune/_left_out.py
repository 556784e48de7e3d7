"""What a resuming `tune.run` takes from the stored run: all that the call leaves out."""

from __future__ import annotations

import contextvars
import dataclasses
import functools
import inspect
from collections.abc import Callable, Set
from typing import Any, ParamSpec, TypeVar

from tunewright._driver import saved_job
from tunewright._driver.job import Job
from tunewright._driver.resumption import find_run
from tunewright.compat.dialects import restored_hooks

_P = ParamSpec("_P")
_T = TypeVar("_T")

# A stored setting's name, where it differs from the argument's.
_SETTINGS = {"config": "param_space", "resources_per_trial": "resources"}
# The arguments that make up a config object, each with its fields.
_PARTS = {
    "failure_config": {"max_failures": ["max_failures"], "fail_fast": ["fail_fast"]},
    "checkpoint_config": {
        "checkpoint_freq": ["checkpoint_frequency"],
        "checkpoint_at_end": ["checkpoint_at_end"],
        "keep_checkpoints_num": ["num_to_keep"],
        "checkpoint_score_attr": ["checkpoint_score_attribute", "checkpoint_score_order"],
    },
}

given_arguments: contextvars.ContextVar[Set[str]] = contextvars.ContextVar("given_arguments")


def noting_arguments(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Sets `given_arguments`, since a default looks the same as an equal argument."""
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def noted(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        token = given_arguments.set({*names[: len(args)], *kwargs.keys()})
        try:
            return function(*args, **kwargs)
        finally:
            given_arguments.reset(token)

    return noted


def fill_from_stored(job: Job, arguments: Set[str]) -> None:
    """Ties the job to the stored run, whose settings stand in for all but these arguments."""
    found = find_run(job.place)
    job.resumed_run = found.id
    given = {_SETTINGS.get(name, name) for name in arguments}
    if job.trainable.resources is not None:
        given.add("resources")
    if given & {"checkpoint_config", "checkpoint_at_end"}:
        given.add("saves_at_end")
    stored = saved_job.read_left_out(found.settings_path, given)
    for name, parts in _PARTS.items():
        if stored.get(name) is not None:
            own = getattr(job.run_config, name)
            fields = [field for argument in parts.keys() & given for field in parts[argument]]
            changes = {field: getattr(own, field) for field in fields}
            stored[name] = dataclasses.replace(stored[name], **changes)
    for target in (job.tune_config, job.run_config, job):
        _set_fields(target, stored)
    if stored.get("dialect") == "legacy":
        job.hooks = restored_hooks(stored)
    if "resources_per_trial" not in arguments:
        saved_job.keep_request(job, stored)


def _set_fields(target: Any, stored: dict[str, Any]) -> None:
    for field in dataclasses.fields(target):
        if field.name in stored and field.name != "trainable":
            setattr(target, field.name, stored[field.name])
