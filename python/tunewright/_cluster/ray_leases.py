"""Lends the launcher's placement groups to trials, whose tasks then run on what is reserved.

The engine pools a node's leases and ties none to a trial. So a trial claims a group in Ray's
key-value store, and the claim lasts as long as the trial's Ray job. Trials that start no task claim
nothing.
"""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Mapping
from typing import Any

from tunewright import _real_ray

_MIN_CPU = 0.001  # Ray rejects empty bundles
_POLL_S = 0.2
# An ended trial's claim lasts until Ray has noticed the end.
_CLAIM_S = 15.0


def bundle_of(share: Mapping[str, Any]) -> dict[str, float]:
    amounts = {"CPU": share.get("cpu"), "GPU": share.get("gpu"), "memory": share.get("memory")}
    bundle = {name: each for name, each in (amounts | share.get("custom", {})).items() if each}
    return bundle or {"CPU": _MIN_CPU}


class LeaseTable:
    """The groups of one launcher, which is known by its job's id."""

    def __init__(self, ray: Any, launcher: str) -> None:
        self._ray = ray
        self._store = _real_ray.load("ray.experimental.internal_kv")
        self._prefix = f"tunewright/{launcher}"
        self._job = ray.get_runtime_context().get_job_id()

    def offer(self, group: Any, node: str, bundle: Mapping[str, float], gpus: list[str]) -> None:
        offer = {"group": group.id.hex(), "node": node, "bundle": bundle, "gpus": gpus}
        self._store._internal_kv_put(f"{self._prefix}/offer/{offer['group']}", json.dumps(offer))

    def remove_when_free(self, group: Any) -> None:
        """Removing a group would kill the tasks of the trial that has claimed it."""
        name = group.id.hex()
        self._store._internal_kv_del(f"{self._prefix}/offer/{name}")

        def wait_and_remove() -> None:
            while not self._try_claim(name):
                time.sleep(_POLL_S)
            self._ray.util.remove_placement_group(group)

        threading.Thread(target=wait_and_remove, daemon=True).start()

    def clear(self) -> None:
        self._store._internal_kv_del(f"{self._prefix}/", del_by_prefix=True)

    def claim(self, node: str, bundle: Mapping[str, float], gpus: list[str]) -> Any:
        """The id of a group on the node that holds the bundle, or None if none comes free."""
        deadline = time.monotonic() + _CLAIM_S
        while time.monotonic() < deadline:
            offers = [
                offer
                for offer in self._list_offers()
                if offer["node"] == node
                and all(offer["bundle"].get(name, 0) >= amount for name, amount in bundle.items())
            ]
            offers.sort(key=lambda offer: (offer["gpus"] != gpus, offer["bundle"] != bundle))
            for offer in offers:
                if self._try_claim(offer["group"]):
                    return self._ray.PlacementGroupID(bytes.fromhex(offer["group"]))
            time.sleep(_POLL_S)
        return None

    def _list_offers(self) -> list[dict[str, Any]]:
        keys = self._store._internal_kv_list(f"{self._prefix}/offer/")
        return [json.loads(text) for text in map(self._store._internal_kv_get, keys) if text]

    def _try_claim(self, group: str) -> bool:
        """Each claim has a key of its own, numbered in turn, which only one job can create."""
        prefix = f"{self._prefix}/claim/{group}/"
        count = len(self._store._internal_kv_list(prefix))
        if count and not self._has_ended(self._store._internal_kv_get(f"{prefix}{count - 1}")):
            return False
        return not self._store._internal_kv_put(f"{prefix}{count}", self._job, overwrite=False)

    def _has_ended(self, job: bytes) -> bool:
        jobs = self._ray._private.state.jobs()
        return all(each["IsDead"] for each in jobs if each["JobID"] == job.decode())
