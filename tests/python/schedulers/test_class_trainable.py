"""The class `Trainable`, on its own and in runs."""

import os
from pathlib import Path

import pytest

import tunewright
from schedulers.climbers import iterations_of, rows_of
from tunewright import tune


class Counter(tune.Trainable):
    """Saves in the way that its config names, and logs the calls of its hooks in `logdir`."""

    def note(self, hook):
        with open(os.path.join(self.logdir, "calls"), "a") as calls:
            print(hook, file=calls)

    def setup(self, config):
        config["scribbled"] = True
        self.count = 0
        self.note("setup")

    def step(self):
        if self.iteration == self.config.get("fails_after") and "load" not in hook_calls(
            self.logdir
        ):
            raise RuntimeError("the first time")
        self.count += 1
        return {"count": self.count, "before": self.iteration, "timesteps_this_iter": 10}

    def save_checkpoint(self, checkpoint_dir):
        self.note(f"save{self.iteration}")
        file = Path(checkpoint_dir, "count")
        file.write_text(str(self.count))
        returned = {"dict": {"count": self.count}, "file": str(file), "folder": checkpoint_dir}
        return returned.get(self.config.get("way"))

    def load_checkpoint(self, checkpoint):
        self.note("load")
        way = self.config.get("way")
        if way == "dict":
            self.count = checkpoint["count"]
        else:
            self.count = int(Path(checkpoint, "" if way == "file" else "count").read_text())

    def cleanup(self):
        self.note("cleanup")


class Resetting(Counter):
    def reset_config(self, new_config):
        self.note(f"reset{new_config['x']}")
        self.count = 0
        return new_config["x"] != 2


def hook_calls(folder):
    return Path(folder, "calls").read_text().split()


@pytest.mark.parametrize("way", [None, "dict", "file", "folder"])
def test_direct_use(way, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    first = Counter({"way": way})
    first.train()
    result = first.train()
    assert result.items() >= {"count": 2, "before": 1, "training_iteration": 2}.items()
    assert (result["timesteps_total"], result["done"], result["trial_id"]) == (20, False, "default")
    assert result["config"] == first.get_config() == {"way": way}
    for load in (
        lambda other: other.restore(first.save()),
        lambda other: other.restore(first.save(tmp_path / "chosen")),
        lambda other: other.restore_from_object(first.save_to_object()),
    ):
        second = Counter({"way": way})
        load(second)
        result = second.train()
        assert (result["count"], second.iteration, result["iterations_since_restore"]) == (3, 3, 1)
    assert not first.reset({"way": "another"})
    first.stop()
    assert hook_calls(first.logdir)[-1] == "cleanup"
    assert not tunewright.is_initialized()


@pytest.mark.parametrize("way", [None, "dict", "file", "folder"])
def test_a_retry_goes_on_from_the_periodic_checkpoint(fit, way):
    (result,) = fit(
        Counter,
        {"way": way, "fails_after": 3},
        stop={"training_iteration": 5},
        checkpoint_config=tune.CheckpointConfig(checkpoint_frequency=2),
        failure_config=tune.FailureConfig(max_failures=1),
    )
    assert hook_calls(result.path) == [
        *("setup", "save2", "cleanup"),
        *("setup", "load", "save4", "save5", "cleanup"),
    ]
    assert [row["count"] for row in rows_of(result)] == [1, 2, 3, 3, 4, 5]
    assert (result.metrics["training_iteration"], result.metrics["timesteps_total"]) == (5, 50)
    assert Path(result.checkpoint.path, "count").read_text() == "5"


def test_checkpoint_at_end_is_implied_by_tuner_alone(fit, tmp_path):
    stop = {"training_iteration": 2}
    assert "save2" in hook_calls(fit(Counter, stop=stop)[0].path)
    unsaved = tune.CheckpointConfig(checkpoint_at_end=False)
    assert fit(Counter, stop=stop, checkpoint_config=unsaved)[0].checkpoint is None
    for at_end in (False, True):
        options = {"checkpoint_at_end": True} if at_end else {}
        analysis = tune.run(Counter, stop=stop, storage_path=tmp_path, verbose=0, **options)
        assert analysis.trials[0].has_checkpoint() == at_end


def test_a_class_without_a_save_hook_fails_only_if_a_checkpoint_is_requested(fit):
    class Plain(tune.Trainable):
        def step(self):
            return {"done": self.iteration == 1, "name": self.trial_name}

    results = fit(Plain)
    assert iterations_of(results) == [2]
    assert results[0].metrics["name"].startswith("Plain_")
    with pytest.raises(ValueError, match="save_checkpoint"):
        fit(Plain, checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=True))


@pytest.mark.parametrize(
    ("trainable", "firsts"),
    [(Resetting, ["setup", "reset1", "reset2", "reset3"]), (Counter, ["setup"] * 4)],
)
def test_reuse_resets_an_instance_or_builds_another(fit, trainable, firsts):
    results = fit(
        trainable,
        {"x": tune.grid_search(range(4))},
        stop={"training_iteration": 2},
        reuse_actors=True,
        max_concurrent_trials=1,
    )
    assert [hook_calls(result.path)[0] for result in results] == firsts
    assert "setup" in hook_calls(results[2].path)
    assert [(r.metrics["count"], r.metrics["training_iteration"]) for r in results] == [(2, 2)] * 4
    assert len({result.metrics["pid"] for result in results}) == 1
    assert len({result.metrics["trial_id"] for result in results}) == 4
    assert hook_calls(results[3].path)[-1] == "cleanup"


def test_default_resource_request_is_evaluated_for_each_trial(fit, tmp_path):
    class Sized(tune.Trainable):
        @classmethod
        def default_resource_request(cls, config):
            return config["request"]

        def setup(self, config, offset=0):
            self.offset = offset

        def step(self):
            return {"done": True, "cpus": self.trial_resources.head_cpus + self.offset}

    requests = [{"cpu": 2}, None, tune.PlacementGroupFactory([{"CPU": 0.5}])]
    space = {"request": tune.grid_search(requests)}

    def cpus(trainable):
        return [result.metrics["cpus"] for result in fit(trainable, space)]

    assert cpus(tune.with_parameters(Sized, offset=10)) == [12, 11, 10.5]
    assert cpus(tune.with_resources(Sized, {"cpu": 1.5})) == [1.5] * 3
    with pytest.raises(tune.TuneError, match="default_resource_request"):
        tune.run(Sized, config=space, resources_per_trial={"cpu": 1}, storage_path=tmp_path)
