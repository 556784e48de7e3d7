"""Forks trials, and further servers that have also imported what trials import."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable

from tunewright import _engine
from tunewright._worker import preloading, session, termination, trial_loop
from tunewright._worker.preloading import first_use
from tunewright._worker.preloading.recorder import Recorder
from tunewright._worker.seeds import Seeds


class ForkServer:
    def __init__(
        self,
        program: _engine.WorkerProgram,
        options: session.Options,
        seeds: Seeds,
        reseeding: list[Callable[[], object]],
    ) -> None:
        self._program = program
        self._seeds = seeds
        self._reseeding = reseeding
        self._loader: preloading.Loader | None = None
        # A reused worker imports each module only once as it is.
        is_wanted = not options.reuse_actors and os.environ.get("TUNEWRIGHT_PRELOAD") != "0"
        # Preloading needs Linux's view of a process's libraries and working directory.
        if is_wanted and _engine.OS_LAYER == "linux":
            self._recorder = Recorder(program)

    def serve(self) -> bool:
        """Returns True in the process of each trial, and False in a server that has ended."""
        while True:
            first_use.fill_caches()
            trial_loop.flush_streams()
            # Garbage collection in a trial then does not copy the pages shared with the server.
            gc.freeze()
            if not self._program.serve_forks():
                return False
            # The handlers of preloaded modules stay: each trial would have registered them.
            if self._loader is None:
                termination.forget_exit_handlers()
            self._program.supervise()
            for reseed in self._reseeding:
                reseed()
            if (preload := _engine.receive_preload(self._program)) is None:
                return True
            self._preload(preload)

    def _preload(self, preload: _engine.Preload) -> None:
        self._loader = self._loader or preloading.Loader(self._program, self._recorder)
        with self._seeds.watching_imports():
            self._loader.load(preload)
        self._reseeding += self._seeds.plan([], [])
