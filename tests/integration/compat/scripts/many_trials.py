"""Prints how many steps each trial ran, with many more trials than slots, on whatever `ray` is."""

import json
import sys

import ray
from ray import tune
from ray.tune.schedulers import HyperBandScheduler

MAX_T = 9
SLOPES = [(7 * index) % 23 + 1 for index in range(23)]


class Ramp(tune.Trainable):
    def step(self):
        return {"gain": self.config["slope"] * (self.iteration + 1)}

    def save_checkpoint(self, directory):
        return {}

    def load_checkpoint(self, saved):
        pass

    def reset_config(self, config):
        return True


def lengths(stop):
    results = tune.Tuner(
        Ramp,
        param_space={"slope": tune.grid_search(SLOPES)},
        tune_config=tune.TuneConfig(
            metric="gain", mode="max", scheduler=HyperBandScheduler(max_t=MAX_T), reuse_actors=True
        ),
        run_config=tune.RunConfig(storage_path=sys.argv[1], stop=stop, verbose=0),
    ).fit()
    return {result.config["slope"]: result.metrics["training_iteration"] for result in results}


if __name__ == "__main__":
    ray.init(num_cpus=2, include_dashboard=False, object_store_memory=10**8)
    print(json.dumps([lengths({"training_iteration": MAX_T}), lengths(None)]))
    ray.shutdown()
