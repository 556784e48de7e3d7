"""Checkpoints copied by hand, to a folder and to fsspec's file system in memory."""

import os
from pathlib import Path

import pytest
from tunewright.air import Checkpoint
from tunewright.tune.cloud import TrialCheckpoint


@pytest.fixture(params=["file", "memory"])
def uri(request, tmp_path):
    return f"{request.param}://{tmp_path}/remote"


def folder_with(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return str(path)


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def test_a_checkpoint_comes_back_from_its_uri(uri):
    assert Checkpoint.from_dict({"step": 3}).to_uri(uri) == uri
    assert Checkpoint.from_uri(uri).to_dict() == {"step": 3}
    with pytest.raises(FileNotFoundError, match="elsewhere"):
        Checkpoint.from_uri(f"{uri}/elsewhere").to_dict()


def test_a_trial_checkpoint_remembers_its_paths_and_replaces_only_when_told(uri, tmp_path):
    old, new = {"old": "1"}, {"deep/new": "2"}
    checkpoint = TrialCheckpoint(folder_with(tmp_path / "old", old))
    with pytest.raises(RuntimeError, match="no cloud_path"):
        checkpoint.upload()
    assert checkpoint.upload(uri) == uri
    checkpoint.upload(f"{uri}_second")
    assert checkpoint.cloud_path == uri

    checkpoint.upload(local_path=folder_with(tmp_path / "new", new))
    assert files_in(checkpoint.download(local_path=str(tmp_path / "both"))) == old | new
    checkpoint.upload(local_path=str(tmp_path / "new"), clean_before=True)
    assert files_in(checkpoint.download()) == old
    assert files_in(checkpoint.download(overwrite=True)) == new
    assert os.fspath(checkpoint) == str(tmp_path / "old")

    with pytest.raises(FileNotFoundError):
        checkpoint.download(f"{uri}_missing", overwrite=True)
    assert files_in(checkpoint) == new
    with pytest.raises(RuntimeError, match="no local_path"):
        TrialCheckpoint(cloud_path=uri).download()


def test_cleaning_never_removes_the_source(tmp_path):
    checkpoint = TrialCheckpoint(folder_with(tmp_path / "inner", {"state": "1"}))
    with pytest.raises(ValueError, match="holds the checkpoint"):
        checkpoint.upload(f"file://{tmp_path}", clean_before=True)
    assert files_in(checkpoint) == {"state": "1"}
