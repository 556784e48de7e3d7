"""An experiment's leading trials as a table for notebooks."""

from __future__ import annotations

import json
from collections.abc import Iterable
from html import escape

from tunewright import _engine

_ROWS = 10


def leaderboard_html(reader: _engine.ExperimentReader, metric: str | None, mode: str | None) -> str:
    """The best trials as an HTML table. It sets no colours, so it suits any notebook theme."""
    board = json.loads(_engine.leaderboard_json(reader, metric, mode, _ROWS))
    head = ["trial", "status", *board["metrics"], *board["parameters"]]
    rows = [[row["id"], row["fate"], *row["cells"]] for row in board["rows"]]
    if any(row["error"] for row in board["rows"]):
        head.append("error")
        for cells, row in zip(rows, board["rows"], strict=True):
            cells.append(row["error"])
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in board["counts"].items())
    caption = f"Trials: {summary or 'none'}."
    if len(reader) > _ROWS:
        caption += f" These are the {'best' if board['metrics'] else 'first'} {_ROWS}."
    body = "".join(_row("td", cells) for cells in rows)
    # The classes keep MathJax from reading dollar signs in values as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>'
        f"<table><thead>{_row('th', head)}</thead><tbody>{body}</tbody></table></div>"
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
