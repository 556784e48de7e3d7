"""The state of the trial that this process is running."""

from __future__ import annotations

import _thread
import os
import pickle
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tunewright import _engine, _mappings, _objects, _pickling
from tunewright._checkpoint import Checkpoint, Layout
from tunewright._pickling import ray_handles
from tunewright.tune.execution._identity import Identity

# Tells the processes that a trial spawns where its params.pkl is, if that holds objects.
CONFIG_VARIABLE = "TUNEWRIGHT_CONFIG_FILE"

_CONTINUE = _engine.Order.CONTINUE


class Options(NamedTuple):
    """What the driver tells every worker of a run."""

    experiment_name: str
    launch_directory: str
    argv: list[str]
    is_class: bool
    can_save: bool
    reuse_actors: bool
    checkpoint_frequency: int
    on_session: Callable[[Session], None] | None  # called as each attempt of a trial starts
    export_formats: list[str]
    chdir_to_trial_dir: bool
    in_process: bool
    cluster_resources: dict[str, float]
    backend: dict[str, Any]  # for a run that a trial starts: see `_runtime.backend_settings`


class Session:
    """One attempt of a trial."""

    # Set once the trainable has been told to end, so that a signal does not break its clean-up.
    is_stopping = False
    # Where a class is writing a checkpoint, while it is.
    saving_to: str | None = None
    # A class trainable's instance.
    instance: Any = None
    # Called if a function returns without having been stopped.
    on_return: Callable[[], None] | None = None
    # Called when the trainable reports by keyword.
    on_keyword_report: Callable[[], None] | None = None
    # In a trainer's worker, the `TrainWorker` that joins the reports of all workers.
    train_worker: Any = None
    # What a class's checkpoints hold besides its own files.
    checkpoint_layout: Layout = "plain"

    def __init__(self, worker: _engine.Worker, options: Options) -> None:
        self.worker = worker
        self.options = options
        self.pid = os.getpid()
        self.thread = _thread.get_ident()
        self.group = worker.group
        self.keeps_checkpoints = self.group is None or self.group.rank == 0
        # Called with whether the attempt failed, once the trainable has ended in any way.
        self.closers: list[Callable[[bool], None]] = []
        # Reentrant, since a signal handler may report.
        self._lock = _thread.RLock()
        if options.on_session is not None:
            options.on_session(self)

    def identity(self) -> Identity:
        worker = self.worker
        return Identity(
            worker.trial_id,
            worker.trial_name,
            worker.directory,
            worker.resources,
            worker.trial_seed,
        )

    def load_config(self) -> dict[str, Any]:
        """A new copy of the config, which is also written to params.pkl."""
        path = self.worker.directory + "/params.pkl"

        # params.pkl refers to the objects' pickles, so writing it loads none of them.
        def refer(payload: bytes, file: str) -> _pickling.Call:
            if not self.options.in_process:
                os.environ[CONFIG_VARIABLE] = path
            return _pickling.Call(_objects.load, payload, file)

        def regroup(group: dict[Any, Any]) -> _pickling.Call:
            return _pickling.Call(_mappings.from_group, group)

        pickled = pickle.dumps(self.worker.config_by_reference(refer, regroup))
        with open(path, "wb", buffering=0) as file:
            while pickled:
                pickled = pickled[file.write(pickled) :]
        config: dict[str, Any] = self.worker.load_config()
        if not self.options.in_process:
            ray_handles.connect_if_needed()
        return config

    def report(
        self, metrics: Mapping[str, Any], checkpoint: Checkpoint | None = None, name: str = ""
    ) -> None:
        if self.options.is_class:
            raise RuntimeError(
                "A class trainable reports by returning from step(), not by report()."
            )
        if os.getpid() != self.pid:
            raise RuntimeError("report() must be called by the trial's process, not by a child.")
        source, move = None, False
        if checkpoint is not None and self.keeps_checkpoints:
            source, move = checkpoint._existing_path(), checkpoint._moves_on_report
        with self._lock:
            if (
                not self.is_stopping
                and self.worker.report(metrics, source, move, name) is _CONTINUE
            ):
                return
            self.is_stopping = True
        raise SystemExit(0)

    def send_notices(self) -> None:
        with self._lock:
            while _notices:
                self.worker.send_notice(_notices.pop(0))

    def close(self) -> None:
        """Waits for any report in progress on another thread, and refuses later ones."""
        with self._lock:
            self.is_stopping = True

    def latest_checkpoint(self) -> Checkpoint | None:
        with self._lock:
            path = self.worker.find_latest_checkpoint() or self.worker.restore_path
        return Checkpoint(path) if path else None


def notify(text: str) -> None:
    """Has the driver show a warning, once for the run. Any thread or process may call this."""
    if is_spawned_child or (current is not None and current.pid != os.getpid()):
        print(text, file=sys.stderr)  # a trial's child has no channel to the driver
        return
    _notices.append(text)
    # Only the trial's own thread may use the channel at any time.
    if current is not None and current.thread == _thread.get_ident():
        current.send_notices()


current: Session | None = None
is_spawned_child = False
_notices: list[str] = []
