"""Every reader names the same best trial and the same front, on awkward experiments."""

import csv
import io
import json
import re
import warnings
from dataclasses import dataclass, field
from math import inf, nan

import pytest

from tunewright import plot, tune
from tunewright.tune.schedulers import ASHAScheduler
from tunewright.tune.search import BasicVariantGenerator, Repeater

FAIL = "fail"


@dataclass
class Case:
    """Trial n reports each (loss, cost) of `trials[n]`, and raises at FAIL."""

    trials: list
    ranking: list
    front: list
    value: float
    caveat: str = ""
    repeat: int = 1
    options: dict = field(default_factory=dict)


CASES = {
    "ties": Case([[(2, 0)], [(1, 1)], [(1, 1)], [(1, 2)]], [1, 2, 3, 0], [0, 1, 2], 1),
    "not finite": Case(
        [[(nan, 0)], [(-inf, 0)], [(0, 0), (nan, 0)], [(inf, 0)], [(4, 1)], [(3, -inf)], []],
        ranking=[5, 4],
        front=[4],
        value=3,
    ),
    "constraints": Case(
        [[(1, 9)], [(2, 1), (2, 9)], [(4, 1)], [(3, 9), (3, 2)], [(0, nan)]],
        ranking=[3, 2],
        front=[2, 3],
        value=3,
        options={"result_constraints": ["cost <= 5"]},
    ),
    "failed": Case([[(2, 1)], [(1, 0), FAIL], [FAIL]], [1, 0], [0], 1, " (failed)"),
    "repeats": Case(
        [[(1, 1)], [(9, 1)], [(4, 1)], [(3, 1)], [(0, 1), FAIL], [(6, 0)]],
        ranking=[3, 2, 0, 1, 5],
        front=[3, 5],
        value=3.5,
        caveat=" (mean of 2 repeats)",
        repeat=2,
    ),
    "constrained repeats": Case(
        [[(1, 1)], [(1, 11)], [(2, 6)], [(3, 2)]],
        ranking=[2, 3],
        front=[2],
        value=2.5,
        caveat=" (mean of 2 repeats)",
        repeat=2,
        options={"result_constraints": ["cost <= 5"]},
    ),
    "stopped early": Case(
        [[(3, 5), (2, 5)], [(9, 0), (0, 0)], [(2, 6), (1, 6)]],
        ranking=[2, 0, 1],
        front=[0, 2],
        value=1,
        options={"scheduler": ASHAScheduler(max_t=2, reduction_factor=2)},
    ),
}


@pytest.fixture(params=CASES.values(), ids=CASES)
def case(request):
    return request.param


@pytest.fixture
def results(case, experiment, capfd):
    trials, repeat = case.trials, case.repeat

    def train(config):
        for step in trials[config["x"] * repeat + config.get("__trial_index__", 0)]:
            if step == "fail":
                raise ValueError("it broke")
            tune.report({"loss": step[0], "cost": step[1]})

    configs = len(trials) // repeat
    searcher = BasicVariantGenerator(points_to_evaluate=[{"x": x} for x in range(configs)])
    tuning = tune.TuneConfig(
        metric="loss",
        mode="min",
        num_samples=len(trials),
        max_concurrent_trials=1,
        search_alg=Repeater(searcher, repeat) if repeat > 1 else searcher,
        **case.options,
    )
    running = tune.RunConfig(name=experiment.name, storage_path=experiment.parent, verbose=1)
    space = {"x": tune.randint(0, configs)}
    return tune.Tuner(train, param_space=space, tune_config=tuning, run_config=running).fit()


def marked(figure, name):
    return sorted(n for trace in figure.data if trace.name == name for n in trace.customdata)


def recorded_answers(cli, experiment):
    """What the dashboard's page is told, by endpoint, for the run's own objective."""
    page = cli("report", experiment.parent, "-o", "-").stdout
    answers = json.loads(re.search(r'id="answers">(.*?)</script>', page)[1])
    return {name: answer for name, query, answer in answers if set(query) <= {"experiment"}}


def test_all_readers_agree(case, results, experiment, cli, capfd):
    console = capfd.readouterr().out
    analysis = tune.ExperimentAnalysis(experiment)
    names = [str(trial) for trial in analysis.trials]
    paths = [trial.path for trial in analysis.trials]
    reporter = tune.CLIReporter(metric="loss", mode="min")
    reporter.report(analysis.trials, done=True)
    reported = capfd.readouterr().out
    status = cli("status", experiment).stdout
    page = recorded_answers(cli, experiment)
    has_failed = "failed" in case.caveat
    star = "best (failed)" if has_failed else "best"

    def named_best(text):
        name, value, caveat = re.search(r"Best:? +(\w+), loss=(\S+)(.*) with", text).groups()
        assert (float(value), caveat) == (case.value, case.caveat)
        return names.index(name)

    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        from_python = {
            "ResultGrid": paths.index(results.get_best_result().path),
            "best_trial": names.index(str(analysis.best_trial)),
            "get_best_logdir": paths.index(analysis.get_best_logdir()),
        }
    assert ["it broke" in str(each.message) for each in warned] == [True] * 3 * has_failed
    best = {
        **from_python,
        "console": named_best(console),
        "CLIReporter": named_best(reported),
        "status": named_best(status),
        "status --json": cli.json("status", experiment)["best"]["number"],
        "best": cli.json("best", experiment)["number"],
        "simulate": cli.json("simulate", experiment, "--workers", "3")["simulated"]["best"][
            "number"
        ],
        "overview": page["summary"]["best"]["number"],
        "history": marked(plot.history(results), star)[0],
    }
    assert best == dict.fromkeys(best, case.ranking[0])
    assert (page["summary"]["best"]["outcome"] == "failed") == has_failed
    assert page["experiments"]["experiments"][0]["best"] == f"loss {case.value}{case.caveat}"
    (line,) = (trace for trace in plot.history(results).data if trace.name == "best so far")
    assert line.y[-1] == case.value

    def table_order(text):
        return [names.index(name) for name in re.findall(r"^(\w+) +[A-Z]{5,} ", text, re.M)]

    ids = [trial.trial_id for trial in analysis.trials]
    orders = {
        "console": table_order(console),
        "CLIReporter": table_order(reported),
        "notebook": [
            ids.index(each) for each in re.findall(r"<tr><td>(\w+)", results._repr_html_())
        ],
        "leaderboard": [row["number"] for row in page["summary"]["leaderboard"]["rows"]],
    }
    assert {name: order[: len(case.ranking)] for name, order in orders.items()} == dict.fromkeys(
        orders, case.ranking
    )
    assert page["ranking"]["trials"] == case.ranking

    front = results.get_pareto_front(["loss", "cost"], ["min", "min"])
    assert [paths.index(result.path) for result in front] == case.front
    assert marked(plot.pareto(results), "on the front") == case.front
    alone = [paths.index(result.path) for result in results.get_pareto_front()]
    assert sorted(each["number"] for each in cli.json("best", experiment, "--pareto")) == alone


@pytest.mark.parametrize("case", [CASES["stopped early"]], ids=["asha"])
def test_tables_and_exports_tell_stopped_early_from_completed(results, experiment, cli, capfd):
    expected = ["completed", "stopped early", "completed"]
    console = capfd.readouterr().out
    analysis = tune.ExperimentAnalysis(experiment)
    tune.CLIReporter().report(analysis.trials, done=True)
    for text in (console, capfd.readouterr().out, cli("trials", experiment).stdout):
        rows = sorted(line for line in text.splitlines() if re.match(r"\w+ +TERMINATED", line))
        assert [row.split("  ")[-1] for row in rows] == expected
    assert list(results.get_dataframe()["trial/outcome"]) == expected
    assert list(analysis.results_df["trial/outcome"]) == expected
    assert [trial["outcome"] for trial in cli.json("trials", experiment)] == expected
    rows = csv.reader(io.StringIO(cli("export", experiment).stdout))
    assert [row[-1] for row in rows] == ["trial/outcome", *expected]
    assert "3 TERMINATED; 1 stopped early" in cli("status", experiment).stdout
