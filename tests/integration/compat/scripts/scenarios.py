"""Runs small experiments on whatever `ray` is, and writes what could be observed as JSON.

    python scenarios.py FOLDER [SCENARIO...]

One trial runs at a time and every score is fixed, so both tuners have the same decisions to make.
"""

import json
import os
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import ray
from ray import tune
from ray.tune import schedulers
from ray.tune.schedulers.pb2 import PB2

FOLDER = Path(sys.argv[1])
STEPS = 4
ONE_AT_A_TIME = {"cpu": 1, "turn": 1}


def measure(config, step, directory):
    marker = Path(config["folder"], f"failed_{os.path.basename(directory)}")
    if step == config.get("fail_at") and not marker.exists():
        marker.touch()
        raise ArithmeticError("once")
    return {"score": config["skill"] * step, "step": step, "nested": {"rate": config["rate"]}}


def function(config):
    checkpoint = tune.get_checkpoint()
    done = int(Path(checkpoint.path, "step").read_text()) if checkpoint else 0
    for step in range(done + 1, STEPS + 1):
        metrics = measure(config, step, tune.get_context().get_trial_id())
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "step").write_text(str(step))
            tune.report(metrics, checkpoint=tune.Checkpoint.from_directory(directory))


class Model(tune.Trainable):
    def setup(self, config):
        self.done = 0

    def step(self):
        self.done += 1
        return {**measure(self.config, self.done, self.trial_id), "done": self.done == STEPS}

    def save_checkpoint(self, directory):
        Path(directory, "step").write_text(str(self.done))

    def load_checkpoint(self, directory):
        self.done = int(Path(directory, "step").read_text())

    def reset_config(self, config):
        self.done = 0
        return True


class Journal(tune.Callback):
    def __init__(self):
        self.calls = defaultdict(list)
        self.steps = defaultdict(list)

    def on_trial_result(self, trial, result, **info):
        self.calls[trial.trial_id].append("result")
        step = [result[key] for key in ("training_iteration", "step", "score", "done")]
        # PB2 draws its new rate.
        self.steps[trial.trial_id].append([*step, result["nested"]["rate"] == 0.5])


for hook in ("start", "save", "complete", "recover", "error"):
    setattr(
        Journal,
        f"on_trial_{hook}",
        lambda self, trial, hook=hook, **info: self.calls[trial.trial_id].append(hook),
    )
Journal.on_checkpoint = lambda self, trial, **info: self.calls[trial.trial_id].append("checkpoint")


class InOrder(tune.search.Searcher):
    """Suggests the skills one by one, and records the calls of its hooks."""

    def __init__(self, skills):
        super().__init__(metric="score", mode="max")
        self.skills = list(skills)
        self.calls = defaultdict(list)

    def set_search_properties(self, metric, mode, config, stop, num_samples, time_budget_s):
        self.limits = f"stop {stop}, {num_samples} samples, budget {time_budget_s}"
        return True

    def suggest(self, trial_id):
        self.calls[trial_id].append(self.limits)
        return {"skill": self.skills.pop(0)}

    def on_trial_result(self, trial_id, result):
        self.calls[trial_id].append(f"result {result['step']}")

    def on_trial_complete(self, *by_position, **by_keyword):
        trial_id, result = by_keyword["trial_id"], by_keyword["result"]
        self.calls[trial_id].append(f"complete {result and result['step']}")

    def on_pause(self, trial_id):
        pass

    def on_unpause(self, trial_id):
        pass

    def save(self, path):
        Path(path).touch()


class StopsTheWeak(schedulers.FIFOScheduler):
    def on_trial_result(self, controller, trial, result):
        return self.STOP if result["config/skill"] == 1 and result["step"] == 2 else self.CONTINUE


def grow(controller, trial, result, scheduler):
    cpus = 2 if result["training_iteration"] >= 2 else 1
    return tune.PlacementGroupFactory([{"CPU": cpus, "turn": 1}])


def replay():
    policy = FOLDER / "policy.txt"
    before, after = ({"skill": 1, "rate": rate, "folder": str(FOLDER)} for rate in (0.5, 0.25))
    policy.write_text(json.dumps(["a", "b", 2, 2, before, after]) + "\n")
    return schedulers.PopulationBasedTrainingReplay(str(policy))


BY_STEP = {"time_attr": "training_iteration"}
POPULATION = {**BY_STEP, "perturbation_interval": 2, "quantile_fraction": 0.5, "synch": True}
# Each gives the skills, and the settings that it adds.
SCENARIOS = {
    "fifo": lambda: ([2, 1], {"reuse_actors": False}),
    "asha": lambda: (
        [2, 1, 3],
        {"scheduler": schedulers.ASHAScheduler(max_t=3, reduction_factor=2)},
    ),
    "median": lambda: (
        [3, 4, 1],
        {
            "scheduler": schedulers.MedianStoppingRule(
                **BY_STEP, grace_period=2, min_samples_required=2, min_time_slice=STEPS
            )
        },
    ),
    "hyperband": lambda: ([2, 3, 1], {"scheduler": schedulers.HyperBandScheduler(max_t=3)}),
    "bohb": lambda: (
        None,
        {"scheduler": schedulers.HyperBandForBOHB(max_t=3), "search_alg": InOrder([2, 3, 1])},
    ),
    "pbt": lambda: (
        [1, 2],
        {
            "scheduler": schedulers.PopulationBasedTraining(
                **POPULATION, custom_explore_fn=lambda config: {**config, "rate": 0.25}
            ),
            "stop": {"training_iteration": 3},
        },
    ),
    "pb2": lambda: (
        [1, 2],
        {
            "scheduler": PB2(**POPULATION, hyperparam_bounds={"rate": [0.1, 0.9]}),
            "stop": {"training_iteration": 3},
        },
    ),
    "replay": lambda: ([1], {"scheduler": replay()}),
    "resources": lambda: (
        [1],
        {
            "scheduler": schedulers.ResourceChangingScheduler(resources_allocation_function=grow),
            "reuse_actors": False,
        },
    ),
    "subclasses": lambda: (
        None,
        {"scheduler": StopsTheWeak(), "search_alg": InOrder([1, 2, 3]), "stop": {"score": 9}},
    ),
    "retry": lambda: ([1], {"fail_at": 3, "max_failures": 1}),
    "error": lambda: ([1], {"fail_at": 2}),
}


def run(name, trainable):
    skills, settings = SCENARIOS[name]()
    space = {"rate": 0.5, "folder": str(FOLDER), "fail_at": settings.pop("fail_at", None)}
    space |= {"skill": tune.grid_search(skills)} if skills else {}
    is_class = isinstance(trainable, type)
    journal = Journal()
    grid = tune.Tuner(
        tune.with_resources(trainable, ONE_AT_A_TIME),
        param_space=space,
        run_config=tune.RunConfig(
            name=f"{name}_{trainable.__name__}",
            storage_path=str(FOLDER),
            stop=settings.pop("stop", None),
            failure_config=tune.FailureConfig(max_failures=settings.pop("max_failures", 0)),
            checkpoint_config=tune.CheckpointConfig(checkpoint_frequency=2 if is_class else 0),
            callbacks=[journal],
            verbose=0,
        ),
        tune_config=tune.TuneConfig(
            metric="score",
            mode="max",
            num_samples=1 if skills else 3,
            **{"reuse_actors": True} | settings,
        ),
    ).fit()
    heard = getattr(settings.get("search_alg"), "calls", {})
    return [observe(result, journal, heard) for result in grid]


def observe(result, journal, searcher):
    """The steps are not read from result.json, of which Ray may lose rows at a pause."""
    folder, trial_id = Path(result.path), result.metrics["trial_id"]
    rows = [json.loads(line) for line in (folder / "result.json").read_text().splitlines()]
    files = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    return {
        "steps": journal.steps[trial_id],
        "done": result.metrics["done"],
        "logged keys": sorted({key for row in rows for key in row}),
        "last keys": sorted(result.metrics),
        "columns": sorted((folder / "progress.csv").read_text().splitlines()[0].split(",")),
        "callbacks": journal.calls[trial_id],
        "searcher": searcher.get(trial_id),
        "files": sorted({re.sub(r"(tfevents).*", r"\1", name) for name in files}),
        "checkpoint": result.checkpoint and Path(result.checkpoint.path, "step").read_text(),
        "error": isinstance(result.error, ArithmeticError),
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    ray.init(num_cpus=2, resources={"turn": 1}, include_dashboard=False, object_store_memory=10**8)
    for name in sys.argv[2:] or SCENARIOS:
        for kind, trainable in (("function", function), ("class", Model)):
            (FOLDER / f"{name} {kind}.json").write_text(json.dumps(run(name, trainable)))
    ray.shutdown()
