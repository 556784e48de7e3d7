"""Tunes a PyTorch network that two workers train together, each on half of the digits data."""

import tempfile
from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import nn

from tunewright import tune
from tunewright.distributed.torch import process_group

EPOCHS = 6


def train(config):
    images, labels = (torch.as_tensor(part) for part in load_digits(return_X_y=True))
    images = images.float() / 16
    context = tune.get_context()
    own = torch.arange(context.get_world_rank(), 1400, context.get_world_size())
    network = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
    optimizer = torch.optim.SGD(network.parameters(), lr=config["lr"])
    first_epoch = 0
    if checkpoint := tune.get_checkpoint():
        first_epoch, weights = torch.load(Path(checkpoint.path, "state.pt"))
        network.load_state_dict(weights)

    with process_group():
        shared = nn.parallel.DistributedDataParallel(network)
        for epoch in range(first_epoch, EPOCHS):
            for batch in own.split(25):
                optimizer.zero_grad()
                nn.functional.cross_entropy(shared(images[batch]), labels[batch]).backward()
                optimizer.step()
            accuracy = (network(images[1400:]).argmax(1) == labels[1400:]).float().mean()
            # Every worker must report, to learn when to stop. Only rank 0's report is stored.
            with tempfile.TemporaryDirectory() as folder:
                torch.save((epoch + 1, network.state_dict()), Path(folder, "state.pt"))
                tune.report({"accuracy": accuracy}, checkpoint=tune.Checkpoint(folder))


results = tune.Tuner(
    tune.with_workers(train, 2),
    param_space={"lr": tune.grid_search([0.5, 0.05, 0.005])},
    tune_config=tune.TuneConfig(
        metric="accuracy", mode="max", scheduler=tune.schedulers.ASHAScheduler(max_t=EPOCHS)
    ),
).fit()
best = results.get_best_result()
print(f"Best: lr {best.config['lr']}, accuracy {best.metrics['accuracy']:.3f}")
