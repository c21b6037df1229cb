"""Small cases of every variant against brute force."""

import itertools
import math
import random

import numpy
import pytest
from routes import check_route, matrix_of, shortest

METRICS = ["euclidean", "manhattan", "chebyshev", "haversine", "space"]
MATRICES = ["symmetric", "asymmetric", "symmetric gaps", "asymmetric gaps"]
# closed, start, end
SHAPES = [(True, None, None), (True, 2, None), *itertools.product([False], [None, 3], [None, 1])]


def make_problem(kind, count, draw):
    """The fields of a request, and its distances."""
    if kind in METRICS:
        spans = {"haversine": (180, 90), "space": (9, 9, 9)}.get(kind, (9, 9))
        points = [[draw.uniform(-span, span) for span in spans] for _ in range(count)]
        metric = "euclidean" if kind == "space" else kind
        return {"points": points, "metric": metric}, matrix_of(points, metric)
    missing = 0.35 if "gaps" in kind else 0
    stops = range(count)
    matrix = [
        [None if draw.random() < missing else draw.uniform(0, 9) for _ in stops] for _ in stops
    ]
    if kind.startswith("symmetric"):
        matrix = [[matrix[min(a, b)][max(a, b)] for b in stops] for a in stops]
    return {"matrix": matrix}, matrix


def request_for(fields, closed, start, end, **options):
    return {"type": "tsp", **fields, "round_trip": closed, "start": start, "end": end, **options}


def attempt(daemon, request):
    """The result, or None if the job was refused or failed for want of roads."""
    reply = daemon.post("/v1/jobs", request, wait=60)
    if reply.status == 422:
        reply.problem(422, "unreachable_stop")
        return None
    job = reply.expect(200)
    assert job["status"] == "succeeded" or job["error"]["code"].startswith("no_route"), job
    return job.get("result")


@pytest.mark.parametrize("kind", METRICS + MATRICES)
def test_every_method_against_brute_force(daemon, kind):
    draw = random.Random(kind)
    for shape in SHAPES:
        fields, matrix = make_problem(kind, draw.randint(4, 7), draw)
        best = shortest(matrix, *shape)
        for method in "auto", "anneal", "descent", "parallel_tempering":
            options = {"method": method, "seed": 1, "max_iterations": 20000}
            result = attempt(daemon, request_for(fields, *shape, **options))
            exact = method != "descent"
            if result is None:
                assert best == math.inf or not exact, (shape, method, fields)
                continue
            check_route(result, matrix, *shape)
            assert (result["lower_bound"] or 0) <= best * (1 + 1e-7)
            if exact or result["stop_reason"] == "optimal":
                assert result["length"] == pytest.approx(best, rel=1e-7), (shape, method, fields)


def shortest_by_subsets(matrix, closed, start, end):
    """Bellman's recursion, for sizes that the program no longer solves by its own."""
    count = len(matrix)
    costs = numpy.nan_to_num(numpy.array(matrix, dtype=float), nan=math.inf)
    best = numpy.full((1 << count, count), math.inf)
    for first in [0] if closed else range(count) if start is None else [start]:
        best[1 << first, first] = 0
    sets = numpy.arange(1 << count)
    sizes = sum((sets >> stop) & 1 for stop in range(count))
    for size, last in itertools.product(range(2, count + 1), range(count)):
        chosen = sets[(sizes == size) & ((sets >> last) & 1 == 1)]
        best[chosen, last] = (best[chosen ^ (1 << last)] + costs[:, last]).min(axis=1)
    totals = best[-1] + (costs[:, 0] if closed else 0)
    return totals.min() if end is None else totals[end]


@pytest.mark.parametrize("kind", METRICS + MATRICES)
def test_the_tuned_search_and_its_bound_against_the_optimum(daemon, kind):
    draw = random.Random(kind)
    for shape in SHAPES:
        fields, matrix = make_problem(kind, 13, draw)
        best = shortest_by_subsets(matrix, *shape)
        result = attempt(daemon, request_for(fields, *shape, seed=1))
        assert (result is None) == (best == math.inf), (shape, fields)
        if result:
            check_route(result, matrix, *shape)
            assert result["length"] == pytest.approx(best, rel=1e-7), (shape, fields)
            assert result["lower_bound"] <= best * (1 + 1e-7), (shape, fields)
