"""Runs the snippets of docs/other-tools.md, in order, in one folder."""

import os
import re
import shutil
import sys

from scripting import ROOT


def test_the_snippets_run(script, cli):
    shutil.copytree(ROOT / "tests/data/ray_results/2.6", script.folder / "ray_results/train")
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{script.environment['PATH']}"}
    text = (ROOT / "docs/other-tools.md").read_text()
    for language, source in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if name := re.match(r"# (\S+\.\w+)\n", source):
            script.write(name[1], source)
        elif language == "python":
            script(source)
        else:
            shell = script.start_program(["bash", "-ec", source], env=path)
            errors = shell.communicate()[1]
            assert shell.returncode == 0, errors
    sizes = {
        "from-ray": 4,
        "from-csv": 8,
        "from-optuna": 20,
        "sweep/tunewright": 12,
        "from-wandb": 4,
    }
    assert {name: len(cli.json("trials", name)) for name in sizes} == sizes
