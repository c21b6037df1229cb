"""Requests for model targets, and a regression whose posterior and evidence are known exactly."""

import numpy as np
from scipy import stats

TWO_MODES = "log_mix(0.2, normal_lpdf(x | -10, 1), normal_lpdf(x | 10, 1))"
UNIT = {"lower": 0, "upper": 1}


def density(text, **variables):
    return {"kind": "expression", "variables": variables or {"x": {}}, "log_density": text}


def energy(text, **variables):
    return {"kind": "expression", "variables": variables or {"x": {}}, "energy": text}


def stan(program, **data):
    return {"kind": "stan", "program": program, "data": data}


def integer(lower, upper):
    return {"type": "int", "lower": lower, "upper": upper}


def job(kind, target, **options):
    return {"type": kind, "target": target, "seed": 1, "threads": 1, **options}


class Regression:
    """Normal coefficients and an inverse-gamma variance, on nearly collinear predictors."""

    PROGRAM = """
        data { int N; int K; matrix[N, K] x; vector[N] y; }
        parameters { vector[K] beta; real<lower=0> variance; }
        model {
          variance ~ inv_gamma(3, 2);
          beta ~ normal(0, 10 * sqrt(variance));
          y ~ normal(x * beta, sqrt(variance));
        }"""

    def __init__(self, rows=40, columns=4):
        random = np.random.default_rng(3)
        x = 30 * random.normal(size=(rows, 1)) + random.normal(size=(rows, columns))
        y = x @ np.arange(columns) + random.normal(size=rows)
        self.target = stan(self.PROGRAM, N=rows, K=columns, x=x.tolist(), y=y.tolist())
        precision = x.T @ x + np.eye(columns) / 100
        self.beta = np.linalg.solve(precision, x.T @ y)
        shape, scale = 3 + rows / 2, 2 + (y @ y - self.beta @ precision @ self.beta) / 2
        self.variance = scale / (shape - 1)
        self.modal_variance = scale / (shape + 1 + columns / 2)
        self.beta_sd = np.sqrt(self.variance * np.diag(np.linalg.inv(precision)))
        spread = 2 / 3 * (np.eye(rows) + 100 * x @ x.T)
        self.log_evidence = stats.multivariate_t(shape=spread, df=6).logpdf(y)
