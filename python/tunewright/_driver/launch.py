"""Runs a job on the engine's `Driver`."""

from __future__ import annotations

import contextlib
import os
import signal

from tunewright import _engine
from tunewright._driver import saved_job
from tunewright._driver.job import Job
from tunewright._driver.signals import forwarded_signals
from tunewright._driver.spec import translate
from tunewright._driver.trials import TrialRegistry
from tunewright._driver.workers import run_in_process
from tunewright._stored import StoredRun
from tunewright.exceptions import error_of
from tunewright.tune.error import MissingMetricError, TuneError


def run_job(job: Job, saved: saved_job.Saved) -> _engine.RunSummary:
    """Returns once the run is over and none of its processes is left."""
    job.tune_config.__post_init__()
    job.run_config.__post_init__()
    os.environ.update(job.credentials)
    fatal_signals: list[int] = []
    try:
        summary = _drive(job, saved, fatal_signals)
    except _engine.RunError as error:
        raise TuneError(str(error)) from None
    except _engine.MissingMetric as error:
        raise MissingMetricError(str(error)) from None
    # The workers have gone and the uploads are done. The script must not go on as if the run had
    # finished.
    if fatal_signals:
        job.trainable.file.close()  # on the portable layer, that removes it
        signal.raise_signal(fatal_signals[0])
    failures = job.run_config.failure_config
    if failures and str(failures.fail_fast).lower() == "raise" and not summary.is_complete:
        stored = StoredRun.open(job.place.results, run_id=summary.run_id)
        for number in range(len(stored.reader)):
            if (failure := error_of(stored(number))) is not None:
                raise failure
    return summary


def _drive(job: Job, saved: saved_job.Saved, fatal_signals: list[int]) -> _engine.RunSummary:
    registry = TrialRegistry(job.path, job.trainable.name)
    spec, worker_options = translate(job, registry)
    with contextlib.ExitStack() as stack:
        registry.attach(driver := _engine.Driver(spec))
        stack.callback(driver.release)
        stack.callback(registry.detach)
        saved_job.write(job.path, saved)
        if spec.local_mode:
            run_in_process(driver, job, worker_options)
        else:
            with forwarded_signals(driver.on_signal, fatal_signals) as signal_pipe:
                driver.finish(signal_pipe)
        return driver.summary()
