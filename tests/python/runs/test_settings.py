"""A setting takes effect or draws a warning, in real runs from Python and from the command line."""

import argparse
import dataclasses
import functools
import sys
import warnings

import pytest
import scipy.stats

from tunewright import Study, tune
from tunewright.tune import schedulers, search, stopper
from tunewright.tune.schedulers.pbt import explore
from tunewright.tune.schedulers.resource_changing_scheduler import DistributeResources

LOSS = {"metric": "loss", "mode": "min"}
RUN = ("run", "--dir", "out", "--cpus", "2")
LINE = {"x": tune.uniform(0, 1)}


def steps(config):
    for _ in range(3):
        tune.report({"loss": config["x"], "note": "text"})


class Ramp(tune.Trainable):
    def step(self):
        return {"loss": self.config["x"] / (self.iteration + 1)}

    def save_checkpoint(self, directory):
        return {}

    def load_checkpoint(self, saved):
        pass

    def reset_config(self, config):
        return True


class WatchedHyperBand(schedulers.HyperBandScheduler):
    def on_trial_result(self, controller, trial, result):
        return super().on_trial_result(controller, trial, result)


@pytest.mark.parametrize(
    ("kind", "searcher"), [(schedulers.HyperBandScheduler, None), (WatchedHyperBand, "gp")]
)
def test_hyperband_cuts_when_stop_ends_the_survivors(fit, kind, searcher):
    options = {"search_alg": searcher, "stop": {"training_iteration": 9}, "reuse_actors": True}
    results = fit(Ramp, LINE, num_samples=17, scheduler=kind(max_t=9), **options, **LOSS)
    lengths = sorted(result.metrics["training_iteration"] for result in results)
    assert lengths == [1] * 6 + [3] * 5 + [9] * 6


@pytest.mark.parametrize("rule", [tune.randint(1, 9), lambda: 4])
@pytest.mark.parametrize("clamp", [False, True])
def test_pbt_rounds_perturbed_integers(rule, clamp):
    def perturbed(value, factor):
        return explore({"n": value}, {"n": rule}, 0, perturbation_factors=[factor], clamp=clamp)[
            "n"
        ]

    assert (perturbed(3, 1.2), perturbed(1, 0.8), perturbed(7, 0.8)) == (4, 1, 6)


def test_a_wrapped_scheduler_without_its_time_warns_once(fit, capsys):
    asha = schedulers.ASHAScheduler(time_attr="epoch")
    scheduler = schedulers.ResourceChangingScheduler(asha, None)
    fit(steps, LINE, num_samples=2, scheduler=scheduler, **LOSS)
    (line,) = capsys.readouterr().err.splitlines()
    assert "time_attr 'epoch'" in line


def test_stop_conditions_that_cannot_be_met(fit, capsys):
    fit(steps, LINE, stop={"note": 1, "config/y": 1, "loss": float("nan"), "config/x": 2})
    lines = capsys.readouterr().err.splitlines()
    assert [line.split("'")[1] for line in lines] == ["note", "config/y", "loss"]


def test_a_trial_that_reports_nothing(fit, capsys):
    fit(lambda config: None, num_samples=2, **LOSS)
    (line,) = capsys.readouterr().err.splitlines()
    assert "no trial has reported the metric 'loss'" in line


def test_a_metric_without_a_mode_is_remembered(fit):
    results = fit(steps, {"x": tune.grid_search([2, 1])}, metric="loss")
    with pytest.raises(ValueError, match="No mode is known for 'loss'"):
        results.get_best_result()
    assert results.get_best_result(mode="min").config == {"x": 1}


class WatchedPlateau(stopper.ExperimentPlateauStopper):
    def stop_all(self):
        return super().stop_all()


@pytest.mark.parametrize("kind", [stopper.ExperimentPlateauStopper, WatchedPlateau])
def test_a_plateau_has_the_runs_mode_by_default(fit, kind):
    space = {"x": tune.grid_search([0, 1, 0, 2, 3, 4, 5])}
    options = {"metric": "x", "mode": "max", "max_concurrent_trials": 1}
    results = fit(lambda config: config, space, stop=[kind("x", top=3)], **options)
    assert results.num_terminated == 7
    results = fit(lambda config: config, space, stop=kind("x", top=3, mode="min"), **options)
    assert len(results) == 3


def test_misnamed_hooks(fit):
    class Scheduler(schedulers.FIFOScheduler):
        def on_result(self, controller, trial, result):
            return self.STOP

    class Stopper(tune.Stopper):
        def should_stop(self, trial_id, result):
            return True

    with pytest.warns(UserWarning, match="has no effect") as caught:
        fit(steps, LINE, scheduler=Scheduler(), stop=Stopper())
    assert [str(each.message).split()[0] for each in caught] == ["Scheduler", "Stopper"]


def test_a_wrapped_limit_on_concurrency_holds(fit):
    class Peak(tune.Callback):
        value = 0

        def on_trial_start(self, trials, **info):
            self.value = max(self.value, sum(not trial.is_finished() for trial in trials))

    peak, inner = Peak(), search.BasicVariantGenerator(max_concurrent=1)
    results = fit(
        steps,
        {"x": tune.grid_search([1, 2])},
        search_alg=search.Repeater(inner, 2),
        callbacks=[peak],
    )
    assert ([result.config["x"] for result in results], peak.value) == ([1, 1, 2, 2], 1)


@dataclasses.dataclass(slots=True)
class Model:
    rate: object


@pytest.mark.parametrize(
    "value",
    [
        Model(tune.uniform(0, 1)),
        argparse.Namespace(opt={"rate": [tune.choice([1, 2])]}),
        functools.partial(dict, rate=tune.uniform(0, 1)),
        tune.choice([1, Model(tune.uniform(0, 1))]),
        scipy.stats.uniform(0, 1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_domain_that_is_not_searched(value):
    with pytest.warns(UserWarning, match="'net/model'.* not searched"):
        Study({**LINE, "net": {"model": value}}, searcher="random")


def test_ordinary_objects_draw_no_warning():
    loop = argparse.Namespace(data=list(range(100_000)), module=tune, make=tune.uniform)
    loop.itself = loop
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Study({**LINE, "a": loop, "b": tune.choice([Model(1), {"y": tune.uniform(0, 1)}])})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tune.with_parameters(steps, rate=tune.uniform(0, 1)), "'rate' of with_parameters"),
        (lambda: tune.create_scheduler("asha", grace=5), "no option 'grace'"),
        (lambda: tune.create_searcher("tpe", n_startup=5), "no option 'n_startup'"),
        (lambda: DistributeResources(increase_by_times=2), "without increase_by"),
        (lambda: DistributeResources(increase_by={"memory": 9}), "without CPUs or GPUs"),
    ],
)
def test_arguments_that_are_ignored(make, message):
    with pytest.warns(UserWarning, match=message):
        make()


@pytest.mark.parametrize("name", ["seed", "random_state", "random_state_seed"])
def test_every_name_for_a_seed_seeds(name):
    def first(searcher):
        return Study(LINE, searcher=tune.create_searcher(searcher, **{name: 5}), seed=None).ask()

    assert all(first(each).config == first(each).config for each in ("random", "tpe"))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("--param", "k=grid(a,b,c)"), "aaabbbccc"),
        (("--param", "k=grid(a,b)", "--samples", "6"), "aaabbbaaabbb"),
        (("--param", "k=a"), "aaa"),
        (("--param", "k=choice(a)", "--searcher", "random"), "a" * 21),
    ],
)
def test_the_command_repeats_every_config(cli, flags, expected):
    assert cli(*RUN, "--repeat", "3", *flags, "--", "true").stderr == ""
    assert "".join(trial["config"]["k"] for trial in cli.json("trials", "out")) == expected


def test_a_parsed_number_keeps_its_exponent(cli):
    parse = ("--parse", r"a=a is (\S+)", "--parse", "b=b is ([0-9.]+)", "--parse", "c=([0-9]+)each")
    cli(*RUN, *parse, "--", "echo", "a is -3e-06, b is 2.5E+3 at 7each")
    metrics = cli.json("trials", "out")[0]["metrics"]
    assert [metrics[key] for key in "abc"] == [-3e-06, 2500, 7]


def test_python_prints_at_once_and_buffered_output_warns(cli, script):
    source = "import time\nfor _ in range(4): time.sleep(0.3), print('loss=1')\nopen('ended', 'w')"
    script.environment.pop("PYTHONUNBUFFERED", None)
    flags = (*RUN, "--replace", "--parse", "loss=loss=(.+)", "--stop")
    cli(*flags, "training_iteration=1", "--", sys.executable, "-c", source)
    assert not (cli.folder / "ended").exists()
    run = cli(*flags, "loss=2", "--", sys.executable, "-E", "-c", source)
    assert "flush after each report" in run.stderr


def test_the_command_warns_of_a_useless_warm_start(cli):
    timed = ("--metric", "wall_time_s", "--mode", "min", "--samples", "1", "--param")
    cli("run", "--dir", "earlier", *timed, "x=uniform(0,1)", "--", "true")
    flags = (*RUN, "--replace", "--warm-start", "earlier", *timed)
    assert "warm start" not in cli(*flags, "x=uniform(0,2)", "--", "true").stderr
    assert "warm start" in cli(*flags, "x=uniform(1,2)", "--", "true").stderr
    assert (
        "does not learn" in cli(*flags, "x=uniform(0,2)", "--searcher=sobol", "--", "true").stderr
    )


def test_sobol_warns_of_a_warm_start():
    with pytest.warns(UserWarning, match="does not learn"):
        search.SobolSearch(warm_start=[({"x": 0.5}, 1.0)])
