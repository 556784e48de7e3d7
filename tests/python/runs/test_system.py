"""The machine's trouble is not the trial's fault: suspensions, limits, odd names and odd files."""

import contextlib
import os
import signal
import socket
import sys
import time

import fsspec
import pytest

from command import PROGRAM
from scripting import DEADLINE_S, wait_until
from tunewright import tune

ODD = os.fsdecode(b"caf\xe9 \xff\n%41")
STEPS = 5

PYTHON_RUN = f"""
    import sys, time
    import tunewright
    from tunewright import tune

    def train(config):
        for step in range({STEPS}):
            time.sleep(0.1)
            tune.report({{"loss": step}})

    samples, limit = int(sys.argv[1]), float(sys.argv[2])
    tunewright.init(num_cpus=samples)
    tune.Tuner(
        train,
        param_space={{"x": tune.uniform(0, 1)}},
        tune_config=tune.TuneConfig(
            metric="loss", mode="min", search_alg="tpe", num_samples=samples, trial_timeout_s=limit
        ),
        run_config=tune.RunConfig(name="run", verbose=0),
    ).fit()
"""

# Without a pause it forks nothing, so that only the tuner meets a limit on processes.
SHELL_TRIAL = """
    for step in 1 2 3 4 5; do
      echo 'tunewright: {"loss": 1}'
      $1
    done
    exec sleep 0.3
"""


def words_for(script, door, samples, limit_s=DEADLINE_S, pause="true"):
    """The command for an experiment "run" whose trials would all run at once."""
    if door == "python":
        return [sys.executable, script.write("run.py", PYTHON_RUN), samples, limit_s]
    return [
        *(PROGRAM, "run", "--dir", "run", "--cpus", samples, "--samples", samples),
        *("--trial-timeout", limit_s, "--param", "x=uniform(0,1)", "--"),
        *("/bin/sh", script.write("trial.sh", SHELL_TRIAL), pause),
    ]


def finish(process, code=0):
    output = "".join(process.communicate(timeout=DEADLINE_S))
    assert process.returncode == code, output
    return output


def outcomes(experiment):
    trials = tune.ExperimentAnalysis(experiment).trials
    return [(each.status, each.last_result.get("training_iteration")) for each in trials]


@pytest.mark.parametrize("whom", ["driver", "everything"])
def test_a_suspension_uses_up_no_time_limit(script, experiment, whom):
    """Ctrl-Z reaches only the driver. A batch system or a frozen container stops all processes."""
    drivers, stopped = {}, []
    for door in ("python", "command"):
        (folder := script.folder / door).mkdir()
        words = words_for(script, door, 1, limit_s=2.5, pause="sleep 0.1")
        driver = script.start_program(words, cwd=folder, env={"TUNE_RESULT_DIR": str(folder)})
        drivers[folder / experiment.name] = driver
        wait_until(lambda folder=folder: any(f.stat().st_size for f in folder.rglob("result.json")))
        for process in script.survivors() if whom == "everything" else [driver]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGSTOP)
                stopped.append(process.pid)
    time.sleep(2.6)
    for pid in stopped:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
    for path, driver in drivers.items():
        finish(driver)
        assert outcomes(path) == [("TERMINATED", STEPS)]


def with_limit(script, limit, words):
    """Starts the command under a limit of `prlimit`, beside a process that must outlive it.

    The two have namespaces of their own, so the limit counts them alone and no signal gets out.
    """
    confine = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() == 0:  # root has no limit on processes
        script.folder.chmod(0o777)
        rights = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        confine += ["setpriv", "--reuid=54321", *rights]
    else:
        confine += ["--map-current-user"]
    beside = 'sleep 1000 & "$@"; code=$?; kill $! || code=99; exit $code'
    return script.start_program([*confine, "sh", "-c", beside, "sh", "prlimit", limit, *words])


@pytest.mark.parametrize("door", ["python", "command"])
@pytest.mark.parametrize(
    ("limit", "hint"), [("--nproc=22", "ulimit -u"), ("--nofile=44", "ulimit -n")]
)
def test_trials_wait_when_the_system_cannot_run_them_all(script, experiment, door, limit, hint):
    output = finish(with_limit(script, limit, words_for(script, door, 12)))
    assert outcomes(experiment) == [("TERMINATED", STEPS)] * 12
    assert output.count("Trials wait for their turn") == 1
    assert hint in output


def test_a_system_that_can_run_no_trial_stops_the_run_resumably(script, cli, experiment):
    output = finish(with_limit(script, "--nproc=5", words_for(script, "command", 2)), code=1)
    assert "ulimit -u" in output
    assert {status for status, _ in outcomes(experiment)} == {"PENDING"}
    cli("resume", experiment)
    assert outcomes(experiment) == [("TERMINATED", STEPS)] * 2


def fill_oddly(folder):
    os.mkdir(os.path.join(folder, "empty"))
    with open(os.path.join(folder, ODD), "w") as file:
        file.write("weights")
    os.mkfifo(os.path.join(folder, "fifo"))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"/proc/self/fd/{(place := os.open(folder, os.O_PATH))}/socket")
        os.close(place)
    for name, target in {"dangling": "nowhere", "loop": ".", "self": "self", "alias": ODD}.items():
        os.symlink(target, os.path.join(folder, name))


def check_copy(folder):
    for name in (ODD, "alias"):
        with open(os.path.join(folder, name)) as file:
            assert file.read() == "weights"
    assert os.listdir(os.path.join(folder, "empty")) == []
    assert not {"fifo", "socket"} & set(os.listdir(folder))


def save_oddly(config):
    if checkpoint := tune.get_checkpoint():
        check_copy(checkpoint.to_directory("copy"))
        return {"loss": 1}
    os.mkdir(ODD)
    fill_oddly(ODD)
    tune.report({"loss": 2}, checkpoint=tune.Checkpoint.from_directory(ODD))
    raise RuntimeError(ODD)


class SavesOddly(tune.Trainable):
    def step(self):
        return {"loss": 1, "done": True}

    def save_checkpoint(self, directory):
        fill_oddly(directory)

    def load_checkpoint(self, directory):
        check_copy(directory)


@pytest.mark.parametrize("trainable", [save_oddly, SavesOddly])
def test_odd_bytes_in_every_path_and_odd_files_in_a_checkpoint(
    fit, cli, tmp_path, monkeypatch, trainable
):
    (home := tmp_path / ODD).mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setenv("TMPDIR", str(home))
    space = {"data": str(home), "large": bytes(5000)}
    results = fit(
        trainable,
        space,
        name=ODD,
        storage_path=home,
        verbose=2,
        trial_dirname_creator=lambda trial: ODD + trial.trial_id,
        trial_name_creator=lambda trial: ODD,
        failure_config=tune.FailureConfig(max_failures=1),
        callbacks=[tune.Callback()],
    )
    assert results.experiment_path == str(home / ODD)
    again = tune.Tuner.restore(results.experiment_path, trainable, num_samples=2).fit()
    assert again.get_dataframe()["loss"].to_numpy().dtype == int
    for result in (*results, *again):
        assert (result.error, result.metrics["loss"], result.config) == (None, 1, space)
        assert result.path.startswith(str(home / ODD / ODD))
        check_copy(result.checkpoint.to_directory())
    assert len(cli("export", home / ODD, "--format", "jsonl").stdout.splitlines()) == 2


@pytest.mark.parametrize("language", ["shell", "python"])
def test_a_command_reports_a_checkpoint_whose_path_has_odd_bytes(script, cli, language):
    (home := script.folder / ODD.replace("\n", "")).mkdir()
    fill_oddly(home)
    shell = """printf 'tunewright: {"face": "%s", "_checkpoint": "%s"}\\n' \U0001f480 "$1" """
    python = "import json, sys; "
    python += "print('tunewright:', json.dumps({'face': '\U0001f480', '_checkpoint': sys.argv[1]}))"
    command = ("sh", "-c", shell, "sh") if language == "shell" else (sys.executable, "-c", python)
    cli("run", "--dir", ODD, "--verbose", "0", "--param", "x=grid(1)", "--", *command, home)
    (result,) = tune.ResultGrid(tune.ExperimentAnalysis(script.folder / ODD))
    assert result.metrics["face"] == "\U0001f480"
    check_copy(result.checkpoint.path)


def test_an_error_names_a_path_with_odd_bytes(fit, tmp_path):
    (tmp_path / ODD).write_text("not a folder")
    with pytest.raises(OSError, match="caf"):
        fit(lambda config: 1, storage_path=tmp_path / ODD)


def test_odd_files_reach_an_object_store_and_come_back(tmp_path):
    (source := tmp_path / ODD).mkdir()
    fill_oddly(source)
    (source / "\uef80").write_text("a name that looks like an escape")
    uri = tune.Checkpoint(source).to_uri(f"memory://{tmp_path.name}/odd")
    check_copy(copy := tune.Checkpoint.from_uri(uri).to_directory(tmp_path / f"copy {ODD}"))
    assert set(os.listdir(copy)) == {ODD, "alias", "empty", "\uef80"}
    fsspec.filesystem("memory").rm(tmp_path.name, recursive=True)


def test_odd_files_in_a_checkpoint_that_is_packed_as_an_object():
    SavesOddly().restore_from_object(packed := SavesOddly().save_to_object())
    assert b"weights" in packed
