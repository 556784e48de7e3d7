"""`hydra/sweeper=tunewright`. Hydra imports every plugin at each start, so this one stays light."""

# No postponed annotations: Hydra runs this module outside sys.modules, where they cannot be read.
from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.plugins.sweeper import Sweeper


@dataclass
class SweeperConfig:
    """The settings under `hydra.sweeper`."""

    _target_: str = f"{__name__}.TunewrightSweeper"
    _convert_: str = "all"
    params: dict[str, Any] = field(default_factory=dict)
    n_trials: int = 20
    n_jobs: int = 1
    direction: Any = "minimize"
    metric: Any = None
    searcher: str = "auto"
    scheduler: Any = None
    seed: int | None = None
    timeout: float | None = None
    resources: dict[str, float] = field(default_factory=dict)
    retry_failed: bool = False


ConfigStore.instance().store(
    group="hydra/sweeper", name="tunewright", node=SweeperConfig, provider="tunewright"
)


class TunewrightSweeper(Sweeper):  # type: ignore[misc]
    """Runs each job as a trial of a Tunewright experiment in `hydra.sweep.dir`."""

    def __init__(self, **settings: Any) -> None:
        self._settings = settings

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self._application = (hydra_context, task_function, config)

    def sweep(self, arguments: list[str]) -> None:
        from tunewright.integration._hydra import sweep

        sweep(*self._application, arguments, **self._settings)
