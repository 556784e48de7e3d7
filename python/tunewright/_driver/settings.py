"""The user's configs, in the shapes that the engine and the executor take."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tunewright._driver.executor import ExecutorSettings
from tunewright._driver.job import Job
from tunewright._runtime import Runtime
from tunewright.tune._configs import CheckpointConfig, FailureConfig, _as_list, _seconds

Objective = tuple[str, str]


@dataclass
class EngineSettings:
    """The fields of the engine's `Settings`."""

    trainable: str
    is_class: bool
    can_save: bool
    objectives: Sequence[Objective]
    required_metrics: list[str]
    num_samples: int | None
    stop: dict[str, float]
    resources: dict[str, Any] | None
    max_concurrent: int | None
    time_budget_s: float | None
    trial_timeout_s: float | None
    max_failures: int | None
    fail_fast: bool
    keep_per_trial: int | None
    keep_per_experiment: int | None
    checkpoint_ranking: Objective | None
    checkpoint_at_end: bool
    initial_checkpoint: str | None
    longest_directory: int


def is_switched_on(variable: str) -> bool:
    return os.environ.get(variable, "0") not in ("", "0")


def resources_of(job: Job) -> Any:
    """A request, or a function from a trial's config to one."""
    request = job.resources or job.trainable.resources or {"cpu": 1.0}
    if not job.trainable.workers:
        return request
    group = {"workers": job.trainable.workers}
    if callable(request):
        return lambda config: (request(config) or {"cpu": 1.0}) | group
    return request | group


def engine_settings(
    job: Job, objectives: Sequence[Objective], stop: dict[str, float], max_concurrent: int | None
) -> EngineSettings:
    tuning = job.tune_config
    failures = job.run_config.failure_config or FailureConfig()
    saving = job.run_config.checkpoint_config or CheckpointConfig()
    resources = resources_of(job)
    is_strict = not is_switched_on("TUNE_DISABLE_STRICT_METRIC_CHECKING")
    named = [metric for metric, _ in objectives] or _as_list(tuning.metric)
    return EngineSettings(
        trainable=job.trainable.name,
        is_class=job.trainable.is_class,
        can_save=job.trainable.can_save,
        objectives=objectives,
        required_metrics=named if is_strict else [],
        num_samples=_unless_unlimited(tuning.num_samples),
        stop=stop,
        resources=None if callable(resources) else resources,
        max_concurrent=int(max_concurrent) if max_concurrent else None,
        time_budget_s=_seconds("time_budget_s", tuning.time_budget_s),
        trial_timeout_s=_seconds("trial_timeout_s", tuning.trial_timeout_s),
        max_failures=_unless_unlimited(failures.max_failures),
        fail_fast=bool(failures.fail_fast),
        keep_per_trial=_unless_unlimited(saving.num_to_keep),
        keep_per_experiment=_unless_unlimited(saving.num_to_keep_in_experiment),
        checkpoint_ranking=_ranking(saving, objectives),
        checkpoint_at_end=_saves_at_end(job, saving),
        initial_checkpoint=job.restore,
        longest_directory=longest_directory(),
    )


def executor_settings(
    job: Job, runtime: Runtime, objectives: Sequence[Objective]
) -> ExecutorSettings:
    tuning = job.tune_config
    saving = job.run_config.checkpoint_config or CheckpointConfig()
    if runtime.local_mode and job.trainable.workers > 1:
        raise ValueError("local_mode runs one worker at a time: debug with with_workers(..., 1)")
    return ExecutorSettings(
        experiment_path=job.path,
        experiment_name=os.path.basename(job.path),
        node=runtime.node,
        reuse_actors=tuning.reuse_actors,
        checkpoint_frequency=int(saving.checkpoint_frequency or 0),
        export_formats=tuple(job.export_formats),
        chdir_to_trial_dir=tuning.chdir_to_trial_dir
        and os.environ.get("RAY_CHDIR_TO_TRIAL_DIR") != "0",
        log_to_file=job.run_config.log_to_file,
        echo_output=runtime.log_to_driver,
        grace_s=_seconds("stop_grace_s", tuning.stop_grace_s) or 0.0,
        env_vars={**runtime.env_vars, **job.credentials},
        extra_sys_path=runtime.import_paths,
        in_process=runtime.local_mode,
        objectives=tuple(metric for metric, _ in objectives),
        on_session=job.hooks.make_session_hook(_named_metrics(job, objectives)),
        cluster=runtime.cluster,
        allows_private_disks=job.place.remote is not None,
    )


def longest_directory() -> int:
    return int(os.environ.get("TUNE_MAX_LEN_IDENTIFIER") or 130)


def _named_metrics(job: Job, objectives: Sequence[Objective]) -> list[Any]:
    stop = job.run_config.stop
    return [
        *(metric for metric, _ in objectives),
        *(stop if isinstance(stop, Mapping) else ()),
        *_as_list(job.tune_config.metric),
        getattr(job.tune_config.scheduler, "_metric", None),
        getattr(job.run_config.checkpoint_config, "checkpoint_score_attribute", None),
    ]


def _unless_unlimited(count: int | None) -> int | None:
    return None if count is None or count < 0 else int(count)


def _ranking(saving: CheckpointConfig, objectives: Sequence[Objective]) -> Objective | None:
    if saving.checkpoint_score_attribute:
        return saving.checkpoint_score_attribute, saving.checkpoint_score_order
    return objectives[0] if objectives and saving.num_to_keep_in_experiment else None


def _saves_at_end(job: Job, saving: CheckpointConfig) -> bool:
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
    return job.saves_at_end if saving.checkpoint_at_end is None else bool(saving.checkpoint_at_end)
