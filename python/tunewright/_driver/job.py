"""Everything that a run is asked to do, whichever entry point it came through."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tunewright import _engine
from tunewright._driver.credentials import extract_credentials
from tunewright._driver.paths import ExperimentPath
from tunewright._driver.trainable import PreparedTrainable
from tunewright._worker.session import Session
from tunewright.tune._configs import ResumeConfig, RunConfig, TuneConfig

SessionHook = Callable[[Session], None]


@dataclass(frozen=True)
class Hooks:
    """What an entry point adds to a run.

    Attributes:
        labels: Stored in the experiment's definition and with its settings. With "continues", an
            earlier run in the directory is expected, and is not warned of.
        rename: Changes a new trial's tag and directory, given the longest name that is allowed.
        make_session_hook: From the metrics that the run's settings name, a function that the
            workers call as each attempt of a trial starts, or None. It is pickled.
    """

    labels: Mapping[str, str]
    rename: Callable[[_engine.TrialRecord, int], None] | None
    make_session_hook: Callable[[Sequence[Any]], SessionHook | None]


@dataclass
class Job:
    trainable: PreparedTrainable
    param_space: dict[str, Any]
    tune_config: TuneConfig
    run_config: RunConfig
    place: ExperimentPath
    hooks: Hooks
    resume: ResumeConfig | None = None
    resumed_run: int | None = None  # its id; by default the directory's latest
    resources: dict[str, Any] | None = None  # in place of the trainable's own request
    restore: str | None = None  # the checkpoint that every trial starts from
    export_formats: Sequence[str] = ()
    saves_at_end: bool = True  # what checkpoint_at_end=None means
    # Variables with the keys that were taken out of the space, which are never stored.
    credentials: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def path(self) -> str:
        """The directory that the run works in."""
        return self.place.path

    def __post_init__(self) -> None:
        self.param_space, credentials = extract_credentials(self.param_space)
        self.credentials = {**self.credentials, **credentials}


def as_space(param_space: Any) -> dict[str, Any]:
    """A search space as a dict of its own."""
    if hasattr(param_space, "to_dict"):
        param_space = param_space.to_dict()
    if param_space is not None and not isinstance(param_space, Mapping):
        raise ValueError(f"the search space must be a dict, got {type(param_space).__name__}")
    return dict(param_space or {})
