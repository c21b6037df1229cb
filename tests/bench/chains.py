"""Exact analysis of large chains, against numpy's LU solve on the same matrix."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from common import Settings, measure, milliseconds, print_table, run_job, significant, write_job

ROUNDS = 5
SPARSE_STATES = 200_000
SLOW = "conductance,mixing_time,eigenvalues,cover_time"

# The fastest of several solves, and the law. It is a process of its own, to be held to one thread.
LU_SOLVE = """
import json, sys, time, numpy as np
matrix = np.load(sys.argv[1])
def solve():
    started = time.process_time()
    system = matrix.T - np.eye(len(matrix))
    system[-1] = 1
    side = np.zeros(len(matrix))
    side[-1] = 1
    law = np.linalg.solve(system, side)
    return time.process_time() - started, law.tolist()
print(json.dumps(min(solve() for _ in range(int(sys.argv[2])))))
"""


def phase_seconds(settings: Settings, file: Path) -> tuple[dict[str, float], dict[str, Any]]:
    """The least time of each phase over several runs, and the result."""
    least: dict[str, float] = {}
    for _ in range(ROUNDS):
        result, _ = run_job(settings, file, threads=1, exclude=SLOW)
        for name, seconds in {**result["timings"], "all": result["elapsed"]}.items():
            least[name] = min(least.get(name, math.inf), seconds)
    return least, result


def dense_rows(settings: Settings) -> Iterator[list[str]]:
    for n in (500, 2000):
        weights = np.random.default_rng(n).integers(1, 1000, size=(n, n))
        # Nine places keep the request within the daemon's default limit.
        rounded = (weights / weights.sum(axis=1, keepdims=True)).round(9)
        file = write_job(settings, f"dense{n}", {"type": "chain", "matrix": rounded.tolist()})
        saved = settings.cache / f"dense{n}.npy"
        np.save(saved, rounded / rounded.sum(axis=1, keepdims=True))
        command = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-c", LU_SOLVE, saved, ROUNDS]
        peer, law = json.loads(measure(command).output)
        times, result = phase_seconds(settings, file)
        np.testing.assert_allclose(result["stationary"][0], law, rtol=1e-9)
        ours = times["classes"] + times["stationary"]
        everything = run_job(settings, file, threads=1)[0]["elapsed"]
        figures = map(milliseconds, (ours, peer, times["all"], everything))
        yield [f"{n:,}", significant(ours / peer), *figures]


Move = tuple[int, int, float]


def path(absorbing: bool) -> Iterator[Move]:
    last = SPARSE_STATES - 1
    for i in range(SPARSE_STATES):
        if absorbing and i in (0, last):
            yield i, i, 1
        else:
            yield from ((i, max(i - 1, 0), 0.5), (i, min(i + 1, last), 0.5))


def grid(absorbing: bool, swirl: float) -> Iterator[Move]:
    """With a swirl the walk drifts round the centre, so it is not reversible."""
    side = math.isqrt(SPARSE_STATES) + 1
    for x in range(side):
        for y in range(side):
            here = x * side + y
            if absorbing and x in (0, side - 1) and y in (0, side - 1):
                yield here, here, 1
                continue
            for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                turn = (dy * (x - side / 2) - dx * (y - side / 2)) / side
                inside = 0 <= x + dx < side and 0 <= y + dy < side
                yield here, here + (dx * side + dy) * inside, round(0.25 + swirl * turn, 9)


SPARSE_CHAINS: dict[str, Callable[[], Iterator[Move]]] = {
    "path": lambda: path(False),
    "path, absorbing ends": lambda: path(True),
    "grid": lambda: grid(False, 0),
    "grid with a swirl": lambda: grid(False, 0.2),
    "grid, absorbing corners": lambda: grid(True, 0),
}


def sparse_rows(settings: Settings) -> Iterator[list[str]]:
    for number, (name, moves) in enumerate(SPARSE_CHAINS.items()):
        request = {"type": "chain", "transitions": list(moves())}
        file = write_job(settings, f"sparse{number}", request)
        del request
        result, process = run_job(settings, file, threads=1)
        if not (result["stationary"] and all(result["absorption"].values())):
            raise RuntimeError(f"{name}: {result['warnings']}")
        yield [name, significant(process.cpu), significant(process.peak_bytes / 2**20)]


def chains(settings: Settings) -> None:
    """Stationary laws of dense chains against numpy, and large sparse chains."""
    kernels = os.environ.get("OPENBLAS_CORETYPE", "its own choice")
    print_table(
        "Dense chains",
        f"Milliseconds on one thread, the least of {ROUNDS}. The law's time covers the classes, "
        "the check of reversibility and the elimination. The next adds reading the request, and "
        f"the last every default quantity. numpy {np.__version__}; OpenBLAS kernels: {kernels}.",
        ["States", "Ratio to numpy", "Law", "numpy's LU", "With reading", "Default job"],
        dense_rows(settings),
    )
    print_table(
        f"Sparse chains of {SPARSE_STATES:,} states",
        "The whole of `anneald run` with default options, on one thread.",
        ["Chain", "CPU seconds", "Peak MiB"],
        sparse_rows(settings),
    )
