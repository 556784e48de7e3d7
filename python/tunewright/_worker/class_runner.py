"""Runs class trainables, through their public train, save, restore and stop."""

from __future__ import annotations

import traceback
import warnings
from collections.abc import Mapping
from typing import Any

from tunewright._engine import Order
from tunewright._objects import accepts
from tunewright._worker.session import Session
from tunewright.tune.trainable import _files
from tunewright.tune.trainable.trainable import Trainable, as_result


class ClassRunner:
    """Holds the instance, which with `reuse_actors` may serve several trials."""

    def __init__(self, cls: Any) -> None:
        self._class = cls
        self._is_own = issubclass(cls, Trainable)
        self._can_reset = hasattr(cls, "reset") and (
            getattr(cls, "reset_config", Trainable.reset_config) is not Trainable.reset_config
        )
        self._can_load = not self._is_own or any(
            getattr(cls, hook) is not getattr(Trainable, hook)
            for hook in ("load_checkpoint", "restore")
        )
        self._config_by_name = accepts(cls.__init__, None, config=None)
        # An override of Trainable.save may pick its own directory, so pass one only if required.
        self._save_takes_directory = (
            not accepts(cls.save, None) if self._is_own else accepts(cls.save, None, "")
        )
        self._instance: Any = None

    def run(self, session: Session) -> None:
        try:
            self._train(session)
        except BaseException:
            session.is_stopping = True
            try:
                self.retire()
            except Exception:
                traceback.print_exc()
            raise
        if not (session.options.reuse_actors and self._can_reset):
            self.retire()

    def retire(self) -> None:
        instance, self._instance = self._instance, None
        if instance is not None:
            instance.stop()

    def _train(self, session: Session) -> None:
        order = Order.SWITCH
        while order is not Order.STOP and order is not Order.FINAL_STOP:
            if order is Order.SAVE:
                saved = self._save(session) if session.options.can_save else None
                order = session.worker.answer_save(saved)
                continue
            if order is Order.SWITCH:
                self._configure(session)
                self._restore(session)
                session.instance = self._instance
            order = self._step(session)
        session.is_stopping = True
        formats = session.options.export_formats
        if order is Order.FINAL_STOP and formats:
            self._instance.export_model(formats, session.worker.directory)

    def _configure(self, session: Session) -> None:
        config = session.load_config()
        if self._instance is not None and self._can_reset and self._reset(session, config):
            return
        self.retire()
        arguments, keywords = ((), {"config": config}) if self._config_by_name else ((config,), {})
        if self._is_own:
            # Set the identity before __init__, because setup() may read it.
            instance = self._class.__new__(self._class)
            instance._identity = session.identity()
            instance.__init__(*arguments, **keywords)
            self._instance = instance
        else:
            self._instance = self._class(*arguments, **keywords)

    def _reset(self, session: Session, config: dict[str, Any]) -> bool:
        if not self._is_own:
            return bool(self._instance.reset(config))
        previous, self._instance._identity = self._instance._identity, session.identity()
        if self._instance.reset(config):
            return True
        self._instance._identity = previous
        return False

    def _restore(self, session: Session) -> None:
        worker, instance = session.worker, self._instance
        if worker.restore_path is not None:
            if self._is_own:
                instance._set_counters(worker.counters)
            if self._can_load:
                instance.restore(worker.restore_path)
            else:
                warnings.warn(
                    f"{self._class.__name__} has no load_checkpoint(), so only its counters are "
                    "restored",
                    stacklevel=1,
                )
        worker.resume_from(instance._get_counters() if self._is_own else worker.counters)

    def _step(self, session: Session) -> Order:
        result = as_result(self._instance.train(), "train")
        # The engine knows the config, and adds it wherever results are shown.
        result = {key: value for key, value in result.items() if key != "config"}
        is_due = result.get("should_checkpoint") or _is_checkpoint_due(session, result)
        if is_due and session.keeps_checkpoints:
            return session.worker.report_saved(result, self._save(session))
        return session.worker.report(result, None)

    def _save(self, session: Session) -> str:
        instance = self._instance
        session.saving_to = staging = session.worker.open_staging()
        if self._is_own:
            instance._requested_save = (staging, session.checkpoint_layout)
        saved = instance.save(staging) if self._save_takes_directory else instance.save()
        if self._is_own:
            instance._requested_save = None
        session.saving_to = None
        return staging if saved is None else _files.path_of(saved)


def _is_checkpoint_due(session: Session, result: Mapping[str, Any]) -> bool:
    frequency = session.options.checkpoint_frequency
    if not frequency:
        return False
    return bool(result.get("training_iteration", session.worker.counters[0] + 1) % frequency == 0)
