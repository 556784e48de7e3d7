"""The scheduler that needs no settings."""

from __future__ import annotations

from tunewright.tune.schedulers._builtin import BuiltinScheduler, ByName


class AutoScheduler(BuiltinScheduler):
    """Pauses, resumes and starts trials by what their curves promise.

    A trial without checkpoints is stopped rather than paused. With several objectives, trials are
    compared in all of them.

    Args:
        time_attr: The result key that measures time. It must rise.
        metric: The result key to compare. The experiment supplies it if it is None.
        mode: "min" or "max". The experiment supplies it if it is None.
        max_t: The time at which a trial is stopped in any case. Without it, trials end themselves.
        pause_cost: What a pause and a resume cost, in units of `time_attr`. None measures it.
    """

    def __init__(
        self,
        time_attr: str = "training_iteration",
        metric: str | None = None,
        mode: str | None = None,
        max_t: float | None = None,
        *,
        pause_cost: float | None = None,
    ) -> None:
        self._configure(
            ByName("auto"),
            __name__,
            time_attr=time_attr,
            metric=metric,
            mode=mode,
            max_t=max_t,
            pause_cost=pause_cost,
        )

    def debug_string(self) -> str:
        return "Using the scheduler 'auto'."
