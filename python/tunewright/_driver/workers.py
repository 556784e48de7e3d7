"""Describes the worker program of a job's trials, or runs them in this process."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tunewright import _cluster, _engine, _runtime
from tunewright._driver.job import Job
from tunewright._worker import loading, session, trial_loop
from tunewright.tune._configs import _as_list

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_BOOTSTRAP = (
    "__import__('sys').path[:] = __import__('sys').argv[1:]; "
    "__import__('tunewright._worker.server', fromlist=['main']).main()"
)
# A node's interpreter may keep its packages elsewhere.
_NODE_BOOTSTRAP = _BOOTSTRAP.replace("path[:]", "path[:1]")


def describe_worker(spec: _engine.ExperimentSpec, job: Job, options: session.Options) -> None:
    if loading.is_loading:
        raise RuntimeError(
            "A module that the trainable needs starts a run while it is imported. "
            'Put that call under `if __name__ == "__main__":`.'
        )
    programs = os.path.dirname(_engine.__file__)
    spec.set_programs(os.path.join(programs, "tunewright-supervisor"), sys.executable)
    spec.set_output_files(*_name_log_files(job.run_config.log_to_file))
    if spec.local_mode:
        return
    is_on_cluster = spec.backend_name != "local"
    search_path = _search_path()
    code, code_path = _cluster.gather_code(search_path) if is_on_cluster else ({}, [])
    command = _python_command(_NODE_BOOTSTRAP if is_on_cluster else _BOOTSTRAP)
    spec.set_worker(
        arguments=[*command, *search_path, *code_path],
        variables=_variables(job) | _runtime.ray_variables(),
        trainable=job.trainable.file.fileno(),
        options=options._asdict(),
        code=code,
    )


def worker_options(job: Job, metrics: Sequence[str]) -> session.Options:
    """`metrics` are those of the objectives."""
    tuning, saving, stop = job.tune_config, job.run_config.checkpoint_config, job.run_config.stop
    assert saving is not None
    named_metrics = [
        *metrics,
        *(stop if isinstance(stop, Mapping) else ()),
        *_as_list(tuning.metric),
        getattr(tuning.scheduler, "_metric", None),
        saving.checkpoint_score_attribute,
    ]
    spec = _runtime.current().spec
    return session.Options(
        experiment_name=os.path.basename(job.path),
        launch_directory=os.getcwd(),
        argv=list(sys.argv),
        is_class=job.trainable.is_class,
        can_save=job.trainable.can_save,
        reuse_actors=bool(tuning.reuse_actors),
        checkpoint_frequency=int(saving.checkpoint_frequency or 0),
        on_session=job.hooks.make_session_hook(named_metrics),
        export_formats=list(job.export_formats),
        chdir_to_trial_dir=tuning.chdir_to_trial_dir
        and os.environ.get("RAY_CHDIR_TO_TRIAL_DIR") != "0",
        in_process=spec.local_mode,
        cluster_resources=_runtime.machine_resources(spec),
        backend=_runtime.backend_settings(spec),
    )


def run_in_process(driver: _engine.Driver, job: Job, options: session.Options) -> None:
    """Runs the trials on this thread, with a turn of the driver wherever a worker would wait.

    What a turn raises stops the running trial, and is raised here once that has unwound.
    """
    errors: list[BaseException] = []

    def step_outside_trial() -> bool:
        trial, session.current = session.current, None
        try:
            with _working_in(options.launch_directory):
                return driver.step()
        except BaseException as error:
            errors.append(error)
            return False
        finally:
            session.current = trial

    try:
        with _working_in(options.launch_directory), _exporting(_variables(job)):
            runner = trial_loop.make_runner(job.trainable.trainable, options)
            worker = _engine.Worker(driver.executor, step_outside_trial)
            trial_loop.run_trials(worker, runner, options)
    finally:
        driver.close()
    if errors:
        raise errors.pop()


@contextlib.contextmanager
def _working_in(directory: str) -> Iterator[None]:
    previous = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
    try:
        os.chdir(directory)
        yield
    finally:
        os.chdir(previous)
        os.close(previous)


@contextlib.contextmanager
def _exporting(variables: Mapping[str, str]) -> Iterator[None]:
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(previous)


def _variables(job: Job) -> dict[str, str]:
    own = (job.run_config.worker_runtime_env or {}).get("env_vars") or {}
    given = _runtime.current().env_vars | own | job.credentials
    return {"TUNE_ORIG_WORKING_DIR": os.getcwd(), **given}


def _python_command(code: str) -> list[str]:
    flags = ["-O"] * sys.flags.optimize + [f"-W{option}" for option in sys.warnoptions]
    flags += ["-B"] * sys.dont_write_bytecode + ["-s"] * sys.flags.no_user_site
    flags += ["-Xutf8"] * sys.flags.utf8_mode
    return [sys.executable, *flags, "-c", code]


def _search_path() -> list[str]:
    entries = [*_runtime.current().import_paths, *sys.path, os.path.dirname(_PACKAGE)]
    return list(dict.fromkeys(map(_make_absolute, entries)))


def _make_absolute(entry: str | os.PathLike[str]) -> str:
    # An editable install puts a name on the path that is no folder, for its import hook.
    is_hook = os.fspath(entry).endswith("__path_hook__")
    return os.fspath(entry) if is_hook else os.path.abspath(entry)


def _name_log_files(log_to_file: Any) -> tuple[str, str]:
    if log_to_file is True:
        return "stdout", "stderr"
    if not log_to_file:
        return "output.log", "output.log"
    names = log_to_file if isinstance(log_to_file, (list, tuple)) else [log_to_file] * 2
    if len(names) != 2 or not all(isinstance(name, (str, os.PathLike)) and name for name in names):
        raise ValueError(
            f"log_to_file must be a bool, a file name or a pair of them, not {log_to_file!r}."
        )
    return os.fspath(names[0]), os.fspath(names[1])
