"""What the callbacks of XGBoost and LightGBM share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from tunewright._checkpoint import Checkpoint
from tunewright.integration import _training
from tunewright.integration._training import Metrics

Postprocessing = Callable[[dict[str, Any]], dict[str, Any]]
# By data set and metric: the latest score, or a list that ends with it.
Scores = Mapping[str, Mapping[str, Any]]


class BoostingCallback:
    def __init__(
        self,
        metrics: Metrics,
        filename: str,
        frequency: int,
        checkpoint_at_end: bool,
        results_postprocessing_fn: Postprocessing | None,
    ) -> None:
        self._metrics = _training.as_metrics(metrics)
        self._filename = filename
        self._frequency = _training.check_frequency(frequency)
        self._checkpoint_at_end = checkpoint_at_end
        self._results_postprocessing_fn = results_postprocessing_fn

    def _get_report_dict(self, evals_log: Scores) -> dict[str, Any]:
        latest = {
            f"{data}-{metric}": scores[-1] if isinstance(scores, list) else scores
            for data, by_metric in evals_log.items()
            for metric, scores in by_metric.items()
        }
        chosen = _training.select(latest, self._metrics)
        postprocess = self._results_postprocessing_fn
        return chosen if postprocess is None else postprocess(chosen)

    def _report(self, scores: Scores, model_to_save: Any = None) -> None:
        metrics = self._get_report_dict(scores)
        if model_to_save is None:
            _training.report(metrics)
        else:
            _training.report_saving(metrics, self._filename, model_to_save.save_model)


def load_model(checkpoint: Checkpoint, filename: str, load: Callable[[str], Any]) -> Any:
    if checkpoint is None:
        raise ValueError("get_model() needs a checkpoint, and the trial has saved none")
    with checkpoint.as_directory() as directory:
        path = os.path.join(directory, filename)
        if not os.path.exists(path):
            raise FileNotFoundError(
                f"the checkpoint {directory} has no {filename}, but {sorted(os.listdir(directory))}"
                ": give get_model() the filename that the callback had"
            )
        return load(path)
