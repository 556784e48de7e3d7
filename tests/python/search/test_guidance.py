"""What guides a search besides its results: order, defaults, costs and earlier experiments."""

import math
import random
import statistics

import pytest

import tunewright
from tunewright import tune
from tunewright.tune.search import AutoSearch

NAMES = "abcd"
CUBE = {name: tune.uniform(0, 1) for name in NAMES}


def bowl(config, centre=0.8):
    return sum((config[name] - centre) ** 2 for name in NAMES)


def mean_best(space, objective, trials, make_searcher=AutoSearch):
    def best(seed):
        study = tunewright.Study(space, searcher=make_searcher(), seed=seed, num_samples=trials)
        study.optimize(objective, trials)
        return study.best.value

    return statistics.mean(map(best, range(10)))


def test_numbers_in_a_choice_are_used_in_their_order_however_they_are_listed():
    sizes = [64, 2, 512, 16, 4, 256, 8, 128, 32, 1024]

    def distance(config):
        return sum((math.log2(float(value)) - 7) ** 2 for value in config.values())

    ordered = mean_best(dict.fromkeys(NAMES, tune.choice(sizes)), distance, 25)
    assert 4 * ordered < mean_best(dict.fromkeys(NAMES, tune.choice(map(str, sizes))), distance, 25)


def test_an_order_that_means_nothing_does_little_harm():
    effects = random.Random(0).sample(range(8), 8)

    def loss(config):
        return effects[int(config["seed"])] + (config["x"] - 0.5) ** 2

    for options in (range(8), "01234567"):
        space = {"seed": tune.choice(options), "x": tune.uniform(0, 1)}
        assert mean_best(space, loss, 30) < 0.3


@pytest.mark.parametrize("searcher", ["random", "auto", "tpe", "cmaes", "sobol"])
def test_the_defaults_run_first_and_then_the_points(searcher):
    defaults = {"a": 0.1, "b": 0.5, "c": 3, "d": 8, "e": 0.0, "f": None, "g": int, "h": "own"}
    space = {
        "a": tune.loguniform(1e-3, 1, default=0.1),
        "b": tune.quniform(0, 1, 0.25, default=0.5),
        "c": tune.randint(1, 9, default=3),
        "d": tune.qlograndint(4, 64, 4, default=8),
        "e": tune.randn(default=0),
        "f": tune.choice([5, None], default=None),
        "g": tune.choice([float, int], default=int),
        "h": tune.sample_from(lambda: "drawn", default="own"),
    }
    chosen = tune.create_searcher(searcher, points_to_evaluate=[{"c": 7}])
    study = tunewright.Study(space, searcher=chosen)
    assert study.ask().config == defaults
    assert study.ask().config["c"] == 7


def test_a_gain_needs_a_default_for_every_parameter_that_applies():
    def gain(**changes):
        space = {
            "opt": tune.choice(["sgd", "adam"], default="adam"),
            "momentum": tune.uniform(0, 1).when("opt", "sgd"),
            **changes,
        }
        study = tunewright.Study(space)
        study.optimize(lambda config: -config.get("momentum", 0), 12)
        return study.recommendation.gain

    assert gain() > 0
    assert gain(lr=tune.uniform(0, 1)) is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: tune.uniform(0, 1, default=2),
        lambda: tune.randint(0, 5, default=2.5),
        lambda: tune.loguniform(1e-3, 1, default=0),
        lambda: tune.qrandint(0, 64, 8, default=3),
        lambda: tune.choice([1, 2], default=3),
        lambda: tunewright.Study({"x": tune.choice([int, str], default=float)}),
    ],
)
def test_a_default_outside_its_domain_is_refused(make):
    with pytest.raises(ValueError, match="the default"):
        make()


def test_a_default_has_its_domains_type_and_cannot_change_on_a_resume(tmp_path):
    with tunewright.Study({"n": tune.randint(1, 999, default=1e2)}, path=tmp_path) as study:
        assert repr(study.ask().config["n"]) == "100"
    with pytest.raises(ValueError, match="new default for 'n'"):
        tunewright.Study({"n": tune.randint(1, 999, default=5)}, path=tmp_path)


def test_good_defaults_help_and_bad_ones_are_overruled():
    def best_of(trials, objective, searcher=AutoSearch, **default):
        space = dict.fromkeys("abcdefgh", tune.uniform(0, 1, **default))
        return mean_best(space, lambda c: objective(list(c.values())), trials, searcher)

    def two_valleys(x):
        return min(4 * math.dist(x, [0.8] * 8) ** 2, 0.6 + 0.1 * math.dist(x, [0.2] * 8) ** 2)

    def as_point():
        return AutoSearch(points_to_evaluate=[dict.fromkeys("abcdefgh", 0.7)])

    assert best_of(20, two_valleys, default=0.7) < 0.8 * best_of(20, two_valleys, as_point)
    assert best_of(50, lambda x: math.dist(x, [0.8] * 8) ** 2, default=0.0) < 0.02


def cost_of(config):
    return 1000 ** config["size"]


def test_a_cost_budget_ends_the_study_which_prefers_cheap_configs(tmp_path):
    space = {**CUBE, "size": tune.uniform(0, 1)}

    def spend(study, trials):
        study.optimize(lambda config: {"value": bowl(config), "cost": cost_of(config)}, trials)
        return [trial.config for trial in study.trials]

    configs = spend(tunewright.Study(space, cost_budget=400), 1000)
    costs = [cost_of(config) for config in configs]
    assert sum(costs[:-1]) < 400 <= sum(costs)
    assert statistics.median(costs) < 10  # that of a random config is 32
    with tunewright.Study(space, cost_budget=400, path=tmp_path) as first:
        spend(first, 9)
    assert spend(tunewright.Study(space, path=tmp_path), 1000) == configs


def test_each_result_needs_its_cost():
    study = tunewright.Study(CUBE, cost_budget=3, cost_key="hours")
    trial = study.ask()
    for cost in (None, -1, math.nan):
        with pytest.raises(ValueError, match="'hours'"):
            study.tell(trial, 1.0, cost=cost)
    study.tell(trial, 1.0, cost=3)
    with pytest.raises(tunewright.SearchExhaustedError, match="cost budget"):
        study.ask()


def test_a_tuner_ends_at_its_cost_budget_and_goes_on_under_a_higher_one(fit, cli):
    def train(config):
        for _ in range(4):
            tune.report({"loss": bowl(config)})

    limits = {"num_samples": -1, "max_concurrent_trials": 1, "cost_key": "training_iteration"}
    results = fit(train, CUBE, metric="loss", mode="min", cost_budget=10, **limits)
    assert [result.metrics["training_iteration"] for result in results] == [4, 4, 2]

    program = cli.shell_script("""echo 'tunewright: {"loss": 1, "cost": 2}'""")
    words = "run --dir out --metric loss --mode min --max-concurrent 1 --param x=uniform(0,1)"
    cli(*words.split(), "--cost-budget", "5", "--", program)
    assert cli.json("status", "out")["trials"] == 3
    cli("resume", "out", "--cost-budget", "9")
    assert cli.json("status", "out")["trials"] == 5


def test_under_a_time_budget_the_search_starts_in_the_middle(fit):
    def train(config):
        return {"loss": bowl(config)}

    options = {"search_alg": "auto", "num_samples": 2, "time_budget_s": 600}
    assert fit(train, CUBE, metric="loss", mode="min", **options)[0].config == dict.fromkeys(
        NAMES, 0.5
    )


def stored_search(path, objective, space=CUBE):
    with tunewright.Study(space, path=path) as study:
        study.optimize(objective, 40)
    return study


def test_ranks_carry_over_to_other_data_and_a_wider_space(tmp_path):
    stored_search(tmp_path, lambda config: math.log(bowl(config, 0.75) + 0.01) - 100)
    wider = {**CUBE, "new": tune.uniform(0, 1)}

    def objective(config):
        return bowl(config) + 0.05 * config["new"]

    warm = mean_best(wider, objective, 8, lambda: AutoSearch(warm_start=tmp_path))
    assert 3 * warm < mean_best(wider, objective, 8)


def test_an_unrelated_experiment_does_little_harm(tmp_path):
    stored_search(tmp_path, lambda config: bowl(config, 0.1) - 100)
    assert mean_best(CUBE, bowl, 40, lambda: AutoSearch(warm_start=tmp_path)) < 0.005


def test_an_experiment_on_the_same_function_is_continued(tmp_path):
    earlier = stored_search(tmp_path, bowl)
    study = tunewright.Study(CUBE, searcher=AutoSearch(warm_start=tmp_path))
    study.optimize(bowl, 12)
    tried = [trial.config for trial in earlier.trials]
    assert [trial.config in tried for trial in study.trials] == [True] + [False] * 11
    assert study.trials[0].config == earlier.best.config
