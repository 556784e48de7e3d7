"""A run that starts or resumes, and notes each report that was acknowledged to a trial.

Arguments: the scheduler, and "function" or "class".
"""

import os
import sys
import tempfile
import uuid
from pathlib import Path

import tunewright
from tunewright import tune
from tunewright.tune import schedulers

STEPS = 9
ACKNOWLEDGED = Path("acknowledged").absolute()


def acknowledge(result):
    with ACKNOWLEDGED.open("a") as file:
        file.write(result["token"] + "\n")


def result_of(config, step):
    return {"score": config["x"] * step, "step": step, "token": uuid.uuid4().hex}


def save(folder, step):
    for part in "ab":
        Path(folder, part).write_text(f"{step}\n" * 5000)


def load(folder):
    first, second = (Path(folder, part).read_text().split() for part in "ab")
    assert first == second == first[:1] * 5000
    return int(first[0])


def function(config):
    checkpoint = tune.get_checkpoint()
    for step in range(load(checkpoint.path) + 1 if checkpoint else 1, STEPS + 1):
        result = result_of(config, step)
        with tempfile.TemporaryDirectory(dir=ACKNOWLEDGED.parent) as folder:
            save(folder, step)
            tune.report(result, checkpoint=tune.Checkpoint.from_directory(folder))
        acknowledge(result)


class Class(tune.Trainable):
    def setup(self, config):
        self.steps, self.last = 0, None

    def step(self):
        if self.last:
            acknowledge(self.last)
        self.steps += 1
        self.last = result_of(self.config, self.steps)
        return self.last

    def save_checkpoint(self, folder):
        save(folder, self.steps)

    def load_checkpoint(self, folder):
        self.steps = load(folder)


def population(*, synch):
    return schedulers.PopulationBasedTraining(
        time_attr="training_iteration",
        perturbation_interval=2,
        hyperparam_mutations={"x": tune.uniform(0, 50)},
        synch=synch,
    )


name, kind = sys.argv[1:]
scheduler, size = {
    "grid": (None, 40),
    "asha": (schedulers.ASHAScheduler(max_t=STEPS, reduction_factor=2), 30),
    "hyperband": (schedulers.HyperBandScheduler(max_t=STEPS), 20),
    "pbt": (population(synch=False), 8),
    "pbt_synchronous": (population(synch=True), 8),
}[name]
trainable = function if kind == "function" else Class

tunewright.init(num_cpus=4)
if tune.Tuner.can_restore("run"):
    tuner = tune.Tuner.restore("run", trainable)
else:
    tuner = tune.Tuner(
        trainable,
        param_space={"x": tune.grid_search([i * 7 % size for i in range(size)]), "size": size},
        tune_config=tune.TuneConfig(metric="score", mode="max", scheduler=scheduler),
        run_config=tune.RunConfig(
            name="run",
            storage_path=os.getcwd(),
            stop={"training_iteration": STEPS},
            checkpoint_config=tune.CheckpointConfig(1, checkpoint_frequency=2 * (kind == "class")),
            verbose=0,
        ),
    )
print("about to fit", flush=True)
tuner.fit()
