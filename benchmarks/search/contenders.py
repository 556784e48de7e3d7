"""Each library's searchers behind one call. A name is "library/searcher"; all run on defaults."""

from __future__ import annotations

import importlib
import importlib.metadata
import warnings
from collections.abc import Sequence
from typing import Any

from tasks import Config, Dimension, Task

_OPTUNA_SAMPLERS = {
    "random": ("RandomSampler", {}),
    "tpe": ("TPESampler", {}),
    "tpe-independent": ("TPESampler", {"multivariate": False}),
    "gp": ("GPSampler", {}),
    "cmaes": ("CmaEsSampler", {"warn_independent_sampling": False}),
    "nsga2": ("NSGAIISampler", {}),
}


def version(contender: str) -> str:
    library = contender.partition("/")[0]
    if library == "tunewright":
        return importlib.import_module(library).__version__
    return importlib.metadata.version(library)


def minimise(contender: str, task: Task, trials: int, seed: int) -> list[list[float]]:
    """Runs the trials one at a time, and returns each one's objectives."""
    library, _, searcher = contender.partition("/")
    history: list[list[float]] = []

    def objective(config: Config) -> Any:
        history.append(task.evaluate(config))
        return history[-1] if task.objectives > 1 else history[-1][0]

    if library == "tunewright":
        import tunewright

        mode = "min" if task.objectives == 1 else ["min"] * task.objectives
        study = tunewright.Study(tune_space(task.space), mode=mode, searcher=searcher, seed=seed)
        study.optimize(objective, trials)
    else:
        create = optuna_study if library == "optuna" else _rustuna_study
        study = create(searcher, seed, directions=["minimize"] * task.objectives)
        study.optimize(lambda trial: objective(suggest(trial, task.space)), trials)
    return history


def optuna_study(searcher: str, seed: int, **arguments: Any) -> Any:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    name, options = _OPTUNA_SAMPLERS[searcher]
    sampler = getattr(optuna.samplers, name)(seed=seed, **options)
    return optuna.create_study(sampler=sampler, **arguments)


def _rustuna_study(searcher: str, seed: int, **arguments: Any) -> Any:
    import rustuna

    sampler = getattr(rustuna.samplers, _OPTUNA_SAMPLERS[searcher][0])(seed=seed)
    return rustuna.create_study(sampler=sampler, **arguments)


def suggest(trial: Any, space: Sequence[Dimension]) -> Config:
    """The config of an Optuna or Rustuna trial."""
    config: Config = {}
    for d in space:
        if d.choices:
            config[d.name] = trial.suggest_categorical(d.name, list(d.choices))
        elif d.integer:
            config[d.name] = trial.suggest_int(d.name, d.low, d.high, log=d.log)
        else:
            config[d.name] = trial.suggest_float(d.name, d.low, d.high, log=d.log)
    return config


def tune_space(space: Sequence[Dimension]) -> Config:
    from tunewright import tune

    return {d.name: domain(tune, d, past_high=1) for d in space}


def domain(library: Any, d: Dimension, past_high: int = 0) -> Any:
    """A domain of Tunewright, whose integer ranges exclude their end, or of Syne Tune."""
    if d.choices:
        return library.choice(list(d.choices))
    if d.integer:
        return (library.lograndint if d.log else library.randint)(d.low, d.high + past_high)
    return (library.loguniform if d.log else library.uniform)(d.low, d.high)
