"""One browser for all tests. Each has its own daemon, and fails on any error in the console."""

import contextlib

import pytest

pytest.register_assert_rewrite("client", "tab")

from chromium import start_chromium  # noqa: E402
from client import Daemon  # noqa: E402
from tab import Tab  # noqa: E402


@pytest.fixture(scope="session")
def driver():
    with start_chromium() as started:
        yield started


@pytest.fixture
def daemons(tmp_path):
    """Starts daemons on one database."""
    with contextlib.ExitStack() as stack:

        def start(*flags, env=None):
            started = Daemon(tmp_path, "--workers", 1, *flags, env=env)
            stack.callback(started.stop)
            return started

        yield start


@pytest.fixture
def server(daemons):
    return daemons()


@pytest.fixture
def tab(driver, daemons):
    """It leaves its page before the daemons stop."""
    opened = Tab(driver)
    yield opened
    errors = opened.console_errors()
    driver.get("about:blank")
    opened.console_errors()
    assert errors == []
