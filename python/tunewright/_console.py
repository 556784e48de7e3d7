"""Where the engine's progress display writes: a terminal, a pipe or a notebook."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, TextIO

from tunewright import _engine

_MIN_COLUMNS = 20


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


def make_console(*, owns_screen: bool) -> _engine.Console:
    """Without `owns_screen` no table is redrawn in place, since it would cover a debugger."""
    is_notebook = _is_notebook()
    is_terminal = not is_notebook and owns_screen and _is_terminal()
    return _engine.Console(
        print=lambda text: _write(sys.stdout, text),
        warn=lambda text: _write(sys.stderr, text + "\n"),
        show=NotebookOutput().show if is_notebook else None,
        terminal_size=_terminal_size if is_terminal else None,
    )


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
