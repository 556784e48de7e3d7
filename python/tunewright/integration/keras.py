"""Reports from Keras's `fit`, `evaluate` and `predict`, on any back end."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tunewright.integration import _training
from tunewright.integration._training import FrameworkCallback, Hooks, Metrics

__all__ = ["ReportCheckpointCallback", "TuneReportCallback", "TuneReportCheckpointCallback"]

_STAGES = ("train", "test", "predict")
_SPANS = ("epoch", *_STAGES, *(f"{stage}_batch" for stage in _STAGES))
_HOOKS = tuple(f"{span}_{edge}" for span in _SPANS for edge in ("begin", "end"))
_RENAMED = {"batch_begin": "train_batch_begin", "batch_end": "train_batch_end"}


class ReportCheckpointCallback(FrameworkCallback):
    """Reports Keras's logs, and saves the model as `model.keras`.

    Args:
        checkpoint_on: The hooks, named without `on_`, that report with a checkpoint.
        report_metrics_on: The hooks that report without one.
        metrics: None for all, a name, a list, or `{reported name: name in the logs}`.
    """

    model: Any

    def __init__(
        self,
        checkpoint_on: Hooks = "epoch_end",
        report_metrics_on: Hooks = "epoch_end",
        metrics: Metrics = None,
    ) -> None:
        super().__init__()
        self._frequencies = dict.fromkeys(_as_hooks("checkpoint_on", checkpoint_on), 1)
        self._on = {*self._frequencies, *_as_hooks("report_metrics_on", report_metrics_on)}
        self._metrics = _training.as_metrics(metrics)
        self._filename = "model.keras"
        self._calls: Counter[str] = Counter()
        # Keras then calls the batch hooks from other threads, without waiting for the device.
        self.async_safe = not any("batch" in hook for hook in self._on)

    @staticmethod
    def _framework_bases() -> tuple[type, ...]:
        package = (
            "tf_keras" if "tf_keras" in sys.modules and "keras" not in sys.modules else "keras"
        )
        return (importlib.import_module(package).callbacks.Callback,)

    def _handle(self, logs: Mapping[str, Any], when: str) -> None:
        self._calls[when] += 1
        metrics = _training.select(logs, self._metrics) if logs else {}
        if _training.is_due(self._calls[when], self._frequencies.get(when, 0)):
            _training.report_saving(metrics, self._filename, self._save)
        elif metrics:
            _training.report(metrics)

    def _save(self, path: str) -> None:
        # Keras 3 saves to a name without a known extension only as a folder, and when asked to.
        needs_folder = "zipped" in inspect.signature(self.model.save).parameters
        if needs_folder and not path.endswith((".keras", ".h5", ".hdf5")):
            self.model.save(path, zipped=False)
        else:
            self.model.save(path)


def _make_hook(name: str) -> Callable[..., None]:
    position = 0 if name.rpartition("_")[0] in _STAGES else 1  # of `logs` in the arguments

    def hook(self: ReportCheckpointCallback, *args: Any, **kwargs: Any) -> None:
        if name in self._on:
            logs = args[position] if len(args) > position else kwargs.get("logs")
            self._handle(logs or {}, name)

    return hook


for _name in _HOOKS:
    setattr(ReportCheckpointCallback, f"on_{_name}", _make_hook(_name))


class TuneReportCallback(ReportCheckpointCallback):
    """Reports Keras's logs at the hooks `on`, and saves nothing."""

    def __init__(self, metrics: Metrics = None, on: Hooks = "epoch_end") -> None:
        super().__init__((), _as_hooks("on", on), metrics)


class TuneReportCheckpointCallback(ReportCheckpointCallback):
    """Takes the arguments of `ReportCheckpointCallback`, or these older ones.

    Args:
        metrics: As in `ReportCheckpointCallback`.
        filename: The model's name in a checkpoint; by default "checkpoint".
        frequency: The number of calls between checkpoints, or a list with one for each hook.
        on: The hooks that report.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        has_old_keyword = not kwargs.keys().isdisjoint({"filename", "frequency", "on"})
        if has_old_keyword or (args and not _names_hooks(args[0])):
            self._init_legacy(*args, **kwargs)
        else:
            super().__init__(*args, **kwargs)

    def _init_legacy(
        self,
        metrics: Metrics = None,
        filename: str = "checkpoint",
        frequency: int | Sequence[int] = 1,
        on: Hooks = "epoch_end",
    ) -> None:
        hooks = _as_hooks("on", on)
        frequencies = frequency if isinstance(frequency, Sequence) else [frequency] * len(hooks)
        if len(frequencies) != len(hooks):
            raise ValueError(f"frequency={frequency!r} needs one number for each of on={on!r}")
        super().__init__(hooks, hooks, metrics)
        checked = map(_training.check_frequency, frequencies)
        self._frequencies = dict(zip(hooks, checked, strict=True))
        self._filename = filename


def _as_hooks(argument: str, hooks: Hooks) -> list[str]:
    names = _training.as_hooks(argument, hooks, (*_HOOKS, *_RENAMED))
    return [_RENAMED.get(name, name) for name in names]


def _names_hooks(argument: Any) -> bool:
    names = [argument] if isinstance(argument, str) else argument
    return isinstance(names, (list, tuple)) and all(name in (*_HOOKS, *_RENAMED) for name in names)
