"""Function trainables of every dialect."""

import functools
import json
import os
from pathlib import Path

import pytest
from tunewright.air import session
from tunewright.tune.function_runner import FunctionRunner, StatusReporter, wrap_function

import tunewright as ray
from tunewright import air, train, tune
from tunewright.compat.functions import adapt_function


def rows(trial):
    lines = Path(trial.path, "result.json").read_text().splitlines()
    return [json.loads(line) for line in lines]


def saved(trial):
    return sorted(name for name in os.listdir(trial.path) if name.startswith("checkpoint_"))


def passing_on(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


def supplying_data(function):
    @functools.wraps(function)
    def wrapper(config):
        return function(config, "data")

    return wrapper


class Model:
    def __call__(self, config, reporter):
        return reporter

    @passing_on
    def method(self, config, status):
        return status

    @passing_on
    def plain(self, config):
        return "nothing"


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda config, reporter: reporter, StatusReporter),
        (lambda config, reporter=None: reporter, StatusReporter),
        (lambda config, *, reporter: reporter, StatusReporter),
        (lambda config, status: status, StatusReporter),
        (Model(), StatusReporter),
        (Model().method, StatusReporter),
        (Model().plain, "nothing"),
        (lambda config, checkpoint_dir="unset": checkpoint_dir, None),
        (lambda config, data=1, checkpoint_dir="unset": checkpoint_dir, None),
        (lambda config, reporter, checkpoint_dir: checkpoint_dir, None),
        (passing_on(lambda config, checkpoint_dir="unset": checkpoint_dir), None),
        (passing_on(tune.with_parameters(lambda config, data: data, data="data")), "data"),
        (tune.with_parameters(lambda config, checkpoint_dir, data: checkpoint_dir, data=1), None),
        (tune.with_parameters(lambda config, reporter: reporter, reporter="own"), "own"),
        (functools.partial(lambda config, checkpoint_dir: checkpoint_dir, checkpoint_dir="a"), "a"),
        (supplying_data(lambda config, data: data), "data"),
        (lambda config, **keywords: keywords, {}),
        (lambda config, data_dir="default": data_dir, "default"),
    ],
)
def test_forms_are_told_apart_by_parameter_name(function, expected):
    given = adapt_function(function)({})
    assert isinstance(given, expected) if expected is StatusReporter else given == expected


def test_a_function_that_needs_more_is_refused(run):
    with pytest.raises(ValueError, match="with_parameters"):
        run(lambda config, reporter, data: None)


def test_the_reporter(run):
    def function(config, reporter):
        assert config == {"a": 1}
        assert (reporter.logdir, reporter.trial_id) == (os.getcwd(), tune.get_trial_id())
        reporter(timesteps_total=10, mean_loss=2.0, name=reporter.trial_name)
        reporter(timesteps_total=25)
        tune.report(kind="keyword")
        tune.track.log(kind="track")

    (trial,) = run(function, config={"a": 1, "script_min_iter_time_s": 1}).trials
    first, second, third, fourth = rows(trial)
    assert (first["timesteps_this_iter"], second["timesteps_this_iter"]) == (10, 15)
    assert (first["neg_mean_loss"], first["name"]) == (-2.0, str(trial))
    assert (third["kind"], fourth["kind"]) == ("keyword", "track")
    assert first["episodes_total"] is None
    assert first["experiment_id"] == fourth["experiment_id"]
    assert len(first["experiment_id"]) == 32


def test_every_shape_of_report(fit):
    def function(config):
        checkpoint = air.Checkpoint.from_dict({"epoch": 3})
        tune.report(0.5)
        tune.report(0, other=1)
        tune.report(metrics={"a": 1})
        tune.report(metrics={"a": 1}, b=2)
        tune.report(metrics=4)
        tune.report(a=1, checkpoint="text")
        tune.report(a=2, checkpoint=checkpoint)
        train.report({"a": 3})
        session.report({"a": session.get_checkpoint().to_dict()["epoch"] + 1})
        with pytest.raises(TypeError, match="not a str"):
            tune.report("loss")

    result = fit(function)[0]
    names = ("_metric", "other", "metrics", "a", "b", "checkpoint", "should_checkpoint")
    assert result.error is None
    assert [{key: row[key] for key in names if key in row} for row in rows(result)] == [
        {"_metric": 0.5},
        {"_metric": 0, "other": 1},
        {"a": 1},
        {"metrics": {"a": 1}, "b": 2},
        {"metrics": 4},
        {"a": 1, "checkpoint": "text"},
        {"a": 2, "should_checkpoint": True},
        {"a": 3},
        {"a": 4},
    ]
    assert "experiment_id" not in result.metrics


def test_identity_in_every_dialect(fit):
    def function(config):
        sources = (tune, session, train.get_context())
        facts = [(s.get_trial_id(), s.get_trial_name(), s.get_trial_dir()) for s in sources]
        ranks = [session.get_world_rank(), session.get_local_rank(), session.get_world_size()]
        return {"facts": len(set(facts)), "ranks": ranks, "in": tune.is_session_enabled()}

    metrics = fit(function)[0].metrics
    assert (metrics["facts"], metrics["ranks"], metrics["in"]) == (1, [0, 0, 1], True)


def test_outside_a_trial():
    assert not tune.is_session_enabled()
    assert tune.report(loss=1) is StatusReporter()(loss=1) is None
    assert tune.get_trial_id() is train.get_checkpoint() is None
    with tune.checkpoint_dir(step=1) as directory:
        assert directory == os.getcwd()


def test_a_retry_gets_the_directory_of_the_last_reported_checkpoint(run):
    def function(config, checkpoint_dir=None):
        start = int(Path(checkpoint_dir, "step").read_text()) + 1 if checkpoint_dir else 0
        for step in range(start, 4):
            with tune.checkpoint_dir(step=step) as directory:
                Path(directory, "step").write_text(str(step))
            if step == 2 and checkpoint_dir is None:
                raise RuntimeError("before the report")
            tune.report(step=step, start=start, directory=directory)

    analysis = run(function, max_failures=1, metric="step", mode="max")
    (trial,) = analysis.trials
    assert [(row["step"], row["start"]) for row in rows(trial)] == [(0, 0), (1, 0), (2, 2), (3, 2)]
    assert [row["training_iteration"] for row in rows(trial)] == [1, 2, 3, 4]
    assert saved(trial) == [f"checkpoint_{step}" for step in range(4)]
    assert analysis.best_checkpoint == trial.checkpoint.value == trial.last_result["directory"]
    assert sorted(os.listdir(analysis.best_checkpoint)) == [".is_checkpoint", "step"]


def test_checkpoint_dir_with_retention_repeated_steps_and_none_after_the_last_report(run):
    def function(config):
        for score, step in enumerate(config["steps"]):
            for name in ("model", "optimizer"):
                with tune.checkpoint_dir(step) as directory:
                    Path(directory, name).write_text(str(score))
            if score < config["reports"]:
                tune.report(score=score)

    cases = [{"steps": [0, 1, 2]}, {"steps": [7, 7, 7]}, {"steps": [1, 2, 3], "reports": 2}]
    cases = [{"reports": 3} | case for case in [*cases, {"steps": [5], "reports": 0}]]
    analysis = run(
        lambda config: function(config["case"]),
        config={"case": tune.grid_search(cases)},
        keep_checkpoints_num=1,
    )
    for trial, score in zip(analysis.trials, "2220", strict=True):
        assert len(saved(trial)) == 1
        assert [Path(trial.checkpoint, name).read_text() for name in ("model", "optimizer")] == [
            score
        ] * 2
    assert saved(analysis.trials[2]) == ["checkpoint_3"]
    assert analysis.trials[2].last_result["training_iteration"] == 2


def test_neg_mean_loss_appears_wherever_it_is_named(fit):
    def function(config):
        for loss in (3, 2, 1):
            tune.report({"mean_loss": loss})

    assert fit(function, stop={"neg_mean_loss": -2})[0].metrics["training_iteration"] == 2
    scheduler = tune.schedulers.ASHAScheduler(metric="neg_mean_loss", mode="max")
    assert fit(function, scheduler=scheduler)[0].metrics["neg_mean_loss"] == -1
    assert "neg_mean_loss" not in fit(function)[0].metrics


def test_function_runner_subclasses_run_as_functions_and_by_hand(run):
    class Runner(FunctionRunner):
        def _trainable_func(self):
            def function(config, reporter):
                for step in range(config["steps"]):
                    reporter(step=step, same=self.trial_id == reporter.trial_id)

            return function

    (trial,) = run(Runner, config={"steps": 3}).trials
    assert [(row["step"], row["same"]) for row in rows(trial)] == [(0, True), (1, True), (2, True)]
    assert trial.trainable_name == "Runner"
    runner = Runner({"steps": 2}, lambda config: tune.logger.NoopLogger(config, trial.path))
    assert [runner.train()["done"] for _ in range(3)] == [False, False, True]


def test_wrap_function(run):
    unwound = []

    def function(config):
        try:
            tune.report(value=config["a"])
            yield {"value": 1 / config["a"]}
        finally:
            unwound.append(True)

    wrapped = wrap_function(tune.with_resources(function, {"cpu": 2}))
    (trial,) = run(wrapped, config={"a": 2}).trials
    assert ([row["value"] for row in rows(trial)], trial.resources.cpu) == ([2, 0.5], 2)
    stopped, failing = wrapped({"a": 1}), wrapped({"a": 0})
    assert (stopped.train()["value"], failing.train()["value"]) == (1, 0)
    assert not tune.is_session_enabled()
    stopped.stop()
    assert unwound == [True]
    with pytest.raises(ZeroDivisionError):
        failing.train()


def test_references_are_private_copies_in_closures_and_configs(fit):
    source = [1]
    in_closure, in_config = ray.put(source), tune.util.pin_in_object_store(bytes(3_000_000))
    source.append(2)

    def function(config):
        ray.get(in_closure).append(3)
        small, large = ray.get([in_closure, config["data"]])
        return {"small": small, "large": len(large)}

    grid = fit(function, {"data": in_config}, num_samples=2, reuse_actors=True)
    assert [(r.metrics["small"], r.metrics["large"]) for r in grid] == [([1], 3_000_000)] * 2
    assert grid[0].config["data"] == in_config
    assert os.path.getsize(os.path.join(grid[0].path, "result.json")) < 2000
    with pytest.raises(ValueError, match="not a int"):
        ray.get(3)
    with pytest.raises(TypeError, match="cannot pickle this generator"):
        ray.put(each for each in source)


def test_resources_as_the_driver_and_a_trial_see_them(fit):
    ray.init(num_cpus=5, resources={"licence": 2})
    free = []

    class Watch(tune.Callback):
        def on_trial_result(self, **info):
            free.append(ray.available_resources())

    function = tune.with_resources(lambda config: ray.cluster_resources(), {"cpu": 2, "licence": 2})
    assert fit(function, callbacks=[Watch()])[0].metrics["CPU"] == 5
    assert (free[0]["CPU"], "licence" in free[0]) == (3, False)
    assert ray.available_resources() == ray.cluster_resources()
