"""What a trainer's workers say to each other, apart from the training itself."""

from __future__ import annotations

import datetime
import os
from collections.abc import Sequence
from typing import Any

from tunewright import _pickling
from tunewright._engine import Membership

_CHUNK_BYTES = 32 << 20
# The engine ends all workers if one dies, so a wait needs no limit of its own.
_NO_TIME_LIMIT = datetime.timedelta(days=365)


class Peers:
    """A gloo group of its own, which leaves the training's operations and GPUs alone."""

    def __init__(self, member: Membership) -> None:
        from torch import distributed

        self.rank, self.size = member.rank, member.size
        self._group = distributed.new_group(backend="gloo", timeout=_NO_TIME_LIMIT)

    def exchange(self, call: str, value: Any = None) -> list[Any]:
        """Each worker's value, by rank. Raises RuntimeError unless all are in the same call."""
        from torch import distributed

        if self.size == 1:
            return [value]
        gathered: list[Any] = [None] * self.size
        distributed.all_gather_object(gathered, (call, _pickling.dumps(value)), self._group)
        for rank, (other, _) in enumerate(gathered):
            if other != gathered[0][0]:
                raise RuntimeError(
                    f"The worker of rank 0 has reached {gathered[0][0]}, and that of rank {rank} "
                    f"{other}. All workers must make the same calls: report on each of them."
                )
        return [_pickling.loads(pickled) for _, pickled in gathered]

    def send_files(self, folder: str, names: Sequence[str]) -> None:
        """To rank 0, which calls `receive_files`."""
        import torch

        for name in names:
            with open(os.path.join(folder, name), "rb") as file:
                while chunk := bytearray(file.read(_CHUNK_BYTES)):
                    torch.distributed.send(_length(len(chunk)), 0, self._group)
                    torch.distributed.send(
                        torch.frombuffer(chunk, dtype=torch.uint8), 0, self._group
                    )
            torch.distributed.send(_length(0), 0, self._group)

    def receive_files(self, rank: int, folder: str, names: Sequence[str]) -> None:
        import torch

        length = _length(0)
        for name in names:
            path = os.path.join(folder, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                while True:
                    torch.distributed.recv(length, rank, self._group)
                    if not (chunk := bytearray(int(length))):
                        break
                    buffer = torch.frombuffer(chunk, dtype=torch.uint8)
                    torch.distributed.recv(buffer, rank, self._group)
                    file.write(chunk)


def _length(value: int) -> Any:
    import torch

    return torch.tensor([value], device="cpu")  # whatever the script's default device is
