"""Distances and checks of routes, written apart from the program under test."""

import itertools
import math
from typing import Any, Optional, Sequence

from pytest import approx

EARTH_RADIUS = 6_371_008.8

Matrix = Sequence[Sequence[Optional[float]]]


def distance(metric: str, a: Sequence[float], b: Sequence[float]) -> float:
    if metric == "haversine":
        (lon_a, lat_a), (lon_b, lat_b) = map(math.radians, a), map(math.radians, b)
        across = math.cos(lat_a) * math.cos(lat_b) * math.sin((lon_b - lon_a) / 2) ** 2
        chord = math.sqrt(math.sin((lat_b - lat_a) / 2) ** 2 + across)
        return 2 * EARTH_RADIUS * math.asin(min(1, chord))
    steps = [abs(p - q) for p, q in zip(a, b)]
    return {"euclidean": math.hypot(*steps), "manhattan": sum(steps), "chebyshev": max(steps)}[
        metric
    ]


def matrix_of(points: Sequence[Sequence[float]], metric: str = "euclidean") -> Matrix:
    return [[distance(metric, a, b) for b in points] for a in points]


def legs_of(matrix: Matrix, tour: Sequence[int], closed: bool) -> list[float]:
    following = [*tour[1:], *tour[:closed]]
    legs = [0 if a == b else matrix[a][b] for a, b in zip(tour, following)]
    return [math.inf if leg is None else leg for leg in legs]


def shortest(matrix: Matrix, closed: bool, start: Optional[int], end: Optional[int]) -> float:
    """By trying every order."""
    first = [0] if closed else [] if start is None else [start]
    last = [] if closed or end is None else [end]
    free = [stop for stop in range(len(matrix)) if stop not in first + last]
    orders = itertools.permutations(free)
    return min(sum(legs_of(matrix, [*first, *order, *last], closed)) for order in orders)


def check_route(
    result: Any,
    matrix: Matrix,
    closed: bool = True,
    start: Optional[int] = None,
    end: Optional[int] = None,
) -> None:
    """That a result is a route of this problem, and that its figures agree with each other."""
    tour = result["tour"]
    assert sorted(tour) == list(range(len(matrix)))
    assert start in (None, tour[0]) and end in (None, tour[-1])
    legs = legs_of(matrix, tour, closed)
    assert result["legs"] == approx(legs, rel=1e-7)
    assert result["length"] == approx(sum(legs), rel=1e-7)
    bound, initial = result["lower_bound"], result["initial_length"]
    if bound:
        assert result["gap_percent"] == approx(100 * (result["length"] - bound) / bound, abs=1e-9)
        assert result["gap_percent"] >= 0
    if initial:
        assert result["improvement_percent"] == approx(100 * (1 - result["length"] / initial))
        assert result["improvement_percent"] >= -1e-9


def warning_codes(result: Any) -> list[str]:
    return [warning["code"] for warning in result["warnings"]]
