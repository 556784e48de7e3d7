"""The worker program: a fork server, or a fresh interpreter for one trial."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import tunewright.tune
from tunewright import _engine
from tunewright._worker import failures, generators, loading, session, termination, trial_loop
from tunewright._worker.fork_server import ForkServer
from tunewright._worker.seeds import Seeds

# Looked up before any fork, so that no trial pays for importing them.
_LAZY_NAMES = ("report", "get_checkpoint", "get_context", "Checkpoint")


def main() -> NoReturn:
    code = 1
    try:
        _serve()
        code = 0
    except KeyboardInterrupt:
        termination.signal_number = signal.SIGINT
    except BaseException:
        if not termination.signal_number:
            traceback.print_exc()
    finally:
        termination.exit_process(code)


def _serve() -> None:
    program = _engine.WorkerProgram()
    options = session.Options(**program.options)
    worker = _engine.Worker(program)
    _prepare_interpreter(options)
    seeds = Seeds()
    loaded = _load(worker, options, seeds, program.is_server)
    if loaded is None:
        return
    runner, reseeding = loaded
    if not program.is_server:
        for reseed in reseeding:
            reseed()
    elif not ForkServer(program, options, seeds, reseeding).serve():
        return
    trial_loop.run_trials(worker, runner, options)


def _prepare_interpreter(options: session.Options) -> None:
    sys.argv[:] = options.argv
    stdout: Any = sys.stdout
    stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    faulthandler.enable()
    termination.unwind_on_sigterm()
    if not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = _refuse_breakpoint
    for name in _LAZY_NAMES:
        getattr(tunewright.tune, name, None)


def _refuse_breakpoint(*arguments: object, **keywords: object) -> NoReturn:
    raise RuntimeError(f"breakpoint() was called. {failures.DEBUG_HINT}")


def _load(
    worker: _engine.Worker, options: session.Options, seeds: Seeds, will_fork: bool
) -> tuple[trial_loop.Runner, list[Callable[[], object]]] | None:
    """The runner, and the calls that reseed a trial's generators. None if loading failed."""
    loading.is_loading = True
    try:
        path = _engine.path_for_children(_engine.TRAINABLE_DESCRIPTOR)
        with seeds.watching_imports():
            trainable, own_modules, unseeded = loading.load_trainable(path)
        runner = trial_loop.make_runner(trainable, options)
        if will_fork:
            return runner, seeds.plan(own_modules, unseeded)
        return runner, generators.plan_reseeding(unseeded)
    except (Exception, SystemExit) as error:
        if not termination.signal_number:
            worker.finish(failures.describe_load_error(error), False)
        return None
    finally:
        loading.is_loading = False
