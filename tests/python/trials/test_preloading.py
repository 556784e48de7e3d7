"""The fork server imports installed libraries ahead of trials, unless that would change a trial."""

import json
import textwrap

import pytest

from scripting import linux_layer_only

pytestmark = linux_layer_only

# Slow enough to be worth a server. A private number may differ between processes.
SLOW = "import os, time\ntime.sleep(0.3)\n_pid = os.getpid()\n"
SEARCH = """
import json, os, random, sys, warnings
from tunewright import tune

def train(config):
    number = config["number"]
{body}
    return {{"value": value, "ahead": library._pid != os.getpid()}}

results = tune.Tuner(
    train,
    param_space={{"number": tune.grid_search(list(range({count})))}},
    tune_config=tune.TuneConfig(max_concurrent_trials=1),
    run_config=tune.RunConfig(name="run", verbose=0),
).fit()
assert not results.errors, results.errors
print(json.dumps([result.metrics for result in results]))
"""


class Outcome:
    def __init__(self, done):
        self.results = json.loads(done.stdout.splitlines()[-1])
        self.values = [result["value"] for result in self.results]
        self.ahead = [result["ahead"] for result in self.results]
        self.warnings = done.stderr


@pytest.fixture
def install(script):
    def write(name, source="", slow=True):
        script.write(f"site-packages/{name}.py", SLOW * slow + textwrap.dedent(source))

    script.environment["PYTHONPATH"] += f":{script.folder}/site-packages"
    return write


@pytest.fixture
def search(script):
    """Runs trials one by one. The body sees `number`, and sets `library` and `value`."""

    def run(body, count=4, **options):
        source = SEARCH.format(body=textwrap.indent(textwrap.dedent(body), "    "), count=count)
        outcome = Outcome(script(source, **options))
        assert not script.survivors()
        return outcome

    return run


@pytest.mark.parametrize(
    "statement", ["import library", "library = __import__('importlib').import_module('library')"]
)
def test_later_trials_find_the_library_loaded_and_as_new(install, search, statement):
    install("library", "calls = []")
    outcome = search(f"{statement}; library.calls.append(1); value = len(library.calls)")
    assert (outcome.ahead[0], outcome.ahead[-1]) == (False, True)
    assert outcome.values == [1] * 4
    assert outcome.warnings == ""


def test_it_can_be_switched_off(install, search):
    install("library")
    assert not any(search("import library; value = 0", env={"TUNEWRIGHT_PRELOAD": "0"}).ahead)


def test_the_users_own_module_runs_in_each_trial_and_its_library_ahead(script, install, search):
    install("library")
    script.write("own.py", "import library, os\nPID = os.getpid()")
    outcome = search("import own; library = own.library; value = own.PID == os.getpid()")
    assert all(outcome.values)
    assert outcome.ahead[-1]


@pytest.mark.parametrize(
    "read",
    [
        "os.environ.get('FLAVOUR')",
        "os.getenv('FLAVOUR')",
        "dict(os.environ).get('FLAVOUR')",
        "os.environb.get(b'FLAVOUR', b'').decode() or None",
    ],
)
@pytest.mark.parametrize("first", [0, 3], ids=["always", "only_later"])
def test_a_variable_that_is_set_first_reaches_the_import(install, search, read, first):
    install("library", f"flavour = [{read}]")
    outcome = search(
        f"""
        if number >= {first}:
            os.environ["FLAVOUR"] = str(number)
        import library
        value = library.flavour[0]
        """,
        count=5,
    )
    assert outcome.values == [str(number) if number >= first else None for number in range(5)]
    assert outcome.warnings.count("in this trial FLAVOUR is set before") == (first > 0)
    assert [result["training_iteration"] for result in outcome.results] == [1] * 5


def test_a_variable_that_only_native_code_reads_reaches_the_import(install, search):
    install("library", "import numpy")
    outcome = search(
        """
        if number == 3:
            os.environ["OPENBLAS_CORETYPE"] = "Nehalem"
        import library
        value = 0
        """
    )
    assert outcome.ahead[2:] == [True, False]


def test_a_variable_that_the_import_ignores_or_that_is_set_later_keeps_nothing_out(install, search):
    install("library", "os.environ.get('READ')")
    outcome = search(
        """
        os.environ["IGNORED"] = str(number)
        sys.path.append(os.getcwd())
        import library
        os.environ["READ"] = value = str(number)
        import library
        """
    )
    assert outcome.ahead[-1]
    assert outcome.warnings == ""


def test_what_a_refused_library_loads_is_still_imported_ahead(install, search):
    install("inner")
    install("outer", "import inner\nbackend = [os.environ.get('BACKEND')]")
    outcome = search(
        """
        os.environ["BACKEND"] = str(number)
        import outer
        library, value = outer.inner, outer.backend[0]
        """
    )
    assert outcome.values == ["0", "1", "2", "3"]
    assert outcome.ahead[-1]
    assert outcome.warnings.count("Each trial imports outer for itself") == 1
    assert "in trials BACKEND is set before" in outcome.warnings


@pytest.mark.parametrize(
    "change",
    [
        "sys.path.insert(0, os.environ['TUNE_ORIG_WORKING_DIR'] + '/other')",
        "sys.modules['inner'] = type(sys)('inner'); sys.modules['inner'].NAME = 'other'",
    ],
)
def test_a_trial_that_puts_another_module_in_the_way_gets_it(script, install, search, change):
    install("inner", "NAME = 'installed'", slow=False)
    install("library", "from inner import NAME")
    script.write("other/inner.py", "NAME = 'other'")
    outcome = search(f"if number == 3:\n    {change}\nimport library\nvalue = library.NAME")
    assert outcome.ahead[2]
    assert outcome.values == ["installed"] * 3 + ["other"]


def test_a_trial_may_replace_the_environment_object(install, search):
    install("library", "flavour = [os.environ.get('FLAVOUR')]")
    outcome = search(
        """
        if number == 3:
            os.environ = {"FLAVOUR": "mock"}
        import library
        value = library.flavour[0]
        """
    )
    assert outcome.values == [None, None, None, "mock"]


def test_a_child_that_sets_a_variable_first_gets_its_own_import(install, search):
    install("library", "flavour = [os.environ.get('FLAVOUR')]")
    outcome = search(
        """
        value = 1
        if number == 3:
            if os.fork() == 0:
                os.environ["FLAVOUR"] = "child's"
                import library
                os._exit(library.flavour == ["child's"])
            value = os.waitstatus_to_exitcode(os.wait()[1])
        import library
        """
    )
    assert outcome.values == [1] * 4


def test_a_trial_that_starts_again_after_reports_goes_on_from_its_checkpoint(install, search):
    install("library", "flavour = [os.environ.get('FLAVOUR')]")
    outcome = search(
        """
        if tune.get_checkpoint() is None:
            os.mkdir("state")
            tune.report({}, checkpoint=tune.Checkpoint.from_directory("state"))
        if number == 3:
            os.environ["FLAVOUR"] = "late"
        import library
        value = library.flavour[0]
        """
    )
    assert outcome.values == [None, None, None, "late"]
    assert [result["training_iteration"] for result in outcome.results] == [2] * 4


@pytest.mark.parametrize(
    "source",
    [
        "FOLDER = os.getcwd()",
        "import uuid; _RUN = uuid.uuid4().hex",
        "STARTED = time.time()",
        "from tunewright import tune; TRIAL = tune.get_context().get_trial_id()",
        "open('params.pkl').close()",
        "open('library.log', 'w').close()",
        "import threading; threading.Thread(target=time.sleep, args=(99,), daemon=True).start()",
        "pipe = os.pipe()",
        "import tempfile; folders = [tempfile.mkdtemp(dir=os.environ['TUNE_RESULT_DIR'])]",
        "import multiprocessing; steps = multiprocessing.Value('i', 0)",
        "import random; random.seed(1)",
        "import logging; logging.basicConfig()",
        "import pickle; pickle.loads = lambda data, load=pickle.loads: load(data)",
        "import own",
        "os.path.exists('params.pkl') or os.abort()",
    ],
)
def test_an_import_that_depends_on_the_trial_or_is_unsafe_to_fork_stays_out(
    script, install, search, source
):
    script.write("own.py", "")
    install("library", source)
    assert not any(search("import library; value = 0", count=3).ahead)
    assert not (script.folder / "library.log").exists()


def test_an_import_that_hangs_in_the_server_holds_no_trial_up(install, search):
    install("library", "os.path.exists('params.pkl') or time.sleep(999)")
    assert search("import library; value = 0", count=3).values == [0] * 3


def test_a_librarys_generators_differ_between_trials_unless_seeded(install, search):
    install("library", "import random\nfree, fixed = random.Random(), random.Random(1)")
    outcome = search("import library; value = [library.free.random(), library.fixed.random()]")
    assert outcome.ahead[-2:] == [True, True]
    assert [len(set(draws)) for draws in zip(*outcome.values, strict=True)] == [4, 1]


def test_a_seed_gives_the_same_numbers_though_the_import_draws_one(install, search):
    install("library", "import random\nrandom.random()")
    outcome = search(
        "if number in (2, 3):\n    random.seed(0)\nimport library\nvalue = random.random()"
    )
    assert outcome.ahead[1]
    assert outcome.values[2] == outcome.values[3] == 0.7579544029403025  # the second of seed 0


def test_exit_handlers_filters_and_kept_paths_are_each_trials_own(script, install, search):
    install(
        "library",
        """
        import atexit, warnings

        def save(folder=os.getcwd()):
            open(os.path.join(folder, "saved"), "w").close()

        atexit.register(lambda: os.path.exists("params.pkl") and save())
        warnings.filterwarnings("ignore", "noise")
        """,
    )
    outcome = search(
        """
        warnings.simplefilter("error")
        import library
        value = warnings.warn("noise")
        """
    )
    assert outcome.ahead[-1]
    assert len(list(script.folder.glob("run/*/saved"))) == 4


def test_the_settings_that_an_import_changes_come_with_the_import(install, search):
    install(
        "library",
        """
        import logging, multiprocessing, signal, sys, warnings

        os.environ.setdefault("CACHE", "library's")
        sys.path.append("/vendored")
        sys.setrecursionlimit(5000)
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        logging.getLogger("library").setLevel(20)
        multiprocessing.set_start_method("spawn")
        warnings.filterwarnings("error", "noise")
        """,
    )
    outcome = search(
        """
        import logging, multiprocessing, signal

        def look():
            return [
                os.environ.get("CACHE"),
                "/vendored" in sys.path,
                sys.getrecursionlimit(),
                int(signal.getsignal(signal.SIGUSR1)),
                logging.getLogger("library").level,
                multiprocessing.get_start_method(allow_none=True),
                warnings.filters[0][0],
            ]

        before = look()
        logging.getLogger("library").setLevel(40)
        import library
        value = [before, look()]
        """
    )
    assert outcome.ahead[-1]
    assert outcome.values == [outcome.values[0]] * 4
    assert all(before != after for before, after in zip(*outcome.values[0], strict=True))


def test_an_import_error_shows_no_frame_of_the_watcher(fit):
    def train(config):
        import not_installed_anywhere  # noqa: F401

    (error,) = fit(train).errors
    assert "not_installed_anywhere" in str(error)
    assert str(error).count("File ") == 1
