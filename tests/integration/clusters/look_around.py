"""Runs trials that each wait for all others, and prints what they have found around them.

Arguments: JSON for `init`, the number of trials, and JSON for the request of each.
"""

import json
import os
import sys
import tempfile
import time

import tunewright
from tunewright import tune

options, count, request = map(json.loads, sys.argv[1:])
arrivals = tempfile.mkdtemp(dir=os.getcwd())


def look(config):
    tempfile.mkstemp(dir=arrivals)
    deadline = time.monotonic() + 60
    while len(os.listdir(arrivals)) < count:
        assert time.monotonic() < deadline, "the others have not started"
        time.sleep(0.05)
    return {"place": f"{os.environ['SLURMD_NODENAME']}:{os.environ['CUDA_VISIBLE_DEVICES']}"}


tunewright.init(**options)
analysis = tune.run(look, num_samples=count, resources_per_trial=request, verbose=0)
print(*sorted(result["place"] for result in analysis.results.values()))
