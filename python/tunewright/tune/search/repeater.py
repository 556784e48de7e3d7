"""Several runs of each config, for noisy objectives."""

from __future__ import annotations

from tunewright import _engine
from tunewright.tune.search._hosted import source_of
from tunewright.tune.search._wrapper import Wrapper
from tunewright.tune.search.searcher import Searcher

TRIAL_INDEX = "__trial_index__"


class Repeater(Wrapper):
    """Runs each of `searcher`'s configs `repeat` times, and tells it their mean result.

    Every run counts as one of `num_samples`. With `set_index`, a config holds the number of its
    run, from 0, under `TRIAL_INDEX`.
    """

    def __init__(self, searcher: Searcher, repeat: int = 1, set_index: bool = True) -> None:
        super().__init__(searcher)
        if repeat < 1:
            raise ValueError(f"repeat must be at least 1, not {repeat}")
        self.repeat = repeat
        self._set_index = set_index

    def _build(self) -> _engine.Source:
        source = source_of(self.searcher, self._task)
        return _engine.repeat_trials(source, self.repeat, bool(self._set_index))
