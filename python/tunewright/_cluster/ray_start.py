"""Starts or joins Ray in this process, when Ray first needs that."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tunewright import _real_ray
from tunewright._cluster.code import is_own_folder

# Ray keeps a job's `worker_process_setup_hook` in this variable of its runtime environment.
_SETUP_VARIABLE = "__RAY_WORKER_PROCESS_SETUP_HOOK_ENV_VAR"
_CONNECT_S = 5.0


def probe(ray: Any, address: str) -> None:
    """Raises ConnectionError if nothing listens there. Ray would retry for many minutes."""
    try:
        services = ray._private.services
        found = (
            services.get_ray_address_from_environment(address, None) if address == "auto" else ""
        )
        host, _, port = (found or address).rpartition(":")
        if port.isdigit() and "://" not in host:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
    except OSError as error:
        raise ConnectionError(f"cannot join the Ray cluster at {address}: {error}") from None


def connect(ray: Any, address: str, import_paths: Sequence[str] = (), **options: Any) -> Any:
    """Calls Ray's own `init`. Its workers get this process's import path and its alias."""
    probe(ray, address)
    environment = options["runtime_env"] = dict(options.get("runtime_env") or {})
    variables = environment["env_vars"] = dict(environment.get("env_vars") or {})
    if _real_ray.worker_setup is not None and _SETUP_VARIABLE not in variables:
        environment["worker_process_setup_hook"] = _real_ray.worker_setup
    if options.get("job_config") is None:
        options["job_config"] = _real_ray.load("ray.job_config").JobConfig()
    folders = filter(is_own_folder, map(os.path.abspath, [*import_paths, *sys.path]))
    options["job_config"]._py_driver_sys_path.extend(folders)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with _keeping_sigterm(ray):
        context = ray._private.worker.init(address, **options)
    # A forked trial has dropped the handler that Ray registered on import.
    atexit.register(ray._private.worker.shutdown, _exiting_interpreter=True)
    return context


def intercept_start(ray: Any, start: Callable[..., Any], prepare: Callable[[], None]) -> None:
    """Makes `ray.init` call `start`, and the calls that need a connection call `prepare` first."""

    @functools.wraps(ray.init)
    def init(address: str | None = None, **options: Any) -> Any:
        if address not in (None, "auto"):
            return ray._private.worker.init(address, **options)
        return start(address=address, **options)

    def preparing(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(self: Any) -> Any:
            if not ray._private.worker.global_worker.connected:
                prepare()
            return method(self)

        return call

    ray.init = init
    for owner, name in (
        (ray._private.worker.Worker, "check_connected"),
        (ray._private.state.GlobalState, "_connect_and_get_accessor"),
    ):
        if hasattr(owner, name):
            setattr(owner, name, preparing(getattr(owner, name)))


@contextlib.contextmanager
def _keeping_sigterm(ray: Any) -> Iterator[None]:
    """Ray takes over SIGTERM, by which runs and trials are stopped, and warns if it cannot."""
    ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER = True
    ray._private.worker.logger.addFilter(_is_shown)
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if callable(handler) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _is_shown(record: Any) -> bool:
    return not str(record.msg).startswith("SIGTERM handler is not set")
