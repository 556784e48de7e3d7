"""The buttons of `ui --control`, and who may use them."""

import http.client
import json
import os
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from scripting import DEADLINE_S
from steered_runs import wait_for_trial

TRAIN = """
    printf 'tunewright: {"loss": -%s, "_checkpoint": "train"}\\n' $1
    while [ "$2" = slow ]; do
      read -r decision <&3 && [ "$decision" = continue ] || exit 0
      sleep 0.2
      printf 'tunewright: {"loss": -%s, "_checkpoint": "train"}\\n' $1
    done
"""


@pytest.fixture
def run(cli):
    """Trial 0 goes on for ever. The best values of `x` lie at the end of its range."""
    search = ("--metric", "loss", "--mode", "min", "--searcher", "random", "--seed", "1")
    space = ("--param", "x=uniform(0,1)", "--param", "pace=fast", "--point", "{x: 0.5, pace: slow}")
    limits = ("--samples", "80", "--cpus", "3", "--keep-checkpoints", "1", "--verbose", "0")
    train = cli.shell_script(TRAIN)
    driver = cli.start(
        "run", "--dir", "out", *search, *space, *limits, "--", train, "{x}", "{pace}"
    )
    wait_for_trial(str(cli.folder / "out"), 79, lambda trial: trial.status == "TERMINATED")
    return driver


def picture(page, name):
    if folder := os.environ.get("TUNEWRIGHT_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_every_button_does_what_it_says(run, cli, serving, browser):
    with serving(cli.folder / "out", "--control") as url, browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", errors.append)
        page.goto(url)
        expect(page.locator(".outlook")).to_contain_text("More trials")
        expect(page.get_by_label("upper")).to_have_value("2")
        page.get_by_label("upper").fill("3")
        page.get_by_role("button", name="Widen this range").click()
        expect(page.locator(".reply")).to_contain_text("Set x to uniform(0")
        page.get_by_label("Samples").fill("many")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(".reply .error")).to_contain_text("whole number")
        page.get_by_label("Samples").fill("100")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(".trials")).to_have_text("100")
        picture(page, "overview")

        page.goto(f"{url.split('?')[0]}#trial=0")
        drawer = page.get_by_role("dialog")
        drawer.get_by_role("button", name="Pause").click()
        expect(drawer.locator(".badge")).to_have_text("paused")
        drawer.get_by_role("button", name="Unpause").click()
        expect(drawer.locator(".badge")).to_have_text("running")
        drawer.get_by_text("Run again with changes").click()
        drawer.get_by_label("x", exact=True).fill(".125")
        drawer.get_by_role("button", name="Run next").click()
        expect(drawer.locator(".reply")).to_have_text("Added as trial 100.")
        picture(page, "trial")
        cli("add", "out", "--point", "{pace: slow}")
        drawer.get_by_role("button", name="Stop").click()
        expect(drawer.locator(".badge")).to_have_text("stopped early")
        drawer.get_by_role("button", name="Close").click()

        page.get_by_role("button", name="Stop the run").click()
        expect(page.locator(".ended")).to_contain_text("asked it to stop")
        page.get_by_role("link", name="Timeline").click()
        expect(page.locator(".shapelayer path")).to_have_count(8)
        picture(page, "timeline")
    assert (run.wait(DEADLINE_S), errors) == (3, [])
    configs = [trial["config"] for trial in cli.json("trials", "out")]
    assert 2 < max(config["x"] for config in configs) < 3
    assert configs[100] == {"x": 0.125, "pace": "fast"}


def test_without_the_flag_there_are_no_buttons(run, cli, serving, page):
    with serving(cli.folder / "out") as url:
        page.goto(url)
        expect(page.locator(".advice")).to_contain_text("widen the range")
        expect(page.locator("form")).to_have_count(0)
        assert post(url, {})[0] == 405


def post(url, headers, method="POST"):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, "/api/steer?experiment=.&action=add", headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_only_the_token_from_the_own_page_or_a_script_steers(run, cli, serving):
    with serving(cli.folder / "out", "--control") as url:
        address = urlsplit(url)
        token = parse_qs(address.query)["token"][0]
        bearer = {"Authorization": f"Bearer {token}"}
        cookie = {"Cookie": f"tunewright_{address.port}={token}"}
        own = {"Origin": f"http://{address.netloc}"}
        assert post(url, own)[0] == 401
        assert post(url, bearer, "GET")[0] == 405
        for origin in (f"http://127.0.0.1:{address.port + 1}", "null", "http://example.com"):
            assert post(url, cookie | bearer | {"Origin": origin})[0] == 403
        assert post(url, cookie)[0] == 403
        assert cli.json("status", "out")["requests"] == []
        for headers in (bearer, cookie | own):
            status, body = post(url, headers)
            assert (status, json.loads(body)["text"][:14]) == (200, "Added as trial")
