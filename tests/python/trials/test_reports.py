"""What becomes of reported values and checkpoints."""

import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

from tunewright import tune


def test_p37_values_become_plain_at_the_moment_of_the_call(fit):
    def train(config):
        array, nested = np.array([[1, 2]]), {"inner": {"half": np.float32(0.5)}}
        scalars = {"loss": np.float32(0.25), "count": np.int64(3), "flag": np.bool_(True)}
        tune.report({**scalars, "array": array, "nested": nested, "zero_d": np.array(1.5)})
        array[0, 0] = nested["inner"]["half"] = 9

    (result,) = fit(train, metric="loss", mode="min")
    expected = {
        "loss": 0.25,
        "count": 3,
        "flag": True,
        "array": [[1, 2]],
        "nested": {"inner": {"half": 0.5}},
        "zero_d": 1.5,
    }
    # The text tells NumPy's types from Python's, and 3 from 3.0.
    assert repr({key: result.metrics[key] for key in expected}) == repr(expected)


@pytest.mark.parametrize(
    ("make_result", "key"),
    [
        (lambda: {"loss": np.array([1.0, 2.0])}, "loss"),
        (lambda: {"loss": 1.0, "nested": {"guard": threading.Lock()}}, "guard"),
    ],
)
def test_p37_a_bad_value_raises_at_the_call_and_names_its_key(fit, make_result, key):
    def train(config):
        try:
            tune.report(make_result())
        except (TypeError, ValueError) as error:
            tune.report({"loss": 0.0, "message": str(error)})

    (result,) = fit(train, metric="loss", mode="min")
    assert key in result.metrics["message"]
    assert result.metrics["training_iteration"] == 1


def test_a_checkpoint_is_safe_when_report_returns_and_its_source_is_intact(fit, tmp_path):
    source = tmp_path / "source"

    def train(config):
        source.mkdir()
        for step in ("one", "two"):
            (source / "state").write_text(step)
            tune.report({"step": step}, checkpoint=tune.Checkpoint.from_directory(source))
            assert (source / "state").read_text() == step
        shutil.rmtree(source)

    (result,) = fit(train)
    assert result.error is None
    kept = [
        (Path(checkpoint.path, "state").read_text(), metrics["step"])
        for checkpoint, metrics in result.best_checkpoints
    ]
    assert kept == [("one", "one"), ("two", "two")]
