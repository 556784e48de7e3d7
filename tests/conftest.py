"""Fixtures for the tests that run real trials."""

import signal

import pytest

import tunewright
from command import Command
from scripting import Scripts
from tunewright import tune


def pytest_configure():
    # A shell starts background jobs with SIGINT ignored, which the runs under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_runtime(tmp_path, monkeypatch):
    monkeypatch.setenv("TUNE_RESULT_DIR", str(tmp_path / "default_results"))
    yield
    tunewright.shutdown()


@pytest.fixture
def experiment(tmp_path):
    """The directory of the experiment that `fit` runs."""
    return tmp_path / "run"


@pytest.fixture
def fit(experiment):
    """Runs a `Tuner` quietly on 2 logical CPUs, unless the test has called `init`.

    Keywords go to `RunConfig` if it has such a field, and otherwise to `TuneConfig`.
    """

    def run(trainable, space=None, **options):
        tunewright.init(num_cpus=2, ignore_reinit_error=True)
        options = {
            "name": experiment.name,
            "storage_path": experiment.parent,
            "verbose": 0,
        } | options
        fields = tune.RunConfig.__dataclass_fields__
        return tune.Tuner(
            trainable,
            param_space=space,
            tune_config=tune.TuneConfig(**{k: v for k, v in options.items() if k not in fields}),
            run_config=tune.RunConfig(**{k: v for k, v in options.items() if k in fields}),
        ).fit()

    return run


@pytest.fixture
def script(tmp_path):
    """Runs Python source as a user's script; see `Scripts`."""
    scripts = Scripts(tmp_path)
    yield scripts
    scripts.close()


@pytest.fixture
def cli(script):
    """The `tunewright` program; see `Command`."""
    return Command(script)
