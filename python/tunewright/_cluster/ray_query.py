"""Asks a Ray cluster what it has."""

from __future__ import annotations

import json
import subprocess
import sys

_QUERY = "from tunewright._cluster.ray_launcher import print_resources; print_resources()"


def ray_resources(address: str) -> dict[str, float]:
    """Asks in a process of its own, since `ray` may mean Tunewright in this one."""
    answer = subprocess.run(
        [sys.executable, "-c", _QUERY, address], capture_output=True, text=True, check=False
    )
    if answer.returncode != 0:
        raise ConnectionError(answer.stderr.strip().rpartition("\n")[2])
    return dict(json.loads(answer.stdout.splitlines()[-1]))
