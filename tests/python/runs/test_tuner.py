"""A run from start to end: trials, limits, retries and what is left on disk."""

import datetime
import json
import os
import re
import threading
import time

import psutil
import pytest

import tunewright
from tunewright import tune
from tunewright.tune.schedulers import ASHAScheduler


def square(config):
    return {"loss": config["x"] ** 2}


def count_up(config):
    for step in range(1, 1000):
        tune.report({"score": config["x"] * step})


def spans(config):
    started = time.time()
    time.sleep(0.2)
    return {"started": started, "ended": time.time()}


def most_at_once(results):
    times = [(each.metrics["started"], each.metrics["ended"]) for each in results]
    return max(sum(start <= at < end for start, end in times) for at, _ in times)


def test_a_grid_times_samples_runs_each_trial_in_a_process_of_its_own(fit):
    space = {"x": tune.grid_search([3, -1, 2]), "y": tune.uniform(0, 1)}
    results = fit(square, space, num_samples=2, metric="loss", mode="min")
    assert [each.config["x"] for each in results] == [3, -1, 2] * 2
    assert len({each.config["y"] for each in results}) == 6
    assert len({each.metrics["pid"] for each in results} - {os.getpid()}) == 6
    assert results.get_best_result().metrics["loss"] == 1
    assert space["x"] == {"grid_search": [3, -1, 2]}


def test_reuse_actors_keeps_a_process_per_slot(fit):
    results = fit(square, {"x": 1}, num_samples=20, reuse_actors=True)
    assert results.num_terminated == 20
    assert len({each.metrics["pid"] for each in results}) <= 2


def test_asha_stops_weak_trials(fit):
    results = fit(
        count_up,
        {"x": tune.grid_search([4, 3, 2, 1])},
        metric="score",
        mode="max",
        scheduler=ASHAScheduler(max_t=8, reduction_factor=2),
        max_concurrent_trials=1,
    )
    assert [each.metrics["training_iteration"] for each in results] == [8, 1, 1, 1]


@pytest.mark.parametrize("stop", [{"score": 5}, lambda trial_id, result: result["score"] >= 5])
def test_a_stop_condition_ends_each_trial(fit, stop):
    results = fit(count_up, {"x": tune.grid_search([1, 2])}, stop=stop)
    assert [each.metrics["training_iteration"] for each in results] == [5, 3]
    assert all(each.metrics["done"] for each in results)


def test_the_time_budget_ends_an_endless_search(fit):
    budget = datetime.timedelta(seconds=1.5)
    results = fit(spans, num_samples=-1, time_budget_s=budget)
    assert results.num_terminated == len(results) >= 2


@pytest.mark.parametrize(
    ("offer", "request_", "limit", "expected"),
    [
        ({"num_cpus": 3}, {"cpu": 1}, None, 3),
        ({"num_cpus": 3}, {"cpu": 1}, 2, 2),
        ({"num_cpus": 4}, {"cpu": 2}, None, 2),
        ({"num_cpus": 4, "num_gpus": 1}, {"gpu": 0.5}, None, 2),
        ({"num_cpus": 4, "resources": {"licence": 1}}, {"cpu": 1, "licence": 1}, None, 1),
    ],
)
def test_resources_and_the_cap_limit_how_many_run(fit, tmp_path, offer, request_, limit, expected):
    def meet(config):
        started = time.time()
        (tmp_path / f"here-{os.getpid()}").touch()
        while len(list(tmp_path.glob("here-*"))) < expected:
            time.sleep(0.01)
        time.sleep(0.1)
        return {"started": started, "ended": time.time()}

    tunewright.init(**offer)
    results = fit(tune.with_resources(meet, request_), num_samples=4, max_concurrent_trials=limit)
    assert most_at_once(results) == expected


def test_memory_limits_how_many_run(fit):
    tunewright.init(num_cpus=4)
    request = {"cpu": 1, "memory": 0.6 * tunewright.cluster_resources()["memory"]}
    assert most_at_once(fit(tune.with_resources(spans, request), num_samples=3)) == 1


def test_a_trial_that_raises_fails_alone_with_its_traceback(fit):
    def invert(config):
        return {"inverse": 1 / config["x"]}

    results = fit(invert, {"x": tune.grid_search([1, 0, 2])})
    assert (results.num_terminated, results.num_errors) == (2, 1)
    assert isinstance(results[1].error, ZeroDivisionError)
    assert "in invert" in str(results[1].error)
    with open(os.path.join(results[1].path, "error.txt")) as file:
        assert "ZeroDivisionError" in file.read()


def test_run_raises_for_failed_trials_once_all_have_ended(tmp_path):
    options = {"config": {"x": tune.grid_search([1, None])}, "storage_path": tmp_path, "verbose": 0}
    with pytest.raises(tune.TuneError, match="did not complete"):
        tune.run(square, **options)
    analysis = tune.run(square, metric="loss", mode="min", raise_on_failed_trial=False, **options)
    assert [trial.status for trial in analysis.trials] == ["TERMINATED", "ERROR"]
    assert analysis.best_config == {"x": 1}


def test_fail_fast_can_raise_the_trials_own_error(fit):
    with pytest.raises(TypeError, match="NoneType"):
        fit(square, {"x": None}, failure_config=tune.FailureConfig(fail_fast="raise"))


def test_p10_a_retry_goes_on_from_its_checkpoint_and_shows_each_step_once(fit):
    def train(config):
        checkpoint = tune.get_checkpoint()
        for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 1, 7):
            saved = tune.Checkpoint.from_dict({"step": step}) if step % 3 == 0 else None
            tune.report({"step": step}, checkpoint=saved)
            if step == 5 and not checkpoint:
                os._exit(1)

    (result,) = fit(train, failure_config=tune.FailureConfig(max_failures=1))
    assert result.error is None
    assert list(result.metrics_dataframe["training_iteration"]) == [1, 2, 3, 4, 5, 6]
    with open(os.path.join(result.path, "result.json")) as log:
        assert [json.loads(line)["step"] for line in log] == [1, 2, 3, 4, 5, 4, 5, 6]
    assert [saved.to_dict()["step"] for saved, _ in result.best_checkpoints] == [3, 6]


def test_p20_many_trials_run_within_256_open_files(script):
    done = script("""
        import os, resource
        import tunewright
        from tunewright import tune

        class Count(tune.Callback):
            open_files = []
            def on_trial_complete(self, **info):
                self.open_files.append(len(os.listdir("/proc/self/fd")))

        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        tunewright.init(num_cpus=8)
        analysis = tune.run(lambda config: 1, num_samples=1000, callbacks=[Count()], verbose=0)
        print(len(analysis.trials), max(Count.open_files[100:300]), max(Count.open_files[-200:]))
    """)
    trials, early, late = map(int, done.stdout.split())
    assert trials == 1000
    assert late <= early + 8


def test_p28_odd_values_give_portable_directories_inside_the_experiment(fit, experiment):
    odd = ["a/b", "..", "env:v5", "x*?", "two\nlines", "é" * 300]
    space = {f"key{i}": tune.choice(odd) for i in range(59)} | {"env": tune.grid_search(odd)}
    results = fit(lambda config: 1, space)
    names = {os.path.relpath(each.path, experiment) for each in results}
    assert len(names) == results.num_terminated == 6
    assert all(re.fullmatch(r"[\w.,=+-]{1,200}", name, re.ASCII) for name in names)
    assert os.listdir(experiment.parent) == [experiment.name]


def test_p28_custom_directory_names_are_made_unique_or_refused(fit):
    results = fit(lambda config: 1, num_samples=4, trial_dirname_creator=lambda trial: "same")
    assert len({each.path for each in results}) == 4
    with pytest.raises(ValueError, match="one directory's name"):
        fit(lambda config: 1, trial_dirname_creator=lambda trial: "../outside")


def test_p38_schedulers_skip_results_without_the_objective(fit):
    def train(config):
        for step in range(1, 8):
            tune.report({"train_loss": step} | ({"val_loss": -step} if step % 3 == 0 else {}))

    scheduler = ASHAScheduler(max_t=100)
    best = fit(train, metric="val_loss", mode="min", scheduler=scheduler).get_best_result()
    assert list(best.metrics_dataframe["val_loss"].dropna()) == [-3, -6]


def test_p38_a_misspelt_objective_fails_with_the_first_trial(fit, experiment):
    with pytest.raises(ValueError, match=r"'los'.*loss"):
        fit(square, {"x": 1}, metric="los", mode="min", num_samples=50)
    assert len(tune.ExperimentAnalysis(experiment).trials) < 10


def test_a_second_run_adds_to_the_directory(fit):
    first, second = fit(square, {"x": 1}), fit(square, {"x": 2})
    assert len(second) == 1
    assert os.path.exists(os.path.join(first[0].path, "result.json"))
    assert [first[0].metrics["loss"], second[0].metrics["loss"]] == [1, 4]


def test_a_run_on_another_thread_leaves_no_process(fit):
    before, results = set(psutil.Process().children()), []
    thread = threading.Thread(target=lambda: results.extend(fit(square, {"x": 3})))
    thread.start()
    thread.join()
    assert results[0].metrics["loss"] == 9
    assert set(psutil.Process().children()) <= before


def test_a_whole_run_loads_neither_numpy_nor_pandas(script):
    script("""
        import sys
        from tunewright import tune

        assert "tunewright._engine" not in sys.modules
        tune.run(lambda config: 1, config={"x": tune.uniform(0, 1)}, mode="min").best_config
        assert not {"numpy", "pandas"} & sys.modules.keys()
    """)
