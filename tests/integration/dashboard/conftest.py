"""Real runs, the real program and Debian's Chromium."""

import contextlib
import math
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tunewright import Study, tune
from tunewright.tune.schedulers import ASHAScheduler, PopulationBasedTraining

PROGRAM = Path(__file__).parents[3] / "build/dev/bin/tunewright"
MARKUP = "</script><img src=x onerror=alert(1)>"
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def program():
    return PROGRAM


@pytest.fixture(scope="session")
def markup():
    return MARKUP


def _fit(path, trainable, space, stop=None, **options):
    return tune.Tuner(
        trainable,
        param_space=space,
        tune_config=tune.TuneConfig(metric="loss", mode="min", **options),
        run_config=tune.RunConfig(name=path.name, storage_path=path.parent, stop=stop, verbose=0),
    ).fit()


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Experiments of every kind. In "grid", a trial's last loss is `x`, and it fails above 9."""

    def train(config):
        print("tag:", config["tag"])
        if config["x"] > 9:
            raise ValueError(f"too large for {config['tag']}")
        for step in (2, 1, 0):
            checkpoint = tune.Checkpoint.from_dict({"step": step})
            result = {"loss": config["x"] + step, "<i>size": 20 - config["x"]}
            tune.report(result, checkpoint=checkpoint)

    def climb(config):
        saved = tune.get_checkpoint()
        loss = saved.to_dict()["loss"] if saved else 10
        while True:
            loss -= config["x"]
            tune.report({"loss": loss}, checkpoint=tune.Checkpoint.from_dict({"loss": loss}))

    root = tmp_path_factory.mktemp("experiments")
    values = [5, 3, 11, 1, 9, 7, 2, 10, 8, 4, 6, 12]
    space = {"x": tune.grid_search(values), "tag": tune.grid_search(["plain", MARKUP])}
    _fit(root / "grid", train, space)
    _fit(root / "failed", train, {"x": 99, "tag": "all"}, num_samples=2)
    halving = ASHAScheduler(max_t=4, reduction_factor=2)
    space = {"x": tune.grid_search([4, 3, 2, 1])}
    _fit(root / "halving", climb, space, scheduler=halving, max_concurrent_trials=1)
    population = PopulationBasedTraining(
        time_attr="training_iteration",
        perturbation_interval=2,
        hyperparam_mutations={"x": tune.uniform(0, 5)},
        synch=True,
    )
    _fit(root / "population", climb, space, {"training_iteration": 5}, scheduler=population)
    space = {"x": tune.uniform(0, 9), "y": tune.loguniform(0.01, 1)}
    with Study(space, searcher="random", path=root / "study", metric="loss") as study:
        study.optimize(lambda config: config["x"] + abs(math.log10(config["y"]) + 1) / 9, 120)
    Study(space, path=root / "empty").close()
    (root / "damaged/.tunewright").mkdir(parents=True)
    store = (root / "grid/.tunewright/store.db").read_bytes()
    (root / "damaged/.tunewright/store.db").write_bytes(store[: len(store) // 2 + 7])
    return root


@contextlib.contextmanager
def _serving(*arguments):
    command = [PROGRAM, "ui", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def serving():
    """Runs `tunewright ui` with these arguments for a `with` block, which gets its address."""
    return _serving


@pytest.fixture(scope="session")
def live_url(folder):
    with _serving(folder) as url:
        yield url


@pytest.fixture(scope="session")
def report_url(folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    subprocess.run([PROGRAM, "report", folder, "-o", path], check=True)
    return path.as_uri()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path="/usr/bin/chromium",
            args=["--disable-background-networking", "--disable-component-update", "--disable-gpu"],
        )


@contextlib.contextmanager
def _watched_page(browser):
    problems = []

    def on_console(message):
        # As it loads, Plotly tries to add a style sheet for maps, which the policy refuses.
        is_map_style = message.text.startswith("Applying inline style") and not styles
        (styles if is_map_style else problems).append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.", "data:", "blob:", "file:")):
            problems.append(f"a request for {request.url}")

    styles = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append("a dialog"), dialog.dismiss()))
        yield page
    assert problems == []


@pytest.fixture
def page(browser):
    """A new tab. The test fails if it logs anything, throws, or asks another host."""
    with _watched_page(browser) as page:
        yield page


@pytest.fixture(scope="module", params=["live_url", "report_url"])
def visit(request, browser):
    """Opens a tab of the server or of the report at an address such as "tab=trials"."""
    url = request.getfixturevalue(request.param)
    with _watched_page(browser) as page:

        def visit(place):
            page.goto(f"{url}#")
            expect(page.get_by_role("heading", name="Experiments", exact=True)).to_be_visible()
            page.goto(f"{url}#{place}")
            return page

        yield visit
