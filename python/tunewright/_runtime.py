"""What this process offers to trials: `init`, `shutdown` and the calls that depend on them."""

from __future__ import annotations

import _thread
import contextlib
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tunewright import _cluster, _engine, _real_ray
from tunewright._worker import session

# Tells a trial, and its children, how to reach the driver's Ray.
_LINK_VARIABLE = "TUNEWRIGHT_RAY"
# Passed on to Ray if the script comes to use it, as are those that start with "_" or "dashboard_".
_FOR_RAY = (
    "cgroup_path",
    "configure_logging",
    "enable_resource_isolation",
    "include_dashboard",
    "job_config",
    "labels",
    "logging_config",
    "logging_format",
    "logging_level",
    "namespace",
    "object_spilling_directory",
    "object_store_memory",
    "system_reserved_cpu",
    "system_reserved_memory",
)
# They steer parts that Ray no longer has.
_IGNORED = (
    "driver_mode",
    "include_webui",
    "memory",
    "num_redis_shards",
    "num_workers",
    "plasma_directory",
    "redirect_output",
    "redirect_worker_output",
    "redis_max_memory",
    "temp_dir",
    "webui_host",
    "_redis_max_memory",
)


@dataclass
class Runtime:
    """What `init` was given. Each run starts from a copy of the spec."""

    spec: _engine.ExperimentSpec
    env_vars: dict[str, str]
    import_paths: tuple[str, ...]
    ray_options: dict[str, Any]  # for Ray's own `init`


class _Context:
    """What `init` returns. Its attributes are those of Ray's context, and start Ray."""

    def __enter__(self) -> _Context:
        return self

    def __exit__(self, *error: object) -> None:
        shutdown()

    def __getattr__(self, name: str) -> Any:
        if name not in ("address_info", "dashboard_url", "python_version", "ray_version"):
            raise AttributeError(f"the context that init() returns has no attribute {name!r}")
        return getattr(start_ray(), name)

    def __getitem__(self, key: str) -> Any:
        return self.address_info[key]

    def __repr__(self) -> str:
        return "<Tunewright context>"

    def disconnect(self) -> None:
        shutdown()


_runtime: Runtime | None = None
# Ray's context, if Tunewright has started or joined Ray in this process.
_ray_context: Any = None
_ray_lock = _thread.RLock()
_is_starting_ray = False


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
) -> Any:
    """Sets what later runs may use. Optional, and starts no Ray.

    Under the alias, Ray starts with these settings when a task, an actor or a data set needs it.

    Args:
        address: of a Ray cluster, or "auto" to find one. "local" is this machine. So is
            None, unless `RAY_ADDRESS` is set and no other argument describes this machine.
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
            Only Ray reads them.

    Raises:
        ConnectionError: the address is "auto", and there is no cluster.
    """
    global _runtime
    address = address or ignored.pop("redis_address", None)  # its name in 2018
    ray_options = {name: value for name, value in ignored.items() if name not in _IGNORED}
    for name in ray_options:
        if name not in _FOR_RAY and not name.startswith(("_", "dashboard_")):
            raise TypeError(f"init() got an unexpected keyword argument {name!r}")
    if _runtime is not None:
        if not ignore_reinit_error:
            warnings.warn("init() has no effect until shutdown() is called", stacklevel=2)
        return _Context()
    if clash := {"CPU", "GPU"} & {name.upper() for name in resources or ()}:
        raise ValueError(f"resources cannot hold {clash.pop()}: use num_cpus and num_gpus")
    is_for_this_machine = local_mode or any(x is not None for x in (num_cpus, num_gpus, resources))
    if address is None and backend is None and not is_for_this_machine:
        address = _address_from_environment()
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
    environment = _environment(runtime_env or {})
    # Libraries try "auto" to learn whether there is a cluster.
    if address == "auto" and not (_real_ray.running() or _LINK_VARIABLE in os.environ):
        _cluster.require_cluster(address)
    ray_options["namespace"] = ray_options.get("namespace") or os.urandom(16).hex()
    ray_options |= {"log_to_driver": log_to_driver, "runtime_env": dict(runtime_env or {})}
    _runtime = Runtime(spec, *environment, ray_options)
    return _Context()


def _address_from_environment() -> str | None:
    """Ray Jobs sets it. An address with HTTP is one for submitting jobs, not for joining."""
    address = os.environ.get("RAY_ADDRESS")
    is_usable = address and not address.startswith(("http://", "https://"))
    return address if is_usable and session.current is None else None


def shutdown() -> None:
    """Forgets the settings of `init`, and stops a Ray that was started. Results stay usable."""
    global _runtime, _ray_context
    with _ray_lock:
        _runtime = None
        if _ray_context is not None and _LINK_VARIABLE not in os.environ:
            _real_ray.loaded().shutdown()
            _ray_context = None


def is_initialized() -> bool:
    """Whether `init` has been called, by the user or by a run, since the last `shutdown`."""
    return _runtime is not None or (_real_ray.is_aliased() and _real_ray.running() is not None)


def cluster_resources() -> dict[str, float]:
    """What trials may use, under the keys "CPU", "GPU", "memory" and the custom ones."""
    if _real_ray.is_aliased() and (ray := _real_ray.running()):
        return dict(ray.cluster_resources())
    if session.current is not None:
        return dict(session.current.options.cluster_resources)
    spec = current().spec
    if spec.backend_name == "ray":
        return _cluster.ray_resources(spec.address or "auto")
    return machine_resources(spec)


def machine_resources(spec: _engine.ExperimentSpec) -> dict[str, float]:
    return by_ray_names(spec.machine_resources)


def by_ray_names(offered: Mapping[str, Any]) -> dict[str, float]:
    amounts = {"CPU": offered["cpu"], "GPU": offered["gpu"], "memory": offered["memory"]}
    return {name: amount for name, amount in (amounts | offered["custom"]).items() if amount}


def backend_settings(spec: _engine.ExperimentSpec) -> dict[str, Any]:
    """The arguments of `init` that lead to the same cluster, and `is_in_allocation`."""
    names = ("address", "wait_for_nodes", "partition", "max_jobs", "srun_args")
    uses_own_job = spec.partition is None and "SLURM_JOB_ID" in os.environ
    return {name: getattr(spec, name) for name in names} | {
        "backend": spec.backend_name,
        "is_in_allocation": spec.backend_name == "slurm" and uses_own_job,
    }


@contextlib.contextmanager
def replaced(**settings: Any) -> Iterator[None]:
    """Runs that start meanwhile use these arguments of `init`."""
    global _runtime
    previous, _runtime = _runtime, None
    try:
        init(**settings)
        yield
    finally:
        _runtime = previous


def current() -> Runtime:
    if _runtime is None:
        init()
    assert _runtime is not None
    return _runtime


def are_trials_on_ray() -> bool:
    """Whether Ray counts what trials reserve."""
    if session.current is not None:
        return _cluster.is_on_ray_node()
    return _runtime is not None and _runtime.spec.backend_name == "ray"


def start_ray(**options: Any) -> Any:
    """Connects this process to Ray unless it is connected, and returns Ray's context or None.

    A trial joins the driver's Ray, or else starts one with the resources that it has reserved.
    """
    global _ray_context, _is_starting_ray
    ray = _real_ray.load()
    with _ray_lock:
        if _is_starting_ray or ray.is_initialized():
            return _ray_context
        _is_starting_ray = True
        try:
            trial = session.current
            if _LINK_VARIABLE in os.environ:
                _ray_context = _cluster.join_drivers_ray(ray, os.environ[_LINK_VARIABLE])
            elif trial is not None and not trial.options.in_process:
                _ray_context = _cluster.start_trials_ray(ray, trial.worker.resources)
            else:
                _ray_context = _cluster.connect(ray, **_ray_options(options))
        finally:
            _is_starting_ray = False
        return _ray_context


def start_ray_on_demand(ray: Any) -> None:
    """Has Ray call `start_ray` where it would start by itself, or complain that it has not."""

    def start_if_expected() -> None:
        if _ray_context is None and (_runtime or session.current or _LINK_VARIABLE in os.environ):
            start_ray()

    _cluster.intercept_start(ray, start_ray, start_if_expected)


def join_ray_on_demand() -> None:
    """In a worker without the alias, makes Ray's first use join the driver's Ray, if it has one."""
    if _LINK_VARIABLE in os.environ:
        _real_ray.when_imported("ray", start_ray_on_demand)


def ray_variables() -> dict[str, str]:
    """What trials need in their environment to join this process's Ray."""
    runtime, ray = current(), _real_ray.running()
    may_start = _real_ray.worker_setup is not None and _real_ray.find() is not None
    if _LINK_VARIABLE in os.environ and _cluster.is_on_ray_node():  # a run inside a trial
        return {_LINK_VARIABLE: os.environ[_LINK_VARIABLE]}
    if runtime.spec.backend_name == "ray" and (may_start or _real_ray.loaded()):
        return {_LINK_VARIABLE: _cluster.link_for_nodes(ray, runtime.ray_options["namespace"])}
    if runtime.spec.backend_name != "local" or _LINK_VARIABLE in os.environ:
        return {}
    if ray is None and not may_start:
        return {}
    return {_LINK_VARIABLE: _cluster.link_on_this_machine(ray, start_ray)}


def _ray_options(asked: Mapping[str, Any]) -> dict[str, Any]:
    """`asked` is what one of Ray's libraries passes to `init`. The script's call comes first."""
    if _runtime is None:
        init(**asked)
    runtime = current()
    options = {**runtime.ray_options, "import_paths": runtime.import_paths}
    if runtime.spec.backend_name == "ray":
        return options | {"address": runtime.spec.address or "auto"}
    offered = runtime.spec.machine_resources
    return options | {
        "address": "local",
        "num_cpus": math.ceil(offered["cpu"]),
        "num_gpus": math.ceil(offered["gpu"]),
        "resources": offered["custom"],
        "runtime_env": {"env_vars": runtime.env_vars},
    }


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
