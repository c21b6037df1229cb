"""The job type `normalize`."""

import math

import numpy as np
import pytest

from laws import (
    RING,
    all_states,
    assert_mean,
    assert_within_error,
    boltzmann,
    energies_of,
    lattice,
    random_model,
    tour_lengths,
    v_shape,
    warning_codes,
)

pytestmark = pytest.mark.long

METHODS = ["thermodynamic_integration", "annealed_importance", "multicanonical"]


def normalize(target, **options):
    return {"type": "normalize", "target": target, "seed": 9, **options}


def assert_figure(holder, name, exact):
    assert_within_error(holder[name], holder[name + "_se"], exact)


def assert_log_z(daemon, request, exact):
    result = daemon.solve(request)
    assert result["converged"], result["warnings"]
    assert result["log_z_se"] <= result["settings"]["max_standard_error"]
    assert_figure(result, "log_z", exact)
    return result


def rung_at(result, temperature):
    [rung] = [rung for rung in result["ladder"] if rung["beta"] == 1 / temperature]
    return rung


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n, z", [(20, 20**2 / 4), (21, (21**2 - 1) / 4)])
def test_the_v_shape(daemon, method, n, z):
    assert_log_z(daemon, normalize(v_shape(n), method=method), math.log(z))


@pytest.mark.parametrize("method", METHODS)
def test_a_ring_of_four(daemon, method):
    request = normalize(RING, temperature=2, method=method, max_standard_error=0.02)
    result = assert_log_z(daemon, request, 3.297642)
    assert_figure(rung_at(result, 2), "mean_energy", -2.145374)
    assert_figure(rung_at(result, 2), "heat_capacity", 1.074771)
    daemon.post("/v1/jobs", request | result["settings"], dry_run=True).expect(200)


def test_one_run_gives_kaufmans_values_at_three_temperatures(daemon):
    request = normalize(lattice(16, 16), temperature=2.269185, temperatures=[2.0, 2.5])
    result = assert_log_z(daemon, request, 238.642279)
    for temperature, log_z, energy in (2.5, 225.228847, -1.131318), (2.0, 263.29621, -1.745531):
        assert_figure(rung_at(result, temperature), "log_z", log_z)
        assert_figure(rung_at(result, temperature), "mean_energy", energy * 256)
    betas = [rung["beta"] for rung in result["ladder"]]
    assert betas == sorted(betas)


def test_the_critical_lattice(daemon):
    request = normalize(lattice(32, 32), temperature=2.269185, max_standard_error=0.2)
    assert_log_z(daemon, request, 952.648169)


def test_the_density_of_states_of_the_4_by_4(daemon):
    counts = {32: 2, 24: 32, 20: 64, 16: 424, 12: 1728, 8: 6688, 4: 13568, 0: 20524}
    request = normalize(lattice(4, 4), temperature=2.5, method="multicanonical")
    result = assert_log_z(daemon, request | {"max_standard_error": 0.02}, 14.561093)
    found = {level["energy"]: level["log_count"] for level in result["density_of_states"]}
    exact = {sign * e: math.log(count) for e, count in counts.items() for sign in (-1, 1)}
    assert found == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize("method", METHODS)
def test_a_qubo_keeps_its_offset(daemon, method):
    model = random_model("qubo", 10, seed=6)
    log_z, _ = boltzmann(energies_of(model, all_states(model)), 0.5)
    assert_log_z(daemon, normalize(model, temperature=0.5, method=method), log_z)


def test_tours_and_arrangements_are_counted(daemon):
    points = [[0, 0], [3, 0], [3, 4], [1, 5], [-2, 2], [1, 1]]
    log_z, _ = boltzmann(tour_lengths(points), 1)
    assert_log_z(daemon, normalize({"kind": "tours", "points": points}), log_z)
    assert_log_z(
        daemon, normalize({"kind": "exclusion", "particles": 5, "sites": 10}), math.log(252)
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_run_that_is_cut_short_says_so(daemon, method):
    request = normalize(lattice(32, 32), temperature=2, method=method, max_iterations=1e6)
    result = daemon.solve(request)
    assert result["stop_reason"] == "max_iterations"
    assert not result["converged"] and warning_codes(result)
    assert all("max_iterations was reached" in w["message"] for w in result["warnings"])


def test_warnings_are_true_of_how_the_run_ended(daemon):
    request = normalize(lattice(300, 300), temperature=2.269, max_standard_error=1e-6)
    for warning in (result := daemon.solve(request | {"time_limit": 0.1}))["warnings"]:
        assert "the time ran out" in warning["message"]
    assert result["warnings"]
    job = daemon.submit(request)
    daemon.best_so_far(job)
    [warning] = daemon.cancel(job)["result"]["warnings"]
    assert warning["code"] == "no_estimate" and warning["message"].endswith("was canceled")


@pytest.mark.parametrize(
    "job, pointer, words",
    [
        (normalize(RING, temperatures=[1, -1]), "/temperatures/1", "a number"),
        (normalize(RING, temperatures=[1] * 101), "/temperatures", "at most 100"),
        (normalize(RING, max_standard_error=0), "/max_standard_error", "above 0"),
        (normalize(RING, method="multicanonical", kernel="cluster"), "/kernel", "metropolis"),
    ],
)
def test_senseless_options_are_refused(daemon, job, pointer, words):
    problem = daemon.refusal(job)
    assert problem["pointer"] == pointer and words in problem["detail"], problem


@pytest.mark.parametrize("kind, count, penalty", [("normalize", 49, 2), ("sample", 12, 600)])
def test_multicanonical_weights_resolve_a_target_far_below_its_penalties(
    daemon, kind, count, penalty
):
    """Bits with values, and a penalty on the square of what their sizes miss a total by."""
    sizes, values, total = np.arange(count) % 7 + 1, np.sin(np.arange(count)), count + 8

    def log_z(beta):
        ways = np.eye(1, sizes.sum() + 1)[0]
        for size, value in zip(sizes, values):
            ways = ways + np.roll(ways, size) * np.exp(beta * value)
        return math.log(ways @ np.exp(-beta * penalty * (np.arange(len(ways)) - total) ** 2))

    matrix = penalty * (np.outer(sizes, sizes) - np.diag(2 * total * sizes)) - np.diag(values)
    target = {"kind": "qubo", "matrix": matrix.tolist(), "offset": penalty * total**2}
    options = {"method": "multicanonical", "seed": 1, "threads": 1, "max_iterations": 20_000_000}
    result = daemon.solve({"type": kind, "target": target, **options})
    assert result["converged"]
    if kind == "normalize":
        assert_within_error(result["log_z"], result["log_z_se"], log_z(1))
    else:
        assert_mean(result, "energy", (log_z(0.999) - log_z(1.001)) / 0.002)
