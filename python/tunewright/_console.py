"""Where the engine's progress display writes: a terminal, a pipe or a notebook."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TextIO

_MIN_COLUMNS = 20


@dataclass
class Display:
    """The engine's `Console`, with the options of its `Progress`."""

    verbosity: int
    heading: str
    resume_hint: str
    print: Callable[[str], None]
    warn: Callable[[str], None]
    terminal_size: Callable[[], tuple[int, int]] | None = None
    show: Callable[[str], None] | None = None


class NotebookOutput:
    """One place in a cell's output, whose text can be replaced. Outside a notebook it prints."""

    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, text: str) -> None:
        if not _is_notebook():
            _write(sys.stdout, text + "\n")
        elif self._handle is None:
            display = sys.modules["IPython.display"].display
            self._handle = display({"text/plain": text}, raw=True, display_id=True)
        else:
            self._handle.update({"text/plain": text}, raw=True)


def make_display(verbosity: int, heading: str, resume_hint: str, *, owns_screen: bool) -> Display:
    """The table is redrawn in place only with `owns_screen`, as it would erase a debugger."""
    display = Display(
        verbosity,
        heading,
        resume_hint,
        print=lambda text: _write(sys.stdout, text),
        warn=lambda text: _write(sys.stderr, text + "\n"),
    )
    if _is_notebook():
        display.show = NotebookOutput().show
    elif owns_screen and _is_terminal():
        display.terminal_size = _terminal_size
    return display


def _is_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    return getattr(shell, "kernel", None) is not None


def _is_terminal() -> bool:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        return os.isatty(sys.stdout.fileno()) and os.environ.get("TERM") != "dumb"
    return False


def _terminal_size() -> tuple[int, int]:
    with contextlib.suppress(OSError, ValueError):
        size = os.get_terminal_size(sys.stdout.fileno())
        if size.columns >= _MIN_COLUMNS:
            return size.columns, size.lines
    return 80, 24


def _write(stream: TextIO | None, text: str) -> None:
    # A closed pipe or a lost terminal must not end the run.
    with contextlib.suppress(OSError, ValueError):
        if stream is not None:
            encoding = getattr(stream, "encoding", None) or "utf-8"
            stream.write(text.encode(encoding, "replace").decode(encoding))
            stream.flush()
