"""xgboost_ray's train and predict, in the script and in a trial."""

import numpy as np
import ray
from ray import tune
from xgboost_ray import RayDMatrix, RayParams, predict, train

features = np.random.default_rng(0).normal(size=(400, 4))
labels = (features[:, 0] > 0).astype(int)


def accuracy(config, actors=1):
    settings = RayParams(num_actors=actors, cpus_per_actor=1)
    parameters = {"objective": "binary:logistic", **config}
    model = train(parameters, RayDMatrix(features, labels), 5, ray_params=settings)
    predictions = predict(model, RayDMatrix(features), ray_params=settings)
    return {"accuracy": ((predictions > 0.5) == labels).mean()}


ray.init(num_cpus=2, include_dashboard=False)
assert accuracy({"max_depth": 2}, actors=2)["accuracy"] > 0.95

request = tune.PlacementGroupFactory([{"CPU": 1}, {"CPU": 1}])
(result,) = tune.Tuner(tune.with_resources(accuracy, request), param_space={"max_depth": 2}).fit()
assert result.error is None, result.error
assert result.metrics["accuracy"] > 0.95
