"""The helpers that libraries import together with Ray Tune."""

import threading
from pathlib import Path

import pytest
from tunewright.tune.utils.log import Verbosity
from tunewright.util.annotations import Deprecated, DeveloperAPI, PublicAPI

import tunewright
from tunewright.tune import utils


def test_flat_keys_lead_back_to_the_nested_values():
    config = {"net": {"sizes": [8, 16], "act": "relu"}, "lr": 0.1}
    assert utils.unflatten_dict(utils.flatten_dict(config, "."), ".") == config
    assert utils.unflatten_list_dict(utils.flatten_dict(config, flatten_list=True)) == config
    assert utils.unflattened_lookup("net/sizes/1", config) == 16
    assert utils.unflattened_lookup("lr/x", config, default=None) is None
    with pytest.raises(KeyError, match="net/depth"):
        utils.unflattened_lookup("net/depth", config)
    with pytest.raises(TypeError, match="'a/b' lies below 'a'"):
        utils.unflatten_dict({"a": 1, "a/b": 2})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"allow_new_subkey_list": ["opt"]}, {"type": "adam", "momentum": 1, "beta": 2}),
        ({"override_all_if_type_changes": ["opt"]}, {"type": "adam", "beta": 2}),
        ({"override_all_key_list": ["opt"]}, {"type": "adam", "beta": 2}),
    ],
)
def test_deep_update_merges_or_replaces(options, expected):
    changes = {"opt": {"type": "adam", "beta": 2}}
    with pytest.raises(ValueError, match="beta"):
        utils.deep_update({"opt": {"type": "sgd"}}, changes)
    original = {"opt": {"type": "sgd", "momentum": 1}}
    assert utils.deep_update(original, changes, **options) == {"opt": expected}


def test_diagnose_serialization_names_what_cannot_be_pickled():
    lock, rate = threading.Lock(), 0.1
    assert utils.diagnose_serialization(lambda config: rate) is True
    assert utils.diagnose_serialization(lambda config: (lock, rate)) == {"lock"}


@pytest.mark.parametrize(("attempts", "succeeds"), [(2, False), (3, True)])
def test_retry_fn_calls_as_often_as_it_may(attempts, succeeds):
    divisors = [1, 0, 0]
    outcome = utils.retry_fn(lambda: 1 / divisors.pop(), [ZeroDivisionError], attempts, 0)
    assert outcome is succeeds


def test_warn_if_slow_logs_past_its_threshold(caplog):
    for threshold in (-1, 3600):
        with utils.warn_if_slow(f"limit {threshold}", threshold):
            pass
    assert [message.split(" took")[0] for message in caplog.messages] == ["limit -1"]


def test_annotations_leave_what_they_mark_working():
    assert PublicAPI(len) is PublicAPI(stability="beta")(len) is DeveloperAPI(len) is len

    @Deprecated(message="Use New.", warning=True)
    class Old:
        def __init__(self, size):
            self.size = size

    with pytest.warns(DeprecationWarning, match="Old is deprecated. Use New."):
        assert Old(3).size == 3


def test_what_a_trial_logs_on_rays_logger_is_in_its_stderr(run):
    def chatty(config):
        tunewright.logger.info("loaded %d batches", 12)
        tunewright.logger.debug("hidden")

    (trial,) = run(chatty, log_to_file=True, verbose=Verbosity.V0_MINIMAL).trials
    (line,) = Path(trial.path, "stderr").read_text().splitlines()
    assert line.endswith("INFO loaded 12 batches")
