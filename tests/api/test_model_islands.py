"""Models whose mass lies in parts that no single move joins."""

import math

import numpy as np
import pytest

from model_targets import density, energy, integer, job

DIGITS = {"a": integer(0, 9), "b": integer(0, 9)}
EQUAL_DIGITS = density("a == b ? 0 : negative_infinity()", **DIGITS)
PLATEAUS = density("(a > 0 && a < 1) || (a > 5 && a < 8) ? 0 : negative_infinity()", a={})


@pytest.mark.parametrize(
    "target, mean, integral",
    [
        (energy("50 * (a - b)^2", **DIGITS), 4.5, 10),
        (energy("50 * (a - b)^2 + x^2", x={}, **DIGITS), 4.5, 10 * math.sqrt(math.pi)),
        (PLATEAUS, 5, 4),
    ],
    ids=["integers", "integers beside a real", "plateaus"],
)
def test_every_part_gets_its_weight(daemon, target, mean, integral):
    sampled = daemon.solve(job("sample", target))
    assert sampled["converged"]
    assert sampled["summary"]["a"]["mean"] == pytest.approx(mean, abs=0.35)
    normalized = daemon.solve(job("normalize", target))
    assert normalized["converged"]
    assert normalized["log_z"] == pytest.approx(math.log(integral), abs=0.1)


def test_a_ladder_that_refuses_no_swap_has_honest_errors(daemon):
    summaries = [
        daemon.solve(job("sample", EQUAL_DIGITS, seed=seed))["summary"]["a"] for seed in range(7)
    ]
    scores = [(summary["mean"] - 4.5) / summary["mcse_mean"] for summary in summaries]
    assert np.mean(np.square(scores)) < 4
