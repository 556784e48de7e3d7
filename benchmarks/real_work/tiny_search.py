"""The script that both tuners run for `trial_rates`."""

import importlib
import sys
import time

library, work, trials, storage = sys.argv[1:]
ray = importlib.import_module(library)
tune = importlib.import_module(f"{library}.tune")
train = importlib.import_module(work).train


def trial(config):
    return {"score": float(train(config)), "at": time.time()}


ray.init(num_cpus=2, include_dashboard=False)
results = tune.Tuner(
    trial,
    param_space={"rate": tune.loguniform(1e-3, 1e-1)},
    tune_config=tune.TuneConfig(num_samples=int(trials)),
    run_config=tune.RunConfig(name="run", storage_path=storage),
).fit()
assert not results.errors, results.errors
