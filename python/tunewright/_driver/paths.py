"""Where an experiment is."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, Any, NamedTuple

from tunewright import _engine, _storage
from tunewright._checkpoint import locate
from tunewright.tune._configs import RunConfig

if TYPE_CHECKING:
    from tunewright._storage import Location, RemoteExperiment


class ExperimentPath(NamedTuple):
    path: str  # the directory that the run works in, absolute
    remote: RemoteExperiment | None = None
    call: _engine.ProgramCall | None = None  # which of the script's experiments this is

    @classmethod
    def at(cls, where: str | Location, local_dir: str | None = None) -> ExperimentPath:
        if isinstance(where, str):
            return cls(where)
        remote = _storage.RemoteExperiment(where, local_dir)
        return cls(remote.working_copy, remote)

    @property
    def name(self) -> str:
        """For messages."""
        return self.remote.location.name if self.remote else self.path

    @property
    def results(self) -> str | Location:
        """Where the results are read from once the run has ended."""
        return self.remote.location if self.remote and not self.remote.local_dir else self.path

    def redirected(self, moved_to: str) -> ExperimentPath:
        """The place that `tunewright resume` was given, if it is another than the script names."""
        return ExperimentPath.at(locate(moved_to)) if moved_to not in ("", self.path) else self

    def for_call(self, trainable_name: str) -> ExperimentPath:
        call = _engine.next_call(self.name, trainable_name)
        return self.redirected(call.moved_to)._replace(call=call)

    def has_store(self) -> bool:
        return _engine.has_store(self.path) or bool(self.remote and self.remote.exists())


def _roots(config: RunConfig) -> tuple[str | Location, str | None]:
    """Where experiments are stored and, if that is remote, any local folder that is named too."""
    upload_dir = getattr(config.sync_config, "upload_dir", None)
    given = [each for each in (upload_dir, config.storage_path, config.local_dir) if each]
    default = os.environ.get("TUNE_RESULT_DIR") or "~/ray_results"
    root = locate(given[0] if given else default, config.storage_filesystem)
    others = {locate(each) for each in given[1:]} - {root}
    local = others.pop() if others and not isinstance(root, str) else None
    if others or not isinstance(local, str | None):
        raise ValueError("storage_path, local_dir and upload_dir may name one local and one remote")
    return root, local


def named_place(config: RunConfig) -> ExperimentPath:
    """The experiment of a config that has a name, for reading."""
    root, local = _roots(config)
    return _below(root, config.name or "", local)


def path_for(config: RunConfig, trainable_name: str) -> ExperimentPath:
    """The experiment that the config names, or else a new, dated one."""
    root, local = _roots(config)
    name = config.name
    if not name and os.environ.get("TUNE_DISABLE_DATED_SUBDIR", "0") != "0":
        name = trainable_name.replace("/", "_")
    if name:
        return _below(root, name, local).for_call(trainable_name)
    call = _engine.next_call("", trainable_name)
    if not call.moved_to:
        name = _fresh_name(root, trainable_name.replace("/", "_"))
        return _below(root, name, local)._replace(call=call)
    # Where it has not moved, the script's own root keeps its file system and credentials.
    name = os.path.basename(call.moved_to.partition("?")[0].rstrip("/"))
    place = _below(root, name, local)
    return (place if place.name == call.moved_to else place.redirected(call.moved_to))._replace(
        call=call
    )


def _below(root: str | Location, name: str, local: str | None) -> ExperimentPath:
    if isinstance(root, str):
        return ExperimentPath(os.path.normpath(os.path.join(root, name)))
    return ExperimentPath.at(root.join(name), local and os.path.join(local, name))


def _fresh_name(root: str | Location, name: str) -> str:
    dated = f"{name}_{time.strftime('%Y-%m-%d_%H-%M-%S')}"
    # Two runs that start in the same second get a directory each.
    claimed = dated
    while not (isinstance(root, str) and _claim(os.path.join(root, claimed))):
        claimed = f"{dated}_{os.urandom(2).hex()}"
        if not isinstance(root, str):
            break
    return claimed


def _claim(path: str) -> bool:
    try:
        os.makedirs(path)
    except FileExistsError:
        if not os.path.isdir(path):
            raise
        return False
    return True


def path_of_stored(path: str | os.PathLike[str], filesystem: Any) -> ExperimentPath:
    return ExperimentPath.at(locate(path, filesystem))


def refuse_ray_directory(path: str) -> None:
    """Raises ValueError if Ray Tune wrote the experiment in this directory."""
    if os.path.isdir(path) and not _engine.has_store(path):
        names = os.listdir(path)
        if "tuner.pkl" in names or any(name.startswith("basic-variant-state") for name in names):
            raise ValueError(
                f"{path} was written by Ray Tune and cannot be resumed: finish it with Ray Tune, "
                "or extend a copy that tunewright.import_results has made"
            )
