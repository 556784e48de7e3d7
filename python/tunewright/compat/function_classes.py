"""Function trainables in the shape of a class."""

from __future__ import annotations

import contextlib
import copy
import inspect
import os
import queue
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from tunewright._checkpoint import COUNTERS_SUFFIX, MARKER_FILE, Checkpoint
from tunewright._lazy import added_members
from tunewright._worker import function_runner, session
from tunewright.compat.functions import adapt_function
from tunewright.tune._keywords import also_named
from tunewright.tune.execution._identity import Identity
from tunewright.tune.trainable._files import path_of
from tunewright.tune.trainable.trainable import Trainable
from tunewright.tune.trainable.util import _RESOURCES, _name_of


@added_members("execute")
class FunctionTrainable(Trainable):
    """Override `_trainable_func`: it is the function, or takes no argument and returns it.

    In a run, this is a function trial like any other. Outside a run, each `train` runs the function
    up to its next report, and `save` gives its latest checkpoint.
    """

    _stepping: _SteppingSession | None = None
    _latest: _KeptCheckpoint | None = None

    def _trainable_func(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _trainable_func().")

    def step(self) -> dict[str, Any]:
        if self._stepping is None:
            self._stepping = _SteppingSession(self)
        return self._stepping.advance()

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        if self._latest is not None:
            self._latest.to_directory(checkpoint_dir)

    @also_named(checkpoint_result="checkpoint")
    def load_checkpoint(self, checkpoint: Any) -> None:
        """The next `train` calls the function anew, with this checkpoint."""
        if self._stepping is not None:
            self._stepping.stop()
        self._stepping = None
        if isinstance(checkpoint, Mapping):
            self._latest = _KeptCheckpoint(Checkpoint.from_dict(checkpoint))
        else:
            saved = Checkpoint(path_of(checkpoint))
            is_empty = set(os.listdir(saved.path)) <= {COUNTERS_SUFFIX, MARKER_FILE}
            self._latest = None if is_empty else _KeptCheckpoint(saved)

    def stop(self) -> None:
        if self._stepping is not None:
            self._stepping.stop()
        super().stop()

    def _as_function(self) -> Callable[..., Any]:
        is_factory = not inspect.signature(self._trainable_func).parameters
        return adapt_function(self._trainable_func() if is_factory else self._trainable_func)


FunctionRunner = FunctionTrainable


def wrap_function(train_func: Callable[..., Any], name: str | None = None) -> type:
    """A `FunctionTrainable` class that runs this function."""
    request = getattr(train_func, _RESOURCES, None)
    members = {
        "_trainable_func": lambda self: train_func,
        _RESOURCES: staticmethod(request) if callable(request) else request,
    }
    return type(name or _name_of(train_func), (FunctionTrainable,), members)


class ClassAsFunction:
    """The function trial of a `FunctionTrainable` class."""

    def __init__(self, cls: type[FunctionTrainable]) -> None:
        self._class = cls
        self.__name__ = cls.__name__
        request = getattr(cls, _RESOURCES, None)
        has_hook = inspect.getattr_static(cls, "default_resource_request") is not (
            inspect.getattr_static(Trainable, "default_resource_request")
        )
        vars(self)[_RESOURCES] = request or (cls.default_resource_request if has_hook else None)

    def __call__(self, config: dict[str, Any]) -> None:
        assert session.current is not None
        instance: Any = self._class.__new__(self._class)
        instance._identity = session.current.identity()
        instance.__init__(config)
        try:
            function_runner.call(instance._as_function(), copy.deepcopy(config), session.current)
        finally:
            instance.stop()


class _KeptCheckpoint(Checkpoint):
    """A copy that lasts as long as this object, since the function may delete the original."""

    def __init__(self, original: Checkpoint) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="checkpoint_")
        super().__init__(original.to_directory(self._folder.name))

    def __del__(self) -> None:
        self._folder.cleanup()


class _SteppingSession:
    """A session that runs the function on a thread, pausing it at each report."""

    on_keyword_report = None
    train_worker = None

    def __init__(self, trainable: FunctionTrainable) -> None:
        self.options = SimpleNamespace(is_class=True, experiment_name="default")
        self._restored = restored = trainable._latest
        self.worker = SimpleNamespace(
            restore_path=restored and restored.path, counters=trainable._get_counters(), gpus=[]
        )
        self._trainable = trainable
        self._outcomes: queue.SimpleQueue[Mapping[str, Any] | BaseException] = queue.SimpleQueue()
        self._continue_flags: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._last: dict[str, Any] = {}
        self._has_ended = False
        threading.Thread(target=self._run, daemon=True).start()

    def advance(self) -> dict[str, Any]:
        outcome = self._resume(should_continue=True)
        if isinstance(outcome, SystemExit):
            return {**self._last, "done": True}
        if isinstance(outcome, BaseException):
            raise outcome
        self._last = dict(outcome)
        return self._last

    def stop(self) -> None:
        while not self._has_ended:
            self._resume(should_continue=False)

    def identity(self) -> Identity:
        own = self._trainable
        seed = own._identity.seed if own._identity else None
        return Identity(own.trial_id, own.trial_name, own.logdir, {"cpu": 1}, seed)

    def latest_checkpoint(self) -> Checkpoint | None:
        return self._trainable._latest

    @contextlib.contextmanager
    def saving(self) -> Iterator[str]:
        """For `tune.checkpoint_dir`."""
        with tempfile.TemporaryDirectory() as directory:
            yield directory
            self._trainable._latest = _KeptCheckpoint(Checkpoint(directory))

    def report(self, metrics: Mapping[str, Any], checkpoint: Checkpoint | None = None) -> None:
        if checkpoint is not None:
            self._trainable._latest = _KeptCheckpoint(checkpoint)
        self._outcomes.put(metrics)
        self._wait()

    def _resume(self, *, should_continue: bool) -> Mapping[str, Any] | BaseException:
        if self._has_ended:
            return SystemExit()
        stand_in: Any = self
        outer, session.current = session.current, stand_in
        try:
            self._continue_flags.put(should_continue)
            outcome = self._outcomes.get()
        finally:
            session.current = outer
        self._has_ended = isinstance(outcome, BaseException)
        return outcome

    def _wait(self) -> None:
        if not self._continue_flags.get():
            raise SystemExit(0)

    def _run(self) -> None:
        stand_in: Any = self
        try:
            self._wait()
            config = copy.deepcopy(self._trainable.config)
            function_runner.call(self._trainable._as_function(), config, stand_in)
        except BaseException as error:
            self._outcomes.put(error)
        else:
            self._outcomes.put(SystemExit())
