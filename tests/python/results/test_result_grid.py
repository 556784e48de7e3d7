import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tunewright import tune
from tunewright.exceptions import RayActorError, RayTaskError


def step_of(checkpoint):
    return checkpoint.to_dict()["step"]


def test_is_a_sequence_in_creation_order(curves):
    assert [result.config["case"][0] for result in curves] == [0.5, 0.3]
    assert (len(curves), curves.num_terminated, curves.num_errors, curves.errors) == (2, 2, 0, [])
    assert curves[-1] in curves[1:]
    assert os.path.dirname(curves[0].path) == curves.experiment_path
    assert curves[0].metrics["done"] is True
    assert "'loss': 0.4" in repr(curves)
    with pytest.raises(IndexError):
        curves[2]


def test_p39_the_best_step_has_its_own_metrics_and_checkpoint(curves):
    def seen(result):
        return result.config["case"][0], result.metrics["loss"], step_of(result.checkpoint)

    assert seen(curves.get_best_result()) == (0.3, 0.2, 3)
    assert seen(curves.get_best_result(scope="all")) == (0.5, 0.4, 3)
    assert seen(curves.get_best_step()) == (0.5, 0.1, 2)
    assert seen(curves.get_best_step("eval/gain", "max")) == (0.5, 0.1, 2)
    assert step_of(curves[0].get_best_checkpoint("eval/gain", "max")) == 2
    assert [(step_of(c), m["loss"]) for c, m in curves[0].best_checkpoints] == [
        (1, 0.5),
        (2, 0.1),
        (3, 0.4),
    ]


def test_bad_questions_name_their_cause(curves):
    with pytest.raises(RuntimeError, match=r"'los'.*'loss'"):
        curves.get_best_result("los")
    with pytest.raises(RuntimeError, match="'los'"):
        curves[0].get_best_checkpoint("los", "min")
    with pytest.raises(ValueError, match="'lowest'"):
        curves.get_best_result(mode="lowest")
    with pytest.raises(ValueError, match="'best'"):
        curves.get_best_result(scope="best")


def test_frames(curves):
    last = curves.get_dataframe()
    assert list(last["loss"]) == [0.4, 0.2]
    assert list(last["config/net/depth"]) == [2, 2]
    assert list(last["logdir"]) == [result.path for result in curves]
    assert list(curves.get_dataframe("loss", "min")["training_iteration"]) == [2, 3]
    assert list(curves[0].metrics_dataframe["eval/gain"]) == [-0.5, -0.1, -0.4]


def test_p36_nan_is_worst_and_survives_storage(fit, replay):
    results = fit(replay, [[math.nan], [0.3], [math.inf], [0.2], [math.nan, 7, math.nan]])
    assert math.isnan(results[0].metrics["loss"])
    assert results.get_best_result("loss", "min").metrics["loss"] == 0.2
    assert results.get_best_result("loss", "max").metrics["loss"] == 0.3
    unfiltered = results.get_best_result("loss", "max", filter_nan_and_inf=False)
    assert unfiltered.metrics["loss"] == math.inf
    for mode in ("min", "max"):
        assert step_of(results[4].get_best_checkpoint("loss", mode)) == 2
    with pytest.raises(ValueError, match="No metric"):
        results.get_best_result()
    with pytest.raises(ValueError, match="No mode"):
        results.get_best_result("loss")


def test_p36_only_nan_is_an_error(fit, replay):
    results = fit(replay, [[math.nan]] * 2, metric="loss", mode="min")
    with pytest.raises(RuntimeError, match="NaN"):
        results.get_best_result(filter_nan_and_inf=False)
    with pytest.raises(RuntimeError, match="NaN"):
        results.get_best_step()


def test_errors_are_of_the_kind_that_happened(fit):
    class BadShapeError(ValueError):
        pass

    def train(config):
        if config["case"] == "raises":
            raise BadShapeError("3 by 4")
        tune.report({"loss": 1})
        if config["case"] == "dies":
            os.kill(os.getpid(), signal.SIGKILL)

    results = fit(train, ["raises", "dies", "ends"])
    raised, died, ended = results
    assert (results.num_errors, results.num_terminated, len(results.errors)) == (2, 1, 2)
    for error in (raised.error, pickle.loads(pickle.dumps(raised)).error):
        assert isinstance(error, BadShapeError)
        assert isinstance(error, RayTaskError)
        assert 'raise BadShapeError("3 by 4")' in str(error)
    assert raised.config == {"case": "raises"}
    assert raised.metrics_dataframe.empty
    assert isinstance(died.error, RayActorError)
    assert (died.metrics["loss"], died.metrics["done"]) == (1, False)
    assert ended.error is None
    assert len(results.get_dataframe()) == 2
    with open(os.path.join(raised.path, "error.pkl"), "rb") as file:
        assert isinstance(pickle.load(file), BadShapeError)


def test_a_timed_out_trial_gives_a_timeout_error(fit):
    (result,) = fit(lambda config: time.sleep(600), [0], trial_timeout_s=0.3)
    assert isinstance(result.error, TimeoutError)


def test_p45_pareto_front_of_the_trials_that_were_not_pruned(fit):
    def train(config):
        accuracy, latency = config["case"]
        for _ in range(4):
            tune.report({"accuracy": accuracy, "latency": latency})

    scheduler = tune.schedulers.ASHAScheduler(max_t=4, reduction_factor=2)
    results = fit(
        train,
        [(5, 2), (6, 9), (7, 4), (1, 1)],
        metric=["accuracy", "latency"],
        mode=["max", "min"],
        scheduler=scheduler,
        max_concurrent_trials=1,
    )
    assert results[3].metrics["training_iteration"] < 4
    assert [result.config["case"] for result in results.get_pareto_front()] == [(5, 2), (7, 4)]
    assert results.get_pareto_front(["latency"], ["max"]) == [results[1]]
    assert results.get_best_result("latency").config["case"] == (1, 1)
    with pytest.raises(ValueError, match="several objectives"):
        results.get_best_result()


def test_results_outlive_their_directory_and_their_process(fit, replay, tmp_path):
    results = fit(replay, [[2], [1]], path=tmp_path / "run", metric="loss", mode="min")
    shutil.rmtree(tmp_path / "run")
    script = """
import pickle, sys
grid, result = pickle.load(sys.stdin.buffer)
print(grid.get_best_result().config["case"], result.metrics["loss"], len(repr(grid)) > 0)
print({"pandas", "numpy"} & set(sys.modules), list(result.metrics_dataframe["loss"]))
"""
    loaded = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((results, results[0])),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert loaded.stdout.decode().splitlines() == ["[1] 2 True", "set() [2]"]


def test_listing_unpickles_nothing(fit, tmp_path):
    class Tripwire:
        def __reduce__(self):
            return os.makedirs, (str(tmp_path / "unpickled"), 0o777, True)

    results = fit(lambda config: {"loss": config["case"], "object": Tripwire()}, [2, 1])
    best = results.get_best_result("loss", "min")
    assert (len(results), results.num_terminated, best.error) == (2, 2, None)
    assert best.path == results[1].path
    assert not (tmp_path / "unpickled").exists()
    assert best.metrics["loss"] == 1
    assert (tmp_path / "unpickled").exists()


def test_from_path_within_and_outside_the_experiment(curves, tmp_path):
    copy = shutil.copytree(curves[0].path, tmp_path / "copy")
    for path in (curves[0].path, copy):
        result = tune.Result.from_path(path)
        assert (result.path, result.config, result.error) == (str(path), curves[0].config, None)
        assert list(result.metrics_dataframe["eval/gain"]) == [-0.5, -0.1, -0.4]
        assert step_of(result.checkpoint) == 3
        assert step_of(result.get_best_checkpoint("loss", "min")) == 2
    with pytest.raises(RuntimeError, match="not a trial's directory"):
        tune.Result.from_path(tmp_path)
