"""Time limits, signals and deaths: nothing hangs, and no process is left."""

import fcntl
import os
import signal
import subprocess
import sys
import time

import pytest

import tunewright
from scripting import HAS_LINUX_LAYER, wait_until
from tunewright import tune
from tunewright.tune.schedulers import ASHAScheduler


def one_is_stuck(config):
    tune.report({"step": 1})
    if config["x"] == 0:
        import ctypes

        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        ctypes.PyDLL(None).sleep(3600)


def test_p4_a_stuck_trial_times_out_and_the_others_finish(fit):
    space = {"x": tune.grid_search(range(4))}
    results = fit(one_is_stuck, space, trial_timeout_s=3, stop_grace_s=0.2)
    assert isinstance(results[0].error, TimeoutError)
    assert results[0].metrics["step"] == 1
    assert results.num_terminated == 3


def test_p4_the_time_budget_holds_against_a_stuck_trial(fit):
    space = {"x": tune.grid_search(range(4))}
    results = fit(one_is_stuck, space, time_budget_s=4, stop_grace_s=0.2)
    assert results.num_terminated == len(results) >= 2
    assert results[0].metrics["step"] == 1


WAITING = """
    import os, pathlib, signal, subprocess, sys, time
    import tunewright
    from tunewright import _engine, tune

    here = pathlib.Path.cwd()
    leaves = _engine.OS_LAYER == "linux"  # the portable layer does not reach a daemon
    GRANDCHILD = f"import subprocess; subprocess.run(['sleep', '600'], start_new_session={leaves})"

    def train(config):
        tune.report({"step": 1}, checkpoint=tune.Checkpoint.from_dict({}))
        if "stubborn" in sys.argv:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if "resume" not in sys.argv:
            subprocess.Popen([sys.executable, "-c", GRANDCHILD])
            (here / f"waiting-{os.getpid()}").touch()
            time.sleep(600)

    tunewright.init(num_cpus=2)
    if "resume" in sys.argv:
        tuner = tune.Tuner.restore("run", train)
    else:
        tuner = tune.Tuner(
            train,
            tune_config=tune.TuneConfig(num_samples=6, stop_grace_s=600),
            run_config=tune.RunConfig(name="run", verbose=0),
        )
    results = tuner.fit()
    print(len(results), results.num_terminated, results.num_errors)
"""


def start_waiting(script, *arguments):
    driver = script.start(WAITING, *arguments)
    wait_until(lambda: len(list(script.folder.glob("waiting-*"))) == 2)
    return driver


def test_p5_ctrl_c_returns_what_there_is_and_says_how_to_resume(script):
    driver = start_waiting(script)
    os.killpg(driver.pid, signal.SIGINT)
    stdout, stderr = driver.communicate()
    assert (driver.returncode, stdout.split()) == (0, ["2", "0", "0"])
    assert stderr.count("Tuner.restore") == 1
    assert not script.survivors()
    assert script(WAITING, "resume").stdout.split() == ["6", "6", "0"]


def test_p5_sigterm_to_every_process_fails_no_trial(script):
    driver = start_waiting(script)
    for process in sorted(script.survivors(), key=lambda each: each.pid == driver.pid):
        subprocess.run(["sh", "-c", f"kill {process.pid}"], check=False, capture_output=True)
    driver.communicate()
    assert driver.returncode == -signal.SIGTERM
    assert not script.survivors()
    assert script(WAITING, "resume").stdout.split() == ["6", "6", "0"]
    assert not list(script.folder.glob("run/*/error.txt"))


SLOW_TO_EXIT = """
    import atexit, pathlib, time

    here = pathlib.Path(__file__).parent
    atexit.register((here / "tidied").touch)
    atexit.register(time.sleep, 0.2)

    def train(config):
        (here / "waiting").touch()
        time.sleep(600)
"""


def test_sigterm_lets_the_fork_server_exit_before_the_driver(script):
    script.write("model.py", SLOW_TO_EXIT)
    (scratch := script.folder / "scratch").mkdir()
    source = "import model, tunewright.tune; tunewright.tune.Tuner(model.train).fit()"
    driver = script.start(source, env={"TMPDIR": str(scratch)})
    wait_until((script.folder / "waiting").exists)
    driver.terminate()
    driver.communicate()
    assert driver.returncode == -signal.SIGTERM
    assert (script.folder / "tidied").exists()
    assert not list(scratch.iterdir())
    assert not script.survivors()


def test_p5_a_second_ctrl_c_does_not_wait_for_the_grace_period(script):
    driver = start_waiting(script, "stubborn")

    def is_interrupted():
        os.killpg(driver.pid, signal.SIGINT)
        time.sleep(0.5)
        return driver.poll() is not None

    wait_until(is_interrupted, 60)
    assert "KeyboardInterrupt" in driver.communicate()[1]
    wait_until(lambda: not script.survivors(), 30)
    assert script(WAITING, "resume").stdout.split() == ["6", "6", "0"]


def test_p6_a_killed_driver_leaves_no_descendant(script):
    with subprocess.Popen(["sleep", "600"]) as bystander:
        driver = start_waiting(script, "stubborn")
        wait_until(lambda: sum(each.name() == "sleep" for each in script.survivors()) == 2)
        driver.kill()
        wait_until(lambda: not script.survivors(), 30)
        assert bystander.poll() is None
        bystander.kill()


def test_p7_a_stopped_trial_cleans_up_before_its_slot_is_handed_on(fit, tmp_path):
    def train(config):
        with open(tmp_path / "device.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            subprocess.Popen(
                ["sleep", "600"], pass_fds=[lock.fileno()], start_new_session=HAS_LINUX_LAYER
            )
        try:
            while True:
                try:
                    tune.report({"score": config["x"]})
                except Exception:
                    continue
        finally:
            (tmp_path / f"cleaned-{config['x']}").touch()

    tunewright.init(num_cpus=2, num_gpus=1)
    results = fit(
        tune.with_resources(train, {"gpu": 1}),
        {"x": tune.grid_search([3, 2, 1])},
        scheduler=ASHAScheduler(metric="score", mode="max", max_t=4),
    )
    assert results.num_terminated == 3
    assert len(list(tmp_path.glob("cleaned-*"))) == 3


def die(config):
    tune.report({"step": 1})
    print(f"last words of {config['how']}", file=sys.stderr)
    if config["how"] == "SIGSEGV":
        import ctypes

        ctypes.string_at(0)
    elif config["how"] == "code 3":
        os._exit(3)
    elif config["how"] == "code 1":
        sys.exit(1)
    elif config["how"] == "SIGKILL":
        subprocess.Popen(["sleep", "600"])
        os.kill(os.getpid(), signal.SIGKILL)


def test_p8_each_death_is_recorded_with_its_cause(fit):
    deaths = ["SIGSEGV", "code 3", "code 1", "SIGKILL"]
    results = fit(die, {"how": tune.grid_search([*deaths, None, None])})
    assert (results.num_errors, results.num_terminated) == (4, 2)
    for result, how in zip(results, deaths, strict=False):
        assert result.metrics["step"] == 1
        assert f"last words of {how}" in str(result.error)
        assert how in str(result.error).replace(f"last words of {how}", "")


@pytest.mark.parametrize("hook", ["on_trial_result", "on_trial_complete"])
def test_a_callback_that_raises_leaves_a_resumable_run(fit, experiment, tmp_path, hook):
    def fail_once(self, **info):
        if not (tmp_path / "failed").exists():
            (tmp_path / "failed").touch()
            raise LookupError("from the callback")

    def train(config):
        return 1

    callback = type("Failing", (tune.Callback,), {hook: fail_once})()
    with pytest.raises(LookupError, match="from the callback"):
        fit(train, num_samples=5, callbacks=[callback])
    assert tune.Tuner.restore(experiment, train).fit().num_terminated == 5


def test_p35_two_runs_share_nothing(script):
    source = """
        import pathlib, time
        from tunewright import tune

        here = pathlib.Path.cwd()

        def train(config):
            while not (here / "go").exists():
                time.sleep(0.01)

        time.strftime = lambda *_: "the-same-second"
        print(tune.run(train, verbose=0).trials[0].status)
    """
    cancelled, other = script.start(source), script.start(source)
    wait_until(lambda: len(list(script.folder.glob("train_the-same*/*/params.json"))) == 2)
    assert len(list(script.folder.glob("train_*"))) == 2
    os.killpg(cancelled.pid, signal.SIGKILL)
    (script.folder / "go").touch()
    assert other.communicate()[0] == "TERMINATED\n"
