import functools
import importlib.metadata
import statistics
from pathlib import Path

import pytest
from ax.service.ax_client import AxClient, ObjectiveProperties

from search.driving import configs_of
from search.flat_searchers import *  # noqa: F403
from search.flat_searchers import LINE, distance
from tunewright import tune
from tunewright.tune.search.ax import AxSearch


@pytest.fixture
def make():
    return functools.partial(AxSearch, random_seed=1)


def test_its_model_climbs_within_the_constraints(make, fit):
    def train(config):
        return {"score": config["x"] + 2 * config["y"], "size": config["y"]}

    searcher = make(parameter_constraints=["x + y <= 1.0"], outcome_constraints=["size <= 0.5"])
    space = {"x": tune.uniform(0, 1), "y": tune.uniform(0, 1)}
    results = fit(train, space, search_alg=searcher, metric="score", mode="max", num_samples=7)
    assert all(result.config["x"] + result.config["y"] <= 1 + 1e-6 for result in results)
    scores = [result.metrics["score"] for result in results]
    assert min(scores[5:]) > statistics.mean(scores[:5])  # the first five are Sobol points
    told = searcher.client.get_trials_data_frame()
    assert list(told["size"]) == pytest.approx([result.config["y"] for result in results])


def test_a_client_brings_its_space_and_objective(fit):
    client = AxClient(random_seed=1)
    client.create_experiment(
        parameters=AxSearch.convert_search_space({**LINE, "data": {"name": "toy"}}),
        objectives={"gain": ObjectiveProperties(minimize=False)},
    )
    searcher = AxSearch(ax_client=client, points_to_evaluate=[{"x": 2.0, "data": {"name": "toy"}}])
    results = fit(lambda config: {"gain": -distance(config)}, search_alg=searcher, num_samples=3)
    assert results.get_best_result().config == {"x": 2.0, "data": {"name": "toy"}}
    assert [trial.status.name for trial in client.experiment.trials.values()] == ["COMPLETED"] * 3
    with pytest.raises(ValueError, match="contradict the objective of ax_client"):
        AxSearch(ax_client=client, mode="min")


def test_it_ends_with_a_finite_space(make):
    configs = configs_of({"x": tune.choice([1, 2, 3])}, 5, make(), distance)
    assert {config["x"] for config in configs} == {1, 2, 3}


def test_rays_example_runs_unedited(script):
    example = importlib.metadata.distribution("ray").locate_file("ray/tune/examples/ax_example.py")
    script(Path(example), "--smoke-test", flags=("-m", "tunewright"))
    trials = tune.ExperimentAnalysis(script.folder / "ax").trials
    assert [trial.status for trial in trials] == ["TERMINATED"] * 10
