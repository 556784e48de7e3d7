"""Tells trials how to join the driver's Ray, which may not have been started yet.

A link is JSON: arguments for Ray's `init`, or the name of a socket at which a trial asks for them.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import shutil
import socket
import struct
import tempfile
import threading
from collections.abc import Callable
from typing import Any

from tunewright import _engine, _real_ray

# Ray reads these when it connects, and may have set them when it started.
_AUTHENTICATION = ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH")
_PEER = struct.Struct("3i")  # process, user and group

# By process id, since a fork has no listening thread.
_socket_names: dict[int, str] = {}


def link_on_this_machine(ray: Any, start: Callable[[], Any]) -> str:
    """`ray` is Ray if it runs. Otherwise `start` is called when the first trial needs it."""
    if ray is not None:
        return json.dumps(_describe(ray))
    if os.getpid() not in _socket_names:
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(_socket_names.setdefault(os.getpid(), _new_address()))
        listener.listen(socket.SOMAXCONN)
        # Ray's processes end with the thread that started them, so this one never ends.
        threading.Thread(target=_serve, args=(listener, start), daemon=True).start()
    return json.dumps({"socket": _socket_names[os.getpid()]})


def link_for_nodes(ray: Any, namespace: str) -> str:
    """It has no address: a trial joins the cluster through its own node."""
    return json.dumps({"namespace": namespace} if ray is None else _describe_job(ray))


def follow(link: str) -> dict[str, Any]:
    """The arguments for Ray's `init`."""
    options: dict[str, Any] = json.loads(link)
    if "socket" in options:
        with socket.socket(socket.AF_UNIX) as stream:
            stream.connect(options["socket"])
            with stream.makefile("rb") as file:
                options = json.load(file)
    if "error" in options:
        raise ConnectionError(f"the driver could not start Ray: {options['error']}")
    os.environ.update(options.pop("variables", {}))
    return options


def _new_address() -> str:
    if _engine.OS_LAYER == "linux":
        return f"\0tunewright-ray-{os.urandom(12).hex()}"
    folder = tempfile.mkdtemp(prefix="tunewright-ray-", dir="/tmp")  # an address must be short
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return f"{folder}/socket"


def _is_own_user(stream: socket.socket) -> bool:
    if _engine.OS_LAYER != "linux":
        return True  # nobody else may enter the socket's folder
    peer = stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size)
    return bool(_PEER.unpack(peer)[1] == os.geteuid())


def _serve(listener: socket.socket, start: Callable[[], Any]) -> None:
    while True:
        with contextlib.suppress(OSError), listener.accept()[0] as stream:
            if _is_own_user(stream):
                stream.sendall(json.dumps(_start_and_describe(start)).encode())


def _start_and_describe(start: Callable[[], Any]) -> dict[str, Any]:
    try:
        start()
        return _describe(_real_ray.loaded())
    except Exception as error:
        return {"error": repr(error)}


def _describe(ray: Any) -> dict[str, Any]:
    return _describe_job(ray) | {
        "address": ray.get_runtime_context().gcs_address,
        "variables": {name: os.environ[name] for name in _AUTHENTICATION if name in os.environ},
    }


def _describe_job(ray: Any) -> dict[str, Any]:
    context = ray.get_runtime_context()
    environment = dict(context.runtime_env)
    # Only the hook's name. The hook itself is among the variables.
    environment.pop("worker_process_setup_hook", None)
    return {"namespace": context.namespace, "runtime_env": environment}
