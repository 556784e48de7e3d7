"""Times one PBT script on Tunewright and on Ray Tune.

Eight trivial members share 2 CPUs and pause at every interval, so the time is that of pausing,
saving, starting and restoring. Both sides run with their defaults, and start-up is not counted:
only `fit()` is.

    scripts/loopback-only python benchmarks/pbt_versus_ray.py --peer /path/to/python-with-ray
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MEMBERS = 8
INTERVAL = 2
TARGET = 20


def measure(package, steps, reuse_actors, storage):
    """Times `fit()` with whichever package is given."""
    runtime = importlib.import_module(package)
    tune = importlib.import_module(f"{package}.tune")
    schedulers = importlib.import_module(f"{package}.tune.schedulers")

    class Member(tune.Trainable):
        def setup(self, config):
            self.height = 0

        def step(self):
            self.height += self.config["rate"]
            return {"height": self.height}

        def save_checkpoint(self, checkpoint_dir):
            return {"height": self.height}

        def load_checkpoint(self, checkpoint):
            self.height = checkpoint["height"]

        def reset_config(self, new_config):
            self.height = 0
            return True

    runtime.init(num_cpus=2, include_dashboard=False)
    scheduler = schedulers.PopulationBasedTraining(
        time_attr="training_iteration",
        perturbation_interval=INTERVAL,
        hyperparam_mutations={"rate": tune.uniform(0, 1)},
        synch=True,
    )
    tuner = tune.Tuner(
        Member,
        param_space={"rate": tune.uniform(0, 1)},
        tune_config=tune.TuneConfig(
            "max", "height", scheduler=scheduler, num_samples=MEMBERS, reuse_actors=reuse_actors
        ),
        run_config=tune.RunConfig(
            storage_path=storage, stop={"training_iteration": steps}, verbose=0
        ),
    )
    start = time.perf_counter()
    results = tuner.fit()
    seconds = time.perf_counter() - start
    runtime.shutdown()
    assert [result.metrics["training_iteration"] for result in results] == [steps] * MEMBERS
    return {"seconds": seconds, "exploits": scheduler._num_perturbations}


def run(python, package):
    with tempfile.TemporaryDirectory() as folder:
        command = [python, __file__, *sys.argv[1:], "--measure", package, folder]
        environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": folder}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        outcome = json.loads(Path(folder, "outcome.json").read_text())
    print(f"{package:<11}{outcome['seconds']:8.2f} s  {outcome['exploits']} exploits", flush=True)
    return outcome["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", default=sys.executable, help="an interpreter that has ray[tune]")
    parser.add_argument("--steps", type=int, default=6, help="of each member")
    parser.add_argument("--reuse-actors", action="store_true", help="on both sides")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        package, folder = options.measure
        outcome = measure(package, options.steps, options.reuse_actors, folder)
        Path(folder, "outcome.json").write_text(json.dumps(outcome))
        return 0
    ours = run(sys.executable, "tunewright")
    ratio = run(options.peer, "ray") / ours
    print(f"Tunewright is {ratio:.1f} times as fast; the target is {TARGET}")
    return int(ratio < TARGET)


if __name__ == "__main__":
    sys.exit(main())
