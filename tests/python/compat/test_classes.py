"""Class trainables with old hooks, old checkpoints, and adapters that reach inside."""

import os
import pickle
import shutil
from pathlib import Path

import pytest
from tunewright.tune.trial import ExportFormat, Resources
from tunewright.tune.utils import validate_save_restore

from tunewright import tune
from tunewright.tune.logger import NoopLogger
from tunewright.tune.schedulers import FIFOScheduler


def counter(returns):
    """A class with only old hooks, whose `_save` returns a dict, a file, a prefix or nothing."""

    class Counter(tune.Trainable):
        def _setup(self, config):
            super()._setup(config)
            self.count = 0

        def _train(self):
            self.count += 1
            marker = Path(self.logdir, "failed")
            if self.count == self.config.get("fail_at") and not marker.exists():
                marker.touch()
                raise RuntimeError("once")
            return {"count": self.count, "own_id": self._experiment_id}

        def _save(self, directory):
            Path(directory, "model.index").write_text(str(self.count))
            paths = {"file": f"{directory}/model.index", "prefix": f"{directory}/model"}
            return {"count": self.count} if returns == "dict" else paths.get(returns)

        def _restore(self, given):
            if returns == "dict":
                assert given.keys() == {"count"}
                self.count = given["count"]
            else:
                suffix = {"file": "", "prefix": ".index", "nothing": "/model.index"}[returns]
                self.count = int(Path(given + suffix).read_text())

    return Counter


def by_hand(cls, folder, **config):
    return cls(config, logger_creator=lambda config: NoopLogger(config, str(folder)))


@pytest.mark.parametrize(
    ("returns", "entry"),
    [("dict", "/checkpoint"), ("file", "/model.index"), ("prefix", "/model"), ("nothing", "")],
)
def test_old_checkpoints_in_a_run_and_by_hand(run, tmp_path, returns, entry):
    cls = counter(returns)
    options = {"stop": {"count": 5}, "checkpoint_freq": 2, "checkpoint_at_end": True}
    analysis = run(
        cls, config={"fail_at": 4}, max_failures=1, metric="count", mode="max", **options
    )
    (trial,) = analysis.trials
    assert (trial.num_failures, trial.last_result["training_iteration"]) == (1, 5)
    assert trial.last_result["experiment_id"] == trial.last_result["own_id"]
    assert trial.last_result["timesteps_total"] is None
    assert analysis.get_trial_checkpoints_paths(trial.logdir, "count") == [
        (f"{trial.logdir}/checkpoint_{count}{entry}", count) for count in (2, 4, 5)
    ]
    best = analysis.best_checkpoint
    assert best == trial._checkpoint.value
    assert os.path.exists(f"{best.path}/.is_checkpoint")
    if returns == "dict":
        assert pickle.loads(Path(best).read_bytes()) == best.to_dict() == {"count": 5}

    again = by_hand(cls, tmp_path)
    again.restore(str(best))
    assert again.train()["training_iteration"] == again.count == 6
    assert again.save() == f"{tmp_path}/checkpoint_6{entry}"
    (continued,) = run(cls, restore=str(best), stop={"count": 7}).trials
    assert continued.last_result["training_iteration"] == 7
    assert continued.last_result["iterations_since_restore"] == 2


def test_a_tuner_gives_old_hooks_todays_layout(fit):
    result = fit(counter("dict"), stop={"count": 2})[0]
    assert os.path.basename(result.checkpoint.path) == "checkpoint_000000"
    assert sorted(os.listdir(result.checkpoint.path)) == ["_dict_checkpoint.pkl", "model.index"]
    assert "experiment_id" not in result.metrics


def test_each_hook_falls_back_on_its_own():
    calls = []

    class Mixin:
        def _stop(self):
            calls.append("_stop")

    class Mixed(Mixin, tune.Trainable):
        def _setup(self):
            calls.append(("_setup", self.config))

        def step(self):
            return tune.TrainingResult(timesteps_this_iter=4, mean_loss=0.5)

        def _train(self):
            raise AssertionError("step() wins")

        def _log_result(self, result):
            super()._log_result(result)
            calls.append(result["timesteps_total"])

    class Newer(Mixed):
        def setup(self, config):
            super().setup(config)
            calls.append("setup")

    instance = Newer({"a": 1})
    instance.train()
    assert "mean_accuracy" not in instance.train()
    instance.stop()
    assert calls == [("_setup", {"a": 1}), "setup", 4, 8, "_stop"]


def test_old_hooks_take_parameters_resources_and_exports(run):
    class Model(tune.Trainable):
        @classmethod
        def default_resource_request(cls, config):
            return Resources(cpu=1, gpu=0, extra_cpu=config["helpers"])

        def _setup(self, config, data=None):
            self.data = data

        def _train(self):
            return {"data": self.data, "done": True}

        def _export_model(self, formats, directory):
            Path(directory, formats[0]).touch()

    trainable = tune.with_parameters(Model, data=[1, 2])
    (trial,) = run(trainable, config={"helpers": 1}, export_formats=[ExportFormat.MODEL]).trials
    assert (trial.last_result["data"], trial.resources.cpu_total()) == ([1, 2], 2)
    assert Path(trial.logdir, "model").exists()
    assert trial._checkpoint.value is None
    with pytest.raises(tune.TuneError, match="default_resource_request"):
        run(Model, resources_per_trial={"cpu": 1})


def test_validate_save_restore():
    class Forgetful(counter("dict")):
        def restore(self, checkpoint):
            pass

        logdir = "/nonexistent"

    class Sound(counter("file")):
        logdir = "/nonexistent"

    assert validate_save_restore(Sound)
    assert validate_save_restore(Sound, use_object_store=True)
    with pytest.raises(AssertionError, match="number 1"):
        validate_save_restore(Forgetful)


def adapter():
    """A framework's adapter: it saves in one place by itself, and may remove its directory."""

    class Adapter(tune.Trainable):
        def _setup(self, config):
            self.name, self.verbose, self.debug = config["name"], False, False
            self.steps = 0

        def _train(self):
            self.steps += 1
            if self.config["scratch"]:
                return {"done": True}
            return {"steps": self.steps, "timesteps_this_iter": 10, "id": self._experiment_id}

        def save(self, checkpoint_dir=None):
            directory = os.path.join(self.logdir, "checkpoint")
            if self.config["scratch"]:
                return os.path.join(directory, "never written")
            os.makedirs(directory, exist_ok=True)
            path = self._save(directory)
            metadata = {
                "experiment_id": self._experiment_id,
                "iteration": self._iteration,
                "timesteps_total": self._timesteps_total,
                "time_total": self._time_total,
                "episodes_total": self._episodes_total,
                "saved_as_dict": False,
            }
            Path(f"{path}.tune_metadata").write_bytes(pickle.dumps(metadata))
            return path

        def _save(self, directory):
            Path(directory, "state").write_text(str(self.steps))
            return os.path.join(directory, "state")

        def _restore(self, path):
            self.steps = int(Path(path).read_text())

        def _stop(self):
            if self.config["scratch"]:
                shutil.rmtree(self.logdir)

    return Adapter


def test_an_adapter_that_overrides_save_and_deletes_its_directory(run, tmp_path):
    class PausesOnce(FIFOScheduler):
        def on_trial_result(self, trial_runner, trial, result):
            return self.PAUSE if result["training_iteration"] == 2 else self.CONTINUE

    def name_of(trial):
        trial.config["name"] = trial.experiment_tag.split("_", 1)[1].split("=")[1]
        return trial.config["name"]

    experiment = tune.Experiment(
        name="block",
        run=adapter(),
        config={"scratch": tune.grid_search([False, True])},
        stop={"steps": 4},
        local_dir=str(tmp_path),
        checkpoint_freq=1,
        checkpoint_at_end=True,
        keep_checkpoints_num=1,
        trial_name_creator=tune.function(name_of),
        loggers=tune.logger.DEFAULT_LOGGERS,
    )
    kept, scratch = tune.run_experiments(experiment, PausesOnce(), queue_trials=True, verbose=0)
    assert [(str(each), each.status) for each in (kept, scratch)] == [
        ("False", "TERMINATED"),
        ("True", "TERMINATED"),
    ]
    assert kept._checkpoint.value == os.path.join(kept.logdir, "checkpoint", "state")
    assert Path(kept._checkpoint.value).read_text() == "4"
    assert scratch.last_result["done"]
    assert not os.path.exists(scratch.logdir)

    analysis = tune.ExperimentAnalysis(tmp_path / "block")
    history = analysis.trial_dataframes[kept.logdir]
    assert list(history.timesteps_total) == [10, 20, 30, 40]
    assert list(history.iterations_since_restore) == [1, 2, 1, 2]
    assert history.id.nunique() == 1
    assert analysis.get_best_trial("steps", "max").trial_id == kept.trial_id
    assert len(analysis.dataframe()) == 2
    with pytest.raises(FileNotFoundError, match="never written"):
        adapter()(scratch.config).restore(scratch._checkpoint.value)


@pytest.mark.parametrize("ending", ["returns", "raises", "pauses"])
def test_a_trial_may_remove_its_directory_however_it_ends(fit, tmp_path, ending):
    class PausesOnce(FIFOScheduler):
        def on_trial_result(self, controller, trial, result):
            return self.PAUSE if ending == "pauses" and result["start"] == 1 else self.CONTINUE

    def train(config):
        marker = tmp_path / "started"
        start = 2 if marker.exists() else 1
        marker.touch()
        try:
            tune.report({"start": start})
        finally:
            while start == 1 and os.path.exists(directory := tune.get_context().get_trial_dir()):
                shutil.rmtree(directory, ignore_errors=True)
        if ending == "raises":
            raise KeyError("after the removal")

    (result,) = fit(train, scheduler=PausesOnce())
    assert result.metrics["start"] == (2 if ending == "pauses" else 1)
    assert isinstance(result.error, KeyError) == (ending == "raises")
    if ending == "raises":
        assert "after the removal" in Path(result.path, "error.txt").read_text()
    if ending == "pauses":
        assert Path(result.path, "progress.csv").read_text().startswith("start,")
