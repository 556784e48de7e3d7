"""Ray Train's callbacks and errors, and the Tune callback that calls the former."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence
from typing import Any

from tunewright._checkpoint import Checkpoint
from tunewright._driver.paths import ExperimentPath
from tunewright._worker import session
from tunewright.distributed._train.worker import WORKERS_METRICS
from tunewright.exceptions import RayActorError
from tunewright.tune._session import report
from tunewright.tune.callback import Callback
from tunewright.tune.experiment.trial import Trial

CHECKPOINT_PATH_KEY = "checkpoint_path"

_LONG_WAIT_S = 60


class TrainingFailedError(RuntimeError):
    """A trainer's `fit` has failed."""


class WorkerGroupError(TrainingFailedError):
    """A worker has failed, with no retry left.

    Attributes:
        worker_failures: the error that ended the training, under its worker's rank.
    """

    def __init__(self, error_message: str, worker_failures: dict[int, Exception]) -> None:
        super().__init__(error_message)
        self.worker_failures = worker_failures

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.worker_failures)


class UserCallback:
    """Override any hook. Hooks are called in the process of the trainer's `fit`."""

    def after_report(
        self, run_context: Any, metrics: list[dict[str, Any]], checkpoint: Checkpoint | None
    ) -> None:
        """The workers have reported. `metrics` holds each one's, by rank."""

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        """A worker has failed, whether or not the training is retried."""

    def after_health_decision(self, run_context: Any, health_decision: Any) -> None:
        """Never called, since `train.health` is refused."""


class TuneReportCallback(UserCallback):
    """Passes a trainer's reports on to the trial that called its `fit`.

    A checkpoint stays in the trainer's storage, and is named by the metric `checkpoint_path`.
    """

    def __init__(self) -> None:
        if session.current is None:
            raise RuntimeError("TuneReportCallback is for a trainer that runs inside a trial.")

    def after_report(
        self, run_context: Any, metrics: list[dict[str, Any]], checkpoint: Checkpoint | None
    ) -> None:
        report(metrics[0] | ({CHECKPOINT_PATH_KEY: checkpoint.path} if checkpoint else {}))


class TrainCallbacks(Callback):
    """Follows the one trial of a trainer's `fit`, and calls the `UserCallback`s.

    Attributes:
        place: where the run is stored. It is set before the run starts.
        metrics: rank 0's latest, as it reported them.
        failures: the latest error, under its worker's rank.
    """

    place: ExperimentPath

    def __init__(self, callbacks: Sequence[UserCallback], run_context: Any) -> None:
        self._callbacks = callbacks
        self._context = run_context
        self._pending: list[dict[str, Any]] | None = None
        self._warns_at: float | None = time.monotonic() + _LONG_WAIT_S
        self.metrics: dict[str, Any] | None = None
        self.failures: dict[int, Exception] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return TrainCallbacks, ((), None)  # the stored settings need no copy of the trainer

    def on_trial_start(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self._warns_at = None

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        self._pass_on(None)
        # The result waits for its checkpoint, which is stored later in the same turn.
        self._pending = result.pop(WORKERS_METRICS, None)

    def on_trial_save(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        # `trial.checkpoint` would download one that its node has sent to remote storage.
        assert trial._record.checkpoint is not None
        results, path = self.place.results, trial._record.checkpoint.path
        self._pass_on(
            Checkpoint(
                os.path.join(self.place.path, path)
                if isinstance(results, str)
                else results.join(path)
            )
        )

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        self._pass_on(None)
        if session.current and self._warns_at and time.monotonic() > self._warns_at:
            self._warns_at = None
            session.notify(
                "a trainer inside a trial waits for the cluster to place its workers. If the "
                "trials themselves fill the cluster, lower max_concurrent_trials"
            )

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self._pass_on(None)
        failure = trial._record.failure
        assert failure is not None
        rank = re.search(r"\(in the worker of rank (\d+)\)$", str(failure.message))
        error = failure.exception
        if not isinstance(error, Exception):
            error = RayActorError(str(failure.message))
        self.failures = {int(rank[1]) if rank else 0: error}
        for callback in self._callbacks:
            callback.after_exception(run_context=self._context, worker_exceptions=self.failures)

    on_trial_recover = on_trial_error

    def _pass_on(self, checkpoint: Checkpoint | None) -> None:
        metrics, self._pending = self._pending, None
        if metrics is not None:
            self.metrics = dict(metrics[0])
            for callback in self._callbacks:
                callback.after_report(
                    run_context=self._context, metrics=metrics, checkpoint=checkpoint
                )
