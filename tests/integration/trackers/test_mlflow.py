"""MLflow itself, with a local store or against a server of the test's own that misbehaves."""

import os
import signal

import mlflow
import psutil
import pytest

import tunewright
from scripting import wait_until
from tunewright import tune
from tunewright.integration.mlflow import (
    MLflowLogger,
    MLflowLoggerCallback,
    MLflowTrainableMixin,
    mlflow_mixin,
    setup_mlflow,
)

TOKEN = "token-" + "5ecre7" * 4


@pytest.fixture
def store(tmp_path):
    return mlflow.MlflowClient((tmp_path / "mlruns").as_uri())


def runs_in(store, name):
    runs = store.search_runs([store.get_experiment_by_name(name).experiment_id])
    return sorted(runs, key=lambda run: run.data.tags["trial_name"])


def history(store, run, key):
    points = store.get_metric_history(run.info.run_id, key)
    return sorted((point.step, point.value) for point in points)


def count(config):
    for step in range(3):
        tune.report({"loss": config["x"] * step})


def report_all_kinds(config):
    with open("notes.txt", "w") as file:
        file.write("kept")
    for step in (1, 2):
        values = {"loss": config["x"] * step, "top": {"acc@1": 0.5}, "../up": 1, "text": "no"}
        tune.report({**values, "timesteps_this_iter": 10})
    assert config["x"] != 2


def test_each_trial_becomes_a_run(fit, tmp_path, monkeypatch, files_holding, caplog):
    monkeypatch.chdir(tmp_path)
    callback = MLflowLoggerCallback(
        "sqlite:///runs.db", None, "pets", {"team": 7}, TOKEN, save_artifact=True
    )
    space = {"x": tune.grid_search([1, 2]), "net": {"layers": [4, 2]}, "long": "x" * 7000}
    results = fit(report_all_kinds, space, callbacks=[callback])

    store = mlflow.MlflowClient(f"sqlite:///{tmp_path}/runs.db")
    runs = runs_in(store, "pets")
    assert [run.info.status for run in runs] == ["FINISHED", "FAILED"]
    for run, result in zip(runs, results, strict=True):
        name, x = f"report_all_kinds_{result.metrics['trial_id']}", result.config["x"]
        assert (run.info.run_name, run.data.tags["trial_name"]) == (name, name)
        assert run.data.tags["team"] == "7"
        assert (run.data.params["x"], run.data.params["net/layers"]) == (str(x), "[4, 2]")
        assert history(store, run, "loss") == [(10, x), (20, 2 * x)]
        assert run.data.metrics["top/acc_1"] == 0.5
        assert run.data.metrics["___up"] == 1
        assert "notes.txt" in [each.path for each in store.list_artifacts(run.info.run_id)]
    assert not files_holding(TOKEN)
    assert not caplog.records


def test_a_resumed_trial_goes_on_in_its_run(fit, experiment, store):
    os.environ["MLFLOW_TRACKING_URI"] = store.tracking_uri

    def train(config):
        is_resumed = tune.get_checkpoint() is not None
        tune.report({"loss": int(is_resumed)}, checkpoint=tune.Checkpoint.from_dict({}))
        assert is_resumed

    fit(train, {"x": 1}, callbacks=[MLflowLoggerCallback(log_params_on_trial_end=True)])
    assert runs_in(store, experiment.name)[0].info.status == "FAILED"
    tune.Tuner.restore(experiment, train, resume_errored=True).fit()

    (run,) = runs_in(store, experiment.name)
    assert run.info.status == "FINISHED"
    assert run.data.params == {"x": "1"}
    assert history(store, run, "loss") == [(1, 0), (2, 1)]


def test_setup_in_trials_that_start_together(fit, tmp_path, monkeypatch, store):
    monkeypatch.chdir(tmp_path)

    def train(config):
        creates = config["x"] != 4
        name = "pets" if creates else "absent"
        module = setup_mlflow(
            config, "mlruns", experiment_name=name, create_experiment_if_not_exists=creates
        )
        assert module is mlflow
        mlflow.log_metric("own", config["x"])
        assert config["x"] != 3

    results = fit(train, {"x": tune.grid_search([1, 2, 3, 4])}, reuse_actors=True)

    runs = runs_in(store, "pets")
    assert [run.info.status for run in runs] == ["FINISHED", "FINISHED", "FAILED"]
    assert [run.data.metrics["own"] for run in runs] == [1, 2, 3]
    assert [run.data.params["x"] for run in runs] == ["1", "2", "3"]
    assert "no experiment 'absent'" in str(results[3].error)


@mlflow_mixin
def decorated(config):
    mlflow.log_metric("own", os.environ["MLFLOW_TRACKING_TOKEN"] == TOKEN)


class Mixed(MLflowTrainableMixin, tune.Trainable):
    def step(self):
        mlflow.log_metric("own", self.config["x"])
        return {"done": True}

    def reset_config(self, new_config):
        return True


def test_the_2021_forms(tmp_path, store, files_holding):
    tunewright.init(num_cpus=1)
    experiment_id = store.create_experiment("pets")
    options = {"tracking_uri": store.tracking_uri, "experiment_name": "pets", "token": TOKEN}
    logger = {"mlflow_tracking_uri": store.tracking_uri, "mlflow_experiment_id": experiment_id}
    tune.run(Mixed, config={"x": tune.grid_search([2, 3]), "mlflow": options}, reuse_actors=True)
    tune.run(count, config={"x": 4, "logger_config": logger}, loggers=[MLflowLogger])
    tune.run(decorated, config={"x": 1, "mlflow": options})

    runs = runs_in(store, "pets")
    assert [run.data.params for run in runs] == [{"x": x} for x in "2341"]
    assert [run.data.metrics.get("own") for run in runs] == [2, 3, None, 1]
    assert history(store, runs[2], "loss") == [(1, 0), (2, 4), (3, 8)]
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert not files_holding(TOKEN)


class ActAfterRequest(tune.Callback):
    """Holds the first result back until the tracker has made a request, and then acts."""

    def __init__(self, server, action):
        self.requests, self.actions = server.credentials, [action]

    def on_trial_result(self, **info):
        wait_until(lambda: self.requests)
        while self.actions:
            self.actions.pop()()


def kill_the_tracker():
    (tracker,) = [each for each in psutil.Process().children() if "_relay" in str(each.cmdline())]
    tracker.send_signal(signal.SIGKILL)


@pytest.mark.parametrize(
    ("status", "action", "warning"),
    [
        (None, bool, "gave up after 1 s"),
        (403, bool, "403"),
        (None, kill_the_tracker, "ended early"),
    ],
    ids=["hangs", "refuses", "dies"],
)
def test_a_bad_tracker_does_not_harm_the_run(fit, bad_server, caplog, status, action, warning):
    bad_server.status = status
    timeout = 1 if status is None else 120
    callback = MLflowLoggerCallback(bad_server.url, tracking_token=TOKEN, upload_timeout=timeout)
    callbacks = [callback, ActAfterRequest(bad_server, action)]
    results = fit(count, {"x": 1}, num_samples=20, callbacks=callbacks)

    assert results.num_terminated == 20
    assert f"Bearer {TOKEN}" in bad_server.credentials
    assert len(caplog.records) == 1
    assert warning in caplog.text


def test_the_tracker_does_not_outlive_a_killed_driver(script, bad_server):
    driver = script.start(
        """
        import sys, time
        from tunewright import tune
        from tunewright.integration.mlflow import MLflowLoggerCallback

        tune.run(lambda config: time.sleep(3600), callbacks=[MLflowLoggerCallback(sys.argv[1])])
        """,
        bad_server.url,
    )
    wait_until(lambda: bad_server.credentials)
    driver.kill()
    wait_until(lambda: not script.survivors(), deadline_s=60)
