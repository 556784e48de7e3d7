"""OptunaSearch against Optuna on its own."""

import copy

import optuna
import pytest

from tunewright import tune
from tunewright.tune.search.optuna import OptunaSearch, param


def define(trial):
    if trial.suggest_categorical("model/kind", ["line", "tree"]) == "tree":
        trial.suggest_int("model/depth", 1, 8)
    trial.suggest_float("x", -5, 5)
    return {"epochs": 2}


def score(x, depth):
    return (x - 2) ** 2 + depth


def test_define_by_run_gives_optunas_own_sequence(fit):
    def objective(trial):
        define(trial)
        return score(trial.params["x"], trial.params.get("model/depth", 0))

    def train(config):
        for _ in range(config["epochs"]):
            tune.report({"val": {"loss": score(config["x"], config["model"].get("depth", 0))}})

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=4))
    study.optimize(objective, n_trials=16)
    searcher = OptunaSearch(define, "val/loss", "min", seed=4)
    results = fit(train, search_alg=searcher, num_samples=16, max_concurrent_trials=1)

    assert [each.metrics["val"]["loss"] for each in results] == [t.value for t in study.trials]
    assert searcher.study.best_params == study.best_params
    assert searcher.study.trials[0].intermediate_values.keys() == {1, 2}


def test_several_objectives(fit):
    searcher = OptunaSearch(
        metric=["cost", "gain"], mode=["min", "max"], sampler=optuna.samplers.NSGAIISampler(seed=0)
    )
    results = fit(
        lambda config: {"cost": config["x"], "gain": 3 * config["x"]},
        {"x": tune.uniform(0, 1)},
        search_alg=searcher,
        num_samples=6,
    )
    assert [direction.name for direction in searcher.study.directions] == ["MINIMIZE", "MAXIMIZE"]
    front = sorted(trial.values for trial in searcher.study.best_trials)
    assert front == sorted([each.config["x"], 3 * each.config["x"]] for each in results)
    assert copy.deepcopy(searcher).suggest("next") == searcher.suggest("next")


@pytest.mark.parametrize(
    "space",
    [
        {"a/x": optuna.distributions.IntDistribution(0, 9, step=3)},
        {"a": {"x": optuna.distributions.IntDistribution(0, 9, step=3)}},
        OptunaSearch.convert_search_space({"a": {"x": tune.qrandint(0, 9, 3)}, "constant": 1}),
        [param.suggest_int("a/x", 0, 9, step=3)],
    ],
    ids=["flat", "nested", "converted", "calls"],
)
def test_optunas_own_spaces_take_evaluated_points(space):
    points = [{"a": {"x": 3}}, {"a": {"x": 6}}]
    searcher = OptunaSearch(space, "loss", "min", points, evaluated_rewards=[0.5, 0.25])
    assert searcher.suggest("next") in [{"a": {"x": x}} for x in (0, 3, 6, 9)]
    assert searcher.study.best_params == {"a/x": 6}
    assert [trial.value for trial in searcher.study.trials] == [0.5, 0.25, None]


def test_a_storage_that_is_ahead_of_the_saved_state_gets_no_trial_twice(tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    searcher = OptunaSearch(define, "loss", "min", storage=storage, study_name="kept", seed=0)
    searcher.suggest("a")
    searcher.save(tmp_path / "state")

    def go_on(each):
        each.on_trial_result("a", {"loss": 1, "training_iteration": 1})
        each.on_trial_complete("a", {"loss": 1})
        configs = [each.suggest("b"), each.suggest("c")]
        each.on_trial_complete("b", {"loss": 2})
        return configs

    configs = go_on(searcher)
    resumed = OptunaSearch()
    resumed.restore(tmp_path / "state")
    assert go_on(resumed) == configs
    resumed.on_trial_complete("c", {"loss": 3})
    assert resumed.suggest("d") not in configs
    stored = optuna.load_study(study_name="kept", storage=storage)
    assert [trial.value for trial in stored.trials] == [1, 2, 3, None]


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="Normal distribution at 'x'"):
        OptunaSearch({"x": tune.randn()})
    with pytest.raises(TypeError, match="instance of an Optuna sampler"):
        OptunaSearch(sampler=optuna.samplers.TPESampler)
    with pytest.raises(ValueError, match="one result for each"):
        OptunaSearch(evaluated_rewards=[1])
    with pytest.raises(TypeError, match="None or a dict"):
        OptunaSearch(lambda trial: 0.5, "loss", "min").suggest("a")
