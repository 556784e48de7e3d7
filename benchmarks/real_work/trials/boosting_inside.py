"""A few trees each of XGBoost and LightGBM, imported inside the function."""


def train(config):
    import numpy as np
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    inputs = np.random.default_rng(0).normal(size=(200, 8))
    targets = inputs.sum(axis=1)
    models = [
        XGBRegressor(n_estimators=5, learning_rate=config["rate"]),
        LGBMRegressor(n_estimators=5, learning_rate=config["rate"], verbose=-1),
    ]
    return sum(model.fit(inputs, targets).score(inputs, targets) for model in models)
