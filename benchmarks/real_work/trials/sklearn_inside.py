"""A ridge regression, with scikit-learn imported inside the function."""


def train(config):
    import numpy as np
    from sklearn.linear_model import Ridge

    inputs = np.random.default_rng(0).normal(size=(200, 8))
    targets = inputs.sum(axis=1)
    return Ridge(alpha=config["rate"]).fit(inputs, targets).score(inputs, targets)
