"""Finds room for the workers of a trainer whose `fit` is called inside a trial.

The trial itself only waits, so what it has reserved is lent to them. On a machine that the run has
to itself, its trainers share the whole machine, and take turns by locking ranges of one file. The
system releases those locks however a trial ends. Elsewhere, the cluster places the workers.
"""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import site
import time
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any

from tunewright import _runtime
from tunewright._worker.session import Session
from tunewright.distributed._train.config import ScalingConfig

_THREAD_VARIABLES = "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS LOKY_MAX_CPU_COUNT"
_VISIBLE, _MACHINE_GPUS = "CUDA_VISIBLE_DEVICES", "TUNEWRIGHT_MACHINE_GPUS"
_RANGE = 1 << 24  # the bytes that stand for one resource of a node, or for one of its GPUs
_RETRY_S = 0.2

Amounts = Mapping[str, float]


@contextlib.contextmanager
def room_for_workers(trial: Session, scaling: ScalingConfig) -> Iterator[None]:
    """Waits for the room, and makes the runs that start meanwhile use it."""
    backend = dict(trial.options.backend)
    is_in_allocation = backend.pop("is_in_allocation")
    need = _need_of(scaling)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_environment(_inherited_thread_counts(trial)))
        if backend["backend"] == "local" or is_in_allocation:
            have, gpus = _machine(trial, is_in_allocation)
            fits = _fits(need, have)
            if fits or is_in_allocation:
                file = stack.enter_context(open(_lock_file(trial), "ab"))
                gpus = _wait_for_turn(file, need if fits else None, have, gpus)
        else:
            have, gpus = trial.identity().request().required_resources, trial.worker.gpus
            fits = _fits(scaling.total_resources, have)
        if fits or backend["backend"] == "local":  # the engine refuses what can never fit
            stack.enter_context(_environment(_showing(",".join(gpus))))
            stack.enter_context(_runtime.replaced(**_local_settings(have, gpus)))
        else:
            stack.enter_context(_environment(_showing(None) | _launcher_path()))
            # With a partition, the trial submits new jobs rather than steps of its own job.
            if backend["backend"] == "slurm" and not is_in_allocation:
                backend["partition"] = backend["partition"] or os.environ["SLURM_JOB_PARTITION"]
            stack.enter_context(_runtime.replaced(**backend))
        yield


def _showing(gpus: str | None) -> dict[str, str | None]:
    return dict.fromkeys([_VISIBLE, *(os.environ.keys() & {"HIP_VISIBLE_DEVICES"})], gpus)


def _need_of(scaling: ScalingConfig) -> dict[str, float]:
    """Workers with a fraction of a GPU each take whole GPUs, unless one holds them all."""
    need = scaling.total_resources
    if need.get("GPU", 0) > 1 and scaling.num_gpus_per_worker < 1:
        need["GPU"] = math.ceil(scaling.num_workers / int(1 / scaling.num_gpus_per_worker))
    return need


def _fits(need: Amounts, have: Amounts) -> bool:
    return all(amount <= have.get(name, 0) + 1e-9 for name, amount in need.items())


def _machine(trial: Session, is_in_allocation: bool) -> tuple[Amounts, list[str]]:
    """What the run has on this machine, and the names of its GPUs, with the trial's own first."""
    listed = os.environ.get(_VISIBLE if trial.options.in_process else _MACHINE_GPUS)
    have = trial.options.cluster_resources
    if is_in_allocation:
        with _environment(_showing(listed)), _runtime.replaced():
            have = _runtime.machine_resources(_runtime.current().spec)
    count = int(have.get("GPU", 0))
    names = listed.split(",")[:count] if listed else [str(index) for index in range(count)]
    return have, sorted(map(str.strip, names), key=lambda name: name not in trial.worker.gpus)


def _local_settings(have: Amounts, gpus: list[str]) -> dict[str, Any]:
    custom = {name: amount for name, amount in have.items() if name not in ("CPU", "GPU", "memory")}
    return {"num_cpus": have.get("CPU") or None, "num_gpus": len(gpus), "resources": custom}


def _inherited_thread_counts(trial: Session) -> dict[str, None]:
    """The variables that the engine has set for the trial, and must set anew for the workers."""
    count = str(int(max(trial.worker.resources["cpu"], 1)))
    return {name: None for name in _THREAD_VARIABLES.split() if os.environ.get(name) == count}


def _launcher_path() -> dict[str, str]:
    """Ray's launcher must find this package, whose folder only the driver may have named."""
    folder = os.path.dirname(os.path.dirname(_runtime.__file__))
    if folder in site.getsitepackages():
        return {}
    return {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), folder]))}


def _lock_file(trial: Session) -> str:
    experiment = os.path.dirname(trial.worker.directory)
    if trial.group is not None and trial.group.rank > 0:
        experiment = os.path.dirname(experiment)
    return os.path.join(experiment, ".trainers.lock")


def _wait_for_turn(
    file: IO[bytes], need: Amounts | None, have: Amounts, gpus: list[str]
) -> list[str]:
    """Locks what is needed of this machine, or else all machines. Returns the GPUs' names."""
    if need is None:
        fcntl.lockf(file, fcntl.LOCK_EX)
        return []
    while (taken := _try_to_take(file, need, have, gpus)) is None:
        fcntl.lockf(file, fcntl.LOCK_UN)
        time.sleep(_RETRY_S * (1 + os.getpid() % 16 / 16))  # out of step with other trials
    return taken


def _try_to_take(
    file: IO[bytes], need: Amounts, have: Amounts, gpus: list[str]
) -> list[str] | None:
    others = [name for name in need if name != "GPU"]
    if not all(_lock_share(file, name, need[name] / have[name]) for name in others):
        return None
    wanted, taken = need.get("GPU", 0), list[str]()
    for name in gpus:
        if len(taken) < wanted and _lock_share(file, f"GPU {name}", min(wanted, 1)):
            taken.append(name)
    return taken if len(taken) >= wanted else None


def _lock_share(file: IO[bytes], resource: str, share: float) -> bool:
    node = os.environ.get("SLURMD_NODENAME") or os.uname().nodename
    first = zlib.crc32(f"{node} {resource}".encode()) * _RANGE
    length = min(max(int(share * _RANGE), _RANGE >> 12), _RANGE)
    for start in range(first, first + _RANGE - length + 1, length):
        with contextlib.suppress(BlockingIOError, PermissionError):
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)
            return True
    return False


@contextlib.contextmanager
def _environment(changes: Mapping[str, str | None]) -> Iterator[None]:
    """None removes a variable."""

    def apply(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})

    previous = {name: os.environ.get(name) for name in changes}
    apply(changes)
    try:
        yield
    finally:
        apply(previous)
