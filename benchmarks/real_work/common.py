"""What the benchmarks of this folder share."""

import os
from pathlib import Path

HERE = Path(__file__).resolve().parent


def prepare_process():
    """Scripts then run on two cores, find the modules in trials/, and keep compiled modules."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    paths = [str(HERE / "trials"), os.environ.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
