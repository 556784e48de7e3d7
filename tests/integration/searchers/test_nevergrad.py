import functools

import nevergrad as ng
import pytest

from search.driving import configs_of
from search.flat_searchers import *  # noqa: F403
from search.flat_searchers import LINE, distance
from tunewright import tune
from tunewright.tune.search.nevergrad import NevergradSearch

SCALAR = ng.p.Scalar(lower=-5, upper=5)


@pytest.fixture
def make():
    return functools.partial(NevergradSearch, ng.optimizers.OnePlusOne, seed=1)


@pytest.mark.parametrize(("mode", "sign"), [("min", 1), ("max", -1)])
def test_it_closes_in_on_the_optimum_and_a_seed_repeats_that(make, mode, sign):
    def search(searcher):
        return configs_of(LINE, 60, searcher, lambda config: sign * distance(config), mode=mode)

    configs = search(searcher := make())
    assert max(map(distance, configs[-5:])) < 0.2
    assert searcher.optimizer.num_tell == 60
    assert search(make()) == configs


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"space": ng.p.Dict(x=SCALAR.copy())},
        lambda: {"space": {"x": SCALAR.copy()}},
        lambda: {"space": ng.p.Instrumentation(x=SCALAR.copy())},
        lambda: {"space": NevergradSearch.convert_search_space(LINE)},
        lambda: {"optimizer": ng.optimizers.OnePlusOne(ng.p.Dict(x=SCALAR.copy()))},
        lambda: {"optimizer": ng.optimizers.OnePlusOne(1), "space": ["x"]},
        lambda: {"optimizer": ng.optimizers.NGOpt, "space": LINE},
    ],
)
def test_each_form_of_space_and_optimizer(options):
    searcher = NevergradSearch(points_to_evaluate=[{"x": 1.0}], **options())
    configs = configs_of({"fixed": 3}, 6, searcher, distance)
    assert configs[0] == {"fixed": 3, "x": pytest.approx(1.0)}
    assert len({config["x"] for config in configs}) > 2
    assert searcher.optimizer.num_tell == 6


def test_parameters_need_names():
    with pytest.raises(ValueError, match="needs names for its parameters"):
        NevergradSearch(ng.optimizers.OnePlusOne(2))


@pytest.mark.parametrize("name", ["NGOpt", "NelderMead", "ChainCMAPowell"])
def test_a_sequential_optimizer_runs_on_several_slots_and_resumes(fit, experiment, name):
    searcher = NevergradSearch(ng.optimizers.registry[name], points_to_evaluate=[{"x": 1.0}])
    fit(distance, LINE, search_alg=searcher, mode="min", num_samples=6)
    results = tune.Tuner.restore(str(experiment), distance, num_samples=10).fit()
    assert (len(results), results.errors) == (10, [])
    assert len({result.config["x"] for result in results}) > 5
