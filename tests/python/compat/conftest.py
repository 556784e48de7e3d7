import functools

import pytest

import tunewright
from tunewright import tune
from tunewright.compat import registry


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "trainables", {})
    monkeypatch.setattr(registry, "environments", {})


@pytest.fixture
def run():
    """`tune.run`, quietly, on 2 logical CPUs. It stores under the default directory."""
    tunewright.init(num_cpus=2)
    return functools.partial(tune.run, verbose=0)


@pytest.fixture
def results(tmp_path):
    """The default directory."""
    return tmp_path / "default_results"


@pytest.fixture
def aliased(script):
    """Runs source, or the file at a `Path`, under `python -m tunewright`."""
    return functools.partial(script, flags=("-m", "tunewright"))
