"""`loggers=`, subclasses of the built-in loggers, and loggers driven by hand."""

import csv
import json
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tunewright import tune
from tunewright.tune import logger
from tunewright.tune.schedulers import PopulationBasedTraining


def table_in(folder):
    with open(Path(folder, "progress.csv"), newline="") as file:
        return list(csv.DictReader(file))


def lines_in(folder):
    return [json.loads(line) for line in Path(folder, "result.json").read_text().splitlines()]


def test_logger_classes_follow_each_trial_beside_the_default_files(run):
    calls = {}

    class Recorder(logger.Logger):
        def _init(self):
            assert Path(self.logdir).is_dir()
            self.calls = calls[self.trial.trial_id] = [("init", self.config["x"])]

        def on_result(self, result):
            self.calls.append((result["training_iteration"], result["config"]["x"]))

        def close(self):
            self.calls.append("close")

    class Oldest(logger.NoopLogger):
        def __init__(self, config, logdir):
            Path(logdir, "oldest").touch()

    class Ends(logger.LoggerCallback):
        def log_trial_end(self, trial, failed=False):
            calls[trial.trial_id].append(failed)

    def function(config):
        tune.report(a=1)
        tune.report(a=1 / config["x"])

    good, bad = run(
        function,
        config={"x": tune.grid_search([1, 0])},
        loggers=(*logger.DEFAULT_LOGGERS, Recorder, Oldest, Ends),
        raise_on_failed_trial=False,
    ).trials
    assert calls[good.trial_id] == [("init", 1), (1, 1), (2, 1), False, "close"]
    assert calls[bad.trial_id] == [("init", 0), (1, 0), True, "close"]
    assert len(lines_in(good.logdir)) == len(table_in(good.logdir)) == 2
    assert Path(good.logdir, "oldest").exists()


def test_a_logger_hears_of_a_new_config(run):
    heard = []

    class Recorder(logger.NoopLogger):
        def update_config(self, config):
            heard.append(config["x"])

    class Model(tune.Trainable):
        def step(self):
            return {"score": self.config["x"]}

        def save_checkpoint(self, directory):
            return {}

        def load_checkpoint(self, state):
            pass

    scheduler = PopulationBasedTraining(
        "training_iteration",
        perturbation_interval=2,
        custom_explore_fn=lambda config: {"x": 10},
        synch=True,
    )
    options = {"scheduler": scheduler, "metric": "score", "mode": "max", "loggers": [Recorder]}
    run(Model, config={"x": tune.grid_search([1, 2])}, stop={"training_iteration": 3}, **options)
    assert heard == [10]


def test_a_subclass_replaces_the_default_file(run):
    class Sparse(logger.CSVLoggerCallback):
        def log_trial_result(self, iteration, trial, result):
            if result["step"] % 2:
                super().log_trial_result(iteration, trial, result)

    class Terse(logger.JsonLogger):
        def on_result(self, result):
            super().on_result({"step": result["step"]})

    def function(config):
        for step in range(4):
            tune.report(step=step)

    (trial,) = run(function, config={"a": 1}, callbacks=[Sparse()], loggers=[Terse]).trials
    assert [row["step"] for row in table_in(trial.logdir)] == ["1", "3"]
    assert lines_in(trial.logdir) == [{"step": step} for step in range(4)]
    assert json.loads(Path(trial.logdir, "params.json").read_text()) == {"a": 1}
    assert len(list(Path(trial.logdir).glob("events.out.tfevents.*"))) == 1


def test_the_unified_logger_by_hand_appends_and_widens(tmp_path):
    class Model(tune.Trainable):
        def step(self):
            return self.config["metrics"]

    folder = tmp_path / "logs"
    for metrics in ({"loss": np.float32(0.5)}, {"loss": 0.25, "note": "=1+1,\nb"}):
        model = Model(
            {"metrics": metrics}, lambda config: logger.UnifiedLogger(config, str(folder))
        )
        model.train()
        model.stop()
    assert [row["loss"] for row in lines_in(folder)] == [0.5, 0.25]
    assert [(row["loss"], row["note"]) for row in table_in(folder)] == [
        ("0.5", ""),
        ("0.25", "'=1+1,\nb"),
    ]
    events = EventAccumulator(str(folder), purge_orphaned_data=False).Reload()
    assert [event.value for event in events.Scalars("ray/tune/loss")] == [0.5, 0.25]


def test_the_csv_logger_puts_off_rewrites_until_it_is_closed(tmp_path):
    writer = logger.CSVLogger({}, str(tmp_path))
    for step in range(400):
        writer.on_result({"step": step, f"key_{step}": step})
    running = table_in(tmp_path)
    assert [row["step"] for row in running] == [str(step) for step in range(400)]
    assert 200 < len(running[0]) == len(running[-1]) < 401
    writer.close()
    blank = {f"key_{step}": "" for step in range(400)}
    assert table_in(tmp_path) == [
        {**blank, "step": str(step), f"key_{step}": str(step)} for step in range(400)
    ]


def test_pretty_print():
    result = {"b": {"c": np.int64(1)}, "a": "text", "config": {"x": 1}, "none": None, "done": False}
    assert logger.pretty_print(result) == "a: text\nb:\n  c: 1\ndone: false\n"
