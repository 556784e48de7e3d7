"""Tunes a small neural network on scikit-learn's digits, stopping weak trials early with ASHA."""

import os
import pickle
import tempfile

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from tunewright import tune
from tunewright.tune.schedulers import ASHAScheduler

EPOCHS = 27

images, labels = load_digits(return_X_y=True)
x_rest, x_test, y_rest, y_test = train_test_split(images / 16, labels, random_state=0)
x_train, x_valid, y_train, y_valid = train_test_split(x_rest, y_rest, random_state=0)


def train(config):
    model = MLPClassifier(
        hidden_layer_sizes=(config["width"],),
        learning_rate_init=config["lr"],
        alpha=config["decay"],
    )
    for _ in range(EPOCHS):
        model.partial_fit(x_train, y_train, classes=range(10))
        with tempfile.TemporaryDirectory() as folder:
            with open(os.path.join(folder, "model.pkl"), "wb") as file:
                pickle.dump(model, file)
            tune.report(
                {"accuracy": model.score(x_valid, y_valid)},
                checkpoint=tune.Checkpoint.from_directory(folder),
            )


results = tune.Tuner(
    train,
    param_space={
        "width": tune.choice([32, 64, 128]),
        "lr": tune.loguniform(1e-4, 1e-1),
        "decay": tune.loguniform(1e-6, 1e-1),
    },
    tune_config=tune.TuneConfig(
        metric="accuracy",
        mode="max",
        num_samples=40,
        scheduler=ASHAScheduler(max_t=EPOCHS, grace_period=3, reduction_factor=3),
    ),
    run_config=tune.RunConfig(checkpoint_config=tune.CheckpointConfig(num_to_keep=1)),
).fit()

best = results.get_best_result()
print("Best config:", best.config)
with open(os.path.join(best.checkpoint.path, "model.pkl"), "rb") as file:
    model = pickle.load(file)
print(f"Test accuracy of its checkpoint: {model.score(x_test, y_test):.3f}")
