"""Each behaviour that Ray Tune's scheduler tests pin down has a test with its id in its name."""

import re
from pathlib import Path

COUNTS = {"MED": 8, "HB": 15, "BOHB": 4, "PBT": 22, "ASHA": 7, "NAN": 4, "E2E": 8}


def test_none_of_the_68_is_missing():
    here = Path(__file__).parent
    files = [*here.glob("test_*.py"), *(here.parents[1] / "cpp" / "schedule").glob("*_test.cpp")]
    text = "".join(file.read_text() for file in files)
    names = re.findall(r"^TEST\(\w+, (\w+)|^def test_(\w+)|\bids?=(.*)", text, re.MULTILINE)
    named = " ".join(map("".join, names)).upper()
    found = set(re.findall(r"(?<![A-Z0-9])([A-Z2]+)_(\d+)", named))
    wanted = {(kind, str(n + 1)) for kind, count in COUNTS.items() for n in range(count)}
    assert len(wanted) == 68
    assert wanted - found == set()
