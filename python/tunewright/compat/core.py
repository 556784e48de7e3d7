"""Lets Ray's tasks and actors work with what the alias gave out before Ray was imported."""

from __future__ import annotations

import functools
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
    _accept_our_references(ray)


def share_class_ids() -> None:
    """Gives cloudpickle and Ray's copy of it one table of the classes that are pickled by value.

    A script's class that a trial hands to Ray is then still that class when it reaches the driver.
    """
    ours = importlib.import_module("cloudpickle.cloudpickle")
    rays = _real_ray.load("ray.cloudpickle.cloudpickle")
    for name in ("_DYNAMIC_CLASS_TRACKER_BY_CLASS", "_DYNAMIC_CLASS_TRACKER_BY_ID"):
        getattr(ours, name).update(dict(getattr(rays, name)))
        setattr(rays, name, getattr(ours, name))


def _accept_our_references(ray: Any) -> None:
    """Ours pass Ray's checks of their type, after which its native code would crash on them."""
    signature, worker = ray.actor.signature, ray._private.worker.Worker
    flatten, get, wait = signature.flatten_args, worker.get_objects, ray.wait

    def flatten_args(parameters: Any, arguments: Any, keywords: Any) -> Any:
        return [_as_rays(each) for each in flatten(parameters, arguments, keywords)]

    def get_objects(self: Any, object_refs: Any, *arguments: Any, **options: Any) -> Any:
        return get(self, [_as_rays(each) for each in object_refs], *arguments, **options)

    @functools.wraps(wait)
    def wait_for_either(ray_waitables: Any, **options: Any) -> Any:
        if not isinstance(ray_waitables, list):
            return wait(ray_waitables, **options)
        converted = [_as_rays(each) for each in ray_waitables]
        ready, others = wait(converted, **options)
        given = dict(zip(converted, ray_waitables, strict=True))
        return [given[each] for each in ready], [given[each] for each in others]

    signature.flatten_args, worker.get_objects = flatten_args, get_objects
    ray.wait = ray._private.worker.wait = wait_for_either  # pickle finds it by the second name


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
