"""`Experiment`, and a `tune.run` that is given several."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tunewright._lazy import added_members, lazy_exports
from tunewright.compat.arguments import OLD_ARGUMENTS, check_old_arguments
from tunewright.tune.error import TuneError

__getattr__, __dir__ = lazy_exports(__name__, {})

# The positional arguments after `stop`. Scripts from 2018 omit the time budget.
_POSITIONAL = ("time_budget_s", "config", "resources_per_trial", "num_samples", "local_dir")
_OWN_ARGUMENTS = {
    *_POSITIONAL,
    *OLD_ARGUMENTS,
    "checkpoint_at_end",
    "checkpoint_config",
    "checkpoint_freq",
    "checkpoint_score_attr",
    "export_formats",
    "keep_checkpoints_num",
    "log_to_file",
    "max_failures",
    "restore",
    "storage_filesystem",
    "storage_path",
    "sync_config",
    "trial_dirname_creator",
    "trial_name_creator",
}


@added_members(
    "PUBLIC_KEYS checkpoint_config checkpoint_dir get_trainable_name local_dir local_path path "
    "public_spec register_if_needed remote_path run_identifier stopper"
)
class Experiment:
    """A trainable with its settings, for `tune.run` or `run_experiments`.

    Args:
        name: The experiment's directory.
        run: A function, a class or a registered name.
        stop: As in `tune.run`, whose per-experiment arguments are taken too: `config`,
            `num_samples`, `resources_per_trial`, and those for storage, checkpoints and logs.

    Attributes:
        spec: All of these but the name, as a dict. It may be changed until the run starts.
    """

    def __init__(
        self, name: str | None, run: Any, stop: Any = None, *arguments: Any, **keywords: Any
    ) -> None:
        has_no_budget = bool(arguments) and isinstance(arguments[0], Mapping)
        names = _POSITIONAL[has_no_budget:]
        if len(arguments) > len(names):
            raise TypeError("Experiment() takes the arguments after local_dir by keyword")
        for key in names[: len(arguments)] & keywords.keys():
            raise TypeError(f"Experiment() got multiple values for argument {key!r}")
        given = dict(zip(names, arguments, strict=False), **keywords)
        for key in given.keys() - _OWN_ARGUMENTS:
            raise TypeError(f"Experiment() got an unexpected keyword argument {key!r}")
        check_old_arguments(given)
        self.name = name
        self.spec: dict[str, Any] = {"run": run, "stop": stop or {}, "config": {}, **given}

    @classmethod
    def from_json(cls, name: str, spec: Mapping[str, Any]) -> Experiment:
        """From a dict of the constructor's keywords. Its `env` is moved into the config."""
        if "run" not in spec:
            raise TuneError(f"The experiment {name!r} names no trainable: add the key 'run'.")
        keywords = dict(spec)
        if "env" in keywords:
            keywords["config"] = {**(keywords.get("config") or {}), "env": keywords.pop("env")}
        return cls(name, **keywords)

    def _arguments(self) -> dict[str, Any]:
        given = {key: value for key, value in self.spec.items() if not _is_unset(value)}
        return {"name": self.name, "run_or_experiment": given.pop("run", None), **given}


def split_experiments(
    arguments: Mapping[str, Any], older: Mapping[str, Any]
) -> list[tuple[dict[str, Any], set[str]]]:
    """The arguments of each experiment in one `tune.run`, and which are its own.

    `older` holds the call's unknown keywords.
    """
    for key in older.keys() - OLD_ARGUMENTS:
        raise TypeError(f"run() got an unexpected keyword argument {key!r}")
    experiments = _own_arguments(arguments["run_or_experiment"])
    return [({**arguments, **older, **own}, set(own)) for own in experiments]


def _own_arguments(given: Any) -> list[dict[str, Any]]:
    if not isinstance(given, (Experiment, list, tuple)):
        return [{}]
    experiments = [given] if isinstance(given, Experiment) else given
    if not experiments or not all(isinstance(each, Experiment) for each in experiments):
        raise TuneError(f"A list of experiments holds one Experiment or more, not {given!r}.")
    return [experiment._arguments() for experiment in experiments]


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, dict) and not value)
