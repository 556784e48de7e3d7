"""The arguments of `init` that name a cluster."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

from tunewright import _engine

_DEFAULTS: dict[str, dict[str, Any]] = {
    "ray": {"address": "auto", "wait_for_nodes": None},
    "slurm": {"partition": "", "max_jobs": 8, "srun_args": []},
}
_QUERY = "from tunewright._cluster.ray_launcher import print_resources; print_resources()"


def describe_cluster(backend: str, given: dict[str, Any]) -> dict[str, Any]:
    """The engine's settings for a cluster. `given` holds the arguments that are not None."""
    if backend not in _DEFAULTS:
        raise ValueError(f"backend must be 'local', 'ray' or 'slurm', not {backend!r}")
    for name in given.keys() - _DEFAULTS[backend].keys():
        raise ValueError(f"{name} cannot be set with the {backend} back end")
    cluster = _DEFAULTS[backend] | given
    if backend == "slurm":
        flags = cluster["srun_args"]
        if isinstance(flags, str) or not all(isinstance(flag, str) for flag in flags):
            raise ValueError(f"srun_args must be a list of strings, got {flags!r}")
        cluster["srun_args"] = list(flags)
    agent = os.path.join(os.path.dirname(_engine.__file__), "tunewright-agent")
    return {**cluster, "backend": backend, "agent": agent, "python": sys.executable}


def ray_resources(address: str) -> dict[str, float]:
    """Queries the cluster in a subprocess, since `ray` may be aliased to Tunewright here."""
    answer = subprocess.run(
        [sys.executable, "-c", _QUERY, address], capture_output=True, text=True, check=False
    )
    if answer.returncode != 0:
        raise ConnectionError(answer.stderr.strip().rpartition("\n")[2])
    return dict(json.loads(answer.stdout.splitlines()[-1]))
