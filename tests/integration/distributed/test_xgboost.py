"""Distributed XGBoost with its own tracker."""

import os
import signal

import numpy as np
import pytest
import xgboost
from sklearn.datasets import load_breast_cancer

import tunewright
from tunewright import tune
from tunewright.distributed import xgboost as distributed

PARAMS = {"objective": "binary:logistic", "max_depth": 3, "eta": 0.3}
X, Y = load_breast_cancer(return_X_y=True)
SHARDS = [(X[start:400:4], Y[start:400:4]) for start in range(4)]
VALID = [(X[400:480], Y[400:480]), (X[480:], Y[480:])]


@pytest.fixture(autouse=True)
def _two_cpus():
    tunewright.init(num_cpus=2)


def accuracy(model):
    return np.mean((model.predict(xgboost.DMatrix(X[400:])) > 0.5) == Y[400:])


def test_it_matches_one_process_and_survives_a_killed_worker(tmp_path):
    rounds = []

    def on_round(index, scores):
        rounds.append((index, scores["valid-logloss"]))
        if index == 12:
            os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)

    def load_second_shard():
        (tmp_path / "pid").write_text(str(os.getpid()))
        return SHARDS[1]

    shards = [SHARDS[0], load_second_shard, *SHARDS[2:]]
    options = {"evals": {"valid": VALID}, "checkpoint_frequency": 5, "on_round": on_round}
    model = distributed.train(PARAMS, shards, 30, storage_path=str(tmp_path / "runs"), **options)
    assert "SIGKILL" in next(tmp_path.glob("runs/*/*/error.txt")).read_text()
    assert [index for index, _ in rounds] == list(range(30))
    assert rounds[-1][1] < rounds[0][1] / 3
    assert model.num_boosted_rounds() == 30
    alone = xgboost.train(PARAMS, xgboost.DMatrix(X[:400], Y[:400]), 30)
    assert accuracy(model) == pytest.approx(accuracy(alone), abs=0.02)

    parts = [X[:300], lambda: X[300:301], X[301:]]
    assert np.array_equal(distributed.predict(model, parts), model.predict(xgboost.DMatrix(X)))


def test_it_is_searched_and_stopped_early(fit):
    results = fit(
        distributed.trainable(SHARDS, 8, evals={"valid": VALID}),
        PARAMS | {"eta": tune.grid_search([0.3, 0.001])},
        metric="valid-logloss",
        mode="min",
        scheduler=tune.schedulers.ASHAScheduler(max_t=8, grace_period=2),
    )
    assert [result.metrics["training_iteration"] for result in results] == [8, 2]
    assert accuracy(distributed.load_model(results.get_best_result().checkpoint)) > 0.9


def test_too_few_shards_are_refused():
    with pytest.raises(ValueError, match="1 shards, too few for 2 workers"):
        distributed.train(PARAMS, SHARDS[:1])
