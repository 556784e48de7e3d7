import csv
import json
import math
import os

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import api_pb2
from tensorboard.plugins.hparams import metadata as hparams

from tunewright import tune


def csv_rows(result):
    with open(os.path.join(result.path, "progress.csv"), newline="") as file:
        return list(csv.DictReader(file))


def json_rows(result):
    with open(os.path.join(result.path, "result.json")) as file:
        return [json.loads(line) for line in file]


def test_p38_files_and_frames_hold_every_column_with_gaps(fit):
    def train(config):
        for step in range(1, 8):
            sparse = {"val_loss": config["case"] / step} if step % 3 == 0 else {}
            tune.report({"train_loss": step, **sparse})

    best = fit(train, [12, 6], metric="val_loss", mode="min").get_best_result()
    assert best.config == {"case": 6}
    assert [row["val_loss"] for row in csv_rows(best)] == ["", "", "2.0", "", "", "1.0", ""]
    assert best.metrics_dataframe["val_loss"].dropna().to_dict() == {2: 2.0, 5: 1.0}
    assert [row["config"] for row in json_rows(best)] == [{"case": 6}] * 7


def test_p10_frames_show_each_step_once_and_files_keep_every_row(fit):
    def train(config):
        first = 4 if tune.get_checkpoint() else 1
        for step in range(first, 7):
            checkpoint = tune.Checkpoint.from_dict({}) if step == 3 else None
            tune.report({"step": step, "first": first}, checkpoint=checkpoint)
            if (first, step) == (1, 5):
                raise RuntimeError("once")

    (result,) = fit(train, [0], run_options={"failure_config": tune.FailureConfig(max_failures=1)})
    assert list(result.metrics_dataframe["step"]) == [1, 2, 3, 4, 5, 6]
    assert list(result.metrics_dataframe["first"]) == [1, 1, 1, 4, 4, 4]
    assert [row["step"] for row in json_rows(result)] == [1, 2, 3, 4, 5, 4, 5, 6]
    assert result.error is None
    with open(os.path.join(result.path, "error.txt")) as file:
        assert "RuntimeError: once" in file.read()


def test_awkward_text_reads_back(fit):
    text = 'é, "quoted"\r\nnext'
    (result,) = fit(lambda config: {"text": text, "formula": "=1+1", "list": [1, "a"]}, [0])
    (row,) = csv_rows(result)
    assert (row["text"], row["formula"], row["list"]) == (text, "'=1+1", "[1, 'a']")
    assert (json_rows(result)[0]["text"], result.metrics["formula"]) == (text, "=1+1")


@pytest.fixture(scope="module")
def events(fit):
    def train(config):
        for step, loss in enumerate([0.5, math.nan, 0.25], start=1):
            weights = [[0, 1], [1, 3 * step]]
            tune.report({"loss": loss, "eval": {"é": step}, "weights": weights, "note": "text"})
        tune.report({"loss": 0.125, "timesteps_total": 400})

    extra = {"act": tune.choice(["relu"]), "bias": tune.choice([False]), "fixed": 1}
    (result,) = fit(train, [0.75], extra=extra)
    return EventAccumulator(result.path, size_guidance={"histograms": 0}).Reload()


def test_tensorboard_reads_the_scalars(events):
    points = [(event.step, event.value) for event in events.Scalars("ray/tune/loss")]
    assert points == [(1, 0.5), (3, 0.25), (400, 0.125)]
    tags = {tag.removeprefix("ray/tune/") for tag in events.Tags()["scalars"]}
    assert {"eval/é", "time_this_iter_s"} <= tags
    assert not tags & {"note", "pid", "timestamp", "time_total_s", "training_iteration"}


def test_tensorboard_reads_the_histograms(events):
    last = events.Histograms("ray/tune/weights")[-1].histogram_value
    assert (last.min, last.max, last.num, last.sum, last.sum_squares) == (0, 9, 4, 11, 83)
    assert [count for count in last.bucket if count] == [1, 2, 1]


def test_tensorboard_reads_the_hparams(events):
    contents = events.PluginTagToContent(hparams.PLUGIN_NAME)
    start = hparams.parse_session_start_info_plugin_data(contents[hparams.SESSION_START_INFO_TAG])
    shown = {key: getattr(value, value.WhichOneof("kind")) for key, value in start.hparams.items()}
    assert shown == {"case": 0.75, "act": "relu", "bias": False}
    end = hparams.parse_session_end_info_plugin_data(contents[hparams.SESSION_END_INFO_TAG])
    assert end.status == api_pb2.STATUS_SUCCESS
