"""The error of a run as a whole."""


class TuneError(Exception):
    """A run cannot go on, or some of its trials did not complete."""


class MissingMetricError(TuneError, ValueError):
    """A trial has ended, and none has reported a metric that the run needs."""
