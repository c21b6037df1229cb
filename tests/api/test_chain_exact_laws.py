"""Annealed laws, critical depths, return times and asymptotic variances: against formulas, and
against the samplers that they describe."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from chains import SLOW, chain, kernel_chain, lazy, lu_law, random_matrix, sparse_chain, warnings_of
from laws import assert_mean, lattice, v_shape

HILLS = [1.0, 3.0, 2.0, 4.5, 0.0, 2.5]
COOLING = {"kind": "list", "temperatures": [5, 0.5, 2, 1, 0], "moves_per_step": 3}


def path(energies):
    return {"kind": "finite", "energies": list(energies), "proposal": "path"}


def path_matrix(energies, temperature, gamma=1):
    """Hastings's rule, as his paper writes it."""
    n, matrix = len(energies), np.zeros((len(energies),) * 2)
    for i, j in itertools.permutations(range(n), 2):
        if abs(i - j) == 1:
            r = math.exp(np.clip((energies[i] - energies[j]) / max(temperature, 1e-9), -600, 600))
            matrix[i, j] = (1 + 2 * (min(r, 1 / r) / 2) ** gamma) / (1 + 1 / r) / 2
    return matrix + np.diag(1 - matrix.sum(axis=1))


@pytest.mark.parametrize("gamma", [1, 1.3, 2, 50])
def test_hastings_rule_has_its_formula(daemon, gamma):
    request = kernel_chain(path(HILLS), "hastings", gamma=gamma, include=["matrix"])
    assert_allclose(daemon.solve(request)["matrix"], path_matrix(HILLS, 1, gamma), atol=1e-15)


@pytest.mark.parametrize("target", [path(HILLS), lattice(3, 3), lattice(4, 2)])
def test_a_sample_accepts_as_often_as_hastings_rule_says(daemon, target):
    options = {"gamma": 1.5, "temperature": 3, "observable": "energy", "include": ["matrix"]}
    exact = daemon.solve(kernel_chain(target, "hastings", exclude=SLOW, **options))
    moving = np.dot(exact["stationary"][0], 1 - np.diag(exact["matrix"]))
    job = {"type": "sample", "gamma": 1.5, "temperature": 3, "draws": 20000}
    result = daemon.solve(kernel_chain(target, "hastings") | job)
    assert result["kernel"] == "hastings" and result["settings"]["gamma"] == 1.5
    assert result["acceptance_rate"] == pytest.approx(moving, abs=0.01)
    assert_mean(result, "energy", exact["observable_mean"])


@pytest.mark.parametrize(
    "options, temperatures",
    [
        ({"schedule": COOLING}, np.repeat(COOLING["temperatures"], 3)),
        ({"schedule": COOLING | {"moves_per_step": 500}}, np.repeat(COOLING["temperatures"], 500)),
        ({"schedule": {"initial": 4, "final": 1, "factor": 0.5}}, [4, 2, 1]),
        ({"schedule": {"kind": "linear", "initial": 3, "final": 0}, "steps": 4}, [3, 2, 1, 0]),
        ({"schedule": {"kind": "constant", "initial": 3}, "steps": 4}, [3] * 4),
        (
            {"schedule": {"kind": "logarithmic", "initial": 3, "moves_per_step": 2}, "steps": 5},
            3 / np.log([2, 2, 3, 3, 4]),
        ),
    ],
)
def test_the_annealed_law_is_the_product_of_the_matrices(daemon, options, temperatures):
    result = daemon.solve(kernel_chain(path(HILLS), "metropolis", initial=0, **options))
    exact = np.linalg.multi_dot([np.eye(6)[0], *(path_matrix(HILLS, t) for t in temperatures[:15])])
    for temperature in temperatures[15:]:
        exact = exact @ path_matrix(HILLS, temperature)
    assert_allclose(result["distribution"], exact, atol=1e-12)


@pytest.mark.long
def test_annealing_ends_where_the_exact_law_says(daemon):
    runs = 400
    request = {"target": path(HILLS), "schedule": COOLING}
    law = daemon.solve(request | {"type": "chain", "initial": 1})["distribution"]
    request |= {"type": "minimize", "init": 1}
    ends = [daemon.solve(request | {"seed": seed})["last_energy"] for seed in range(runs)]
    for energy, chance in zip(HILLS, law):
        assert abs(ends.count(energy) - runs * chance) <= 4 * math.sqrt(runs * chance) + 1


ROUTE = {"type": "tsp", "random": {"cities": 40}, "seed": 1}
ONE_WAY = {"type": "tsp", "matrix": (1 + 100 * random_matrix(1, 30)).tolist(), "seed": 1}


@pytest.mark.parametrize(
    "job",
    [ROUTE, ROUTE | {"method": "anneal"}, ONE_WAY, {"type": "minimize", "target": lattice(8, 8)}],
)
def test_a_search_follows_a_list_to_its_end(daemon, job):
    schedule = {"kind": "list", "temperatures": [9, 1, 3, 0.25], "moves_per_step": 7}
    ended = daemon.run(job | {"schedule": schedule, "threads": 1})
    assert ended["result"]["iterations"] == 28 and ended["result"]["stop_reason"] == "completed"
    assert ended["result"]["settings"]["schedule"] == schedule
    assert ended["progress"]["temperature"] == 0.25


def test_a_chain_that_ends_outside_the_constraints_has_no_last_energy(daemon):
    target = {
        "kind": "expression",
        "variables": {"x": {"type": "binary", "size": 20}},
        "maximize": "sum(x)",
        "constraints": {"few": "sum(x) <= 2"},
    }
    job = {"type": "minimize", "target": target, "init": {"x": [0] * 20}, "seed": 1}
    schedule = {"kind": "list", "temperatures": [1e9], "moves_per_step": 200}
    assert "last_energy" not in daemon.solve(job | {"schedule": schedule})
    cold = daemon.solve(job | {"schedule": schedule | {"temperatures": [0], "moves_per_step": 1}})
    assert -2 <= cold["last_energy"] <= 0


def depth_by_flooding(energies, matrix):
    """For each state, the least level at which a lower one is within reach."""
    energies, depth = np.array(energies), 0
    for start in np.flatnonzero(energies > energies.min() + 1e-9):
        for level in np.unique(energies[energies >= energies[start]]):
            seen = np.arange(len(energies)) == start
            for _ in energies:
                seen |= (seen @ matrix > 0) & (energies <= level)
            if energies[seen].min() < energies[start] - 1e-9:
                break
        depth = max(depth, level - energies[start])
    return depth


@pytest.mark.parametrize("seed", range(6))
def test_the_critical_depth_agrees_with_flooding(daemon, seed):
    random = np.random.default_rng(seed)
    energies = random.integers(0, 9, 14) * 0.1
    proposal = (random.random((14, 14)) < 0.05) + np.eye(14, k=1)
    proposal = (proposal + proposal.T) / (proposal + proposal.T).sum(axis=1, keepdims=True)
    target = path(energies) | {"proposal": proposal.tolist()}
    result = daemon.solve(kernel_chain(target, "barker", temperature=1e-5, exclude=SLOW))
    assert result["critical_depth"] == pytest.approx(depth_by_flooding(energies, proposal))


def test_critical_depths_of_known_landscapes(daemon):
    def depth(target, kernel="metropolis"):
        return daemon.solve(kernel_chain(target, kernel, exclude=SLOW))["critical_depth"]

    assert depth(path(HILLS)) == depth(path(HILLS), "lifted") == 3.5
    assert depth(path(HILLS), "gibbs") == depth(v_shape(10)) == 0
    # A huge energy elsewhere does not make two minima look equal.
    assert depth(path([0, 5, 1, 1e15])) == 4
    assert depth(path([0, 1e200, 1])) == 1e200
    assert depth({"kind": "qubo", "matrix": [[5, -9, 0], [0, 5, 0], [0, 0, 1e15]]}) == 4
    split = kernel_chain({"kind": "finite", "weights": [1, 0, 2], "proposal": "path"}, "metropolis")
    result = daemon.solve(split)
    assert result["critical_depth"] is None and "trapped" in warnings_of(result)
    assert "critical_depth" not in daemon.solve(chain([[1]]))


def test_logarithmic_cooling_needs_the_critical_depth(daemon):
    def trapped(c, steps):
        schedule = {"kind": "logarithmic", "initial": c, "moves_per_step": 10}
        options = {"initial": 0, "schedule": schedule, "steps": steps}
        return daemon.solve(kernel_chain(path([1, 2, -2]), "metropolis", **options))["distribution"]

    assert (
        trapped(0.3, 10**4)[0] - trapped(0.3, 10**5)[0] < 1e-5 < 0.1 < trapped(0.3, 10**5)[0]
    )
    assert trapped(1, 10**5)[0] < 1e-6


def test_return_times_and_taboo_probabilities(daemon):
    matrix = random_matrix(3, 7, 0.3)
    options = {"initial": 2, "steps": 600, "include": ["return_time", "taboo"]}
    result = daemon.solve(chain(matrix, **options))
    law, times = lu_law(matrix), np.array(result["return_time"])
    assert times.sum() == pytest.approx(1) and times[0] == matrix[2, 2]
    assert times @ np.arange(1, 601) == pytest.approx(1 / law[2])
    assert_allclose(np.sum(result["taboo"], axis=0), law / law[2])  # the invariant measure
    assert_allclose(np.array(result["taboo"])[:, 2], times)

    avoiding = daemon.solve(chain(matrix, initial=2, steps=4, avoid=[0, 5]))["taboo"]
    onward = matrix * ~np.isin(np.arange(7), [0, 5])[:, None]
    assert_allclose(avoiding, [matrix[2] @ np.linalg.matrix_power(onward, k) for k in range(4)])

    other = daemon.solve(chain(matrix, **options | {"initial": 4}))["return_time"]
    mixed = daemon.solve(chain(matrix, **options | {"initial": {"2": 0.25, "4": 0.75}}))
    assert_allclose(mixed["return_time"], times / 4 + np.multiply(other, 0.75), atol=1e-15)


def test_the_asymptotic_variance_agrees_with_the_fundamental_matrix(daemon):
    matrix, values = random_matrix(5, 9, 0.3), np.arange(9.0) ** 2
    law = lu_law(matrix)
    centred = values - law @ values
    variance = law @ centred**2
    exact = 2 * law @ (centred * np.linalg.solve(np.eye(9) - matrix + law, centred)) - variance
    result = daemon.solve(chain(matrix, observable=(values + 1e9).tolist()))
    assert result["observable_mean"] == pytest.approx(law @ values + 1e9, abs=1e-5)
    assert result["asymptotic_variance"] == pytest.approx(exact, rel=1e-9)
    assert result["autocorrelation_time"] == pytest.approx(exact / variance, rel=1e-9)


@pytest.mark.parametrize("leaving", [1, 0.5, 1e-30])
def test_the_autocorrelation_time_of_two_states(daemon, leaving):
    matrix = [[1 - leaving, leaving], [leaving, 1 - leaving]]
    result = daemon.solve(chain(matrix, observable=[0, 1]))
    assert result["autocorrelation_time"] == pytest.approx(1 / leaving - 1)
    flat = daemon.solve(chain(matrix, observable=[3, 3]))
    assert flat["asymptotic_variance"] == 0 and "constant_observable" in warnings_of(flat)


def test_large_chains_have_the_autocorrelation_time_of_their_eigenvector(daemon):
    n = 3000
    ring = lazy(0.25 * (np.roll(np.eye(n), 1, axis=1) + np.roll(np.eye(n), -1, axis=1)))
    wave = np.cos(2 * np.pi * np.arange(n) / n)
    result = daemon.solve(sparse_chain(ring, observable=wave.tolist(), exclude=SLOW))
    assert result["autocorrelation_time"] == pytest.approx(2 / math.sin(np.pi / n) ** 2 - 1)
    # A free spin among 14 is drawn afresh once in 14 steps.
    free = {"kind": "ising", "linear": [0.5] * 14, "quadratic": []}
    result = daemon.solve(kernel_chain(free, "gibbs", observable="energy", exclude=SLOW))
    assert result["autocorrelation_time"] == pytest.approx(27)


@pytest.mark.parametrize("kernel", ["metropolis", "hastings", "lifted"])
def test_a_sample_has_the_exact_autocorrelation_time(daemon, kernel):
    exact = daemon.solve(kernel_chain(v_shape(6), kernel, observable=list(range(6))))
    job = {"type": "sample", "method": "plain", "draws": 100000}
    found = daemon.solve(kernel_chain(v_shape(6), kernel) | job)["summary"]["state"]
    assert found["autocorrelation_time"] == pytest.approx(exact["autocorrelation_time"], rel=0.15)
    assert found["mcse_mean"] ** 2 * 400000 == pytest.approx(exact["asymptotic_variance"], rel=0.15)


@pytest.mark.parametrize(
    "options, field, code",
    [
        ({"steps": 10**7, "include": ["return_time"]}, "return_time", "too_large"),
        ({"steps": 10**6, "include": ["taboo"]}, "taboo", "too_large"),
        ({"steps": 10**12, "schedule": {"initial": 2, "final": 1}}, "distribution", "too_costly"),
        (
            {"schedule": COOLING | {"temperatures": [1] * 2000 + [0.3], "moves_per_step": 2**52}},
            "distribution",
            "too_costly",
        ),
    ],
)
def test_what_is_past_a_limit_is_left_out(daemon, options, field, code):
    result = daemon.solve(kernel_chain(path(HILLS), "barker", initial=0, **options))
    assert result[field] is None and field in warnings_of(result)[code]


@pytest.mark.parametrize(
    "options, pointer",
    [
        ({"gamma": 2}, "/gamma"),
        ({"kernel": "hastings", "gamma": 0.5}, "/gamma"),
        ({"schedule": COOLING}, "/initial"),
        ({"schedule": COOLING, "initial": 0, "steps": 3}, "/steps"),
        ({"schedule": {"initial": 2}, "initial": 0, "steps": 3}, "/schedule/final"),
        ({"schedule": {"kind": "list"}, "initial": 0}, "/schedule/temperatures"),
        ({"schedule": COOLING | {"temperatures": []}, "initial": 0}, "/schedule/temperatures"),
        ({"schedule": COOLING | {"temperatures": [1, -1]}}, "/schedule/temperatures/1"),
        ({"include": ["return_time"]}, "/initial"),
        ({"include": ["asymptotic_variance"]}, "/observable"),
        ({"initial": 0, "steps": 2, "avoid": [1, 9]}, "/avoid/1"),
        ({"observable": [1, 2]}, "/observable"),
    ],
)
def test_refusals(daemon, options, pointer):
    assert daemon.refusal(kernel_chain(path(HILLS), "barker") | options)["pointer"] == pointer
