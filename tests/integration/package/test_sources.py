"""How the build treats the archives of its pinned libraries, without a network."""

import subprocess

from scripting import ROOT


def download_into(folder):
    words = ["cmake", f"-DTUNEWRIGHT_SOURCES={folder}", "-P", ROOT / "cmake/Sources.cmake"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode != 0
    return " ".join(done.stderr.split())


def test_a_missing_archive_is_named_and_another_of_that_name_is_refused(tmp_path):
    message = download_into(tmp_path)
    name = message.partition("Install it, or put ")[2].partition(" into a folder")[0]
    assert name.endswith((".tar.gz", ".conda"))
    assert not list(tmp_path.iterdir())
    (tmp_path / name).write_text("something else")
    assert f"{name} has the SHA-256" in download_into(tmp_path)
