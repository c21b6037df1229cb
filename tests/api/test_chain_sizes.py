"""Large chains: each way of solving them, and what is left out or cut short."""

import numpy as np
import pytest
import scipy.sparse as sparse
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from chains import SLOW, kernel_chain, lazy, lu_law, normalised, sparse_chain, warnings_of
from client import eventually
from laws import lattice


def path(up, down):
    return sparse.diags([up, down], [1, -1])


def with_eddies(law, strength=0.05):
    """A chain that is not reversible and has this law: flows go round each three neighbours."""
    least = np.minimum(np.minimum(law[:-2], law[1:-1]), law[2:]) * strength
    ahead = np.append(least, 0) + np.insert(least, 0, 0)
    return lazy(sparse.diags([ahead / law[:-1], least / law[2:]], [1, -2]))


def two_wells(n, depth):
    return normalised(np.exp(-depth * np.sin(np.linspace(0, np.pi, n)) ** 2 - np.arange(n) / n))


def random_moves(seed, n, degree=4):
    random = np.random.default_rng(seed)
    to = random.integers(n, size=(n, degree))
    to[:, 0] = (np.arange(n) + 1) % n
    chances = normalised(random.random((n, degree)) + 0.5)
    return sparse.csr_matrix((chances.ravel(), (np.repeat(np.arange(n), degree), to.ravel())))


def test_elimination_keeps_the_digits_of_deep_wells(daemon):
    law = two_wells(700, 300)
    result = daemon.solve(sparse_chain(with_eddies(law), threads=2))
    assert not result["reversible"]
    assert_allclose(result["stationary"], [law], rtol=1e-11)


def test_a_law_that_spans_more_than_a_double(daemon):
    n = 5000
    rising = np.where(np.arange(n - 1) < n // 2, 0.1, 0.4)
    result = daemon.solve(sparse_chain(lazy(path(rising, 0.5 - rising))))
    [law] = np.array(result["stationary"])
    assert_allclose([law[0], law[1], law[-1]], [0.6, 0.15, 0.15], rtol=1e-11)


def test_elimination_knows_when_underflow_matters(daemon):
    def steep(turning_point):
        up = np.where(np.arange(1499) >= turning_point, 0.3, 1e-9)
        moves = path(up, 0.3 + 1e-9 - up).tolil()
        moves[2, 0] = 1e-12
        return daemon.solve(sparse_chain(lazy(moves)))

    assert_allclose(steep(0)["stationary"][0][-1], 1 - 1e-9 / 0.3, rtol=1e-14)
    assert_allclose(steep(1500)["stationary"][0][0], 1 - 1e-9 / 0.3, rtol=1e-14)
    assert "stationary" in warnings_of(steep(750))["ill_conditioned"]


def test_a_sparse_law(daemon):
    law = normalised(np.exp(-0.05 * abs(np.arange(10000) - 7000)))
    result = daemon.solve(sparse_chain(with_eddies(law)))
    assert_allclose(result["stationary"], [law], rtol=1e-9)


def test_sparse_elimination_keeps_the_digits_of_deep_wells(daemon):
    law = two_wells(9000, 300)
    assert_allclose(daemon.solve(sparse_chain(with_eddies(law)))["stationary"], [law], rtol=1e-10)


def test_a_sparse_solve_that_cannot_be_trusted_is_never_reported(daemon):
    up = np.where(np.arange(8999) >= 4500, 0.3, 0.1)
    moves = path(up, 0.4 - up).tolil()
    moves[2, 0] = 1e-12
    result = daemon.solve(sparse_chain(lazy(moves)))
    assert result["stationary"] is None and "stationary" in warnings_of(result)["ill_conditioned"]
    assert result["irreducible"]


def random_torus(random, *sides):
    """Random chances of a step to each neighbour, of which a tenth are missing."""
    states = np.arange(np.prod(sides)).reshape(sides)
    steps = [np.roll(states, step, axis) for axis in range(len(sides)) for step in (1, -1)]
    chances = random.random((len(steps), states.size)) / len(steps)
    chances[1::2] *= random.random(chances[1::2].shape) > 0.1
    ends = np.tile(states.ravel(), len(steps)), np.ravel(steps)
    return sparse.csr_matrix((chances.ravel(), ends))


@pytest.mark.parametrize("sides", [(60, 70), (13, 14, 15)])
def test_a_torus_against_superlu(daemon, sides):
    random = np.random.default_rng(sides)
    matrix = lazy(random_torus(random, *sides))
    values = random.normal(size=matrix.shape[0])
    request = sparse_chain(matrix, observable=values.tolist(), exclude=SLOW, threads=2)
    result = daemon.solve(request)
    [law] = np.array(result["stationary"])
    assert_allclose(law @ matrix, law, rtol=1e-12)
    centred = values - law @ values
    totals = np.append(0, spsolve((sparse.eye(len(law)) - matrix).tocsc()[1:, 1:], centred[1:]))
    assert_allclose(result["asymptotic_variance"], law @ (centred * (2 * totals - centred)), 1e-8)


def test_absorption_through_many_classes(daemon):
    random = np.random.default_rng(3)
    classes = [random_torus(random, side, side) for side in (30, 3, 40, 12)]
    within = sparse.block_diag([*classes[:2], sparse.eye(500), *classes[2:]]) / 2
    n = within.shape[0]
    labels = connected_components(within, connection="strong")[1]
    last = np.array([np.flatnonzero(labels == label)[-1] for label in range(labels.max() + 1)])
    onwards = random.integers(last[labels] + 1, n + 3)
    moves = sparse.block_diag([within, np.eye(3) / 2])
    moves += sparse.csr_matrix((random.random(n) / 1000, (np.arange(n), onwards)), moves.shape)
    shuffled = np.append(random.permutation(n), n + np.arange(3))
    matrix = lazy(moves.tocsr()[shuffled][:, shuffled]).tocsc()
    found = daemon.solve(sparse_chain(matrix, exclude=SLOW))["absorption"]
    sides = np.column_stack([np.ones(n), matrix[:n, n:].toarray()])
    exact = spsolve(sparse.eye(n, format="csc") - matrix[:n, :n], sides)
    assert_allclose(found["expected_steps"][:n], exact[:, 0], rtol=1e-9)
    assert_allclose(found["probabilities"][:n], exact[:, 1:], rtol=1e-9, atol=1e-14)


def test_a_chain_that_mixes_fast(daemon):
    matrix = random_moves(1, 12000)
    result = daemon.solve(sparse_chain(matrix, initial=0, steps=1e12))
    [law] = np.array(result["stationary"])
    assert_allclose(law @ matrix, law, rtol=1e-10)
    assert_allclose(result["distribution"], law, atol=1e-13)


def test_the_gamblers_ruin(daemon):
    n = 20000
    halves = np.append(0, np.full(n - 1, 0.5))
    result = daemon.solve(sparse_chain(lazy(path(halves, halves[::-1])), include=["potential"]))
    stake = np.arange(n + 1)
    assert_allclose(np.array(result["absorption"]["probabilities"])[:, 1], stake / n, rtol=1e-11)
    assert_allclose(result["absorption"]["expected_steps"], stake * (n - stake), rtol=1e-11)
    assert result["potential"] is None and "potential" in warnings_of(result)["too_large"]


def test_absorption_whose_factors_would_fill_up(daemon):
    n = 12000
    leaks = np.random.default_rng(2).random((n, 2)) / 4
    inner = sparse.diags(1 - leaks.sum(axis=1)) @ random_moves(2, n)
    matrix = sparse.bmat([[inner, leaks], [None, np.eye(2)]]).tocsr()
    found = daemon.solve(sparse_chain(matrix))["absorption"]
    ends, steps = np.array(found["probabilities"]), np.array(found["expected_steps"])
    assert_allclose(matrix @ ends, ends, rtol=1e-12)
    assert_allclose(1 + inner @ steps[:n], steps[:n], rtol=1e-12)


def test_a_large_lifted_chain(daemon):
    result = daemon.solve(kernel_chain(lattice(13), "lifted", exclude=SLOW))
    spins = np.array(result["states"])
    bonds = (spins * np.roll(spins, 1, axis=1)).sum(axis=1)
    assert_allclose(result["stationary"], [normalised(np.exp(bonds))], rtol=1e-12)


def test_what_costs_too_much_is_null_and_the_rest_comes_back(daemon):
    result = daemon.solve(kernel_chain(lattice(13), "metropolis", exclude=["cover_time"]))
    assert len(result["stationary"][0]) == 2**13 and not result["conductance"]["exact"]
    for name in ("eigenvalues", "mixing_time"):
        assert result[name] is None and name in warnings_of(result)["too_costly"]


def test_the_gap_of_a_large_reversible_chain(daemon):
    others = ["conductance", "mixing_time", "cover_time"]
    target = {"kind": "exclusion", "particles": 7, "sites": 14}
    result = daemon.solve(kernel_chain(target, "metropolis", exclude=others))
    assert_allclose(result["relaxation_time"], 7 / (1 - np.cos(np.pi / 14)), rtol=1e-9)
    result = daemon.solve(kernel_chain(lattice(12), "gibbs", temperature=1.5, exclude=others))
    assert_allclose(result["spectral_gap"], (1 - np.tanh(2 / 1.5)) / 12, rtol=1e-9)  # by Glauber
    assert result["eigenvalues"] is None


def test_a_time_limit_keeps_what_is_done(daemon):
    target = {"kind": "finite", "weights": [1] * 1500, "proposal": "path"}
    request = kernel_chain(target, "metropolis", include=SLOW, time_limit=0.3)
    result = daemon.solve(request)
    assert result["stop_reason"] == "time_limit"
    assert result["cover_time"] is None and "cover_time" in warnings_of(result)["stopped_early"]


def test_a_canceled_job_keeps_what_is_done(daemon):
    target = {"kind": "finite", "weights": [1] * 1500, "proposal": "path"}
    job = daemon.submit(kernel_chain(target, "metropolis", include=SLOW))
    eventually(lambda: daemon.best_so_far(job)["stationary"])
    assert daemon.cancel(job)["status"] == "canceled"
    result = daemon.best_so_far(job)
    assert result["stop_reason"] == "canceled" and result["cover_time"] is None
    assert_allclose(result["stationary"], 1 / 1500)


def test_max_iterations_bounds_the_simulation(daemon):
    matrix = random_moves(3, 30)
    result = daemon.solve(sparse_chain(matrix, exclude=[], max_iterations=20000))
    assert (result["stop_reason"], result["iterations"]) == ("max_iterations", 20000)
    assert_allclose(result["stationary"], [lu_law(matrix.toarray())])
