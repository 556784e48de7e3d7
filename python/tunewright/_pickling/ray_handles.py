"""Pickles Ray's object references and actor handles so that loading them connects to nothing.

A fork server loads the trainable, and only a trial may join Ray. So they load unregistered, and are
registered with Ray when the process connects. Stored pickles name `load_ref` and `load_actor`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tunewright import _real_ray

# Registrations that wait for a connection, each with the name of its Ray session.
_waiting: list[tuple[str, Callable[[], Any]]] = []
# Ray counts the references to what is registered, so those are kept.
_registered: list[Any] = []


def reduce(value: Any) -> tuple[Any, ...] | None:
    """None for any other object."""
    if type(value).__name__ not in ("ObjectRef", "ActorHandle") or not (ray := _real_ray.loaded()):
        return None
    is_ref = type(value) is ray.ObjectRef
    if not is_ref and not isinstance(value, ray.actor.ActorHandle):
        return None
    worker = ray._private.worker.global_worker
    worker.check_connected()
    worker.get_serialization_context()  # installs Ray's reducers
    reduction = ray.cloudpickle.CloudPickler.dispatch[type(value)](value)
    arguments = (_session_of(ray), *reduction)
    return (load_ref, (value.binary(), *arguments)) if is_ref else (load_actor, arguments)


def load_ref(binary: bytes, session: str, make: Callable[..., Any], arguments: Any) -> Any:
    if _is_connected_to(session):
        return make(*arguments)
    _wait(session, lambda: make(*arguments))
    return _real_ray.load().ObjectRef(binary)


def load_actor(session: str, make: Callable[..., Any], arguments: Any) -> Any:
    if _is_connected_to(session):
        return make(*arguments)
    handle: Any = object.__new__(_unregistered_handle())

    def register() -> Any:
        real = make(*arguments)
        vars(handle).update(vars(real))
        handle.__class__ = type(real)
        return handle, real

    _wait(session, register)
    return handle


def connect_if_needed() -> None:
    """Connects to Ray if handles wait for that. Ray Data uses its references without asking."""
    if _waiting:
        _real_ray.loaded()._private.worker.global_worker.check_connected()


def _session_of(ray: Any) -> str:
    return str(ray._private.worker.global_worker.node.session_name)


def _is_connected_to(session: str) -> bool:
    ray = _real_ray.running()
    return ray is not None and _session_of(ray) == session


def _wait(session: str, register: Callable[[], Any]) -> None:
    hooks = _real_ray.load("ray._private.worker")._post_init_hooks
    if _register_waiting not in hooks:
        hooks.append(_register_waiting)
    _waiting.append((session, register))


def _register_waiting() -> None:
    while _waiting:
        session, register = _waiting.pop()
        if _is_connected_to(session):
            _registered.append(register())


@functools.cache
def _unregistered_handle() -> type:
    ray = _real_ray.load()

    class ActorHandle(ray.actor.ActorHandle):  # type: ignore[name-defined, misc]
        def __getattr__(self, name: str) -> Any:
            if name.startswith("__") and not name.startswith("__ray"):
                raise AttributeError(name)
            ray._private.worker.global_worker.check_connected()
            if type(self) is ActorHandle:
                raise ray.exceptions.RaySystemError(
                    "the actor belongs to a Ray that has ended, or that this process cannot join"
                )
            return getattr(self, name)

        def __repr__(self) -> str:
            return "Actor(not connected)"

        def __del__(self) -> None:
            """Ray has not counted this handle."""

    return ActorHandle
