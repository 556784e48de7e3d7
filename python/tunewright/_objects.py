"""Converts and pickles the Python objects for which the engine has no value type."""

from __future__ import annotations

import numbers
import sys
import warnings
from collections.abc import Mapping
from typing import Any

from tunewright import _mappings, _pickling

_MAX_TEXT_LENGTH = 1000


def plain_setting(value: Any) -> Any:
    """A value of a config or an option, in the engine's types as far as that loses nothing."""
    return _mappings.to_group(value) if isinstance(value, Mapping) else plain_scalar(value)


def plain_scalar(value: Any) -> Any:
    """A NumPy number, boolean or string as Python's own; anything else unchanged."""
    numpy = sys.modules.get("numpy")
    if numpy is None or isinstance(value, numpy.timedelta64):
        return value
    if isinstance(value, numpy.floating):
        return float(value)
    if isinstance(value, (numpy.integer, numpy.bool_, numpy.str_)):
        return value.item()
    return value


def plain_result(value: Any) -> Any:
    """Converts arrays, tensors and subclasses to built-in types, which load without libraries."""
    if isinstance(value, Mapping):
        return dict(value)
    for builtin in (float, int):
        if isinstance(value, builtin):
            return builtin(value)
    if hasattr(value, "shape") and not isinstance(value, type):
        if hasattr(value, "tolist"):
            value = value.tolist()  # a long double stays one
        elif hasattr(value, "numpy"):
            return plain_result(value.numpy())
    if type(value) in (bool, int) or not is_real(value):
        return value
    try:
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    except (OverflowError, ValueError):  # too large for a float, or a signalling NaN
        return value


def is_real(value: Any) -> bool:
    """`Decimal` is a real number too, though it is not registered as one."""
    decimal = sys.modules.get("decimal")
    return isinstance(value, (numbers.Real, decimal.Decimal) if decimal else numbers.Real)


def dump(value: Any, key: str) -> tuple[str, bytes]:
    """The text that tables show for an object, and its pickle."""
    try:
        payload = _pickling.dumps(value, is_shared=True)
    except Exception as error:
        where = f"the value of '{key}'" if key else "a value"
        raise TypeError(f"{where}, a {type(value).__name__}, cannot be pickled: {error}") from error
    return _text_of(value), payload


def load(payload: bytes, file: str) -> Any:
    """The object that `dump` pickled, from its file if it has one."""
    if not file:
        return _pickling.loads(payload)
    with open(file, "rb") as stream:
        return _pickling.load(stream)


def load_or_text(payload: bytes, file: str, text: str) -> Any:
    """Like `load`, but falls back to the text, so results are readable without a module."""
    try:
        return load(payload, file)
    except Exception as error:
        warnings.warn(f"{text} is shown as text: it cannot be loaded ({error!r})", stacklevel=3)
        return text


def _text_of(value: Any) -> str:
    try:
        text = str(value)
    except Exception:
        text = object.__repr__(value)
    if len(text) > _MAX_TEXT_LENGTH:
        text = text[: _MAX_TEXT_LENGTH - 3] + "..."
    return text.encode(errors="backslashreplace").decode()


def accepts(function: Any, *arguments: Any, **keywords: Any) -> bool:
    """Whether the function's signature allows this call. False if it has no signature."""
    import inspect  # slow

    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except (TypeError, ValueError):
        return False
    return True
