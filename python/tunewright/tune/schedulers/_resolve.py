"""From the `scheduler` argument of a run to the engine's scheduler."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tunewright import _engine
from tunewright.tune._policy_state import RunView
from tunewright.tune.schedulers._builtin import BuiltinScheduler
from tunewright.tune.schedulers._factory import create_scheduler
from tunewright.tune.schedulers._hosted import HostedScheduler, layers_of
from tunewright.tune.schedulers.trial_scheduler import FIFOScheduler, TrialScheduler

_HOOKS = (
    "on_trial_add",
    "on_trial_result",
    "on_trial_complete",
    "on_trial_error",
    "on_trial_remove",
    "choose_trial_to_run",
)
# Taken at import, so that a hook patched on a class counts as overridden.
_OWN_HOOKS = {
    base: [getattr(base, hook) for hook in _HOOKS] for base in (TrialScheduler, BuiltinScheduler)
}


@dataclass(frozen=True)
class ResolvedScheduler:
    """A scheduler that is ready for one run."""

    scheduler: TrialScheduler
    native: _engine.Scheduler
    objective: tuple[str, str] | None
    is_hosted: bool


def make_scheduler(
    scheduler: TrialScheduler | str | None,
    *,
    metric: str | Sequence[str] | None,
    mode: str | Sequence[str] | None,
    host: RunView | None,
) -> ResolvedScheduler:
    """Starts a built-in scheduler afresh; the user's object then shows the state of this run."""
    resolved = _as_object(scheduler)
    _set_objective(resolved, metric, mode)
    # The innermost scheduler tells the engine how trials will be treated.
    *_, innermost = layers_of(resolved)
    builtin = (
        getattr(innermost, "_native", None) if isinstance(innermost, BuiltinScheduler) else None
    )
    native = innermost._start_over().scheduler if builtin else _engine.make_scheduler("fifo", {})
    is_hosted = _has_own_hooks(resolved)
    if is_hosted:
        if host is None:
            raise ValueError(
                f"{type(resolved).__name__} has hooks in Python, which need a Tuner: a study takes "
                "the built-in schedulers"
            )
        hooks = HostedScheduler(resolved, host)
        native = _engine.host_scheduler(hooks, native, type(resolved).__name__)
    elif builtin:
        builtin.is_prepared = True  # the engine prepares it when the run starts
    elif _has_misnamed_hooks(resolved):
        warnings.warn(
            f"{type(resolved).__name__} has no effect: it overrides none of {', '.join(_HOOKS)}",
            stacklevel=2,
        )
    return ResolvedScheduler(resolved, native, _objective_of(resolved), is_hosted)


def _as_object(scheduler: Any) -> Any:
    if scheduler is None:
        return FIFOScheduler()
    if isinstance(scheduler, str):
        return create_scheduler(scheduler)
    if isinstance(scheduler, type) or not all(hasattr(scheduler, hook) for hook in _HOOKS):
        raise ValueError(
            f"scheduler must be a name or an instance of a TrialScheduler, not {scheduler!r}"
        )
    return scheduler


def _has_own_hooks(scheduler: Any) -> bool:
    hooks = [getattr(getattr(scheduler, hook), "__func__", None) for hook in _HOOKS]
    return hooks not in _OWN_HOOKS.values()


def _has_misnamed_hooks(scheduler: Any) -> bool:
    """Whether a subclass that overrides no hook defines public methods of its own."""
    return any(not hasattr(FIFOScheduler, name) for name in dir(type(scheduler)) if name[0] != "_")


def _properties(scheduler: Any) -> tuple[Any, Any]:
    return getattr(scheduler, "_metric", None), getattr(scheduler, "_mode", None)


def _objective_of(scheduler: Any) -> tuple[str, str] | None:
    metric, mode = _properties(scheduler)
    return (metric, mode) if isinstance(metric, str) and mode in ("min", "max") else None


def _set_objective(scheduler: Any, metric: Any, mode: Any) -> None:
    if not hasattr(scheduler, "set_search_properties"):
        return
    layers = layers_of(scheduler)
    for layer in layers:
        # Undo the metric and mode that an earlier experiment set, which may contradict this one.
        previous: tuple[Any, Any] = getattr(layer, "_objective_loan", (None, None))
        own, supplied = previous
        if supplied == _properties(layer) != own:
            layer._metric, layer._mode = own
    before = [_properties(layer) for layer in layers]
    own_metric, own_mode = before[-1]
    if isinstance(metric, (list, tuple)):
        # Of several objectives, a scheduler follows the one that it names, or else the first.
        place = metric.index(own_metric) if own_metric in metric else 0
        metric, mode = metric[place], mode[place] if isinstance(mode, (list, tuple)) else mode
    if scheduler.set_search_properties(metric, mode) is False:
        raise ValueError(
            f"the experiment has metric={metric!r} and mode={mode!r}, but "
            f"{type(scheduler).__name__} has metric={own_metric!r} and mode={own_mode!r}; "
            "set them in one place"
        )
    for layer, own in zip(layers, before, strict=True):
        if _properties(layer) != own:
            layer._objective_loan = (own, _properties(layer))
