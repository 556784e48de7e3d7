"""The scripts that `make lint` runs accept a sound tree, and name each kind of fault."""

import shutil
import subprocess

import pytest

from scripting import ROOT


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("path", "line", "complaint"),
    [
        ("src/engine/a.cpp", '#include "store/store.h"', None),
        ("src/os/a.cpp", '#include <unistd.h>\nauto path = "/proc/self";', None),
        ("src/base/a.h", "#include <vector>\n#include <fmt/core.h>", None),
        ("src/model/a.h", '#include "store/store.h"', "a.h:1: src/model may not include"),
        ("src/store/a.cpp", '#include "exec/executor.h"', "may not include exec/executor.h"),
        ("src/cli/a.cpp", '#include "engine/run.h"', "may not include engine/run.h"),
        ("src/cli/a.cpp", '#include "../engine/run.h"', "may not include ../engine/run.h"),
        ("bindings/a.cpp", '#include "store/store.h"', "may not include store/store.h"),
        ("include/tunewright/a.h", '#include "base/text.h"', "may not include base/text.h"),
        ("src/exec/a.cpp", "#include <unistd.h>", "is a system header"),
        ("src/cli/a.cpp", "#include <csignal>", "is a system header"),
        ("src/cli/a.cpp", "#include <engine/run.h>", "engine/run.h"),
        ("src/store/a.cpp", 'read("/proc/self/stat");', "only src/os may read /proc"),
        ("src/new/a.cpp", "", "not in the table"),
    ],
)
def test_check_layers(script, path, line, complaint):
    script.write(path, line)
    done = run(ROOT / "scripts/check-layers", script.folder)
    assert done.returncode == (1 if complaint else 0), done.stderr
    assert (complaint or "") in done.stderr


def test_check_compiles_alone_finds_what_a_batched_build_hides(script):
    script.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.25)
        project(batched CXX)
        add_library(batched src/a.cpp src/b.cpp)
        target_compile_definitions(batched PRIVATE SIZE=1)
        """,
    )
    script.write("src/a.h", "#pragma once\nstruct A { int values[SIZE]; };")
    script.write("src/a.cpp", '#include "a.h"\n#include "c.h"')
    script.write("src/b.cpp", "A b;")
    script.write("src/c.h", "extern A c;")
    (script.folder / "scripts").mkdir()
    check = shutil.copy(ROOT / "scripts/check-compiles-alone", script.folder / "scripts")
    build = script.folder / "build"
    settings = ["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    assert run("cmake", "-GNinja", "-S", script.folder, "-B", build, *settings).returncode == 0
    assert run("cmake", "--build", build).returncode == 0

    done = run(check, build)
    assert done.returncode == 1
    blamed = [line.split()[0] for line in done.stderr.splitlines() if "compile alone" in line]
    assert blamed == [f"{script.folder}/src/{name}" for name in ("b.cpp", "c.h")]

    script.write("src/b.cpp", '#include "a.h"\nA b;')
    script.write("src/c.h", '#include "a.h"\nextern A c;')
    assert run(check, build).returncode == 0
