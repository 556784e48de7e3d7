"""Bad input names its cause before any trial starts, and leaves no process."""

import threading

import psutil
import pytest

import tunewright
from tunewright import tune
from tunewright.tune.schedulers import ASHAScheduler


def train(config):
    return 1


def needing(**resources):
    return tune.with_resources(train, resources)


def holding_a_lock():
    guard = threading.Lock()
    return lambda config: guard.locked()


CASES = {
    "reversed bounds": (lambda fit: fit(train, {"x": tune.uniform(2, 1)}), r"2.*1"),
    "unknown mode": (lambda fit: fit(train, mode="maximum"), "'maximum'"),
    "misspelt argument": (lambda fit: fit(train, num_sample=3), "num_sample"),
    "misspelt run argument": (lambda fit: tune.run(train, num_sample=3), "num_sample"),
    "misspelt init argument": (lambda fit: tunewright.init(num_cpu=3), "num_cpu"),
    "unknown scheduler": (lambda fit: fit(train, scheduler="hyperbnd"), "hyperbnd"),
    "unknown searcher": (lambda fit: fit(train, search_alg="tep"), "tep"),
    "no objective": (lambda fit: fit(train, scheduler=ASHAScheduler()), "metric"),
    "negative samples": (lambda fit: fit(train, num_samples=-2), "num_samples"),
    "no checkpoints": (lambda fit: tune.CheckpointConfig(num_to_keep=0), "num_to_keep"),
    "space is a list": (lambda fit: fit(train, [1]), "dict"),
    "stop is a number": (lambda fit: fit(train, stop=5), "stop"),
    "callback class": (lambda fit: fit(train, callbacks=[tune.Callback]), "instances"),
    "not callable": (lambda fit: fit(5), "function or a class"),
    "cannot be pickled": (lambda fit: fit(holding_a_lock()), r"guard.*lock"),
    "config cannot be pickled": (lambda fit: fit(train, {"x": threading.Lock()}), "lock"),
    "p1 cpus": (lambda fit: fit(needing(cpu=4)), r"4 CPU.*2 CPU"),
    "p1 gpu": (lambda fit: fit(needing(gpu=1)), "1 GPU"),
    "p1 custom": (lambda fit: fit(needing(cpu=1, tpu=1)), "tpu"),
}


@pytest.mark.parametrize("case", CASES)
def test_bad_input_is_refused(case, fit, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    call, cause = CASES[case]
    before = set(psutil.Process().children())
    with pytest.raises((ValueError, TypeError), match=cause):
        call(fit)
    assert not list(tmp_path.rglob("params.json"))
    assert set(psutil.Process().children()) <= before
