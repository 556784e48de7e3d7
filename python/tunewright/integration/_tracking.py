"""What the integrations of all experiment trackers share."""

from __future__ import annotations

import copy
import functools
import importlib.util
import logging
import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar, cast

from tunewright._objects import plain_scalar
from tunewright._worker import session
from tunewright.integration._relay import Relay, Sink
from tunewright.tune._session import get_context
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.logger import LoggerCallback

_Function = TypeVar("_Function", bound=Callable[..., Any])

logger = logging.getLogger("tunewright")

DEFAULT_TIMEOUT_S = 120.0
_INTERRUPTED_TIMEOUT_S = 10.0


class TrackerCallback(LoggerCallback):
    """Hands trials to a sink in the tracker's own process. Its `_secret` is never pickled."""

    _package: ClassVar[str]
    _relay: Relay | None = None
    _secret: str | None = None

    def __init__(self, secret: str | None, upload_timeout: float) -> None:
        if not upload_timeout >= 0:
            raise ValueError(f"upload_timeout must be at least 0 seconds, got {upload_timeout!r}")
        self._secret = secret
        self.upload_timeout = upload_timeout

    def _describe_process(
        self,
    ) -> tuple[Callable[[Callable[[str], None]], Sink], Mapping[str, str | None], Sequence[str]]:
        """The arguments `make_sink`, `variables` and `secrets` of the `Relay`."""
        raise NotImplementedError

    def setup(self, *args: Any, **info: Any) -> None:
        if importlib.util.find_spec(self._package) is None:
            raise ImportError(f"{type(self).__name__} needs a package: pip install {self._package}")

    def on_experiment_end(self, trials: list[Trial], **info: Any) -> None:
        relay, self._relay = self._relay, None
        if relay is not None:
            self._abandon.detach()
            is_interrupted = not all(trial.is_finished() for trial in trials)
            limit = _INTERRUPTED_TIMEOUT_S if is_interrupted else self.upload_timeout
            relay.close(min(limit, self.upload_timeout), waits_while_working=not is_interrupted)

    def _send(self, trial: Trial, method: str, *arguments: Any) -> None:
        try:
            relay = self._relay or self._start_relay(trial.local_dir)
            relay.send(method, trial.trial_id, *arguments, is_droppable=method == "log")
        except Exception as error:
            logger.warning("%s: %s is not logged: %s", self._package, trial, error)

    def _start_relay(self, experiment_path: str) -> Relay:
        log_path = os.path.join(experiment_path, f"{self._package}.log")
        self._relay = relay = Relay(self._package, *self._describe_process(), log_path)
        # Closes the relay if the run ends with an exception, without on_experiment_end.
        limit = min(_INTERRUPTED_TIMEOUT_S, self.upload_timeout)
        self._abandon = weakref.finalize(self, relay.close, limit)
        return relay

    def __getstate__(self) -> dict[str, Any]:
        private = ("_relay", "_abandon", "_secret")
        return {name: value for name, value in vars(self).items() if name not in private}

    def __deepcopy__(self, memo: dict[int, Any]) -> TrackerCallback:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(copy.deepcopy(self.__getstate__(), memo), _secret=self._secret)
        return duplicate


def flat_items(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from flat_items(value, f"{prefix}{key}/")
        else:
            yield f"{prefix}{key}", plain_scalar(value)


def as_data(value: Any) -> Any:
    """A config value that loads anywhere: objects become their text."""
    value = plain_scalar(value)
    if isinstance(value, Mapping):
        return {str(key): as_data(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_data(item) for item in value]
    return value if type(value) in (bool, int, float, type(None)) else str(value)


def section_of(config: Mapping[str, Any] | None, name: str) -> dict[str, Any]:
    """The tracker's options in a config."""
    section = (config or {}).get(name)
    return dict(section) if isinstance(section, Mapping) else {}


def without_section(config: Mapping[str, Any] | None, name: str) -> dict[str, Any]:
    return {key: value for key, value in (config or {}).items() if key != name}


def is_secondary_worker() -> bool:
    """Whether this process is one of a trial's workers, but not the first."""
    return get_context().get_world_rank() > 0


def at_trial_end(action: Callable[[bool], None]) -> None:
    """Calls `action(failed)` when the trial ends. Outside a trial it does nothing."""
    if session.current is not None:
        session.current.closers.append(action)


def prefixed_with(begin: Callable[[dict[str, Any]], object], function: _Function) -> _Function:
    """A function trainable that first calls `begin` with its config."""

    @functools.wraps(function)
    def trainable(config: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        begin(config)
        return function(config, *args, **kwargs)

    return cast(_Function, trainable)


class TrackerMixin:
    """Begins a tracker's run for each trial that a `Trainable` serves. List it before that base."""

    def __init__(self, config: dict[str, Any] | None = None, *args: Any, **kwargs: Any) -> None:
        self._begin_tracking(config or {})
        super().__init__(config, *args, **kwargs)  # type: ignore[call-arg]

    def _begin_tracking(self, config: dict[str, Any]) -> None:
        raise NotImplementedError

    def reset(self, new_config: dict[str, Any], *args: Any, **kwargs: Any) -> bool:
        is_reset: bool = super().reset(new_config, *args, **kwargs)  # type: ignore[misc]
        if is_reset:
            self._begin_tracking(new_config)
        return is_reset
