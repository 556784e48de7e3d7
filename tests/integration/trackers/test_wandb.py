"""Weights & Biases itself, offline or against a server of the test's own that misbehaves."""

import base64
import functools
import json
import os
import struct
import time
from dataclasses import dataclass, field

import numpy as np
import psutil
import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

import tunewright
from scripting import wait_until
from tunewright import tune
from tunewright.integration import _wandb_sink as wandb_sink
from tunewright.integration.wandb import (
    WandbLogger,
    WandbLoggerCallback,
    WandbTrainableMixin,
    setup_wandb,
    wandb_mixin,
)

KEY = "0123456789abcdef" * 2 + "fedcba98"
_BLOCK, _HEADER = 32768, 7


@dataclass
class OfflineRun:
    folder: object
    run: object = None
    config: dict = field(default_factory=dict)
    rows: list = field(default_factory=list)
    artifacts: list = field(default_factory=list)
    exit_code: int | None = None


def read_records(path):
    """The file is a LevelDB log: blocks of fragments, each after its checksum, length and type."""
    data, at, pending = path.read_bytes(), _HEADER, b""
    while at + _HEADER <= len(data):
        if (left := _BLOCK - at % _BLOCK) < _HEADER:
            at += left
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pending += data[at + _HEADER : at + _HEADER + length]
        at += _HEADER + length
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


def as_dict(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


def offline_runs(folder):
    runs = {}
    for path in folder.rglob("offline-run-*/*.wandb"):
        found = OfflineRun(path.parent)
        for record in read_records(path):
            kind = record.WhichOneof("record_type")
            if kind == "run":
                found.run = record.run
                found.config |= as_dict(record.run.config.update)
            elif kind == "config":
                found.config |= as_dict(record.config.update)
            elif kind == "history":
                found.rows.append(as_dict(record.history.item))
            elif kind == "artifact":
                found.artifacts.append(record.artifact)
            elif kind == "exit":
                found.exit_code = record.exit.exit_code
        runs[found.run.run_id] = found
    return runs


def count(config):
    for step in range(3):
        tune.report({"loss": config["x"] * step})


def report_all_kinds(config):
    pixels = np.zeros((4, 4, 3), "uint8")
    for step in range(2):
        tune.report(
            {
                "loss": config["x"] * step,
                "more": {"a": 1, "hidden": 2},
                "text": "not a number",
                "photo": wandb.Image(pixels + step),
                "pixels": pixels,
            },
            checkpoint=tune.Checkpoint.from_dict({"step": step}) if step else None,
        )
    assert config["x"] != 2


def test_each_trial_becomes_a_run(fit, experiment, files_holding, caplog):
    callback = WandbLoggerCallback(
        "pets",
        api_key=KEY,
        excludes=["more/hidden", "private"],
        upload_checkpoints=True,
        tags=["tuned"],
        mode="offline",
    )
    space = {"x": tune.grid_search([1, 2]), "private": 1, "net": {"act": np.tanh}}
    results = fit(report_all_kinds, space, callbacks=[callback])

    runs = offline_runs(experiment)
    assert len(runs) == 2
    for result, exit_code in zip(results, (0, 1), strict=True):
        trial_id, x = result.metrics["trial_id"], result.config["x"]
        found = runs[trial_id]
        assert found.run.display_name == f"report_all_kinds_{trial_id}"
        assert (found.run.project, found.run.run_group) == ("pets", experiment.name)
        assert list(found.run.tags) == ["tuned"]
        assert found.exit_code == exit_code
        assert found.config["x"] == x
        assert found.config["net"] == {"act": str(np.tanh)}
        assert found.config["pid"] == result.metrics["pid"]
        assert "private" not in found.config
        assert [row["loss"] for row in found.rows] == [0, x]
        last = found.rows[-1]
        assert last["more/a"] == 1
        assert not {"more/hidden", "text", "done", "should_checkpoint", "pid", "config/x"} & {*last}
        assert (found.folder / "files" / last["photo/path"]).is_file()
        assert last["pixels/_type"] == "image-file"
        assert [artifact.type for artifact in found.artifacts] == ["model"]
    assert not files_holding(KEY)
    assert not caplog.records


@wandb_mixin
def decorated(config, checkpoint_dir=None):
    print(config)
    wandb.log({"own": config["x"]})
    tune.report(loss=config["x"], echo=config["wandb"], has_key=os.environ["WANDB_API_KEY"] == KEY)


def test_the_2021_forms_keep_the_key_in_a_config_secret(tmp_path, files_holding, capfd):
    os.environ["WANDB_MODE"] = "offline"
    os.environ["WANDB_DIR"] = str(tmp_path)
    options = {"project": "pets", "api_key": KEY, "log_config": True, "group": "mine"}
    config = {"x": 5, "wandb": options}
    inside = tune.run(decorated, config=config, local_dir=tmp_path, log_to_file=True)
    outside = tune.run(count, config=config, local_dir=tmp_path, loggers=[WandbLogger])

    runs = offline_runs(tmp_path)
    own, logged = runs[inside.trials[0].trial_id], runs[outside.trials[0].trial_id]
    assert [row["own"] for row in own.rows] == [5]
    assert [(row["loss"], row["config/x"]) for row in logged.rows] == [(0, 5), (5, 5), (10, 5)]
    for found in (own, logged):
        assert (found.run.project, found.run.run_group, found.exit_code) == ("pets", "mine", 0)
        assert found.config["x"] == 5
        assert "wandb" not in found.config
    assert inside.trials[0].last_result["has_key"]
    assert options["api_key"] == KEY
    assert not files_holding(KEY)
    assert KEY not in "".join(capfd.readouterr())
    with pytest.raises(ValueError, match="not both"):
        tune.run(count, config={"wandb": {**options, "api_key_file": "key.txt"}})


class Mixed(WandbTrainableMixin, tune.Trainable):
    def step(self):
        self.wandb.log({"own": self.config["x"]})
        assert self.config["x"] != 3
        return {"done": True}

    def reset_config(self, new_config):
        return True


def test_a_reused_class_gets_a_run_for_each_trial(fit, experiment):
    os.environ["WANDB_MODE"] = "offline"
    tunewright.init(num_cpus=1)
    space = {"x": tune.grid_search([1, 2, 3]), "wandb": {"project": "pets"}}
    results = fit(Mixed, space, reuse_actors=True)

    assert results[0].metrics["pid"] == results[1].metrics["pid"]
    runs = [found for _, found in sorted(offline_runs(experiment).items())]
    assert [[row["own"] for row in found.rows] for found in runs] == [[1], [2], [3]]
    assert [found.exit_code for found in runs] == [0, 0, 1]


def test_a_server_that_refuses_costs_no_result(fit, experiment, bad_server, files_holding, caplog):
    os.environ["WANDB_BASE_URL"] = bad_server.url
    bad_server.status = 401

    def train(config):
        if config["x"] == 2:
            setup_wandb(config, project="own", id="own", api_key=KEY).log({"own": 1})
        count(config)

    callbacks = [WandbLoggerCallback("pets", api_key=KEY)]
    results = fit(train, {"x": tune.grid_search([1, 2])}, callbacks=callbacks)

    assert not results.errors
    assert f"Basic {base64.b64encode(f'api:{KEY}'.encode()).decode()}" in bad_server.credentials
    assert sorted(len(found.rows) for found in offline_runs(experiment).values()) == [1, 3, 3]
    assert "kept offline" in caplog.text
    assert KEY not in caplog.text
    assert not files_holding(KEY)


class WaitForRequest(tune.Callback):
    """Holds the first trial back until the tracker is stuck in a request."""

    def __init__(self, server):
        self.requests = server.credentials

    def on_trial_result(self, **info):
        wait_until(lambda: self.requests)


def test_a_server_that_never_answers_does_not_stall_the_run(fit, bad_server, caplog):
    os.environ |= {"WANDB_BASE_URL": bad_server.url, "WANDB_API_KEY": KEY}
    settings = wandb.Settings(init_timeout=3600)
    callback = WandbLoggerCallback("pets", upload_timeout=0.5, settings=settings)
    before = set(psutil.Process().children())
    results = fit(count, {"x": 1}, num_samples=20, callbacks=[callback, WaitForRequest(bad_server)])

    assert results.num_terminated == 20
    assert "wandb: gave up after 0.5 s" in caplog.text
    assert set(psutil.Process().children()) <= before


def test_the_end_waits_for_as_long_as_runs_are_being_made(fit, experiment):
    class SlowStart(wandb_sink.WandbSink):
        def start(self, *arguments):
            time.sleep(1)
            super().start(*arguments)

    class Callback(WandbLoggerCallback):
        def _describe_process(self):
            make_sink, *rest = super()._describe_process()
            return functools.partial(SlowStart, *make_sink.args), *rest

    fit(
        count,
        {"x": 1},
        num_samples=12,
        callbacks=[Callback("pets", mode="offline", upload_timeout=8)],
    )
    assert [len(found.rows) for found in offline_runs(experiment).values()] == [3] * 12


def test_the_server_is_tried_again_after_a_failure(fit, bad_server):
    os.environ["WANDB_BASE_URL"] = bad_server.url
    bad_server.status = 401
    requests = []
    for trials in (1, 2):
        bad_server.credentials.clear()
        fit(
            count,
            {"x": 1},
            num_samples=trials,
            callbacks=[WandbLoggerCallback("pets", api_key=KEY)],
        )
        requests.append(len(bad_server.credentials))
    assert requests[1] > requests[0]


def key_from_hook():
    return "hook"


def broken_hook():
    raise RuntimeError(KEY)


SOURCES = ("file", "argument", "variable", "login", "hook")


def offer(sources, tmp_path):
    """Makes a key available from each source, and returns the arguments among them."""
    os.environ["WANDB_BASE_URL"] = "http://127.0.0.1:1"
    (tmp_path / "key.txt").write_bytes(b"\xef\xbb\xbf file \r\nsecond line")
    if "variable" in sources:
        os.environ["WANDB_API_KEY"] = "variable"
    host = "127.0.0.1:1" if "login" in sources else "127.0.0.1:2"
    (tmp_path / ".netrc").write_text(f"machine {host}\n  login user\n  password {KEY}\n")
    if "hook" in sources:
        os.environ["WANDB_SETUP_API_KEY_HOOK"] = f"{__name__}.key_from_hook"
    return {
        "api_key_file": "~/key.txt" if "file" in sources else None,
        "api_key": "argument" if "argument" in sources else None,
    }


@pytest.mark.parametrize(
    ("sources", "exported"),
    [
        (("file", *SOURCES[2:]), "file"),
        (SOURCES[1:], "argument"),
        (SOURCES[2:], "variable"),
        (SOURCES[3:], None),
        (SOURCES[4:], "hook"),
    ],
)
def test_the_order_of_keys(tmp_path, sources, exported):
    WandbLoggerCallback("pets", **offer(sources, tmp_path)).setup()
    assert os.environ.get("WANDB_API_KEY") == exported


def test_a_login_is_found_where_wandb_writes_it(tmp_path):
    from wandb.sdk.lib import urls, wbauth

    wbauth.write_netrc_auth(host=urls.DEFAULT_BASE_URL, api_key=KEY)
    WandbLoggerCallback("pets").setup()
    assert "WANDB_API_KEY" not in os.environ


@pytest.mark.parametrize("mode", ["offline", "disabled"])
def test_no_key_is_needed_without_a_server(tmp_path, mode):
    os.environ["WANDB_MODE"] = mode
    WandbLoggerCallback("pets").setup()
    WandbLoggerCallback("pets", **offer(SOURCES[:2], tmp_path)).setup()
    assert "WANDB_API_KEY" not in os.environ


def test_bad_settings_fail_before_the_first_trial(fit, experiment, tmp_path, caplog):
    def run(**arguments):
        fit(count, {"x": 1}, callbacks=[WandbLoggerCallback(**arguments)])

    with pytest.raises(ValueError, match="not both"):
        run(project="pets", **offer(SOURCES[:2], tmp_path))
    os.environ["WANDB_SETUP_API_KEY_HOOK"] = f"{__name__}.broken_hook"
    with pytest.raises(ValueError, match="needs an API key"):
        run(project="pets")
    assert "broken_hook raised RuntimeError" in caplog.text
    assert KEY not in caplog.text
    with pytest.raises(ValueError, match="WANDB_PROJECT_NAME"):
        run(api_key=KEY)
    assert not list(experiment.glob("count_*"))


def test_a_restored_experiment_logs_without_a_stored_key(fit, experiment, files_holding):
    os.environ |= {"WANDB_MODE": "offline", "WANDB_PROJECT_NAME": "p", "WANDB_GROUP_NAME": "g"}
    fit(count, {"x": 1}, callbacks=[WandbLoggerCallback(settings=wandb.Settings(api_key=KEY))])
    tune.Tuner.restore(experiment, count, num_samples=2).fit()

    runs = offline_runs(experiment).values()
    assert [(found.run.project, found.run.run_group) for found in runs] == [("p", "g")] * 2
    assert not files_holding(KEY)
