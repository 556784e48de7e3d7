"""Lets Ray's tasks and actors work with what the alias gave out before Ray was imported."""

from __future__ import annotations

import importlib
import weakref
from typing import Any

from tunewright import _real_ray, exceptions
from tunewright.compat import objects

# Ray's reference for each of ours, with the cluster and job that own it.
_uploaded: weakref.WeakKeyDictionary[objects.ObjectRef, tuple[Any, Any]] = (
    weakref.WeakKeyDictionary()
)


def adapt(ray: Any) -> None:
    """Called once, when Ray has been imported beside the alias."""
    # `except` then catches Ray's errors by the classes that `ray.exceptions` gives.
    ray.exceptions.RayTaskError.__reduce__ = ray.exceptions.RayTaskError.__reduce__  # not ours
    ray.exceptions.RayError.__bases__ = (exceptions.RayError,)
    for name in ("RayTaskError", "RayActorError"):
        getattr(ray.exceptions, name).__bases__ += (getattr(exceptions, name),)

    share_class_ids()

    signature = ray.actor.signature
    flatten = signature.flatten_args

    def flatten_args(parameters: Any, arguments: Any, keywords: Any) -> Any:
        return [_as_rays(each) for each in flatten(parameters, arguments, keywords)]

    signature.flatten_args = flatten_args


def share_class_ids() -> None:
    """Gives cloudpickle and Ray's copy of it one table of the classes that are pickled by value.

    A script's class that a trial hands to Ray is then still that class when it reaches the driver.
    """
    ours = importlib.import_module("cloudpickle.cloudpickle")
    rays = _real_ray.load("ray.cloudpickle.cloudpickle")
    for name in ("_DYNAMIC_CLASS_TRACKER_BY_CLASS", "_DYNAMIC_CLASS_TRACKER_BY_ID"):
        getattr(ours, name).update(dict(getattr(rays, name)))
        setattr(rays, name, getattr(ours, name))


def wait(ray_waitables: Any, **options: Any) -> tuple[list[Any], list[Any]]:
    """Ray's `wait`, which also takes what `put` gave before Ray was imported."""
    ray = _real_ray.load()
    if not isinstance(ray_waitables, list):
        return ray.wait(ray_waitables, **options)  # type: ignore[no-any-return]
    converted = [_as_rays(each) for each in ray_waitables]
    given = dict(zip(converted, ray_waitables, strict=True))
    ready, others = ray.wait(converted, **options)
    return [given[each] for each in ready], [given[each] for each in others]


def _as_rays(value: Any) -> Any:
    if type(value) is not objects.ObjectRef:
        return value
    ray = _real_ray.load()
    worker = ray._private.worker.global_worker
    owner, uploaded = _uploaded.get(value, (None, None))
    if not worker.connected or owner != worker.current_cluster_and_job:
        uploaded = ray.put(objects.get(value))
        _uploaded[value] = (worker.current_cluster_and_job, uploaded)
    return uploaded
