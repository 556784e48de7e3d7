"""Loggers that are built once for each trial.

The built-in loggers use the engine's formatting. In a run the engine also writes their files,
unless the logger is subclassed.
"""

from __future__ import annotations

import csv
import os
import time
from collections.abc import Iterable
from typing import Any

from tunewright import _engine
from tunewright._objects import accepts
from tunewright.tune.experiment.trial import Trial


class Logger:
    """Logs one trial. Override `on_result`, and `_init` to set up."""

    # The log files that this class writes, which the engine then does not.
    _log_files: tuple[str, ...] = ()

    def __init__(self, config: dict[str, Any], logdir: str, trial: Trial | None = None) -> None:
        self.config = config
        self.logdir = logdir
        self.trial = trial
        self._init()

    def _init(self) -> None:
        """Called by the constructor, once `config`, `logdir` and `trial` are set."""

    def on_result(self, result: dict[str, Any]) -> None:
        """Called with each result."""
        raise NotImplementedError(f"{type(self).__name__} must define on_result().")

    def update_config(self, config: dict[str, Any]) -> None:
        """A scheduler has changed the config."""

    def flush(self) -> None:
        """Called at each checkpoint, and before `close`."""

    def close(self) -> None:
        """The trial has ended."""


class NoopLogger(Logger):
    """Logs nothing."""

    def on_result(self, result: dict[str, Any]) -> None:
        """Does nothing."""


class JsonLogger(Logger):
    """Writes `params.json` and `result.json`."""

    _log_files = ("json",)

    def _init(self) -> None:
        JsonLogger.update_config(self, self.config)
        _write(self, "result.json", b"")

    def on_result(self, result: dict[str, Any]) -> None:
        _write(self, "result.json", _engine.json_line(result))

    def update_config(self, config: dict[str, Any]) -> None:
        self.config = config
        _replace(self, "params.json", _engine.params_json(config))


class CSVLogger(Logger):
    """Writes `progress.csv`. A new key widens the header, at the latest in `flush` or `close`."""

    _log_files = ("csv",)
    _name = "progress.csv"
    _log: _engine.CsvLog | None = None

    def on_result(self, result: dict[str, Any]) -> None:
        if self._log is None:
            written = self._written()
            header = next(csv.reader(written.decode().splitlines(keepends=True)), [])
            self._log = _engine.CsvLog(header, len(written))
        self._log.add({key: result[key] for key in result if key != "config"})
        self._update_file(widen_now=False)

    def flush(self) -> None:
        self._update_file(widen_now=True)

    def close(self) -> None:
        self._update_file(widen_now=True)

    def _update_file(self, widen_now: bool) -> None:
        if self._log is not None and (change := self._log.take_change(widen_now, self._written)):
            data, is_appended = change
            (_write if is_appended else _replace)(self, self._name, data)

    def _written(self) -> bytes:
        try:
            with open(os.path.join(self.logdir, self._name), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return b""


class TBXLogger(Logger):
    """Writes a TensorBoard event file."""

    _log_files = ("tensorboard",)
    _name = ""

    def on_result(self, result: dict[str, Any]) -> None:
        if not self._name:
            self._name = f"events.out.tfevents.{int(time.time())}.{os.uname().nodename}"
            _write(self, self._name, _engine.events_header(time.time()))
        _write(self, self._name, _engine.result_events(result, time.time()))

    def close(self) -> None:
        if self._name and self.trial is not None and self.trial.evaluated_params:
            succeeded = self.trial.status != self.trial.ERROR
            events = _engine.hparams_events(self.trial.evaluated_params, succeeded, time.time())
            _write(self, self._name, events)


DEFAULT_LOGGERS: tuple[type[Logger], ...] = (JsonLogger, CSVLogger, TBXLogger)


class UnifiedLogger(Logger):
    """Several loggers as one; by default `DEFAULT_LOGGERS`."""

    _log_files = ("json", "csv", "tensorboard")

    def __init__(
        self,
        config: dict[str, Any],
        logdir: str,
        trial: Trial | None = None,
        loggers: Iterable[type[Logger]] | None = None,
    ) -> None:
        os.makedirs(logdir, exist_ok=True)
        classes = DEFAULT_LOGGERS if loggers is None else loggers
        self._loggers = [_build(cls, config, logdir, trial) for cls in classes]
        super().__init__(config, logdir, trial)

    def on_result(self, result: dict[str, Any]) -> None:
        for logger in self._loggers:
            logger.on_result(result)

    def update_config(self, config: dict[str, Any]) -> None:
        self.config = config
        for logger in self._loggers:
            logger.update_config(config)

    def flush(self) -> None:
        for logger in self._loggers:
            logger.flush()

    def close(self) -> None:
        for logger in self._loggers:
            logger.close()


def _build(cls: Any, config: dict[str, Any], logdir: str, trial: Trial | None) -> Logger:
    """Builds a logger. The oldest subclasses take no `trial` argument."""
    takes_trial = accepts(cls, config, logdir, trial)
    logger: Logger = cls(config, logdir, trial) if takes_trial else cls(config, logdir)
    return logger


def _write(logger: Logger, name: str, data: bytes, mode: str = "ab") -> None:
    os.makedirs(logger.logdir, exist_ok=True)  # a trainable may have removed it
    with open(os.path.join(logger.logdir, name), mode) as file:
        file.write(data)


def _replace(logger: Logger, name: str, data: bytes) -> None:
    _write(logger, f".{name}.draft", data, "wb")
    os.replace(os.path.join(logger.logdir, f".{name}.draft"), os.path.join(logger.logdir, name))
