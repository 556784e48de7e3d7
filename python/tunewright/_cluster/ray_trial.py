"""A trial's own connection to Ray. Each trial is a job, whose tasks and actors end with it."""

from __future__ import annotations

import functools
import math
import os
import threading
from collections.abc import Mapping
from typing import Any

from tunewright import _real_ray
from tunewright._cluster import ray_link
from tunewright._cluster.ray_leases import LeaseTable, bundle_of
from tunewright._cluster.ray_node import NODE_VARIABLE
from tunewright._cluster.ray_start import connect
from tunewright._worker import session

_OBJECT_STORE_BYTES = 256 << 20


def is_on_ray_node() -> bool:
    return NODE_VARIABLE in os.environ


def join_drivers_ray(ray: Any, link: str) -> Any:
    options = {"configure_logging": True, "logging_level": "WARNING", **ray_link.follow(link)}
    if "address" in options:
        return connect(ray, **options)
    address, node, launcher = os.environ[NODE_VARIABLE].split()
    context = connect(ray, address, **options)
    _capture_tasks(ray, LeaseTable(ray, launcher), node)
    return context


def start_trials_ray(ray: Any, reserved: Mapping[str, Any]) -> Any:
    """For a trial that has no Ray of the driver's to join."""
    return connect(
        ray,
        "local",
        num_cpus=math.ceil(reserved["cpu"]),
        num_gpus=math.ceil(reserved["gpu"]),
        resources=reserved["custom"],
        include_dashboard=False,
        object_store_memory=_OBJECT_STORE_BYTES,
    )


def _capture_tasks(ray: Any, table: LeaseTable, node: str) -> None:
    """Makes a group that the run has reserved the current one, as Ray Tune does."""
    lock = threading.Lock()
    claimed: list[Any] = []

    def group_id(_: object) -> Any:
        with lock:
            if not claimed and (trial := session.current) is not None:
                found = table.claim(node, bundle_of(trial.worker.resources), trial.worker.gpus)
                claimed.append(found or ray.PlacementGroupID.nil())
            return claimed[0] if claimed else ray.PlacementGroupID.nil()

    worker = ray._private.worker.Worker
    worker.placement_group_id = property(group_id)
    worker.should_capture_child_tasks_in_placement_group = True
    _merge_bundles(claimed)


def _merge_bundles(claimed: list[Any]) -> None:
    """The group has one bundle, the sum of those requested, so every index must lead to it."""
    groups = _real_ray.load("ray.util.placement_group")
    strategy = _real_ray.load("ray.util.scheduling_strategies").PlacementGroupSchedulingStrategy
    check, construct = groups.check_placement_group_index, strategy.__init__

    def is_claimed(group: Any) -> bool:
        return getattr(group, "id", None) in claimed

    def check_index(group: Any, index: int) -> None:
        check(group, -1 if is_claimed(group) else index)

    @functools.wraps(construct)
    def construct_merged(self: Any, *arguments: Any, **keywords: Any) -> None:
        construct(self, *arguments, **keywords)
        if is_claimed(self.placement_group):
            self.placement_group_bundle_index = -1

    groups.check_placement_group_index, strategy.__init__ = check_index, construct_merged
