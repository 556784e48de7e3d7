"""The settings of a run. They are mutable, and checked again when the run starts."""

from __future__ import annotations

import datetime
import enum
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import TYPE_CHECKING, Any

from tunewright import _engine

if TYPE_CHECKING:
    from tunewright.tune.callback import Callback
    from tunewright.tune.experiment.trial import Trial
    from tunewright.tune.progress_reporter import ProgressReporter
    from tunewright.tune.stopper import Stopper

    Stop = Mapping[str, Any] | Stopper | Sequence[Stopper] | Callable[[str, dict[str, Any]], bool]


def _validate(config: TuneConfig | CheckpointConfig | FailureConfig) -> None:
    spec = _engine.ExperimentSpec()
    config._fill(spec)
    spec.validate()


def _require_type(name: str, value: Any, kind: Any, wanted: str) -> None:
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"{name} must be {wanted}, got {value!r}")


def _check_runtime_env(given: Mapping[str, Any] | None) -> None:
    _require_type("worker_runtime_env", given, Mapping, "a dict")
    for key, variables in (given or {}).items():
        if key != "env_vars":
            raise ValueError(
                f"worker_runtime_env[{key!r}] is not supported: trials use the driver's packages"
            )
        for name, value in variables.items():
            _require_type(f"the variable {name}", value, str, "a string")


def _seconds(value: float | datetime.timedelta | None) -> float | None:
    return value.total_seconds() if isinstance(value, datetime.timedelta) else value


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, (list, tuple)) else [value]


@dataclass
class TuneConfig:
    """What to search for, and how.

    Attributes:
        mode: "min" or "max"; a list for several objectives. Alone, it implies the metric
            `_metric`, under which a returned number is reported.
        metric: the result key to optimise, nested keys joined with "/"; or a list of them.
        search_alg: a searcher or its name. None is random and grid search.
        scheduler: a scheduler or its name. None runs every trial to its end.
        num_samples: how often the space, or each point of its grid, is sampled. -1 goes on until
            a stopper, the time budget or the searcher ends the run.
        max_concurrent_trials: a cap on live trials, besides what the resources allow.
        time_budget_s: running time for the whole experiment, counted over all resumes.
        reuse_actors: run trial after trial in one process. Faster, but they share its state.
        trial_name_creator: gives each trial its name.
        trial_dirname_creator: gives each trial the name of its directory.
        chdir_to_trial_dir: whether a trial runs in its own directory or in the driver's.
        trial_timeout_s: a hard limit on one trial's running time. A trial that passes it fails.
        stop_grace_s: how long a trial that is asked to stop may take before it is killed.
        constraints: conditions on parameters, such as "a < b". No trial breaks them.
        result_constraints: conditions on results, such as "latency <= 20", for the best trial.
        confirm: spend some of the budget on reruns of the leaders and the defaults, as far as the
            noise warrants. See `ResultGrid.get_recommendation`.
        cost_budget: end when the trials have cost this much, and meanwhile prefer cheap configs.
        cost_key: the result key under which a trial reports what it has cost so far.
    """

    mode: str | Sequence[str] | None = None
    metric: str | Sequence[str] | None = None
    search_alg: Any = None
    scheduler: Any = None
    num_samples: int = 1
    max_concurrent_trials: int | None = None
    time_budget_s: float | datetime.timedelta | None = None
    reuse_actors: bool = False
    trial_name_creator: Callable[[Trial], str] | None = None
    trial_dirname_creator: Callable[[Trial], str] | None = None
    chdir_to_trial_dir: bool = True
    _: KW_ONLY
    trial_timeout_s: float | datetime.timedelta | None = None
    stop_grace_s: float | datetime.timedelta = 10.0
    constraints: Sequence[Any] = ()
    result_constraints: Sequence[str] = ()
    confirm: bool = False
    cost_budget: float | None = None
    cost_key: str = "cost"

    def __post_init__(self) -> None:
        for mode in _as_list(self.mode):
            if mode not in ("min", "max"):
                raise ValueError(f"mode must be 'min' or 'max', got {mode!r}")
        for metric in _as_list(self.metric):
            _require_type("metric", metric, str, "the name of a reported value")
        for name in ("trial_name_creator", "trial_dirname_creator"):
            _require_type(name, getattr(self, name), Callable, "a function of the trial")
        _validate(self)

    def _fill(self, spec: _engine.ExperimentSpec) -> None:
        spec.num_samples = self.num_samples
        spec.max_concurrent = self.max_concurrent_trials or None
        spec.time_budget_s = _seconds(self.time_budget_s)
        spec.trial_timeout_s = _seconds(self.trial_timeout_s)
        spec.stop_grace_s = _seconds(self.stop_grace_s) or 0.0
        spec.reuses_workers = bool(self.reuse_actors)
        spec.confirm = self.confirm
        spec.cost_budget, spec.cost_key = self.cost_budget, self.cost_key


@dataclass
class CheckpointConfig:
    """When checkpoints are saved, and which are kept.

    Attributes:
        num_to_keep: each trial keeps its best so many, and its latest. None keeps all.
        checkpoint_score_attribute: the result key that ranks checkpoints. Without one, newer is
            better; under `num_to_keep_in_experiment`, the run's metric ranks them.
        checkpoint_score_order: "max" or "min".
        checkpoint_frequency: a class trainable saves at every so many iterations.
        checkpoint_at_end: whether a class trainable saves when it ends. `Tuner` takes None as
            yes, `tune.run` as no.
        num_to_keep_in_experiment: keep the best so many of all trials, and no others beyond what
            live trials need.
    """

    num_to_keep: int | None = None
    checkpoint_score_attribute: str | None = None
    checkpoint_score_order: str = "max"
    checkpoint_frequency: int = 0
    checkpoint_at_end: bool | None = None
    _: KW_ONLY
    num_to_keep_in_experiment: int | None = None

    def __post_init__(self) -> None:
        every = self.checkpoint_frequency or 0
        if not isinstance(every, numbers.Real) or isinstance(every, bool) or every % 1 or every < 0:
            raise ValueError(
                f"checkpoint_frequency must be an integer of at least 0, got {every!r}"
            )
        _require_type("checkpoint_score_attribute", self.checkpoint_score_attribute, str, "a key")
        if (order := self.checkpoint_score_order) not in ("min", "max"):
            raise ValueError(f"checkpoint_score_order must be 'min' or 'max', got {order!r}")
        _validate(self)

    def _fill(self, spec: _engine.ExperimentSpec) -> None:
        spec.keep_checkpoints = self.num_to_keep
        spec.keep_checkpoints_in_experiment = self.num_to_keep_in_experiment
        if self.checkpoint_score_attribute:
            spec.rank_checkpoints_by((self.checkpoint_score_attribute, self.checkpoint_score_order))


@dataclass
class FailureConfig:
    """What happens when a trial fails.

    Attributes:
        max_failures: how often a trial is retried, from its latest checkpoint. -1 has no limit.
        fail_fast: True ends all trials at the first error; "raise" also raises it in the driver.
    """

    max_failures: int = 0
    fail_fast: bool | str = False
    _: KW_ONLY
    # Ray Train's, which take only their defaults.
    controller_failure_limit: InitVar[int] = -1
    max_preemption_failures: InitVar[int] = -1
    relax_collectives_on_preemption: InitVar[bool] = False
    preemption_grace_s: InitVar[float] = 0

    def __post_init__(self, *of_train: Any) -> None:
        if of_train not in ((), (-1, -1, False, 0)):
            raise ValueError(
                "controller_failure_limit, max_preemption_failures, preemption_grace_s and "
                "relax_collectives_on_preemption are not supported: use max_failures. Trials that "
                "lose their node always go on from their checkpoints"
            )
        if str(self.fail_fast).lower() not in ("true", "false", "raise"):
            raise ValueError(f"fail_fast must be True, False or 'raise', got {self.fail_fast!r}")
        _validate(self)

    def _fill(self, spec: _engine.ExperimentSpec) -> None:
        spec.max_failures = self.max_failures
        spec.fail_fast = str(self.fail_fast).lower() != "false"


@dataclass
class RunConfig:
    """Where a run is stored, when its trials stop, and who hears of it.

    Attributes:
        name: the experiment's directory under `storage_path`. Default: `<trainable>_<date>`.
        storage_path: default `~/ray_results`. A relative path is resolved once, at the start.
        storage_filesystem: a local Arrow file system, or None.
        failure_config: see `FailureConfig`.
        checkpoint_config: see `CheckpointConfig`.
        sync_config: accepted, with no effect.
        verbose: 0 is silent, 1 shows the table, 2 (the default) each trial's end, 3 each result.
        stop: a dict that ends a trial once any key reaches its value, a function of the trial's
            id and result, a `Stopper`, or a list of stoppers.
        callbacks: `Callback` objects, called in the driver.
        progress_reporter: replaces the built-in progress display.
        log_to_file: True sends a trial's output to the files `stdout` and `stderr`; a name, to one
            file; a pair, to two. Otherwise it goes to `output.log`.
        local_dir: another name for `storage_path`.
        worker_runtime_env: `{"env_vars": {...}}`, with variables for this run's trials. They are
            not stored, so give a restored run's to `init`.
    """

    name: str | None = None
    storage_path: str | os.PathLike[str] | None = None
    storage_filesystem: Any = None
    failure_config: FailureConfig | None = None
    checkpoint_config: CheckpointConfig | None = None
    sync_config: Any = None
    verbose: int | bool | None = None
    stop: Stop | None = None
    callbacks: Sequence[Callback] | None = None
    progress_reporter: ProgressReporter | None = None
    log_to_file: bool | str | tuple[str, str] = False
    local_dir: str | os.PathLike[str] | None = None
    _: KW_ONLY
    worker_runtime_env: Mapping[str, Any] | None = field(default=None, repr=False)
    logging_config: InitVar[None] = None
    health_config: InitVar[None] = None

    def __post_init__(self, *of_train: Any) -> None:
        if any(of_train):
            raise ValueError(
                "logging_config and health_config are not supported: use verbose, and "
                "TorchConfig(timeout_s=...)"
            )
        self.failure_config = self.failure_config or FailureConfig()
        self.checkpoint_config = self.checkpoint_config or CheckpointConfig()
        _require_type("failure_config", self.failure_config, FailureConfig, "a FailureConfig")
        _require_type(
            "checkpoint_config", self.checkpoint_config, CheckpointConfig, "a CheckpointConfig"
        )
        self.failure_config.__post_init__()
        self.checkpoint_config.__post_init__()
        _require_type("name", self.name, str, "a string")
        for name in ("storage_path", "local_dir"):
            _require_type(name, getattr(self, name), (str, os.PathLike), "a path")
        _require_type("callbacks", self.callbacks, (list, tuple), "a list")
        _check_runtime_env(self.worker_runtime_env)
        if self.verbose not in (None, 0, 1, 2, 3):
            raise ValueError(f"verbose must be 0, 1, 2 or 3, got {self.verbose!r}")


class ResumeType(enum.Enum):
    """What a resume does with one kind of trial."""

    RESUME = "resume"
    RESTART = "restart"
    SKIP = "skip"


@dataclass
class ResumeConfig:
    """Whether trials go on from their checkpoints, start afresh or are left alone.

    Attributes:
        finished: finished trials always stay as they are, so only SKIP is accepted.
        unfinished: those that were interrupted or cut short. SKIP ends them where they are.
        errored: those that failed.
    """

    ResumeType = ResumeType

    finished: _Choice = ResumeType.SKIP
    unfinished: _Choice = ResumeType.RESUME
    errored: _Choice = ResumeType.SKIP

    def __post_init__(self) -> None:
        self.unfinished = ResumeType(self.unfinished)
        self.errored = ResumeType(self.errored)
        if ResumeType(self.finished) is not ResumeType.SKIP:
            raise ValueError("finished trials cannot be run again: start a new experiment instead")


_Choice = ResumeType
