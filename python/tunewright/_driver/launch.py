"""Runs a job: gathers its parts, hands them to the engine and waits."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tunewright import _engine, _runtime
from tunewright._console import Display, make_display
from tunewright._driver import saved_job
from tunewright._driver.customizer import TrialCustomizer
from tunewright._driver.executor import make_executor, run_in_process
from tunewright._driver.job import Job
from tunewright._driver.listener import CallbackDispatcher
from tunewright._driver.paths import RESUME_VARIABLE
from tunewright._driver.settings import (
    EngineSettings,
    engine_settings,
    executor_settings,
    is_switched_on,
    resources_of,
)
from tunewright._driver.signals import forwarded_signals, postponed_sigterm
from tunewright._driver.trials import TrialRegistry
from tunewright._stored import StoredRun
from tunewright.exceptions import error_of
from tunewright.tune._configs import ResumeConfig
from tunewright.tune.callback import Callback
from tunewright.tune.error import TuneError
from tunewright.tune.logger.logger import _divide_logging
from tunewright.tune.schedulers._resolve import make_scheduler
from tunewright.tune.search._resolve import make_source
from tunewright.tune.search._task import as_tuple
from tunewright.tune.stopper import _make_stop


@dataclass
class _Parts:
    """What `_engine.Run` takes."""

    settings: EngineSettings
    seed: int | None
    source: _engine.Source
    scheduler: _engine.Scheduler
    stopper: _engine.Stopper | None
    directory: str
    definition: dict[str, Any]
    resume: ResumeConfig | None
    log_files: tuple[bool, ...]
    display: Display
    listener: CallbackDispatcher | None
    plan: TrialCustomizer | None
    amend: Callable[[int, dict[str, Any]], dict[str, Any]] | None
    executor: _engine.Executor | None = None
    mirror: _engine.Mirror | None = None


@dataclass
class Outcome:
    is_interrupted: bool
    is_complete: bool  # every trial is TERMINATED


def run_job(job: Job, saved: saved_job.Saved) -> Outcome:
    """Returns once the run is over and none of its processes is left."""
    job.tune_config.__post_init__()
    job.run_config.__post_init__()
    os.environ.update(job.credentials)
    if job.resume is None and RESUME_VARIABLE in os.environ and job.place.has_store():
        job.resume = ResumeConfig()
    remote = job.place.remote
    # SIGTERM ends this process only after the workers have gone and the uploads are done.
    with (
        postponed_sigterm() as signals,
        remote.mirrored() if remote else contextlib.nullcontext() as mirror,
    ):
        outcome = _drive(job, saved, mirror, signals)
    failures = job.run_config.failure_config
    if failures and str(failures.fail_fast).lower() == "raise" and not outcome.is_complete:
        stored = StoredRun.open(job.place.results)
        for number in range(len(stored.reader)):
            if (failure := error_of(stored(number))) is not None:
                raise failure
    return outcome


def _drive(
    job: Job, saved: saved_job.Saved, mirror: _engine.Mirror | None, signals: list[int]
) -> Outcome:
    runtime = _runtime.current()
    registry = TrialRegistry(job.path, job.trainable.name)
    parts = _gather(job, runtime, registry)
    parts.mirror = mirror
    settings = executor_settings(job, runtime, parts.settings.objectives)
    with contextlib.ExitStack() as stack:
        parts.executor = executor = make_executor(job.trainable, settings)
        stack.callback(executor.close)
        registry.run = run = _engine.Run(parts)
        stack.callback(run.close)
        stack.callback(registry.detach)
        saved_job.write(job.path, saved)
        try:
            if runtime.local_mode:
                run_in_process(executor, job.trainable, settings, run.step)
            else:
                with forwarded_signals(run.interrupt, signals) as signal_pipe:
                    run.finish(signal_pipe)
        except _engine.RunError as error:
            raise TuneError(str(error)) from None
        return Outcome(run.is_interrupted, run.num_terminated == run.size)


def _describe_door(job: Job) -> dict[str, Any]:
    """A script can be run again by `tunewright resume`; a notebook or a test runner cannot."""
    main = sys.modules.get("__main__")
    is_script = os.path.isfile(getattr(main, "__file__", "")) and not (
        sys.modules.keys() & {"ipykernel", "_pytest"}
    )
    restart = None
    if is_script:
        with contextlib.suppress(TypeError):  # an argument that is not UTF-8
            restart = _engine.describe_restart([sys.executable, *sys.orig_argv[1:]])
    name = os.path.basename(job.path)
    return {"name": name, "door": "python", "restart": restart, **job.hooks.labels}


def _gather(job: Job, runtime: _runtime.Runtime, registry: TrialRegistry) -> _Parts:
    tuning = job.tune_config
    search = make_source(
        tuning.search_alg,
        job.param_space,
        metric=tuning.metric,
        mode=tuning.mode,
        num_samples=int(tuning.num_samples),
        max_concurrent_trials=tuning.max_concurrent_trials,
        experiment_path=job.path,
        constraints=tuning.constraints,
        result_constraints=tuning.result_constraints,
    )
    registry.search_alg = search.searcher
    scheduling = _scheduler_for(job, search.objectives, registry)
    objectives = search.objectives or ([scheduling.objective] if scheduling.objective else [])
    conditions, stopper, is_stopper_hosted = _make_stop(job.run_config.stop, registry)
    registry.origin = dataclasses.replace(
        registry.origin, stop=conditions, result_constraints=as_tuple(tuning.result_constraints)
    )

    has_defaults = not is_switched_on("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS")
    callbacks, log_files = _divide_logging(_checked(job.run_config.callbacks or ()), has_defaults)
    resources = resources_of(job)
    customizer = TrialCustomizer(
        tuning, resources if callable(resources) else None, registry, job.hooks.rename
    )
    listener = CallbackDispatcher(job, registry, callbacks, objectives)
    is_hosted = (
        search.is_hosted or scheduling.is_hosted or is_stopper_hosted or customizer.is_needed
    )
    max_concurrent = 1 if runtime.local_mode else search.max_concurrent
    return _Parts(
        settings=engine_settings(job, objectives, conditions, max_concurrent),
        seed=search.seed,
        source=search.source,
        scheduler=scheduling.native,
        stopper=stopper,
        directory=job.path,
        definition=_describe_door(job),
        resume=job.resume,
        log_files=log_files,
        display=_display_for(job, runtime),
        listener=listener if is_hosted or callbacks or job.run_config.progress_reporter else None,
        plan=customizer if customizer.is_needed else None,
        amend=listener.amend if callbacks else None,
    )


def _scheduler_for(job: Job, objectives: Sequence[tuple[str, str]], registry: TrialRegistry) -> Any:
    tuning = job.tune_config
    if len(objectives) > 1:
        metrics, modes = zip(*objectives, strict=True)
        return make_scheduler(tuning.scheduler, metric=metrics, mode=modes, host=registry)
    metric, mode = objectives[0] if objectives and tuning.mode else (tuning.metric, tuning.mode)
    return make_scheduler(tuning.scheduler, metric=metric, mode=mode, host=registry)


def _checked(callbacks: Sequence[Any]) -> Sequence[Callback]:
    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise ValueError(f"callbacks must be instances of tune.Callback, got {callback!r}")
    return callbacks


def _display_for(job: Job, runtime: _runtime.Runtime) -> Display:
    verbose = job.run_config.verbose
    verbosity = 2 if verbose is None or verbose is True else int(verbose)
    verb = "Resuming" if job.resume else "Tuning"
    return make_display(
        0 if job.run_config.progress_reporter else verbosity,
        heading=f"{verb} {job.trainable.name} on {runtime.describe()}\nResults: {job.place.name}",
        resume_hint=f"Saved. To go on: tune.Tuner.restore({job.place.name!r}, trainable).fit()",
        owns_screen=not runtime.local_mode,
    )
