"""Classes whose hooks have their old names, and the old layout of their checkpoints."""

from __future__ import annotations

import inspect
import os
from typing import Any

from tunewright._checkpoint import DICT_FILE
from tunewright.compat.old_worker import CHECKPOINT_MARK, touch


def _setup(self: Any, config: dict[str, Any], **parameters: Any) -> None:
    if inspect.signature(self._setup).parameters:
        self._setup(config, **parameters)
    else:
        self._setup()


def _train(self: Any) -> Any:
    return self._train()


def _save(self: Any, checkpoint_dir: str) -> Any:
    return self._save(checkpoint_dir)


def _restore(self: Any, checkpoint: Any) -> None:
    self._restore(checkpoint)


def _stop(self: Any) -> None:
    self._stop()


def _log_result(self: Any, result: dict[str, Any]) -> None:
    self._log_result(result)


# Today's hooks, each with a method that calls the old hook of the method's own name.
_FORWARDERS = {
    "setup": _setup,
    "step": _train,
    "save_checkpoint": _save,
    "load_checkpoint": _restore,
    "cleanup": _stop,
    "log_result": _log_result,
}


def forward_old_hooks(cls: Any, base: type) -> None:
    """Gives the class each of today's hooks that it has only under the old name."""
    for hook, forwarder in _FORWARDERS.items():
        old = getattr(cls, forwarder.__name__, None)
        is_given = callable(old) and old is not getattr(base, forwarder.__name__, None)
        if is_given and getattr(cls, hook) is getattr(base, hook):
            setattr(cls, hook, forwarder)
            cls._has_old_hooks = True


def use_old_layout(directory: str, entry: str, is_dict: bool) -> str:
    """Rearranges a new checkpoint, and returns the path to load from."""
    touch(os.path.join(directory, CHECKPOINT_MARK))
    if is_dict:
        entry = os.path.join(directory, "checkpoint")
        os.replace(os.path.join(directory, DICT_FILE), entry)
    return entry
