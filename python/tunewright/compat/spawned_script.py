"""What multiprocessing runs in a process that a script under `python -m tunewright` spawns."""

import os

from tunewright.compat import scripts

if __name__ == "__mp_main__":
    scripts.run(os.environ[scripts.TARGET_VARIABLE], globals())
