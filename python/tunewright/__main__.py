"""`python -m tunewright script.py [args]` runs a Ray Tune script on Tunewright, unedited."""

import sys

from tunewright.compat.scripts import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
