"""Runs users' scripts as processes of their own, and finds what they leave behind."""

import contextlib
import os
import subprocess
import sys
import textwrap
import time
import uuid
from pathlib import Path

import psutil
import pytest

import tunewright
from tunewright import _engine

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("TUNEWRIGHT_TESTED_BUILD", ROOT / "build/dev"))
DEADLINE_S = 120

# docs/install.md lists the promises that the portable layer does not keep.
HAS_LINUX_LAYER = _engine.OS_LAYER == "linux"
linux_layer_only = pytest.mark.skipif(not HAS_LINUX_LAYER, reason="a promise of the Linux layer")


def wait_until(condition, deadline_s=DEADLINE_S):
    """Gives the first true value of `condition()`."""
    end = time.monotonic() + deadline_s
    while not (value := condition()):
        assert time.monotonic() < end, "the deadline has passed"
        time.sleep(0.01)
    return value


def files_in(folder):
    """The content of every file below a folder, by its path."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


class Scripts:
    """Calling it runs source to its end, in `folder`, which also holds default results."""

    def __init__(self, folder):
        self.folder = folder
        self._mark = uuid.uuid4().hex
        self._count = 0
        self._started = []
        self.environment = {
            **os.environ,
            "PYTHONPATH": str(Path(tunewright.__file__).parents[1]),
            "TUNE_RESULT_DIR": str(folder),
            "STARTED_BY_TEST": self._mark,
        }

    def __call__(self, source, *arguments, check=True, **options):
        process = self.start(source, *arguments, **options)
        stdout, stderr = process.communicate(timeout=DEADLINE_S)
        assert not check or process.returncode == 0, f"{process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def start(self, source, *arguments, env=None, flags=(), **options):
        """Starts source text, or the file at a `Path`, as the leader of a new process group."""
        if not isinstance(source, Path):
            self._count += 1
            source = self.write(f"script_{self._count}.py", source)
        return self.start_program([sys.executable, *flags, source, *arguments], env=env, **options)

    def start_program(self, words, env=None, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder}
        process = subprocess.Popen(
            list(map(str, words)),
            env=self.environment | (env or {}),
            text=True,
            start_new_session=True,
            **{"stdin": subprocess.DEVNULL} | defaults | options,
        )
        self._started.append(process)
        return process

    def write(self, name, source):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))
        return path

    def survivors(self):
        """The live processes that descend from these scripts, orphans included."""
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("STARTED_BY_TEST") == self._mark
        ]

    def close(self):
        for process in self.survivors() if self._started else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            with process:
                process.kill()
