"""Runs a `TorchTrainer` of two workers in the ways that are named, and prints where they ran.

training.py INIT_OPTIONS STORAGE WAY:CPUS_PER_WORKER...
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import ray
import torch
from ray import train, tune
from ray.train.torch import TorchTrainer

OPTIONS, STORAGE, *WAYS = sys.argv[1:]


def leave_place():
    """Each worker's file in the checkpoint names its node."""
    total = torch.ones(1)
    torch.distributed.all_reduce(total)
    with tempfile.TemporaryDirectory() as folder:
        node = os.environ.get("TEST_NODE") or os.environ["SLURMD_NODENAME"]
        Path(folder, str(train.get_context().get_world_rank())).write_text(node)
        train.report({"workers": total.item()}, train.Checkpoint(folder))
    return "returned"


def make_trainer(cpus):
    return TorchTrainer(
        leave_place,
        scaling_config=train.ScalingConfig(num_workers=2, resources_per_worker={"CPU": cpus}),
        run_config=train.RunConfig(storage_path=STORAGE, verbose=0),
    )


def alone(cpus):
    result = make_trainer(cpus).fit()
    assert result.return_value == "returned"
    return result


def searched(cpus):
    return tune.Tuner(make_trainer(cpus)).fit()[0]


def nested(cpus):
    def trial(config):
        result = alone(cpus)
        tune.report(result.metrics, checkpoint=result.checkpoint)

    return tune.Tuner(trial, run_config=tune.RunConfig(storage_path=STORAGE, verbose=0)).fit()[0]


ray.init(**json.loads(OPTIONS), log_to_driver=False)
for way, cpus in (each.split(":") for each in WAYS):
    result = {"alone": alone, "searched": searched, "nested": nested}[way](int(cpus))
    assert result.metrics.get("workers") == 2, result.error
    with result.checkpoint.as_directory() as folder:
        print(len({Path(folder, rank).read_text() for rank in "01"}), "nodes")
