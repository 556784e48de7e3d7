"""What a release offered still works. `scripts/record-surface` writes the records."""

import importlib
import pickle
from pathlib import Path

import pytest

from command import PROGRAM
from scripting import ROOT
from surface import pickled_settings, program_surface, python_surface

releases = pytest.mark.parametrize(
    "release", sorted(ROOT.glob("tests/data/surface/[0-9]*")), ids=lambda path: path.name
)


@pytest.fixture(scope="module")
def experiments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiments")
    program_surface.make_experiments(PROGRAM, folder)
    return folder


def read(path):
    return path.read_text().splitlines()


def assert_none(breaks):
    if breaks := list(breaks):
        pytest.fail("\n".join(["The release's users depend on these:", *breaks]), pytrace=False)


@releases
@pytest.mark.parametrize("root", ["tunewright", "ray"])
def test_python_names_and_signatures(release, root, script):
    # In a new process, where no other test has imported anything or set the alias.
    checked = script(f"""
        import sys
        sys.path.append({str(Path(__file__).parents[1])!r})
        from surface.python_surface import find_breaks
        with open({str(release / "python.txt")!r}) as record:
            for message in find_breaks(record.read().splitlines(), {root!r}):
                print(message)
    """)
    assert_none(checked.stdout.splitlines())


@releases
def test_names_in_stored_pickles(release):
    def find_breaks():
        for module, names in map(program_surface.split_line, read(release / "pickles.txt")):
            for name in names:
                try:
                    getattr(importlib.import_module(module), name)
                except (ImportError, AttributeError) as error:
                    yield f"stored pickles name {module}.{name}, which is gone ({error})"

    assert_none(find_breaks())


@releases
def test_pickled_settings_still_run(release, tmp_path):
    for name, pickled in pickle.loads((release / "settings.pkl").read_bytes()).items():
        results = pickled_settings.run(tmp_path, name, pickle.loads(pickled))
        assert [result.error for result in results] == [None, None], name


@releases
def test_subcommands_flags_and_experiment_keys(release, experiments):
    current = program_surface.describe_command(PROGRAM, experiments)
    assert_none(program_surface.find_breaks(read(release / "command.txt"), current))


@releases
def test_dashboard_routes(release, experiments):
    current = program_surface.describe_routes(PROGRAM, experiments)
    assert_none(program_surface.find_breaks(read(release / "routes.txt"), current))


def test_the_next_release_can_be_recorded():
    lines = list(python_surface.describe_names())
    assert "tune.get_checkpoint def()" in lines
    assert_none(python_surface.find_breaks(lines))


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        ("(a, b=1, d=2, *, c=None, e=3, **rest)", None),
        ("(a=0, b=1, c=None, **others)", None),
        ("(a, b=1, *, c=None)", "no longer takes **rest"),
        ("(a, *, c=None, **rest)", "no longer has the parameter b"),
        ("(a, d=2, b=1, *, c=None, **rest)", "no longer takes b in position 2"),
        ("(a, *, b=1, c=None, **rest)", "no longer takes b in position 2"),
        ("(a, /, b=1, *, c=None, **rest)", "no longer takes a by keyword"),
        ("(a, b=2, *, c=None, **rest)", "has another default for b"),
        ("(a, b=1, *, c, **rest)", "has another default for c"),
        ("(a, b=1, *, c=None, d, **rest)", "has the new required parameter d"),
    ],
)
def test_only_compatible_signatures_pass(new, reason):
    old, new = map(python_surface.parse_signature, ["(a, b=1, *, c=None, **rest)", new])
    assert python_surface.compare_signatures(old, new) == reason
