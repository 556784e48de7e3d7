"""Asynchronous successive halving."""

from __future__ import annotations

from tunewright.tune.schedulers._builtin import BuiltinScheduler, ByName


class AsyncHyperBandScheduler(BuiltinScheduler):
    """Stops a trial that is not among the best at a rung. It never pauses one.

    Args:
        time_attr: The result key that measures time. It must rise.
        metric: The result key to compare. The experiment supplies it if it is None.
        mode: "min" or "max". The experiment supplies it if it is None.
        max_t: The time at which a trial is stopped in any case.
        grace_period: The time of the lowest rung. Each next one is `reduction_factor` times later.
        reduction_factor: The best 1/`reduction_factor` of the trials pass each rung.
        brackets: How many ladders there are. Each starts one rung above the one before.
        stop_last_trials: Whether `max_t` stops trials.
        stop_on_nan: Whether NaN at a rung stops a trial.
        reward_attr: Deprecated. The same as `metric` with `mode="max"`.
    """

    def __init__(
        self,
        time_attr: str = "training_iteration",
        metric: str | None = None,
        mode: str | None = None,
        max_t: float = 100,
        grace_period: float = 1,
        reduction_factor: float = 4,
        brackets: int = 1,
        stop_last_trials: bool = True,
        *,
        stop_on_nan: bool = False,
        reward_attr: str | None = None,
    ) -> None:
        self._configure(
            ByName("async_hyperband"),
            __name__,
            reward_attr,
            time_attr=time_attr,
            metric=metric,
            mode=mode,
            max_t=max_t,
            grace_period=grace_period,
            reduction_factor=reduction_factor,
            brackets=brackets,
            stop_last_trials=stop_last_trials,
            stop_on_nan=stop_on_nan,
        )

    def debug_string(self) -> str:
        asha = self._native.scheduler
        rungs = ", ".join(f"{milestone:g}" for milestone in asha.milestones)
        return f"Using AsyncHyperBand: num_stopped={asha.num_stopped}, rungs at {rungs}"


class PromotionASHAScheduler(BuiltinScheduler):
    """Pauses a trial at each rung, and resumes it once it is among the best there.

    A trial without checkpoints is stopped instead. The arguments are those of `ASHAScheduler`.
    """

    def __init__(
        self,
        time_attr: str = "training_iteration",
        metric: str | None = None,
        mode: str | None = None,
        max_t: float = 100,
        grace_period: float = 1,
        reduction_factor: float = 4,
    ) -> None:
        self._configure(
            ByName("promotion_asha"),
            __name__,
            time_attr=time_attr,
            metric=metric,
            mode=mode,
            max_t=max_t,
            grace_period=grace_period,
            reduction_factor=reduction_factor,
        )

    def debug_string(self) -> str:
        return "Using ASHA with promotion."


ASHAScheduler = AsyncHyperBandScheduler
