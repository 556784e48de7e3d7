"""Reports from MXNet's `Module.fit`."""

from __future__ import annotations

import os
from typing import Any

from tunewright.compat.session import checkpoint_dir
from tunewright.integration import _training
from tunewright.integration._training import Metrics

__all__ = ["TuneCheckpointCallback", "TuneReportCallback"]


class TuneReportCallback:
    """An `eval_end_callback` or `batch_end_callback` that reports the evaluation metric.

    Args:
        metrics: None for all, a name, a list, or `{reported name: MXNet's name}`.
    """

    def __init__(self, metrics: Metrics = None) -> None:
        self._metrics = _training.as_metrics(metrics)

    def __call__(self, param: Any) -> None:
        if param.eval_metric is not None:
            scores = dict(param.eval_metric.get_name_value())
            _training.report(_training.select(scores, self._metrics))


class TuneCheckpointCallback:
    """An `epoch_end_callback` that saves a checkpoint, which goes with the next report.

    Args:
        filename: The prefix in the checkpoint, for `mxnet.model.load_checkpoint`.
        frequency: Saves when the epoch, counted from 0, is divisible by it.
    """

    def __init__(self, filename: str = "checkpoint", frequency: int = 1) -> None:
        self._filename = filename
        self._frequency = _training.check_frequency(frequency)

    def __call__(self, epoch: int, sym: Any, arg: Any, aux: Any) -> None:
        import mxnet

        if _training.is_due(epoch, self._frequency):
            with checkpoint_dir(step=epoch) as directory:
                prefix = os.path.join(directory, self._filename)
                mxnet.model.save_checkpoint(prefix, epoch, sym, arg, aux)
                mxnet.nd.waitall()
