"""Makes the executor that runs a job's trials."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tunewright import _cluster, _engine, _runtime
from tunewright._driver.trainable import PreparedTrainable
from tunewright._worker import loading, session, trial_loop
from tunewright.tune.execution.placement_groups import parse_resources

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_BOOTSTRAP = (
    "__import__('sys').path[:] = __import__('sys').argv[1:]; "
    "__import__('tunewright._worker.server', fromlist=['main']).main()"
)
# A node's interpreter may keep its packages elsewhere.
_NODE_BOOTSTRAP = _BOOTSTRAP.replace("path[:]", "path[:1]")


@dataclass
class ExecutorSettings:
    """How the trials of a run are executed.

    Attributes:
        node: As `_engine.detect_machine` gives it, and optionally with "custom".
        log_to_file: False for output.log, True for stdout and stderr, one name or two.
        objectives: The metrics that `report` refuses unless they are numbers.
        on_session: Called in the worker as each attempt of a trial starts.
    """

    experiment_path: str | os.PathLike[str]
    experiment_name: str
    node: Mapping[str, Any]
    reuse_actors: bool = False
    checkpoint_frequency: int = 0
    export_formats: Sequence[str] = ()
    chdir_to_trial_dir: bool = True
    log_to_file: bool | str | Sequence[str] = False
    echo_output: bool = True
    grace_s: float = 10.0
    env_vars: Mapping[str, str] = field(default_factory=dict)
    extra_sys_path: Sequence[str] = ()
    in_process: bool = False
    objectives: Sequence[str] = ()
    on_session: Callable[[session.Session], None] | None = None
    cluster: dict[str, Any] | None = None
    allows_private_disks: bool = False


def make_executor(prepared: PreparedTrainable, settings: ExecutorSettings) -> _engine.Executor:
    """Starts the first fork server at once. Call `close` on the result when the run is over."""
    if loading.is_loading:
        raise RuntimeError(
            "A module that the trainable needs starts a run while it is imported. "
            'Put that call under `if __name__ == "__main__":`.'
        )
    worker = _engine.WorkerOptions(
        os.path.abspath(settings.experiment_path),
        dict(settings.node),
        list(settings.objectives),
        _make_options(prepared, settings)._asdict(),
    )
    output_file, errors_file = _name_log_files(settings.log_to_file)
    if settings.in_process:
        return _engine.make_in_process_executor(worker)
    expected = prepared.resources or parse_resources(None)
    search_path = _search_path(settings)
    files: dict[str, str] = {}
    if settings.cluster:
        files, sent = _cluster.gather_code(search_path)
        search_path += sent
    options = _engine.LocalOptions(
        worker,
        supervisor=os.path.join(os.path.dirname(_engine.__file__), "tunewright-supervisor"),
        arguments=[*_make_command(settings), *search_path],
        environment={**({} if settings.cluster else os.environ), **_make_variables(settings)},
        trainable=prepared.file.fileno(),
        expected={} if callable(expected) else expected,
        reuses_workers=bool(settings.reuse_actors),
        output_file=output_file,
        errors_file=errors_file,
        echoes_output=bool(settings.echo_output),
        grace_s=float(settings.grace_s),
    )
    if settings.cluster:
        return _engine.make_cluster_executor(
            options, settings.cluster, files, settings.allows_private_disks
        )
    return _engine.make_local_executor(options)


def run_in_process(
    executor: _engine.Executor,
    prepared: PreparedTrainable,
    settings: ExecutorSettings,
    step: Callable[[], bool],
) -> None:
    """Runs the trials of an `in_process` executor on this thread, until `step` returns False.

    What `step` raises stops the running trial, and is raised here once that has unwound.
    """
    options = _make_options(prepared, settings)
    errors: list[BaseException] = []

    def step_outside_trial() -> bool:
        trial, session.current = session.current, None
        try:
            with _working_in(options.launch_directory):
                return bool(step())
        except BaseException as error:
            errors.append(error)
            return False
        finally:
            session.current = trial

    try:
        with _working_in(options.launch_directory), _exporting(_make_variables(settings)):
            runner = trial_loop.make_runner(prepared.trainable, options)
            trial_loop.run_trials(_engine.Worker(executor, step_outside_trial), runner, options)
    finally:
        executor.close()
    if errors:
        raise errors.pop()


@contextlib.contextmanager
def _working_in(directory: str) -> Iterator[None]:
    previous = os.open(".", os.O_PATH)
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


def _make_options(prepared: PreparedTrainable, settings: ExecutorSettings) -> session.Options:
    formats = settings.export_formats or ()
    return session.Options(
        experiment_name=settings.experiment_name,
        launch_directory=os.getcwd(),
        argv=list(sys.argv),
        is_class=prepared.is_class,
        can_save=prepared.can_save,
        reuse_actors=bool(settings.reuse_actors),
        checkpoint_frequency=settings.checkpoint_frequency or 0,
        on_session=settings.on_session,
        export_formats=[formats] if isinstance(formats, str) else list(formats),
        chdir_to_trial_dir=settings.chdir_to_trial_dir
        and os.environ.get("RAY_CHDIR_TO_TRIAL_DIR") != "0",
        in_process=settings.in_process,
        cluster_resources=_runtime.amounts_of(settings.node),
    )


def _make_variables(settings: ExecutorSettings) -> dict[str, str]:
    return {"TUNE_ORIG_WORKING_DIR": os.getcwd(), **settings.env_vars}


def _make_command(settings: ExecutorSettings) -> list[str]:
    flags = ["-O"] * sys.flags.optimize + [f"-W{option}" for option in sys.warnoptions]
    flags += ["-B"] * sys.dont_write_bytecode + ["-s"] * sys.flags.no_user_site
    flags += ["-Xutf8"] * sys.flags.utf8_mode
    return [sys.executable, *flags, "-c", _NODE_BOOTSTRAP if settings.cluster else _BOOTSTRAP]


def _search_path(settings: ExecutorSettings) -> list[str]:
    entries = [*settings.extra_sys_path, *sys.path, os.path.dirname(_PACKAGE)]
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
