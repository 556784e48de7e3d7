"""W&B's sweep files. Programs that use wandb itself are in the integration tier."""

import json
import math

import pytest
import yaml

PRINT_ARGUMENTS = 'for each; do echo "$each"; done >"$TUNEWRIGHT_TRIAL_DIR/arguments"'


@pytest.fixture
def sweep(cli):
    def run(parameters, code=0, **keys):
        program = cli.shell_script(PRINT_ARGUMENTS)
        keys = {"program": program, "command": ["${program}"], "method": "grid"} | keys
        text = yaml.safe_dump(keys | {"parameters": parameters}, sort_keys=False)
        (cli.folder / "sweep.yaml").write_text(text)
        done = cli("run", "sweep.yaml", "--dir", "out", code=code, env={"WHERE": "here"})
        return done.stderr if code else cli.json("trials", "out")

    return run


@pytest.mark.parametrize(
    ("macro", "expected"),
    [
        ("${args}", ["--on=True", "--off=False", "--name=f(x) {on}", "--net={'n': [1, None]}"]),
        ("${args_no_boolean_flags}", ["--on", "--name=f(x) {on}", "--net={'n': [1, None]}"]),
        ("${args_no_hyphens}", ["on=True", "off=False"]),
        ("${args_no_equals}", ["--on", "True", "--off"]),
        ("${args_append_hydra}", ["+on=True"]),
        ("${args_override_hydra}", ["++on=True"]),
        ("--in=${envvar:WHERE}", ["--in=here"]),
    ],
)
def test_macros(sweep, cli, macro, expected):
    parameters = {
        "on": {"value": True},
        "off": {"values": [False]},
        "name": {"value": "f(x) {on}"},
        "net": {"parameters": {"n": {"value": [1, None]}}},
    }
    (trial,) = sweep(parameters, command=["${env}", "${program}", macro])
    given = (cli.folder / trial["directory"] / "arguments").read_text().splitlines()
    assert given[: len(expected)] == expected


def test_the_config_as_json(sweep, cli):
    (trial,) = sweep(
        {"a": {"value": 1}}, command=["${program}", "${args_json}", "${args_json_file}"]
    )
    text, path = (cli.folder / trial["directory"] / "arguments").read_text().splitlines()
    assert json.loads(text) == json.loads((cli.folder / path).read_text()) == {"a": 1}


def test_distributions_have_the_bounds_and_types_of_wandbs(sweep):
    def of(name, low, high, **more):
        return {"distribution": name, "min": low, "max": high} | more

    parameters = {
        "ints": {"min": 1, "max": 3},
        "steps": of("q_uniform", 1, 3),
        "eights": of("q_log_uniform_values", 7, 30, q=8),
        "floats": {"min": 1, "max": 3.0},
        "exponent": of("log_uniform", -2, -1),
        "inverse": of("inv_log_uniform", 1, 2),
        "normal": {"distribution": "normal", "mu": 100},
    }
    configs = [trial["config"] for trial in sweep(parameters, method="random", run_cap=80)]
    seen = {name: {config[name] for config in configs} for name in parameters}
    assert [repr(sorted(seen[name])) for name in ("ints", "steps", "eights")] == [
        "[1, 2, 3]",
        "[1, 2, 3]",
        "[8, 16, 24, 32]",
    ]
    assert len(seen["floats"]) == 80
    assert all(-2 <= math.log(value) <= -1 for value in seen["exponent"] | seen["inverse"])
    assert all(94 < value < 106 for value in seen["normal"])


@pytest.mark.parametrize(("cap", "count"), [(4, 4), (6, 6), (9, 6)])
def test_a_grid_is_capped(sweep, cap, count):
    trials = sweep({"a": {"values": ["x", "y"]}, "b": {"min": 1, "max": 3}}, run_cap=cap)
    assert (
        len({(each["config"]["a"], each["config"]["b"]) for each in trials}) == len(trials) == count
    )


@pytest.mark.parametrize(
    ("parameter", "keys", "message"),
    [
        ({"distribution": "beta"}, {}, "the distribution beta is not carried over"),
        ({"values": [1, 2], "probabilities": [0.1, 0.9]}, {}, "'probabilities' is not carried"),
        ({"min": 0.0, "max": 1.0}, {}, "a grid takes"),
        ({"min": 1}, {}, "a lacks max"),
        ({"value": 1}, {"metric": {"name": "loss", "target": 1}}, "'target' is not carried over"),
        ({"value": 1}, {"method": "bayes"}, "need a metric"),
        ({"value": 1}, {"controller": {}}, "'controller' is not carried over"),
        ({"value": 1}, {"command": ["${arguments}"]}, "${arguments} is not known"),
    ],
)
def test_what_is_not_carried_over_is_refused_by_name(sweep, parameter, keys, message):
    errors = sweep({"a": parameter}, code=2, **keys)
    assert message in errors
    assert "sweep.yaml:" in errors
