"""HyperOptSearch against Hyperopt on its own."""

import hyperopt
import numpy as np
import pytest
from hyperopt import hp

from tunewright import tune
from tunewright.tune.search.hyperopt import HyperOptSearch

SPACE = {
    "model": hp.choice("kind", [{"kind": "tree", "depth": hp.uniformint("depth", 1, 8)}, {}]),
    "x": hp.normal("position", 0, 3),
    "act": hp.choice("act", ["relu", "tanh"]),
    "epochs": 2,
}


def loss_of(config):
    return (config["x"] - 2) ** 2 + config["model"].get("depth", 0)


def test_a_conditional_space_gives_hyperopts_own_sequence(fit):
    trials = hyperopt.Trials()
    generator = np.random.default_rng(7)
    hyperopt.fmin(loss_of, SPACE, hyperopt.tpe.suggest, 26, trials=trials, rstate=generator)
    searcher = HyperOptSearch(SPACE, mode="min", random_state_seed=7)
    results = fit(loss_of, search_alg=searcher, num_samples=26, max_concurrent_trials=1)

    assert [result.metrics["_metric"] for result in results] == trials.losses()
    assert searcher.trials.argmin == trials.argmin


def test_points_by_value_by_label_and_by_index():
    points = [{"model": {"kind": "tree", "depth": 3}, "act": "tanh"}, {"position": 1.5, "act": 1}]
    searcher = HyperOptSearch(SPACE, "loss", "min", points)
    first, second = searcher.suggest("a"), searcher.suggest("b")
    assert (first["model"], first["act"]) == ({"kind": "tree", "depth": 3}, "tanh")
    assert (second["x"], second["act"]) == (1.5, "tanh")


def test_a_converted_space_with_normal_domains():
    space = HyperOptSearch.convert_search_space({"a": {"x": tune.qrandn(100, 4, 2)}, "constant": 1})
    searcher = HyperOptSearch(space, "loss", "min", random_state_seed=0)
    drawn = [searcher.suggest(str(number))["a"]["x"] for number in range(20)]
    assert all(x % 2 == 0 for x in drawn)
    assert 96 < np.mean(drawn) < 104


def test_the_oldest_arguments():
    searcher = HyperOptSearch(SPACE, max_concurrent=1, reward_attr="gain")
    assert searcher.suggest("a") is not None
    assert searcher.suggest("b") is None
    searcher.on_trial_complete("a", {"gain": 3})
    assert searcher.trials.losses() == [-3]
    assert searcher.suggest("b") is not None


def test_several_objectives_are_refused(fit):
    with pytest.raises(ValueError, match="NSGA2Search"):
        fit(loss_of, search_alg=HyperOptSearch(SPACE, ["a", "b"], ["min", "max"]))
