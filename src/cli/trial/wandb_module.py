"""Is imported in place of wandb in a sweep's trials, and makes the real one report to Tunewright.

It runs in the program's own Python, which need not have Tunewright.
"""

import atexit
import contextlib
import functools
import importlib
import json
import os
import sys
from collections.abc import Mapping

FOLDER = os.path.dirname(__file__)
METRIC = os.environ["TUNEWRIGHT_WANDB_METRIC"]
with open(os.path.join(FOLDER, "args.json"), encoding="utf-8") as file:
    CONFIG = json.load(file)


def numbers_in(data, prefix=""):
    """By W&B's dotted names. Images, tables and the like are left out."""
    numbers = {}
    for key, value in data.items():
        if isinstance(value, Mapping):
            numbers.update(numbers_in(value, f"{prefix}{key}."))
        elif isinstance(value, (int, float)):
            numbers[f"{prefix}{key}"] = value
        elif hasattr(type(value), "__float__"):
            with contextlib.suppress(TypeError, ValueError, RuntimeError):  # several numbers
                numbers[f"{prefix}{key}"] = float(value)
    return numbers


class Reporter:
    """A sweep counts iterations by its metric, so other values wait until that is logged."""

    def __init__(self, run):
        self.run = run
        self.reported = {}
        self.waiting = {}
        self.pid = os.getpid()

    def log(self, data, *args, **kwargs):
        self.run.summary.update(data)
        self.waiting.update(numbers_in(data))
        if not METRIC or METRIC in self.waiting:
            self.send()

    def flush(self):
        for key, value in numbers_in(self.run.summary).items():
            if repr(value) != repr(self.reported.get(key)):
                self.waiting[key] = value
        if os.getpid() == self.pid:
            self.send()

    def send(self):
        if self.waiting:
            # The line break comes first in case the program has left a line unfinished.
            line = f"\ntunewright: {json.dumps(self.waiting)}\n"
            print(line, end="", file=sys.__stdout__, flush=True)
            self.reported.update(self.waiting)
            self.waiting = {}


def reporting(wandb, real_init):
    @functools.wraps(real_init)
    def init(*args, **kwargs):
        if wandb.run is not None:
            return wandb.run
        run = real_init(*args, **{**kwargs, "mode": "disabled"})
        run.config.update_locked(CONFIG, user="sweep", _allow_val_change=True)
        reporter = Reporter(run)
        run.log = wandb.log = reporter.log
        atexit.register(reporter.flush)
        return run

    return init


def replace_this_module():
    del sys.modules["wandb"]
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    try:
        wandb = importlib.import_module("wandb")
    finally:
        sys.path[:0] = [FOLDER]  # for processes that the program spawns
    if not hasattr(wandb, "init"):  # only the folder of that name in which W&B keeps its runs
        raise ModuleNotFoundError("No module named 'wandb'", name="wandb")
    wandb.init = reporting(wandb, wandb.init)


replace_this_module()
