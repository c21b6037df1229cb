"""No accepted job is lost: restarts, kills, crashes and a full disk."""

import contextlib
import ctypes
import json
import resource
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

import pytest
from client import Daemon, eventually
from cluster import Cluster, program
from confinement import confined_daemon
from jobs_for_service import BRIEF, ENDLESS, SMALL, TINY, padded, refusal_to_start, start_endless


on_both_engines = pytest.mark.parametrize("engine", ["sqlite", "postgresql"])


@pytest.fixture
def engine():
    return "sqlite"


def run_sql(address, statement, *parameters):
    if not isinstance(address, Path):
        return Cluster.sql(address, statement)
    with contextlib.closing(sqlite3.connect(address, isolation_level=None)) as database:
        return database.execute(statement, parameters).fetchall()


def limit_file_size(daemon, size):
    """To the daemon, a limit of 0 is a full disk."""
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_queued_and_running_jobs_finish_after_kill_9(start_daemon):
    daemon = start_daemon("--workers", 1)
    finished = daemon.run(SMALL)
    running = start_endless(daemon)
    queued = [daemon.submit(BRIEF | {"seed": None}, round_trip=False) for _ in range(5)]
    daemon.kill()

    daemon = start_daemon("--workers", 2)
    assert daemon.wait(finished["id"]) == finished
    for job in map(daemon.wait, queued):
        again = daemon.solve(BRIEF | {"seed": job["seed"], "round_trip": False})
        assert (job["status"], job["attempts"]) == ("succeeded", 1)
        assert job["result"]["tour"] == again["tour"]
    eventually(lambda: daemon.job(running)["attempts"] == 2)
    daemon.best_so_far(running)


def test_no_accepted_job_is_lost_to_kills_under_load(start_daemon):
    accepted = []

    def submit_until_killed(daemon):
        with contextlib.suppress(OSError, HTTPException):
            while True:
                accepted.append(daemon.submit(SMALL))

    for target in range(20, 120, 20):
        daemon = start_daemon()
        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(submit_until_killed, daemon) for _ in range(4)]
            try:
                eventually(lambda: len(accepted) >= target)
            finally:
                daemon.kill()
        assert not any(client.exception() for client in clients)
    daemon = start_daemon()
    assert len({daemon.wait(job_id)["result"]["length"] for job_id in accepted}) == 1


@on_both_engines
def test_after_sigterm_a_job_ends_as_if_it_had_never_stopped(start_daemon):
    request = {"type": "tsp", "random": {"cities": 300}, "seed": 5, "threads": 1}
    request |= {"method": "anneal", "compute_bound": False}
    request["schedule"] = {"kind": "list", "temperatures": [30, 10, 3, 1], "moves_per_step": 5e5}
    daemon = start_daemon()
    job_id = daemon.submit(request)
    eventually(lambda: daemon.job(job_id)["progress"]["iterations"])
    daemon.stop()

    daemon = start_daemon("--workers", 0)
    paused = daemon.job(job_id)
    assert paused["status"] == "queued" and 0 < paused["progress"]["iterations"] < 2e6
    assert daemon.best_so_far(job_id)["final"] is False
    history = daemon.get(f"/v1/jobs/{job_id}/trace").json["elapsed"]
    daemon.stop()

    daemon = start_daemon()
    unbroken, resumed = daemon.solve(request), daemon.wait(job_id)
    assert (resumed["attempts"], resumed["started_at"]) == (2, paused["started_at"])
    assert resumed["result"]["tour"] == unbroken["tour"]
    trace = daemon.get(f"/v1/jobs/{job_id}/trace").json
    assert trace["elapsed"][0] == history[0] and None not in trace["best"]


def test_after_kill_9_a_job_keeps_its_last_checkpoint_even_if_canceled_at_once(start_daemon):
    daemon = start_daemon("--checkpoint-interval", 0.01)
    job_id = daemon.submit(ENDLESS | {"random": {"cities": 300}})
    eventually(lambda: run_sql(daemon.database, "SELECT 1 FROM job_values WHERE kind = 'result'"))
    daemon.kill()

    daemon = start_daemon("--workers", 0)
    stored = daemon.best_so_far(job_id)
    daemon.submit(ENDLESS | {"priority": 9})
    daemon.post(f"/v1/jobs/{job_id}/cancel").expect(202)
    daemon.stop()

    job = start_daemon("--workers", 1).wait(job_id)
    assert (job["status"], job["result"]["final"]) == ("canceled", True)
    assert job["result"]["length"] <= stored["length"] * (1 + 1e-9)
    assert job["result"]["iterations"] >= stored["iterations"]


def test_a_large_estimate_of_memory_does_not_put_off_the_first_checkpoint(start_daemon):
    daemon = start_daemon("--checkpoint-interval", 0.01)
    request = ENDLESS | {"random": {"cities": 50000}}
    assert daemon.post("/v1/jobs", request, dry_run=True).expect(200)["estimated_bytes"] > 2.5e8
    daemon.submit(request)
    saved = "SELECT 1 FROM job_values WHERE kind = 'checkpoint'"
    eventually(lambda: run_sql(daemon.database, saved))


def has_begun(trace):
    return any(trace["iterations"])


@pytest.mark.parametrize("end", [Daemon.stop, Daemon.kill])
def test_a_job_goes_on_with_the_time_that_it_had_left(start_daemon, end):
    daemon = start_daemon("--checkpoint-interval", 0.01)
    job_id = daemon.submit(ENDLESS)
    traces = "SELECT bytes FROM job_values WHERE kind = 'trace'"
    eventually(lambda: any(has_begun(json.loads(t)) for (t,) in run_sql(daemon.database, traces)))
    end(daemon)
    assert "without waiting" not in "".join(daemon.log), "SIGTERM's 2 seconds were not enough"

    daemon = start_daemon("--workers", 0)
    stored, used = daemon.best_so_far(job_id), daemon.job(job_id)["progress"]["elapsed"]
    history = daemon.get(f"/v1/jobs/{job_id}/trace").json["elapsed"]
    daemon.stop()
    daemon = start_daemon()
    eventually(lambda: daemon.best_so_far(job_id)["iterations"] > stored["iterations"])
    result = daemon.cancel(job_id)["result"]
    clock = daemon.get(f"/v1/jobs/{job_id}/trace").json["elapsed"]
    assert clock[0] == history[0] and clock == sorted(clock) and result["elapsed"] > used > 0
    assert result["length"] <= stored["length"] * (1 + 1e-9)


@pytest.mark.parametrize("spoil", [lambda whole: whole[:99], lambda whole: whole[::-1]])
def test_a_damaged_checkpoint_means_a_fresh_start_that_keeps_the_best(start_daemon, spoil):
    daemon = start_daemon()
    job_id = start_endless(daemon)

    def first_report_time():
        trace = daemon.get(f"/v1/jobs/{job_id}/trace").json
        return has_begun(trace) and trace["elapsed"][0]

    earlier = eventually(first_report_time)
    daemon.stop()
    where = "WHERE kind = 'checkpoint'"
    ((checkpoint,),) = run_sql(daemon.database, f"SELECT bytes FROM job_values {where}")
    run_sql(daemon.database, f"UPDATE job_values SET bytes = ? {where}", spoil(checkpoint))
    ((stored,),) = run_sql(daemon.database, "SELECT bytes FROM job_values WHERE kind = 'result'")

    daemon = start_daemon()
    eventually(lambda: first_report_time() not in (False, earlier))
    assert daemon.cancel(job_id)["result"]["length"] <= json.loads(stored)["length"]


@on_both_engines
def test_a_job_that_crashes_the_daemon_three_times_fails(start_daemon):
    daemon = start_daemon("--workers", 1)
    job_id = daemon.submit(ENDLESS)
    for attempt in 1, 2, 3:
        daemon.best_so_far(job_id)
        assert daemon.job(job_id)["attempts"] == attempt
        pid = daemon.process.pid
        resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
        names = Path(f"/proc/{pid}/task").glob("*/comm")
        (thread,) = (name.parent.name for name in names if name.read_text() == "worker-1\n")
        assert ctypes.CDLL(None).tgkill(pid, int(thread), signal.SIGABRT) == 0
        assert daemon.end() == -signal.SIGABRT
        daemon = start_daemon("--workers", 1)
    job = daemon.job(job_id)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "crashed")
    daemon.get(f"/v1/jobs/{job_id}/result").problem(409, "no_result")


def test_a_full_disk_refuses_new_jobs_keeps_results_and_heals(start_daemon):
    daemon = start_daemon()
    old = daemon.run(TINY)
    timed = daemon.submit(ENDLESS | {"time_limit": 0.3})
    eventually(lambda: daemon.job(timed)["status"] != "queued")
    limit_file_size(daemon, 0)

    for body in TINY, padded(2 << 20):
        reply = daemon.post("/v1/jobs", body)
        reply.problem(503, "store_unavailable")
        assert reply.headers["Retry-After"]
    daemon.get("/readyz").problem(503)
    daemon.get("/healthz").expect(200)
    assert daemon.wait(old["id"]) == old
    assert len(daemon.get("/v1/jobs").json["jobs"]) == 2
    eventually(lambda: daemon.best_so_far(timed)["final"])
    held = daemon.best_so_far(timed)

    limit_file_size(daemon, resource.RLIM_INFINITY)
    job = daemon.wait(timed)
    assert (job["status"], job["attempts"], job["result"]) == ("succeeded", 1, held)
    daemon.get("/readyz").expect(200)
    assert daemon.solve(TINY)["length"] == 12


def test_at_the_limit_on_a_files_size_deleting_makes_room(start_daemon):
    daemon, ids = start_daemon("--workers", 0), []
    limit_file_size(daemon, 6 << 20)
    while (reply := daemon.post("/v1/jobs", padded(100000))).status == 202:
        ids.append(reply.json["id"])
    reply.problem(503, "store_unavailable")
    assert len(ids) > 50
    for _ in range(10):  # longer than the daemon waits before it tries again
        daemon.get("/readyz").problem(503)
        time.sleep(0.05)
    for job_id in ids:
        daemon.delete(f"/v1/jobs/{job_id}").expect(204)
    eventually(lambda: daemon.post("/v1/jobs", padded(2 << 20)).status == 202)


@pytest.fixture(params=[8, 80])
def on_small_disk(request, binary, tmp_path):
    """A daemon whose database is on a disk of so many MiB."""
    daemon = confined_daemon(
        binary,
        tmp_path,
        f"mkdir disk; mount -t tmpfs -o size={request.param}m disk disk",
        "--db",
        "disk/jobs.db",
        "--workers",
        0,
    )
    daemon.job_bytes = (request.param << 20) // 20
    yield daemon
    daemon.stop()


def test_on_a_disk_that_is_really_full_deleting_makes_room(on_small_disk):
    daemon, body, ids = on_small_disk, padded(on_small_disk.job_bytes), []
    while (reply := daemon.post("/v1/jobs", body)).status == 202:
        ids.append(reply.json["id"])
    reply.problem(503, "store_unavailable")
    assert daemon.get(f"/v1/jobs/{ids[-1]}/request").body == body
    for job_id in ids:
        daemon.delete(f"/v1/jobs/{job_id}").expect(204)
    eventually(lambda: daemon.post("/v1/jobs", padded(4 * len(body))).status == 202)
    daemon.get("/readyz").expect(200)


def test_deleting_works_though_another_program_keeps_filling_the_disk(on_small_disk):
    daemon, disk = on_small_disk, Path(f"/proc/{on_small_disk.process.pid}/cwd/disk")
    ids = [daemon.submit(padded(daemon.job_bytes)) for _ in range(4)]

    def fill():
        with contextlib.suppress(OSError), open(disk / "log", "ab", buffering=0) as log:
            while True:
                log.write(bytes(1 << 20))

    for _ in range(10):
        eventually(lambda: fill() or daemon.post("/v1/jobs", padded(100000)).status == 503)
    fill()
    for job_id in ids:
        daemon.delete(f"/v1/jobs/{job_id}").expect(204)
    eventually(lambda: daemon.post("/v1/jobs", TINY).status == 202)


def megabytes(database):
    if isinstance(database, Path):
        return run_sql(database, "PRAGMA page_count")[0][0] * 4096 / 2**20
    return int(run_sql(database, "SELECT pg_total_relation_size('chunks')")[0][0]) / 2**20


def test_deleting_gives_the_space_back(start_daemon, database):
    daemon = start_daemon()
    job_id = daemon.run(padded(12 << 20))["id"]
    assert megabytes(database) > 12
    daemon.delete(f"/v1/jobs/{job_id}").expect(204)
    eventually(lambda: megabytes(database) < 5)


@on_both_engines
def test_only_a_retention_time_deletes_jobs_and_the_space_comes_back(start_daemon, database):
    daemon = start_daemon("--lease", 0.5)
    old, recent = daemon.run(padded(12 << 20))["id"], daemon.run(TINY)["id"]
    run_sql(database, f"UPDATE jobs SET created_at = 1, finished_at = 2 WHERE id = '{old}'")
    daemon.run(ENDLESS | {"time_limit": 0.2})  # the keeper makes several rounds meanwhile
    daemon.stop()
    daemon = start_daemon("--workers", 0)
    waiting = daemon.submit(TINY)
    run_sql(database, f"UPDATE jobs SET created_at = 1 WHERE id = '{waiting}'")
    assert daemon.job(old) and megabytes(database) > 12
    daemon.stop()

    daemon = start_daemon("--workers", 0, "--retention", "1h")
    eventually(lambda: daemon.get(f"/v1/jobs/{old}").status == 404)
    eventually(lambda: megabytes(database) < 5)
    assert daemon.job(recent) and daemon.job(waiting)
    daemon.stop()
    assert [x["id"] for x in map(json.loads, daemon.log) if x["event"] == "job"] == [old]


def copy_of(database, request, tmp_path):
    """As the manual says to make it."""
    if isinstance(database, Path):
        run_sql(database, f"VACUUM INTO '{tmp_path / 'backup.db'}'")
        return tmp_path / "backup.db"
    restored, dump = request.getfixturevalue("cluster").new_database(), tmp_path / "anneald.dump"
    subprocess.run([program("pg_dump"), "-Fc", "-n", "anneald", "-f", dump, database], check=True)
    subprocess.run([program("pg_restore"), "--no-owner", "-1", "-d", restored, dump], check=True)
    return restored


@on_both_engines
def test_a_live_backup_can_be_served(start_daemon, database, request, tmp_path):
    daemon = start_daemon("--workers", 1, "--lease", 1)
    job, running = daemon.run(padded(1 << 20)), start_endless(daemon)
    queued = daemon.submit(BRIEF)
    backup = copy_of(database, request, tmp_path)
    daemon.stop()

    daemon = start_daemon("--db", backup, "--workers", 2, "--lease", 1)
    assert daemon.wait(job["id"]) == job
    assert daemon.get(f"/v1/jobs/{job['id']}/request").body == padded(1 << 20)
    assert daemon.wait(queued)["status"] == "succeeded"
    eventually(lambda: daemon.job(running)["attempts"] > 1)
    newest = daemon.run(TINY)["id"]
    assert daemon.get("/v1/jobs").json["jobs"][0]["id"] == newest
    assert 'anneald_jobs{status="succeeded"} 3\n' in daemon.get("/metrics").text


def test_a_second_daemon_and_a_newer_database_are_refused(binary, start_daemon, tmp_path):
    daemon = start_daemon()
    (tmp_path / "link.db").symlink_to(daemon.database)
    assert "already in use by another anneald" in refusal_to_start(binary, tmp_path / "link.db")
    assert "cannot listen" in refusal_to_start(binary, tmp_path / "other.db", daemon.port)
    assert daemon.solve(TINY)["length"] == 12
    daemon.stop()
    run_sql(daemon.database, "PRAGMA user_version = 99")
    assert "newer anneald" in refusal_to_start(binary, daemon.database)


@on_both_engines
def test_tables_that_are_not_those_of_their_version_are_refused(binary, start_daemon, database):
    start_daemon().stop()
    run_sql(database, "ALTER TABLE jobs RENAME COLUMN tiny TO other")
    refusal = refusal_to_start(binary, database)
    assert "tiny" in refusal and "restore a backup" in refusal


@pytest.mark.parametrize("words", ["another program", "not a database"])
def test_a_file_that_is_not_ours_is_left_alone(binary, tmp_path, words):
    path = tmp_path / "theirs.db"
    if words == "another program":
        run_sql(path, "CREATE TABLE customers (name)")
    else:
        path.write_text("dear diary\n" * 99)
    before = path.read_bytes()
    assert words in refusal_to_start(binary, path)
    assert path.read_bytes() == before
