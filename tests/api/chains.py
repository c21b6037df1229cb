"""Chains for tests, and their exact answers in rational numbers."""

from fractions import Fraction

import numpy as np
import scipy.sparse


def chain(matrix, **options):
    return {"type": "chain", "matrix": np.asarray(matrix).tolist(), "seed": 1, **options}


SLOW = ["conductance", "mixing_time", "eigenvalues", "cover_time"]


def sparse_chain(matrix, **options):
    moves = scipy.sparse.coo_matrix(matrix)
    transitions = list(zip(moves.row.tolist(), moves.col.tolist(), moves.data.tolist()))
    return {"type": "chain", "transitions": transitions, "exclude": SLOW, **options}


def kernel_chain(target, kernel, **options):
    return {"type": "chain", "target": target, "kernel": kernel, "seed": 1, **options}


def warnings_of(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def with_infinities(rows):
    return np.nan_to_num(np.array(rows, dtype=float), nan=np.inf)


def normalised(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


def random_matrix(seed, n, density=1):
    """Irreducible and aperiodic."""
    random = np.random.default_rng(seed)
    weights = random.random((n, n)) * (random.random((n, n)) < density)
    weights[0, 0] += 0.1
    return normalised(weights + 0.1 * np.roll(np.eye(n), 1, axis=1))


def lazy(moves):
    """Fills the diagonal of a sparse matrix, so that its rows sum to 1."""
    moves = scipy.sparse.csr_matrix(moves)
    return moves + scipy.sparse.diags(np.maximum(1 - moves.sum(axis=1).A1, 0))


def exact_generator(matrix):
    """I - P, where the moves are as given and staying takes the rest."""
    rows = [[-Fraction(float(x)) for x in row] for row in matrix]
    for i, row in enumerate(rows):
        row[i] -= sum(row)
    return np.array(rows)


def exact_solve(square, sides):
    work = np.column_stack([square, sides])
    n = len(work)
    for k in range(n):
        pivot = next(i for i in range(k, n) if work[i, k])
        work[[k, pivot]] = work[[pivot, k]]
        work[k] = work[k] / work[k, k]
        for i in set(range(n)) - {k}:
            work[i] = work[i] - work[i, k] * work[k]
    return work[:, n:].astype(float)


def exact_law(matrix):
    system = exact_generator(matrix).T.copy()
    system[-1] = Fraction(1)
    return exact_solve(system, [0] * (len(matrix) - 1) + [1])[:, 0]


def exact_hitting_times(matrix, goal):
    others = [i for i in range(len(matrix)) if i != goal]
    times = exact_solve(exact_generator(matrix)[np.ix_(others, others)], [1] * len(others))
    return np.insert(times[:, 0], goal, 0)


def lu_law(matrix):
    n = len(matrix)
    return np.linalg.solve(np.eye(n) - matrix.T + 1, np.ones(n))
