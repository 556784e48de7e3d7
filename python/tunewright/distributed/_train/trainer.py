"""`TorchTrainer`: a training function as a trainable with several workers."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import itertools
import json
import os
import types
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from tunewright import _pickling
from tunewright._checkpoint import Checkpoint
from tunewright._driver import paths
from tunewright._hidden_domains import warn_of_hidden_domain
from tunewright._result import Result, StoredResult, _is_bookkeeping
from tunewright._stored import StoredRun
from tunewright._worker import session
from tunewright.distributed._train import loop, nesting
from tunewright.distributed._train.callbacks import TrainCallbacks, UserCallback, WorkerGroupError
from tunewright.distributed._train.config import DataConfig, ScalingConfig, TorchConfig, refuse
from tunewright.distributed._train.loop import Training
from tunewright.tune._configs import RunConfig, _require_type
from tunewright.tune.trainable.util import _RESOURCES, _WORKERS
from tunewright.tune.tuner import Tuner

_ARGUMENTS = tuple(field.name for field in dataclasses.fields(Training))


class TorchTrainer:
    """Runs a function in several workers that have joined PyTorch's default process group.

    Call `fit`, alone or inside a trial. Or give the trainer to a `Tuner`, whose search space then
    names arguments of the trainer, as in `{"train_loop_config": {"lr": ...}}`.

    Args:
        train_loop_per_worker: a function of `train_loop_config`, or of nothing. All workers must
            call `report` equally often. Rank 0's metrics count, and the files of all.
        train_loop_config: a search space's values are merged into it.
        torch_config: see `TorchConfig`.
        scaling_config: see `ScalingConfig`.
        run_config: for `fit`, and for a `Tuner` that has none.
        datasets: data sets of Ray Data, or functions that make them, for `get_dataset_shard`.
        dataset_config: see `DataConfig`.
        metadata: a dict for `get_context().get_metadata()`, also stored with each checkpoint.
        resume_from_checkpoint: what `get_checkpoint` gives until the run has one of its own.
    """

    def __init__(
        self,
        train_loop_per_worker: Callable[..., Any],
        *,
        train_loop_config: Any = None,
        torch_config: TorchConfig | None = None,
        scaling_config: ScalingConfig | None = None,
        run_config: RunConfig | None = None,
        datasets: Mapping[str, Any] | None = None,
        dataset_config: DataConfig | None = None,
        validation_config: None = None,
        metadata: Mapping[str, Any] | None = None,
        resume_from_checkpoint: Checkpoint | None = None,
    ) -> None:
        refuse("validation_config", validation_config, "validate in the training function")
        _require_type("run_config", run_config, RunConfig, "a RunConfig")
        _require_type("datasets", datasets, Mapping, "a dict")
        warn_of_hidden_domain(train_loop_config, "the trainer's train_loop_config")
        self.train_loop_per_worker = train_loop_per_worker
        self.train_loop_config = train_loop_config
        self.torch_config = torch_config or TorchConfig()
        self.scaling_config = scaling_config or ScalingConfig()
        self.run_config = run_config or RunConfig()
        self.datasets = dict(datasets or {})
        self.dataset_config = dataset_config or DataConfig()
        self.metadata = json.loads(json.dumps(dict(metadata or {})))
        self.resume_from_checkpoint = resume_from_checkpoint
        self._training()

    def fit(self) -> Result:
        """Trains, and returns the last metrics, the checkpoints and rank 0's `return_value`.

        If `run_config` names a run that has a checkpoint, `get_checkpoint` gives its latest.

        Raises:
            TrainingFailedError: a worker has failed, with no retry left.
        """
        trial, training = session.current, self._training()
        config = self.run_config if trial is None else _within(trial, self.run_config)
        earlier = _earlier_result(config, type(self).__name__)
        if earlier is not None:
            training.resume_from_checkpoint = earlier.checkpoint
        with contextlib.ExitStack() as stack:
            if trial is not None:
                stack.enter_context(nesting.room_for_workers(trial, training.scaling_config))
            result, metrics = self._run(training, config, continues=earlier is not None)
        result.return_value = _read_return_value(result)
        if earlier is not None and result.checkpoint is None:
            result.checkpoint, result.best_checkpoints = (
                earlier.checkpoint,
                earlier.best_checkpoints,
            )
            if metrics is None:
                result.metrics = earlier.metrics
                metrics = {k: v for k, v in earlier.metrics.items() if not _is_bookkeeping(k)}
        if trial is not None:  # the trial may report them, with counters of its own
            result.metrics = metrics or {}
        return result

    def as_trainable(self) -> Callable[[dict[str, Any]], None]:
        """A function trainable, whose config replaces arguments of the trainer."""
        return _Trainable(type(self).__name__, self._training(), has_fixed_scaling=False)

    @classmethod
    def restore(cls, *arguments: Any, **keywords: Any) -> NoReturn:
        """Not supported, and neither is `can_restore`."""
        raise NotImplementedError(
            "restore and can_restore are not supported: fit() goes on from the latest checkpoint "
            "of the run that RunConfig(storage_path=..., name=...) names."
        )

    can_restore = restore

    def _for_tuner(
        self, space: dict[str, Any], run_config: RunConfig | None
    ) -> tuple[Any, dict[str, Any], RunConfig]:
        """What a `Tuner` uses in place of the trainer, the space and the config that it got."""
        _check_keys(space)
        if isinstance(scaling := space.get("scaling_config"), ScalingConfig):
            space = space | {"scaling_config": dict(vars(scaling))}  # its domains are searched
        trainable = _Trainable(type(self).__name__, self._training(), scaling is None)
        return trainable, space, run_config or self.run_config

    def _training(self) -> Training:
        return _checked(Training(*(getattr(self, name) for name in _ARGUMENTS)))

    def _run(
        self, training: Training, config: RunConfig, continues: bool
    ) -> tuple[Result, dict[str, Any] | None]:
        """The result of a run of one trial, and the last metrics as they were reported."""
        given = list(config.callbacks or ())
        context = types.SimpleNamespace(**vars(training), run_config=config)
        relay = TrainCallbacks([each for each in given if isinstance(each, UserCallback)], context)
        others = [each for each in given if not isinstance(each, UserCallback)]
        tuner = Tuner(
            _Trainable(type(self).__name__, training, has_fixed_scaling=True, is_alone=True),
            run_config=dataclasses.replace(config, callbacks=[relay, *others]),
        )
        assert tuner._job is not None
        relay.place = tuner._job.place
        if continues:
            labels = {**tuner._job.hooks.labels, "continues": "the earlier run"}
            tuner._job.hooks = dataclasses.replace(tuner._job.hooks, labels=labels)
        results = tuner.fit()
        if results.errors:
            message = f"The training in {results[0].path} has failed:\n{results.errors[0]}"
            raise WorkerGroupError(message, relay.failures) from results.errors[0]
        if not results.num_terminated:
            raise KeyboardInterrupt
        result = results[0]
        if isinstance(training.train_loop_config, Mapping):
            result.metrics["config"] = {"train_loop_config": training.train_loop_config}
        return result, relay.metrics


class _Trainable:
    def __init__(
        self, name: str, training: Training, has_fixed_scaling: bool, is_alone: bool = False
    ) -> None:
        self.__name__ = name
        self._training = training
        self._is_alone = is_alone
        scaling = training.scaling_config
        # A fixed request is checked before the first trial.
        vars(self)[_RESOURCES] = scaling._worker_resources() if has_fixed_scaling else self._request
        vars(self)[_WORKERS] = int(scaling.num_workers) if has_fixed_scaling else self._count

    def __call__(self, config: dict[str, Any]) -> None:
        loop.run_training(self._with(config), self._is_alone)

    def _request(self, config: dict[str, Any]) -> dict[str, float]:
        return self._with(config).scaling_config._worker_resources()

    def _count(self, config: dict[str, Any]) -> int:
        return int(self._with(config).scaling_config.num_workers)

    def _with(self, config: dict[str, Any]) -> Training:
        _check_keys(config)
        own = vars(self._training)
        return _checked(Training(**own | {k: _merge(own[k], v) for k, v in config.items()}))


def _merge(base: Any, change: Any) -> Any:
    """A dict changes the items of a dict, at any depth, or the fields of a config object."""
    if not isinstance(change, dict):
        return change
    if isinstance(base, (ScalingConfig, TorchConfig, DataConfig)):
        return type(base)(**_merge(vars(base), change))
    if not isinstance(base, dict):
        return change
    merged = copy.copy(base)
    merged.update({key: _merge(base.get(key), value) for key, value in change.items()})
    return merged


def _check_keys(space: Mapping[str, Any]) -> None:
    for key in space.keys() - _ARGUMENTS:
        raise ValueError(
            f"The search space of a trainer has the key {key!r}, which is none of {_ARGUMENTS}. "
            'The training function\'s parameters go under "train_loop_config".'
        )


def _checked(training: Training) -> Training:
    for name, kind in {
        "torch_config": TorchConfig,
        "scaling_config": ScalingConfig,
        "dataset_config": DataConfig,
        "resume_from_checkpoint": Checkpoint,
    }.items():
        _require_type(name, getattr(training, name), kind, f"a {kind.__name__}")
    loop.takes_config(training.train_loop_per_worker)
    training.scaling_config._check()
    for name, dataset in training.datasets.items():
        if not callable(dataset) and not hasattr(dataset, "streaming_split"):
            raise ValueError(
                f"datasets[{name!r}] must be a ray.data.Dataset or a function that makes one, not "
                f"a {type(dataset).__name__}. Other data can go in train_loop_config."
            )
    return training


def _within(trial: session.Session, config: RunConfig) -> RunConfig:
    """Trials that give their trainers the same name must not go on from each other's training."""
    name, trial_id = config.name, trial.identity().id
    if not name:
        name = f"TorchTrainer_{trial_id}_{os.urandom(4).hex()}"
    elif trial_id not in name:
        name = f"{name}/{trial_id}"
    return dataclasses.replace(config, name=name, verbose=config.verbose or 0)


def _earlier_result(config: RunConfig, trainer: str) -> Result | None:
    """The latest training with a checkpoint in the directory that the config names."""
    if not config.name or not (place := paths.named_place(config)).has_store():
        return None
    latest = None
    for number in itertools.count(1):
        try:
            run = StoredRun.open(place.results, number)
        except ValueError:  # there are no more runs
            break
        is_training = len(run.reader) == 1 and run.origin.trainable_name == trainer
        if is_training and run.latest_checkpoint(0):
            latest = StoredResult(run, 0)
    return latest


def _read_return_value(result: Result) -> Any:
    path = os.path.join(result.path, loop.RETURN_VALUE_FILE)
    with contextlib.suppress(FileNotFoundError):
        is_local = os.path.isdir(result.path) and os.path.isabs(result.path)
        with open(path, "rb") if is_local else result.filesystem.open_input_stream(path) as file:
            return _pickling.loads(file.read())
    return None
