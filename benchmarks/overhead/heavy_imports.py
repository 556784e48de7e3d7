"""A trainable that does no work, in a module that is slow to import."""

import time

import pandas  # noqa: F401
import pyarrow  # noqa: F401
import sklearn.ensemble  # noqa: F401


def report_times(config):
    for _ in range(config["reports"]):
        yield {"at": time.time()}
