"""A small network that learns a made-up rule, with the checkpoint that resumes it."""

import os

import torch

EPOCHS = 10


class Classifier:
    def __init__(self, rate):
        draws = torch.Generator().manual_seed(0)
        self.inputs = torch.randn(8192, 64, generator=draws)
        self.labels = (self.inputs @ torch.randn(64, 10, generator=draws)).sin().argmax(dim=1)
        self.network = torch.nn.Sequential(
            torch.nn.Linear(64, 256),
            torch.nn.ReLU(),
            torch.nn.Linear(256, 256),
            torch.nn.ReLU(),
            torch.nn.Linear(256, 10),
        )
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr=rate)
        self.epoch = 0

    def fit_one_epoch(self):
        total = 0.0
        for rows in torch.randperm(len(self.inputs)).split(64):
            loss = torch.nn.functional.cross_entropy(
                self.network(self.inputs[rows]), self.labels[rows]
            )
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            total += loss.item()
        self.epoch += 1
        return total

    def save(self, folder):
        state = (self.epoch, self.network.state_dict(), self.optimiser.state_dict()["state"])
        torch.save(state, os.path.join(folder, "state.pt"))

    def load(self, folder):
        self.epoch, weights, moments = torch.load(os.path.join(folder, "state.pt"))
        self.network.load_state_dict(weights)
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
