"""HyperBand."""

from __future__ import annotations

from typing import NamedTuple

from tunewright.tune.schedulers._builtin import BuiltinScheduler, ByName


class BracketState(NamedTuple):
    """One bracket of HyperBand, as it is now."""

    number: int
    """Its place in opening order, from 0."""
    band: int
    capacity: int
    milestone: float
    members: tuple[int, ...]
    """The trials that are still in it, each as its place in the order of creation."""


class HyperBandScheduler(BuiltinScheduler):
    """Runs brackets of trials to a milestone, pauses them there, and lets the best go on.

    Trials must save checkpoints.

    Args:
        time_attr: The result key that measures time. It must rise.
        metric: The result key to compare. The experiment supplies it if it is None.
        mode: "min" or "max". The experiment supplies it if it is None.
        max_t: The most time that a trial gets.
        reduction_factor: Each cut divides a bracket's capacity by this.
        stop_last_trials: If False, those that survive the last cut run until they end.
        reward_attr: Deprecated. The same as `metric` with `mode="max"`.
    """

    _engine_name = "hyperband"

    def __init__(
        self,
        time_attr: str = "training_iteration",
        metric: str | None = None,
        mode: str | None = None,
        max_t: float = 81,
        reduction_factor: float = 3,
        stop_last_trials: bool = True,
        *,
        reward_attr: str | None = None,
    ) -> None:
        self._configure(
            ByName(self._engine_name),
            __name__,
            reward_attr,
            time_attr=time_attr,
            metric=metric,
            mode=mode,
            max_t=max_t,
            reduction_factor=reduction_factor,
            stop_last_trials=stop_last_trials,
        )

    def state(self) -> dict[str, int]:
        """`num_brackets` opened so far, and `num_stopped`: the trials dropped by cuts."""
        hyperband = self._native.scheduler
        return {"num_brackets": hyperband.num_opened, "num_stopped": hyperband.num_stopped}

    def brackets(self) -> list[BracketState]:
        """The brackets that still have members, in opening order."""
        return [
            BracketState(number, band, capacity, milestone, tuple(members))
            for number, band, capacity, milestone, members in self._native.scheduler.brackets()
        ]

    def debug_string(self) -> str:
        lines = [
            "Using HyperBand: num_stopped={num_stopped} total_brackets={num_brackets}".format(
                **self.state()
            )
        ]
        for bracket in self.brackets():
            lines.append(
                f"  Bracket {bracket.number}: {len(bracket.members)} of {bracket.capacity} trials, "
                f"milestone {bracket.milestone:g}"
            )
        return "\n".join(lines)
