"""Runs a small search under whichever Ray Tune is installed: `record.py PARENT NAME`."""

import os
import sys

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler


class Descent(tune.Trainable):
    def step(self):
        if self.config["lr"] == 0.4:
            raise ValueError("it diverged")
        return {"loss": self.config["lr"] + 1 / (self.iteration + 1), "nested": {"a": 1}}

    def save_checkpoint(self, folder):
        with open(os.path.join(folder, "weights"), "w") as file:
            file.write(str(self.iteration))
        return folder

    def load_checkpoint(self, folder):
        pass


ray.init(num_cpus=1, include_dashboard=False, object_store_memory=100 * 2**20)
is_old = tuple(map(int, ray.__version__.split(".")[:2])) < (2, 7)
tune.run(
    Descent,
    name=sys.argv[2],
    config={"lr": tune.grid_search([0.1, 0.2, 0.3, 0.4]), "model": {"depth": 2}},
    metric="loss",
    mode="min",
    scheduler=ASHAScheduler(max_t=4, grace_period=2, reduction_factor=2),
    checkpoint_freq=2,
    raise_on_failed_trial=False,
    verbose=0,
    **{"local_dir" if is_old else "storage_path": sys.argv[1]},
)
