"""What the callbacks of all training frameworks share."""

from __future__ import annotations

import functools
import os
import tempfile
import types
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from tunewright._checkpoint import Checkpoint
from tunewright._engine import CHECKPOINT_DRAFT_PREFIX
from tunewright.tune._session import get_context
from tunewright.tune._session import report as report

Metrics = str | Sequence[str] | Mapping[str, str] | None
Hooks = str | Sequence[str]

_Callback = TypeVar("_Callback", bound="FrameworkCallback")


class FrameworkCallback:
    """Adds its framework's base class when instantiated, so importing it needs no framework."""

    @staticmethod
    def _framework_bases() -> tuple[type, ...]:
        raise NotImplementedError

    def __new__(cls: type[_Callback], *args: Any, **kwargs: Any) -> _Callback:
        missing = tuple(base for base in cls._framework_bases() if not issubclass(cls, base))
        declared: type = cls
        instance: _Callback = object.__new__(_joined(declared, missing) if missing else cls)
        return instance

    def __reduce__(self) -> tuple[Any, ...]:
        declared = vars(type(self)).get("_declared", type(self))
        return _rebuild, (declared,), vars(self)


@functools.cache
def _joined(declared: type, bases: tuple[type, ...]) -> Any:
    members = {"__module__": declared.__module__, "_declared": declared}
    return types.new_class(declared.__name__, (declared, *bases), {}, lambda ns: ns.update(members))


def _rebuild(declared: type[FrameworkCallback]) -> FrameworkCallback:
    return declared.__new__(declared)


def as_metrics(metrics: Metrics) -> list[str] | dict[str, str] | None:
    if not metrics:
        return None
    if isinstance(metrics, Mapping):
        return dict(metrics)
    return [metrics] if isinstance(metrics, str) else list(metrics)


def select(available: Mapping[str, Any], metrics: Metrics) -> dict[str, Any]:
    """The chosen metrics, under their reported names. Absent ones are skipped with a warning."""
    chosen = as_metrics(metrics)
    if chosen is None:
        return dict(available)
    names = chosen if isinstance(chosen, dict) else {name: name for name in chosen}
    for name in names.values():
        if name not in available:
            warnings.warn(
                f"the metric {name!r} is not reported: the framework has only {sorted(available)}",
                stacklevel=1,
            )
    return {key: available[name] for key, name in names.items() if name in available}


def as_hooks(argument: str, hooks: Hooks | None, known: Collection[str]) -> list[str]:
    names = [hooks] if isinstance(hooks, str) else list(hooks or ())
    for name in names:
        if name not in known:
            raise ValueError(f"{argument}={name!r} is not a hook; they are {', '.join(known)}")
    return names


def check_frequency(frequency: int) -> int:
    if frequency < 0 or frequency != int(frequency):
        raise ValueError(f"frequency must be a whole number of at least 0, got {frequency!r}")
    return frequency


def is_due(count: int, frequency: int) -> bool:
    return frequency > 0 and count % frequency == 0


def report_saving(metrics: Mapping[str, Any], filename: str, save: Callable[[str], object]) -> None:
    """Reports with a checkpoint that holds what `save` writes to the path that it is given."""
    # From within the trial's directory, the files are moved into place rather than copied.
    trial_directory = get_context().get_trial_dir()
    parent = trial_directory if trial_directory and os.path.isdir(trial_directory) else None
    with tempfile.TemporaryDirectory(prefix=CHECKPOINT_DRAFT_PREFIX, dir=parent) as directory:
        path = os.path.join(directory, filename)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        save(path)
        report(metrics, checkpoint=Checkpoint.from_directory(directory, move=os.path.exists(path)))
