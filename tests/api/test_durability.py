"""No accepted job is lost: restarts, kills, crashes and a full disk."""

import contextlib
import ctypes
import resource
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

import pytest
from client import PATIENCE, clean_environment, eventually
from jobs_for_service import BRIEF, ENDLESS, SMALL, TINY, padded, start_endless


def run_sql(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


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


def test_after_sigterm_a_job_ends_as_if_it_had_never_stopped(start_daemon):
    request = {"type": "tsp", "random": {"cities": 300}, "seed": 5, "threads": 1}
    request |= {"method": "anneal", "max_iterations": 2e6, "compute_bound": False}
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


def test_a_damaged_checkpoint_means_a_fresh_start(start_daemon):
    daemon = start_daemon()
    job_id = start_endless(daemon)
    daemon.stop()
    damage = (
        "UPDATE job_values SET bytes = substr(bytes, 1, 99) WHERE kind = 'checkpoint' RETURNING 1"
    )
    assert run_sql(daemon.database, damage)

    daemon = start_daemon()
    eventually(lambda: daemon.job(job_id)["progress"]["phase"] not in ("queued", "reading"))
    assert daemon.cancel(job_id)["status"] == "canceled"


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


def test_deleting_gives_the_space_back(start_daemon):
    daemon = start_daemon()
    job_id = daemon.run(padded(12 << 20))["id"]

    def megabytes():
        return run_sql(daemon.database, "PRAGMA page_count")[0][0] * 4096 / 2**20

    assert megabytes() > 12
    daemon.delete(f"/v1/jobs/{job_id}").expect(204)
    eventually(lambda: megabytes() < 5)


def test_a_live_backup_can_be_served(start_daemon, tmp_path):
    daemon = start_daemon()
    job = daemon.run(SMALL)
    run_sql(daemon.database, f"VACUUM INTO '{tmp_path / 'backup.db'}'")
    assert start_daemon("--db", "backup.db").wait(job["id"]) == job


def refusal_to_start(binary, database, port=0):
    command = [binary, "serve", "--port", str(port), "--db", database]
    ended = subprocess.run(
        command, env=clean_environment(), capture_output=True, text=True, timeout=PATIENCE
    )
    assert (ended.returncode, ended.stdout) == (1, "")
    return ended.stderr


def test_a_second_daemon_and_a_newer_database_are_refused(binary, start_daemon, tmp_path):
    daemon = start_daemon()
    (tmp_path / "link.db").symlink_to(daemon.database)
    assert "already in use by another anneald" in refusal_to_start(binary, tmp_path / "link.db")
    assert "cannot listen" in refusal_to_start(binary, tmp_path / "other.db", daemon.port)
    assert daemon.solve(TINY)["length"] == 12
    daemon.stop()
    run_sql(daemon.database, "PRAGMA user_version = 99")
    assert "newer anneald" in refusal_to_start(binary, daemon.database)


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
