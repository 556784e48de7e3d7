"""One Adam step on a tiny network. The optimiser imports `torch._dynamo` on first use."""

import torch


def train(config):
    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
    optimiser = torch.optim.Adam(model.parameters(), lr=config["rate"])
    loss = model(torch.randn(32, 8)).square().mean()
    loss.backward()
    optimiser.step()
    return loss.item()
