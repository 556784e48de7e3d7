"""The built-in searchers as users call them, without trial processes."""

import collections
import copy
import math
import pickle
import random

import numpy as np
import pytest

from search.driving import configs_of
from tunewright import Study, tune
from tunewright.tune import search

CLASSES = {
    "random": search.BasicVariantGenerator,
    "sobol": search.SobolSearch,
    "tpe": search.TPESearch,
    "gp": search.GPSearch,
    "cmaes": search.CMAESSearch,
    "nsga2": search.NSGA2Search,
    "bohb": search.TuneBOHB,
    "cqr": search.CQRSearch,
    "auto": search.AutoSearch,
}
EVERY_SEARCHER = pytest.mark.parametrize("name", CLASSES)
SPACE = {"x": tune.uniform(0, 1), "n": tune.randint(0, 9), "c": tune.choice("abc")}


def loss(config):
    return (config["x"] - 0.3) ** 2 + config["n"] / 100 + (config["c"] == "a")


def tried(space, searcher, objective, count, **options):
    with Study(space, searcher=searcher, **options) as study:
        study.optimize(objective, count, catch=MemoryError)
    return [trial.config for trial in study.trials]


@EVERY_SEARCHER
def test_a_name_stands_for_its_class(name):
    assert type(tune.create_searcher(name.upper(), metric="m", foreign=1)) is CLASSES[name]
    assert tried(SPACE, name, loss, 14) == tried(SPACE, CLASSES[name](), loss, 14)


@EVERY_SEARCHER
def test_p42_a_seed_repeats_also_across_a_reopening(name, tmp_path):
    states = random.getstate(), np.random.get_state()[1].tolist()
    straight = tried(SPACE, name, loss, 30, seed=5)
    assert tried(SPACE, CLASSES[name](random_state=5), loss, 30) == straight
    tried(SPACE, name, loss, 15, seed=5, path=tmp_path)
    assert tried(SPACE, name, loss, 15, seed=5, path=tmp_path) == straight
    assert tried(SPACE, name, loss, 3, seed=6) != straight[:3]
    assert (random.getstate(), np.random.get_state()[1].tolist()) == states


@EVERY_SEARCHER
def test_p43_values_come_back_as_they_were_given(name):
    options = [(1, 2), None, collections.Counter]
    space = {
        "n": tune.qrandint(1, 10, 3),
        "f": tune.quniform(0, 0.9, 0.1),
        "c": tune.choice(options),
    }
    study = Study(space, searcher=name)
    study.optimize(lambda config: config["n"] + config["f"] + options.index(config["c"]), 400)
    configs = [trial.config for trial in study.trials]
    assert {repr(config["n"]) for config in configs} == {"3", "6", "9"}
    assert {config["f"] for config in configs} == {tenths / 10 for tenths in range(10)}
    assert {config["c"] for config in configs} == set(options)
    assert study.best.config == {"n": 3, "f": 0.0, "c": (1, 2)}


def test_p43_random_integers_are_equally_likely():
    configs = tried({"n": tune.qrandint(1, 10, 3)}, "random", lambda config: 0.0, 3000)
    assert all(900 < n < 1100 for n in collections.Counter(c["n"] for c in configs).values())


@EVERY_SEARCHER
def test_points_to_evaluate_come_first_and_may_be_partial(name):
    points = [{"x": 0.5, "n": 2, "c": "b"}, {"x": 7.0}]
    configs = tried(SPACE, CLASSES[name](points_to_evaluate=points), loss, 3)
    assert (configs[0], configs[1]["x"]) == (points[0], 7.0)
    assert 0 <= configs[2]["x"] < 1


@pytest.mark.parametrize("name", ["tpe", "gp", "cmaes"])
def test_p36_odd_values_do_not_break_a_model(name):
    def objective(config):
        x, y = config["x"], config["y"]
        return math.nan if x > 0.8 else math.inf if y > 0.8 else (x - 0.3) ** 2 + (y - 0.3) ** 2

    study = Study({"x": tune.uniform(0, 1), "y": tune.uniform(0, 1)}, searcher=name)
    for value in (math.nan, math.inf):
        study.tell(study.ask(), value)
    study.optimize(objective, 60)
    assert study.best.value < 0.005
    study.tell(study.ask(), -math.inf)
    study.optimize(objective, 10)
    assert 0 <= study.best.value < 0.005  # as in every ranking, a finite value comes first
    assert all(0 <= value <= 1 for trial in study.trials for value in trial.config.values())


@pytest.mark.parametrize("name", ["tpe", "gp"])
def test_p41_failures_steer_the_search(name):
    def objective(config):
        if config["x"] > 0.7:
            raise MemoryError
        return -config["x"]

    space = {"x": tune.uniform(0, 1)}
    runs = [[c["x"] for c in tried(space, name, objective, 100, seed=seed)] for seed in range(10)]
    assert np.mean([x > 0.7 for run in runs for x in run[50:]]) < 0.5
    assert np.mean([max(x for x in run if x <= 0.7) for run in runs]) > 0.65


@pytest.mark.parametrize("name", ["tpe", "gp"])
def test_p41_lost_trials_do_not_steer_it(name):
    def share_beyond(end):
        study = Study({"x": tune.uniform(0, 1)}, searcher=name)
        for _ in range(50):
            trial = study.ask()
            x = trial.config["x"]
            end(study, trial) if x > 0.7 else study.tell(trial, -x)
        return np.mean([trial.config["x"] > 0.7 for trial in study.trials[20:]])

    assert share_beyond(Study.abandon) > share_beyond(Study.fail)


CONDITIONAL = {
    "opt": tune.choice(["sgd", "adam"]),
    "momentum": tune.uniform(0, 1).when("opt", "sgd"),
    "a": tune.uniform(0, 1),
    "b": tune.uniform(0, 1),
}


@pytest.mark.parametrize("constraint", ["a < b", lambda config: config["a"] < config["b"]])
@pytest.mark.parametrize("name", [n for n in CLASSES if n != "cmaes"])
def test_p44_one_declaration_serves_every_searcher(name, constraint):
    configs = tried(CONDITIONAL, name, lambda c: c["b"] - c["a"], 25, constraints=constraint)
    assert len(configs) == 25
    assert {(c["opt"], "momentum" in c) for c in configs} == {("sgd", True), ("adam", False)}
    assert all(config["a"] < config["b"] for config in configs)


@pytest.mark.parametrize("name", ["random", "tpe", "gp"])
def test_p44_an_impossible_constraint_is_an_error(name):
    with pytest.raises(ValueError, match="constraints"):
        Study(CONDITIONAL, searcher=name, constraints=["a < b", "b < a"]).ask()


@pytest.mark.parametrize(
    ("space", "name", "options", "advice"),
    [
        (CONDITIONAL, "cmaes", {}, "'tpe'"),
        (SPACE, "cmaes", {"mode": ["min", "max"]}, "'nsga2'"),
        (SPACE, "bohb", {"mode": ["min", "max"]}, "'nsga2'"),
        (SPACE, "gp", {"mode": ["min"] * 9}, "'nsga2'"),
        ({"a": tune.grid_search([1, 2])}, "tpe", {}, "random search"),
        (SPACE, "tpee", {}, "tpe"),
    ],
)
def test_p44_a_refusal_names_a_searcher_that_can(space, name, options, advice, tmp_path):
    with pytest.raises(ValueError, match=advice):
        Study(space, searcher=name, path=tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("name", ["random", "tpe", "gp", "nsga2", "auto"])
def test_p45_the_pareto_front_is_that_of_brute_force(name):
    study = Study(SPACE, ["max", "min"], name)
    study.optimize(lambda config: (config["x"] - config["n"], config["x"] + loss(config)), 25)
    points = [(-trial.values[0], trial.values[1]) for trial in study.trials]
    unbeaten = [
        number
        for number, own in enumerate(points)
        if not any(other != own and other[0] <= own[0] and other[1] <= own[1] for other in points)
    ]
    assert [trial.number for trial in study.pareto_front] == unbeaten
    with pytest.raises(ValueError, match="Pareto front"):
        _ = study.best


def test_a_warm_start_takes_paths_results_and_pairs(tmp_path):
    line = {"x": tune.uniform(0, 1)}

    def distance(config):
        return abs(config["x"] - 0.3)

    earlier = tried(line, "sobol", distance, 40, path=tmp_path)
    pairs = [(config, distance(config)) for config in earlier]
    from_folder = search.GPSearch()
    from_folder.restore_from_dir(str(tmp_path))
    by_points = search.GPSearch()
    for config, value in pairs:
        by_points.add_evaluated_point(config, value)
    sources = (tmp_path, tune.ExperimentAnalysis(tmp_path), [*pairs, ({"x": 9.0}, -1.0)])
    for searcher in (from_folder, by_points, *(search.GPSearch(warm_start=s) for s in sources)):
        assert distance(tried(line, searcher, distance, 1)[0]) < 0.02
    assert distance(tried(line, "gp", distance, 1)[0]) > 0.02
    with pytest.raises(TypeError, match="warm_start"):
        search.GPSearch(warm_start=3)


def test_a_warm_start_that_teaches_nothing_is_not_silent(tmp_path):
    tried(SPACE, "random", loss, 3, path=tmp_path, metric="accuracy")
    with pytest.warns(UserWarning, match="none of the 3 trials"):
        Study(SPACE, searcher=search.TPESearch(warm_start=tmp_path))
    with pytest.warns(UserWarning, match="none of the 1 trials"):
        Study(SPACE, searcher=search.TPESearch(warm_start=[({"y": 1}, 0.5)]))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))])
@pytest.mark.parametrize("name", ["tpe", "gp", "cmaes"])
def test_a_searcher_is_driven_by_hand_and_copied(name, duplicate):
    def drive(searcher, numbers):
        configs = []
        for number in numbers:
            configs.append(searcher.suggest(str(number)))
            searcher.on_trial_complete(str(number), {"loss": loss(configs[-1])})
        return configs

    searcher = CLASSES[name](SPACE, "loss", "min", seed=0)
    drive(searcher, range(14))
    assert drive(duplicate(searcher), range(14, 18)) == drive(searcher, range(14, 18))


def test_bad_options_are_named_at_construction():
    with pytest.raises(ValueError, match="no_such_option"):
        search.TPESearch(no_such_option=1)
    with pytest.raises(ValueError, match="max_concurrent"):
        search.ConcurrencyLimiter(search.TPESearch(), 0)
    with pytest.raises(ValueError, match="repeat"):
        search.Repeater(search.TPESearch(), 0)


@pytest.mark.parametrize(("limit", "by_position"), [(None, 0), (2, 1)])
def test_a_subclass_gets_the_trials_id_by_keyword_unless_it_is_wrapped(limit, by_position):
    class Either(tune.search.Searcher):
        def suggest(self, trial_id):
            return {}

        def on_trial_complete(self, *arguments, **keywords):
            calls.append(len(arguments))

    class OwnName(Either):
        def on_trial_complete(self, name, result, error):
            calls.append(name)

    class OnlyKeywords(Either):
        def on_trial_complete(self, **keywords):
            calls.append(keywords["trial_id"])

    calls = []
    for kind in (Either, OwnName, OnlyKeywords):
        configs_of({}, 1, kind(), max_concurrent_trials=limit)
    assert calls == [by_position, "id0", "id0"]
