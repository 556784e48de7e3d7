"""The subcommands that steer a run."""

import json
import sys

import pytest

from scripting import DEADLINE_S
from steered_runs import wait_for_trial

REPORT = 'echo "tunewright: {\\"loss\\": $1}"'
LOSS = ("--metric", "loss", "--mode", "min")


def xs(cli, place="out"):
    return [trial["config"]["x"] for trial in cli.json("trials", place)]


def test_a_run_is_stopped_changed_and_resumed(cli):
    train = cli.shell_script(f"{REPORT}; [ -e gate ] || sleep 1000")
    space = ("--param", "x=uniform(0,1)", "--samples", "2", "--cpus", "1")
    driver = cli.start("run", "--dir", "out", *LOSS, *space, "--", train, "{x}")
    wait_for_trial(str(cli.folder / "out"), 0, lambda trial: trial.last_result.get("loss"))
    assert "is not paused" in cli("unpause", "out", "0", code=2).stderr
    assert cli("stop", "out").stdout == "The run is stopping, and can be resumed.\n"
    output, _ = driver.communicate(timeout=DEADLINE_S)
    assert driver.returncode == 3
    assert "asked it to stop." in output

    assert "nothing to stop" in cli("stop", "out", code=2).stderr
    assert "waits for the next resume" in cli("stop", "out", "0").stdout
    cli("add", "out", "--like", "0", "--point", '{"x": 0.25}')
    cli("set", "out", "--samples", "4", "--param", "x=uniform(5,6)", "--time-budget", "2h")
    assert "(waiting)" in cli("status", "out").stdout
    (cli.folder / "gate").touch()
    cli("resume", "out")
    assert xs(cli)[1] == 0.25
    assert [5 <= x <= 6 for x in xs(cli)[2:]] == [True] * 3
    status = cli.json("status", "out")
    assert [each["state"] for each in status["requests"]] == ["refused", *["applied"] * 4]
    assert status["outcomes"]["stopped early"] == 1


def test_a_flag_of_resume_undoes_an_earlier_request(cli):
    space = ("--param", "x=uniform(0,1)", "--samples", "3")
    cli("run", "--dir", "out", *LOSS, *space, "--", cli.shell_script(REPORT), "{x}")
    cli("set", "out", "--samples", "5", "--param", "x=uniform(5,6)")
    cli("resume", "out")
    cli("resume", "out", "--samples", "7", "--param", "x=uniform(0,1)")
    cli("resume", "out")
    assert [x > 1 for x in xs(cli)] == [False] * 3 + [True] * 2 + [False] * 2


def test_resume_takes_the_flags_of_set_for_a_script_until_it_changes(cli, script):
    source = """
        from tunewright import tune
        space = {"x": tune.uniform(0, 1)}
        tune.run(lambda config: {"loss": config["x"]}, config=space, name="out", num_samples=%d)
    """
    script(script.write("search.py", source % 2))
    cli("resume", "out", "--samples", "4", "--param", "x=uniform(5,6)")
    assert [x > 1 for x in xs(cli)] == [False] * 2 + [True] * 2
    script.write("search.py", source % 6)
    assert "An earlier request still holds: set x to uniform(5" in cli("resume", "out").stderr
    assert len(xs(cli)) == 6
    assert "its own program" in cli("resume", "out", "--cpus", "1", code=2).stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["add"], "give one config"),
        (["add", "--point", "[1]"], "takes a map"),
        (["set", "--samples", "many"], "must be a whole number"),
        (["set", "--stopper", "no_improvment"], "no_improvement"),
        (["set", "--stopper", "no_improvement", "--stopper-option", "patiense=3"], "patience"),
        (["pause", "0"], "already ended"),
    ],
)
def test_a_bad_request_names_its_cause(cli, words, reason):
    cli("run", "--dir", "out", *LOSS, "--param", "x=grid(1)", "--", cli.shell_script(REPORT), "{x}")
    assert reason in cli(words[0], "out", *words[1:], code=2).stderr


def test_the_console_and_status_say_whether_more_trials_would_help(cli):
    search = ("--param", "x=uniform(0,1)", "--samples", "60", "--searcher", "random")
    output = cli("run", "--dir", "out", *LOSS, *search, "--", cli.shell_script(REPORT), "1").stdout
    outlook = cli.json("status", "out")["outlook"]
    assert outlook.startswith("More trials are unlikely to help: the last 59 of 60")
    assert f"{outlook}\nEnded because it has run all its 60 trials.\n" in output


def test_a_flag_is_present_or_absent_and_a_trial_knows_its_own_names(cli):
    echo = [
        sys.executable,
        "-c",
        "import json, sys; print('tunewright:', json.dumps({'got': sys.argv[1:]}))",
    ]
    space = ("--param", "fast=flag()", "--metric", "wall_time_s", "--mode", "min", "--samples", "2")
    cli(
        "run",
        "--dir",
        "out",
        *space,
        "--",
        *echo,
        "{fast?--fast}",
        "{trial_id}",
        "{trial_dir}/m",
        "{a?b}",
    )
    trials = cli.json("trials", "out")
    assert {json.dumps(trial["config"]) for trial in trials} == {
        '{"fast": false}',
        '{"fast": true}',
    }
    for trial in trials:
        flag = ["--fast"] * trial["config"]["fast"]
        assert trial["metrics"]["got"] == [*flag, trial["id"], trial["directory"] + "/m", "{a?b}"]
