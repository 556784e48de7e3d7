"""The `tune_controller` argument that Python schedulers get during a run.

A hook's requests are queued until it returns, but are visible at once in the state that it reads.
"""

from __future__ import annotations

import contextlib
import logging
import types
from collections.abc import Iterable, Iterator
from typing import Any

from tunewright import _engine
from tunewright._lazy import added_members
from tunewright.tune._keywords import also_named
from tunewright.tune._policy_state import RunView
from tunewright.tune.execution.placement_groups import parse_resources
from tunewright.tune.experiment.trial import Trial
from tunewright.tune.schedulers._ports import ITERATION, Effect, Port

# For each effect that moves a trial: the statuses from which it does, and the one it leads to.
_MOVES = {
    "stop": ((Trial.PENDING, Trial.RUNNING, Trial.PAUSED), Trial.TERMINATED),
    "pause": ((Trial.RUNNING,), Trial.PAUSED),
    "release": ((Trial.PAUSED,), Trial.PENDING),
}
_RESIZE_NEEDS_CHECKPOINT = (
    "A trial that has no checkpoint keeps its resources, since it would have to start over."
)


def _copy_containers(value: Any) -> Any:
    """A copy of the dicts and lists, which shares all other objects."""
    if type(value) is dict:
        return {key: _copy_containers(item) for key, item in value.items()}
    return [_copy_containers(item) for item in value] if type(value) is list else value


def _differ(first: Any, second: Any) -> bool:
    """Whether a dict or list was edited. Items that are the same object count as equal."""
    try:
        return bool(first != second)
    except Exception:  # an array was replaced, and its comparison has no truth value
        return True


class RunPort(Port):
    """The engine's view of the trials, as it will be once the queued requests are applied."""

    view: _engine.TrialView

    def __init__(self, host: RunView) -> None:
        self.host = host
        self.run = object()
        self.run_seed = 0
        self._effects: list[Effect] = []
        self._moved: dict[int, str] = {}
        self._changes: dict[int, tuple[str, int | None]] = {}  # the new tag, and the donor
        self._configs: dict[int, tuple[dict[str, Any], Any]] = {}  # each with a snapshot
        self._current_result: tuple[int, dict[str, Any]] | None = None
        self._pending_configs: set[int] = set()  # trials whose change may not be applied yet

    @contextlib.contextmanager
    def hook(
        self, view: _engine.TrialView, current_result: tuple[int, dict[str, Any]] | None = None
    ) -> Iterator[list[Effect]]:
        """Wraps one call of a hook. The yielded list holds the hook's effects after the block."""
        self.view, self._current_result = view, current_result
        self._reread_configs()
        if current_result:  # the engine applies all effects before it delivers a result
            self._pending_configs.clear()
        self._watch_configs()
        effects: list[Effect] = []
        result_before = _copy_containers(current_result[1]) if current_result else {}
        try:
            yield effects
            self._queue_edited_configs()
            effects += self._effects
            for key, value in current_result[1].items() if current_result else ():
                if key not in result_before or _differ([value], [result_before[key]]):
                    effects.append(("annotate", key, value))
        finally:
            for number in self._moved:
                self.trial(number)._status_override = None
            self._pending_configs.update(self._changes)
            self._reread_configs()
            self._effects, self._moved, self._changes = [], {}, {}

    def _reread_configs(self) -> None:
        """Drops cached configs, since the engine may have refused a change or replayed another."""
        for number in self._pending_configs:
            self.trial(number)._config = None

    def _watch_configs(self) -> None:
        known, self._configs = self._configs, {}
        for trial in self.host.live_trials():
            config, watched = trial.config, known.get(trial._number)
            is_current = watched is not None and watched[0] is config
            self._configs[trial._number] = (
                watched if watched and is_current else (config, _copy_containers(config))
            )

    def _queue_edited_configs(self) -> None:
        # A config change keeps its position among the effects, but carries the final config.
        for number, (_, before) in self._configs.items():
            if number not in self._changes and _differ(self.config(number), before):
                self.queue(("reconfigure", number, self.config(number), self.tag(number), None))
        for place, (name, *fields) in enumerate(self._effects):
            if name == "reconfigure" and len(fields) == 1:
                number = fields[0]
                self._effects[place] = (name, number, self.config(number), *self._changes[number])
                self._configs.pop(number, None)

    def queue(self, effect: Effect) -> None:
        name, *fields = effect
        if name in _MOVES:
            sources, target = _MOVES[name]
            if self.status(fields[0]) not in sources:
                return
            self._moved[fields[0]] = self.trial(fields[0])._status_override = target
        elif name == "reconfigure":
            number, config, tag, donor = fields
            self.trial(number).config = config
            earlier = self._changes.get(number)
            self._changes[number] = (tag, earlier[1] if earlier and donor is None else donor)
            if earlier:
                return
            effect = (name, number)
        self._effects.append(effect)

    def apply(self, effects: Iterable[Effect], logger: logging.Logger) -> None:
        for effect in effects:
            # An annotation is in the result already, and is found there when the hook ends.
            if effect[0] != "annotate":
                self.queue(effect)

    def seed(self) -> int:
        return self.run_seed

    def number(self, trial: Trial) -> int:
        return trial._number

    def trial(self, number: int) -> Trial:
        return self.host.trial(number)

    def status(self, number: int) -> str:
        return self._moved.get(number) or self.view.status(number)

    def count(self, status: str) -> int:
        return self.view.count(status) + sum(
            (moved == status) - (self.view.status(number) == status)
            for number, moved in self._moved.items()
        )

    def first_startable(self, status: str) -> int | None:
        if not self._moved:
            return self.view.first_startable(status)
        numbers = (trial._number for trial in self.host.live_trials())
        return next((n for n in numbers if self.status(n) == status and self.can_start(n)), None)

    def expects_trials(self) -> bool:
        return self.view.expects_trials()

    def can_start(self, number: int) -> bool:
        return self.view.can_start(number)

    def tag(self, number: int) -> str:
        return self._changes[number][0] if number in self._changes else super().tag(number)

    def last_result(self, number: int) -> dict[str, Any]:
        if self._current_result and self._current_result[0] == number:
            return {ITERATION: self._current_result[1].get(ITERATION)}
        return super().last_result(number)

    def checkpoint_iteration(self, number: int) -> int | None:
        return self.view.checkpoint_iteration(number)


@added_members(
    "CKPT_FILE_TMPL RAISE add_trial checkpoint cleanup end_experiment_callbacks "
    "experiment_state_file_name experiment_state_path is_finished on_step_begin on_step_end "
    "resume resumed save_to_dir setup_experiments step update_max_pending_trials "
    "update_pending_trial_resources"
)
class TuneController:
    """What a scheduler's hook may ask of the experiment, and request."""

    scheduler_alg: Any = None

    def __init__(self, port: RunPort | None = None, scheduler: Any = None, **_: Any) -> None:
        if not isinstance(port, RunPort):
            raise TypeError(
                "TuneController() is not supported: Tuner runs experiments, and tunewright.Study "
                "lets you drive a search step by step"
            )
        self._port = port
        self.scheduler_alg = scheduler

    @property
    def search_alg(self) -> Any:
        """The experiment's searcher."""
        return self._port.host.search_alg

    @property
    def experiment_path(self) -> str:
        """The experiment's directory."""
        return self._port.host.experiment_path

    @property
    def trial_executor(self) -> TuneController:
        """The controller itself, for code that reaches its methods this way."""
        return self

    def get_trials(self) -> list[Trial]:
        """All trials, in the order of their creation."""
        return self._port.host.trials()

    def get_live_trials(self) -> list[Trial]:
        """The pending, running and paused trials, in the order of their creation."""
        return [trial for trial in self._port.host.live_trials() if not trial.is_finished()]

    @also_named(tid="trial_id")
    def get_trial(self, trial_id: str) -> Trial | None:
        """The trial with this id, or None."""
        number = self._port.host.number_of(trial_id)
        return None if number is None else self._port.trial(number)

    def pause_trial(self, trial: Trial, should_checkpoint: bool = True) -> None:
        """Pauses a running trial at its present or next result. A pause always saves."""
        self._port.queue(("pause", trial._number))

    def unpause_trial(self, trial: Trial) -> None:
        """Makes a paused trial pending."""
        self._port.queue(("release", trial._number))

    def stop_trial(self, trial: Trial) -> None:
        """Ends a trial. `on_trial_complete` or `on_trial_remove` follows after this hook."""
        self._port.queue(("stop", trial._number))

    request_stop_trial = stop_trial

    def request_stop_experiment(self) -> None:
        """Ends all trials and the run."""
        self._port.queue(("stop_experiment",))

    def save(self, trial: Trial, *args: Any, **kwargs: Any) -> Any:
        """Requests a checkpoint that retention keeps. Returns the latest existing checkpoint."""
        self._port.queue(("offer", trial._number))
        return trial.checkpoint

    def resize_trial(self, trial: Trial, resources: Any, restart: bool = True) -> None:
        """Gives a trial another request from its next start on.

        With `restart`, a running trial is started again from a checkpoint as soon as the request
        fits. One that has no checkpoint is left as it is, with a warning.
        """
        port, number = self._port, trial._number
        if restart and port.status(number) == Trial.RUNNING:
            if port.checkpoint_iteration(number) is None:
                port.queue(("warn", _RESIZE_NEEDS_CHECKPOINT))
                return
            port.queue(("pause", number))
            port.queue(("release", number))
        port.queue(("resize", number, parse_resources(resources)))

    def total_resources(self) -> dict[str, float]:
        """What all trials may use together, as `cluster_resources` gives it."""
        return self._port.host.total_resources()

    def _largest_node(self) -> dict[str, float]:
        return self._port.host.largest_node()

    @property
    def _resource_updater(self) -> Any:
        """The name under which Ray Tune's example of resizing reads the totals."""
        totals = self.total_resources()
        return types.SimpleNamespace(
            get_num_cpus=lambda: totals.get("CPU", 0), get_num_gpus=lambda: totals.get("GPU", 0)
        )

    def has_resources(self, resources: Any) -> bool:
        """Whether a trial that asks for these would fit now."""
        return self._port.host.has_resources(parse_resources(resources))

    def has_resources_for_trial(self, trial: Trial) -> bool:
        """Whether the trial could start now."""
        if self._port.view.status(trial._number) in (Trial.PENDING, Trial.PAUSED):
            return self._port.can_start(trial._number)
        return self.has_resources(trial.placement_group_factory)
