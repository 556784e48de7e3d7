"""The W&B calls of `WandbLoggerCallback`, which run in the tracker's process."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from tunewright.integration._wandb_keys import is_keyless

# W&B shows a run that exits with this code as killed.
_INTERRUPTED = 255
_PARALLEL_UPLOADS = 8
# The share of the time that goes to trying a server that keeps failing.
_RETRY_SHARE = 0.1


class Media(NamedTuple):
    """A W&B media object with its file's content, since the file is deleted with the trial."""

    value: Any
    content: bytes


def start_run(options: Mapping[str, Any], warn: Callable[[str], None]) -> tuple[Any, bool]:
    """A run, and whether it had to be an offline one because the server cannot be used."""
    import wandb

    if is_keyless(options.get("mode")):
        return wandb.init(**options), False
    try:
        return wandb.init(**{"resume": "allow", **options}), False
    except wandb.errors.CommError as error:
        warn(f"the server cannot be used, so runs are kept offline for `wandb sync`: {error}")
        return wandb.init(**_kept_offline(options)), True


def _kept_offline(options: Mapping[str, Any]) -> dict[str, Any]:
    # W&B's service keeps the id of a run that failed to start, so a new id is needed.
    own_id = {"id": f"{options['id']}-offline"} if options.get("id") else {}
    return {**options, **own_id, "mode": "offline"}


class WandbSink:
    def __init__(
        self, media_options: Mapping[str, Mapping[str, Any]], warn: Callable[[str], None]
    ) -> None:
        self._media_options = media_options
        self._warn = warn
        self._runs: dict[str, Any] = {}
        self._failures = 0  # in a row, to start a run on the server
        self._offline_until = 0.0
        # Finishing waits for the upload, during which other trials are logged.
        self._uploads = ThreadPoolExecutor(_PARALLEL_UPLOADS)
        self._media_folder = tempfile.TemporaryDirectory(prefix="tunewright-media-")

    def start(self, trial_id: str, options: dict[str, Any]) -> None:
        if trial_id in self._runs:
            self.configure(trial_id, options["config"])
            return
        options = {**options, "reinit": "create_new"}
        if (started := time.monotonic()) < self._offline_until:
            self._runs[trial_id], _ = start_run(_kept_offline(options), self._warn)
            return
        self._runs[trial_id], has_failed = start_run(options, self._warn)
        self._failures = self._failures + 1 if has_failed else 0
        if self._failures > 1:
            self._offline_until = started + (time.monotonic() - started) / _RETRY_SHARE

    def configure(self, trial_id: str, config: dict[str, Any]) -> None:
        if run := self._runs.get(trial_id):
            run.config.update(config, allow_val_change=True)

    def log(self, trial_id: str, values: dict[str, Any]) -> None:
        if run := self._runs.get(trial_id):
            row = {}
            for key, value in values.items():
                try:
                    row[key] = self._as_loggable(value)
                except Exception as error:
                    self._warn(f"{key!r} is not logged: {error}")
            run.log(row)

    def upload(self, trial_id: str, name: str, directory: str) -> None:
        import wandb

        # Retention may have deleted the checkpoint by now.
        if (run := self._runs.get(trial_id)) and os.path.isdir(directory):
            artifact = wandb.Artifact(name, type="model")
            artifact.add_dir(directory)
            run.log_artifact(artifact)

    def end(self, trial_id: str, exit_code: int) -> None:
        if run := self._runs.pop(trial_id, None):
            self._uploads.submit(self._finish, run, exit_code)

    def flush(self) -> None:
        """Does nothing: W&B uploads in the background."""

    def close(self) -> None:
        for trial_id in list(self._runs):
            self.end(trial_id, _INTERRUPTED)
        self._uploads.shutdown()
        self._media_folder.cleanup()

    def _finish(self, run: Any, exit_code: int) -> None:
        try:
            run.finish(exit_code=exit_code)
            self._warn("")  # the relay's sign of progress
        except Exception as error:
            self._warn(f"{type(error).__name__}: {error}")

    def _as_loggable(self, value: Any) -> Any:
        import wandb

        if isinstance(value, Media):
            folder = tempfile.mkdtemp(dir=self._media_folder.name)
            path = os.path.join(folder, os.path.basename(value.value._path))
            with open(path, "wb") as file:
                file.write(value.content)
            value.value._path = path
            return value.value
        if not isinstance(value, list):
            return value
        # report() converted arrays to lists, so the nesting depth tells images from videos.
        kind = {3: "Image", 4: "Video"}.get(_depth_of(value))
        if kind is None:
            return [self._as_loggable(item) for item in value]
        import numpy

        return getattr(wandb, kind)(numpy.asarray(value), **self._media_options[kind])


def _depth_of(value: Any) -> int:
    return 1 + _depth_of(value[0]) if isinstance(value, list) and value else 0
