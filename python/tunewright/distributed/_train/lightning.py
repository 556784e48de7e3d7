"""What a Lightning `Trainer` needs inside a `TorchTrainer`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from typing import Any

from tunewright.distributed._train.config import CheckpointUploadMode
from tunewright.distributed._train.torch import get_device
from tunewright.distributed._train.worker import check_report_options
from tunewright.integration._training import FrameworkCallback, report_saving
from tunewright.tune._session import get_context

_PACKAGES = ("lightning.pytorch", "pytorch_lightning")


def _lightning(module: str) -> Any:
    """A module of the package that the script has imported, or else of one that is installed."""
    packages = [name for name in _PACKAGES if name in sys.modules] or [
        name for name in _PACKAGES if importlib.util.find_spec(name.partition(".")[0])
    ]
    return importlib.import_module(f"{(packages or _PACKAGES)[0]}.{module}")


class _Strategy(FrameworkCallback):
    """Lightning would pick the device and count the workers by the GPUs that it sees."""

    _BASE: str

    @classmethod
    def _framework_bases(cls) -> tuple[type, ...]:
        return (getattr(_lightning("strategies"), cls._BASE),)

    @property
    def root_device(self) -> Any:
        return get_device()

    @property
    def distributed_sampler_kwargs(self) -> dict[str, int]:
        context = get_context()
        return {"num_replicas": context.get_world_size(), "rank": context.get_world_rank()}


class RayDDPStrategy(_Strategy):
    """Lightning's `DDPStrategy`, on a trainer's workers."""

    _BASE = "DDPStrategy"


class RayFSDPStrategy(_Strategy):
    """Lightning's `FSDPStrategy`, on a trainer's workers."""

    _BASE = "FSDPStrategy"


class RayDeepSpeedStrategy(_Strategy):
    """Lightning's `DeepSpeedStrategy`, on a trainer's workers."""

    _BASE = "DeepSpeedStrategy"


class RayLightningEnvironment(FrameworkCallback):
    """The plugin that tells Lightning this worker's place among the trainer's."""

    @staticmethod
    def _framework_bases() -> tuple[type, ...]:
        return (_lightning("plugins.environments").LightningEnvironment,)

    def world_size(self) -> int:
        return get_context().get_world_size()

    def global_rank(self) -> int:
        return get_context().get_world_rank()

    def local_rank(self) -> int:
        return get_context().get_local_rank()

    def node_rank(self) -> int:
        return get_context().get_node_rank()

    def teardown(self) -> None:
        """Keeps `WORLD_SIZE`, for a second `Trainer` in the same function."""


def prepare_trainer(trainer: Any) -> Any:
    """Returns the `Trainer`. Raises RuntimeError if it lacks the strategy or the plugin."""
    if not isinstance(trainer.strategy, _Strategy):
        raise RuntimeError(
            f"The Trainer has a {type(trainer.strategy).__name__}: give it "
            "strategy=RayDDPStrategy(), RayFSDPStrategy() or RayDeepSpeedStrategy()."
        )
    environment = getattr(trainer.strategy, "cluster_environment", None)
    if environment is not None and not isinstance(environment, RayLightningEnvironment):
        raise RuntimeError(
            f"The Trainer has a {type(environment).__name__}: give it "
            "plugins=[RayLightningEnvironment()]."
        )
    return trainer


class RayTrainReportCallback(FrameworkCallback):
    """Reports the logged metrics, `epoch` and `step` after an epoch, with a checkpoint.

    Args:
        checkpoint_upload_mode: has no effect, since the checkpoint is always copied at once.
        checkpoint_frequency: report after every so many epochs.
    """

    CHECKPOINT_NAME = "checkpoint.ckpt"

    def __init__(
        self,
        checkpoint_upload_mode: CheckpointUploadMode | None = None,
        validation: bool = False,
        checkpoint_frequency: int = 1,
    ) -> None:
        check_report_options(checkpoint_upload_mode, validation)
        if type(checkpoint_frequency) is not int or checkpoint_frequency < 1:
            raise ValueError(
                f"checkpoint_frequency must be a whole number of at least 1: {checkpoint_frequency}"
            )
        self.checkpoint_frequency = checkpoint_frequency

    @staticmethod
    def _framework_bases() -> tuple[type, ...]:
        return (_lightning("callbacks").Callback,)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if (trainer.current_epoch + 1) % self.checkpoint_frequency == 0:
            metrics = {name: value.item() for name, value in trainer.callback_metrics.items()}
            report_saving(
                metrics | {"epoch": trainer.current_epoch, "step": trainer.global_step},
                self.CHECKPOINT_NAME,
                lambda path: trainer.save_checkpoint(path, weights_only=False),
            )
