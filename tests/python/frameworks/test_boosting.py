"""The callbacks of XGBoost and LightGBM, in real trials."""

import pickle

import lightgbm
import numpy as np
import pytest
import xgboost

from tunewright import tune
from tunewright.integration import lightgbm as tune_lightgbm
from tunewright.integration import xgboost as tune_xgboost

FEATURES = np.random.default_rng(0).normal(size=(200, 4))
LABELS = (FEATURES[:, 0] + FEATURES[:, 1] > 0).astype(int)
ROUNDS = 4


def boost_xgboost(config):
    data = xgboost.DMatrix(FEATURES, LABELS)
    options = {"objective": "binary:logistic", "eval_metric": ["logloss", "error"]}
    callbacks = [config["case"][1]]
    if config["case"][0] == "cv":
        xgboost.cv(options, data, ROUNDS, callbacks=callbacks)
    elif config["case"][0] == "sklearn":
        model = xgboost.XGBClassifier(n_estimators=ROUNDS, callbacks=callbacks)
        model.fit(FEATURES, LABELS, eval_set=[(FEATURES, LABELS)], verbose=False)
    else:
        evals = [(data, "eval")]
        xgboost.train(options, data, ROUNDS, evals=evals, callbacks=callbacks, verbose_eval=False)


def boost_lightgbm(config):
    data = lightgbm.Dataset(FEATURES, LABELS)
    options = {"objective": "binary", "metric": ["binary_logloss", "auc"], "verbose": -1}
    callbacks = [config["case"][1]]
    if config["case"][0] == "cv":
        lightgbm.cv(options, data, ROUNDS, nfold=2, callbacks=callbacks)
    else:
        lightgbm.train(options, data, ROUNDS, [data], ["eval"], callbacks=callbacks)


def run_cases(fit, trainable, cases):
    """The callbacks are built in the driver, so they are pickled too."""
    results = fit(trainable, {"case": tune.grid_search(list(cases.items()))})
    assert not results.errors
    return dict(zip(cases, results, strict=True))


def saved_rounds(result):
    frame = result.metrics_dataframe
    return list(frame.training_iteration[frame.checkpoint_dir_name.notna()])


def log_loss(predicted):
    return -np.mean(np.log(np.where(LABELS == 1, predicted, 1 - predicted)))


class Renaming(tune_xgboost.TuneReportCallback):
    """Renames the metrics, as xgboost_ray's subclasses do."""

    def _get_report_dict(self, evals_log):
        return {"count": len(self._metrics), **super()._get_report_dict(evals_log)}


def test_xgboost(fit):
    callback = tune_xgboost.TuneReportCheckpointCallback
    by_case = run_cases(
        fit,
        boost_xgboost,
        {
            "default": callback(),
            "even": callback({"loss": "eval-logloss"}, "saved.json", frequency=2),
            "odd": callback(["eval-error", "absent"], frequency=3),
            "plain": tune_xgboost.TuneReportCallback("eval-error"),
            "subclass": Renaming(["eval-error"]),
            "sklearn": callback(),
            "cv": callback(results_postprocessing_fn=lambda d: {k: v[0] for k, v in d.items()}),
        },
    )

    default = by_case["default"]
    assert saved_rounds(default) == [ROUNDS + 1]
    predicted = callback.get_model(default.checkpoint).predict(xgboost.DMatrix(FEATURES))
    assert default.metrics["eval-logloss"] == pytest.approx(log_loss(predicted), rel=1e-4)

    even = by_case["even"]
    assert saved_rounds(even) == [2, 4]
    assert "loss" in even.metrics
    assert "eval-error" not in even.metrics
    assert callback.get_model(even.checkpoint, "saved.json").num_boosted_rounds() == ROUNDS
    with pytest.raises(FileNotFoundError, match=r"saved\.json"):
        callback.get_model(even.checkpoint)

    assert saved_rounds(by_case["odd"]) == [3, 5]
    assert by_case["plain"].checkpoint is None
    assert by_case["plain"].metrics["training_iteration"] == ROUNDS
    assert by_case["subclass"].metrics["count"] == 1
    assert "validation_0-logloss" in by_case["sklearn"].metrics
    assert 0 < by_case["cv"].metrics["test-logloss"] < 0.69
    assert by_case["cv"].checkpoint is None


def test_lightgbm(fit):
    callback = tune_lightgbm.TuneReportCheckpointCallback
    by_case = run_cases(
        fit,
        boost_lightgbm,
        {
            "default": callback(),
            "odd": callback({"score": "eval-auc"}, frequency=3),
            "plain": tune_lightgbm.TuneReportCallback(["eval-auc"]),
            "cv": callback(),
        },
    )

    default = by_case["default"]
    assert saved_rounds(default) == [ROUNDS]
    predicted = callback.get_model(default.checkpoint).predict(FEATURES)
    assert default.metrics["eval-binary_logloss"] == pytest.approx(log_loss(predicted))
    assert saved_rounds(by_case["odd"]) == [3, 4]
    assert by_case["odd"].metrics["score"] > 0.9
    assert by_case["plain"].checkpoint is None
    assert "eval-binary_logloss" not in by_case["plain"].metrics
    assert {"valid-auc-mean", "valid-auc-stdv"} <= by_case["cv"].metrics.keys()
    assert len(callback.get_model(by_case["cv"].checkpoint).boosters) == 2


def test_a_callback_keeps_both_its_classes_through_a_pickle():
    callback = pickle.loads(pickle.dumps(tune_xgboost.TuneReportCallback("eval-error")))
    assert isinstance(callback, xgboost.callback.TrainingCallback)
    assert isinstance(callback, tune_xgboost.TuneReportCallback)
    assert callback._metrics == ["eval-error"]


def test_a_negative_frequency_is_refused():
    with pytest.raises(ValueError, match="frequency"):
        tune_lightgbm.TuneReportCheckpointCallback(frequency=-1)
