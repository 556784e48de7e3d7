"""A limit on how many of a searcher's trials are live."""

from __future__ import annotations

from tunewright import _engine
from tunewright.tune.search._hosted import source_of
from tunewright.tune.search._wrapper import Wrapper
from tunewright.tune.search.searcher import Searcher


class ConcurrencyLimiter(Wrapper):
    """Asks `searcher` for a config only while fewer than `max_concurrent` trials are live.

    With `batch`, it waits until all of them have ended before it tells the searcher or asks again.
    """

    _passes_trial_ids = True  # `searcher` knows each trial by the run's own id

    def __init__(self, searcher: Searcher, max_concurrent: int, batch: bool = False) -> None:
        super().__init__(searcher)
        if max_concurrent < 1:
            raise ValueError(f"max_concurrent must be at least 1, not {max_concurrent}")
        self.max_concurrent = max_concurrent
        self.batch = batch

    def set_max_concurrency(self, max_concurrent: int) -> bool:
        self.max_concurrent = max_concurrent
        self.searcher.set_max_concurrency(max_concurrent)
        return True

    def _build(self) -> _engine.Source:
        source = source_of(self.searcher, self._task)
        return _engine.limit_concurrency(source, self.max_concurrent, bool(self.batch))
