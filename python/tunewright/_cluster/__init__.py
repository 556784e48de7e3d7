"""Clusters: what must be Python. The engine decides what to reserve, and when."""
