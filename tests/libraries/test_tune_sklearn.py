from pathlib import Path

import ConfigSpace
import pytest
import skopt
from tunewright.tune.search.skopt import SkOptSearch

from search.driving import configs_of
from tunewright.tune.search.bohb import TuneBOHB

SCRIPT = Path(__file__).parent / "scripts" / "tune_sklearn_uses.py"


@pytest.mark.parametrize("uses", ["search", "list_of_grids", "searchers", "bohb"])
def test_tune_sklearn_works_under_the_alias(script, uses):
    script(SCRIPT, *uses.split(), flags=("-m", "tunewright"))


@pytest.mark.filterwarnings("ignore:SkOptSearch runs")
def test_skopt_search_takes_the_space_of_an_optimizer():
    dimensions = [(1e-4, 1.0, "log-uniform"), (1, 3), ["a", "b", "c"]]
    searcher = SkOptSearch(skopt.Optimizer(dimensions, random_state=1), ["rate", "depth", "kind"])
    configs = configs_of({}, 12, searcher, lambda config: config["rate"])
    assert {config["depth"] for config in configs} == {1, 2, 3}
    assert {config["kind"] for config in configs} == {"a", "b", "c"}
    assert min(config["rate"] for config in configs) < 1e-3
    with pytest.raises(ValueError, match="base_estimator is not supported"):
        SkOptSearch(skopt.Optimizer(dimensions, "RF"), ["rate", "depth", "kind"])


def test_bohb_takes_a_configuration_space_without_conditions():
    space = ConfigSpace.ConfigurationSpace({"depth": (1, 3), "kind": ["a", "b"], "fixed": 7})
    configs = configs_of({}, 6, TuneBOHB(space, seed=1), lambda config: 0.0)
    assert {tuple(config[key] for key in ("depth", "kind", "fixed")) for config in configs} == {
        (depth, kind, 7) for depth in (1, 2, 3) for kind in "ab"
    }
    space.add(ConfigSpace.EqualsCondition(space["depth"], space["kind"], "a"))
    with pytest.raises(ValueError, match="conditions and forbidden clauses are not supported"):
        TuneBOHB(space)
