"""Handing checkpoints over, stopping in the middle of a save, and deleting in the background."""

import os
import signal
import tempfile
from pathlib import Path

import pytest

from scripting import wait_until
from tunewright import tune


def hand_over(folder, **metrics):
    tune.report(metrics, checkpoint=tune.Checkpoint.from_directory(folder, move=True))


def stored(result):
    return [Path(checkpoint.path) for checkpoint, _ in result.best_checkpoints]


@pytest.mark.parametrize("parent", [".", "/dev/shm"])
def test_a_moved_directory_is_left_empty_and_can_be_filled_again(fit, parent):
    def train(config):
        with tempfile.TemporaryDirectory(dir=parent) as name:
            folder = Path(name)
            for step in range(2):
                (folder / "sub").mkdir()
                (weights := folder / "sub/weights").write_text(str(step))
                hand_over(folder, file=[weights.stat().st_dev, weights.stat().st_ino])
                assert not os.listdir(folder)
                assert folder.stat().st_mode & 0o777 == 0o700
                assert Path(tune.get_checkpoint().path, "sub/weights").read_text() == str(step)

    (result,) = fit(train)
    assert result.error is None
    assert [(each / "sub/weights").read_text() for each in stored(result)] == ["0", "1"]
    last = (stored(result)[-1] / "sub/weights").stat()
    assert (result.metrics["file"] == [last.st_dev, last.st_ino]) == (parent == ".")
    assert stored(result)[-1].stat().st_mode == Path(result.path).stat().st_mode


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_moved_checkpoint_does_not_depend_on_what_its_links_led_to(fit, tmp_path, link):
    (original := tmp_path / "original").write_text("then")

    def train(config):
        os.mkdir("saved")
        link(original, "saved/weights")
        hand_over("saved")
        assert not os.listdir("saved")

    (result,) = fit(train)
    assert (result.error, original.read_text()) == (None, "then")
    original.write_text("later")
    assert (stored(result)[0] / "weights").read_text() == "then"


def test_what_is_not_the_trainables_to_give_is_refused_and_stays(fit, experiment):
    def train(config):
        for _ in range(2):
            os.makedirs("saved/sub")
            Path("saved/sub/weights").write_text("w")
            hand_over("saved")
        os.mkdir("../other")
        Path("../other/params.json").write_text("{}")
        for folder, reason in [
            ("saved", "it is empty"),
            (".", "the trial's directory"),
            (experiment, "the trial's directory"),
            (tune.get_checkpoint().path, "stored checkpoint"),
            ("checkpoint_000000/sub", "stored checkpoint"),
            ("../.tunewright", "the experiment's store"),
            ("../other", "another trial"),
        ]:
            with pytest.raises(ValueError, match=reason):
                hand_over(folder)
        os.makedirs("saved/here")
        os.chdir("saved/here")
        with pytest.raises(ValueError, match="the working directory"):
            hand_over("..")

    (result,) = fit(train)
    assert result.error is None
    assert [(each / "sub/weights").read_text() for each in stored(result)] == ["w", "w"]


def test_a_remote_directory_cannot_be_moved():
    with pytest.raises(ValueError, match="local directory"):
        tune.Checkpoint.from_directory("memory://bucket/folder", move=True)


def test_ctrl_c_ends_a_copy_that_would_take_for_ever(script, experiment):
    driver = script.start(
        """
        import os
        from tunewright import tune

        def train(config):
            # Each level links twice to the next, so that a copy has 2**40 folders.
            for level in range(40):
                os.mkdir(f"level_{level}")
                for name in "ab":
                    os.symlink(f"../level_{level + 1}", f"level_{level}/{name}")
            tune.report({"step": 1}, checkpoint=tune.Checkpoint.from_dict({"step": 1}))
            try:
                tune.report({"step": 2}, checkpoint=tune.Checkpoint.from_directory("level_0"))
            finally:
                open("cleaned_up", "w").close()

        tune.Tuner(train, run_config=tune.RunConfig(name="run")).fit()
        """
    )
    wait_until(lambda: list(experiment.glob("*/.staging-1-1/*")))
    driver.send_signal(signal.SIGINT)
    driver.communicate()
    (result,) = tune.Tuner.restore(experiment).get_results()
    assert Path(result.path, "cleaned_up").exists()
    assert not list(Path(result.path).glob(".staging-*"))
    assert (result.metrics["step"], result.checkpoint.to_dict()) == (1, {"step": 1})


def test_a_run_deletes_what_it_discards_and_what_an_earlier_one_left(fit, experiment):
    def train(config):
        for step in range(3):
            os.makedirs("saved", exist_ok=True)
            for number in range(200):
                Path("saved", f"shard_{number}").write_text(str(step))
            hand_over("saved")

    (left := experiment / ".tunewright/trash/left/sub").mkdir(parents=True)
    (left / "shard_0").write_text("old")
    (result,) = fit(train, checkpoint_config=tune.CheckpointConfig(num_to_keep=1))
    assert result.error is None
    assert [each.read_text() for each in experiment.rglob("shard_*")] == ["2"] * 200
    assert not (experiment / ".tunewright/trash").exists()
