"""Trainables that do no work, so that a run measures the tuner alone."""

import time


def report_times(config):
    for _ in range(config["reports"]):
        yield {"at": time.time()}
