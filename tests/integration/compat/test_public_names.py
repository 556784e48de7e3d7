"""Each public name, member and argument of the installed Ray works or is refused by name."""

import json
from pathlib import Path

SCRIPT = Path(__file__).parent / "scripts" / "public_names.py"


def test_nothing_public_is_simply_missing(script, tmp_path):
    listing = tmp_path / "names.json"
    script(SCRIPT, "list", listing)
    entries = json.loads(listing.read_text())
    assert len(entries) > 250

    # One gap of each kind is planted, which shows that the check can find it.
    planted = {"module": "ray.tune", "arguments": [], "members": {}}
    entries += [
        planted | {"name": "planted"},
        planted | {"name": "run", "arguments": ["planted"]},
        planted | {"name": "Tuner", "members": {"planted": [], "fit": ["planted"]}},
    ]
    listing.write_text(json.dumps(entries))
    options = {"flags": ("-m", "tunewright"), "env": {"KERAS_BACKEND": "torch"}}
    gaps = script(SCRIPT, "check", listing, **options).stdout.split()
    assert gaps == ["Tuner.fit(planted=)", "Tuner.planted", "ray.tune.planted", "run(planted=)"]
