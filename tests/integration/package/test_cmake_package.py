"""The installed library, built with Python switched off, as another CMake project uses it."""

import re
import subprocess

import pytest

from scripting import ROOT

pytestmark = pytest.mark.timeout(1200)
MANUAL = (ROOT / "docs/cpp.md").read_text()


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    # Beside the development build and with its flags, so that ccache serves it.
    build, prefix = ROOT / "build/package", tmp_path_factory.mktemp("prefix")
    run("cmake", "-G", "Ninja", "-S", ROOT, "-B", build, "-DTUNEWRIGHT_PYTHON=OFF")
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", prefix)
    return prefix


def build_project(source, build, prefix):
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)


@pytest.mark.parametrize("number", range(MANUAL.count("```cpp")))
def test_each_program_of_the_manual(prefix, tmp_path, number):
    (tmp_path / "CMakeLists.txt").write_text(re.search(r"```cmake\n(.*?)```", MANUAL, re.S)[1])
    (tmp_path / "main.cpp").write_text(re.findall(r"```cpp\n(.*?)```", MANUAL, re.S)[number])
    build_project(tmp_path, tmp_path / "build", prefix)
    assert "TERMINATED" in run(tmp_path / "build/search", cwd=tmp_path, env={})


def test_the_pbt_example_is_read_and_resumed_by_the_installed_command(prefix, tmp_path):
    build_project(ROOT / "examples/cpp", tmp_path, prefix)
    output = run(tmp_path / "pbt", cwd=tmp_path)
    assert float(re.search(r"^loss (\S+) with", output, re.M)[1]) < 1
    assert list(tmp_path.glob("pbt_results/pbt_policy_*"))
    command = prefix / "bin/tunewright"
    trials = run(command, "trials", tmp_path / "pbt_results", env={})
    assert trials.count("TERMINATED") == 8
    assert "Resuming" in run(command, "resume", tmp_path / "pbt_results", env={})
    assert run(command, "trials", tmp_path / "pbt_results", env={}) == trials


def test_headers_and_programs_need_nothing_foreign(prefix):
    text = "".join(path.read_text() for path in prefix.glob("include/tunewright/*"))
    assert set(re.findall(r'#include [<"](\w+)[/.]', text)) == {"tunewright"}
    assert "python" not in run("ldd", prefix / "bin/tunewright")
