"""Reports the rounds of `xgboost.train`, `xgboost.cv` and XGBoost's scikit-learn models."""

from __future__ import annotations

import warnings
from typing import Any

from tunewright._checkpoint import Checkpoint
from tunewright.integration._boosting import BoostingCallback, Postprocessing, Scores, load_model
from tunewright.integration._training import FrameworkCallback, Metrics, is_due

__all__ = ["TuneReportCallback", "TuneReportCheckpointCallback"]


class TuneReportCheckpointCallback(BoostingCallback, FrameworkCallback):
    """Reports once per round, with keys such as `eval-logloss`, and saves the model.

    Args:
        metrics: None for all, a name, a list, or `{reported name: XGBoost's name}`.
        filename: The model's file in a checkpoint. Its extension selects the format.
        frequency: The number of rounds between checkpoints; 0 saves none.
        checkpoint_at_end: Saves the finished model with one more report, unless the last round
            was saved.
        results_postprocessing_fn: Turns the chosen metrics into those to report. Under `cv` each
            is a pair of mean and standard deviation.
    """

    CHECKPOINT_NAME = "model.ubj"

    # The latest round's scores, or None if that round's model was saved.
    _unsaved: Scores | None = None

    def __init__(
        self,
        metrics: Metrics = None,
        filename: str = CHECKPOINT_NAME,
        frequency: int = 0,
        checkpoint_at_end: bool = True,
        results_postprocessing_fn: Postprocessing | None = None,
    ) -> None:
        super().__init__(metrics, filename, frequency, checkpoint_at_end, results_postprocessing_fn)

    @staticmethod
    def _framework_bases() -> tuple[type, ...]:
        from xgboost.callback import TrainingCallback

        return (TrainingCallback,)

    @classmethod
    def get_model(cls, checkpoint: Checkpoint, filename: str = CHECKPOINT_NAME) -> Any:
        """The `Booster` in a checkpoint that this callback saved."""
        import xgboost

        return load_model(checkpoint, filename, lambda path: xgboost.Booster(model_file=path))

    def after_iteration(self, model: Any, epoch: int, evals_log: Scores) -> bool:
        is_saving = is_due(epoch + 1, self._frequency) and _can_save(model)
        self._unsaved = None if is_saving else evals_log
        self._report(evals_log, model if is_saving else None)
        return False

    def after_training(self, model: Any) -> Any:
        scores, self._unsaved = self._unsaved, None
        if self._checkpoint_at_end and scores is not None and _can_save(model):
            self._report(scores, model)
        return model


class TuneReportCallback(TuneReportCheckpointCallback):
    """Reports once per round, and saves nothing."""

    def __init__(
        self, metrics: Metrics = None, results_postprocessing_fn: Postprocessing | None = None
    ) -> None:
        super().__init__(
            metrics, checkpoint_at_end=False, results_postprocessing_fn=results_postprocessing_fn
        )


def _can_save(model: Any) -> bool:
    if not hasattr(model, "save_model"):
        warnings.warn("xgboost.cv has no single model, so no checkpoint is saved", stacklevel=1)
        return False
    return True
