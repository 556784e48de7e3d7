"""Experiments and checkpoints on a real S3 server."""

import concurrent.futures
import os
import shutil
import signal
import sys
import tempfile

import pytest

import doors
from counting_runs import COUNTING, finish_counting, start_counting
from scripting import DEADLINE_S, wait_until
from seaweed import BUCKET, PREFIX_ACCESS_KEY, SECRET_KEY
from steered_runs import steer_a_hanging_run
from tunewright import tune

pytestmark = pytest.mark.timeout(400)
LOCAL = {"num_cpus": 4}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch, script):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    script.environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    return tmp_path / "cache"


def published_steps(uri):
    if not tune.Tuner.can_restore(uri):
        return []
    return [trial.last_result.get("step") for trial in tune.ExperimentAnalysis(uri).trials]


def saving(config):
    for step in range(3):
        tune.report({"step": step}, checkpoint=tune.Checkpoint.from_dict({"step": step}))


def test_another_machine_resumes_from_the_uri(s3, script, cache, monkeypatch):
    # With the driver's cache, `can_restore` would hold before the first upload.
    monkeypatch.setenv("XDG_CACHE_HOME", str(script.folder / "reader"))
    storage = s3.uri("moved")
    driver = start_counting(script, LOCAL, storage)
    wait_until(lambda: published_steps(f"{storage}/run") == [3] * 4)
    elsewhere = {"XDG_CACHE_HOME": str(script.folder / "elsewhere")}
    rival = script(COUNTING, "{}", storage, script.folder, env=elsewhere, check=False)
    assert str(driver.pid) in rival.stderr

    driver.kill()
    driver.wait()
    shutil.rmtree(cache)
    finish_counting(script, script.start(COUNTING, "{}", storage, script.folder), storage)
    assert not any(SECRET_KEY.encode() in s3.read(f"moved/{key}") for key in s3.keys("moved"))


def test_sigterm_waits_for_the_last_upload(s3, script, cache):
    storage = s3.uri("preempted")
    driver = start_counting(script, LOCAL, storage)
    driver.terminate()
    driver.communicate()
    assert driver.returncode == -signal.SIGTERM
    shutil.rmtree(cache)
    assert published_steps(f"{storage}/run") == [3] * 4


def test_a_run_outlasts_the_server(s3, script):
    storage = s3.uri("outage")
    driver = start_counting(script, LOCAL, storage)
    s3.stop()
    try:
        (script.folder / "gate").touch()
        wait_until(lambda: "4/4 done" in driver.stdout.readline())
    finally:
        s3.start()
    finish_counting(script, driver, storage)


def test_an_upload_that_is_cut_off_is_unreadable_until_it_is_whole(s3, tmp_path):
    (folder := tmp_path / "model").mkdir()
    parts = {f"part{number}": os.urandom(100_000) for number in range(400)}
    for name, data in parts.items():
        (folder / name).write_bytes(data)
    uri = s3.uri("by-hand")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        upload = pool.submit(tune.Checkpoint(folder).to_uri, uri)
        wait_until(lambda: len(s3.keys("by-hand")) > 2)
        with pytest.raises(OSError, match="has not finished"):
            tune.Checkpoint.from_uri(uri).to_directory()
        s3.stop()
        assert not upload.done()
        s3.start()
        assert upload.result() == uri
    copy = tune.Checkpoint.from_uri(uri).to_directory(tmp_path / "copy")
    assert {path.name: path.read_bytes() for path in (tmp_path / copy).iterdir()} == parts


def test_a_file_system_object_with_retention_and_no_stored_keys(s3, fit, monkeypatch):
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    place = {"storage_path": f"{BUCKET}/object", "storage_filesystem": s3.connect()}
    (result,) = fit(saving, checkpoint_config=tune.CheckpointConfig(1), **place)
    assert result.path.startswith(f"{BUCKET}/object/run/")
    assert result.checkpoint.filesystem.type_name == "s3"
    assert result.checkpoint.to_dict() == {"step": 2}
    result.checkpoint.set_metadata({"note": "best"})
    again = tune.Result.from_path(result.path, s3.connect())
    assert again.checkpoint.get_metadata() == {"note": "best"}
    keys = s3.keys("object")
    assert {key.split("/")[2] for key in keys if "/checkpoint_" in key} == {"checkpoint_000002"}
    assert not any(SECRET_KEY.encode() in s3.read(f"object/{key}") for key in keys)


def test_an_fsspec_file_system_and_the_old_upload_dir(s3, tmp_path):
    analysis = tune.run(saving, name="a", storage_path="memory://root", metric="step", mode="max")
    assert analysis.best_checkpoint.to_dict() == {"step": 2}

    analysis = tune.run(saving, name="b", local_dir=tmp_path, upload_dir=s3.uri("old"))
    assert analysis.experiment_path == str(tmp_path / "b")
    assert published_steps(s3.uri("old/b")) == [2]

    from tunewright.tune.cloud import TrialCheckpoint

    TrialCheckpoint(analysis.trials[0].checkpoint.path).upload(s3.uri("single"))
    copy = TrialCheckpoint(cloud_path=s3.uri("single")).download(
        local_path=tempfile.mkdtemp(dir=tmp_path)
    )
    assert tune.Checkpoint(copy).to_dict() == {"step": 2}


def test_a_missing_bucket_or_key_fails_before_any_trial(s3, fit, tmp_path, monkeypatch):
    def touch(config):
        (tmp_path / "ran").touch()

    with pytest.raises(OSError, match="the bucket 'absent' does not exist"):
        fit(touch, storage_path="s3://absent/x")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(OSError, match="credentials"):
        fit(touch, storage_path=s3.uri("denied"))
    assert not (tmp_path / "ran").exists()


def test_credentials_for_a_prefix_are_enough(s3, fit, monkeypatch):
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        s3.connect(access_key=PREFIX_ACCESS_KEY).get_file_info(BUCKET)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", PREFIX_ACCESS_KEY)
    (result,) = fit(saving, checkpoint_config=tune.CheckpointConfig(1), storage_path=s3.uri("team"))
    assert result.checkpoint.to_dict() == {"step": 2}
    assert tune.Tuner.can_restore(s3.uri("team/run"))
    with pytest.raises(OSError, match="credentials"):
        fit(saving, storage_path=s3.uri("other-team"))


def test_a_cpp_program_runs_and_extends_a_uri(s3, cli, script):
    uri = s3.uri("cpp")
    for samples in (1, 2):
        experiment = {"x": [4, 5], "directory": uri, "num_samples": samples, "resume": True}
        process = doors.start(script, "c++", experiment)
        assert process.communicate(timeout=DEADLINE_S)[0] == "1\n"
        assert cli.json("status", uri)["counts"]["TERMINATED"] == 2 * samples
    assert not list(script.folder.glob("s3*"))


def test_the_command_line_runs_reads_and_extends_a_uri(s3, cli, script):
    script.environment["TUNEWRIGHT_PYTHON"] = sys.executable
    uri = s3.uri("command")
    objective = ("--metric", "x", "--mode", "max", "--parse", r"x=\d+")
    cli("run", "--dir", uri, *objective, "--param", "x=grid(1,2)", "--", "echo", "{x}")
    cli("resume", uri, "--samples", "2")
    assert cli.json("status", uri)["counts"]["TERMINATED"] == 4
    assert cli.json("best", uri)["directory"].startswith(f"{uri}/echo_")
    assert cli("logs", uri, "3").stdout == "2\n"


def test_requests_reach_a_run_through_its_bucket(s3, script):
    script.environment["TUNEWRIGHT_PYTHON"] = sys.executable
    steer_a_hanging_run(script, "command", s3.uri("steered"), **LOCAL)
    assert not [key for key in s3.keys("steered") if "requests/" in key and key[-1] != "/"]
