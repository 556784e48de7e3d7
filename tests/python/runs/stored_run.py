"""The trainable of the experiments in tests/data/stores, and how one is written.

Each format version has one, written once by the release that introduced it and never changed:

    python - tests/data/stores < tests/python/runs/stored_run.py
"""

import os
import signal
import sys

import tunewright
from tunewright import tune

STEPS = 4


def train(config):
    checkpoint = tune.get_checkpoint()
    for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 1, STEPS + 1):
        result = {"score": config["x"] * step, "step": step, "odd": {"nan": float("nan")}}
        tune.report(result, checkpoint=tune.Checkpoint.from_dict({"step": step}))
        if "DRIVER" in os.environ and config["x"] == 0.25:
            sys.exit(3)
        if "DRIVER" in os.environ and (config["x"], step) == (0.75, 2):
            os.kill(int(os.environ["DRIVER"]), signal.SIGINT)
            signal.pause()


if __name__ == "__main__":
    tunewright.init(num_cpus=1, runtime_env={"env_vars": {"DRIVER": str(os.getpid())}})
    tune.Tuner(
        train,
        param_space={"x": tune.uniform(0, 1), "shape": (2, 3), "größe": tune.choice([int, float])},
        tune_config=tune.TuneConfig(
            metric="score",
            mode="max",
            num_samples=6,
            search_alg=tune.search.TPESearch(
                points_to_evaluate=[{"x": x} for x in (0.5, 0.125, 0.25, 0.75)], seed=0
            ),
            scheduler=tune.schedulers.ASHAScheduler(
                max_t=STEPS, grace_period=2, reduction_factor=2
            ),
        ),
        run_config=tune.RunConfig(
            name="version-1", storage_path=sys.argv[1], checkpoint_config=tune.CheckpointConfig(1)
        ),
    ).fit()
