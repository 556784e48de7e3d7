"""Uses of FLAML, which takes Ray's classes wherever `import ray` works. Arguments name them."""

import sys

import flaml
from ray import tune
from sklearn.datasets import load_wine

OBJECTIVE = {"metric": "loss", "mode": "min"}


def space_of(module):
    return {"x": module.uniform(-4, 4), "size": module.lograndint(1, 32), "k": module.choice("abc")}


def bowl(config):
    return {"loss": (config["x"] - 1) ** 2 + config["size"] / 100}


def without_trials():
    """FLAML runs these itself, and describes them with a subclass of `ExperimentAnalysis`."""
    space = space_of(flaml.tune)
    analysis = flaml.tune.run(bowl, space, num_samples=25, verbose=0, **OBJECTIVE)
    losses = analysis.results_df["loss"]
    assert len(losses) == 25
    assert analysis.best_result["loss"] == bowl(analysis.best_config)["loss"] == losses.min()


def search():
    analysis = flaml.tune.run(
        lambda config: flaml.tune.report(**bowl(config)),
        space_of(flaml.tune),
        num_samples=4,
        use_ray=True,
        low_cost_partial_config={"size": 1},
        resources_per_trial={"cpu": 1},
        verbose=0,
        **OBJECTIVE,
    )
    assert [trial.status for trial in analysis.trials] == ["TERMINATED"] * 4
    assert analysis.trials[0].config["size"] == 1


def searchers():
    for kind in (flaml.CFO, flaml.BlendSearch):
        searcher = kind(low_cost_partial_config={"size": 1})
        settings = tune.TuneConfig(
            search_alg=searcher,
            num_samples=8,
            time_budget_s=600,
            max_concurrent_trials=2,
            **OBJECTIVE,
        )
        results = tune.Tuner(bowl, param_space=space_of(tune), tune_config=settings).fit()
        assert len({result.config["x"] for result in results if not result.error}) > 4
        # If one of its imports from Ray fails, FLAML no longer recognises the domains.
        assert searcher._ls._unordered_cat_hp == {"k": 3}
        assert searcher._time_budget_s == 600


def searcher_with_a_space():
    """BlendSearch builds a second OptunaSearch from its first once it learns the metric."""
    searcher = flaml.BlendSearch(space=space_of(tune))
    assert len(tune.run(bowl, search_alg=searcher, num_samples=6, **OBJECTIVE).trials) == 6


def automl():
    features, labels = load_wine(return_X_y=True)
    for options in ({"starting_points": {"rf": {"n_estimators": 5}}}, {"n_concurrent_trials": 2}):
        model = flaml.AutoML(task="classification", estimator_list=["rf"], max_iter=4, verbose=0)
        model.fit(features, labels, **options)
        assert model.score(features, labels) > 0.8


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
