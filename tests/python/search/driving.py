"""Runs searches without trials."""

import itertools

from tunewright.tune.search._resolve import make_source


def configs_of(space, num_samples=1, searcher=None, objective=None, **arguments):
    """Every config that an experiment would run, one at a time."""
    if objective is not None:
        arguments = {"metric": "loss", "mode": "min", **arguments}
    search = make_source(searcher, space, num_samples=num_samples, **arguments)
    search.source.prepare(search.objectives, num_samples, search.seed or 0)
    configs = []
    for number in itertools.count():
        answer = search.source.take(number, f"id{number}")
        if not isinstance(answer, tuple):
            return configs
        configs.append(answer[0])
        search.source.on_end(
            number, "completed", {"loss": objective(answer[0])} if objective else {}
        )
