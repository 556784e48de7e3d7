"""The error of a run as a whole."""


class TuneError(Exception):
    """A run cannot go on, or some of its trials did not complete."""
