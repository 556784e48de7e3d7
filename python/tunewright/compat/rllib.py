"""RLlib's algorithms, by name, as trainables. Their trials use Ray itself, even under the alias."""

from __future__ import annotations

import importlib
import math
import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from tunewright import _engine
from tunewright.tune.trainable import Trainable

ALGORITHMS = ("APPO", "BC", "CQL", "DQN", "DreamerV3", "IMPALA", "MARWIL", "PPO", "SAC")
_OBJECT_STORE_BYTES = 256 << 20


def trainable_for(name: str, environments: Mapping[str, Callable[..., Any]]) -> type:
    # A class in __main__ is pickled by value, which sends the environments along.
    members = {"_name": name, "_environments": dict(environments), "__module__": "__main__"}
    return type(name, (_Algorithm,), members)


class _Algorithm(Trainable):
    _needs_real_ray = True
    _name: ClassVar[str]
    _environments: ClassVar[Mapping[str, Callable[..., Any]]]

    def setup(self, config: dict[str, Any]) -> None:
        self._start_ray()
        registry = importlib.import_module("ray.tune.registry")
        for name, creator in self._environments.items():
            registry.register_env(name, creator)
        self._algorithm = registry.get_trainable_cls(self._name)(config=config)

    def step(self) -> dict[str, Any]:
        result = self._algorithm.train()
        return {
            k: v for k, v in result.items() if k != "config" and not _engine.is_automatic_key(k)
        }

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        self._algorithm.save_to_path(checkpoint_dir)

    def load_checkpoint(self, checkpoint: Any) -> None:
        self._algorithm.restore_from_path(checkpoint)
        # The restored optimizer state holds the donor's learning rate, so set this trial's.
        if isinstance(rate := self.config.get("lr"), float):
            self._algorithm.learner_group.foreach_learner(lambda each: _set_rate(each, rate))

    def cleanup(self) -> None:
        self._algorithm.stop()

    def _start_ray(self) -> None:
        """Starts a local Ray with the trial's resources. RLlib needs it even without workers."""
        ray = importlib.import_module("ray")
        if ray.is_initialized():
            return
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        reserved = self.trial_resources.required_resources if self.trial_resources else {}
        ray.init(
            address="local",
            num_cpus=math.ceil(reserved.get("CPU", 1)),
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
        )


def _set_rate(learner: Any, rate: float) -> None:
    for module in learner.module.keys():  # noqa: SIM118 (it is no dict)
        for _, optimizer in learner.get_optimizers_for_module(module):
            for group in optimizer.param_groups:
                group["lr"] = rate
