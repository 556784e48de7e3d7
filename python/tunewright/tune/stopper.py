"""Stoppers end trials, or the whole experiment, from results alone."""

from __future__ import annotations

import datetime
import inspect
import numbers
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from tunewright import _engine
from tunewright._lazy import lazy_exports
from tunewright.tune._policy_state import PolicyState, RunView

__all__ = [
    "CombinedStopper",
    "EarlyStopping",
    "ExperimentPlateauStopper",
    "FunctionStopper",
    "MaximumIterationStopper",
    "NoImprovementStopper",
    "NoopStopper",
    "Stopper",
    "TimeoutStopper",
    "TrialPlateauStopper",
]


class _Default(str):
    """A default that can be told from the same text given on purpose."""


_MIN_UNLESS_OBJECTIVE = _Default("min")


class Stopper:
    """The base of all stoppers. Its hooks run in the driver."""

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        """Whether this result ends its trial."""
        return False

    def stop_all(self) -> bool:
        """Whether the experiment should end. It is also asked while no results arrive."""
        return False


class NoopStopper(Stopper):
    """Never stops anything."""


class _NativeStopper:
    """An engine stopper with its options, so that it can be pickled and copied."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description
        self.stopper: Any = _engine.make_stopper(description)
        self.numbers: dict[str, int] = {}
        self.elapsed_s = 0.0
        self.polled_at: float | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "stopper": self.stopper.save(), "polled_at": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, stopper=_engine.make_stopper(state["description"]))
        if not self.stopper.load(state["stopper"]):
            raise ValueError("the stopper was saved by another version of Tunewright")


class _BuiltinStopper(Stopper):
    """Forwards each hook to the engine. A run bypasses this class unless a hook is overridden."""

    def __init__(self, name: str, **options: Any) -> None:
        self._native = _NativeStopper({"name": name, **options})

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        native = self._native
        path = native.description.get("metric", "")
        read = {k: v for k, v in result.items() if path == k or path.startswith(f"{k}/")}
        number = native.numbers.setdefault(trial_id, len(native.numbers))
        return bool(native.stopper.should_stop(number, read))

    def stop_all(self) -> bool:
        native, now = self._native, time.monotonic()
        native.elapsed_s += now - (native.polled_at or now)
        native.polled_at = now
        return bool(native.stopper.should_stop_all(native.elapsed_s))


class MaximumIterationStopper(_BuiltinStopper):
    """Ends each trial at its `max_iter`-th result."""

    def __init__(self, max_iter: int) -> None:
        super().__init__("maximum_iteration", max_iter=max_iter)


class TimeoutStopper(_BuiltinStopper):
    """Ends the experiment after `timeout`, in seconds or as a `timedelta`, of running time."""

    def __init__(self, timeout: float | datetime.timedelta) -> None:
        seconds = timeout.total_seconds() if isinstance(timeout, datetime.timedelta) else timeout
        super().__init__("timeout", timeout=seconds)


class TrialPlateauStopper(_BuiltinStopper):
    """Ends a trial whose metric has stopped moving.

    Args:
        metric: The result key to watch. Results that lack it do not count.
        std: The last `num_results` values are a plateau if their deviation is below this.
        num_results: The length of that window.
        grace_period: A trial is not stopped before it has this many results.
        metric_threshold: A plateau counts only once the metric has reached this value.
        mode: "min" or "max": the side from which it reaches the threshold.
    """

    def __init__(
        self,
        metric: str,
        std: float = 0.01,
        num_results: int = 4,
        grace_period: int = 4,
        metric_threshold: float | None = None,
        mode: str | None = None,
    ) -> None:
        super().__init__(
            "trial_plateau",
            metric=metric,
            std=std,
            num_results=num_results,
            grace_period=grace_period,
            metric_threshold=metric_threshold,
            mode=mode,
        )


class ExperimentPlateauStopper(_BuiltinStopper):
    """Ends the experiment once its best values agree.

    Args:
        metric: The result key to watch. Results that lack it, or have NaN, do not count.
        std: The best values are a plateau if their deviation is at most this.
        top: How many of the best values, over all results, are compared.
        mode: "min" or "max". By default the run's if `metric` is an objective, or else "min".
        patience: How many results in a row must find the plateau.
    """

    def __init__(
        self,
        metric: str,
        std: float = 0.001,
        top: int = 10,
        mode: str = _MIN_UNLESS_OBJECTIVE,
        patience: int = 0,
    ) -> None:
        given = None if isinstance(mode, _Default) else mode
        super().__init__(
            "experiment_plateau", metric=metric, std=std, top=top, mode=given, patience=patience
        )

    def has_plateaued(self) -> bool:
        """Whether the best values agree now."""
        return bool(self._native.stopper.has_plateaued())


EarlyStopping = ExperimentPlateauStopper


class NoImprovementStopper(_BuiltinStopper):
    """Ends the search once `patience` trials in a row have ended without a real improvement.

    The trials that are running go on to their ends, and `confirm` still does its reruns.

    Args:
        patience: How many trials.
        min_delta: A gain is real if it is larger than this. By default, than what noise explains.
        metric: The result key to watch. By default the run's.
        mode: "min" or "max". By default the run's.
    """

    def __init__(
        self,
        patience: int = 30,
        *,
        min_delta: float | None = None,
        metric: str | None = None,
        mode: str | None = None,
    ) -> None:
        super().__init__(
            "no_improvement", patience=patience, min_delta=min_delta, metric=metric, mode=mode
        )

    def __init_subclass__(cls) -> None:
        raise TypeError(
            "NoImprovementStopper learns of trials' ends, which a subclass would not: put it in a "
            "list with your own stopper instead"
        )


class FunctionStopper(Stopper):
    """Ends a trial when `function(trial_id, result)` is true."""

    def __init__(self, function: Callable[[str, dict[str, Any]], bool]) -> None:
        if not self.is_valid_function(function):
            raise ValueError(f"a stop function must take (trial_id, result); got {function!r}")
        self._function = function

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return self._function(trial_id, result)

    @classmethod
    def is_valid_function(cls, fn: Any) -> bool:
        """Whether `fn` can be called with a trial's id and a result."""
        if not callable(fn) or isinstance(fn, type):
            return False
        try:
            inspect.signature(fn).bind("", {})
        except TypeError:
            return False
        except ValueError:  # it has no signature to check
            pass
        return True


class CombinedStopper(Stopper):
    """Stops when any of the stoppers does. Each of them sees every result."""

    def __init__(self, *stoppers: Stopper) -> None:
        self._stoppers = tuple(map(_as_stopper, stoppers))

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        answers = [stopper(trial_id, result) for stopper in self._stoppers]
        return any(answers)

    def stop_all(self) -> bool:
        return any(stopper.stop_all() for stopper in self._stoppers)


class _HostedStopper:
    """The object that the engine's `host_stopper` calls."""

    def __init__(self, stopper: Stopper, host: RunView) -> None:
        self._stopper = stopper
        self._host = host
        # The resuming script supplies a plain function again; only callable objects have state.
        owner = stopper._function if type(stopper) is FunctionStopper else stopper
        has_state = not inspect.isroutine(owner) and hasattr(owner, "__dict__")
        state = PolicyState(owner if has_state else Stopper(), host, {})
        self.save, self.load = state.save, state.load

    def should_stop(self, number: int, result: dict[str, Any]) -> bool:
        trial = self._host.trial(number)
        return bool(self._stopper(trial.trial_id, {**result, "config": trial.config}))

    def should_stop_all(self) -> bool:
        return bool(self._stopper.stop_all())


def _make_stop(stop: Any, host: RunView) -> tuple[dict[str, float], _engine.Stopper | None, bool]:
    """Any form of `stop` as thresholds by flat key, a stopper, and whether that calls Python."""
    if stop is None:
        return {}, None, False
    if isinstance(stop, Mapping):
        return _thresholds(stop), None, False
    stopper = CombinedStopper(*stop) if isinstance(stop, (list, tuple)) else _as_stopper(stop)
    _start_over(stopper)
    return {}, *_to_native(stopper, host)


def _describe_built_in(stopper: Any) -> dict[str, Any]:
    if not isinstance(stopper, _BuiltinStopper) or type(stopper).__module__ != __name__:
        raise TypeError(
            f"only a built-in stopper, such as NoImprovementStopper, can be sent, not {stopper!r}"
        )
    return stopper._native.description


def _thresholds(stop: Mapping[str, Any], prefix: str = "") -> dict[str, float]:
    thresholds = {}
    for key, value in stop.items():
        if isinstance(value, Mapping):
            thresholds.update(_thresholds(value, f"{prefix}{key}/"))
        elif isinstance(value, numbers.Real) or hasattr(value, "__float__"):
            thresholds[f"{prefix}{key}"] = float(value)
        else:
            raise ValueError(f"stop['{prefix}{key}'] must be a number, not {value!r}")
    return thresholds


def _as_stopper(stop: Any) -> Stopper:
    if isinstance(stop, type) or not callable(stop):
        raise ValueError(
            "stop must be a dict, a function of (trial_id, result), an instance of a Stopper or a "
            f"list of stoppers, not {stop!r}"
        )
    stopper: Stopper = stop if hasattr(stop, "stop_all") else FunctionStopper(stop)
    return stopper


def _start_over(stopper: Stopper) -> None:
    if isinstance(stopper, _BuiltinStopper) and hasattr(stopper, "_native"):
        stopper._native = _NativeStopper(stopper._native.description)
    elif isinstance(stopper, CombinedStopper):
        for part in getattr(stopper, "_stoppers", ()):
            _start_over(part)


def _inherits(stopper: Stopper, hook: str, base: type) -> bool:
    return getattr(getattr(stopper, hook), "__func__", None) is getattr(base, hook)


def _to_native(stopper: Any, host: RunView) -> tuple[_engine.Stopper, bool]:
    def acts_as(base: type) -> bool:
        return _inherits(stopper, "__call__", base) and _inherits(stopper, "stop_all", base)

    if acts_as(_BuiltinStopper):
        return stopper._native.stopper, False
    if acts_as(CombinedStopper) and getattr(stopper, "_stoppers", None):
        parts = [_to_native(part, host) for part in stopper._stoppers]
        combined = _engine.combine_stoppers([native for native, _ in parts])
        return combined, any(is_hosted for _, is_hosted in parts)
    if acts_as(Stopper) and type(stopper) not in (Stopper, NoopStopper):
        warnings.warn(
            f"{type(stopper).__name__} has no effect: it overrides neither __call__ nor stop_all",
            stacklevel=2,
        )
    if acts_as(Stopper) or acts_as(CombinedStopper):
        return _engine.make_stopper({"name": "noop"}), False
    is_polled = not _inherits(stopper, "stop_all", Stopper)
    return _engine.host_stopper(_HostedStopper(stopper, host), is_polled, _base_of(stopper)), True


def _base_of(stopper: Any) -> _engine.Stopper:
    """The engine's stoppers behind a subclass of a built-in one."""
    if isinstance(stopper, _BuiltinStopper) and hasattr(stopper, "_native"):
        native: _engine.Stopper = stopper._native.stopper
        return native
    if isinstance(stopper, CombinedStopper) and getattr(stopper, "_stoppers", None):
        return _engine.combine_stoppers([_base_of(part) for part in stopper._stoppers])
    return _engine.make_stopper({"name": "noop"})


__path__: list[str] = []  # `compat.table` lists modules and names below this one
__getattr__, __dir__ = lazy_exports(__name__, {})
