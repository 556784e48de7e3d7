"""Tunes XGBoost on the breast cancer data, with ASHA deciding after each boosting round."""

import xgboost
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from tunewright import tune
from tunewright.integration.xgboost import TuneReportCheckpointCallback
from tunewright.tune.schedulers import ASHAScheduler
from tunewright.tune.search import BasicVariantGenerator

ROUNDS = 45

features, labels = load_breast_cancer(return_X_y=True)
x_rest, x_test, y_rest, y_test = train_test_split(features, labels, random_state=0)
x_train, x_valid, y_train, y_valid = train_test_split(x_rest, y_rest, random_state=0)


def train(config):
    xgboost.train(
        {"objective": "binary:logistic", "eval_metric": "logloss", **config},
        xgboost.DMatrix(x_train, y_train),
        num_boost_round=ROUNDS,
        evals=[(xgboost.DMatrix(x_valid, y_valid), "valid")],
        verbose_eval=False,
        # ASHA stops trials at rounds 5, 15 and 45, so each has a model of its last round.
        callbacks=[TuneReportCheckpointCallback(frequency=5)],
    )


results = tune.Tuner(
    train,
    param_space={
        "eta": tune.loguniform(1e-2, 1.0),
        "max_depth": tune.randint(1, 9),
        "min_child_weight": tune.choice([1, 2, 4]),
        "subsample": tune.uniform(0.5, 1.0),
    },
    tune_config=tune.TuneConfig(
        metric="valid-logloss",
        mode="min",
        num_samples=20,
        search_alg=BasicVariantGenerator(random_state=0),
        scheduler=ASHAScheduler(max_t=ROUNDS, grace_period=5, reduction_factor=3),
    ),
    run_config=tune.RunConfig(checkpoint_config=tune.CheckpointConfig(num_to_keep=1)),
).fit()

best = results.get_best_result()
model = TuneReportCheckpointCallback.get_model(best.checkpoint)
accuracy = ((model.predict(xgboost.DMatrix(x_test)) > 0.5) == y_test).mean()
print("Rounds of each trial:", [result.metrics["training_iteration"] for result in results])
print("Best config:", best.config)
print(f"Test accuracy of its {model.num_boosted_rounds()} trees: {accuracy:.3f}")
