"""Real programs, tuned from the command line."""

import json
import signal
import sys

import pytest

from scripting import HAS_LINUX_LAYER, wait_until

RUN = ("run", "--dir", "out", "--cpus", "2")
LOSS = (*RUN, "--metric", "loss", "--mode", "min")
CLIMBER = """
    height=0
    [ -z "$TUNEWRIGHT_CHECKPOINT" ] || height=$(cat "$TUNEWRIGHT_CHECKPOINT/height")
    state=$TUNEWRIGHT_TRIAL_DIR/state
    mkdir -p "$state"
    while :; do
      height=$((height + $1))
      echo $height > "$state/height"
      echo "tunewright: {\\"height\\": $height, \\"_checkpoint\\": \\"$state\\"}"
      read -r decision <&3
      [ "$decision" = continue ] || exit 0
    done
"""


def history(cli):
    lines = cli("export", "out", "--history", "--format", "jsonl").stdout.splitlines()
    return list(map(json.loads, lines))


def test_values_reach_the_program_as_they_are(cli, script):
    program = script.write(
        "show.py",
        """
        import json, os, sys
        config = json.load(open(os.environ["TUNEWRIGHT_CONFIG"]))
        seen = {"arguments": sys.argv[1:], "file": config, "cwd": os.getcwd()}
        seen["variable"] = os.environ["TUNEWRIGHT_PARAM_MODEL_NAME"]
        print("tunewright:", json.dumps(seen))
        """,
    )
    text = "a b; $(touch hit), {x} é"
    params = ("--param", f"model/name=choice('{text}')", "--param", "x=1e-4", "--param", "n=007")
    words = ("--name={model/name}!", "{x}", "{n}", "{other}", "{{x}}")
    cli(*RUN, *params, "--samples", "1", "--", sys.executable, program, *words)
    (trial,) = cli.json("trials", "out")
    seen = trial["metrics"]
    assert seen["arguments"] == [f"--name={text}!", "0.0001", "007", "{other}", "{0.0001}"]
    assert seen["file"] == trial["config"] == {"model": {"name": text}, "x": 1e-4, "n": "007"}
    assert seen["variable"] == text
    assert seen["cwd"] == str(cli.folder)
    assert not (cli.folder / "hit").exists()


def test_an_argument_with_an_absent_parameter_is_left_out(cli):
    params = ("--param", "opt=grid(sgd,adam)", "--param", "m=uniform(0,1) if opt == sgd")
    cli(*RUN, *params, "--parse", r"count=(\d+)", "--", "sh", "-c", "echo $#", "sh", "--m={m}")
    counts = {t["config"]["opt"]: t["metrics"]["count"] for t in cli.json("trials", "out")}
    assert counts == {"sgd": 1, "adam": 0}


def test_the_default_searcher_closes_in(cli):
    train = cli.shell_script('awk "BEGIN { print \\"loss is\\", ($1 - 0.3) ^ 2 }"')
    space = ("--param", "x=uniform(-50,50)", "--samples", "30", "--seed", "1")
    cli(*LOSS, *space, "--parse", r"loss=loss is (\S+)", "--", train, "{x}")
    assert cli.json("status", "out")["searcher"] == "auto"
    assert cli.json("best", "out")["config"]["x"] == pytest.approx(0.3, abs=0.2)


def test_several_expressions_make_one_result_from_either_stream(cli):
    train = cli.shell_script(
        r"printf 'loss 3\r'; echo acc 1 >&2; sleep 0.2; printf 'loss 2.5. acc 4'"
    )
    cli(*LOSS, "--parse", "loss=loss ([0-9.]+)", "--parse", r"acc=acc (\d)", "--", train)
    assert [(r["metrics"]["loss"], r["metrics"]["acc"]) for r in history(cli)] == [(3, 1), (2.5, 4)]


def test_time_and_memory_are_those_of_the_whole_run(cli):
    code = (
        "import time; print('tunewright: {\"a\": 1}', flush=True); "
        "time.sleep(.2); b'x' * ({mb} << 20)"
    )
    objective = ("--metric", "peak_rss_mb", "--mode", "min")
    cli(*RUN, *objective, "--param", "mb=grid(200,20)", "--", sys.executable, "-c", code)
    large, small = (trial["metrics"] for trial in cli.json("trials", "out"))
    assert 20 < small["peak_rss_mb"] < 100 < 200 < large["peak_rss_mb"]
    assert small["wall_time_s"] > 0.2
    assert small["a"] == 1
    assert all(row["metrics"]["peak_rss_mb"] > 1 for row in history(cli))


def test_a_program_that_only_prints_is_stopped_with_its_children(cli, script):
    child = "setsid sleep 600" if HAS_LINUX_LAYER else "sleep 600"
    train = cli.shell_script(child + " &\necho 'tunewright: {\"loss\": 1}'; sleep 600")
    cli(*LOSS, "--stop", "loss=1", "--", train)
    assert cli.json("trials", "out")[0]["status"] == "TERMINATED"
    assert not script.survivors()


def test_hyperband_pauses_and_resumes_a_shell_script(cli):
    scheduler = ("--scheduler", "hyperband", "--scheduler-option", "max_t=9")
    space = ("--metric", "height", "--mode", "max", "--param", "pace=grid(1,2,3,4,5,6,7,8,9)")
    cli(*RUN, *space, *scheduler, "--", cli.shell_script(CLIMBER), "{pace}")
    rows = history(cli)
    for row in rows:
        assert (
            row["metrics"]["height"] == row["config"]["pace"] * row["metrics"]["training_iteration"]
        )
    assert any(
        r["metrics"]["iterations_since_restore"] < r["metrics"]["training_iteration"] for r in rows
    )
    assert len(rows) < 81
    assert cli.json("best", "out")["config"] == {"pace": 9}


def test_pbt_passes_checkpoints_on(cli):
    options = ("time_attr=training_iteration", "perturbation_interval=2", "synch=true")
    scheduler = ["--scheduler", "pbt", *(w for o in options for w in ("--scheduler-option", o))]
    space = ("--metric", "height", "--mode", "max", "--param", "pace=lograndint(1,1000)")
    limits = ("--samples", "4", "--stop", "training_iteration=6", "--seed", "3")
    cli(*RUN, *space, *scheduler, *limits, "--", cli.shell_script(CLIMBER), "{pace}")
    rows = history(cli)
    inherited = {row["metrics"]["height"] for row in rows} | {0}
    assert all(row["metrics"]["height"] - row["config"]["pace"] in inherited for row in rows)
    assert len({(row["number"], row["config"]["pace"]) for row in rows}) > 4


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("exit 3", "exited with code 3"),
        ("kill -SEGV $$", "killed by SIGSEGV"),
        ("echo 'tunewright: {\"loss\": }'", "cannot be read"),
        ('echo \'tunewright: {"loss": "low"}\'', "must be a single number"),
        ('echo \'tunewright: {"loss": 1, "_checkpoint": "nowhere"}\'; sleep 600', "does not exist"),
        ("sleep 600", "time limit"),
    ],
)
def test_a_trial_fails_alone(cli, body, error):
    train = cli.shell_script(f"if [ $1 = 2 ]; then {body}; fi; echo 'tunewright: {{\"loss\": 1}}'")
    cli(*LOSS, "--param", "x=grid(1,2,3)", "--trial-timeout", "2s", "--", train, "{x}")
    trials = cli.json("trials", "out")
    assert [trial["status"] for trial in trials] == ["TERMINATED", "ERROR", "TERMINATED"]
    assert error in trials[1]["error"]


@pytest.mark.parametrize(
    ("command", "code", "error", "most_trials"),
    [
        (["./absent"], 2, "cannot run './absent': there is no such program", 0),
        (["true"], 2, "no trial has reported 'loss'", 3),
        (["ls", "absent"], 1, "10 trials have failed and none has reported", 12),
    ],
)
def test_a_useless_program_gives_one_error(cli, command, code, error, most_trials):
    done = cli(*LOSS, "--param", "x=uniform(0,1)", "--samples", "50", "--", *command, code=code)
    assert done.stderr.count("tunewright: error:") == 1
    assert error in done.stderr
    assert len(list(cli.folder.glob("out/*/params.json"))) <= most_trials


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_is_resumed_and_extended_from_anywhere(cli, script, stop):
    train = cli.shell_script(
        '[ $1 = 1 ] || [ -e open ] || sleep 600; echo "tunewright: {\\"loss\\": $1}"'
    )
    driver = cli.start(*LOSS, "--param", "x=grid(1,2,3)", "--", train, "{x}")
    wait_until(lambda: len(list(cli.folder.glob("out/*/params.json"))) == 3)
    assert cli.json("status", "out")["state"] == "running"
    driver.send_signal(stop)
    assert driver.wait() == (130 if stop == signal.SIGINT else -stop)
    wait_until(lambda: not script.survivors())
    assert cli.json("status", "out")["state"] == "interrupted"

    assert "tunewright resume out" in cli(*LOSS, "--", train, code=2).stderr
    (cli.folder / "open").touch()
    cli("resume", cli.folder / "out", "--samples", "2", cwd="/")
    assert [trial["metrics"]["loss"] for trial in cli.json("trials", "out")] == [1, 2, 3] * 2


def test_failed_trials_run_again_with_a_mended_command(cli):
    cli(*LOSS, "--param", "x=grid(1,2)", "--", cli.shell_script("exit 1"), code=1)
    cli("resume", "out", "--retry-failed", "--", "./train", "--", code=1)
    cli.shell_script('echo "tunewright: {\\"loss\\": $1}"')
    cli("resume", "out", "--retry-failed", "--", "./train", "{x}")
    assert [trial["metrics"]["loss"] for trial in cli.json("trials", "out")] == [1, 2]


def test_workers_of_a_trial_know_their_ranks(cli):
    train = cli.shell_script(
        'touch seen-$RANK-of-$WORLD_SIZE-at-$MASTER_ADDR; echo "tunewright: {\\"loss\\": $RANK}"'
    )
    cli(*LOSS, "--workers-per-trial", "2", "--", train)
    assert [row["metrics"]["loss"] for row in history(cli)] == [0]
    assert len(list(cli.folder.glob("seen-[01]-of-2-at-127.0.0.1"))) == 2


@pytest.mark.parametrize("flags", [("--backend", "ray"), ("--dir", "s3://bucket/name")])
def test_ray_and_remote_storage_say_that_they_need_python(cli, flags):
    environment = {"TUNEWRIGHT_PYTHON": "/no/python"}
    process = cli.start("run", "--dir", "out", *flags, "--", "true", env=environment)
    assert "needs the tunewright Python package" in process.communicate()[1]
    assert process.returncode != 0
