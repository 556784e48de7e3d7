"""Callbacks for training frameworks and experiment trackers.

Each module imports its library only when something in it is used.
"""

from tunewright._lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, {})
