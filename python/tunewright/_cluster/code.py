"""Finds the user's own modules, which nodes may lack."""

from __future__ import annotations

import itertools
import os
import sys
import warnings
from collections.abc import Iterator, Sequence

from tunewright._worker.shipping import list_own_modules

_CODE_FOLDER = "{code}"
_MAX_FILES = 5000


def gather_code(search_path: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The files to send, keyed by path in a node's code folder, and the node's `sys.path`."""
    files = {}
    for name, (module, source) in list_own_modules().items():
        ending = "/__init__.py" if hasattr(module, "__path__") else ".py"
        files[f"loaded/{name.replace('.', '/')}{ending}"] = source
    folders: list[str] = []
    for entry in filter(is_own_folder, search_path):
        found = list(itertools.islice(_sources(entry, 0), _MAX_FILES + 1))
        if len(found) > _MAX_FILES:
            warnings.warn(
                f"{entry} has over {_MAX_FILES} modules: nodes get only those that are imported",
                stacklevel=2,
            )
            continue
        folders.append(str(len(folders)))
        files |= {f"{folders[-1]}/{os.path.relpath(path, entry)}": path for path in found}
    return files, [f"{_CODE_FOLDER}/{folder}" for folder in (*folders, "loaded")]


def is_own_folder(entry: str) -> bool:
    installed = tuple(os.path.join(prefix, "lib", "") for prefix in (sys.prefix, sys.base_prefix))
    is_installed = entry.startswith(installed) or entry.endswith(("site-packages", "dist-packages"))
    return os.path.isdir(entry) and not is_installed


def _sources(folder: str, depth: int) -> Iterator[str]:
    """The folder's Python files. Folders without `__init__.py` are entered only at the top."""
    try:
        entries = [each for each in os.scandir(folder) if each.name.split(".")[0].isidentifier()]
    except OSError:
        return
    if depth > 1 and all(each.name != "__init__.py" for each in entries):
        return
    for each in entries:
        if each.name.endswith(".py"):
            yield each.path
        elif each.is_dir(follow_symlinks=False) and (depth or each.name != "tunewright"):
            yield from _sources(each.path, depth + 1)
