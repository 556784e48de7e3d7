"""Keeps the trackers on this machine, and away from its user's settings."""

import http.server
import os
import threading
from unittest import mock

import pytest


@pytest.fixture(autouse=True)
def _own_environment(tmp_path):
    """Also undoes the variables that the integrations export."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("WANDB_", "MLFLOW_", "NETRC"))}
    own = {
        "HOME": str(tmp_path),
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_X_DISABLE_STATS": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_ALLOW_FILE_STORE": "true",
    }
    with mock.patch.dict(os.environ, kept | own, clear=True):
        yield


class BadServer(http.server.ThreadingHTTPServer):
    """Notes each request's credentials, and answers with `status`; with None, never."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status = None
        self.credentials = []
        self.released = threading.Event()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.credentials.append(self.headers.get("Authorization"))
        if self.server.status is None:
            self.server.released.wait()
        else:
            self.send_error(self.server.status)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def bad_server():
    with BadServer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def files_holding(tmp_path):
    """The files under the test's folder in which a text occurs."""

    def find(text):
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert any(path.name == "tuner.pkl" for path in files)
        return [path for path in files if text.encode() in path.read_bytes()]

    return find
