"""`tune.run`: the settings of a `Tuner` as one call."""

from __future__ import annotations

import dataclasses
import datetime
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tunewright import _engine
from tunewright._driver import paths, saved_job
from tunewright._driver.job import Job, as_space
from tunewright._driver.launch import run_job
from tunewright._worker.launch import parse_resources, prepare_trainable
from tunewright.tune._configs import (
    CheckpointConfig,
    FailureConfig,
    ResumeConfig,
    ResumeType,
    RunConfig,
    TuneConfig,
    _as_list,
)
from tunewright.tune.error import TuneError
from tunewright.tune.experiment.trial import Trial

if TYPE_CHECKING:
    from tunewright._checkpoint import Checkpoint
    from tunewright.tune._configs import Stop
    from tunewright.tune.analysis import ExperimentAnalysis
    from tunewright.tune.callback import Callback
    from tunewright.tune.progress_reporter import ProgressReporter

_RESUME_SUFFIXES = {
    "": (ResumeType.RESUME, ResumeType.SKIP),
    "ERRORED": (ResumeType.RESUME, ResumeType.RESUME),
    "RESTART_ERRORED": (ResumeType.RESUME, ResumeType.RESTART),
    "ERRORED_ONLY": (ResumeType.SKIP, ResumeType.RESUME),
    "RESTART_ERRORED_ONLY": (ResumeType.SKIP, ResumeType.RESTART),
}


def run(
    run_or_experiment: Any,
    name: str | None = None,
    metric: str | Sequence[str] | None = None,
    mode: str | Sequence[str] | None = None,
    stop: Stop | None = None,
    time_budget_s: float | datetime.timedelta | None = None,
    config: Any = None,
    resources_per_trial: Any = None,
    num_samples: int = 1,
    local_dir: str | os.PathLike[str] | None = None,
    search_alg: Any = None,
    scheduler: Any = None,
    *,
    storage_path: str | os.PathLike[str] | None = None,
    storage_filesystem: Any = None,
    checkpoint_config: CheckpointConfig | None = None,
    checkpoint_freq: int = 0,
    checkpoint_at_end: bool = False,
    keep_checkpoints_num: int | None = None,
    checkpoint_score_attr: str | None = None,
    verbose: int | bool | None = None,
    progress_reporter: ProgressReporter | None = None,
    log_to_file: bool | str | tuple[str, str] = False,
    trial_name_creator: Callable[[Trial], str] | None = None,
    trial_dirname_creator: Callable[[Trial], str] | None = None,
    chdir_to_trial_dir: bool = True,
    sync_config: Any = None,
    export_formats: str | Sequence[str] | None = None,
    max_failures: int = 0,
    fail_fast: bool | str = False,
    restore: str | os.PathLike[str] | Checkpoint | None = None,
    resume: bool | str | None = False,
    resume_config: ResumeConfig | None = None,
    reuse_actors: bool = False,
    raise_on_failed_trial: bool = True,
    callbacks: Sequence[Callback] | None = None,
    max_concurrent_trials: int | None = None,
) -> ExperimentAnalysis:
    """Runs a trainable with many configs, and returns the results.

    Most arguments are the fields of `TuneConfig`, `RunConfig` and `FailureConfig`. The others:

    Args:
        run_or_experiment: a function of the config, or a `Trainable` class.
        config: the search space.
        resources_per_trial: what each trial reserves, as in `with_resources`.
        checkpoint_freq: `CheckpointConfig.checkpoint_frequency`.
        checkpoint_at_end: `CheckpointConfig.checkpoint_at_end`.
        keep_checkpoints_num: `CheckpointConfig.num_to_keep`.
        checkpoint_score_attr: the key that ranks checkpoints; with the prefix "min-", lower wins.
        export_formats: passed to a class's `_export_model` when its trial ends.
        restore: a checkpoint from which every trial starts.
        resume: True or "LOCAL" goes on with the experiment of this name; "AUTO" starts afresh if
            there is none. The suffix "+ERRORED" also resumes failed trials and "+RESTART_ERRORED"
            restarts them; with "_ONLY" after either, unfinished trials are ended.
        resume_config: the same choices as an object.
        raise_on_failed_trial: whether trials that did not complete raise `TuneError` at the end.
    """
    tune_config = TuneConfig(
        mode=mode,
        metric=metric,
        search_alg=search_alg,
        scheduler=scheduler,
        num_samples=num_samples,
        max_concurrent_trials=max_concurrent_trials,
        time_budget_s=time_budget_s,
        reuse_actors=bool(reuse_actors),
        trial_name_creator=trial_name_creator,
        trial_dirname_creator=trial_dirname_creator,
        chdir_to_trial_dir=chdir_to_trial_dir,
    )
    run_config = RunConfig(
        name=name,
        storage_path=storage_path,
        storage_filesystem=storage_filesystem,
        failure_config=FailureConfig(max_failures, fail_fast),
        checkpoint_config=_checkpointing(
            checkpoint_config,
            checkpoint_freq,
            checkpoint_at_end,
            keep_checkpoints_num,
            checkpoint_score_attr,
        ),
        sync_config=sync_config,
        verbose=verbose,
        stop=stop,
        callbacks=callbacks,
        progress_reporter=progress_reporter,
        log_to_file=log_to_file,
        local_dir=local_dir,
    )
    trainable = prepare_trainable(run_or_experiment)
    if resources_per_trial and trainable.has_default_resource_request:
        raise TuneError(
            f"{trainable.name} has a default_resource_request, so leave out resources_per_trial"
        )
    path = paths.experiment_path(run_config, trainable.name)
    job = Job(
        trainable,
        as_space(config),
        tune_config,
        run_config,
        path,
        resume=_resumption(path, resume, resume_config),
        resources=parse_resources(resources_per_trial) if resources_per_trial else None,
        restore=None if restore is None else _checkpoint_path(restore),
        export_formats=_as_list(export_formats),
        saves_at_end=False,
    )
    outcome = run_job(job, saved_job.capture(job))
    if raise_on_failed_trial and not outcome.is_complete and not outcome.is_interrupted:
        incomplete = [
            trial for trial in outcome.analysis.trials if trial.status != Trial.TERMINATED
        ]
        raise TuneError("Trials did not complete", incomplete)
    return outcome.analysis


def _checkpointing(
    config: CheckpointConfig | None,
    frequency: int,
    at_end: bool,
    keep: int | None,
    score: str | None,
) -> CheckpointConfig:
    changes: dict[str, Any] = {
        "checkpoint_frequency": frequency,
        "checkpoint_at_end": at_end,
        "num_to_keep": keep,
        "checkpoint_score_attribute": score and score.removeprefix("min-"),
        "checkpoint_score_order": score and ("min" if score.startswith("min-") else "max"),
    }
    given = {field: value for field, value in changes.items() if value}
    return dataclasses.replace(config or CheckpointConfig(), **given)


def _checkpoint_path(restore: str | os.PathLike[str] | Checkpoint) -> str:
    path = paths.local_path(restore if isinstance(restore, (str, os.PathLike)) else restore.path)
    if not os.path.exists(path) and not os.path.exists(f"{path}.tune_metadata"):
        raise ValueError(f"restore names no checkpoint: {path} does not exist")
    return path


def _resumption(
    path: str, resume: bool | str | None, config: ResumeConfig | None
) -> ResumeConfig | None:
    if not resume and config is None:
        return None
    word = resume.upper() if isinstance(resume, str) else "LOCAL"
    base, _, suffix = ("LOCAL+ERRORED_ONLY" if word == "ERRORED_ONLY" else word).partition("+")
    if base not in ("AUTO", "LOCAL") or suffix not in _RESUME_SUFFIXES:
        suffixes = ", ".join(f"+{each}" for each in _RESUME_SUFFIXES if each)
        raise ValueError(
            f"resume={resume!r} is not supported: use True, 'AUTO' or 'LOCAL', "
            f"the last two with or without one of {suffixes}"
        )
    paths.refuse_ray_directory(path)
    if _engine.has_store(path):
        unfinished, errored = _RESUME_SUFFIXES[suffix]
        return config or ResumeConfig(unfinished=unfinished, errored=errored)
    if base == "AUTO":
        return None
    raise ValueError(f"there is no experiment to resume in {path}; resume='AUTO' would start one")
