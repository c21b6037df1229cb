"""A daemon whose allocations or writes fail refuses clearly or answers rightly, heals by itself,
keeps every job that it accepted, and stops cleanly. Each failure gets a daemon of its own."""

import contextlib
import json
import shutil
import time
import uuid
from collections import Counter
from http.client import HTTPException
from pathlib import Path

import pytest
from client import Daemon, eventually
from failures import ALLOCATION, FAILING_BINARY, WRITE, Failure, Plan, describe, sample, timeless

FLAGS = "--workers", 1, "--checkpoint-interval", 0.01, "--lease", 1
ROUTE = {"type": "tsp", "random": {"cities": 30}, "method": "anneal", "max_iterations": 1.5e6}
SAMPLER = {"type": "sample", "target": {"kind": "lattice", "size": [3]}, "draws": 10}
COMMON = {"seed": 1, "threads": 1}
# The body of the first is long enough to be stored in chunks.
JOBS = [
    (json.dumps(SAMPLER | COMMON).ljust(600_000), ["/result", "/draws", "/request"]),
    (json.dumps(ROUTE | COMMON), ["/result", "/result?format=svg"]),
]


class Refused(Exception):
    """The daemon said that it cannot now, or hung up."""


class Visit:
    """A client submits jobs, reads them and deletes one, until it is first refused."""

    def __init__(self, daemon, plan, expected):
        self.daemon, self.plan, self.expected = daemon, plan, expected
        self.accepted = {}  # by id, the job's place in JOBS
        self.deleted = []
        self.keys = [str(uuid.uuid4()) for _ in JOBS]

    def call(self, method, path, status, body=None, headers=None):
        try:
            reply = self.daemon.request(method, path, body, headers)
        except (ConnectionError, HTTPException) as error:
            raise Refused("hung up") from error
        if reply.status == 503:
            raise Refused(reply.problem(503)["code"] if reply.body else "bare 503")
        assert reply.status == status, (method, path, reply.status, reply.body)
        return reply

    def submit(self, index):
        key = {"Idempotency-Key": self.keys[index]}
        job_id = self.call("POST", "/v1/jobs", 202, JOBS[index][0], key).json["id"]
        self.accepted[job_id] = index
        return job_id

    def read(self, job_id, may_give_up):
        def ended():
            job = self.call("GET", f"/v1/jobs/{job_id}?wait=0.05", 200).json
            if may_give_up and self.plan.has_struck and "result" not in job:
                raise Refused("held up")
            return "result" in job and job

        if (job := eventually(ended))["status"] != "succeeded":
            assert job["error"]["code"] == "out_of_memory", job
            raise Refused("job failed")
        for tail in JOBS[self.accepted[job_id]][1]:
            body = timeless(self.call("GET", f"/v1/jobs/{job_id}{tail}", 200).body)
            assert body == self.expected.setdefault((self.accepted[job_id], tail), body), tail

    def go(self):
        try:
            for index in range(len(JOBS)):
                self.read(self.submit(index), may_give_up=True)
            listed = self.call("GET", "/v1/jobs?limit=2", 200).json["jobs"]
            assert [job["id"] for job in listed] == [*self.accepted][::-1]
            first, last = self.accepted
            events = self.call("GET", f"/v1/jobs/{last}/events", 200).body
            if b"event:" not in events and self.plan.has_struck:
                raise Refused("hung up")
            assert b"event: done" in events
            del self.accepted[first]
            self.call("DELETE", f"/v1/jobs/{first}", 204)
            self.deleted.append(first)
        except Refused as refusal:
            return str(refusal)
        return "right"

    def check(self):
        for job_id in self.accepted:
            try:
                self.read(job_id, may_give_up=False)
            except Refused as refusal:
                assert str(refusal) == "job failed"
        for job_id in self.deleted:
            self.daemon.get(f"/v1/jobs/{job_id}").problem(404)


@contextlib.contextmanager
def daemon_on(database, folder, plan):
    daemon = Daemon(folder, "--db", database, *FLAGS, env=plan.environment, binary=FAILING_BINARY)
    try:
        yield daemon
    except BaseException:
        daemon.process.kill()
        print("status", daemon.end(), "".join(daemon.log[-60:]))
        raise
    daemon.stop()


def suffer(failure, kind, database, folder, plan, expected):
    with daemon_on(database, folder, plan) as daemon:
        visit = Visit(daemon, plan, expected)
        plan.watch(kind, failure)
        try:
            outcome = visit.go()
            if plan.has_struck and failure.to_fail > 1:
                time.sleep(0.02)  # lets its other threads meet the trouble too
        finally:
            plan.relent()
        assert plan.has_struck or outcome == "right"
        eventually(lambda: daemon.get("/readyz").status == 200)
        visit.check()
        if kind == WRITE:
            daemon.kill()
    if kind == WRITE:
        with daemon_on(database, folder, plan) as visit.daemon:
            visit.check()
    return outcome if plan.has_struck else "not reached"


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
@pytest.mark.parametrize("kind", [ALLOCATION, WRITE], ids=["allocations", "writes"])
def test_daemon(tmp_path, new_database, engine, kind, size, seed, report):
    plan, expected = Plan(tmp_path / "plan"), {}
    shared = new_database() if engine == "postgresql" else None

    def attempt(failure):
        database = shared or new_database()
        outcome = suffer(failure, kind, database, tmp_path, plan, expected)
        if not shared:
            shutil.rmtree(Path(database).parent)
        return outcome

    attempt(Failure())
    calls = [*plan.calls_seen()]
    tried = sample(calls, size(6, 600 if kind == ALLOCATION else 200), seed)
    outcomes, wrong = Counter(), []
    for failure in tried:
        try:
            outcomes[attempt(failure)] += 1
        except (AssertionError, OSError) as error:
            wrong.append(failure)
            print(failure, repr(error)[:2000], plan.where_it_struck(), sep="\n")
    report(describe(calls, tried, outcomes))
    assert not wrong
    assert outcomes["not reached"] < len(tried)
