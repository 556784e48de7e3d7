"""What the program says about its build and its machine."""

import json
import os
import platform
import re
import sys

import tunewright
from tunewright import _engine


def doctor(cli, *words, code=0, **variables):
    variables = {"TUNEWRIGHT_PYTHON": sys.executable} | variables
    return json.loads(cli("doctor", *words, "--json", code=code, env=variables).stdout)


def test_the_version_keeps_its_place_and_tells_the_build(cli):
    line = cli("--version").stdout
    assert line.split()[:2] == ["tunewright", tunewright.__version__]
    build = rf"{platform.system()} {platform.machine()}, \w+ [\d.]+, {_engine.OS_LAYER} layer\)\n$"
    assert re.search(build, line)


def test_it_finds_what_a_run_finds_and_leaves_nothing(cli):
    before = os.listdir(cli.folder)
    found = doctor(cli, "not/yet", SLURM_CPUS_PER_TASK="1")
    assert found["CPUs"]["found"].startswith("1 (from Slurm)")
    assert found["Disk"]["found"].startswith(f"{cli.folder} is on ")
    assert found["Python"] == {
        "found": f"{platform.python_version()} at {sys.executable}",
        "warnings": [],
        "problems": [],
    }
    assert os.listdir(cli.folder) == before


def test_it_names_what_is_wrong(cli):
    found = doctor(
        cli,
        CUDA_VISIBLE_DEVICES=",".join(map(str, range(99))),
        OMP_NUM_THREADS="8",
        TUNEWRIGHT_PYTHON="/no/python",
        RAY_ADDRESS="head:6379",
        SLURM_JOB_ID="7",
        SLURM_JOB_NUM_NODES="3",
        TUNEWRIGHT_NETWORK_FILESYSTEM="1",
    )
    assert "the environment names 99" in found["GPUs"]["warnings"][0]
    assert "OMP_NUM_THREADS=8" in found["CPUs"]["warnings"][0]
    assert "/no/python is not a working Python" in found["Python"]["warnings"][0]
    assert "needs Ray" in found["Ray"]["warnings"][0]
    assert "other nodes" in found["Slurm"]["warnings"][0]
    assert "(shared)" in found["Disk"]["found"]


def test_a_place_that_cannot_be_written_is_a_problem(cli):
    (cli.folder / "file").touch()
    assert "Not a directory" in doctor(cli, "file/results", code=1)["Disk"]["problems"][0]
    assert "contacts no storage" in cli("doctor", "s3://bucket", code=2).stderr
