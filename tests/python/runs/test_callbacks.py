"""Callbacks, loggers and progress reporters that users write."""

import json
import os

from tunewright import tune
from tunewright.tune.logger import JsonLoggerCallback, LoggerCallback


def train(config):
    checkpoint = tune.get_checkpoint()
    tune.report({"loss": config["x"]}, checkpoint=tune.Checkpoint.from_dict({}))
    if config["x"] < 0 and not checkpoint:
        raise ValueError("negative")
    tune.report({"loss": config["x"] / 2})


def recording(base, prefix):
    """An instance that lists the calls of its hooks whose names have the prefix."""

    def hook(name):
        return lambda self, *arguments, **keywords: self.calls.append(name.removeprefix(prefix))

    hooks = {
        name: hook(name) for name in dir(base) if name.startswith(prefix) and "step" not in name
    }
    return type("Recording", (base,), {"calls": [], **hooks})()


def test_a_callback_hears_of_everything_in_order(fit):
    callback = recording(tune.Callback, "on_")
    fit(train, {"x": -1}, callbacks=[callback], failure_config=tune.FailureConfig(max_failures=1))
    saved = ["trial_result", "checkpoint", "trial_save"]
    assert callback.calls == [
        *("trial_start", *saved, "trial_recover"),
        *("trial_start", "trial_restore", *saved, "trial_result", "trial_complete"),
        "experiment_end",
    ]


def test_a_logger_hears_of_a_failed_trial(fit):
    logger = recording(LoggerCallback, "log_trial_")
    fit(train, {"x": -1}, callbacks=[logger])
    assert logger.calls == ["start", "result", "save", "end"]


def test_a_callback_sees_the_previous_result_and_its_edits_are_logged(fit):
    class Edit(tune.Callback):
        def setup(self):
            self.trials = set()

        def on_trial_result(self, iteration, trials, trial, result, **info):
            self.trials.add(trial)
            result["previous"] = trial.last_result.get("loss")

    (result,) = fit(train, {"x": 4}, callbacks=[edit := Edit()])
    with open(os.path.join(result.path, "result.json")) as log:
        assert [json.loads(line)["previous"] for line in log] == [None, 4]
    (trial,) = edit.trials
    assert (trial.status, trial.config, trial.last_result["loss"]) == ("TERMINATED", {"x": 4}, 2)


def test_default_log_files_can_be_chosen_one_by_one(fit, monkeypatch):
    monkeypatch.setenv("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    (result,) = fit(train, {"x": 1}, callbacks=[JsonLoggerCallback()])
    files = os.listdir(result.path)
    assert "result.json" in files
    assert not any(name.startswith(("progress", "events")) for name in files)


def test_a_users_reporter_gets_a_last_call(fit):
    class Reporter(tune.ProgressReporter):
        def should_report(self, trials, done=False):
            return done

        def report(self, trials, done, *sys_info):
            self.last = [trial.status for trial in trials], done

    fit(train, {"x": tune.grid_search([1, -1])}, progress_reporter=(reporter := Reporter()))
    assert reporter.last == (["TERMINATED", "ERROR"], True)


def test_the_cli_reporter_shows_the_chosen_columns_in_order(fit, capsys):
    reporter = tune.CLIReporter({"loss": "final"}, ["x"], sort_by_metric=True)
    space = {"x": tune.grid_search([8, 6]), "hidden": tune.uniform(0, 1)}
    fit(train, space, metric="loss", mode="min", progress_reporter=reporter, verbose=1)
    lines = capsys.readouterr().out.splitlines()
    header = max(i for i, line in enumerate(lines) if line.startswith("Trial "))
    table = [line.split() for line in lines[header : header + 3]]
    assert table[0] == ["Trial", "status", "x", "iter", "time", "final"]
    assert [(row[2], row[-1]) for row in table[1:]] == [("6", "3"), ("8", "4")]
