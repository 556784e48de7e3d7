"""Reports the rounds of `lightgbm.train`, `lightgbm.cv` and LightGBM's scikit-learn models."""

from __future__ import annotations

from typing import Any

from tunewright._checkpoint import Checkpoint
from tunewright.integration._boosting import BoostingCallback, Postprocessing, Scores, load_model
from tunewright.integration._training import Metrics, is_due

__all__ = ["TuneReportCallback", "TuneReportCheckpointCallback"]


class TuneReportCheckpointCallback(BoostingCallback):
    """Reports once per round, with keys such as `eval-binary_logloss`, and saves the model.

    Under `cv` the keys end in `-mean` and `-stdv`.

    Args:
        metrics: None for all, a name, a list, or `{reported name: LightGBM's name}`.
        filename: The model's file in a checkpoint.
        frequency: The number of rounds between checkpoints; 0 saves none.
        checkpoint_at_end: Saves with the report of the last round. LightGBM does not tell
            callbacks when its own early stopping ends the training, so set `frequency` then.
        results_postprocessing_fn: Turns the chosen metrics into those to report.
    """

    CHECKPOINT_NAME = "model.txt"

    def __init__(
        self,
        metrics: Metrics = None,
        filename: str = CHECKPOINT_NAME,
        frequency: int = 0,
        checkpoint_at_end: bool = True,
        results_postprocessing_fn: Postprocessing | None = None,
    ) -> None:
        super().__init__(metrics, filename, frequency, checkpoint_at_end, results_postprocessing_fn)

    @classmethod
    def get_model(cls, checkpoint: Checkpoint, filename: str = CHECKPOINT_NAME) -> Any:
        """The `Booster`, or after `cv` the `CVBooster`, in a checkpoint of this callback."""
        return load_model(checkpoint, filename, _load)

    def __call__(self, env: Any) -> None:
        rounds = env.iteration + 1
        is_last = self._checkpoint_at_end and rounds == env.end_iteration
        is_saving = is_last or is_due(rounds, self._frequency)
        self._report(_scores_of(env), env.model if is_saving else None)


class TuneReportCallback(TuneReportCheckpointCallback):
    """Reports once per round, and saves nothing."""

    def __init__(
        self, metrics: Metrics = None, results_postprocessing_fn: Postprocessing | None = None
    ) -> None:
        super().__init__(
            metrics, checkpoint_at_end=False, results_postprocessing_fn=results_postprocessing_fn
        )


def _scores_of(env: Any) -> Scores:
    scores: dict[str, dict[str, float]] = {}
    for data, metric, value, _, *deviation in env.evaluation_result_list or ():
        by_metric = scores.setdefault(data, {})
        if deviation:
            by_metric |= {f"{metric}-mean": value, f"{metric}-stdv": deviation[0]}
        else:
            by_metric[metric] = value
    return scores


def _load(path: str) -> Any:
    import lightgbm

    with open(path, "rb") as file:
        is_json = file.read(1) == b"{"
    return (lightgbm.CVBooster if is_json else lightgbm.Booster)(model_file=path)
