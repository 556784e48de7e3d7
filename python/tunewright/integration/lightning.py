"""Reports from a Lightning `Trainer`, of the package `lightning` or `pytorch_lightning`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from tunewright.integration import _training
from tunewright.integration._training import FrameworkCallback, Hooks, Metrics

__all__ = ["TuneCallback", "TuneReportCallback", "TuneReportCheckpointCallback"]

_PACKAGES = ("lightning.pytorch", "pytorch_lightning")
_STAGES = ("train", "validation", "test", "predict")
_PARTS = ("", "_epoch", "_batch")
_SPANS = ("fit", "sanity_check", *(stage + part for stage in _STAGES for part in _PARTS))
_HOOKS = (
    *(f"{span}_{edge}" for span in _SPANS for edge in ("start", "end")),
    *("before_backward", "after_backward", "before_optimizer_step", "before_zero_grad"),
    *("exception", "load_checkpoint", "save_checkpoint"),
)
# Lightning 1's hook names, mapped to today's.
_RENAMED = {
    "epoch_start": "train_epoch_start",
    "epoch_end": "train_epoch_end",
    "batch_start": "train_batch_start",
    "batch_end": "train_batch_end",
    "keyboard_interrupt": "exception",
}


class TuneCallback(FrameworkCallback):
    """Calls `_handle` at each of the hooks `on`, which are named without `on_`."""

    def __init__(self, on: Hooks = "validation_end") -> None:
        hooks = _training.as_hooks("on", on, (*_HOOKS, *_RENAMED))
        self._on = [_RENAMED.get(hook, hook) for hook in hooks]

    @staticmethod
    def _framework_bases() -> tuple[type, ...]:
        # Each package has a Callback of its own, and a script may have imported both.
        packages = [name for name in _PACKAGES if name in sys.modules] or [
            name for name in _PACKAGES if importlib.util.find_spec(name.partition(".")[0])
        ]
        return tuple(importlib.import_module(name).Callback for name in packages or _PACKAGES[:1])

    def _handle(self, trainer: Any, pl_module: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _handle()")


def _make_hook(name: str) -> Callable[..., None]:
    def hook(self: TuneCallback, trainer: Any, pl_module: Any, *args: Any, **kwargs: Any) -> None:
        if name in self._on:
            self._handle(trainer, pl_module)

    return hook


for _name in _HOOKS:
    setattr(TuneCallback, f"on_{_name}", _make_hook(_name))


class TuneReportCheckpointCallback(TuneCallback):
    """Reports `trainer.callback_metrics` with a checkpoint. It is silent in the sanity check.

    Args:
        metrics: None for all, a name, a list, or `{reported name: logged name}`.
        filename: The file in a checkpoint, for `ckpt_path=` and `load_from_checkpoint`.
        save_checkpoints: Whether reports come with checkpoints. Hook names here stand for `on`,
            which used to be the third argument.
        on: One or more hooks, named without `on_`.
    """

    def __init__(
        self,
        metrics: Metrics = None,
        filename: str = "checkpoint",
        save_checkpoints: bool | Hooks = True,
        on: Hooks = "validation_end",
    ) -> None:
        if isinstance(save_checkpoints, (str, list, tuple)):
            on = save_checkpoints
            save_checkpoints = True
        super().__init__(on)
        self._metrics = _training.as_metrics(metrics)
        self._filename = filename
        self._save_checkpoints = bool(save_checkpoints)

    def _get_report_dict(self, trainer: Any, pl_module: Any) -> dict[str, float]:
        chosen = _training.select(trainer.callback_metrics, self._metrics)
        return {key: float(value) for key, value in chosen.items()}

    def _handle(self, trainer: Any, pl_module: Any) -> None:
        metrics = {} if trainer.sanity_checking else self._get_report_dict(trainer, pl_module)
        if metrics and self._save_checkpoints:
            _training.report_saving(metrics, self._filename, trainer.save_checkpoint)
        elif metrics:
            _training.report(metrics)


class TuneReportCallback(TuneReportCheckpointCallback):
    """Reports `trainer.callback_metrics`, and saves nothing."""

    def __init__(self, metrics: Metrics = None, on: Hooks = "validation_end") -> None:
        super().__init__(metrics, save_checkpoints=False, on=on)
