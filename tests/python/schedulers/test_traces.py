"""Runs that Ray Tune's schedulers decided must replay exactly through the Python classes."""

import json
from pathlib import Path

import pytest

from stand_in import Controller, Searcher
from tunewright.tune import schedulers

TRACES = sorted((Path(__file__).parents[2] / "data" / "traces").glob("*.jsonl"))
INPUTS = ("event", "trial", "time", "value")


def play(controller, event, params):
    """Feeds the event's inputs to the scheduler and returns its answers."""
    scheduler, kind = controller.scheduler, event["event"]
    if kind == "add":
        controller.add()
        if not hasattr(scheduler, "brackets"):
            return {}
        return {
            "bracket": next(b.number for b in scheduler.brackets() if event["trial"] in b.members)
        }
    if kind == "choose":
        chosen = scheduler.choose_trial_to_run(controller)
        return {"chosen": chosen and int(chosen.trial_id)}
    trial = controller.trials[event["trial"]]
    keys = {"time": params["time_attr"], "value": params["metric"]}
    result = {key: event[name] for name, key in keys.items() if name in event}
    if kind == "result":
        decision = controller.deliver(event["trial"], result)
        return {"decision": decision, **result.get("hyperband_info", {})}
    arguments = (result,) if kind == "complete" else ()
    getattr(scheduler, f"on_trial_{kind}")(controller, trial, *arguments)
    trial.status = "ERROR" if kind == "error" else "TERMINATED"
    return {}


def test_all_traces_are_found():
    assert len(TRACES) == 24


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.stem)
def test_trace_replays_exactly(path):
    header, *events = map(json.loads, path.read_text().splitlines())
    controller = Controller(getattr(schedulers, header["scheduler"])(**header["params"]))
    for event in events:
        searcher = controller.search_alg = Searcher()
        before = [trial.status for trial in controller.trials]
        seen = play(controller, event, header["params"])
        moved = {
            number: trial.status
            for number, (trial, status) in enumerate(zip(controller.trials, before, strict=False))
            if trial.status != status and number != event.get("trial")
        }
        effects = {
            "stopped": [number for number, status in moved.items() if status == "TERMINATED"],
            "unpaused": [number for number, status in moved.items() if status == "PENDING"],
            "searcher_pause": sorted(searcher.paused),
            "searcher_unpause": sorted(searcher.unpaused),
        }
        seen.update({name: trials for name, trials in effects.items() if trials})
        assert seen == {key: value for key, value in event.items() if key not in INPUTS}, event
        if seen.get("chosen") is not None:
            controller.trials[seen["chosen"]].status = "RUNNING"
    assert len(events) == header["events"]
