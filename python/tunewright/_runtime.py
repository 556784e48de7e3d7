"""What this process offers to trials: `init`, `shutdown` and the calls that depend on them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tunewright import _cluster, _engine
from tunewright._worker import session

# They steer parts of Ray that have no counterpart.
_IGNORED = (
    "include_dashboard",
    "include_webui",
    "object_store_memory",
    "configure_logging",
    "logging_level",
    "logging_format",
    "namespace",
    "driver_mode",
    "memory",
    "num_redis_shards",
    "num_workers",
    "plasma_directory",
    "redirect_output",
    "redirect_worker_output",
    "redis_max_memory",
    "temp_dir",
    "webui_host",
)


@dataclass
class Runtime:
    """What `init` was given. Each run starts from a copy of the spec."""

    spec: _engine.ExperimentSpec
    env_vars: dict[str, str]
    import_paths: tuple[str, ...]


_runtime: Runtime | None = None


def init(
    address: str | None = None,
    *,
    num_cpus: float | None = None,
    num_gpus: int | None = None,
    resources: Mapping[str, float] | None = None,
    local_mode: bool = False,
    log_to_driver: bool = True,
    runtime_env: Mapping[str, Any] | None = None,
    ignore_reinit_error: bool = False,
    backend: str | None = None,
    wait_for_nodes: bool | None = None,
    partition: str | None = None,
    max_jobs: int | None = None,
    srun_args: Sequence[str] | None = None,
    **ignored: Any,
) -> None:
    """Sets what later runs may use. Optional, and starts no process.

    Args:
        address: of a Ray cluster, or "auto" to find one. None or "local" is this machine.
        num_cpus: in place of the detected count. It may exceed the hardware.
        num_gpus: likewise. With `CUDA_VISIBLE_DEVICES` set, the first so many of those.
        resources: amounts of custom resources, by name.
        local_mode: run trials one at a time in this process, so that debuggers work.
        log_to_driver: whether trials' output is echoed to the console.
        runtime_env: `env_vars` for trials, and local `working_dir` and `py_modules` to import from.
        ignore_reinit_error: a second call never raises or changes anything; this hides its warning.
        backend: "local", "ray" or "slurm". By default it follows from `address`.
        wait_for_nodes: on Ray, whether a request that fits no node waits for one, rather than
            failing. By default it does if the cluster has an autoscaler.
        partition: on Slurm, where jobs are submitted. Without it, a run inside an allocation uses
            that allocation.
        max_jobs: on Slurm, the most jobs at once; 8 by default. Each holds one trial's resources.
        srun_args: on Slurm, further arguments for `srun`, such as "--time=60".
        ignored: Ray's dashboard, logging and object store options, and those that start with "_".
    """
    global _runtime
    address = address or ignored.pop("redis_address", None)  # its name in 2018
    for name in ignored:
        if name not in _IGNORED and not name.startswith(("_", "dashboard_")):
            raise TypeError(f"init() got an unexpected keyword argument {name!r}")
    if _runtime is not None:
        if not ignore_reinit_error:
            warnings.warn("init() has no effect until shutdown() is called", stacklevel=2)
        return
    if clash := {"CPU", "GPU"} & {name.upper() for name in resources or ()}:
        raise ValueError(f"resources cannot hold {clash.pop()}: use num_cpus and num_gpus")
    spec = _engine.ExperimentSpec()
    spec.backend = backend or ""
    spec.address = None if address == "local" else address
    spec.wait_for_nodes = wait_for_nodes
    spec.partition = partition
    spec.max_jobs = max_jobs
    spec.srun_args = srun_args
    spec.num_cpus = num_cpus
    spec.num_gpus = num_gpus
    spec.custom_resources = resources
    spec.local_mode = bool(local_mode)
    spec.echoes_output = log_to_driver
    spec.validate()
    spec.detect_machine()
    _runtime = Runtime(spec, *_environment(runtime_env or {}))


def shutdown() -> None:
    """Forgets the settings of `init`. Results stay usable."""
    global _runtime
    _runtime = None


def is_initialized() -> bool:
    """Whether `init` has been called, by the user or by a run, since the last `shutdown`."""
    return _runtime is not None


def cluster_resources() -> dict[str, float]:
    """What trials may use, under the keys "CPU", "GPU", "memory" and the custom ones."""
    if session.current is not None:
        return dict(session.current.options.cluster_resources)
    spec = current().spec
    if spec.backend_name == "ray":
        return _cluster.ray_resources(spec.address or "auto")
    return machine_resources(spec)


def machine_resources(spec: _engine.ExperimentSpec) -> dict[str, float]:
    offered = spec.machine_resources
    amounts = {"CPU": offered["cpu"], "GPU": offered["gpu"], "memory": offered["memory"]}
    return {name: amount for name, amount in (amounts | offered["custom"]).items() if amount}


def current() -> Runtime:
    if _runtime is None:
        init()
    assert _runtime is not None
    return _runtime


def _environment(runtime_env: Mapping[str, Any]) -> tuple[dict[str, str], tuple[str, ...]]:
    for key in runtime_env.keys() - {"env_vars", "working_dir", "py_modules", "excludes"}:
        raise ValueError(f"runtime_env[{key!r}] is not supported: trials use the driver's packages")
    variables = dict(runtime_env.get("env_vars") or {})
    for name, value in variables.items():
        if not isinstance(value, str):
            raise ValueError(f"runtime_env['env_vars'][{name!r}] must be a string, got {value!r}")
    folders = [os.path.dirname(_located(module)) for module in runtime_env.get("py_modules") or ()]
    if runtime_env.get("working_dir"):
        folders.insert(0, _located(runtime_env["working_dir"]))
    return variables, tuple(folders)


def _located(place: Any) -> str:
    """The absolute path of a module, or of a path."""
    if not isinstance(place, (str, os.PathLike)):
        place = place.__path__[0] if hasattr(place, "__path__") else place.__file__
    path: str = os.path.abspath(os.path.expanduser(place))
    if not os.path.exists(path):
        raise ValueError(f"runtime_env takes local paths, and {place!r} is not one")
    return path
