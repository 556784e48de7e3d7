"""Full disks, damaged stores, second drivers and the space that checkpoints take."""

import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import textwrap

import pytest

from scripting import HAS_LINUX_LAYER, linux_layer_only, wait_until
from tunewright import tune


def train(config):
    return {"score": 1}


def with_own_mounts(script, source):
    """Runs the source where it may mount file systems at the folder "disk"."""
    (script.folder / "disk").mkdir()
    preamble = (
        "import subprocess\ndef mount(*how): subprocess.check_call(['mount', *how, 'disk'])\n"
    )
    path = script.write("mounting.py", preamble + textwrap.dedent(source))
    command = ["unshare", "--mount", "--map-root-user", sys.executable, path]
    done = subprocess.run(
        command,
        env=script.environment,
        cwd=script.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("during", ["checkpoint", "commit"])
def test_p19_a_full_disk_stops_the_run_and_loses_nothing(script, during):
    output = with_own_mounts(
        script,
        f"""
        import contextlib, os, pathlib
        from tunewright import tune

        here = pathlib.Path.cwd()

        def train(config):
            checkpoint = tune.get_checkpoint()
            for step in range(checkpoint.to_dict()["step"] + 1 if checkpoint else 1, 7):
                if step == 4 and not checkpoint:
                    with contextlib.suppress(OSError):
                        (here / "disk/filler").write_bytes(bytes(20_000_000))
                saves = step < 4 or {during!r} == "checkpoint"
                saved = tune.Checkpoint.from_dict({{"step": step}}) if saves else None
                tune.report({{"step": step, "text": "x" * 20_000}}, checkpoint=saved)
                (here / "acknowledged").write_text(str(step))

        mount("-t", "tmpfs", "-o", "size=8m", "none")
        try:
            tune.run(train, name="run", storage_path="disk", keep_checkpoints_num=1, verbose=0)
        except OSError as error:
            print(error)
        os.unlink("disk/filler")
        tuner = tune.Tuner.restore("disk/run", train)
        (stored,) = tuner.get_results()
        assert stored.metrics["step"] == int((here / "acknowledged").read_text()) == 3
        assert stored.checkpoint.to_dict() == {{"step": 3}}
        (result,) = tuner.fit()
        assert list(result.metrics_dataframe["step"]) == [1, 2, 3, 4, 5, 6]
        assert result.error is None
        """,
    )
    assert f"{script.folder}/disk/run" in output
    assert re.search("No space left|disk is full", output)


@linux_layer_only
def test_a_full_temporary_directory_stops_the_run_but_excuses_no_other_error(script):
    output = with_own_mounts(
        script,
        """
        import contextlib, os, pathlib
        from tunewright import tune

        scratch = os.environ["TMPDIR"] = os.path.abspath("disk")

        def train(config):
            pathlib.Path(scratch, "batch").write_bytes(bytes(config["size"]))
            return {"score": 1 / config["size"]}

        mount("-t", "tmpfs", "-o", "size=1m", "none")
        with contextlib.suppress(OSError):
            pathlib.Path("disk/filler").write_bytes(bytes(2_000_000))
        space = {"size": tune.grid_search([0, 100_000])}
        try:
            tune.run(train, config=space, name="run", max_concurrent_trials=1, verbose=0)
        except OSError as error:
            print(error)
        os.unlink("disk/filler")
        first, second = tune.Tuner.restore("run", train).fit()
        assert "ZeroDivisionError" in str(first.error)
        assert second.error is None
        """,
    )
    assert f"cannot write to {script.folder}/disk: No space left" in output


def test_only_the_portable_layer_needs_room_in_the_temporary_directory(script):
    output = with_own_mounts(
        script,
        """
        import contextlib, os, pathlib
        from tunewright import tune

        os.environ["TMPDIR"] = os.path.abspath("disk")
        mount("-t", "tmpfs", "-o", "size=1m", "none")
        with contextlib.suppress(OSError):
            pathlib.Path("disk/filler").write_bytes(bytes(2_000_000))
        try:
            tune.run(lambda config: 1, name="run", verbose=0)
        except Exception as error:
            print(error)
        os.unlink("disk/filler")
        assert tune.Tuner.restore("run", lambda config: 1).fit().num_terminated == 1
        """,
    )
    assert ("No space left" in output) != HAS_LINUX_LAYER


def test_a_read_only_folder_is_read_but_not_resumed(script):
    output = with_own_mounts(
        script,
        """
        from tunewright import tune

        mount("-t", "tmpfs", "none")
        train = lambda config: 1
        tune.run(train, name="run", storage_path="disk", verbose=0)
        mount("-o", "remount,ro")
        tuner = tune.Tuner.restore("disk/run", train, num_samples=2)
        assert tuner.get_results().num_terminated == 1
        for start in (tuner.fit, lambda: tune.run(train, storage_path="disk")):
            try:
                start()
            except OSError as error:
                print(error)
        """,
    )
    errors = output.splitlines()
    assert len(errors) == 2
    assert all(f"{script.folder}/disk/" in each and "Read-only" in each for each in errors)


def test_a_discarded_checkpoint_that_cannot_be_deleted_draws_a_warning(script):
    output = with_own_mounts(
        script,
        """
        import os, sys
        from tunewright import tune

        class Pin(tune.Callback):
            def on_checkpoint(self, checkpoint, **info):
                if checkpoint.path.endswith("0"):
                    os.mkdir(busy := checkpoint.path + "/busy")
                    subprocess.check_call(["mount", "-t", "tmpfs", "none", busy])

        def train(config):
            for step in range(3):
                tune.report({"step": step}, checkpoint=tune.Checkpoint.from_dict({"step": step}))

        sys.stderr = sys.stdout
        (trial,) = tune.run(train, keep_checkpoints_num=1, callbacks=[Pin()], verbose=0).trials
        assert trial.last_result["step"] == 2
        """,
    )
    assert len(re.findall("Cannot delete .*/trash/.* busy", output)) == 1


def from_the_future(path):
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 999")
    connection.close()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: os.truncate(path, path.stat().st_size // 2), "truncated"),
        (lambda path: path.write_bytes(b"something else" * 500), "not a"),
        (from_the_future, "999"),
    ],
)
def test_a_store_that_cannot_be_read_is_left_as_it_is(fit, experiment, damage, cause):
    fit(train)
    damage(store := experiment / ".tunewright/store.db")
    before = store.read_bytes()
    for use in (tune.ExperimentAnalysis, lambda path: tune.Tuner.restore(path, train).fit()):
        with pytest.raises(OSError, match=cause) as caught:
            use(experiment)
        assert str(store) in str(caught.value)
    assert store.read_bytes() == before


@pytest.mark.parametrize("is_shared", ["0", "1"])
def test_p14_one_driver_writes_while_others_read(script, experiment, monkeypatch, is_shared):
    monkeypatch.setenv("TUNEWRIGHT_NETWORK_FILESYSTEM", is_shared)
    driver = script.start(
        """
        import glob, os, time
        import tunewright
        from tunewright import tune

        def train(config):
            files = [os.path.realpath(link) for link in glob.glob("/proc/self/fd/*")]
            while True:
                tune.report({"has_store_open": any("store.db" in file for file in files)})
                time.sleep(0.05)

        tunewright.init(num_cpus=32)
        tune.run(train, name="run", num_samples=32, verbose=0)
        """,
        env={"TUNEWRIGHT_NETWORK_FILESYSTEM": is_shared},
    )

    def reporting():
        trials = tune.ExperimentAnalysis(experiment).trials
        return [each for each in trials if each.last_result.get("training_iteration", 0) >= 3]

    wait_until(lambda: list(experiment.glob("*/params.json")))
    wait_until(lambda: len(reporting()) == 32)
    assert not any(each.last_result["has_store_open"] for each in reporting())
    assert (experiment / ".tunewright/store.db-shm").exists() == (is_shared == "0")
    for second in (
        lambda: tune.Tuner.restore(experiment, train).fit(),
        lambda: tune.run(train, name="run", storage_path=experiment.parent),
    ):
        with pytest.raises(OSError, match=rf"process {driver.pid}\b"):
            second()
    assert driver.poll() is None
    driver.kill()
    driver.wait()
    assert tune.Tuner.restore(experiment, train).fit().num_terminated == 32


def test_p18_only_the_best_checkpoints_of_the_experiment_remain(
    fit, experiment, tmp_path, monkeypatch
):
    def save(config):
        for step in range(10):
            with tempfile.TemporaryDirectory() as folder:
                with open(os.path.join(folder, "weights"), "wb") as file:
                    file.write(bytes(10_000))
                score = config["x"] - abs(step - 4) * 100
                tune.report({"score": score}, checkpoint=tune.Checkpoint.from_directory(folder))

    class Watch(tune.Callback):
        most = 0

        def on_checkpoint(self, **info):
            self.most = max(self.most, len(list(experiment.glob("*/checkpoint_*"))))

    (elsewhere := tmp_path / "elsewhere").mkdir()
    for variable in ("HOME", "TMPDIR"):
        monkeypatch.setenv(variable, str(elsewhere))
    results = fit(
        save,
        {"x": tune.grid_search(range(20))},
        metric="score",
        mode="max",
        checkpoint_config=tune.CheckpointConfig(num_to_keep_in_experiment=3),
        callbacks=[watch := Watch()],
    )
    kept = [
        (each.config["x"], row["score"]) for each in results for _, row in each.best_checkpoints
    ]
    assert kept == [(17, 17), (18, 18), (19, 19)]
    assert [each.checkpoint is not None for each in results] == [False] * 17 + [True] * 3
    assert len(list(experiment.rglob("weights"))) == 3
    assert watch.most <= 3 + 2
    assert not os.listdir(elsewhere)
