"""Uses of neuralforecast's Auto models. Arguments name them."""

import sys

import numpy as np
import optuna
import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.auto import AutoMLP, AutoNHITS
from ray import tune

HORIZON = 4
TIMES = np.arange(64)
SERIES = pd.DataFrame({"unique_id": "wave", "ds": TIMES, "y": 5 + np.cos(TIMES / 3)})
SPACE = {
    "input_size": tune.choice([4, 8]),
    "learning_rate": tune.loguniform(1e-3, 1e-1),
    "hidden_size": 8,
    "max_steps": 6,
    "val_check_steps": 3,
    "enable_progress_bar": False,
}


def search():
    forecaster = NeuralForecast([AutoMLP(h=HORIZON, config=SPACE, num_samples=4)], freq=1)
    forecaster.fit(SERIES, val_size=2 * HORIZON)
    results = forecaster.models[0].results
    assert [result.metrics["training_iteration"] for result in results] == [2] * 4
    assert (
        forecaster.models[0].model.learning_rate
        == results.get_best_result().config["learning_rate"]
    )
    forecaster.save("saved")
    assert np.isfinite(NeuralForecast.load("saved").predict(SERIES)["AutoMLP"]).sum() == HORIZON


def optuna_back_end():
    """It translates its stock spaces from Ray's domains, by the classes of their samplers."""
    trial = optuna.create_study().ask()
    AutoNHITS.get_default_config(h=HORIZON, backend="optuna")(trial)
    kinds = trial.distributions
    assert kinds["learning_rate"].log
    assert kinds["max_steps"].step == 100
    assert isinstance(kinds["random_seed"], optuna.distributions.IntDistribution)
    assert isinstance(kinds["batch_size"], optuna.distributions.CategoricalDistribution)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
