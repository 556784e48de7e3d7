"""Which contenders run on which tasks, and the cache of their results."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import contenders
import early_stopping
import tasks

SEEDS = 10
# These take half a minute or more for a run, where the others take a few seconds.
SLOW = ("optuna/gp", "syne-tune/cqr")

Cell = tuple[str, int]  # a task and a seed


@dataclass(frozen=True)
class Suite:
    name: str
    tasks: Sequence[str]
    contenders: Sequence[str]
    run: Callable[[str, str, int], list[list[float]]]  # contender, task, seed

    def cells(self, passes: int) -> list[Cell]:
        """Passes over the tasks, each task with the next seed, until ten seeds have been used.

        Ten passes give every task every seed. Fewer give a prefix, so that results pair up.
        """
        order = [
            (task, (turn + index * self._stride) % SEEDS)
            for turn in range(SEEDS)
            for index, task in enumerate(self.tasks)
        ]
        return order[: max(passes * len(self.tasks), SEEDS)]

    @property
    def _stride(self) -> int:
        return max(SEEDS // len(self.tasks), 1)


def suites(yahpo: Path, half: str) -> list[Suite]:
    """Tasks in order of their ids go in turn to the "tuning" and the "reporting" half."""
    part = slice(("tuning", "reporting").index(half), None, 2)
    lcbench = tasks.surrogate(yahpo, "lcbench")
    rpart = tasks.surrogate(yahpo, "rbv2_rpart")
    networks = lcbench.task_ids[part]
    functions = [str(number) for number in range(1, 25)][part]

    def searching(trials: int, make: Callable[[str, int], tasks.Task]) -> Any:
        return lambda name, task, seed: contenders.minimise(name, make(task, seed), trials, seed)

    def bbob(dimensions: int) -> Any:
        return searching(200, lambda task, seed: tasks.bbob(int(task), dimensions, seed + 1))

    def stopping(name: str, task: str, seed: int) -> list[list[float]]:
        return early_stopping.run(name, lcbench, task, seed)

    one = ["tunewright/auto", "tunewright/tpe", "tunewright/cmaes", "optuna/gp", "optuna/tpe"]
    one += ["optuna/cmaes", "rustuna/tpe"]
    two = ["tunewright/auto", "tunewright/tpe", "tunewright/nsga2", "optuna/gp", "optuna/tpe"]
    two += ["optuna/nsga2"]
    asha = [f"tunewright/{name}" for name in ("auto", "cqr", "tpe", "random")]
    asha += ["syne-tune/cqr", "optuna/tpe"]
    on_lcbench = searching(100, lambda task, _: lcbench.task(task))
    on_rpart = searching(100, lambda task, _: rpart.task(task))
    on_zdt = searching(100, lambda task, _: tasks.zdt(int(task)))
    on_two = searching(100, lambda task, _: lcbench.two_objective_task(task))
    return [
        Suite("lcbench", networks, [*one, "optuna/tpe-independent"], on_lcbench),
        Suite("rbv2_rpart", rpart.task_ids[part][::4], one, on_rpart),
        Suite("bbob-5", functions, one, bbob(5)),
        Suite("bbob-10", functions, one, bbob(10)),
        Suite("lcbench-asha", networks, asha, stopping),
        Suite("zdt", ["1", "2", "3", "6"][part], two, on_zdt),
        Suite("lcbench-two", networks, two, on_two),
    ]


class Cache:
    """One JSON file for each finished run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, suite: Suite, contender: str, cell: Cell) -> Path:
        versioned = f"{contender}-{contenders.version(contender)}"
        return self._folder / versioned / suite.name / f"{cell[0]}-{cell[1]}.json"

    def read(self, suite: Suite, contender: str, cell: Cell) -> dict[str, Any] | None:
        path = self.path(suite, contender, cell)
        return json.loads(path.read_text()) if path.exists() else None

    def write(self, suite: Suite, contender: str, cell: Cell, run: dict[str, Any]) -> None:
        path = self.path(suite, contender, cell)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(run))
        partial.replace(path)
