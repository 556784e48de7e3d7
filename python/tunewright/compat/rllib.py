"""RLlib's algorithms as trainables."""

from __future__ import annotations

import functools
import sys
from types import SimpleNamespace
from typing import Any, ClassVar

from tunewright import _engine, _real_ray, _runtime
from tunewright._checkpoint import Checkpoint
from tunewright.compat.core import share_class_ids
from tunewright.tune.error import TuneError
from tunewright.tune.trainable import Trainable
from tunewright.tune.trainable.util import _RESOURCES, _WORKERS

ALGORITHMS = ("APPO", "BC", "CQL", "DQN", "DreamerV3", "IMPALA", "IQL", "MARWIL", "PPO", "SAC")
# Automatic keys by which an algorithm or its callbacks steer the trial.
_STEERING_KEYS = ("done", "should_checkpoint")


def find_algorithm(name: str) -> Any:
    """RLlib's class of that name. Without RLlib, a TuneError says what to install."""
    advice = f"the trainable {name!r} is RLlib's: pip install 'ray[rllib]' torch"
    if _real_ray.find("ray.rllib") is None:
        raise TuneError(advice)
    try:
        return _real_ray.load("ray.rllib.algorithms.registry").ALGORITHMS[name]()[0]
    except ImportError as error:
        raise TuneError(f"{advice} ({error})") from error


def is_algorithm(cls: type) -> bool:
    module = sys.modules.get("ray.rllib.algorithms.algorithm")
    return module is not None and issubclass(cls, module.Algorithm)


def as_trainable(algorithm: Any) -> type:
    accept_our_checkpoints()
    share_class_ids()
    # Not as `default_resource_request`, which `resources_per_trial` could not override.
    request = getattr(algorithm, _RESOURCES, None) or algorithm.default_resource_request
    members = {
        "_algorithm_class": algorithm,
        _RESOURCES: staticmethod(request) if callable(request) else request,
        _WORKERS: getattr(algorithm, _WORKERS, 0),
        "__module__": "__main__",  # so that it is pickled by value
    }
    return type(algorithm.__name__, (_Algorithm,), members)


@functools.cache
def accept_our_checkpoints() -> None:
    """`Algorithm.from_checkpoint` and its kin ask whether they were given Ray's `Checkpoint`."""

    def is_either(cls: type, value: Any) -> bool:
        return isinstance(value, Checkpoint) or type.__instancecheck__(cls, value)

    def adapt(module: Any) -> None:
        metaclass: Any = type(module.Checkpoint)
        metaclass.__instancecheck__ = is_either

    _real_ray.when_imported("ray.train._checkpoint", adapt)


class _Algorithm(Trainable):
    _algorithm_class: ClassVar[Any]

    def setup(self, config: dict[str, Any]) -> None:
        _runtime.start_ray()  # RLlib needs it even without workers
        share_class_ids()
        cls = self._algorithm_class
        self._algorithm = algorithm = cls.__new__(cls)
        # Left to itself, the algorithm would make a directory of its own in ~/ray_results.
        algorithm._setup_logdir = lambda: setattr(algorithm, "_logdir", self.logdir)
        algorithm.__init__(config=config)
        del algorithm._setup_logdir
        algorithm._trial_info = SimpleNamespace(
            trial_id=self.trial_id, trial_name=self.trial_name, trial_resources=self.trial_resources
        )

    def step(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in self._algorithm.train().items()
            if key in _STEERING_KEYS or not _engine.is_automatic_key(key)
        }

    def save_checkpoint(self, checkpoint_dir: str) -> Any:
        return self._algorithm.save_checkpoint(checkpoint_dir)

    def load_checkpoint(self, checkpoint: Any) -> None:
        algorithm = self._algorithm
        algorithm.load_checkpoint(checkpoint)
        if self.iteration:
            algorithm._iteration = self.iteration  # the old API stack does not store it
        # The restored optimizer state holds the donor's learning rate, so set this trial's.
        if algorithm.learner_group is not None and isinstance(self.config.get("lr"), float):
            algorithm.learner_group.foreach_learner(_set_learning_rates)

    def _export_model(self, export_formats: list[str], export_dir: str) -> Any:
        return self._algorithm.export_model(export_formats, export_dir)

    def cleanup(self) -> None:
        self._algorithm.stop()


def _set_learning_rates(learner: Any) -> None:
    for module in learner.module.keys():  # noqa: SIM118 (it is no dict)
        rate = learner.config.get_config_for_module(module).lr
        optimizers = dict(learner.get_optimizers_for_module(module))
        if isinstance(rate, float) and "default_optimizer" in optimizers:
            for group in optimizers["default_optimizer"].param_groups:
                group["lr"] = rate
