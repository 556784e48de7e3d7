"""`tune.run`: the settings of a `Tuner` as one call."""

from __future__ import annotations

import dataclasses
import datetime
import os
from collections.abc import Callable, Mapping, Sequence, Set
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from tunewright import _engine
from tunewright._checkpoint import Checkpoint
from tunewright._driver import paths, saved_job
from tunewright._driver.job import Job, as_space
from tunewright._driver.launch import run_job
from tunewright._stored import StoredRun
from tunewright.compat.arguments import default_name, dialect_of, modern_names, modernise
from tunewright.compat.dialects import hooks_for
from tunewright.compat.experiments import Experiment, split_experiments
from tunewright.compat.trainables import prepare_trainable
from tunewright.tune._configs import (
    CheckpointConfig,
    FailureConfig,
    ResumeConfig,
    ResumeType,
    RunConfig,
    TuneConfig,
    _as_list,
)
from tunewright.tune._left_out import fill_from_stored, given_arguments, noting_arguments
from tunewright.tune.analysis import ExperimentAnalysis
from tunewright.tune.analysis._joined import JoinedAnalysis
from tunewright.tune.error import TuneError
from tunewright.tune.execution.placement_groups import parse_resources
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.search.searcher import Searcher

if TYPE_CHECKING:
    from tunewright.tune._configs import Stop
    from tunewright.tune.callback import Callback
    from tunewright.tune.progress_reporter import ProgressReporter

_RESUME_SUFFIXES = {
    "": (ResumeType.RESUME, ResumeType.SKIP),
    "ERRORED": (ResumeType.RESUME, ResumeType.RESUME),
    "RESTART_ERRORED": (ResumeType.RESUME, ResumeType.RESTART),
    "ERRORED_ONLY": (ResumeType.SKIP, ResumeType.RESUME),
    "RESTART_ERRORED_ONLY": (ResumeType.SKIP, ResumeType.RESTART),
}


@noting_arguments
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
    **older: Any,
) -> ExperimentAnalysis:
    """Runs a trainable with many configs, and returns the results.

    Most arguments are the fields of `TuneConfig`, `RunConfig` and `FailureConfig`. The others:

    Args:
        run_or_experiment: a function of the config, a `Trainable` class, a registered name, an
            `Experiment` or a list of experiments.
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
            restarts them; with "_ONLY" after either, unfinished trials are ended. Arguments that
            are left out keep their stored values, except callbacks and the progress reporter.
        resume_config: the same choices as an object.
        raise_on_failed_trial: whether trials that did not complete raise `TuneError` at the end.
        older: the arguments of Ray's older releases, such as `loggers` and `upload_dir`.
    """
    arguments = dict(locals())
    del arguments["older"]
    # All experiments are checked before the first one starts.
    given = given_arguments.get()
    jobs = [_make_job(each, given | own) for each, own in split_experiments(arguments, older)]
    analyses = _run_jobs(jobs, raise_on_failed_trial)
    return analyses[0] if len(analyses) == 1 else JoinedAnalysis(analyses)


def run_experiments(
    experiments: Experiment | Sequence[Experiment] | Mapping[str, Mapping[str, Any]],
    *policies: Any,
    concurrent: bool = True,
    **keywords: Any,
) -> list[Trial]:
    """Runs experiments one after another, and returns all their trials.

    Args:
        experiments: An `Experiment`, a list of them, or a dict from name to spec.
        policies: A scheduler, a searcher or both, in either order.
        concurrent: Has no effect.
        keywords: Those of `tune.run`.
    """
    if isinstance(experiments, Mapping):
        experiments = [Experiment.from_json(name, spec) for name, spec in experiments.items()]
    for policy in (each for each in policies if each is not None):
        role = "search_alg" if isinstance(policy, Searcher) else "scheduler"
        if role in keywords:
            raise TypeError("run_experiments() takes what follows the scheduler by keyword")
        keywords[role] = policy
    return run(experiments, **keywords).trials


def _make_job(written: dict[str, Any], names: Set[str]) -> Job:
    """Checks the arguments of one experiment, which may be old ones. `names` were given."""
    arguments = modernise(written)
    given = SimpleNamespace(**arguments)
    tune_config = TuneConfig(**_fields_of(TuneConfig, arguments))
    configs = {
        "failure_config": FailureConfig(given.max_failures, given.fail_fast),
        "checkpoint_config": _checkpointing(given),
    }
    run_config = RunConfig(**_fields_of(RunConfig, arguments | configs))
    trainable = prepare_trainable(given.run_or_experiment)
    resources = given.resources_per_trial
    if resources and trainable.has_default_resource_request:
        raise TuneError(
            f"{trainable.name} has a default_resource_request, so leave out resources_per_trial"
        )
    dialect = dialect_of(written, trainable)
    run_config.name = given.name or default_name(given.run_or_experiment, dialect)
    place = paths.path_for(run_config, trainable.name)
    job = Job(
        trainable,
        as_space(given.config),
        tune_config,
        run_config,
        place,
        hooks_for(dialect),
        resume=_resumption(place, given.resume, given.resume_config),
        resources=parse_resources(resources) if resources else None,
        restore=None if given.restore is None else _checkpoint_path(given.restore),
        export_formats=_as_list(given.export_formats),
        saves_at_end=False,
    )
    # A script that `tunewright resume` starts again states all its settings anew.
    if job.resume and not _engine.is_restarted():
        fill_from_stored(job, modern_names(names))
    return job


def _run_jobs(jobs: Sequence[Job], raise_on_failed_trial: bool) -> list[ExperimentAnalysis]:
    """Runs one after another. Ctrl-C skips those that are left."""
    analyses: list[ExperimentAnalysis] = []
    incomplete: list[Trial] = []
    for job in jobs:
        outcome = run_job(job, saved_job.capture(job))
        analyses.append(
            ExperimentAnalysis(StoredRun.open(job.place.results, run_id=outcome.run_id))
        )
        if outcome.is_interrupted:
            return analyses
        if raise_on_failed_trial and not outcome.is_complete:
            incomplete += [each for each in analyses[-1].trials if each.status != Trial.TERMINATED]
    if incomplete:
        raise TuneError("Trials did not complete", incomplete)
    return analyses


def _fields_of(config: type, arguments: dict[str, Any]) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(config))
    return {name: arguments[name] for name in names if name in arguments}


def _checkpointing(given: SimpleNamespace) -> CheckpointConfig:
    score = given.checkpoint_score_attr
    changes: dict[str, Any] = {
        "checkpoint_frequency": given.checkpoint_freq,
        "checkpoint_at_end": given.checkpoint_at_end,
        "num_to_keep": given.keep_checkpoints_num,
        "checkpoint_score_attribute": score and score.removeprefix("min-"),
        "checkpoint_score_order": score and ("min" if score.startswith("min-") else "max"),
    }
    changes = {field: value for field, value in changes.items() if value}
    return dataclasses.replace(given.checkpoint_config or CheckpointConfig(), **changes)


def _checkpoint_path(restore: str | os.PathLike[str] | Checkpoint) -> str:
    checkpoint = Checkpoint(restore) if isinstance(restore, (str, os.PathLike)) else restore
    is_text = isinstance(restore, str) and checkpoint._location is None
    return Checkpoint(str(restore)).path if is_text else checkpoint._persistent_path()


def _resumption(
    place: paths.ExperimentPath, resume: bool | str | None, config: ResumeConfig | None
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
    paths.refuse_ray_directory(place.path)
    if place.has_store():
        unfinished, errored = _RESUME_SUFFIXES[suffix]
        return config or ResumeConfig(unfinished=unfinished, errored=errored)
    if base == "AUTO":
        return None
    raise ValueError(
        f"there is no experiment to resume in {place.name}; resume='AUTO' would start one"
    )
