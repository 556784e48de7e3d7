"""Runs PBT with two members and large checkpoints, and checks each that is loaded.

Arguments: JSON for `init`, the storage path, and the megabytes of a checkpoint. It prints how many
checkpoints one member took from the other, and how many megabytes the driver wrote to its disk.
"""

import hashlib
import json
import os
import sys

import psutil

import tunewright
from tunewright import tune

options, storage, megabytes = json.loads(sys.argv[1]), sys.argv[2], int(sys.argv[3])


def read(checkpoint):
    state = checkpoint.to_dict()
    assert hashlib.sha1(state["weights"]).digest() == state["digest"]
    return state


def train(config):
    own = tune.get_context().get_trial_id()
    state = read(tune.get_checkpoint()) if tune.get_checkpoint() else {"step": 0, "owner": own}
    for step in range(state["step"] + 1, 4):
        weights = os.urandom(megabytes << 20)
        saved = {"step": step, "owner": own, "weights": weights}
        saved["digest"] = hashlib.sha1(weights).digest()
        result = {"score": config["rate"], "is_copy": state["owner"] != own}
        tune.report(result, checkpoint=tune.Checkpoint.from_dict(saved))


tunewright.init(**options)
scheduler = tune.schedulers.PopulationBasedTraining(
    time_attr="training_iteration",
    perturbation_interval=1,
    hyperparam_mutations={"rate": tune.uniform(0, 1)},
    quantile_fraction=0.5,
    synch=True,
)
results = tune.Tuner(
    train,
    tune_config=tune.TuneConfig(metric="score", mode="max", num_samples=2, scheduler=scheduler),
    run_config=tune.RunConfig(name="run", storage_path=storage, verbose=0),
).fit()
written = psutil.Process().io_counters().write_chars / 2**20
assert not results.errors, results.errors
assert [read(result.checkpoint)["step"] for result in results] == [3, 3]
print(sum(result.metrics_dataframe["is_copy"].sum() for result in results), written)
