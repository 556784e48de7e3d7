"""Tunes a PyTorch network with DataLoader workers. A retried or resumed trial loses no epoch."""

import os
import tempfile

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split

from tunewright import tune
from tunewright.tune.schedulers import ASHAScheduler
from tunewright.tune.search import BasicVariantGenerator

EPOCHS = 8


def split_digits():
    images, labels = load_digits(return_X_y=True)
    digits = TensorDataset(
        torch.tensor(images / 16, dtype=torch.float32).view(-1, 1, 8, 8), torch.tensor(labels)
    )
    return random_split(digits, [0.6, 0.2, 0.2], torch.Generator().manual_seed(0))


def build_network(config):
    return nn.Sequential(
        nn.Conv2d(1, config["channels"], kernel_size=3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(config["channels"] * 6 * 6, 10),
    )


@torch.no_grad()
def accuracy(network, data):
    images, labels = next(iter(DataLoader(data, batch_size=len(data))))
    return (network(images).argmax(dim=1) == labels).float().mean()


def load_state(checkpoint):
    with checkpoint.as_directory() as folder:
        return torch.load(os.path.join(folder, "state.pt"))


def train(config, training, validation):
    torch.manual_seed(0)
    network = build_network(config)
    optimizer = torch.optim.SGD(network.parameters(), lr=config["lr"], momentum=0.9)
    done = 0
    if checkpoint := tune.get_checkpoint():
        state = load_state(checkpoint)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["epoch"]

    # The workers are the trial's children, and end with it.
    batches = DataLoader(
        training, config["batch_size"], shuffle=True, num_workers=2, persistent_workers=True
    )
    for epoch in range(done + 1, EPOCHS + 1):
        for images, labels in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images), labels).backward()
            optimizer.step()
        state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
        with tempfile.TemporaryDirectory() as folder:
            torch.save({**state, "epoch": epoch}, os.path.join(folder, "state.pt"))
            tune.report(
                {"accuracy": accuracy(network, validation)},
                checkpoint=tune.Checkpoint.from_directory(folder),
            )


if __name__ == "__main__":
    training, validation, test = split_digits()
    results = tune.Tuner(
        tune.with_parameters(train, training=training, validation=validation),
        param_space={
            "channels": tune.choice([4, 8, 16]),
            "lr": tune.loguniform(1e-3, 3e-1),
            "batch_size": tune.choice([32, 64]),
        },
        tune_config=tune.TuneConfig(
            metric="accuracy",
            mode="max",
            num_samples=6,
            search_alg=BasicVariantGenerator(random_state=0),
            scheduler=ASHAScheduler(max_t=EPOCHS, grace_period=2, reduction_factor=2),
        ),
        run_config=tune.RunConfig(
            failure_config=tune.FailureConfig(max_failures=1),
            checkpoint_config=tune.CheckpointConfig(1, checkpoint_score_attribute="accuracy"),
        ),
    ).fit()

    best = results.get_best_result(scope="all")
    network = build_network(best.config)
    network.load_state_dict(load_state(best.get_best_checkpoint("accuracy", "max"))["network"])
    print("Best config:", best.config)
    print(f"Best accuracy reported: {best.metrics_dataframe.accuracy.max():.3f}")
    print(f"Validation accuracy of its checkpoint: {accuracy(network, validation):.3f}")
    print(f"Test accuracy of its checkpoint: {accuracy(network, test):.3f}")
