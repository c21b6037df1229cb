"""Funnels are found however they are spelled. Chains that had no rescaling would be worth under 200
draws in each of these, so the effective size shows that one was found."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from laws import assert_mean, assert_within_error
from model_targets import density, job, stan

pytestmark = pytest.mark.long

NEAL = density("-0.5 * square(v / 3) - 0.5 * dot_self(x) * exp(-v) - 4.5 * v", v={}, x={"size": 9})


def assert_has_no_funnel(daemon, target, sd, **options):
    observables = {"neck": f"v < {-1.5 * sd}"}
    result = daemon.solve(job("sample", target, draws=2000, observables=observables, **options))
    assert result["summary"]["v"]["ess_bulk"] > 700  # left in the funnel, it is under 500
    assert_mean(result, "v", 0)
    assert_mean(result, "neck", stats.norm.cdf(-1.5))


@pytest.mark.parametrize("method", ["auto", "annealed_importance", "multicanonical"])
def test_the_evidence_of_a_funnel_in_arithmetic(daemon, method):
    result = daemon.solve(job("normalize", NEAL, method=method))
    assert result["converged"]
    assert_within_error(result["log_z"], result["log_z_se"], math.log(3 * (2 * math.pi) ** 5))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "plain", "kernel": "nuts"},
        {"method": "plain", "kernel": "gibbs"},
        {"method": "plain", "kernel": "independent"},
        {"method": "plain", "kernel": "metropolis", "thin": 10},
        {"method": "parallel_tempering"},
        {"method": "simulated_tempering"},
        {"method": "multicanonical"},
    ],
    ids=lambda options: " ".join(map(str, options.values())),
)
def test_every_method_and_kernel_is_rescaled(daemon, options):
    assert_has_no_funnel(daemon, NEAL, 3, **options)


SCALED = "target += -12 * log(s);"


@pytest.mark.parametrize(
    "declared, prior",
    [
        ("vector[12]", SCALED + "for (i in 1:12) target += -x[i] / s * x[i] / s;"),
        ("vector[12]", SCALED + "target += -(dot_self(x) - 2 * m * sum(x) + 12 * m^2) / s^2;"),
        ("vector[12]", SCALED + "target += -sum(abs(x - m)) / s;"),
        ("vector[12]", SCALED + "target += -sum(pow(abs(x - m) / s, 3));"),
        ("vector[12]", SCALED + "target += -3 * sum(log(s^2 + square(x - m)) - 2 * log(s));"),
        ("vector[12]", SCALED + "target += -2 * sum(log(cosh((x - m) / s)));"),
        ("vector[12]", SCALED + "target += -quad_form(C, x - m) / s^2;"),
        ("vector[12]", SCALED + "target += -x' * inverse(s^2 * C) * x;"),
        ("vector[12]", "x ~ multi_student_t(8, rep_vector(m, 12), s^2 * C);"),
        ("vector[12]", "x ~ multi_normal_prec(rep_vector(m, 12), C / s^2);"),
        ("vector[12]", "x ~ gumbel(m, s);"),
        ("vector[12]", "x ~ exp_mod_normal(m, s, 1 / s);"),
        ("vector[12]", "sinh(x) ~ normal(0, s); target += log(cosh(x));"),
        ("vector[12]", "for (y in x) y / (y > 0 ? 1.2 : 0.8) ~ normal(0, s);"),
        ("vector<lower=-pi(), upper=pi()>[12]", "x ~ von_mises(0, 1 / s^2);"),
        ("vector[12]", "if (m > 0) x ~ normal(m, s); else x ~ normal(m, 1.1 * s);"),
        ("vector[12]", "x[1] ~ normal(m, s); x[2:] ~ normal(x[:11], s);"),
        ("vector[12]", "x[:3] ~ normal(m, s); x[4:] ~ normal(x[{1,1,1,2,2,2,3,3,3}], s / 2);"),
        ("vector[12]", "x[:6] ~ normal(0, s); x[7:] ~ normal(0, exp(x[:6] / 2));"),
        ("sum_to_zero_vector[13]", SCALED + "target += -dot_self(x) / s^2;"),
        ("vector<lower=0.001, upper=1000>[12]", "x ~ lognormal(m / 9, s / 9);"),
        ("vector<lower=0, upper=1000>[12]", "x ~ lognormal(m / 9, s / 9);"),
        ("vector<lower=0, upper=1>[12]", "logit(x) ~ normal(m, s); target += -log(x .* (1 - x));"),
        ("vector<lower=0>[12]", "x ~ gamma(2 + 1 / s^2, 1 / s^2);"),
        ("vector<lower=0, upper=1>[12]", "x ~ beta(1 + 3 / s^2, 1 + 7 / s^2);"),
    ],
)
def test_spellings(daemon, declared, prior):
    program = f"""
        transformed data {{ matrix[12, 12] C = add_diag(rep_matrix(0.3, 12, 12), 1); }}
        parameters {{ {declared} x; real m; real v; }}
        model {{ real s = exp(v / 2) / 4; v ~ normal(0, 2); m ~ std_normal(); {prior} }}"""
    assert_has_no_funnel(daemon, stan(program), 2)


def test_an_integer_that_chooses_the_scale(daemon):
    program = """parameters { int<lower=0, upper=1> k; real v; vector[9] x; }
        model { v ~ normal(0, 3); k ~ bernoulli(0.3); x ~ normal(0, (1 + k) * exp(v / 2)); }"""
    for method in "auto", "multicanonical":
        result = daemon.solve(job("normalize", stan(program), method=method))
        assert_within_error(result["log_z"], result["log_z_se"], 0)


def test_a_funnel_that_is_walled_by_its_support(daemon):
    program = """parameters { real v; real x; }
        model { v ~ normal(0, 3); x ~ uniform(-exp(v / 2), exp(v / 2)); }"""
    assert_has_no_funnel(daemon, stan(program), 3, thin=10, method="plain")


def test_the_evidence_of_a_funnel_that_has_no_rescaling(daemon):
    program = """
        transformed data { matrix[5, 5] turn = identity_matrix(5) - 0.4; }
        parameters { vector[5] u; }
        model { vector[5] x = turn * u; x[1] ~ normal(0, 3); x[2:] ~ normal(0, exp(x[1] / 2)); }"""
    result = daemon.solve(job("normalize", stan(program)))
    assert_within_error(result["log_z"], result["log_z_se"], 0)


@pytest.mark.long
def test_the_evidence_includes_a_neck_that_the_data_make(daemon):
    """The effects can fit the data exactly, and are pinned to them as the noise goes to 0."""
    random = np.random.default_rng(1)
    design, y = random.normal(size=(8, 8)) / 2, random.normal(size=8) / 2
    program = """
        data { matrix[8, 8] design; vector[8] y; }
        parameters { real<lower=0> noise; vector[8] b; }
        model { noise ~ std_normal(); b ~ normal(0, 0.5); y ~ normal(design * b, noise); }"""

    def height(noise):
        covariance = design @ design.T / 4 + noise**2 * np.eye(8)
        return stats.halfnorm.pdf(noise) * stats.multivariate_normal.pdf(y, cov=covariance)

    target = stan(program, design=design.tolist(), y=y.tolist())
    result = daemon.solve(job("normalize", target, max_standard_error=0.01))
    exact = math.log(integrate.quad(height, 0, 8, epsabs=0)[0])
    assert_within_error(result["log_z"], result["log_z_se"], exact)


def test_a_prior_that_is_not_normal_is_not_taken_for_data(daemon):
    """If it were, chains would seldom reach the wide end, and the mean of v would be too low."""
    text = "normal_lpdf(v | 0, 3) - 10 * v - 2 * sum(log(cosh(x / exp(v / 2))))"
    target = density(text, x={"size": 20}, v={})
    for seed in range(6):
        result = daemon.solve(job("sample", target, draws=1000) | {"seed": seed})
        assert result["summary"]["v"]["ess_tail"] > 2000
        assert_mean(result, "v", 0)
