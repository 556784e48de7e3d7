"""A script in the dialect of Ray 1.2, to be run unchanged by `python -m tunewright`."""

import json
import os
import sys

import mxnet as mx
import numpy as np
import ray
from ray import tune
from ray.tune import CLIReporter
from ray.tune.integration.mxnet import TuneCheckpointCallback, TuneReportCallback
from ray.tune.schedulers import ASHAScheduler

EPOCHS = 8


def make_rings(count, seed):
    points = np.random.RandomState(seed).normal(size=(count, 2)).astype("float32")
    return points, ((points**2).sum(axis=1) > 1.4).astype("float32")


def train_rings(config, checkpoint_dir=None, train=None, valid=None):
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=config["hidden"])
    net = mx.sym.FullyConnected(mx.sym.Activation(net, act_type="relu"), num_hidden=2)
    module = mx.mod.Module(mx.sym.SoftmaxOutput(net, name="softmax"), context=mx.cpu())
    mx.random.seed(0)
    module.fit(
        mx.io.NDArrayIter(*train, batch_size=32),
        eval_data=mx.io.NDArrayIter(*valid, batch_size=32),
        eval_metric="acc",
        initializer=mx.init.Xavier(),
        optimizer="adam",
        optimizer_params={"learning_rate": config["lr"]},
        eval_end_callback=TuneReportCallback({"mean_accuracy": "accuracy"}),
        epoch_end_callback=TuneCheckpointCallback(filename="rings", frequency=2),
        num_epoch=EPOCHS,
    )


if __name__ == "__main__":
    ray.init(num_cpus=2)
    valid = make_rings(256, seed=1)
    analysis = tune.run(
        tune.with_parameters(train_rings, train=make_rings(512, seed=0), valid=valid),
        name="rings",
        local_dir=sys.argv[1],
        metric="mean_accuracy",
        mode="max",
        config={"hidden": tune.choice([16, 32]), "lr": tune.grid_search([3e-2, 1e-2, 1e-6, 1e-7])},
        num_samples=2,
        resources_per_trial={"cpu": 1, "gpu": 0},
        scheduler=ASHAScheduler(max_t=EPOCHS, grace_period=2, reduction_factor=2),
        progress_reporter=CLIReporter(
            parameter_columns=["hidden", "lr"],
            metric_columns=["mean_accuracy", "training_iteration"],
        ),
    )

    folder = analysis.best_checkpoint
    (weights,) = [name for name in os.listdir(folder) if name.endswith(".params")]
    epoch = int(weights[len("rings-") : -len(".params")])
    module = mx.mod.Module.load(os.path.join(folder, "rings"), epoch)
    batches = mx.io.NDArrayIter(*valid, batch_size=32)
    module.bind(batches.provide_data, batches.provide_label, for_training=False)
    summary = {
        "epochs": [trial.last_result["training_iteration"] for trial in analysis.trials],
        "best_lr": analysis.best_config["lr"],
        "saved_epoch": epoch,
        "reported": float(analysis.best_dataframe["mean_accuracy"][epoch]),
        "reloaded": dict(module.score(batches, "acc"))["accuracy"],
    }
    print(json.dumps(summary))
