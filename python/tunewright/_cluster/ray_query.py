"""Asks about a Ray cluster from a process of its own, so that this one need not import Ray."""

from __future__ import annotations

import json
import subprocess
import sys

from tunewright import _real_ray


def ray_resources(address: str) -> dict[str, float]:
    return dict(json.loads(_ask("print_resources", address).splitlines()[-1]))


def require_cluster(address: str) -> None:
    """Raises ConnectionError unless a cluster answers."""
    _ask("check_address", address)


def _ask(function: str, address: str) -> str:
    if _real_ray.find() is None:
        raise ConnectionError(
            f"cannot join the Ray cluster at {address} without Ray: pip install 'tunewright[ray]'"
        )
    program = f"from tunewright._cluster.ray_launcher import {function}; {function}()"
    answer = subprocess.run(
        [sys.executable, "-c", program, address], capture_output=True, text=True, check=False
    )
    if answer.returncode != 0:
        last_line = answer.stderr.strip().rpartition("\n")[2]
        raise ConnectionError(last_line.removeprefix("ConnectionError: "))
    return answer.stdout
