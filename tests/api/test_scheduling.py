"""Which job starts next: memory, and small jobs beside long ones."""

import json
from concurrent.futures import ThreadPoolExecutor

import time

import pytest
from client import eventually
from jobs_for_service import BRIEF, ENDLESS, SMALL, TINY, start_endless

MEDIUM = ENDLESS | {"random": {"cities": 5000}}
LARGE = ENDLESS | {"random": {"cities": 10000}}


def underestimated(program, **options):
    target = {"kind": "stan", "program": program}
    brief = {"warmup": 100, "draws": 10, "chains": 1, "method": "plain", "seed": 1}
    return {"type": "sample", "target": target, **brief, **options}


# The estimate tries one draw, far from where this model's draws are slow.
SLOW_DRAWS = """parameters { real x; } model { x ~ normal(100, 1); } generated quantities {
    real y = 0; while (x > 50 && y < 100000) y += uniform_rng(0, 2); }"""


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


def test_jobs_that_overstay_give_way_to_small_ones_and_resume_later(start_daemon):
    daemon = start_daemon("--workers", 1)
    request = underestimated(SLOW_DRAWS, draws=300)
    assert daemon.post("/v1/jobs", request, dry_run=True).json["estimated_seconds"] < 0.25
    long = start_endless(daemon)
    slow = [daemon.submit(request) for _ in range(4)]
    assert daemon.solve(SMALL | {"time_limit": 0.1})["final"]
    assert "succeeded" not in statuses(daemon, *slow)

    def moved():
        jobs = map(daemon.job, slow)
        return [job["id"] for job in jobs if (job["status"], job["attempts"]) == ("queued", 1)]

    job_id = eventually(moved)[0]
    for other in set(slow) - {job_id}:
        daemon.delete(f"/v1/jobs/{other}").expect(204)
    await_statuses(daemon, [job_id], "queued")
    daemon.cancel(long)
    eventually(lambda: daemon.job(job_id)["attempts"] == 2)
    assert daemon.cancel(job_id)["status"] == "canceled"


def test_a_tiny_job_does_not_wait_for_short_ones(start_daemon):
    daemon = start_daemon("--workers", 1)
    start_endless(daemon)
    request = underestimated(SLOW_DRAWS, draws=20000)
    assert 0.005 < daemon.post("/v1/jobs", request, dry_run=True).json["estimated_seconds"] < 0.25
    slow = [daemon.submit(request) for _ in range(30)]
    tiny = daemon.run(TINY)
    last = daemon.job(slow[-1])
    assert last["started_at"] is None or last["started_at"] > tiny["finished_at"]


def test_a_job_that_overstays_takes_an_idle_workers_place_without_a_restart(start_daemon):
    daemon = start_daemon("--workers", 1)
    slow = daemon.submit(underestimated(SLOW_DRAWS.replace("100000", "10000"), draws=50000))
    eventually(lambda: daemon.job(slow)["progress"]["elapsed"] > 0.4)
    waiting = daemon.submit(ENDLESS)
    await_statuses(daemon, [slow, waiting], "running", "queued")
    assert daemon.cancel(slow)["attempts"] == 1
    await_statuses(daemon, [waiting], "running")


def test_small_jobs_run_beside_one_that_has_all_the_memory(daemon, start_daemon):
    daemon = start_daemon("--workers", 1, "--max-memory", bytes_of(daemon, LARGE))
    await_statuses(daemon, [daemon.submit(LARGE)], "running")


@pytest.fixture
def growing():
    """It holds far more than its estimate once it makes a draw."""
    program = """parameters { real x; } model { x ~ normal(100, 1); } generated quantities {
        real y; { vector[x > 50 ? 1000000 : 1] v; v[1] = x; y = v[1]; } }"""
    return underestimated(program)


def test_a_job_that_outgrows_the_free_memory_waits_for_it(daemon, start_daemon, growing):
    expected = daemon.solve(growing)["summary"]
    daemon = start_daemon("--workers", 2, "--max-memory", bytes_of(daemon, LARGE) + (10 << 20))
    long = daemon.submit(LARGE)
    eventually(lambda: daemon.metrics()["anneald_memory_held_bytes"] > 1 << 20)
    job_id = daemon.submit(growing)
    eventually(lambda: daemon.job(job_id)["attempts"] > 0)
    eventually(lambda: statuses(daemon, job_id) == ["queued"])
    daemon.cancel(long)
    job = daemon.wait(job_id)
    assert job["attempts"] > 1 and job["result"]["summary"] == expected


def test_a_cancel_does_not_wait_for_a_step_of_slow_draws(daemon):
    job_id = daemon.submit(underestimated(SLOW_DRAWS.replace("100000", "3000000"), draws=1000))
    eventually(lambda: daemon.job(job_id)["progress"]["phase"] == "sampling")
    assert daemon.cancel(job_id)["progress"]["iterations"] < 150


@pytest.mark.parametrize("ending", ["cancel", "--max-job-time", "time_limit"])
def test_a_stop_ends_slow_draws_and_drops_the_one_that_it_cut_short(start_daemon, ending):
    daemon = start_daemon(*[ending, 1] * (ending == "--max-job-time"))
    program = SLOW_DRAWS.replace("100000", "300000")
    limit = {ending: 1} if ending == "time_limit" else {}
    job_id = daemon.submit(underestimated(program, draws=1000, **limit))
    if ending == "cancel":
        eventually(lambda: daemon.job(job_id)["progress"]["phase"] == "sampling")
        time.sleep(0.5)
    result = (daemon.cancel if ending == "cancel" else daemon.wait)(job_id)["result"]
    assert result["stop_reason"] == ("canceled" if ending == "cancel" else "time_limit")
    assert result["iterations"] < 500
    if "no_draws" not in [warning["code"] for warning in result["warnings"]]:
        assert result["summary"]["y"]["mean"] == pytest.approx(300001, abs=1)


def test_a_time_limit_ends_a_slow_draw_beside_max_iterations(daemon):
    program = SLOW_DRAWS.replace("100000", "1e9")
    request = underestimated(program, chains=1, warmup=20, max_iterations=21, time_limit=0.1)
    result = daemon.solve(request)
    assert result["stop_reason"] == "time_limit"
    assert "no_draws" in [warning["code"] for warning in result["warnings"]]


def test_small_jobs_of_every_type_pass_a_long_one_in_little_memory(start_daemon):
    daemon = start_daemon("--workers", 1, "--max-memory", "256M")
    long = start_endless(daemon)
    stops = [{"id": n, "location": [13 + n / 50, 52 + n * n % 7 / 50]} for n in range(20)]
    fleet = {"type": "vrp", "speed": 30, "vehicles": [{"id": 1, "start": [13, 52]}], "jobs": stops}
    bell = {"kind": "stan", "program": "parameters { real x; } model { x ~ std_normal(); }"}
    daemon.solve(fleet)
    daemon.solve({"type": "sample", "target": bell})
    daemon.solve({"type": "chain", "matrix": [[1 / 100] * 100] * 100})
    daemon.solve("Maximize\nx + 2 y\nSubject To\nx + y <= 1\nBinary\nx y\nEnd\n", format="lp")
    assert statuses(daemon, long) == ["running"]
