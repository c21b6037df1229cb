"""Requests and exact values for the tests of `integrate`."""

import math

U = {"u": "uniform(0, 1)"}
Z = {"z": "normal(0, 1)"}
SQUARE = U | {"v": "uniform(0, 1)"}
EXP_U = math.e - 1
LINE = {"expression": "1 + u", "mean": 1.5}
ARCH = {"density": "6 * x * (1 - x)", "proposal": "uniform(0, 1)", "bound": 1.5}


def integral(integrand, variables, **options):
    return {
        "type": "integrate",
        "integrand": integrand,
        "variables": variables,
        "seed": 4,
    } | options


def normal_tail(z):
    return math.erfc(z / math.sqrt(2)) / 2


def assert_estimate(result, exact):
    assert result["converged"] and not result["warnings"], result["warnings"]
    assert abs(result["estimate"] - exact) <= 5 * result["standard_error"], (result, exact)
