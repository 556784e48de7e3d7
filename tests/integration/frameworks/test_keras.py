"""Keras's callbacks in real trials, on the PyTorch back end."""

import os

import numpy as np
import pytest

from tunewright import tune
from tunewright.integration.keras import (
    ReportCheckpointCallback,
    TuneReportCallback,
    TuneReportCheckpointCallback,
)

os.environ["KERAS_BACKEND"] = "torch"
import keras

INPUTS = np.linspace(-1, 1, 8, dtype="float32").reshape(-1, 1)
EPOCHS = 4
CASES = {
    "air": lambda: ReportCheckpointCallback(),
    "new": lambda: TuneReportCheckpointCallback("train_end", "epoch_end", {"error": "mae"}),
    "old": lambda: TuneReportCheckpointCallback({"error": "mae"}, frequency=2),
    "old positional": lambda: TuneReportCheckpointCallback(
        "loss", "model.keras", [4], ["epoch_end"]
    ),
    "batches": lambda: TuneReportCallback(["loss"], on="batch_end"),
    "stopped": lambda: TuneReportCallback({"enough": "loss"}, on="train_batch_end"),
}


def train(config):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse", metrics=["mae"])
    callbacks = [CASES[config["case"]]()]
    model.fit(INPUTS, 2 * INPUTS, batch_size=4, epochs=EPOCHS, callbacks=callbacks, verbose=0)


def saved_reports(result):
    frame = result.metrics_dataframe
    return list(frame.training_iteration[frame.checkpoint_dir_name.notna()])


def test_each_dialect_reports_and_saves(fit):
    results = fit(train, {"case": tune.grid_search(list(CASES))}, stop={"enough": 0})
    assert not results.errors
    by_case = dict(zip(CASES, results, strict=True))

    assert {"loss", "mae"} <= by_case["air"].metrics.keys()
    assert saved_reports(by_case["air"]) == [1, 2, 3, 4]
    assert saved_reports(by_case["new"]) == [EPOCHS + 1]
    assert "error" in by_case["new"].metrics
    assert "loss" not in by_case["new"].metrics
    assert saved_reports(by_case["old"]) == [2, 4]
    assert saved_reports(by_case["old positional"]) == [4]
    assert by_case["batches"].metrics["training_iteration"] == 2 * EPOCHS
    assert by_case["batches"].checkpoint is None
    assert by_case["stopped"].metrics["training_iteration"] == 1
    for case, name in (("air", "model.keras"), ("old", "checkpoint")):
        model = keras.models.load_model(os.path.join(by_case[case].checkpoint.path, name))
        assert model.predict(INPUTS, verbose=0).shape == INPUTS.shape


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="checkpoint_on='epoch'"):
        ReportCheckpointCallback("epoch")
    with pytest.raises(ValueError, match="one number for each"):
        TuneReportCheckpointCallback(frequency=[1, 2], on="epoch_end")
