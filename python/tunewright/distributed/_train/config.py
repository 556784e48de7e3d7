"""The settings of a trainer."""

from __future__ import annotations

import enum
import numbers
import warnings
from collections.abc import Mapping
from dataclasses import InitVar, dataclass
from typing import Any

from tunewright.tune.execution.placement_groups import PlacementGroupFactory, parse_resources

TRAIN_DATASET_KEY = "train"

_STRATEGIES = ("PACK", "SPREAD", "STRICT_PACK")
_ACCELERATOR_SHARE = 0.001  # of the resource by which Ray marks a node's kind of GPU


def refuse(argument: str, value: Any, alternative: str) -> None:
    """Raises ValueError if an argument that cannot be honoured was given."""
    if value is not None and value is not False:
        raise ValueError(f"{argument} is not supported: {alternative}.")


@dataclass
class ScalingConfig:
    """How many workers a trainer has, and what each reserves.

    In a search space, any field may be a domain.

    Attributes:
        trainer_resources: has no effect, since no process runs beside the workers.
        num_workers: how many processes train together.
        use_gpu: whether each reserves a GPU, or else a CPU.
        resources_per_worker: what each reserves instead, such as `{"CPU": 4, "GPU": 1}`.
        placement_strategy: "PACK" fills one node before the next. "STRICT_PACK" also fails if the
            workers do not get the same node.
        accelerator_type: on Ray, the kind of GPU that the nodes must have.
    """

    trainer_resources: Any = None
    num_workers: Any = 1
    use_gpu: Any = False
    resources_per_worker: Any = None
    placement_strategy: Any = "PACK"
    accelerator_type: Any = None
    label_selector: InitVar[Any] = None
    use_tpu: InitVar[bool] = False
    topology: InitVar[str | None] = None
    elastic_resize_monitor_interval_s: InitVar[float | None] = None

    def __post_init__(self, labels: Any, use_tpu: bool, topology: Any, interval: Any) -> None:
        refuse("label_selector", labels, "ask for a custom resource in resources_per_worker")
        refuse("use_tpu", use_tpu, "train on CPUs or GPUs")
        refuse("topology", topology, "train on CPUs or GPUs")
        refuse("elastic_resize_monitor_interval_s", interval, "give a fixed num_workers")

    @property
    def num_cpus_per_worker(self) -> float:
        """The CPUs that each worker reserves."""
        return self._worker_resources().get("CPU", 0)

    @property
    def num_gpus_per_worker(self) -> float:
        """The GPUs that each worker reserves."""
        return self._worker_resources().get("GPU", 0)

    @property
    def additional_resources_per_worker(self) -> dict[str, float]:
        """Whatever else each worker reserves."""
        return {k: v for k, v in self._worker_resources().items() if k not in ("CPU", "GPU")}

    @property
    def total_resources(self) -> dict[str, float]:
        """What all workers reserve together."""
        return {name: each * self.num_workers for name, each in self._worker_resources().items()}

    def as_placement_group_factory(self) -> PlacementGroupFactory:
        """A request with a bundle for each worker, after an empty one for the trial itself."""
        bundles = [self._worker_resources()] * self.num_workers
        return PlacementGroupFactory([{}, *bundles], self.placement_strategy)

    @classmethod
    def from_placement_group_factory(cls, pgf: PlacementGroupFactory) -> ScalingConfig:
        """A worker for each bundle, with the resources of the last."""
        bundle = pgf.bundles[-1]
        return cls(None, len(pgf.bundles), "GPU" in bundle, bundle, pgf.strategy)

    def _worker_resources(self) -> dict[str, float]:
        asked = dict(self.resources_per_worker or ({} if self.use_gpu else {"CPU": 1}))
        asked = {k.upper() if k in ("cpu", "gpu") else k: v for k, v in asked.items()}
        if self.use_gpu:
            asked.setdefault("GPU", 1)
        if self.accelerator_type:
            asked.setdefault(f"accelerator_type:{self.accelerator_type}", _ACCELERATOR_SHARE)
        return {name: amount for name, amount in asked.items() if amount}

    def _check(self) -> None:
        """Not part of the constructor, where the fields may still be domains."""
        count, strategy = self.num_workers, self.placement_strategy
        refuse("an elastic num_workers", isinstance(count, (tuple, list)), "give one number")
        if not isinstance(count, numbers.Integral) or isinstance(count, bool) or int(count) < 1:
            raise ValueError(f"num_workers must be a whole number of at least 1, not {count!r}.")
        if not isinstance(self.resources_per_worker, Mapping | None):
            raise ValueError(f"resources_per_worker must be a dict: {self.resources_per_worker!r}")
        gpus = parse_resources(self._worker_resources())["gpu"]
        if bool(gpus) != bool(self.use_gpu):
            raise ValueError(
                f"use_gpu is {self.use_gpu}, but resources_per_worker asks for {gpus:g} GPUs."
            )
        refuse(
            'placement_strategy="STRICT_SPREAD"',
            strategy == "STRICT_SPREAD",
            "let each worker reserve more than half of a node",
        )
        if strategy not in _STRATEGIES:
            raise ValueError(f"placement_strategy must be one of {_STRATEGIES}, not {strategy!r}.")
        if strategy == "SPREAD":
            warnings.warn(
                'placement_strategy="SPREAD" has no effect: workers fill one node before the next',
                stacklevel=1,
            )


@dataclass
class TorchConfig:
    """How the workers' process group is set up.

    Attributes:
        backend: by default "nccl" on GPUs, and otherwise "gloo".
        init_method: "env" or "tcp". Both meet at `MASTER_ADDR` and `MASTER_PORT`.
        timeout_s: the longest that a collective operation may take.
    """

    backend: str | None = None
    init_method: str = "env"
    timeout_s: float = 1800

    def __post_init__(self) -> None:
        if self.init_method not in ("env", "tcp"):
            raise ValueError(f"init_method must be 'env' or 'tcp', not {self.init_method!r}.")


@dataclass
class DataConfig:
    """How the data sets of Ray Data reach the workers.

    Attributes:
        datasets_to_split: "all", or the names of those that are divided equally. Each worker gets
            the whole of the others.
        execution_options: Ray Data's `ExecutionOptions`, or a dict of them by data set.
        enable_shard_locality: has no effect.
    """

    datasets_to_split: str | list[str] = "all"
    execution_options: Any = None
    enable_shard_locality: bool = True
    dataset_checkpoint_configs: InitVar[Any] = None

    def __post_init__(self, checkpointing: Any) -> None:
        refuse("dataset_checkpoint_configs", checkpointing, "checkpoint at the end of an epoch")
        refuse("DataConfig.configure", hasattr(self, "configure"), "shard in the training function")
        if (names := self.datasets_to_split) != "all" and not isinstance(names, list):
            raise TypeError(f"datasets_to_split must be 'all' or a list of names, not {names!r}.")


class CheckpointUploadMode(enum.Enum):
    """`report` always copies the checkpoint before it returns. ASYNC then removes the original."""

    ASYNC = "ASYNC"
    SYNC = "SYNC"
    NO_UPLOAD = "NO_UPLOAD"
