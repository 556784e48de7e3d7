"""What a `Trainer` of Transformers needs inside a `TorchTrainer`."""

from __future__ import annotations

import os
import shutil
from typing import Any

from tunewright.distributed._train.worker import current_worker, link_or_copy
from tunewright.integration._training import FrameworkCallback, report_saving


class RayTrainReportCallback(FrameworkCallback):
    """Whenever the `Trainer` saves, reports that checkpoint and the latest logged values."""

    CHECKPOINT_NAME = "checkpoint"

    @staticmethod
    def _framework_bases() -> tuple[type, ...]:
        from transformers import TrainerCallback

        return (TrainerCallback,)

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # The workers on a node write to one folder, which is whole once all have come here.
        current_worker("RayTrainReportCallback").peers.exchange("a save of the Trainer")
        saved = os.path.join(args.output_dir, f"checkpoint-{state.global_step}")

        def save(path: str) -> None:
            if os.path.isdir(saved):
                shutil.copytree(saved, path, copy_function=link_or_copy)

        metrics = {name: value for entry in state.log_history for name, value in entry.items()}
        report_saving(metrics, self.CHECKPOINT_NAME, save)


def prepare_trainer(trainer: Any) -> Any:
    """Returns the `Trainer`, which now also takes Ray Data's `iter_torch_batches()` as data."""
    trainer.__class__ = _taking_batches(type(trainer))
    return trainer


def _taking_batches(base: Any) -> Any:
    from torch.utils.data import DataLoader, IterableDataset

    class Batches(IterableDataset):  # type: ignore[misc]
        def __init__(self, batches: Any) -> None:
            self._batches = batches

        def __iter__(self) -> Any:
            return iter(self._batches)

    def loader_of(data: Any) -> Any:
        """None for other data. Ray Data's batches are already collated and divided."""
        is_batches = type(data).__module__.startswith("ray.data.")
        return DataLoader(Batches(data), batch_size=None) if is_batches else None

    def get_train_dataloader(self: Any) -> Any:
        loader = loader_of(self.train_dataset)
        return base.get_train_dataloader(self) if loader is None else loader

    def get_eval_dataloader(self: Any, eval_dataset: Any = None) -> Any:
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        loader = loader_of(self.eval_dataset[data] if isinstance(data, str) else data)
        return base.get_eval_dataloader(self, eval_dataset) if loader is None else loader

    members = {each.__name__: each for each in (get_train_dataloader, get_eval_dataloader)}
    return type(base.__name__, (base,), members)
