"""Requests whose only point is how long they take, and steps that several tests share."""

import subprocess

from client import PATIENCE, clean_environment

TINY = {"type": "tsp", "points": [[0, 0], [3, 0], [3, 4]]}
SMALL = {"type": "tsp", "random": {"cities": 20}, "seed": 1}
ENDLESS = {"type": "tsp", "random": {"cities": 500}, "time_limit": 600, "threads": 1, "seed": 1}
# Too long for the express worker by its estimate, but over as soon as it has a tour.
BRIEF = ENDLESS | {"stop_at": 1e12}


def start_endless(daemon):
    """The id of a job that is running and has a tour."""
    job_id = daemon.submit(ENDLESS)
    daemon.best_so_far(job_id)
    return job_id


def padded(size):
    """TINY as a body of this many bytes."""
    return b'{"type": "tsp", "points": [[0, 0], [3, 0], [3, 4]]}'.ljust(size)


def refusal_to_start(binary, database, port=0):
    command = [binary, "serve", "--port", str(port), "--db", database]
    ended = subprocess.run(
        command, env=clean_environment(), capture_output=True, text=True, timeout=PATIENCE
    )
    assert (ended.returncode, ended.stdout) == (1, "")
    return ended.stderr
