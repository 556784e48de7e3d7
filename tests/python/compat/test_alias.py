"""`python -m tunewright` and `alias_ray()`."""

import subprocess
import sys

import pytest


@pytest.fixture
def installed_ray(script):
    """A package named ray, ahead of anything else on the script's path."""
    script.write("ray/__init__.py", "__version__ = 'the real one'")
    script.write("ray/tune/__init__.py", "raise SystemExit('the real ray.tune was imported')")


def test_an_unedited_script_runs_with_the_alias_in_driver_trials_and_their_children(
    script, aliased, installed_ray
):
    script.write(
        "library.py",
        """
        import ray.tune

        def version(_=None):
            return ray.__version__

        def log(**metrics):
            ray.tune.report(metrics)
        """,
    )
    output = aliased(
        """
        import multiprocessing, subprocess, sys
        import ray
        from ray import tune
        import library

        def spawned_version():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return pool.apply(library.version)

        def train(config):
            command = [sys.executable, "-c", "import ray; print(ray.__version__)"]
            other = subprocess.check_output(command, cwd=config["folder"], text=True)
            library.log(own=library.version(), child=spawned_version(), other=other.strip())

        if __name__ == "__main__":
            import tunewright
            assert tune is tunewright.tune and ray.init is tunewright.init
            (trial,) = tune.run(train, config={"folder": sys.path[0]}, verbose=0).trials
            result = trial.last_result
            print(sys.argv[1:], spawned_version(), result["own"], result["child"], result["other"])
        """,
        "--help",
        "two words",
    )
    assert output.stdout == "['--help', 'two words'] 2.54.0 2.54.0 2.54.0 the real one\n"


def test_the_call_makes_ray_look_installed(script):
    output = script("""
        import importlib.metadata, importlib.util
        import tunewright

        tunewright.alias_ray()
        tunewright.alias_ray()
        assert importlib.util.find_spec("ray") and importlib.util.find_spec("ray.tune")
        assert importlib.util.find_spec("ray.no_such_module") is None
        import ray.cloudpickle as pickle
        from ray.tune.suggest.basic_variant import BasicVariantGenerator
        from ray.tune.search.basic_variant import BasicVariantGenerator as Same
        assert Same is BasicVariantGenerator is tunewright.tune.search.BasicVariantGenerator
        assert pickle.loads(pickle.dumps(lambda: 3))() == 3

        def train(config):
            import ray
            return {"version": ray.__version__}

        trial = tunewright.tune.run(train, verbose=0).trials[0]
        installed = importlib.metadata.version("ray")
        print(installed, trial.last_result["version"], tunewright.__version__[0])
    """)
    assert output.stdout == "2.54.0 2.54.0 0\n"


def test_nothing_is_aliased_unasked_and_a_late_call_is_refused(script, installed_ray):
    output = script(
        """
        import tunewright, ray

        def train(config):
            return {"version": ray.__version__}

        print(tunewright.tune.run(train, verbose=0).trials[0].last_result["version"])
        tunewright.alias_ray()
        """,
        check=False,
    )
    assert output.stdout == "the real one\n"
    assert "RuntimeError: alias_ray() came too late" in output.stderr


def test_a_refusal_is_a_plain_traceback_of_the_script(aliased):
    output = aliased("import ray\n@ray.remote\ndef task(): ...", check=False)
    assert output.returncode == 1
    assert "ray.remote is not supported" in output.stderr
    assert "pip install 'ray'" in output.stderr
    assert "script_1.py" in output.stderr.splitlines()[1]


def test_installed_samples_are_loaded_as_scripts(script, aliased, installed_ray):
    script.write("ray/tune/examples/__init__.py", "")
    script.write("ray/tune/examples/sample.py", "from ray import tune\nchosen = tune.__name__")
    output = aliased("from ray.tune.examples.sample import chosen; print(chosen)")
    assert output.stdout == "tunewright.tune\n"


def test_the_command_line(script):
    script.write("package/__init__.py", "value = 7")
    script.write("package/__main__.py", "import ray, sys\nfrom . import value\nsys.exit(value)")
    script.write("windows.py", "").write_bytes(b"\xef\xbb\xbfimport ray\r\nprint('\xc3\xa9')\r\n")

    def command(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "tunewright", *arguments],
            cwd=script.folder,
            env=script.environment,
            capture_output=True,
            text=True,
        )
        return done.returncode, (done.stdout + done.stderr).partition("\n")[0]

    assert command("-m", "package") == (7, "")
    assert command("windows.py") == (0, "é")
    assert command() == (2, "usage: python -m tunewright SCRIPT [ARG...]")
    assert command("-m", "absent") == (2, "python -m tunewright: there is no module named absent")
    missing = f"cannot open {script.folder}/absent.py: No such file or directory"
    assert command("absent.py") == (2, f"python -m tunewright: {missing}")
