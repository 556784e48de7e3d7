"""Tuning for scikit-learn's estimators."""

from tunewright.sklearn._search import SearchCV

__all__ = ["SearchCV"]
