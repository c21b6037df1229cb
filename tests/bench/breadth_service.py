"""CPU time for lists, metrics, webhooks, road times, gzip and Stan's tools, at three sizes."""

import contextlib
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from breadth import in_turn, is_chosen, sizes_of, timed_request
from breadth_cases import COLUMNS, GROUPS, groups
from breadth_fleets import PLANS, fleet
from common import Connection, Settings, cpu_seconds, measure, print_table, serving
from load import TINY_JOB
from stores import OWNERS, fill

sys.path.append(str(Path(__file__).parents[1] / "api"))
from osrm import Router  # noqa: E402
from receiver import Receiver  # noqa: E402

Rows = Iterator[list[str]]

STORED = 100, 10_000, 100_000
TOKENS = {name: f"the-token-of-{name}" for name in ("admin", "user7")}
REPEATS = 20
FIRST_PLAN = "?wait=60&max_iterations=1"
# Each with the token that asks.
READS = (
    ("admin", "/v1/jobs"),
    ("admin", "/v1/jobs?limit=1000"),
    ("admin", "/v1/jobs?owner=user7"),
    ("admin", "/v1/jobs?status=failed"),
    ("admin", "/v1/jobs?type=chain&status=succeeded"),
    ("admin", "/metrics"),
    ("admin", "/openapi.json"),
    ("user7", "/v1/jobs"),
    ("user7", "/v1/jobs?status=failed"),
    ("user7", "/v1/jobs?type=chain"),
    ("user7", "/metrics"),
    ("user7", "/v1/me"),
)


@contextlib.contextmanager
def shared_database(settings: Settings, jobs: int) -> Iterator[tuple[str, str]]:
    """The flag for the tokens, and a database of ended jobs that many owners share."""
    with tempfile.TemporaryDirectory(dir=settings.cache) as name:
        tokens, database = Path(name, "tokens"), Path(name, "jobs.db")
        tokens.write_text(f"admin {TOKENS['admin']} admin\nuser7 {TOKENS['user7']}\n")
        fill(settings.binary, database, jobs, jobs)
        yield f"--tokens={tokens}", str(database)


def read_seconds(settings: Settings, jobs: int) -> Iterator[float]:
    with shared_database(settings, jobs) as (flag, database):
        with serving(settings.binary, flag, db=database) as daemon:
            for caller, path in READS:
                connection = Connection(daemon.port, TOKENS[caller])
                before = cpu_seconds(daemon.process.pid)
                for _ in range(REPEATS):
                    connection.ask("GET", path)
                yield (cpu_seconds(daemon.process.pid) - before) / REPEATS


def read_rows(settings: Settings) -> Rows:
    columns = [list(read_seconds(settings, jobs)) for jobs in STORED]
    for (caller, path), times in zip(READS, zip(*columns)):
        yield [f"`{path}`, by {caller}", sizes_of(STORED, "stored jobs"), in_turn(times)]


def job_seconds(settings: Settings, jobs: int, has_webhook: bool) -> float:
    with Receiver() as receiver, serving(settings.binary, *receiver.flags) as daemon:
        request = json.loads(TINY_JOB) | ({"webhook": receiver.url} if has_webhook else {})
        connection, before = Connection(daemon.port), cpu_seconds(daemon.process.pid)
        for _ in range(jobs):
            connection.submit(request, "?wait=60")
        while has_webhook and len(receiver.posts) < jobs:
            time.sleep(0.01)
        return (cpu_seconds(daemon.process.pid) - before) / jobs


def webhook_rows(settings: Settings) -> Rows:
    counts = 10, 100, 1000
    for name, has_webhook in ("a tiny job", False), ("the same with a webhook", True):
        times = (job_seconds(settings, jobs, has_webhook) for jobs in counts)
        yield [name, sizes_of(counts, "in a row"), in_turn(times)]


def road_rows(settings: Settings) -> Rows:
    sizes = 20, 100, 316
    with Router() as router, serving(settings.binary, f"--router=car={router.url}") as daemon:
        for name, speed in ("a first plan", 30), ("the same with road times", None):
            bodies = (json.dumps(fleet(n) | {"speed": speed}).encode() for n in sizes)
            path = f"/v1/jobs{FIRST_PLAN}"
            replies, times = zip(*(timed_request(daemon, "POST", path, body) for body in bodies))
            assert all(json.loads(reply)["status"] == "succeeded" for reply in replies)
            yield [name, sizes_of(sizes, "tasks"), in_turn(times)]


def gzip_rows(settings: Settings) -> Rows:
    def seconds(path: str, header: str) -> float:
        connection, before = Connection(daemon.port), cpu_seconds(daemon.process.pid)
        connection.headers += header
        connection.ask("GET", path)
        return cpu_seconds(daemon.process.pid) - before

    with serving(settings.binary) as daemon:
        jobs = [Connection(daemon.port).submit(fleet(n), FIRST_PLAN) for n in PLANS]
        for name, header in ("a plan", ""), ("the same gzipped", "\r\nAccept-Encoding: gzip"):
            times = (seconds(f"/v1/jobs/{job['id']}/result", header) for job in jobs)
            yield [name, sizes_of(PLANS, "tasks"), in_turn(times)]


def stand_in_rows(settings: Settings) -> Rows:
    """The same chain of 1,000 draws, to a CSV file."""

    def seconds(n: int) -> tuple[float, float]:
        data.write_text(json.dumps(groups(n)["target"]["data"]))
        keys = f"data={data} seed=1 threads=1 chains=1 warmup=1000 draws=1000 draws_to={model}"
        words = f"sample data file={data} random seed=1 output file={model}.csv"
        run = measure([settings.binary, "run", program, *keys.split()])
        return run.cpu, measure([model, *words.split()]).cpu

    model = settings.cache / "groups"
    program, data = model.with_suffix(".stan"), model.with_suffix(".json")
    program.write_text(GROUPS)
    measure([settings.binary, "cmdstan", program, model])
    names = "`anneald run` with `draws_to`", "the stand-in of `anneald cmdstan`"
    for name, times in zip(names, zip(*map(seconds, COLUMNS))):
        yield [name, sizes_of(COLUMNS, "parameters"), in_turn(times)]


def requests(settings: Settings) -> None:
    """Lists, metrics, webhooks, road times, gzip and the stand-in for CmdStan, at three sizes."""
    parts = {
        "lists": read_rows,
        "webhooks": webhook_rows,
        "roads": road_rows,
        "gzip": gzip_rows,
        "cmdstan": stand_in_rows,
    }
    print_table(
        "Requests",
        "CPU milliseconds of a daemon on SQLite, or of a command's process. The stored jobs have "
        f"{OWNERS} owners. The receiver of webhooks and the router are stand-ins on loopback.",
        ["request", "sizes", "ms"],
        (row for name in parts if is_chosen(settings, name) for row in parts[name](settings)),
    )
