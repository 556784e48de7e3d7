"""Runs the `tunewright` program as a user would."""

import json
import os
import subprocess
from pathlib import Path

from scripting import BUILD, DEADLINE_S

PROGRAM = Path(os.environ.get("TUNEWRIGHT_TESTED_PROGRAM", BUILD / "bin/tunewright"))


class Command:
    """Calling it runs the program to its end, in the folder of a `Scripts`."""

    def __init__(self, scripts):
        self.folder = scripts.folder
        self._scripts = scripts
        scripts.environment["PATH"] = f"{PROGRAM.parent}:{os.environ['PATH']}"

    def __call__(self, *words, code=0, **options):
        process = self.start(*words, **options)
        stdout, stderr = process.communicate(timeout=DEADLINE_S)
        assert process.returncode == code, f"{stdout}\n{stderr}"
        return subprocess.CompletedProcess(process.args, code, stdout, stderr)

    def start(self, *words, **options):
        return self._scripts.start_program([PROGRAM, *words], **options)

    def json(self, *words):
        return json.loads(self(*words, "--json").stdout)

    def shell_script(self, source, name="train"):
        path = self._scripts.write(name, source)
        path.write_text("#!/bin/sh\n" + path.read_text())
        path.chmod(0o755)
        return f"./{name}"
