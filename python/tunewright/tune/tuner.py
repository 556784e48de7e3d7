"""The main entry point."""

from __future__ import annotations

import datetime
import os
from typing import Any

from tunewright._driver import paths, saved_job
from tunewright._driver.job import Job, as_space
from tunewright._driver.launch import run_job
from tunewright.compat import dialects
from tunewright.compat.trainables import prepare_trainable
from tunewright.tune._configs import (
    ResumeConfig,
    ResumeType,
    RunConfig,
    TuneConfig,
    _require_type,
)
from tunewright.tune.analysis import ExperimentAnalysis
from tunewright.tune.result_grid import ResultGrid
from tunewright.tune.search._resolve import flat_keys


class Tuner:
    """Runs a trainable with many configs.

    Args:
        trainable: a function of the config, or a `Trainable` class.
        param_space: the config, with domains such as `tune.uniform` where values are searched.
        tune_config: what to search for, and how.
        run_config: where the run is stored, when trials stop, and the callbacks.

    Raises:
        TypeError: the trainable cannot be pickled.
    """

    def __init__(
        self,
        trainable: Any,
        *,
        param_space: Any = None,
        tune_config: TuneConfig | None = None,
        run_config: RunConfig | None = None,
    ) -> None:
        _require_type("tune_config", tune_config, TuneConfig, "a TuneConfig")
        _require_type("run_config", run_config, RunConfig, "a RunConfig")
        run_config = run_config or RunConfig()
        space = as_space(param_space)
        prepared = prepare_trainable(trainable)
        place = paths.path_for(run_config, prepared.name)
        self._adopt(
            Job(
                prepared,
                space,
                tune_config or TuneConfig(),
                run_config,
                place,
                dialects.hooks_for("tuner"),
            )
        )
        # An earlier experiment stays restorable until fit().
        if place.remote is None and not place.has_store():
            saved_job.write(place.path, self._saved)

    def _adopt(self, job: Job) -> None:
        self._job = job
        self._saved = saved_job.capture(job)
        self._results: ResultGrid | None = None

    def fit(self) -> ResultGrid:
        """Runs the trials. A failed trial does not raise: see `ResultGrid.errors`.

        Ctrl-C stops the run, resumably, and returns the results so far.
        """
        run_job(self._job, self._saved)
        self._results = ResultGrid(ExperimentAnalysis(self._job.place.results))
        return self._results

    def get_results(self) -> ResultGrid:
        """The results of `fit`, or of the restored experiment. Starts no trial."""
        if self._results is None and self._job.resume and self._job.place.has_store():
            return ResultGrid(ExperimentAnalysis(self._job.place.results))
        if self._results is None:
            raise RuntimeError("there are no results yet: call fit() first")
        return self._results

    @classmethod
    def can_restore(cls, path: str | os.PathLike[str], storage_filesystem: Any = None) -> bool:
        """Whether `restore` would find an experiment in this directory."""
        place = paths.path_of_stored(path, storage_filesystem)
        return saved_job.exists(place.path) or bool(place.remote and place.remote.exists())

    @classmethod
    def restore(
        cls,
        path: str | os.PathLike[str],
        trainable: Any,
        resume_unfinished: bool = True,
        resume_errored: bool = False,
        restart_errored: bool = False,
        param_space: Any = None,
        storage_filesystem: Any = None,
        *,
        num_samples: int | None = None,
        time_budget_s: float | datetime.timedelta | None = None,
    ) -> Tuner:
        """A tuner whose `fit` goes on with a stored experiment. Finished trials stay as they are.

        This unpickles the experiment's settings, so restore only what you trust.

        Args:
            path: the experiment's directory or URI. It may have been moved.
            trainable: the same function or class, or a fixed one of the same name.
            resume_unfinished: whether unfinished trials go on from their checkpoints, or end.
            resume_errored: whether failed trials go on from their checkpoints.
            restart_errored: whether failed trials start afresh, unless `resume_errored`.
            param_space: a space with the same keys, such as a wider one, for the trials to come.
            storage_filesystem: the Arrow or fsspec file system that holds `path`, or None.
            num_samples: a new total, to extend the experiment.
            time_budget_s: a new budget, including the time that is spent already.
        """
        place = paths.path_of_stored(path, storage_filesystem)
        paths.refuse_ray_directory(place.path)
        copy = place.remote and place.remote.download_state()
        directory = copy.path if copy else place.path
        if not saved_job.exists(directory):
            raise ValueError(f"there is no experiment to restore in {place.name}")
        changes = {"num_samples": num_samples, "time_budget_s": time_budget_s}
        settings, stored = saved_job.read(
            directory, {k: v for k, v in changes.items() if v is not None}
        )
        prepared = prepare_trainable(trainable)
        if prepared.name != (name := settings["trainable"]):
            raise ValueError(
                f"the experiment was run with the trainable {name}, not {prepared.name}"
            )
        if param_space is not None:
            stored["param_space"] = _with_same_keys(as_space(param_space), stored["param_space"])
        errored = "resume" if resume_errored else "restart" if restart_errored else "skip"
        resume = ResumeConfig(
            unfinished=ResumeType.RESUME if resume_unfinished else ResumeType.SKIP,
            errored=ResumeType(errored),
        )
        tuner = cls.__new__(cls)
        tuner._adopt(
            Job(
                prepared,
                place=place,
                hooks=dialects.restored_hooks(settings),
                resume=resume,
                **stored,
            )
        )
        return tuner


def _with_same_keys(space: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    keys, stored_keys = sorted(flat_keys(space)), sorted(flat_keys(stored))
    if keys != stored_keys:
        raise ValueError(f"param_space must have the stored keys {stored_keys}, but has {keys}")
    return space
