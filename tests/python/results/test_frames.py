"""Data frames are built from typed columns, and must be what pandas makes of the same values."""

import copy
import math
import pickle
from pathlib import PurePath

import pandas as pd
import pytest

from tunewright import tune

COLUMNS = {
    "integers": [1, -(2**63), 2**63 - 1],
    "floats": [-0.0, math.nan, math.inf],
    "mixed": [1, 0.5, 2],
    "early": [1, None, None],
    "late": [None, None, 1.5],
    "inexact": [2**53 + 1, None, 0.5],
    "flags": [True, False, True],
    "flag_or_number": [True, 1, 0.5],
    "flag_with_gap": [True, None, True],
    "text": ["a", "a", "b"],
    "text_with_gap": ["a", None, "a"],
    "text_or_number": ["a", 0, "a"],
    "lists": [[1], [1], (1,)],
    "objects": [PurePath("a"), PurePath("a"), PurePath("b")],
}


@pytest.fixture(scope="module")
def results(fit):
    rows = [{k: v[row] for k, v in COLUMNS.items() if v[row] is not None} for row in range(3)]

    def train(config):
        for row in rows:
            tune.report({**row, "nothing": None})

    return fit(train, [0, 1])


def test_a_column_has_the_type_that_pandas_gives_its_values(results):
    expected = pd.DataFrame({**COLUMNS, "nothing": [None] * 3})
    for result in (results[0], pickle.loads(pickle.dumps(results[0]))):
        frame = result.metrics_dataframe
        pd.testing.assert_frame_equal(frame[expected.columns], expected, check_exact=True)
        assert frame["lists"][0] is not frame["lists"][1]


def test_changing_a_frame_leaves_the_result_as_it_was(results):
    result = pickle.loads(pickle.dumps(results[0]))
    result.metrics_dataframe.loc[0, "mixed"] = 7
    assert pickle.loads(pickle.dumps(result)).metrics_dataframe["mixed"][0] == 1


USES = {
    "values": lambda frames: list(frames.values()),
    "reversed": lambda frames: list(reversed(frames.values()))[::-1],
    "items": lambda frames: [frame for _, frame in frames.items()],
    "get": lambda frames: [frames.get(key) for key in frames],
    "setdefault": lambda frames: [frames.setdefault(key, None) for key in frames],
    "pop": lambda frames: [frames.pop(key) for key in list(frames)],
    "popitem": lambda frames: [frames.popitem()[1] for _ in range(len(frames))][::-1],
    "unpacking": lambda frames: list({**frames}.values()),
    "union": lambda frames: list((frames | {}).values()),
    "copy": lambda frames: list(frames.copy().values()),
    "deepcopy": lambda frames: list(copy.deepcopy(frames).values()),
    "pickle": lambda frames: list(pickle.loads(pickle.dumps(frames)).values()),
    "concat": lambda frames: [pd.concat(frames).loc[key] for key in frames],
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_trial_frames_are_read_whichever_way_the_dict_is_used(results, use):
    frames = tune.ExperimentAnalysis(results.experiment_path).trial_dataframes
    ids = list(frames)
    assert isinstance(frames, dict)
    assert [list(frame["trial_id"]) for frame in use(frames)] == [[each] * 3 for each in ids]


def test_only_the_trial_frames_in_use_are_built(results, monkeypatch):
    built = []
    monkeypatch.setattr(pd, "DataFrame", lambda data: built.append(data["trial_id"][0]) or data)
    analysis = tune.ExperimentAnalysis(results.experiment_path)
    last = analysis.trials[-1]
    assert analysis.trial_dataframes[last.path] is analysis.trial_dataframes[last.trial_id]
    assert built == [last.trial_id]
