"""Ray Tune's searchers that a built-in one serves."""

import warnings
from types import SimpleNamespace

import pytest
from tunewright.tune.search.bayesopt import BayesOptSearch
from tunewright.tune.search.hebo import HEBOSearch
from tunewright.tune.search.skopt import SkOptSearch
from tunewright.tune.search.zoopt import ZOOptSearch

from search.driving import configs_of
from tunewright import tune

pytestmark = pytest.mark.filterwarnings("ignore:.* runs Tunewright's")
LINE = {"x": tune.uniform(-5, 5)}


def loss_of(config):
    return (config["x"] - 2) ** 2


@pytest.mark.parametrize(
    ("name", "served_by"), [("bayesopt", "gp"), ("hebo", "gp"), ("skopt", "gp"), ("zoopt", "tpe")]
)
def test_it_warns_once_and_the_results_name_what_ran(fit, name, served_by):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = fit(loss_of, LINE, search_alg=name, mode="min", num_samples=2)
    (warning,) = (str(each.message) for each in caught)
    assert f"runs Tunewright's {served_by.upper()}Search" in warning
    assert (results.searcher["name"], len(results)) == (served_by, 2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: BayesOptSearch({"x": (-5, 5)}, utility_kwargs={"kind": "ucb", "kappa": 2.5}),
        lambda: SkOptSearch(space={"x": (-5.0, 5.0)}, seed=1),
        lambda: HEBOSearch(HEBOSearch.convert_search_space(LINE), random_state_seed=1),
        lambda: ZOOptSearch(budget=40, dim_dict={"x": (1, [-5, 5], 1e-4)}, seed=1),
    ],
)
def test_it_closes_in_on_the_minimum_of_its_librarys_space(make):
    losses = sorted(map(loss_of, configs_of({}, 40, make(), loss_of)))
    assert losses[9] < 0.25  # a tenth of the range, which random search gives 4 trials


def test_bounds_are_included_and_flat_keys_nest():
    space = {"net/depth": (1, 3), "rate": (1e-4, 1.0, "log-uniform"), "act": ["relu", "tanh"]}
    searcher = SkOptSearch(space=space, points_to_evaluate=[[2, 0.5, "tanh"]], seed=1)
    configs = configs_of({"fixed": 1}, 12, searcher, lambda config: 0.0)
    assert configs[0] == {"fixed": 1, "net": {"depth": 2}, "rate": 0.5, "act": "tanh"}
    assert {config["net"]["depth"] for config in configs} == {1, 2, 3}
    assert min(config["rate"] for config in configs) < 1e-3


def test_points_with_rewards_are_learnt_from_and_do_not_run():
    points = [{"x": x / 2} for x in range(-10, 10) if x != 4]
    rewards = list(map(loss_of, points))
    searcher = HEBOSearch(points_to_evaluate=points, evaluated_rewards=rewards, random_state_seed=1)
    assert min(map(loss_of, configs_of(LINE, 4, searcher, loss_of))) < 0.05


@pytest.mark.parametrize(
    ("make", "limit"),
    [(lambda: ZOOptSearch(parallel_num=2), 2), (lambda: HEBOSearch(max_concurrent=3), 3)],
)
def test_its_limit_on_live_trials_holds(make, limit):
    searcher = make()
    searcher.set_search_properties("loss", "min", LINE)
    assert sum(searcher.suggest(str(number)) is not None for number in range(5)) == limit


@pytest.mark.parametrize(
    ("make", "argument"),
    [
        (lambda: BayesOptSearch(utility_kwargs={"kappa": 10}), "kappa=10 in utility_kwargs"),
        (lambda: BayesOptSearch(utility_kwargs={"kind": "poi"}), "kind='poi' in utility_kwargs"),
        (lambda: BayesOptSearch(repeat_float_precision=1), "repeat_float_precision"),
        (lambda: HEBOSearch(model_name="rf"), "model_name"),
        (lambda: ZOOptSearch(server_num=2), "server_num"),
        (lambda: ZOOptSearch(budget=3), "a budget below num_samples"),
    ],
)
def test_an_argument_that_cannot_be_honoured_is_refused(make, argument):
    with pytest.raises(ValueError, match=f"{argument} is not supported"):
        configs_of(LINE, 5, make(), loss_of)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SkOptSearch(optimizer="gp"), "must be a skopt.Optimizer"),
        (lambda: HEBOSearch(space=[{"name": "x"}]), "space must be a dict"),
        (lambda: BayesOptSearch(space=[(0, 1)]), "space must be a dict"),
        (lambda: ZOOptSearch(dim_dict=[(1, [0, 1], 0.1)]), "dim_dict must be a dict"),
        (lambda: BayesOptSearch(random_search_steps=-1), "cannot be negative"),
        (lambda: HEBOSearch(max_concurrent=-1), "is negative"),
    ],
)
def test_a_malformed_argument_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_each_type_of_hebos_parameters():
    types = {
        "int": ({"lb": 1, "ub": 2}, {1, 2}),
        "pow_int": ({"lb": 2, "ub": 3}, {2, 3}),
        "step_int": ({"lb": 1, "ub": 7, "step": 3}, {1, 4, 7}),
        "int_exponent": ({"lb": 4, "ub": 16, "base": 2}, {4, 8, 16}),
        "cat": ({"categories": ["a", "b"]}, {"a", "b"}),
        "bool": ({}, {False, True}),
    }
    listed = [{"name": kind, "type": kind, **fields} for kind, (fields, _) in types.items()]
    searcher = HEBOSearch(SimpleNamespace(para_config=listed), random_state_seed=1, rand_sample=20)
    configs = configs_of({}, 20, searcher, lambda config: 0.0)
    for kind, (_, values) in types.items():
        assert {config[kind] for config in configs} == values
