"""Ray Tune's API. Start from `Tuner`."""

from typing import TYPE_CHECKING

from tunewright._lazy import lazy_exports

if TYPE_CHECKING:
    from tunewright._checkpoint import Checkpoint
    from tunewright._result import Result
    from tunewright.tune._configs import (
        CheckpointConfig,
        FailureConfig,
        ResumeConfig,
        RunConfig,
        TuneConfig,
    )
    from tunewright.tune._run import run
    from tunewright.tune._session import TuneContext, get_checkpoint, get_context, report
    from tunewright.tune.analysis import ExperimentAnalysis
    from tunewright.tune.callback import Callback
    from tunewright.tune.error import TuneError
    from tunewright.tune.execution.placement_groups import PlacementGroupFactory
    from tunewright.tune.progress_reporter import (
        CLIReporter,
        JupyterNotebookReporter,
        ProgressReporter,
    )
    from tunewright.tune.result_grid import ResultGrid
    from tunewright.tune.schedulers import create_scheduler
    from tunewright.tune.search import create_searcher, grid_search
    from tunewright.tune.search.sample import (
        choice,
        lograndint,
        loguniform,
        qlograndint,
        qloguniform,
        qrandint,
        qrandn,
        quniform,
        randint,
        randn,
        sample_from,
        uniform,
    )
    from tunewright.tune.stopper import Stopper
    from tunewright.tune.trainable import Trainable, with_parameters, with_resources, with_workers
    from tunewright.tune.tuner import Tuner

__all__ = [
    "CLIReporter",
    "Callback",
    "Checkpoint",
    "CheckpointConfig",
    "ExperimentAnalysis",
    "FailureConfig",
    "JupyterNotebookReporter",
    "PlacementGroupFactory",
    "ProgressReporter",
    "Result",
    "ResultGrid",
    "ResumeConfig",
    "RunConfig",
    "Stopper",
    "Trainable",
    "TuneConfig",
    "TuneContext",
    "TuneError",
    "Tuner",
    "choice",
    "create_scheduler",
    "create_searcher",
    "get_checkpoint",
    "get_context",
    "grid_search",
    "lograndint",
    "loguniform",
    "qlograndint",
    "qloguniform",
    "qrandint",
    "qrandn",
    "quniform",
    "randint",
    "randn",
    "report",
    "run",
    "sample_from",
    "uniform",
    "with_parameters",
    "with_resources",
    "with_workers",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "tunewright._checkpoint": "Checkpoint",
        "tunewright._result": "Result",
        "tunewright.tune._configs": (
            "CheckpointConfig FailureConfig ResumeConfig RunConfig TuneConfig"
        ),
        "tunewright.tune._run": "run",
        "tunewright.tune._session": "TuneContext get_checkpoint get_context report",
        "tunewright.tune.analysis": "ExperimentAnalysis",
        "tunewright.tune.callback": "Callback",
        "tunewright.tune.error": "TuneError",
        "tunewright.tune.execution.placement_groups": "PlacementGroupFactory",
        "tunewright.tune.progress_reporter": "CLIReporter JupyterNotebookReporter ProgressReporter",
        "tunewright.tune.result_grid": "ResultGrid",
        "tunewright.tune.schedulers": "create_scheduler",
        "tunewright.tune.search": "create_searcher grid_search",
        "tunewright.tune.search.sample": (
            "choice lograndint loguniform qlograndint qloguniform qrandint qrandn "
            "quniform randint randn sample_from uniform"
        ),
        "tunewright.tune.stopper": "Stopper",
        "tunewright.tune.trainable": "Trainable with_parameters with_resources with_workers",
        "tunewright.tune.tuner": "Tuner",
    },
)
