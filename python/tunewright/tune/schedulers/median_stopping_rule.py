"""The median stopping rule."""

from __future__ import annotations

from tunewright.tune.schedulers._builtin import BuiltinScheduler, ByName


class MedianStoppingRule(BuiltinScheduler):
    """Stops a trial whose best result is worse than the median of the others' running averages.

    Args:
        time_attr: The result key that measures time.
        metric: The result key to compare. The experiment supplies it if it is None.
        mode: "min" or "max". The experiment supplies it if it is None.
        grace_period: No trial is judged before this time, and averages start from it.
        min_samples_required: How many other trials must have come as far.
        min_time_slice: With fewer, a trial yields its slot to a waiting one after this long.
        hard_stop: If False, a trial that has lost is paused, and finishes once none is pending.
        reward_attr: Deprecated. The same as `metric` with `mode="max"`.
    """

    def __init__(
        self,
        time_attr: str = "time_total_s",
        metric: str | None = None,
        mode: str | None = None,
        grace_period: float = 60.0,
        min_samples_required: int = 3,
        min_time_slice: float = 0,
        hard_stop: bool = True,
        *,
        reward_attr: str | None = None,
    ) -> None:
        self._configure(
            ByName("median_stopping_rule"),
            __name__,
            reward_attr,
            time_attr=time_attr,
            metric=metric,
            mode=mode,
            grace_period=grace_period,
            min_samples_required=min_samples_required,
            min_time_slice=min_time_slice,
            hard_stop=hard_stop,
        )

    def debug_string(self) -> str:
        return f"Using MedianStoppingRule: num_stopped={self._native.scheduler.num_stopped}."
