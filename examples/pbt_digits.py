"""Finds a learning rate schedule for a digits network by PBT, and replays it."""

import os
import pickle
import tempfile
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from tunewright import tune
from tunewright.tune.schedulers import PopulationBasedTraining, PopulationBasedTrainingReplay

EPOCHS = 16

images, labels = load_digits(return_X_y=True)
x_train, x_valid, y_train, y_valid = train_test_split(images / 16, labels, random_state=0)


def new_network(config):
    return MLPClassifier(
        hidden_layer_sizes=(64,),
        solver="sgd",
        momentum=0,
        batch_size=64,
        learning_rate_init=config["lr"],
        alpha=config["decay"],
        random_state=0,
    )


def train(config):
    # After an exploit the function starts again, with a new config and the donor's checkpoint.
    weights = None
    if checkpoint := tune.get_checkpoint():
        with checkpoint.as_directory() as folder:
            weights = pickle.loads(Path(folder, "weights.pkl").read_bytes())
    while True:
        # scikit-learn fixes the learning rate at the first fit, so each epoch gets a new estimator.
        network = new_network(config).partial_fit(x_train[:64], y_train[:64], classes=range(10))
        if weights:
            network.coefs_, network.intercepts_ = weights
        network.partial_fit(x_train, y_train)
        weights = network.coefs_, network.intercepts_
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "weights.pkl").write_bytes(pickle.dumps(weights))
            tune.report(
                {"accuracy": network.score(x_valid, y_valid)},
                checkpoint=tune.Checkpoint.from_directory(folder),
            )


def run(scheduler, space=None):
    return tune.Tuner(
        train,
        param_space=space,
        tune_config=tune.TuneConfig(metric="accuracy", mode="max", scheduler=scheduler),
        run_config=tune.RunConfig(
            stop={"training_iteration": EPOCHS},
            checkpoint_config=tune.CheckpointConfig(num_to_keep=1),
        ),
    ).fit()


population = run(
    PopulationBasedTraining(
        time_attr="training_iteration",
        perturbation_interval=3,
        hyperparam_mutations={"lr": tune.loguniform(1e-2, 1), "decay": tune.loguniform(1e-6, 1e-2)},
        perturbation_factors=(2, 0.5),
        synch=True,
    ),
    {"lr": tune.grid_search([0.001, 0.003, 0.01, 0.03, 0.1, 0.2])},
)


def policy_file(result):
    return os.path.join(population.experiment_path, f"pbt_policy_{result.metrics['trial_id']}.txt")


# Only a member that has copied another has a schedule.
members = [result for result in population if os.path.exists(policy_file(result))]
best = max(members, key=lambda result: result.metrics["accuracy"])
replay = PopulationBasedTrainingReplay(policy_file(best))
replayed = run(replay)[0]

for epoch, config in [(0, replay.config), *replay.schedule]:
    print(f"After epoch {epoch:2}: lr={config['lr']:.4f} decay={config['decay']:.2g}")
print(f"Accuracy in the population: {best.metrics['accuracy']:.4f}")
print(f"Accuracy of the replay: {replayed.metrics['accuracy']:.4f}")
