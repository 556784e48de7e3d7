"""The manual's snippets and the examples."""

import re
import shutil

from scripting import ROOT


def test_the_shell_snippets_of_the_manual_run(cli, script):
    snippets = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/cli.md").read_text(), re.S)
    shell = script.start_program(["bash", "-ec", "\n".join(snippets)])
    errors = shell.communicate()[1]
    assert shell.returncode == 0, errors
    for name, size in {"out": 61, "parsed": 3, "from-file": 20, "population": 6}.items():
        assert cli.json("status", name)["counts"]["TERMINATED"] == size


def run_example(cli, name):
    shutil.copytree(ROOT / "examples/cli" / name, cli.folder, dirs_exist_ok=True)
    cli("run", "experiment.yaml", "--samples", "5", "--replace")
    assert cli.json("status", "results")["counts"]["TERMINATED"] == 5


def test_compiler_flags(cli):
    run_example(cli, "compiler_flags")
    assert cli.json("best", "results")["metrics"]["seconds"] > 0


def test_compression_gives_a_front(cli):
    run_example(cli, "compression")
    front = [trial["metrics"] for trial in cli.json("best", "results", "--pareto")]
    times = [metrics["wall_time_s"] for metrics in front]
    assert times == sorted(times, reverse=True)
    assert front[0]["bytes"] == min(t["metrics"]["bytes"] for t in cli.json("trials", "results"))
