"""What each worker of a distributed XGBoost trial does."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tunewright import tune

Shard = Any
MODEL_FILE = "model.ubj"
_CONNECTION_TRIES = 8  # with growing pauses, while rank 0 loads and starts the tracker


def load_model(checkpoint: tune.Checkpoint) -> Any:
    """The `Booster` in a checkpoint."""
    import xgboost

    with checkpoint.as_directory() as folder:
        return xgboost.Booster(model_file=os.path.join(folder, MODEL_FILE))


def matrix_of(shards: Sequence[Shard]) -> Any:
    import xgboost

    parts = [_arguments_of(shard() if callable(shard) else shard) for shard in shards]
    return xgboost.DMatrix(**{key: _joined(key, [part[key] for part in parts]) for key in parts[0]})


def _arguments_of(shard: Shard) -> Mapping[str, Any]:
    if isinstance(shard, tuple):
        return dict(zip(("data", "label"), shard, strict=True))
    return shard if isinstance(shard, Mapping) else {"data": shard}


def _joined(key: str, parts: list[Any]) -> Any:
    first = parts[0]
    if len(parts) == 1 or key.startswith("feature_") or not hasattr(first, "__len__"):
        return first
    if hasattr(first, "iloc"):
        import pandas as pd

        return pd.concat(parts)
    if hasattr(first, "tocsr"):
        import scipy.sparse

        return scipy.sparse.vstack(parts)
    import numpy as np

    return np.concatenate(parts)


@contextlib.contextmanager
def _collective(rank: int, size: int) -> Iterator[None]:
    from xgboost import collective
    from xgboost.tracker import RabitTracker

    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    tracker = RabitTracker(size, address, port, sortby="task") if rank == 0 else None
    if tracker:
        tracker.start()
    with collective.CommunicatorContext(
        dmlc_tracker_uri=address,
        dmlc_tracker_port=port,
        dmlc_task_id=f"{rank:06}",
        dmlc_retry=_CONNECTION_TRIES,
    ):
        yield
    if tracker:
        tracker.wait_for()


def boost(
    config: dict[str, Any],
    shards: Sequence[Shard],
    evals: Mapping[str, Sequence[Shard]],
    rounds: int,
    frequency: int,
) -> None:
    import xgboost

    context = tune.get_context()
    rank, size = context.get_world_rank(), context.get_world_size()
    checkpoint = tune.get_checkpoint()
    start = load_model(checkpoint) if checkpoint else None

    class Reporter(xgboost.callback.TrainingCallback):  # type: ignore[misc]
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            done = model.num_boosted_rounds()
            result = {"round": done - 1}
            for data, scores in evals_log.items():
                result |= {f"{data}-{metric}": values[-1] for metric, values in scores.items()}
            if rank > 0 or (done % frequency and done < rounds):
                tune.report(result)
                return False
            with tempfile.TemporaryDirectory() as folder:
                model.save_model(os.path.join(folder, MODEL_FILE))
                tune.report(result, checkpoint=tune.Checkpoint(folder))
            return False

    with _collective(rank, size):
        xgboost.train(
            config,
            matrix_of(shards[rank::size]),
            rounds - (start.num_boosted_rounds() if start else 0),
            evals=[(matrix_of(data[rank::size]), name) for name, data in evals.items()],
            xgb_model=start,
            callbacks=[Reporter()],
            verbose_eval=False,
        )
