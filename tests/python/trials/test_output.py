"""What a trial prints, and how it is debugged."""

import subprocess

import pytest


def test_p29_each_log_holds_its_own_output_and_the_console_is_bounded(script):
    done = script(
        r"""
        import ctypes, logging, os, signal, subprocess, sys, time
        from pathlib import Path
        import tunewright
        from tunewright import tune

        def train(config):
            name = config["name"]
            Path("started").touch()
            while len(list(Path("..").glob("*/started"))) < 2:
                time.sleep(0.01)
            print(f"\x1b[2J\x1b[1Aprint {name}")
            logging.warning("logging %s", name)
            ctypes.CDLL(None).printf(b"printf %s\n", name.encode())
            subprocess.run(["echo", "child", name])
            if name == "loud":
                for _ in range(50):
                    sys.stdout.buffer.write((b"\xff\xfe" * 499 + b".\n") * 1000)
                for number in range(100):
                    print("last words", number)
                os.kill(os.getpid(), signal.SIGKILL)

        tunewright.init(num_cpus=2)
        tune.run(
            train,
            name="run",
            config={"name": tune.grid_search(["calm", "loud"])},
            trial_dirname_creator=lambda trial: trial.config["name"],
            raise_on_failed_trial=False,
        )
        """
    )
    logs = {name: (script.folder / "run" / name / "output.log") for name in ("calm", "loud")}
    for name, other in (("calm", "loud"), ("loud", "calm")):
        log = logs[name].read_bytes()
        for source in ("print", "logging", "printf", "child"):
            assert log.count(f"{source} {name}\n".encode()) == 1, source
        assert log.count(other.encode()) == 0
    log = logs["loud"].read_bytes()
    assert log.count(b"\xff\xfe") == 50 * 1000 * 499
    assert log.endswith("".join(f"last words {number}\n" for number in range(100)).encode())

    console = done.stdout + done.stderr
    assert len(console) < 1_000_000
    assert "\x1b" not in console
    assert "print calm" in console
    assert "SIGKILL" in console


DEBUGGED = """
    import os, pdb, sys
    import tunewright
    from tunewright import tune

    def train(config):
        secret = config["x"] * 111
        breakpoint() if sys.argv[2] == "breakpoint" else pdb.set_trace()
        tune.report({"secret": secret}, checkpoint=tune.Checkpoint.from_dict({"kept": secret}))
        print("left", config["x"], tune.get_checkpoint().to_dict())

    tunewright.init(num_cpus=2, local_mode=sys.argv[1] == "local")
    results = tune.Tuner(
        train, param_space={"x": tune.grid_search([1, 2])}, run_config=tune.RunConfig(verbose=0)
    ).fit()
    for result in results:
        if result.error:
            print("failed:", str(result.error).replace("\\n", " "))
        else:
            print("kept", result.checkpoint.to_dict()["kept"], result.metrics["pid"] == os.getpid())
"""


def test_p31_debug_mode_has_a_prompt_and_runs_trials_in_turn(script):
    process = script.start(DEBUGGED, "local", "breakpoint", stdin=subprocess.PIPE)
    output, errors = process.communicate("p secret\nc\np secret\nc\n")
    assert process.returncode == 0, errors
    lines = [line.replace("(Pdb) ", "") for line in output.splitlines()]
    assert [line for line in lines if not line.startswith((">", "->"))] == [
        "111",
        "left 1 {'kept': 111}",
        "222",
        "left 2 {'kept': 222}",
        "kept 111 True",
        "kept 222 True",
    ]


@pytest.mark.parametrize("call", ["breakpoint", "set_trace"])
def test_p31_a_debugger_in_an_ordinary_trial_fails_and_points_to_debug_mode(script, call):
    # The driver's input stays open, so a trial that read it would hang.
    process = script.start(DEBUGGED, "ordinary", call, stdin=subprocess.PIPE)
    failures = [line for line in process.stdout if line.startswith("failed:")]
    assert len(failures) == 2
    assert all("init(local_mode=True)" in failure for failure in failures)
