"""Moves bytes for a native program, which talks on descriptor 0: see python_store.cpp."""

from __future__ import annotations

import json
import socket
from typing import Any

from tunewright._storage.files import Files
from tunewright._storage.location import Location, from_address


def main() -> None:
    """Serves one JSON request per line until EOF. The first request names the location."""
    files: Files | None = None
    with socket.socket(fileno=0) as channel, channel.makefile("rb") as requests:
        for line in requests:
            method, argument = json.loads(line)
            answer: dict[str, Any] = {"result": None}
            try:
                if files is not None:
                    answer["result"] = files.call(method, argument)
                elif isinstance(location := from_address(argument), Location):
                    files = location.unchecked_files()
                else:
                    raise ValueError(f"{location} is a local path: give it without a scheme")
            except Exception as error:
                answer = {"error": str(error)}
            try:
                channel.sendall(json.dumps(answer).encode() + b"\n")
            except OSError:
                return
