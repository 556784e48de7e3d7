"""Two searches in a row: the second fine-tunes the best checkpoints of the first."""

import os
import pickle
import tempfile

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from tunewright import tune

EPOCHS = 3

images, labels = load_digits(return_X_y=True)
x_train, x_valid, y_train, y_valid = train_test_split(images / 16, labels, random_state=0)


def load_model(checkpoint):
    with checkpoint.as_directory() as folder, open(os.path.join(folder, "model"), "rb") as file:
        return pickle.load(file)


def train_and_save(model):
    for _ in range(EPOCHS):
        model.partial_fit(x_train, y_train, classes=range(10))
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, "model"), "wb") as file:
            pickle.dump(model, file)
        tune.report(
            {"accuracy": model.score(x_valid, y_valid), "epochs": len(model.loss_curve_)},
            checkpoint=tune.Checkpoint.from_directory(folder),
        )


def pretrain(config):
    train_and_save(
        MLPClassifier((config["width"],), learning_rate_init=config["lr"], random_state=0)
    )


def fine_tune(config, starts):
    model = load_model(starts[config["start"]])
    train_and_save(model.set_params(alpha=config["decay"], batch_size=config["batch_size"]))


def search(trainable, space):
    """The results, the best first."""
    results = tune.Tuner(trainable, param_space=space).fit()
    return sorted(results, key=lambda result: -result.metrics["accuracy"])


first = search(
    pretrain, {"width": tune.grid_search([16, 64]), "lr": tune.grid_search([1e-3, 3e-3, 1e-2])}
)

# The id of the trial to start from is a parameter, so the results say where each model came from.
starts = {result.metrics["trial_id"]: result.checkpoint for result in first[:2]}
second = search(
    tune.with_parameters(fine_tune, starts=starts),
    {
        "start": tune.grid_search(list(starts)),
        "decay": tune.grid_search([1e-4, 1e-1]),
        "batch_size": tune.grid_search([32, 128]),
    },
)

for stage, best in (("First", first[0]), ("Second", second[0])):
    accuracy, epochs = best.metrics["accuracy"], best.metrics["epochs"]
    print(f"{stage} stage: accuracy {accuracy:.3f} after {epochs} epochs, with {best.config}")
