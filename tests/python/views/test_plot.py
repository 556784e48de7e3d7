"""Figures, the notebook's table, and the advice at the end of a run."""

import pickle
import sys

import pytest

from tunewright import Study, plot, tune
from tunewright.tune.schedulers import PopulationBasedTraining

VALUES = [5, 3, 11, 1, 9, 7, 2, 10, 8, 4, 6, 12]


def fit(path, trainable, space, verbose=0, stop=None, **options):
    return tune.Tuner(
        trainable,
        param_space=space,
        tune_config=tune.TuneConfig(metric="loss", mode="min", **options),
        run_config=tune.RunConfig(name="run", storage_path=path, verbose=verbose, stop=stop),
    ).fit()


def trace(figure, name):
    (found,) = (each for each in figure.data if each.name == name)
    return found


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    def train(config):
        if config["x"] == 12:
            raise ValueError("<b>too large</b>")
        for step in (1, 0):
            tune.report({"loss": config["x"] + step, "size": abs(config["x"] - 3)})

    space = {
        "x": tune.grid_search(VALUES),
        "tag": tune.sample_from(lambda config: ["<i>even</i>", "odd"][config["x"] % 2]),
    }
    return fit(tmp_path_factory.mktemp("results"), train, space)


@pytest.fixture(scope="module")
def population(tmp_path_factory):
    def climb(config):
        saved = tune.get_checkpoint()
        loss = saved.to_dict()["loss"] if saved else 0
        while True:
            loss -= config["x"]
            tune.report({"loss": loss}, checkpoint=tune.Checkpoint.from_dict({"loss": loss}))

    scheduler = PopulationBasedTraining(
        time_attr="training_iteration",
        perturbation_interval=2,
        quantile_fraction=0.5,
        hyperparam_mutations={"x": lambda: 7.0},
        resample_probability=1,
        synch=True,
    )
    space = {"x": tune.grid_search([1.0, 2.0])}
    path = tmp_path_factory.mktemp("population")
    return fit(path, climb, space, stop={"training_iteration": 4}, scheduler=scheduler)


@pytest.mark.parametrize("view", plot.__all__)
def test_plotly_accepts_every_view(results, population, view):
    experiment = population if view in ("lineage", "schedules") else results
    others = [population] if view.startswith("compar") else []
    assert getattr(plot, view)(experiment, *others).data


def test_history_follows_the_best_in_either_mode(results):
    assert trace(plot.history(results), "best so far").y == (5, 3, 1, 1)
    assert trace(plot.history(results, "size", "max"), "best so far").y == (2, 8, 8)


def test_choices_reach_the_figure(results):
    assert plot.contour(results, x="tag", y="x").layout.xaxis.title.text == "tag"
    assert [axis.label for axis in plot.parallel(results, parameters="x").data[0].dimensions] == [
        "x",
        "loss",
    ]
    assert trace(plot.pareto(results), "on the front").x == (3, 2, 1)


def test_the_best_model_is_traced_through_its_donor(population):
    ancestry = "the best trial's ancestry"
    assert trace(plot.lineage(population), ancestry).y == (1, 1, 0, 0)
    schedule = trace(plot.schedules(population), ancestry)
    assert list(zip(schedule.x, schedule.y, strict=True))[:4] == [(0, 2), (2, 2), (2, 7), (4, 7)]


def test_every_handle_on_an_experiment_gives_the_same_figure(results):
    path = results.experiment_path
    for handle in (path, tune.ExperimentAnalysis(path), pickle.loads(pickle.dumps(results))):
        assert plot.slices(handle) == plot.slices(results)


def test_a_study_is_plotted_while_it_is_open(tmp_path):
    space = {"idle": tune.uniform(0, 1), "x": tune.uniform(0, 1)}
    with Study(space, searcher="random", path=tmp_path) as study:
        assert "There are no trials yet." in plot.importance(study).layout.title.text
        study.optimize(lambda config: config["x"], 30)
        assert plot.importance(study).layout.yaxis.ticktext == ("x", "idle")
    with pytest.raises(ValueError, match="give it a `path`"):
        plot.history(Study(space))


def test_mistakes_are_named(results, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="the metrics are loss, size"):
        plot.history(results, "los")
    with pytest.raises(ValueError, match="'y' is not one of the searched parameters"):
        plot.slices(results, parameters=["y"])
    with pytest.raises(ValueError, match="not the directory of a Tunewright experiment"):
        plot.history(tmp_path)
    with pytest.raises(TypeError, match="Expected results"):
        plot.history(7)
    monkeypatch.setitem(sys.modules, "plotly.graph_objects", None)
    with pytest.raises(ImportError, match=r"tunewright\[plot\]"):
        plot.history(results)


def test_a_notebook_shows_the_best_trials_with_values_as_text(results):
    html = results._repr_html_()
    assert "Trials: 11 completed, 1 failed. These are the best 10." in html
    assert html.index("<td>1</td><td>2</td>") < html.index("<td>2</td><td>1</td>")
    assert html.count("<tr>") == 11
    assert "&lt;i&gt;even&lt;/i&gt;" in html
    assert "<i>" not in html


@pytest.mark.parametrize(
    ("best", "verbose", "is_advised"), [(99, 1, True), (99, 0, False), (12, 1, False)]
)
def test_a_run_ends_with_advice_only_if_there_is_some(tmp_path, capfd, best, verbose, is_advised):
    def train(config):
        return {"loss": abs(config["x"] - best)}

    space = {"x": tune.uniform(0, 24)}
    points = [{"x": x * 7 % 30 * 0.8} for x in range(30)]
    searcher = tune.search.BasicVariantGenerator(points_to_evaluate=points)
    fit(tmp_path, train, space, verbose, search_alg=searcher, num_samples=len(points))
    advice = [line for line in capfd.readouterr().out.splitlines() if line.startswith("Advice")]
    expected = ["Advice: The best values of x sit at the upper end of its range"]
    assert [": ".join(line.split(": ")[:2]) for line in advice] == (expected if is_advised else [])
