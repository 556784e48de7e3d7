"""Everything that a run is asked to do, whichever entry point it came through."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tunewright._driver.credentials import extract_credentials

if TYPE_CHECKING:
    from tunewright._driver.executor import PreparedTrainable
    from tunewright._driver.paths import ExperimentPath
    from tunewright.tune._configs import ResumeConfig, RunConfig, TuneConfig


@dataclass
class Job:
    trainable: PreparedTrainable
    param_space: dict[str, Any]
    tune_config: TuneConfig
    run_config: RunConfig
    place: ExperimentPath
    resume: ResumeConfig | None = None
    resources: dict[str, Any] | None = None  # in place of the trainable's own request
    restore: str | None = None  # the checkpoint that every trial starts from
    export_formats: Sequence[str] = ()
    saves_at_end: bool = True  # what checkpoint_at_end=None means
    # "tuner"; "run", for tune.run; or "legacy", for a tune.run with signs of an old dialect.
    dialect: str = "tuner"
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
