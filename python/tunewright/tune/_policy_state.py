"""The state of users' own schedulers and stoppers, which an experiment keeps as a pickle."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping
from typing import Any, Protocol

from tunewright import _pickling
from tunewright.tune.experiment.trial import Trial


class RunView(Protocol):
    """The view of the run that Python hooks get from the driver."""

    @property
    def search_alg(self) -> Any: ...
    @property
    def experiment_path(self) -> str: ...
    def trial(self, number: int) -> Trial: ...
    def trials(self) -> list[Trial]: ...
    def live_trials(self) -> list[Trial]: ...
    def number_of(self, trial_id: str) -> int | None: ...
    def has_resources(self, resources: dict[str, Any]) -> bool: ...
    def total_resources(self) -> dict[str, float]: ...
    def largest_node(self) -> dict[str, float]: ...


def state_of(policy: Any) -> Any:
    """What pickling the object would keep."""
    return policy.__getstate__() if hasattr(policy, "__getstate__") else vars(policy)


def adopt_state(policy: Any, state: Any) -> None:
    """Loads the state in place, because the user holds a reference to the object."""
    if state is not None and hasattr(policy, "__setstate__"):
        policy.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    for name, value in {**(attributes or {}), **(slots or {})}.items():
        object.__setattr__(policy, name, value)


class PolicyState:
    """Saves and loads one object. Trials, and the run's `fixtures`, are kept by reference."""

    def __init__(self, policy: Any, host: RunView, fixtures: Mapping[str, object]) -> None:
        self._policy = policy
        self._host = host
        self._fixtures = {**fixtures, "self": policy}
        self._has_warned = False

    def save(self) -> bytes | None:
        """None if the state cannot be pickled; a resume then repeats every call instead."""
        import cloudpickle

        stream = io.BytesIO()
        pickler = type("Pickler", (cloudpickle.Pickler,), {"persistent_id": self._reference})
        try:
            pickler(stream).dump((self._kind(), state_of(self._policy)))
        except Exception as error:
            if not self._has_warned:
                self._has_warned = True
                warnings.warn(
                    f"the state of {self._kind()} cannot be pickled ({error}), so a resume will "
                    "repeat all calls to it",
                    stacklevel=1,
                )
            return None
        return stream.getvalue()

    def load(self, saved: bytes) -> bool:
        """False if the state is of another class or can no longer be read."""
        unpickler = type("Unpickler", (_pickling.Unpickler,), {"persistent_load": self._referent})
        try:
            kind, state = unpickler(io.BytesIO(saved)).load()
        except Exception:
            return False
        if kind != self._kind():
            return False
        adopt_state(self._policy, state)
        return True

    def _kind(self) -> str:
        return type(self._policy).__qualname__

    def _reference(self, value: object) -> int | str | None:
        if isinstance(value, Trial):
            return value._number
        if value is not None:
            for name, fixture in self._fixtures.items():
                if value is fixture:
                    return name
        return None

    def _referent(self, reference: int | str) -> object:
        return (
            self._host.trial(reference) if isinstance(reference, int) else self._fixtures[reference]
        )
