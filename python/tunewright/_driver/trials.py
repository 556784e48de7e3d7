"""The `Trial` objects of a run, for the hooks that users write in Python."""

from __future__ import annotations

import weakref
from typing import Any, ClassVar

from tunewright import _engine, _runtime
from tunewright._stored import StoredRun
from tunewright.tune.experiment.trial import Trial, _checkpoint_fetchers, _Origin


class TrialRegistry:
    """Gives each trial one object for the whole run, and makes none until a hook asks."""

    instances: ClassVar[weakref.WeakSet[TrialRegistry]] = weakref.WeakSet()

    def __init__(self, experiment_path: str, trainable_name: str) -> None:
        TrialRegistry.instances.add(self)
        self.experiment_path = experiment_path
        self.origin = _Origin(experiment_path, trainable_name)
        self.search_alg: Any = None
        self.driver: _engine.Driver | None = None
        self._trials: dict[int, Trial] = {}
        self._in_order: list[Trial] = []
        self._numbers: dict[str, int] = {}
        # The records that the engine does not hold: of finished trials, and of one being created.
        self._records: dict[int, _engine.TrialRecord] = {}
        self._stored: StoredRun | None = None

    def trial(self, number: int) -> Trial:
        if number not in self._trials:
            self._trials[number] = Trial(number, self._record, self.origin)
        return self._trials[number]

    def trials(self) -> list[Trial]:
        if self.driver is not None:
            self._in_order += map(self.trial, range(len(self._in_order), self.driver.trial_count))
        return self._in_order

    def live_trials(self) -> list[Trial]:
        unfinished = map(self.trial, self.driver.unfinished_trials() if self.driver else ())
        return [trial for trial in unfinished if not trial.is_finished()]

    def number_of(self, trial_id: str) -> int | None:
        for trial in self.trials()[len(self._numbers) :]:
            self._numbers[trial.trial_id] = trial._number
        return self._numbers.get(trial_id)

    def has_resources(self, resources: dict[str, Any]) -> bool:
        return self.driver is not None and self.driver.fits(resources)

    def total_resources(self) -> dict[str, float]:
        if self.driver is None:
            return _runtime.cluster_resources()
        return _runtime.by_ray_names(self.driver.capacity()[0])

    def largest_node(self) -> dict[str, float]:
        if self.driver is None:
            return self.total_resources()
        return _runtime.by_ray_names(self.driver.capacity()[1])

    def attach(self, driver: _engine.Driver) -> None:
        self.driver = driver
        _checkpoint_fetchers[self.experiment_path] = driver.fetch_checkpoint

    def keep(self, record: _engine.TrialRecord) -> Trial:
        """Holds on to a record that the engine has yet to take, or is about to drop."""
        self._records[record.number] = record
        return self.trial(record.number)

    def detach(self) -> None:
        """The run is over; the trials that users hold stay readable."""
        if self.driver is not None:
            for number in self._trials.keys() & self.driver.unfinished_trials():
                self.keep(self._record(number))
        self.driver = None
        _checkpoint_fetchers.pop(self.experiment_path, None)

    def _record(self, number: int) -> _engine.TrialRecord:
        record = (self.driver and self.driver.find_trial(number)) or self._records.get(number)
        if record is not None:
            return record
        # The trial finished before a resume.
        if self._stored is None or number >= len(self._stored.reader):
            self._stored = StoredRun.open(self.experiment_path)
        return self._stored(number)
