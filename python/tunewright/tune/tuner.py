"""The main entry point."""

from __future__ import annotations

import datetime
import os
from collections.abc import Mapping
from typing import Any

from tunewright import _engine
from tunewright._driver import paths, saved_job
from tunewright._driver.job import Job, as_space
from tunewright._driver.launch import run_job
from tunewright._driver.resumption import FoundRun, find_run
from tunewright._stored import StoredRun, warn_of_other_runs
from tunewright.compat import dialects
from tunewright.compat.arguments import with_tuner_kwargs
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
        trainable: a function of the config, a `Trainable` class, or a `TorchTrainer`.
        param_space: the config, with domains such as `tune.uniform` where values are searched.
        tune_config: what to search for, and how.
        run_config: where the run is stored, when trials stop, and the callbacks.

    Raises:
        TypeError: the trainable cannot be pickled.
    """

    _results: ResultGrid | None = None
    _restored: FoundRun | None = None
    _has_work = True  # known only to one that is restored without a trainable

    def __init__(
        self,
        trainable: Any,
        *,
        param_space: Any = None,
        tune_config: TuneConfig | None = None,
        run_config: RunConfig | None = None,
        _tuner_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        _require_type("tune_config", tune_config, TuneConfig, "a TuneConfig")
        _require_type("run_config", run_config, RunConfig, "a RunConfig")
        space = as_space(param_space)
        if hasattr(trainable, "_for_tuner"):  # a trainer
            trainable, space, run_config = trainable._for_tuner(space, run_config)
        run_config = run_config or RunConfig()
        prepared = prepare_trainable(trainable)
        place = paths.path_for(run_config, prepared.name)
        self._adopt(
            Job(
                prepared,
                space,
                with_tuner_kwargs(tune_config or TuneConfig(), _tuner_kwargs),
                run_config,
                place,
                dialects.hooks_for("tuner"),
            )
        )
        # An earlier experiment stays restorable until fit().
        if place.remote is None and not place.has_store():
            saved_job.write(place.path, self._saved)

    def _adopt(self, job: Job) -> None:
        self._job: Job | None = job
        self._saved = saved_job.capture(job)

    def fit(self) -> ResultGrid:
        """Runs the trials. A failed trial does not raise: see `ResultGrid.errors`.

        Ctrl-C stops the run, resumably, and returns the results so far.
        """
        if self._job is None:
            if self._has_work:
                raise ValueError("trials have to run: give Tuner.restore the trainable too")
            return self.get_results()
        summary = run_job(self._job, self._saved)
        self._results = _results_of(self._job.place, summary.run_id)
        return self._results

    def get_results(self) -> ResultGrid:
        """The results of `fit`, or of the restored experiment. Starts no trial."""
        if self._results is None and self._restored and self._restored.place.has_store():
            return _results_of(self._restored.place, self._restored.id)
        if self._results is None:
            raise RuntimeError("there are no results yet: call fit() first")
        return self._results

    @classmethod
    def can_restore(cls, path: str | os.PathLike[str], storage_filesystem: Any = None) -> bool:
        """Whether `restore` would find an experiment at this path."""
        place = paths.path_of_stored(path, storage_filesystem)
        place = place.redirected(_engine.moved_place(place.name))
        return saved_job.exists(place.path) or bool(place.remote and place.remote.exists())

    @classmethod
    def restore(
        cls,
        path: str | os.PathLike[str],
        trainable: Any = None,
        resume_unfinished: bool = True,
        resume_errored: bool = False,
        restart_errored: bool = False,
        param_space: Any = None,
        storage_filesystem: Any = None,
        *,
        num_samples: int | None = None,
        time_budget_s: float | datetime.timedelta | None = None,
        run: int | None = None,
    ) -> Tuner:
        """A tuner whose `fit` goes on with a stored experiment. Finished trials stay as they are.

        This unpickles the experiment's settings, so restore only what you trust.

        Args:
            path: the experiment's directory or URI. It may have been moved. An
                `experiment_state-*.json` file in it stands for one run.
            trainable: the same function or class, or a fixed one of the same name. It is needed
                only if trials have to run.
            resume_unfinished: whether unfinished trials go on from their checkpoints, or end.
            resume_errored: whether failed trials go on from their checkpoints.
            restart_errored: whether failed trials start afresh, unless `resume_errored`.
            param_space: a space with the same keys, such as a wider one, for the trials to come.
            storage_filesystem: the Arrow or fsspec file system that holds `path`, or None.
            num_samples: a new total, to extend the experiment.
            time_budget_s: a new budget, including the time that is spent already.
            run: which of the directory's runs, from 1; by default the latest.
        """
        if hasattr(trainable, "_for_tuner") and param_space is not None:
            param_space = trainable._for_tuner(as_space(param_space), None)[1]
        prepared = None if trainable is None else prepare_trainable(trainable)
        place = paths.path_of_stored(path, storage_filesystem)
        place = place.for_call(prepared.name if prepared else "")
        paths.refuse_ray_directory(place.path)
        found = find_run(place, run)
        is_imported = found.file is not None and found.file.is_imported
        if not (is_imported or saved_job.exists(found.state)) and not (
            found.file and (run or not prepared)
        ):
            raise ValueError(f"there is no experiment to restore in {place.name}")
        if run is None and not _engine.is_restarted():
            warn_of_other_runs(found.state)
        tuner = cls.__new__(cls)
        tuner._restored = found
        changes = {"num_samples": num_samples, "time_budget_s": time_budget_s}
        changes = {name: value for name, value in changes.items() if value is not None}
        if prepared is None:
            tuner._job = None
            tuner._has_work = (
                not (found.file and found.file.is_finished)
                or bool(changes or param_space is not None)
                or ((resume_errored or restart_errored) and tuner.get_results().num_errors > 0)
            )
            return tuner
        if is_imported:
            tuner._adopt(_extension_of(found, prepared, param_space, changes))
            return tuner
        settings, stored = saved_job.read(found.settings_path, changes)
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
        job = Job(
            prepared,
            place=found.place,
            hooks=dialects.restored_hooks(settings),
            resume=resume,
            resumed_run=found.id,
            **stored,
        )
        saved_job.keep_request(job, settings)
        tuner._adopt(job)
        return tuner


def _extension_of(found: FoundRun, trainable: Any, space: Any, changes: dict[str, Any]) -> Job:
    """The job that goes on from another tool's trials, which came without settings."""
    objectives = StoredRun.open(found.place.path).reader.objectives
    if space is None or "num_samples" not in changes or not objectives:
        raise ValueError(
            "to extend an imported experiment, give param_space, and num_samples with the new "
            "total. It must have been imported with a metric and a mode"
        )
    metric, mode = (
        objectives[0] if len(objectives) == 1 else map(list, zip(*objectives, strict=True))
    )
    return Job(
        trainable,
        as_space(space),
        TuneConfig(metric=metric, mode=mode, search_alg="auto", **changes),
        RunConfig(),
        found.place,
        dialects.hooks_for("tuner"),
        resume=ResumeConfig(),
        resumed_run=found.id,
    )


def _results_of(place: paths.ExperimentPath, run_id: int | None) -> ResultGrid:
    return ResultGrid(ExperimentAnalysis(StoredRun.open(place.results, run_id=run_id)))


def _with_same_keys(space: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    keys, stored_keys = sorted(flat_keys(space)), sorted(flat_keys(stored))
    if keys != stored_keys:
        raise ValueError(f"param_space must have the stored keys {stored_keys}, but has {keys}")
    return space
