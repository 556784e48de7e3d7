"""The second name of each of `Trainable`'s hooks, such as `_train` for `step`."""

from __future__ import annotations

import inspect
from typing import Any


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


# Each hook's forwarder is named after the alias that it calls.
_FORWARDERS = {
    "setup": _setup,
    "step": _train,
    "save_checkpoint": _save,
    "load_checkpoint": _restore,
    "cleanup": _stop,
    "log_result": _log_result,
}


def forward_aliases(cls: Any, base: type) -> None:
    """Gives the class each hook that it defines only under its alias."""
    for hook, forwarder in _FORWARDERS.items():
        alias = getattr(cls, forwarder.__name__, None)
        is_given = callable(alias) and alias is not getattr(base, forwarder.__name__, None)
        if is_given and getattr(cls, hook) is getattr(base, hook):
            setattr(cls, hook, forwarder)
            cls._uses_hook_aliases = True
