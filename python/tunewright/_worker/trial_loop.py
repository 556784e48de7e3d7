"""Takes trials from the driver, one after another, and tells it how each ended."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from typing import Any, Protocol

from tunewright import _engine, _worker
from tunewright._worker import failures, session, termination
from tunewright._worker.function_runner import FunctionRunner


class Runner(Protocol):
    def run(self, session: session.Session) -> None: ...

    def retire(self) -> None: ...


def make_runner(trainable: Any, options: session.Options) -> Runner:
    return _worker.ClassRunner(trainable) if options.is_class else FunctionRunner(trainable)


def run_trials(worker: _engine.Worker, runner: Runner, options: session.Options) -> None:
    """Runs trials until the driver has none left, or this process cannot be reused."""
    while worker.await_trial():
        failure = _run_trial(session.Session(worker, options), runner)
        if termination.signal_number:
            break
        is_reusable = options.in_process or (options.reuse_actors and failure is None)
        flush_streams()
        worker.finish(failure, is_reusable)
        if not is_reusable:
            break
    runner.retire()


def _run_trial(trial: session.Session, runner: Runner) -> failures.Failure | None:
    failure = None
    outer, session.current = session.current, trial
    try:
        _enter(trial)
        trial.send_notices()
        runner.run(trial)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        failure = failures.describe(error, trial)
    finally:
        session.current = outer
    if os.getpid() != trial.pid:
        # The trainable forked, and its child came back here: only the parent may tell the driver.
        flush_streams()
        os._exit(0 if failure is None else 1)
    trial.close()
    trial.send_notices()
    for close in reversed(trial.closers):
        try:
            close(failure is not None)
        except Exception:
            traceback.print_exc()
    return failure


def _enter(trial: session.Session) -> None:
    worker = trial.worker
    if not trial.options.in_process:
        worker.redirect_output()
    if trial.group is not None:
        os.environ.update(trial.group.variables())
    if trial.options.chdir_to_trial_dir:
        os.chdir(worker.directory)


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        # The trainable may have closed or replaced it, and the disk may be full.
        with contextlib.suppress(Exception):
            stream.flush()
