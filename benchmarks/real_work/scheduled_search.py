"""The script that both tuners run for `whole_search`: 40 trials, with a checkpoint each epoch."""

import importlib
import sys
import tempfile

from classifier import EPOCHS, Classifier

library, scheduler, storage = sys.argv[1:]
ray = importlib.import_module(library)
tune = importlib.import_module(f"{library}.tune")
schedulers = importlib.import_module(f"{library}.tune.schedulers")


def train(config):
    model = Classifier(config["rate"])
    if checkpoint := tune.get_checkpoint():
        with checkpoint.as_directory() as folder:
            model.load(folder)
    while model.epoch < EPOCHS:
        loss = model.fit_one_epoch()
        with tempfile.TemporaryDirectory() as folder:
            model.save(folder)
            tune.report({"loss": loss}, checkpoint=tune.Checkpoint.from_directory(folder))


space = {"rate": tune.loguniform(1e-4, 1e-1)}
policy = (
    schedulers.ASHAScheduler(max_t=EPOCHS, reduction_factor=2)
    if scheduler == "asha"
    else schedulers.PopulationBasedTraining(
        time_attr="training_iteration", perturbation_interval=2, hyperparam_mutations=space
    )
)
ray.init(num_cpus=2, include_dashboard=False)
results = tune.Tuner(
    train,
    param_space=space,
    tune_config=tune.TuneConfig(metric="loss", mode="min", num_samples=40, scheduler=policy),
    run_config=tune.RunConfig(name="run", storage_path=storage),
).fit()
assert not results.errors, results.errors
