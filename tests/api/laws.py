"""Exact answers for small targets, by listing their states, and what the tests of them share."""

import itertools
import math

import numpy as np

RING = {"kind": "lattice", "size": [4]}


def lattice(*size, **fields):
    return {"kind": "lattice", "size": list(size), **fields}


def v_weights(n):
    return [abs((n + 1) / 2 - i) for i in range(1, n + 1)]


def v_shape(n):
    return {"kind": "finite", "weights": v_weights(n), "proposal": "path"}


def random_model(kind, n, seed):
    """Real biases, every pair in both orders, and an offset."""
    random = np.random.default_rng(seed)
    pairs = [(u, v) for u in range(n) for v in range(n) if u != v or kind == "qubo"]
    return {
        "kind": kind,
        "linear": random.normal(size=n).tolist(),
        "quadratic": [[u, v, random.normal() / 3] for u, v in pairs],
        "offset": 1.25,
    }


def energies_of(model, states):
    states = np.asarray(states, dtype=float)
    total = model["offset"] + states @ np.array(model["linear"])
    return total + sum(bias * states[..., u] * states[..., v] for u, v, bias in model["quadratic"])


def all_states(model):
    values = (-1, 1) if model["kind"] == "ising" else (0, 1)
    return np.array(list(itertools.product(values, repeat=len(model["linear"]))))


def boltzmann(energies, temperature):
    """log Z, and each state's probability."""
    exponents = -np.asarray(energies, dtype=float) / temperature
    log_z = np.logaddexp.reduce(exponents)
    return log_z, np.exp(exponents - log_z)


def tour_lengths(points):
    """Of the closed tours from the first point."""
    orders = [(0, *rest, 0) for rest in itertools.permutations(range(1, len(points)))]
    return [sum(math.dist(points[a], points[b]) for a, b in zip(o, o[1:])) for o in orders]


def assert_within_error(value, standard_error, exact):
    """The exact values are given to six places."""
    assert abs(value - exact) <= 5 * standard_error + 1e-6, (value, standard_error, exact)


def assert_mean(result, name, exact):
    assert_within_error(
        result["summary"][name]["mean"], result["summary"][name]["mcse_mean"], exact
    )


def warning_codes(result):
    return [warning["code"] for warning in result["warnings"]]


def without_timing(result):
    return {key: value for key, value in result.items() if key != "elapsed"}
