"""MXNet needs an old NumPy, so it runs in an environment of its own."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from scripting import DEADLINE_S


@pytest.fixture
def mxnet_python():
    python = os.environ.get("TUNEWRIGHT_MXNET_PYTHON")
    assert python, "set TUNEWRIGHT_MXNET_PYTHON to a Python that has requirements/mxnet.txt"
    return python


def test_a_script_of_2021_runs_unchanged(mxnet_python, script):
    source = Path(__file__).with_name("mxnet_2021.py")
    done = subprocess.run(
        [mxnet_python, "-m", "tunewright", source, script.folder],
        env=script.environment,
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    summary = json.loads(done.stdout.splitlines()[-1])
    assert len(summary["epochs"]) == 8
    assert min(summary["epochs"]) == 2
    assert max(summary["epochs"]) == 8
    assert summary["best_lr"] >= 1e-2
    assert summary["saved_epoch"] % 2 == 0
    assert summary["reloaded"] == summary["reported"] > 0.8
    assert any("hidden" in line and "mean_accuracy" in line for line in done.stdout.splitlines())
    assert not script.survivors()
