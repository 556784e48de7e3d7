"""Four trials count to 6 with a checkpoint at each step. Each waits at 3 until `gate` exists.

Arguments: JSON for `init`, the storage path, and a folder for `gate` that all nodes see.
"""

import json
import os
import sys
import time
from pathlib import Path

import tunewright
from tunewright import tune

options, storage, signals = json.loads(sys.argv[1]), sys.argv[2], Path(sys.argv[3])


def count(config):
    checkpoint = tune.get_checkpoint()
    place = os.environ.get("TEST_NODE") or os.environ.get("SLURM_JOB_ID")
    for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 1, 7):
        print("step", step)
        result = {"score": config["x"] * step, "step": step, "place": place}
        tune.report(result, checkpoint=tune.Checkpoint.from_dict({"step": step}))
        if step == 3:
            (signals / f"waiting-{config['x']}-{place}").touch()
            while not (signals / "gate").exists():
                time.sleep(0.05)


tunewright.init(**options)
if tune.Tuner.can_restore(f"{storage}/run"):
    tuner = tune.Tuner.restore(f"{storage}/run", count)
else:
    tuner = tune.Tuner(
        count,
        param_space={"x": tune.grid_search([1, 2, 3, 4])},
        tune_config=tune.TuneConfig(metric="score", mode="max"),
        run_config=tune.RunConfig(name="run", storage_path=storage),
    )
tuner.fit()
