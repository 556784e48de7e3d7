"""Tunewright and Ray Tune on the same Ray cluster of two nodes, and one controller's ceiling.

scripts/loopback-only python benchmarks/overhead/cluster.py
"""

import os
import sys

from compare import HERE, Work, compare_rates, measure, prepare

sys.path += [str(HERE.parents[1] / "tests" / tier) for tier in ("python", "integration")]
from ray_cluster import RayCluster

WORK = [
    Work("trials, a process each", 20, trials=(1500, 16)),
    Work("reports, four trials at once", 5, trials=(4, 4), reports=(8000, 1500)),
]


def show_ceiling():
    """Prints the peak report rate. It is a lower bound, since workers share the driver's cores."""
    for workers in (16, 256, 1024):
        os.environ["WORKLOAD_INIT"] = f'{{"num_cpus": {workers}}}'
        run = measure("tunewright", workers, 200_000 // workers)
        print(f"{workers} local workers: {run.rate:,.0f} reports/s, driver {run.peak_mb:.0f} MB")


def main():
    prepare()
    cluster = RayCluster()
    try:
        os.environ.update(cluster.environment)
        cluster.add_node("second")
        os.environ["WORKLOAD_INIT"] = f'{{"address": "{cluster.address}"}}'
        compare_rates(WORK, repeats=1)
    finally:
        cluster.close()
    show_ceiling()


if __name__ == "__main__":
    main()
