"""What this process offers to trials: `init`, `shutdown` and the calls that depend on them."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    node: dict[str, Any]
    local_mode: bool = False
    log_to_driver: bool = True
    env_vars: dict[str, str] = field(default_factory=dict)
    import_paths: tuple[str, ...] = ()
    cluster: dict[str, Any] | None = None

    def describe(self) -> str:
        if self.cluster:
            return str(self.cluster["backend"]).capitalize()
        cpus, gpus = self.node["cpu"], len(self.node["gpus"])
        text = f"{cpus:g} CPU{'' if cpus == 1 else 's'} (from {self.node['cpu_source']})"
        return f"{text} and {gpus} GPU{'' if gpus == 1 else 's'}" if gpus else text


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
    of_cluster = {
        "address": None if address == "local" else address,
        "wait_for_nodes": wait_for_nodes,
        "partition": partition,
        "max_jobs": max_jobs,
        "srun_args": srun_args,
    }
    of_machine = {"num_cpus": num_cpus, "num_gpus": num_gpus, "resources": resources}
    cluster = _cluster_settings(
        backend, of_cluster, of_machine | {"local_mode": local_mode or None}
    )
    if _runtime is not None:
        if not ignore_reinit_error:
            warnings.warn("init() has no effect until shutdown() is called", stacklevel=2)
        return
    node = _node(num_cpus, num_gpus, resources or {})
    _runtime = Runtime(node, local_mode, log_to_driver, *_environment(runtime_env or {}), cluster)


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
    if (cluster := current().cluster) and cluster["backend"] == "ray":
        return _cluster.ray_resources(cluster["address"])
    return amounts_of(current().node)


def amounts_of(node: Mapping[str, Any]) -> dict[str, float]:
    amounts = {"CPU": node["cpu"], "GPU": len(node["gpus"]), "memory": node["memory"]}
    return {
        name: float(amount) for name, amount in (amounts | node.get("custom", {})).items() if amount
    }


def current() -> Runtime:
    if _runtime is None:
        init()
    assert _runtime is not None
    return _runtime


def _cluster_settings(
    backend: str | None, of_cluster: dict[str, Any], of_machine: dict[str, Any]
) -> dict[str, Any] | None:
    given = {name: value for name, value in of_cluster.items() if value is not None}
    backend = backend or ("ray" if "address" in given else "local")
    if backend == "local":
        for name in given:
            raise ValueError(f"{name} cannot be set with the local back end: set backend too")
        return None
    return _cluster.describe_cluster(
        backend, given | {k: v for k, v in of_machine.items() if v is not None}
    )


def _node(cpus: float | None, gpus: int | None, custom: Mapping[str, float]) -> dict[str, Any]:
    for name, amount in {"num_cpus": cpus or 0, "num_gpus": gpus or 0, **custom}.items():
        if isinstance(amount, str) or not 0 <= amount < math.inf:
            raise ValueError(f"{name} must be a number of at least 0, got {amount!r}")
    if clash := {"CPU", "GPU"} & {name.upper() for name in custom}:
        raise ValueError(f"resources cannot hold {clash.pop()}: use num_cpus and num_gpus")
    node: dict[str, Any] = {**_engine.detect_machine(), "custom": dict(custom)}
    if cpus is not None:
        node |= {"cpu": float(cpus), "cpu_source": "init"}
    if gpus is not None:
        node["gpus"] = _first_devices(node["gpus"], gpus)
    return node


def _first_devices(visible: list[str], count: int) -> list[str]:
    if count != int(count):
        raise ValueError(f"num_gpus must be a whole number, got {count!r}")
    if count <= len(visible):
        return visible[: int(count)]
    if os.environ.get("CUDA_VISIBLE_DEVICES"):
        raise ValueError(f"num_gpus is {count}, but CUDA_VISIBLE_DEVICES lists only {visible}")
    return [str(device) for device in range(int(count))]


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
