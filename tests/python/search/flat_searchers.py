"""What holds for AxSearch and NevergradSearch. Their tests import these, and define `make`."""

import math

import pytest

from search.driving import configs_of
from tunewright import tune

LINE = {"x": tune.uniform(-5, 5)}
EVERY_KIND = {
    "log": tune.loguniform(1e-4, 1e-1),
    "steps": tune.quniform(0, 1, 0.5),
    "whole": tune.randint(-1, 2),
    "single": tune.randint(4, 5),
    "net": {"layers": [8, tune.choice([[1, 2], math.tanh])], "width": tune.choice([64, 16, 32])},
    "constant": {"empty": None},
}


def distance(config):
    return abs(config["x"] - 2)


def test_each_kind_of_domain_gives_its_own_values(make):
    net = {"layers": [8, math.tanh], "width": 16}
    point = {"log": 0.01, "steps": 0.5, "whole": 0, "single": 4, "net": net}
    configs = configs_of(EVERY_KIND, 5, make(points_to_evaluate=[point]), lambda config: 1.0)
    first = configs[0]
    assert first == {**point, "log": pytest.approx(0.01), "constant": {"empty": None}}
    assert len({config["log"] for config in configs}) > 2
    for config in configs:
        assert 1e-4 <= config["log"] <= 1e-1
        assert (config["steps"] % 0.5, config["single"], type(config["whole"])) == (0, 4, int)
        assert config["whole"] in (-1, 0, 1)
        assert config["net"]["layers"] in ([8, [1, 2]], [8, math.tanh])


def test_a_run_survives_failures_and_resumes(make, fit, experiment):
    def train(config):
        if config["x"] == pytest.approx(-4):
            raise RuntimeError("diverged")
        return {"loss": math.nan if config["x"] == pytest.approx(4) else distance(config)}

    searcher = make(points_to_evaluate=[{"x": -4.0}, {"x": 4.0}])
    fit(train, LINE, search_alg=searcher, metric="loss", mode="min", num_samples=3)
    results = tune.Tuner.restore(str(experiment), train, num_samples=5).fit()
    assert results.num_errors == 1
    assert len({result.config["x"] for result in results}) == 5
    assert results.searcher["name"] == type(searcher).__name__


@pytest.mark.parametrize(
    ("space", "points", "message"),
    [
        ({"x": tune.randn()}, [], "cannot search a Normal distribution at 'x'"),
        ({"x": tune.grid_search([1, 2])}, [], "cannot search grid_search"),
        ({"x": tune.choice([1, tune.uniform(0, 1)])}, [], "domains inside the options of 'x'"),
        (LINE, [{"x": 9}], "9 is outside the bounds of 'x'"),
        (LINE, [{"y": 1}], "no value for 'x'"),
        ({"x": 1}, [], "needs a space"),
    ],
)
def test_what_cannot_be_searched_is_refused(make, space, points, message):
    with pytest.raises(ValueError, match=message):
        configs_of(space, 1, make(points_to_evaluate=points), distance)


def test_a_used_searcher_keeps_its_space(make):
    searcher = make()
    first, second = (configs_of(LINE, 2, searcher, distance) for _ in range(2))
    assert first != second
    with pytest.raises(ValueError, match="has searched another space"):
        configs_of({"x": tune.uniform(0, 1)}, 1, searcher, distance)
