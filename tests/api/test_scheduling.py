"""Which job starts next: memory, and small jobs beside long ones."""

import json
from concurrent.futures import ThreadPoolExecutor

from client import eventually
from jobs_for_service import BRIEF, ENDLESS, SMALL, TINY, start_endless

MEDIUM = ENDLESS | {"random": {"cities": 5000}}
LARGE = ENDLESS | {"random": {"cities": 10000}}


def bytes_of(daemon, request):
    return daemon.post("/v1/jobs", request, dry_run=True).expect(200)["estimated_bytes"]


def statuses(daemon, *ids):
    return [daemon.job(job_id)["status"] for job_id in ids]


def await_statuses(daemon, ids, *expected):
    eventually(lambda: statuses(daemon, *ids) == list(expected))
    daemon.solve(TINY)  # by now a job that should not start would have
    assert statuses(daemon, *ids) == list(expected)


def test_jobs_wait_for_memory_and_a_large_one_is_not_passed_over(daemon, start_daemon):
    medium, large = bytes_of(daemon, MEDIUM), bytes_of(daemon, LARGE)
    budget = int(1.1 * max(2 * medium, large))
    assert medium + large > budget < 3 * medium
    daemon = start_daemon("--workers", 4, "--max-memory", budget)
    ids = [daemon.submit(request) for request in (MEDIUM, LARGE, MEDIUM, MEDIUM, MEDIUM)]
    await_statuses(daemon, ids, "running", "queued", "queued", "queued", "queued")
    urgent = daemon.submit(MEDIUM | {"priority": 1})
    await_statuses(daemon, [urgent], "running")
    daemon.cancel(urgent)
    daemon.cancel(ids.pop(0))
    await_statuses(daemon, ids, "running", "queued", "queued", "queued")
    daemon.cancel(ids.pop(0))
    await_statuses(daemon, ids, "running", "running", "queued")
    assert f"anneald_memory_reserved_bytes {2 * medium}\n" in daemon.get("/metrics").text


def test_a_job_that_needs_all_the_memory_starts_amid_small_ones(daemon, start_daemon):
    daemon = start_daemon("--workers", 2, "--max-memory", bytes_of(daemon, LARGE))
    ended = []

    def flood():
        while not ended:
            daemon.solve(TINY)

    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(flood) for _ in range(8)]
        try:
            eventually(lambda: len(daemon.get("/v1/jobs").json["jobs"]) > 20)
            assert daemon.solve(LARGE | {"stop_at": 1e12})["stop_reason"] == "stop_at"
        finally:
            ended.append(True)
    assert not any(client.exception() for client in clients)


def test_a_long_job_does_not_wait_for_a_flood_of_small_ones(start_daemon):
    daemon = start_daemon("--workers", 0)
    with ThreadPoolExecutor(8) as pool:
        small = list(pool.map(daemon.submit, [SMALL] * 300))
    long = daemon.submit(BRIEF)
    daemon.stop()
    daemon = start_daemon("--workers", 1)
    assert {daemon.wait(job_id)["status"] for job_id in [long, *small]} == {"succeeded"}
    daemon.stop()
    started = [
        line["id"] for line in map(json.loads, daemon.log) if line.get("status") == "running"
    ]
    assert started.index(long) < 150


def test_small_jobs_do_not_wait_for_a_flood_of_long_ones(start_daemon):
    daemon = start_daemon("--workers", 1)
    start_endless(daemon)
    long = [daemon.submit(ENDLESS | {"priority": 9}) for _ in range(20)]
    with ThreadPoolExecutor(8) as pool:
        assert all(result["final"] for result in pool.map(daemon.solve, [SMALL, TINY] * 20))
    assert set(statuses(daemon, *long)) == {"queued"}
