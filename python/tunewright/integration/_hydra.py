"""A Hydra sweep as an experiment."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep
from hydra.core.singleton import Singleton
from hydra.core.utils import run_job, setup_globals
from omegaconf import OmegaConf, open_dict

from tunewright.tune._run import run
from tunewright.tune._session import get_context
from tunewright.tune.result_grid import ResultGrid
from tunewright.tune.schedulers._factory import create_scheduler
from tunewright.tune.search import sample
from tunewright.tune.search._registry import create_searcher
from tunewright.tune.search._task import as_tuple

log = logging.getLogger(__name__)

_MODES = {"minimize": "min", "maximize": "max", "min": "min", "max": "max"}


class _Overrides:
    """The swept and the fixed overrides. Later ones replace earlier ones of the same key."""

    def __init__(self, texts: Sequence[str], config_loader: Any) -> None:
        parsed = OverridesParser.create(config_loader).parse_overrides(list(texts))
        latest = {each.get_key_element().lstrip("+"): each for each in parsed}
        self.fixed = [
            str(each.input_line) for each in latest.values() if not each.is_sweep_override()
        ]
        self.space: dict[str, Any] = {}
        self._keys: dict[str, str] = {}
        for name, override in latest.items():
            if override.is_sweep_override():
                self.space[name] = _domain_of(override)
                self._keys[name] = override.get_key_element()
        if not self.space:
            raise ValueError("nothing is swept: give an override such as 'lr=interval(0,1)'")

    def of(self, config: Mapping[str, Any]) -> list[str]:
        return [f"{key}={config[name]}" for name, key in self._keys.items()] + self.fixed

    def require_as_before(self, directory: str) -> None:
        """Jobs that ran with other settings would be ranked with the new ones."""
        record = Path(directory, "fixed_overrides.json")
        before = json.loads(record.read_text()) if record.exists() else self.fixed
        if sorted(before) != sorted(self.fixed):
            raise ValueError(
                f"the sweep in {directory} has the fixed overrides {before}, and this one has "
                f"{self.fixed}: choose another hydra.sweep.dir, or delete {record.name} to go on"
            )
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(self.fixed))


def _values_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """What a job gets for the texts in a trial's config."""
    parser = OverridesParser.create()
    return {name: parser.parse_override(f"x={text}").value() for name, text in config.items()}


def _domain_of(override: Override) -> sample.Domain:
    sweep = override.value()
    is_log = "log" in getattr(sweep, "tags", ())
    if isinstance(sweep, IntervalSweep):
        if isinstance(sweep.start, int) and isinstance(sweep.end, int):
            return (sample.lograndint if is_log else sample.randint)(sweep.start, sweep.end + 1)
        return (sample.loguniform if is_log else sample.uniform)(sweep.start, sweep.end)
    if (
        isinstance(sweep, RangeSweep)
        and all(isinstance(each, int) for each in (sweep.start, sweep.stop, sweep.step))
        and sweep.step == 1
    ):
        return (sample.lograndint if is_log else sample.randint)(int(sweep.start), int(sweep.stop))
    if is_log:
        raise ValueError(f"{override.input_line}: the tag log needs an interval")
    # Numbers stay numbers, for the searcher. Anything else is the text of its override.
    values = zip(override.sweep_iterator(), override.sweep_string_iterator(), strict=True)
    return sample.choice([each if type(each) in (int, float) else text for each, text in values])


def _trainable_for(
    context: Any, task: Any, config: Any, overrides: _Overrides, metrics: Sequence[str]
) -> Any:
    singletons, directory = Singleton.get_state(), os.getcwd()

    def hydra_job(values: dict[str, Any]) -> Any:
        os.chdir(directory)
        setup_globals()
        Singleton.set_state(singletons)
        job_config = context.config_loader.load_sweep_config(config, overrides.of(values))
        with open_dict(job_config):
            job_config.hydra.job.id = job_config.hydra.job.num = int(
                get_context().get_trial_name() or 0
            )
        returned = run_job(
            task, job_config, "hydra.sweep.dir", "hydra.sweep.subdir", context
        ).return_value
        if returned is None or isinstance(returned, Mapping):
            return returned and dict(returned)
        numbers = returned if isinstance(returned, (list, tuple)) else [returned]
        if len(numbers) != len(metrics):
            raise ValueError(f"the task returned {returned!r}, not one number for each direction")
        return dict(zip(metrics, map(float, numbers), strict=True))

    return hydra_job


def _scheduler_of(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    options = dict(given)
    return create_scheduler(options.pop("name", None), **options)


def sweep(
    context: Any,
    task: Any,
    config: Any,
    arguments: Sequence[str],
    *,
    params: Mapping[str, Any],
    n_trials: int,
    n_jobs: int,
    direction: Any,
    metric: Any,
    searcher: str,
    scheduler: Any,
    seed: int | None,
    timeout: float | None,
    resources: Mapping[str, float],
    retry_failed: bool,
) -> None:
    """Starts the experiment in `hydra.sweep.dir`, or goes on with the one that is there."""
    if not (launcher := config.hydra.launcher._target_).endswith(".BasicLauncher"):
        raise ValueError(
            f"the launcher {launcher} is not carried over: Tunewright starts the jobs itself. "
            "Leave hydra/launcher out, and set hydra.sweeper.n_jobs"
        )
    if unknown := [each for each in as_tuple(direction) if each not in _MODES]:
        raise ValueError(f"the direction must be minimize or maximize, not {unknown[0]!r}")
    modes = [_MODES[each] for each in as_tuple(direction)]
    names = ["value"] if len(modes) == 1 else [f"value_{n}" for n in range(len(modes))]
    metrics = list(as_tuple(metric)) or names
    texts = [f"{key}={value}" for key, value in params.items()]
    overrides = _Overrides([*texts, *arguments], context.config_loader)

    # Fixed now, since a job resolves ${now:...} again.
    directory = config.hydra.sweep.dir = os.path.abspath(config.hydra.sweep.dir)
    overrides.require_as_before(directory)
    analysis = run(
        _trainable_for(context, task, config, overrides, metrics),
        name="tunewright",
        storage_path=directory,
        config=overrides.space,
        metric=metrics if metrics[1:] else metrics[0],
        mode=modes if modes[1:] else modes[0],
        num_samples=n_trials,
        max_concurrent_trials=None if n_jobs == -1 else n_jobs,
        search_alg=create_searcher(searcher, random_state=seed),
        scheduler=_scheduler_of(scheduler),
        time_budget_s=timeout,
        resources_per_trial=dict(resources) or None,
        trial_name_creator=lambda trial: str(trial._number),
        resume="AUTO+ERRORED" if retry_failed else "AUTO",
        raise_on_failed_trial=False,
    )
    OmegaConf.save(config, os.path.join(directory, "multirun.yaml"))
    _save_best(ResultGrid(analysis), metrics, directory)


def _save_best(results: ResultGrid, metrics: Sequence[str], directory: str) -> None:
    """In the file and under the keys that Hydra's Optuna sweeper uses."""
    if results.errors and len(results.errors) == len(results):
        raise results.errors[0]
    found: dict[str, Any] = {"name": "tunewright"}
    if len(metrics) == 1:
        best = results.get_best_result()
        found |= {"best_params": _values_of(best.config), "best_value": best.metrics[metrics[0]]}
    else:
        found["solutions"] = [
            {"params": _values_of(each.config), "values": [each.metrics[name] for name in metrics]}
            for each in results.get_pareto_front()
        ]
    OmegaConf.save(OmegaConf.create(found), os.path.join(directory, "optimization_results.yaml"))
    log.info(OmegaConf.to_yaml(found))
