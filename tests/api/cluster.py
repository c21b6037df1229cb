"""A PostgreSQL cluster of the tests' own, in a temporary folder, on loopback.

As a program, it runs a command with the URL of a database in ANNEALD_TEST_POSTGRESQL:
    python3 tests/api/cluster.py COMMAND...
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Optional

PASSWORD = "s3cret-word"
STOPS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(found[-1]) if found else name


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


class Cluster:
    """Use it in `with`. Keyword arguments are settings of the server. Without fsync it still
    keeps every commit through a crash of its own, and the tests cut no power."""

    def __init__(self, parent: Optional[Path] = None, **settings: object):
        self.folder = Path(tempfile.mkdtemp(prefix="anneald-postgresql-", dir=parent))
        self.port = free_port()
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "off",
            "autovacuum_naptime": 1,
        } | settings
        self.names = (f"jobs{n}" for n in itertools.count())
        self.server: Optional[subprocess.Popen[bytes]] = None
        # PostgreSQL refuses to run as root.
        self.owner: dict[str, Any] = {"cwd": self.folder}
        if os.geteuid() == 0:
            self.owner |= {"user": "postgres", "group": "postgres", "extra_groups": []}
            shutil.chown(self.folder, "postgres")

    def __enter__(self) -> "Cluster":
        try:
            (self.folder / "password").write_text(PASSWORD)
            (self.folder / "password").chmod(0o644)
            flags = "-D data -U anneald --pwfile password -A md5 -E UTF8 --no-locale -N"
            command = [program("initdb"), *flags.split()]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self.owner)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """Returns once it takes connections. Does nothing if it is running."""
        if self.server:
            return
        flags = [f"--{name}={value}" for name, value in self.settings.items()]
        with open(self.folder / "log", "ab") as log:
            command = [program("postgres"), "-D", "data", *flags]
            self.server = subprocess.Popen(command, stdout=log, stderr=log, **self.owner)
        while subprocess.run([program("pg_isready"), "-q", "-d", self.url("postgres")]).returncode:
            assert self.server.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.01)

    def stop(self, mode: str = "fast") -> None:
        """To stop it as "immediate" is a crash."""
        if self.server:
            self.server.send_signal(STOPS[mode])
            self.server.wait()
        self.server = None

    def url(self, name: str) -> str:
        return f"postgresql://anneald:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self) -> str:
        """The URL of an empty database."""
        name = next(self.names)
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    @staticmethod
    def sql(url: str, script: str) -> list[list[str]]:
        """The rows that come back, as text. Names are looked up in the schema anneald."""
        command = [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", url]
        script = f"SET search_path = anneald, public; {script}"
        done = subprocess.run(command, input=script, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [line.split("|") for line in done.stdout.splitlines()]


if __name__ == "__main__":
    with Cluster() as cluster:
        variables = os.environ | {"ANNEALD_TEST_POSTGRESQL": cluster.url("postgres")}
        status = subprocess.run(sys.argv[1:], env=variables).returncode
    sys.exit(status)
