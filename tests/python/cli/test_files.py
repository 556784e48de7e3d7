"""Experiment files as people write them."""

import json

import jsonschema
import pytest
import yaml

from scripting import ROOT

SCHEMA = ROOT / "docs/experiment.schema.json"


def run_file(cli, content, *flags, name="run.yaml", code=0):
    (cli.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli("run", name, "--dir", "out", *flags, code=code)


def test_bom_crlf_comments_numbers_and_aliases(cli):
    text = """# größe
command: [echo, {lr}, 1.10, "{名前}"]  # as written
params:
  <<: &common {lr: 1e-4, country: no}
  名前: choice(größe)
  shape: {choice: [[1, 2]]}
  inner: *common
samples: 1e0
"""
    run_file(cli, b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    common = {"lr": 1e-4, "country": "no"}
    expected = {**common, "名前": "größe", "shape": [1, 2], "inner": common}
    assert cli.json("trials", "out")[0]["config"] == expected
    assert cli("logs", "out", "0").stdout == "0.0001 1.10 größe\n"


def test_json_with_flags_over_it(cli):
    params = {"face": "😀", "x": "grid(1, 2)", "y": "5"}
    text = json.dumps({"command": "true", "params": params, "samples": 9}, indent="\t")
    run_file(cli, text, "--samples", "1", "--param", "x=grid(3)", name="run.json")
    assert [t["config"] for t in cli.json("trials", "out")] == [{"face": "😀", "x": 3, "y": "5"}]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("smaples: 3", "run.yaml:2: unknown key 'smaples'; did you mean 'samples'?"),
        ("samples: many", "run.yaml:2: samples must be a whole number, not 'many'"),
        ("metric: a\nmode: mni", "run.yaml:3: unknown mode 'mni'; did you mean 'min'?"),
        ("metric: a", "run.yaml:2: give a mode"),
        ("searcher: tep", "run.yaml:2: unknown searcher 'tep'; did you mean 'tpe'?"),
        ("scheduler:\n  name: asha\n  max_tt: 3", "run.yaml:4: the scheduler 'asha'"),
        ("params:\n  a: 1\n  b: unifrom(0, 1)", "run.yaml:4: b: unknown domain 'unifrom'; did you"),
        ("params:\n  b: uniform(1, 0)", "run.yaml:3: b: "),
        ("params: {b: uniform(0, 1)}", "needs quotes"),
        ("parse: {a: '(x'}", "run.yaml:2: the regular expression is malformed"),
        ("time_budget: soon", "run.yaml:2: time_budget must be a time"),
        ("seed: 1\nseed: 2", "run.yaml:3: the key 'seed' is given twice"),
        ("partition: gpu", "run.yaml:2: partition is for the slurm back end"),
        ("params: [1, 2", "run.yaml:"),
        ("params:\n\ta: 1", "this file has tabs"),
        ("---\nseed: 1", "a second document"),
        ("params: &a {b: *a}", "an alias refers to what holds it"),
        ("params: " + "[" * 5000, "nested over 32 deep"),
        ("#" * (1 << 20), "over the limit of 1 MiB"),
        (
            "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(20)),
            "with its aliases written out",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_before_anything_is_made(cli, text, error):
    assert error in run_file(cli, "command: 'true'\n" + text, code=2).stderr
    assert not (cli.folder / "out").exists()


def test_the_published_schema_is_the_programs_and_fits_the_examples(cli):
    assert cli("schema").stdout == SCHEMA.read_text()
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
    validator.check_schema(validator.schema)
    examples = list(ROOT.glob("examples/cli/*/experiment.yaml"))
    assert examples
    for path in examples:
        validator.validate(yaml.safe_load(path.read_text()))
    assert not validator.is_valid({"smaples": 3})
    assert not validator.is_valid({"mode": "lowest"})
