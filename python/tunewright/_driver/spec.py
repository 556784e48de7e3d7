"""Translates a job into the engine's `ExperimentSpec`."""

from __future__ import annotations

import dataclasses
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from tunewright import _engine, _runtime
from tunewright._console import make_console
from tunewright._driver.customizer import TrialCustomizer, longest_directory
from tunewright._driver.job import Job
from tunewright._driver.listener import CallbackDispatcher
from tunewright._driver.trials import TrialRegistry
from tunewright._driver.workers import describe_worker, worker_options
from tunewright._worker.session import Options
from tunewright.tune._configs import CheckpointConfig, FailureConfig, _as_list
from tunewright.tune.callback import Callback
from tunewright.tune.logger.logger import _divide_logging
from tunewright.tune.schedulers._resolve import make_scheduler
from tunewright.tune.search._resolve import make_source
from tunewright.tune.search._task import Objectives
from tunewright.tune.stopper import _make_stop


def translate(job: Job, registry: TrialRegistry) -> tuple[_engine.ExperimentSpec, Options]:
    """The spec, and the options for its workers."""
    spec = _runtime.current().spec.copy()
    job.tune_config._fill(spec)
    (job.run_config.failure_config or FailureConfig())._fill(spec)
    objectives, has_python_policy = _fill_policies(spec, job, registry)
    _fill_hooks(spec, job, registry, objectives, has_python_policy)
    _fill_checkpoints(spec, job)
    _fill_storage(spec, job)
    verbose = job.run_config.verbose
    if job.run_config.progress_reporter:
        spec.verbosity = 0
    elif verbose is not None and verbose is not True:
        spec.verbosity = int(verbose)
    spec.console = make_console(owns_screen=not spec.local_mode)
    options = worker_options(job, [metric for metric, _ in objectives])
    describe_worker(spec, job, options)
    return spec, options


def _fill_policies(
    spec: _engine.ExperimentSpec, job: Job, registry: TrialRegistry
) -> tuple[Objectives, bool]:
    """Returns the objectives, and whether the searcher, scheduler or stopper is Python's."""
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
        stop=job.run_config.stop,
        time_budget_s=tuning.time_budget_s,
    )
    registry.search_alg = search.searcher
    scheduling = _scheduler_for(job, search.objectives, registry)
    objectives = search.objectives or ([scheduling.objective] if scheduling.objective else [])
    conditions, stopper, is_stopper_hosted = _make_stop(job.run_config.stop, registry)
    registry.origin = dataclasses.replace(registry.origin, stop=conditions)
    spec.source, spec.seed, spec.max_concurrent = search.source, search.seed, search.max_concurrent
    spec.scheduler = scheduling.native
    if stopper is not None:
        spec.stopper = stopper
    for key, threshold in conditions.items():
        spec.add_stop_condition(key, threshold)
    spec.set_objectives(
        objectives,
        required_metrics=[] if objectives else _as_list(tuning.metric),
        checks_metrics=not _is_switched_on("TUNE_DISABLE_STRICT_METRIC_CHECKING"),
    )
    return objectives, search.is_hosted or scheduling.is_hosted or is_stopper_hosted


def _scheduler_for(job: Job, objectives: Objectives, registry: TrialRegistry) -> Any:
    tuning = job.tune_config
    if len(objectives) > 1:
        metrics, modes = zip(*objectives, strict=True)
        return make_scheduler(tuning.scheduler, metric=metrics, mode=modes, host=registry)
    metric, mode = objectives[0] if objectives and tuning.mode else (tuning.metric, tuning.mode)
    return make_scheduler(tuning.scheduler, metric=metric, mode=mode, host=registry)


def _fill_hooks(
    spec: _engine.ExperimentSpec,
    job: Job,
    registry: TrialRegistry,
    objectives: Objectives,
    has_python_policy: bool,
) -> None:
    """Installs only the hooks that are needed, since each takes the GIL."""
    has_defaults = not _is_switched_on("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS")
    callbacks, log_files = _divide_logging(_checked(job.run_config.callbacks or ()), has_defaults)
    spec.set_log_files(*log_files)

    trainable, resources = job.trainable, _resources_of(job)
    by_config, fixed = (resources, None) if callable(resources) else (None, resources)
    spec.set_trainable(trainable.name, trainable.is_class, trainable.can_save, fixed)
    spec.limit_directory_names(longest_directory())
    customizer = TrialCustomizer(job.tune_config, by_config, registry, job.hooks.rename)
    if customizer.is_needed:
        spec.set_plan_hook(customizer)

    dispatcher = CallbackDispatcher(job, registry, callbacks, objectives)
    if has_python_policy or customizer.is_needed or callbacks or job.run_config.progress_reporter:
        spec.add_observer(dispatcher.observer())
    if callbacks:
        spec.set_result_hook(dispatcher.amend)


def _checked(callbacks: Sequence[Any]) -> Sequence[Callback]:
    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise ValueError(f"callbacks must be instances of tune.Callback, got {callback!r}")
    return callbacks


def _resources_of(job: Job) -> Any:
    """A request, or a function from a trial's config to one."""
    request = job.resources or job.trainable.resources or {"cpu": 1.0}
    if not (workers := job.trainable.workers):
        return request
    if callable(workers):  # a trainer whose scaling is searched, and so is its request
        by_config: Any = request
        return lambda config: by_config(config) | {"workers": workers(config)}
    group = {"workers": workers}
    if callable(request):
        return lambda config: (request(config) or {"cpu": 1.0}) | group
    return request | group


def _fill_checkpoints(spec: _engine.ExperimentSpec, job: Job) -> None:
    saving = job.run_config.checkpoint_config or CheckpointConfig()
    is_requested = bool(saving.checkpoint_at_end or saving.checkpoint_frequency)
    if is_requested and not job.trainable.is_class:
        warnings.warn(
            "checkpoint_frequency and checkpoint_at_end have no effect on a function: "
            "pass checkpoint= to tune.report()",
            stacklevel=2,
        )
    elif is_requested and not job.trainable.can_save:
        raise ValueError(
            f"checkpoints are requested, but {job.trainable.name} has no save_checkpoint()"
        )
    saving._fill(spec)
    at_end = saving.checkpoint_at_end
    spec.checkpoint_at_end = job.saves_at_end if at_end is None else at_end
    spec.restore = job.restore or ""


def _fill_storage(spec: _engine.ExperimentSpec, job: Job) -> None:
    spec.directory = job.path
    if remote := job.place.remote:
        spec.remote = _engine.hosted_store(remote.location.files())
        spec.directory = remote.local_dir or ""
    if job.place.call:
        spec.call = job.place.call
    if job.resume:
        spec.resumed_run = job.resumed_run
        actions = _engine.ResumeAction
        spec.resume(actions[job.resume.unfinished.name], actions[job.resume.errored.name])
    spec.describe(
        dict(job.hooks.labels),
        restart=_restart_command(),
        resume_hint=f"tune.Tuner.restore({job.place.name!r}, trainable).fit()",
    )


def _restart_command() -> list[str]:
    """A script can be run again by `tunewright resume`; a notebook or a test runner cannot."""
    is_script = os.path.isfile(getattr(sys.modules.get("__main__"), "__file__", ""))
    if not is_script or sys.modules.keys() & {"ipykernel", "_pytest"}:
        return []
    return [sys.executable, *sys.orig_argv[1:]]


def _is_switched_on(variable: str) -> bool:
    return os.environ.get(variable, "0") not in ("", "0")
