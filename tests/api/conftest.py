"""Fixtures for tests of the binary. The daemons' methods are in client.py."""

import contextlib

import pytest

pytest.register_assert_rewrite("client")

from client import BINARY, Daemon  # noqa: E402


@pytest.fixture(scope="session")
def binary():
    return BINARY.resolve()


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """One daemon with default settings, for all tests. Leave no job running on it."""
    shared = Daemon(tmp_path_factory.mktemp("daemon"))
    yield shared
    shared.stop()


@pytest.fixture
def start_daemon(tmp_path):
    """Starts a daemon for this test alone: start_daemon("--workers", 1, env={...}).
    Starting again, after its stop() or kill(), is a restart on the same database."""
    with contextlib.ExitStack() as stack:

        def start(*flags, env=None):
            started = Daemon(tmp_path, *flags, env=env)
            stack.callback(started.stop)
            return started

        yield start
