"""Racing over folds or instances."""

from __future__ import annotations

from tunewright.tune.schedulers._builtin import BuiltinScheduler, ByName


class RacingScheduler(BuiltinScheduler):
    """Stops a trial once its folds so far show that it cannot beat the best one.

    A trial reports the score of each fold or instance. In the stored result, the metric becomes an
    estimate of the mean over all folds, and the fold's own score is under "fold_score".

    Args:
        time_attr: The result key that numbers the fold. By default folds come in a fixed order.
        metric: The result key of a fold's score. The experiment supplies it if it is None.
        mode: "min" or "max". The experiment supplies it if it is None.
        min_folds: No trial is stopped before so many folds.
        confidence: How sure it must be that a trial would lose.
    """

    def __init__(
        self,
        time_attr: str = "training_iteration",
        metric: str | None = None,
        mode: str | None = None,
        min_folds: int = 2,
        confidence: float = 0.95,
    ) -> None:
        self._configure(
            ByName("racing"),
            __name__,
            time_attr=time_attr,
            metric=metric,
            mode=mode,
            min_folds=min_folds,
            confidence=confidence,
        )

    def debug_string(self) -> str:
        return "Using racing over folds."
