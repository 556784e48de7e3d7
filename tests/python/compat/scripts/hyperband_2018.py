"""As it would have been written in 2018. Run it from its own folder."""

import random
import sys

import ray
from ray.tune import register_trainable, run_experiments
from ray.tune.hyperband import HyperBandScheduler

sys.path.append("models")
from line_model import LineModel

register_trainable("fit", LineModel)
ray.init(num_cpus=2, redirect_output=True)

trials = run_experiments(
    {
        "line": {
            "run": "fit",
            "repeat": 17,
            "resources": {"cpu": 1, "gpu": 0},
            "local_dir": sys.argv[1],
            "config": {
                "rate": lambda spec: random.uniform(0.01, 0.4),
                "half_rate": lambda spec: spec.config.rate / 2,
            },
        }
    },
    scheduler=HyperBandScheduler(time_attr="timesteps_total", reward_attr="neg_mean_loss", max_t=9),
)

results = [trial.last_result for trial in trials]
assert all(each["config"]["half_rate"] == each["config"]["rate"] / 2 for each in results)
assert any(each["iterations_since_restore"] < each["training_iteration"] for each in results)
assert min(each["timesteps_total"] for each in results) == 1
best = max(results, key=lambda each: each["neg_mean_loss"])
assert best["info"]["steps"] == best["timesteps_total"]
print(len(trials), "trials, the best got", best["timesteps_total"], "steps and kept its count")
