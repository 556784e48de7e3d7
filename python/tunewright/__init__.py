"""Tunewright: a hyperparameter tuner with a C++ engine and Ray Tune's API."""
