"""What the server refuses, and the two commands' errors."""

import http.client
import json
import subprocess
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest


def fetch(url, path, method="GET", **headers):
    """The response, with its body as `text`."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()


def test_it_listens_on_loopback_alone(live_url):
    port = urlsplit(live_url).port
    listeners = [each for each in psutil.net_connections("tcp") if each.status == "LISTEN"]
    assert [each.laddr.ip for each in listeners if each.laddr.port == port] == ["127.0.0.1"]


def test_the_policy_allows_no_foreign_or_inline_script(live_url):
    policy = fetch(live_url, "/").headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)


@pytest.mark.parametrize("path", ["/", "/api/experiments"])
def test_an_unknown_host_is_refused(live_url, path):
    assert fetch(live_url, path, Host="localhost:9000").status == 200
    assert fetch(live_url, path, Host="other.test").status == 403
    assert fetch(live_url, path, Host="localhost.other.test").status == 403


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "PATCH"])
def test_nothing_can_be_written(live_url, method):
    assert fetch(live_url, "/api/summary?experiment=grid", method).status == 405


def test_no_path_names_a_file(live_url):
    for path in ["/grid/.tunewright/store.db", "/../grid", "/%2e%2e/grid", "/main.js/.."]:
        assert fetch(live_url, path).status == 404, path


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("summary?experiment=../outside", "no experiment '../outside'"),
        ("summary?experiment=grid%00", "no experiment"),
        ("summary", "lacks 'experiment'"),
        ("trial?experiment=grid&number=24", "no trial 24"),
        ("figure?experiment=grid&view=pie", "no view named 'pie'"),
        ("weather", "no such endpoint"),
    ],
)
def test_a_bad_question_gets_its_reason(live_url, question, words):
    response = fetch(live_url, f"/api/{question}")
    assert (response.status, words in response.text) == (400, True), response.text


def test_one_experiment_does_not_show_its_neighbours(serving, folder):
    with serving(folder / "grid") as url:
        assert json.loads(fetch(url, "/api/summary?experiment=.").text)["trials"] == 24
        for other in ["../study", str(folder / "study")]:
            assert fetch(url, f"/api/summary?experiment={other}").status == 400


def test_reading_changes_no_file(serving, program, folder):
    def files():
        return {path: path.stat().st_mtime_ns for path in (folder / "halving").rglob("*")}

    before = files()
    with serving(folder / "halving") as url:
        assert fetch(url, "/api/trial?experiment=.&number=0").status == 200
    subprocess.run([program, "report", folder / "halving", "-o", "/dev/null"], check=True)
    assert files() == before


@pytest.mark.parametrize("options", [["--host", "127.0.0.2"], ["--token"]], ids=" ".join)
def test_a_token_is_needed(serving, folder, options):
    with serving(folder, *options, "--allow-host", "lab.test") as url:
        (token,) = parse_qs(urlsplit(url).query)["token"]
        for path in ["/", "/main.js", "/api/experiments", "/?token=", f"/?token={token[:-1]}"]:
            assert fetch(url, path).status == 401, path
        assert fetch(url, "/", Authorization=f"Bearer {token[::-1]}").status == 401

        bearer = {"Authorization": f"Bearer {token}"}
        assert fetch(url, "/api/experiments", **bearer).status == 200
        assert fetch(url, "/", Host="lab.test", **bearer).status == 200
        assert fetch(url, "/", Host="other.test", **bearer).status == 403
        cookie, *flags = fetch(url, f"/?token={token}").headers["Set-Cookie"].split("; ")
        assert "HttpOnly" in flags
        assert fetch(url, "/api/experiments", Cookie=cookie).status == 200


def test_the_commands_say_what_is_wrong(program, folder, live_url, tmp_path):
    taken = str(urlsplit(live_url).port)
    for arguments, code, words in [
        (["ui", tmp_path / "absent"], 2, "No such file"),
        (["ui", folder, "--port", "70000"], 2, "at most 65535"),
        (["ui", folder, "--port", taken], 1, "already in use"),
        (["report", tmp_path / "absent"], 2, "No such file"),
        (["report", folder / "empty", "-o", tmp_path / "absent/r.html"], 1, "cannot write"),
    ]:
        ended = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=60)
        assert (ended.returncode, words in ended.stderr) == (code, True), ended.stderr
