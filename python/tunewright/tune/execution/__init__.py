"""How trials ask for resources."""

from tunewright._lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(__name__, {})
