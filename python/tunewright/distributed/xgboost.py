"""XGBoost on data in shards: `train` and `predict` alone, and `trainable` inside a search.

A shard is `(features, labels)`, features alone, or a dict of `xgboost.DMatrix`'s arguments. It may
also be a function that loads one of those, and then only the worker that needs it calls it.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tunewright import tune
from tunewright.distributed import _boosting
from tunewright.distributed._boosting import Shard, load_model

__all__ = ["load_model", "predict", "train", "trainable"]

_PREDICTIONS_FILE = "predictions.npy"


def trainable(
    shards: Sequence[Shard],
    num_boost_round: int = 10,
    *,
    evals: Mapping[str, Sequence[Shard]] | None = None,
    num_workers: int = 2,
    cpus_per_worker: int = 1,
    checkpoint_frequency: int = 10,
) -> Callable[..., Any]:
    """A trainable whose config is XGBoost's parameters.

    It reports after every round, with keys such as `valid-logloss`, and goes on from its
    checkpoint after a restart. `load_model` reads a checkpoint.

    Args:
        shards: The training data. Worker r takes shards r, r + `num_workers` and so on.
        num_boost_round: The total number of rounds.
        evals: Data to evaluate, by name.
        num_workers: At most as many as any data set has shards.
        cpus_per_worker: What each reserves, and its number of threads.
        checkpoint_frequency: Rounds between checkpoints. The last round is always saved.
    """
    if num_boost_round < 1 or checkpoint_frequency < 1:
        raise ValueError("num_boost_round and checkpoint_frequency must be at least 1")
    for name, data in {"the training data": shards, **(evals or {})}.items():
        if len(data) < num_workers:
            raise ValueError(f"{name} has {len(data)} shards, too few for {num_workers} workers")
    function = tune.with_parameters(
        _boosting.boost,
        shards=list(shards),
        evals=dict(evals or {}),
        rounds=num_boost_round,
        frequency=checkpoint_frequency,
    )
    return tune.with_workers(tune.with_resources(function, {"cpu": cpus_per_worker}), num_workers)


def train(
    params: Mapping[str, Any],
    shards: Sequence[Shard],
    num_boost_round: int = 10,
    *,
    on_round: Callable[[int, dict[str, float]], None] | None = None,
    max_failures: int = 3,
    storage_path: str | None = None,
    **options: Any,
) -> Any:
    """Trains one model, and returns its `Booster`.

    Args:
        params: XGBoost's.
        shards: As for `trainable`.
        num_boost_round: The total number of rounds.
        on_round: Called in this process after each round, once, with its index and scores.
        max_failures: How often the workers are restarted from a checkpoint after one has failed.
        storage_path: Where the run is kept. By default it is temporary, and local.
        options: The other arguments of `trainable`.
    """
    function = trainable(shards, num_boost_round, **options)
    callbacks = [_Rounds(on_round)] if on_round else []
    with _run(function, dict(params), storage_path, max_failures, callbacks) as results:
        return load_model(results[0].checkpoint)


def predict(
    model: Any,
    shards: Sequence[Shard],
    *,
    num_workers: int = 2,
    max_failures: int = 3,
    storage_path: str | None = None,
    **options: Any,
) -> Any:
    """The predictions for all shards as one array, in the order of the input.

    `options` are those of `Booster.predict`; the other arguments are as for `train`.
    """
    import numpy as np

    if len(shards) == 0:
        raise ValueError("there are no shards to predict")
    function = tune.with_parameters(_predict_shard, model=model, options=options)
    space = {"shard": tune.grid_search([_Part(i, shard) for i, shard in enumerate(shards)])}
    with _run(function, space, storage_path, max_failures, [], num_workers) as results:
        parts = []
        for result in results:
            with result.checkpoint.as_directory() as folder:
                parts.append(np.load(os.path.join(folder, _PREDICTIONS_FILE)))
        return np.concatenate(parts)


@dataclass
class _Part:
    """Wraps a shard as one config object, which is stored once and sent only to its node."""

    number: int
    shard: Shard

    def __repr__(self) -> str:
        return str(self.number)


def _predict_shard(config: dict[str, Any], model: Any, options: dict[str, Any]) -> None:
    import numpy as np

    predictions = model.predict(_boosting.matrix_of([config["shard"].shard]), **options)
    with tempfile.TemporaryDirectory() as folder:
        np.save(os.path.join(folder, _PREDICTIONS_FILE), predictions)
        tune.report({"rows": len(predictions)}, checkpoint=tune.Checkpoint(folder))


class _Rounds(tune.Callback):
    def __init__(self, on_round: Callable[[int, dict[str, float]], None]) -> None:
        self._on_round = on_round
        self._next = 0

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if result["round"] >= self._next:  # a restart repeats rounds
            self._next = result["round"] + 1
            self._on_round(result["round"], {k: v for k, v in result.items() if "-" in k})


@contextlib.contextmanager
def _run(
    function: Callable[..., Any],
    space: dict[str, Any],
    storage_path: str | None,
    max_failures: int,
    callbacks: list[Any],
    max_concurrent: int | None = None,
) -> Iterator[Any]:
    with tempfile.TemporaryDirectory(prefix="tunewright-") as scratch:
        results = tune.Tuner(
            function,
            param_space=space,
            tune_config=tune.TuneConfig(max_concurrent_trials=max_concurrent),
            run_config=tune.RunConfig(
                storage_path=storage_path or scratch,
                failure_config=tune.FailureConfig(max_failures=max_failures),
                checkpoint_config=tune.CheckpointConfig(num_to_keep=1),
                callbacks=callbacks,
                verbose=0,
            ),
        ).fit()
        if results.errors:
            raise results.errors[0]
        if results.num_terminated < len(results):
            raise KeyboardInterrupt
        yield results
