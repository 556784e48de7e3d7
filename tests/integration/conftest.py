"""Fixtures for the tests that need real servers."""

import pytest

from seaweed import S3Server


@pytest.fixture(scope="session")
def _s3_server(tmp_path_factory):
    server = S3Server(tmp_path_factory.mktemp("s3"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def s3(_s3_server, monkeypatch, script):
    """A running `S3Server`, which this process and its children find through their environment."""
    for name, value in _s3_server.environment.items():
        monkeypatch.setenv(name, value)
    script.environment |= _s3_server.environment
    return _s3_server
