"""Trainables whose state is the list of rates at which they have climbed, one per step.

A result's `path` therefore shows whether a pause, a retry or an exploit lost or repeated a step.
"""

import json
import os
import tempfile
from pathlib import Path

from tunewright import tune

HEIGHT = {"metric": "height", "mode": "max"}
STEPS = {"time_attr": "training_iteration"}


def climb_once(path, config):
    path.append(config["rate"])
    return {"height": sum(path), "path": list(path)}


def climb(config):
    path = []
    if checkpoint := tune.get_checkpoint():
        path = json.loads(Path(checkpoint.path, "path.json").read_text())
    while len(path) < config.get("returns_at", 10**6):
        if len(path) + 1 == config.get("raises_at"):
            raise RuntimeError("slipped")
        metrics = climb_once(path, config)
        metrics["cpus"] = tune.get_context().get_trial_resources().head_cpus
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "path.json").write_text(json.dumps(path))
            tune.report(metrics, checkpoint=tune.Checkpoint.from_directory(folder))


class Climber(tune.Trainable):
    def setup(self, config):
        self.path = []

    def step(self):
        return {**climb_once(self.path, self.config), "cpus": self.trial_resources.head_cpus}

    def save_checkpoint(self, checkpoint_dir):
        return {"path": self.path}

    def load_checkpoint(self, checkpoint):
        self.path = checkpoint["path"]


class ResettingClimber(Climber):
    def reset_config(self, new_config):
        self.path = []
        return True


class Crash(tune.Callback):
    """Aborts the run once, resumably, at the first result of the given iteration."""

    def __init__(self, iteration):
        self.iteration = iteration

    def on_trial_result(self, trial, result, **info):
        mark = os.path.join(trial.local_dir, "crashed")
        if result["training_iteration"] == self.iteration and not os.path.exists(mark):
            Path(mark).touch()
            raise InterruptedError


def rows_of(result):
    return [json.loads(line) for line in Path(result.path, "result.json").read_text().splitlines()]


def iterations_of(results):
    assert not results.errors
    return [result.metrics["training_iteration"] for result in results]


def assert_unbroken(results):
    for result in results:
        for row in rows_of(result):
            assert len(row["path"]) == row["training_iteration"]
            assert row["path"][-1] == row["config"]["rate"]


def exploits_of(experiment):
    log = Path(experiment, "pbt_global.txt")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
