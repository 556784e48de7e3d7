"""What holds for both OptunaSearch and HyperOptSearch."""

import copy
import functools
import math

import hyperopt
import numpy as np
import optuna
import pytest

from tunewright import tune
from tunewright.tune.search import ConcurrencyLimiter
from tunewright.tune.search.hyperopt import HyperOptSearch
from tunewright.tune.search.optuna import OptunaSearch

LINE = {"x": tune.uniform(-5, 5)}
EVERY_KIND = {
    "plain": tune.uniform(1, 2),
    "log": tune.loguniform(1e-4, 1e-1),
    "tenths": tune.quniform(0.1, 0.3, 0.1),
    "log_steps": tune.qloguniform(2, 8, 2),
    "whole": tune.randint(-1, 2),
    "log_whole": tune.lograndint(1, 4),
    "threes": tune.qrandint(1, 10, 3),
    "log_twos": tune.qlograndint(1, 7, 2),
    "single": tune.randint(4, 5),
    "alike": tune.choice([1, True, "1", None]),
    "net": {"layers": [8, tune.choice([[1, 2], math.tanh])], "pair": (tune.randint(0, 1), "b")},
    "optimiser": tune.choice([{"name": "sgd", "momentum": tune.uniform(0, 1)}, {"name": "adam"}]),
    "constant": [1, 2],
}


@pytest.fixture(params=["optuna", "hyperopt"])
def make(request):
    if request.param == "optuna":
        return functools.partial(OptunaSearch, seed=1)
    return functools.partial(HyperOptSearch, random_state_seed=1, n_initial_points=10)


def loss_of(config):
    return {"loss": (config["x"] - 2) ** 2}


def drive(searcher, count, objective=loss_of, first=0):
    configs = []
    for number in range(first, first + count):
        configs.append(searcher.suggest(str(number)))
        searcher.on_trial_complete(str(number), objective(configs[-1]))
    return configs


def learnt(searcher):
    """The losses that the library has been told, in order."""
    if isinstance(searcher, OptunaSearch):
        return [trial.value for trial in searcher.study.trials if trial.state.name == "COMPLETE"]
    return [loss for loss in searcher.trials.losses() if loss is not None]


def test_every_domain_gives_exactly_its_values(make):
    configs = drive(make(EVERY_KIND, "loss", "min"), 60, lambda config: {"loss": config["plain"]})

    def values(key):
        return {config[key] for config in configs}

    assert all(1 <= x <= 2 and type(x) is float for x in values("plain"))
    assert 1e-4 <= min(values("log")) < 1e-3 < 1e-2 < max(values("log")) <= 1e-1
    assert values("tenths") == {0.1, 0.2, 0.3}
    assert values("log_steps") == {2, 4, 6, 8}
    assert values("whole") == {-1, 0, 1}
    assert values("log_whole") == {1, 2, 3}
    assert values("threes") == {3, 6, 9}
    assert values("log_twos") == {2, 4, 6}
    assert values("single") == {4}
    assert {type(config[key]) for config in configs for key in ("whole", "threes")} == {int}
    assert {repr(config["alike"]) for config in configs} == {"1", "True", "'1'", "None"}
    assert {str(config["net"]) for config in configs} == {
        str({"layers": [8, last], "pair": (0, "b")}) for last in ([1, 2], math.tanh)
    }
    assert {len(config["optimiser"]) for config in configs} == {1, 2}
    assert configs[0]["constant"] == [1, 2]


def test_given_points_come_first_and_every_config_can_be_learnt(make):
    point = {"alike": True, "optimiser": {"name": "sgd", "momentum": 0.25}, "threes": 6}
    searcher = make(EVERY_KIND, "loss", "min", points_to_evaluate=[point])
    configs = drive(searcher, 8, lambda config: {"loss": 0})
    assert repr({key: configs[0][key] for key in point}) == repr(point)

    other = make(EVERY_KIND, "loss", "min")
    for loss, config in enumerate(configs):
        other.add_evaluated_point(config, loss)
    with pytest.warns(UserWarning, match="does not learn"):
        other.add_evaluated_point({"plain": 1.5}, 0)
    assert learnt(other) == list(range(8))


@pytest.mark.parametrize(("mode", "sign"), [("min", 1), ("max", -1)])
def test_it_suggests_what_the_library_does_on_its_own_in_either_direction(make, mode, sign):
    searcher = make(LINE, "loss", mode)
    configs = drive(searcher, 60, lambda config: {"loss": sign * loss_of(config)["loss"]})
    expected = []

    def objective(x):
        expected.append({"x": x})
        return loss_of(expected[-1])["loss"]

    if isinstance(searcher, OptunaSearch):
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=1))
        study.optimize(lambda trial: objective(trial.suggest_float("x", -5, 5)), n_trials=60)
    else:
        tpe = functools.partial(hyperopt.tpe.suggest, n_startup_jobs=10)
        space, generator = hyperopt.hp.uniform("x", -5, 5), np.random.default_rng(1)
        hyperopt.fmin(objective, space, tpe, 60, rstate=generator, verbose=False)
    assert configs == expected


def test_a_copy_and_a_saved_state_go_on_alike(make, tmp_path):
    searcher = make(LINE, "loss", "min")
    drive(searcher, 12)
    running = searcher.suggest("running")
    searcher.save_to_dir(tmp_path)
    restored = make()
    restored.restore_from_dir(tmp_path)

    def go_on(each):
        each.on_trial_complete("running", loss_of(running))
        return drive(each, 4, first=12), learnt(each)

    twin = copy.deepcopy(searcher)
    assert go_on(restored) == go_on(twin) == go_on(searcher)
    assert len(learnt(restored)) == 17


def test_a_resumed_run_suggests_what_an_unbroken_one_does(make, fit, experiment):
    options = {"metric": "loss", "mode": "min", "max_concurrent_trials": 1}
    fit(loss_of, LINE, search_alg=make(), num_samples=12, **options)
    results = tune.Tuner.restore(experiment, loss_of, num_samples=16).fit()
    assert [result.config for result in results] == drive(make(LINE, "loss", "min"), 16)


def test_a_wider_space_keeps_what_was_learnt(make, fit, experiment):
    fit(loss_of, LINE, search_alg=make(), num_samples=4, metric="loss", mode="min")
    wider = {"x": tune.uniform(-50, 50)}
    results = tune.Tuner.restore(experiment, loss_of, param_space=wider, num_samples=8).fit()

    searcher = make()
    searcher.restore_from_dir(experiment)
    assert sorted(learnt(searcher)) == sorted(result.metrics["loss"] for result in results)
    assert max(abs(result.config["x"]) for result in results) > 5


def test_trials_without_a_score_are_not_learnt(make, fit):
    def train(config):
        assert config["kind"] != "fails"
        return {"loss": {"good": 1.0, "nan": math.nan}[config["kind"]]}

    kinds = ["good", "fails", "nan"]
    searcher = make(points_to_evaluate=[{"kind": kind} for kind in kinds])
    limited = ConcurrencyLimiter(searcher, 2)
    space = {"kind": tune.choice(kinds)}
    results = fit(train, space, search_alg=limited, num_samples=3, metric="loss", mode="min")
    assert [result.config["kind"] for result in results] == kinds
    assert learnt(searcher) == [1.0]


@pytest.mark.parametrize(("name", "cls"), [("Optuna", OptunaSearch), ("hyperopt", HyperOptSearch)])
def test_names(fit, name, cls):
    made = [tune.create_searcher(name, space=LINE, metric="loss", mode="min", seed=3, other=1)]
    made.append(tune.create_searcher(name, space=LINE, metric="loss", mode="min", seed=3))
    assert type(made[0]) is cls
    assert drive(made[0], 2) == drive(made[1], 2)
    results = fit(loss_of, {**LINE, "c": 1}, search_alg=name, metric="loss", mode="min")
    assert results[0].config.keys() == {"x", "c"}


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ({"a": {"x": tune.grid_search([1])}}, {}, "grid_search at 'a/x'"),
        ({"x": tune.choice([tune.sample_from(bool)])}, {}, "sample_from at 'x/0'"),
        ({"a": tune.choice([1]), "x": tune.uniform(0, 1).when("a", 1)}, {}, "when"),
        (LINE, {"mode": None}, "needs a metric and a mode"),
    ],
)
def test_what_cannot_be_searched_is_refused(make, fit, space, options, message):
    with pytest.raises(ValueError, match=message):
        fit(loss_of, space, search_alg=make(), **{"metric": "loss", "mode": "min"} | options)


def test_two_spaces_and_a_foreign_point_are_refused(make, fit):
    with pytest.raises(ValueError, match="one place"):
        fit(loss_of, LINE, search_alg=make(LINE, "loss", "min"))
    searcher = make(None, "loss", "min", points_to_evaluate=[{"x": "c"}])
    with pytest.raises(ValueError, match=r"'c'.*'x'"):
        fit(loss_of, {"x": tune.choice("ab")}, search_alg=searcher)
