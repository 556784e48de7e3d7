"""`tune.utils`."""

from __future__ import annotations

import copy
import subprocess
import tempfile
import time
from collections.abc import Collection, Mapping
from typing import Any

from tunewright.tune._session import get_gpu_ids

__all__ = ["deep_update", "flatten_dict", "merge_dicts", "validate_save_restore", "wait_for_gpu"]


def flatten_dict(
    dt: Mapping[Any, Any],
    delimiter: str = "/",
    prevent_delimiter: bool = False,
    flatten_list: bool = False,
) -> dict[Any, Any]:
    """One level, with nested keys joined. `prevent_delimiter` refuses keys that contain it."""
    flat = {}
    for key, value in dt.items():
        if prevent_delimiter and delimiter in str(key):
            raise ValueError(f"the key {key!r} contains the delimiter {delimiter!r}")
        if flatten_list and isinstance(value, list):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            inner = flatten_dict(value, delimiter, prevent_delimiter, flatten_list)
            flat.update({f"{key}{delimiter}{name}": item for name, item in inner.items()})
        else:
            flat[key] = value
    return flat


def deep_update(
    original: dict[Any, Any],
    new_dict: Mapping[Any, Any],
    new_keys_allowed: bool = False,
    allow_new_subkey_list: Collection[Any] | None = None,
    override_all_if_type_changes: Collection[Any] | None = None,
    override_all_key_list: Collection[Any] | None = None,
) -> dict[Any, Any]:
    """Changes `original`, merging nested dicts, and returns it.

    Args:
        original: The dict to change.
        new_dict: The changes.
        new_keys_allowed: Whether they may add keys.
        allow_new_subkey_list: The top-level keys below which they may in any case.
        override_all_if_type_changes: The top-level keys whose dict is replaced if its "type" is.
        override_all_key_list: The keys, at any depth, whose dict is replaced.
    """
    replaced = override_all_key_list or ()
    for key, value in new_dict.items():
        if key not in original and not new_keys_allowed:
            raise ValueError(f"unknown config key {key!r}")
        old = original.get(key)
        is_merged = isinstance(old, dict) and isinstance(value, dict) and key not in replaced
        if is_merged and key in (override_all_if_type_changes or ()):
            types = [each["type"] for each in (original[key], value) if "type" in each]
            is_merged = len(types) < 2 or types[0] == types[1]
        if is_merged:
            may_add = new_keys_allowed or key in (allow_new_subkey_list or ())
            deep_update(original[key], value, may_add, override_all_key_list=replaced)
        else:
            original[key] = value
    return original


def merge_dicts(d1: dict[Any, Any], d2: Mapping[Any, Any]) -> dict[Any, Any]:
    """A deep copy of `d1`, with `d2` merged over it."""
    return deep_update(copy.deepcopy(d1), d2, new_keys_allowed=True)


def validate_save_restore(
    trainable_cls: Any,
    config: dict[str, Any] | None = None,
    num_gpus: int = 0,
    use_object_store: bool = False,
) -> bool:
    """Trains an instance in this process, and checks that another resumes from its checkpoint."""
    steps = 3
    saver, loader = (trainable_cls(config=copy.deepcopy(config or {})) for _ in range(2))
    try:
        for _ in range(steps):
            saver.train()
        if use_object_store:
            loader.restore_from_object(saver.save_to_object())
        else:
            with tempfile.TemporaryDirectory() as directory:
                loader.restore(saver.save(directory))
        iteration = loader.train()["training_iteration"]
    finally:
        saver.stop()
        loader.stop()
    if iteration != steps + 1:
        raise AssertionError(f"restored after {steps} steps, the next one was number {iteration}")
    return True


def wait_for_gpu(
    gpu_id: int | str | None = None,
    target_util: float = 0.01,
    retry: int = 20,
    delay_s: float = 5,
    gpu_memory_limit: float | None = None,
) -> bool:
    """Waits until at most `target_util` of a GPU's memory is in use; by default the trial's first.

    Raises:
        RuntimeError: There is no such GPU, or it is still in use after `retry` checks.
    """
    if gpu_id is None:
        if not get_gpu_ids():
            raise RuntimeError("wait_for_gpu() has no GPU to wait for: the trial reserves none")
        gpu_id = get_gpu_ids()[0]
    limit = target_util if gpu_memory_limit is None else gpu_memory_limit
    for attempt in range(retry):
        time.sleep(delay_s if attempt else 0)
        if _memory_in_use(gpu_id) <= limit:
            return True
    raise RuntimeError(f"the memory of GPU {gpu_id} was not freed")


def _memory_in_use(gpu: int | str) -> float:
    query = ["--query-gpu=memory.used,memory.total", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.check_output(["nvidia-smi", f"--id={gpu}", *query], text=True)
        used, total = map(float, answer.split(","))
    except (OSError, subprocess.CalledProcessError, ValueError) as error:
        raise RuntimeError(f"nvidia-smi cannot tell the memory of GPU {gpu}: {error}") from error
    return used / total
