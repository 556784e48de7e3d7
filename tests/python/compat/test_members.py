"""The members that Ray's classes have besides Tunewright's own."""

import copy
import inspect
import os
import pickle
from pathlib import Path
from types import SimpleNamespace

import pytest
from tunewright.tune.execution.tune_controller import TuneController

from tunewright import tune
from tunewright.tune.experiment.trial import ExportFormat, Trial
from tunewright.tune.search import BasicVariantGenerator, SearchAlgorithm, SearchGenerator, sample
from tunewright.tune.trainable import wrap_function


class Counter(tune.Trainable):
    def __init__(self, config=None, logger_creator=None, storage=None):
        super().__init__(config, logger_creator, storage=storage)

    def step(self):
        return {"done": self.iteration == 2}

    def get_state(self):
        return {**super().get_state(), "own": True}


def test_a_trial_and_its_context_agree_on_the_folders(run):
    def train(config):
        storage = tune.get_context().get_storage()
        tune.report({"seen": storage.trial_fs_path, "name": storage.experiment_dir_name})
        raise KeyError("no such column")

    class Watcher(tune.Callback):
        def on_trial_start(self, trial, **info):
            trial.init_local_path()
            self.seen = trial.storage.trial_fs_path, trial.has_reported_at_least_once

    watcher = Watcher()
    (trial,) = run(train, name="folders", callbacks=[watcher], raise_on_failed_trial=False).trials
    assert watcher.seen == (trial.path, False)
    assert (trial.last_result["seen"], trial.last_result["name"]) == (trial.path, "folders")
    assert os.path.join(trial.local_experiment_path, trial.relative_logdir) == trial.path
    assert isinstance(trial.get_error(), KeyError)
    assert trial.node_ip == trial.last_result["node_ip"]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Trial.from_json_state, r"Trial.from_json_state is not supported.*from_path"),
        (lambda: Trial.set_status, r"Trial.set_status is not supported.*stop_trial"),
        (lambda: BasicVariantGenerator().next_trial, r"next_trial is not supported.*suggest"),
        (lambda: Trial("name", config={}), r"Trial\(\) is not supported.*points_to_evaluate"),
        (lambda: TuneController(search_alg=None), r"TuneController\(\) is not supported.*Study"),
        (
            type("Own", (SearchAlgorithm,), {}),
            r"Own, .* is not supported.*Searcher",
        ),
        (lambda: tune.Tuner(print, _tuner_kwargs={"resume": True}), r"resume in _tuner_kwargs"),
        (lambda: Counter(storage=object()), r"storage is not supported.*storage_path"),
    ],
)
def test_a_refusal_names_the_alternative(use, message):
    with pytest.raises((AttributeError, TypeError, ValueError), match=message):
        use()


def test_a_trainable_has_rays_methods_also_through_super():
    counter = Counter({"a": 1})
    results = counter.train_buffered(buffer_time_s=60)
    assert [result["training_iteration"] for result in results] == [1, 2, 3]
    assert counter.get_state().items() >= {"iteration": 3, "own": True}.items()
    filled = counter.get_auto_filled_metrics(time_this_iter=2)
    assert (filled["iterations_since_restore"], filled["time_this_iter_s"]) == (3, 2)
    assert counter.get_current_ip_pid() == (results[0]["node_ip"], os.getpid())


def climb_by_directory(config, checkpoint_dir=None):
    height = int(Path(checkpoint_dir, "height").read_text()) if checkpoint_dir else 0
    while True:
        height += 1
        with tune.checkpoint_dir(step=height) as directory:
            Path(directory, "height").write_text(str(height))
        tune.report(height=height)


def climb_by_report(config):
    height = saved.to_dict()["height"] if (saved := tune.get_checkpoint()) else 0
    while True:
        height += 1
        tune.report({"height": height}, checkpoint=tune.Checkpoint.from_dict({"height": height}))


@pytest.mark.parametrize("function", [climb_by_directory, climb_by_report])
def test_a_wrapped_function_saves_and_restores_outside_a_run(function, tmp_path):
    first, second = (wrap_function(function)() for _ in range(2))
    before_any_step = first.save(tmp_path / "empty")
    first.train()
    first.train()
    second.train()
    second.restore(first.save(tmp_path / "two"))
    assert [second.train()[key] for key in ("height", "training_iteration")] == [3, 4]
    second.restore(before_any_step)
    assert second.train()["height"] == 1
    first.stop()
    second.stop()


def test_the_best_checkpoint_uploads_and_downloads(run, tmp_path):
    best = run(climb_by_directory, stop={"height": 2}, metric="height", mode="max").best_checkpoint
    best.upload(cloud_path=(tmp_path / "bucket").as_uri())
    assert Path(best.download(local_path=str(tmp_path / "back")), "height").read_text() == "2"
    assert best.local_path == best.path


def test_a_dict_checkpoint_goes_through_bytes():
    data = tune.Checkpoint.from_dict({"step": 3}).to_bytes()
    assert tune.Checkpoint.from_bytes(data).to_dict() == {"step": 3}


def test_export_formats_are_validated_in_place():
    formats = [" Model", "ONNX"]
    ExportFormat.validate(formats)
    assert formats == ["model", "onnx"]
    with pytest.raises(tune.TuneError, match="pdf"):
        ExportFormat.validate(["pdf"])


@pytest.mark.parametrize("caught", [tune.TuneError, ValueError])
def test_an_unreported_metric_raises_both_rays_error_and_ours(run, caught):
    with pytest.raises(caught, match="no trial has reported 'loss'"):
        run(lambda config: {"other": 1}, metric="loss", mode="min")


def test_tuner_kwargs_name_the_trials():
    options = {"trial_dirname_creator": lambda trial: trial.trial_id}
    quiet = tune.RunConfig(verbose=0)
    (result,) = tune.Tuner(lambda config: 1, run_config=quiet, _tuner_kwargs=options).fit()
    assert Path(result.path).name == result.metrics["trial_id"]


def test_a_search_generator_runs_its_searcher(run, tmp_path):
    searcher = BasicVariantGenerator([{"x": 7}])
    assert isinstance(searcher, SearchAlgorithm)
    space = {"x": tune.randint(0, 9)}
    (trial,) = run(lambda config: 1, config=space, search_alg=SearchGenerator(searcher)).trials
    assert trial.config == {"x": 7}
    searcher.save_to_dir(dirpath=str(tmp_path))
    searcher.restore_from_dir(dirpath=str(tmp_path))


def test_libraries_tell_domains_apart_by_samplers_and_annotations():
    domains = [tune.uniform(0, 1), tune.randint(0, 2), tune.choice("ab")]
    for domain in pickle.loads(pickle.dumps(domains)):
        fitting = [each for each in domains if isinstance(domain.sampler, each.default_sampler_cls)]
        assert [type(each) for each in fitting] == [type(domain)]
        assert str(domain.sampler) == "Uniform"
    types = [inspect.signature(each.is_valid).parameters["value"].annotation for each in domains]
    assert types[:2] == [float, int]
    assert isinstance(tune.qloguniform(1, 8, 1).sampler.get_sampler(), sample.Float._LogUniform)
    assert not isinstance(tune.lograndint(1, 8).sampler, sample.Float._LogUniform)


def test_rays_wrapper_of_numpy_generators_seeds_a_domain():
    first = sample._BackwardsCompatibleNumpyRng(5)
    second = copy.deepcopy(first)
    draws = [tune.uniform(0, 1).sample(random_state=each) for each in (first, second, first)]
    assert draws[0] == draws[1] != draws[2]
    assert sample._BackwardsCompatibleNumpyRng().integers(3, 4) == 3


def test_an_analysis_of_another_tuners_trials_needs_no_store():
    class Own(tune.ExperimentAnalysis):
        def __init__(self, trials):
            self.trials, self.default_metric, self.default_mode = trials, "loss", "min"

    def trial(name, last, least):
        result = {"loss": last, "config": {"name": name}}
        summary = {"loss": {"last": last, "min": least}}
        return SimpleNamespace(
            trial_id=name, config=result["config"], last_result=result, metric_analysis=summary
        )

    trials = [trial("a", 2, 0), trial("b", 1, 1), trial("c", float("-inf"), float("nan"))]
    analysis = copy.deepcopy(Own(trials))
    assert analysis.best_config == {"name": "b"}
    assert analysis.get_best_trial(scope="all").trial_id == "a"
    assert analysis.results_df["config/name"].to_dict() == {name: name for name in "abc"}
    assert list(analysis.best_result_df.index) == ["b"]
