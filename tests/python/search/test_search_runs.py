"""Searchers over real trials."""

import sqlite3
import time
from pathlib import Path

import pytest

import tunewright
from tunewright import tune
from tunewright.tune.schedulers import ASHAScheduler, PopulationBasedTraining
from tunewright.tune.search import (
    BasicVariantGenerator,
    ConcurrencyLimiter,
    GPSearch,
    Repeater,
    Searcher,
    TPESearch,
)

LINE = {"x": tune.uniform(0, 1)}
LOSS = {"metric": "loss", "mode": "min", "reuse_actors": True}


def distance(config):
    return {"loss": abs(config["x"] - 0.3)}


def values_of(results, key="x"):
    assert not results.errors
    return [result.config[key] for result in results]


def test_p11_a_finished_experiment_is_extended_once(fit, experiment):
    options = {"scheduler": ASHAScheduler(), "max_concurrent_trials": 1, **LOSS}
    first = values_of(fit(distance, LINE, search_alg=TPESearch(seed=1), num_samples=10, **options))
    second = tune.Tuner.restore(experiment, distance, num_samples=15).fit()
    third = tune.Tuner.restore(experiment, distance, num_samples=15).fit()
    straight = fit(
        distance, LINE, search_alg=TPESearch(seed=1), num_samples=15, name="straight", **options
    )
    assert values_of(second) == values_of(straight)
    assert values_of(second)[:10] == first
    assert len(set(values_of(second))) == 15
    assert [result.metrics for result in third] == [result.metrics for result in second]


def test_p12_a_wider_space_is_taken_and_a_flipped_direction_refused(fit, experiment):
    def train(config):
        return {"loss": config["lr"] + (config["act"] == "tanh")}

    def stored():
        with sqlite3.connect(experiment / ".tunewright" / "store.db") as connection:
            return list(connection.iterdump())

    narrow = {"act": tune.choice(["relu", "tanh"]), "lr": tune.loguniform(1e-3, 0.1)}
    wide = {"act": tune.choice(["gelu", "relu", "tanh"]), "lr": tune.loguniform(1e-4, 0.1)}
    searching = {"search_alg": TPESearch(seed=0), "max_concurrent_trials": 1, **LOSS}
    before = [result.config for result in fit(train, narrow, num_samples=20, **searching)]
    results = tune.Tuner.restore(experiment, train, param_space=wide, num_samples=60).fit()
    assert [result.config for result in results][:20] == before
    assert "gelu" in values_of(results, "act")
    assert min(values_of(results, "lr")) < 1e-3
    assert values_of(results, "act")[20:30].count("tanh") <= 1

    unchanged = stored()
    with pytest.raises(ValueError, match=r"min.*max"):
        tune.run(
            train,
            name=experiment.name,
            storage_path=experiment.parent,
            config=wide,
            search_alg="tpe",
            metric="loss",
            mode="max",
            resume=True,
        )
    assert stored() == unchanged


def test_p20_five_thousand_trials_with_tpe_hold_no_more_files(script):
    output = script(
        """
        import os, resource, tunewright
        from tunewright import tune

        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
        tunewright.init(num_cpus=8)
        files = []

        def count_files(config):
            files.append(len(os.listdir("/proc/self/fd")))
            return 0

        results = tune.Tuner(
            lambda config: config["x"] ** 2,
            param_space={"x": tune.uniform(-1, 1), "probe": tune.sample_from(count_files)},
            tune_config=tune.TuneConfig("min", None, "tpe", num_samples=5000, reuse_actors=True),
            run_config=tune.RunConfig(verbose=0),
        ).fit()
        print(results.num_terminated, max(files[-1000:]) - max(files[1000:2000]))
        """
    )
    terminated, growth = map(int, output.stdout.split())
    assert terminated == 5000
    assert growth <= 8


@pytest.mark.parametrize("name", ["tpe", "gp"])
def test_p40_a_finite_space_is_tried_once(fit, capfd, name):
    tunewright.init(num_cpus=4)
    space = {"x": tune.choice([0.1, 0.2, 0.3]), "n": tune.randint(0, 4)}
    results = fit(distance, space, search_alg=name, num_samples=50, **LOSS)
    assert (
        len({(result.config["x"], result.config["n"]) for result in results}) == len(results) == 12
    )
    assert "exhausted" in "".join(capfd.readouterr())
    repeating = tune.create_searcher(name, allow_repeats=True)
    assert len(fit(distance, space, search_alg=repeating, num_samples=20, **LOSS)) == 20


def test_p40_suggestions_allow_for_running_trials(fit):
    def slow(config):
        time.sleep(0.05)
        return distance(config)

    tunewright.init(num_cpus=8)
    tried = values_of(fit(slow, LINE, search_alg=GPSearch(seed=0), num_samples=30, **LOSS))
    assert len(set(tried)) == len(tried) == 30
    assert min(abs(x - 0.3) for x in tried) < 0.02


@pytest.mark.parametrize("name", ["random", "sobol", "tpe", "gp", "cmaes", "nsga2", "cqr", "auto"])
def test_p42_a_resumed_run_suggests_what_a_straight_one_does(fit, experiment, name):
    searcher = tune.create_searcher(name, random_state=3)
    fit(distance, LINE, search_alg=searcher, num_samples=15, max_concurrent_trials=1, **LOSS)
    resumed = tune.Tuner.restore(experiment, distance, num_samples=30).fit()
    straight = tunewright.Study(LINE, searcher=name, seed=3, metric="loss", num_samples=30)
    straight.optimize(distance, 30)
    assert values_of(resumed) == [trial.config["x"] for trial in straight.trials]


def test_p42_random_search_repeats_at_any_concurrency_from_its_recorded_seed(fit):
    tunewright.init(num_cpus=8)
    first = fit(distance, LINE, num_samples=30, **LOSS)
    searcher = BasicVariantGenerator(random_state=first.seed, max_concurrent=1)
    again = fit(distance, LINE, search_alg=searcher, num_samples=30, name="again", **LOSS)
    assert values_of(again) == values_of(first)


def test_auto_records_its_choice(fit):
    searcher = fit(distance, LINE, search_alg="auto", num_samples=2, **LOSS).searcher
    assert (searcher["name"], searcher["chosen"]) == ("auto", "gp")


def test_p43_and_p44_a_trial_gets_its_objects_and_meets_the_constraints(fit):
    def train(config):
        assert config["kind"] in ((1, 2), None, Path)
        assert ("momentum" in config) == (config["opt"] == "sgd")
        return {"loss": config["b"] - config["a"] + (config["kind"] is not Path)}

    space = {
        "kind": tune.choice([(1, 2), None, Path]),
        "opt": tune.choice(["sgd", "adam"]),
        "momentum": tune.uniform(0, 1).when("opt", "sgd"),
        "a": tune.uniform(0, 1),
        "b": tune.uniform(0, 1),
    }
    results = fit(train, space, search_alg="tpe", num_samples=20, constraints=["a < b"], **LOSS)
    assert results.num_terminated == 20
    assert all(result.config["a"] < result.config["b"] for result in results)
    assert results.get_best_result().config["kind"] is Path


@pytest.mark.parametrize("metrics", [["accuracy", "latency"], ["latency", "accuracy"]])
def test_p45_two_objectives_with_pruning_on_one(fit, metrics):
    def train(config):
        for step in range(1, 10):
            yield {"accuracy": config["x"] * step, "latency": config["x"] + config["y"]}

    results = fit(
        train,
        {**LINE, "y": tune.uniform(0, 1)},
        metric=metrics,
        mode=[{"accuracy": "max", "latency": "min"}[name] for name in metrics],
        search_alg=TPESearch(seed=0),
        scheduler=ASHAScheduler(metric="accuracy", mode="max", reduction_factor=2),
        num_samples=30,
        max_concurrent_trials=1,
        reuse_actors=True,
    )
    completed = [result.metrics for result in results if result.metrics["training_iteration"] == 9]
    assert 1 < len(completed) < 30
    assert results[0].metrics_dataframe[metrics].count().tolist() == [9, 9]
    losses = {own["trial_id"]: (-own["accuracy"], own["latency"]) for own in completed}
    unbeaten = [
        trial_id
        for trial_id, own in losses.items()
        if not any(o != own and o[0] <= own[0] and o[1] <= own[1] for o in losses.values())
    ]
    assert [result.metrics["trial_id"] for result in results.get_pareto_front()] == unbeaten
    with pytest.raises(ValueError, match="objectives"):
        results.get_best_result()


def test_a_second_experiment_starts_warm(fit):
    earlier = fit(distance, LINE, search_alg="sobol", num_samples=30, **LOSS)
    searcher = GPSearch(warm_start=earlier, seed=0)
    assert values_of(fit(distance, LINE, search_alg=searcher, name="warm", **LOSS)) == [
        pytest.approx(0.3, abs=0.03)
    ]


def test_pbt_refuses_a_searcher_that_learns(fit):
    scheduler = PopulationBasedTraining(hyperparam_mutations=LINE)
    with pytest.raises(ValueError, match="search"):
        fit(distance, LINE, search_alg="tpe", scheduler=scheduler, **LOSS)


class Counting(Searcher):
    """Suggests x = 0, 1, 2 and so on, each with the number of results that it has heard of."""

    def __init__(self, last=99):
        self.last = last
        self.calls = []

    def suggest(self, trial_id):
        number = self.calls.count("suggest")
        if number > self.last:
            return Searcher.FINISHED
        self.calls.append("suggest")
        return {"x": number, "net": {"heard": len(self.calls) - number - 1}}

    def on_trial_complete(self, trial_id, result=None, error=False):
        self.calls.append("error" if error else round(result["loss"], 6))


class SavedCounting(Counting):
    def get_state(self):
        return {"calls": self.calls}

    def set_state(self, state):
        self.calls = state["calls"]


def test_a_users_searcher_hears_of_every_end_and_may_finish(fit):
    def train(config):
        return {"loss": config["net"]["scale"] / config["x"]}

    searcher = Counting(last=2)
    space = {"net": {"scale": 6}}
    fit(train, space, search_alg=searcher, num_samples=-1, max_concurrent_trials=1, **LOSS)
    assert searcher.calls == ["suggest", "error", "suggest", 6, "suggest", 3]


@pytest.mark.parametrize("kind", [Counting, SavedCounting])
def test_a_users_searcher_goes_on_after_a_restore(fit, experiment, kind):
    fit(distance, search_alg=ConcurrencyLimiter(kind(), 1), num_samples=3, **LOSS)
    results = tune.Tuner.restore(experiment, distance, num_samples=5).fit()
    assert [result.config for result in results] == [
        {"x": x, "net": {"heard": x}} for x in range(5)
    ]


class Marking(TPESearch):
    def suggest(self, trial_id):
        return {**super().suggest(trial_id), "marked": True}


def test_an_override_of_a_built_in_searcher_takes_effect_across_a_restore(fit, experiment):
    options = {"max_concurrent_trials": 1, **LOSS}
    fit(distance, LINE, search_alg=Marking(seed=2), num_samples=12, **options)
    results = tune.Tuner.restore(experiment, distance, num_samples=16).fit()
    plain = fit(
        distance, LINE, search_alg=TPESearch(seed=2), num_samples=16, name="plain", **options
    )
    assert values_of(results, "marked") == [True] * 16
    assert values_of(results) == values_of(plain)


def test_a_batch_ends_before_the_next_is_suggested(fit):
    tunewright.init(num_cpus=4)
    limiter = ConcurrencyLimiter(Counting(), 2, batch=True)
    results = fit(distance, search_alg=limiter, num_samples=6, **LOSS)
    assert [result.config["net"]["heard"] for result in results] == [0, 0, 2, 2, 4, 4]
    with pytest.raises(ValueError, match="contradicts"):
        fit(distance, search_alg=limiter, max_concurrent_trials=3, **LOSS)


def test_a_repeater_tells_the_mean(fit):
    def train(config):
        return {"loss": 10 * config["x"] + config["__trial_index__"]}

    repeater = Repeater(Counting(), repeat=3)
    results = fit(train, search_alg=repeater, num_samples=6, max_concurrent_trials=1, **LOSS)
    assert values_of(results) == [0, 0, 0, 1, 1, 1]
    assert repeater.searcher.calls == ["suggest", 1, "suggest", 11]
