"""Sampling Stan programs and expressions, against exact answers."""

import math

import numpy as np
import pytest
from scipy import special, stats

from laws import assert_mean, warning_codes, without_timing
from model_targets import TWO_MODES, UNIT, Regression, density, integer, job, stan

pytestmark = pytest.mark.long

KERNELS = ["nuts", "metropolis", "barker", "hastings", "gibbs", "independent"]
SEEDS = 12


def sample(daemon, target, **options):
    result = daemon.solve(job("sample", target, **options))
    assert result["converged"], result["warnings"]
    return result


def test_a_conjugate_regression_is_right_after_a_short_warmup(daemon):
    exact = Regression()
    result = sample(daemon, exact.target)
    assert (result["kernel"], result["method"], result["divergences"]) == ("nuts", "plain", 0)
    assert result["warmup"] < 500
    assert_mean(result, "variance", exact.variance)
    for k, (mean, sd) in enumerate(zip(exact.beta, exact.beta_sd), 1):
        assert_mean(result, f"beta[{k}]", mean)
        assert result["summary"][f"beta[{k}]"]["sd"] == pytest.approx(sd, rel=0.1)
        # Without a dense metric these would be far from independent.
        assert result["summary"][f"beta[{k}]"]["autocorrelation_time"] < 1.5


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_draws_from_constrained_and_integer_parameters(daemon, kernel):
    program = """
        parameters { simplex[3] p; real<lower=0> rate; int<lower=0, upper=10> k; }
        model { p ~ dirichlet([2, 3, 5]'); rate ~ gamma(3, 2); k ~ binomial(10, p[1]); }
        generated quantities { int y = poisson_rng(rate); }"""
    result = sample(daemon, stan(program), kernel=kernel, observables={"square": "rate^2"})
    for name, mean in {
        "p[1]": 0.2,
        "p[3]": 0.5,
        "rate": 1.5,
        "k": 2,
        "y": 1.5,
        "square": 3,
    }.items():
        assert_mean(result, name, mean)


def test_the_temperature_leaves_the_jacobian_alone(daemon):
    result = sample(daemon, density("4 * log(x) - x", x={"lower": 0}), temperature=2)
    assert_mean(result, "x", 6)


@pytest.mark.parametrize(
    "target",
    [density("0", x={"lower": 500, "upper": 502}), density("uniform_lpdf(x | 500, 502)")],
)
def test_chains_start_inside_the_support(daemon, target):
    assert_mean(sample(daemon, target), "x", 501)


@pytest.mark.parametrize(
    "options",
    [{}, {"kernel": "gibbs"}, {"method": "simulated_tempering"}, {"method": "multicanonical"}],
)
def test_separate_modes_get_their_weights(daemon, options):
    result = sample(daemon, density(TWO_MODES), **options)
    assert_mean(result, "x", 6)
    assert result["round_trips"] > 0


@pytest.mark.parametrize(
    "weight, first, second, size",
    [(0.5, (0, 1), (40, 1), 1), (0.3, (-3, 0.05), (5, 2), 1), (0.25, (-3, 0.5), (3, 1), 10)],
)
def test_modes_are_found_when_far_narrow_or_in_many_dimensions(daemon, weight, first, second, size):
    text = "log_mix({}, normal_lpdf(x | {}, {}), normal_lpdf(x | {}, {}))"
    target = density(text.format(weight, *first, *second), x={"size": size})
    result = sample(daemon, target, min_ess=100)
    assert_mean(result, "x[1]", weight * first[0] + (1 - weight) * second[0])


def test_plain_chains_that_start_in_one_mode_are_not_trusted(daemon):
    result = daemon.solve(job("sample", density(TWO_MODES), method="plain", init={"x": 10}))
    assert not result["converged"] and warning_codes(result) == ["separate_modes"]


def test_an_integer_that_picks_a_mode_is_tempered_too(daemon):
    text = "bernoulli_lpmf(z | 0.8) + normal_lpdf(x | 20 * z - 10, 1)"
    assert_mean(sample(daemon, density(text, z=integer(0, 1), x={})), "z", 0.8)


def test_a_change_point_matches_the_sum_over_its_places(daemon):
    program = """
        data { int N; array[N] int y; }
        parameters { int<lower=1, upper=N - 1> last; real<lower=0> early; real<lower=0> late; }
        model {
          early ~ exponential(1);
          late ~ exponential(1);
          for (n in 1:N) y[n] ~ poisson(n <= last ? early : late);
        }"""
    y = np.random.default_rng(2).poisson([3] * 12 + [1] * 18)
    places = np.arange(1, 30)
    before, after = y.cumsum()[:-1] + 1, y.sum() - y.cumsum()[:-1] + 1
    chances = special.softmax(
        special.gammaln(before)
        + special.gammaln(after)
        - before * np.log(places + 1)
        - after * np.log(31 - places)
    )
    result = sample(daemon, stan(program, N=30, y=y.tolist()))
    assert_mean(result, "last", chances @ places)
    assert_mean(result, "early", chances @ (before / (places + 1)))


def test_an_integer_of_a_wide_range(daemon):
    result = sample(daemon, density("poisson_lpmf(k | 5000)", k=integer(0, 10**9)))
    assert_mean(result, "k", 5000)
    assert result["summary"]["k"]["sd"] == pytest.approx(math.sqrt(5000), rel=0.15)


def test_divergences_are_reported_and_auto_cures_them(daemon):
    """No rescaling is found for a funnel whose scale is made of the parameters that it scales."""
    funnel = stan(
        """parameters { real a, b; } transformed parameters { real v = a + b; }
        model { v ~ normal(0, 2); a - b ~ normal(0, exp(v)); }"""
    )
    as_is = daemon.solve(job("sample", funnel, kernel="nuts", method="plain", draws=3000))
    assert not as_is["converged"] and "divergences" in warning_codes(as_is)
    cured = sample(daemon, funnel, observables={"neck": "v < -3"})
    assert_mean(cured, "neck", stats.norm.cdf(-1.5))


@pytest.mark.parametrize(
    "noise, form",
    [
        (3, "x ~ normal(0, tau); y ~ normal(x, noise);"),
        (0.02, "x ~ std_normal(); y ~ normal(tau * x, noise);"),
    ],
    ids=["centred with weak data", "non-centred with strong data"],
)
def test_a_hierarchy_mixes_well_in_the_wrong_form(daemon, noise, form):
    y = np.random.default_rng(2).normal(0, math.hypot(1, noise), 30)
    program = f"""data {{ vector[30] y; real noise; }}
        parameters {{ real<lower=0> tau; vector[30] x; }}
        model {{ tau ~ normal(0, 2); {form} }}"""
    result = sample(daemon, stan(program, y=y.tolist(), noise=noise), draws=1000)
    taus = np.linspace(0.0005, 9.9995, 10000)
    heights = stats.norm.logpdf(y[:, None], 0, np.hypot(taus, noise)).sum(axis=0) - taus**2 / 8
    assert_mean(result, "tau", special.softmax(heights) @ taus)
    assert result["summary"]["tau"]["ess_bulk"] > 1000 and result["divergences"] == 0


EFFECTS = np.random.default_rng(5).normal(1, 0.7, 12)


def schools(prior, bounds=""):
    program = f"""data {{ vector[12] y; }}
        parameters {{ real mu; real<lower=0> tau; vector{bounds}[12] x; }}
        model {{ mu ~ normal(0, 2); tau ~ normal(0, 1); {prior}; y ~ normal(x, 0.6); }}"""
    return stan(program, y=EFFECTS.tolist())


def exact_schools():
    """The mean of tau and the log evidence, by quadrature."""
    taus = np.linspace(0.005, 3.995, 400)
    covariances = [4 + (tau**2 + 0.36) * np.eye(12) for tau in taus]
    heights = [stats.multivariate_normal.logpdf(EFFECTS, cov=c) for c in covariances]
    heights += stats.halfnorm.logpdf(taus)
    return special.softmax(heights) @ taus, special.logsumexp(heights, b=0.01)


@pytest.mark.parametrize(
    "prior, bounds",
    [
        ("x ~ normal(mu, tau)", "<lower=-30>"),
        ("x ~ normal(mu, tau)", "<upper=40>"),
        ("x ~ normal(mu, tau)", "<lower=-30, upper=40>"),
        ("x ~ student_t(10000, mu, tau)", ""),
        ("x ~ multi_normal(rep_vector(mu, 12), tau^2 * identity_matrix(12))", ""),
        ("x ~ multi_normal_prec(rep_vector(mu, 12), identity_matrix(12) / tau^2)", ""),
        ("x ~ multi_normal_cholesky(rep_vector(mu, 12), tau * identity_matrix(12))", ""),
    ],
)
def test_bounded_heavy_tailed_and_joint_effects_have_no_funnel(daemon, prior, bounds):
    result = sample(daemon, schools(prior, bounds), draws=1000)
    assert_mean(result, "tau", exact_schools()[0])
    assert result["summary"]["tau"]["ess_bulk"] > 1000


def test_tempering_reaches_into_the_neck_of_a_funnel(daemon):
    target, (tau, log_z) = schools("x ~ normal(mu, tau)"), exact_schools()
    result = sample(daemon, target, method="parallel_tempering", draws=1000)
    assert_mean(result, "tau", tau)
    assert result["summary"]["tau"]["ess_bulk"] > 1000
    result = daemon.solve(job("normalize", target))
    assert result["converged"] and abs(result["log_z"] - log_z) < 4 * result["log_z_se"]


def test_bounded_effects_are_not_taken_for_an_improper_density(daemon):
    target = schools("x ~ normal(mu, tau)", "<lower=-1e4, upper=1e4>")
    for seed in range(SEEDS):
        ended = daemon.run(job("sample", target, seed=seed, warmup=0, draws=1, max_iterations=4))
        assert ended["status"] != "failed", ended["error"]


def test_one_divergence_counts_against_slow_chains(daemon):
    target = schools("target += -12 * log(tau) - dot_self(exp(x - mu) - 1) / tau^2 / 2")
    for seed in range(SEEDS):
        options = {"kernel": "nuts", "method": "plain", "draws": 500, "seed": seed}
        result = daemon.solve(job("sample", target, **options))
        assert ("divergences" in warning_codes(result)) == (result["divergences"] > 0)


def test_a_density_that_is_not_a_number_is_refused_and_counted(daemon):
    result = sample(daemon, density("log(x) - x"))
    assert_mean(result, "x", 2)
    assert warning_codes(result) == ["undefined_density"]


def test_chains_that_never_move_say_so(daemon):
    target = density("x == 1 ? 0 : negative_infinity()")
    result = daemon.solve(job("sample", target, init={"x": 1}))
    assert not result["converged"] and "stuck_chains" in warning_codes(result)
    assert result["summary"]["x"]["mean"] == 1 and result["summary"]["x"]["rhat"] is None


def test_a_program_with_no_parameters_only_generates(daemon):
    assert_mean(sample(daemon, stan("generated quantities { real y = normal_rng(1, 2); }")), "y", 1)


def test_draws_have_shapes_and_stans_statistics(daemon):
    program = """
        parameters { real<lower=0, upper=1> p; }
        transformed parameters { matrix[2, 3] m = rep_matrix([p, 2 * p, 3 * p], 2); }
        model { target += 3 * log(p); }"""
    ended = daemon.run(job("sample", stan(program), draws=20, chains=2))
    reply = daemon.get(f"/v1/jobs/{ended['id']}/draws").expect(200)
    p, statistics = np.array(reply["draws"]["p"]), reply["sample_stats"]
    assert np.allclose(np.array(reply["draws"]["m"])[:, :, 1, 2], 3 * p)
    assert np.allclose(reply["draws"]["energy"], -3 * np.log(p))
    assert np.allclose(statistics["lp"], 3 * np.log(p) + np.log(p * (1 - p)))
    assert np.all(np.array(statistics["energy"]) >= -np.array(statistics["lp"]))
    assert {"diverging", "tree_depth", "n_steps", "step_size", "acceptance_rate"} < set(statistics)


def test_a_seed_repeats_the_run_on_any_threads(daemon):
    request = job("sample", density("beta_lpdf(x | 2, 5)", x={**UNIT, "size": 30}), draws=300)
    first, again = daemon.solve(request), daemon.solve(request)
    assert without_timing(first) == without_timing(again)
    assert daemon.solve({**request, "threads": 2})["summary"] == first["summary"]


def test_one_slow_chain_on_a_large_model_does_not_turn_to_tempering(daemon):
    """A random walk in so many dimensions has halves that disagree, and is not stuck."""
    target = density("-dot_self(x) / 2 - sum(cosh(x)) / 9", x={"size": 10000})
    result = daemon.solve(
        job("sample", target, kernel="metropolis", chains=1, warmup=50, draws=100)
    )
    assert result["method"] == "plain" and "chains_disagree" in warning_codes(result)


def test_straight_trajectories_keep_a_skewed_law(daemon):
    target = density("3 * sum(x) - sum(exp(x))", x={"size": 20})
    done = daemon.run(job("sample", target, draws=2000, observables={"y": "exp(x[1])^2"}))
    assert_mean(done["result"], "x[2]", special.digamma(3))
    assert_mean(done["result"], "y", 12)
    figures = daemon.get(f"/v1/jobs/{done['id']}/draws").expect(200)["sample_stats"]
    steps, sizes = np.array(figures["n_steps"]), np.array(figures["step_size"])
    by_nuts = sizes == sizes.max(axis=1, keepdims=True)
    assert by_nuts.mean() == pytest.approx(1 / 8, abs=0.02)
    assert steps[~by_nuts].mean() < steps[by_nuts].mean()
    depths = np.array(figures["tree_depth"])[~by_nuts]
    assert (depths == np.floor(np.log2(steps[~by_nuts])) + 1).all()
    for chain, tuned in enumerate(sizes.max(axis=1)):
        text = daemon.get(f"/v1/jobs/{done['id']}/draws", format="csv", chain=chain).text
        assert f"# Step size = {tuned:g}\n" in text


def test_the_kernel_nuts_builds_every_trajectory_by_nuts(daemon):
    target = density("3 * sum(x) - sum(exp(x))", x={"size": 20})
    done = daemon.run(job("sample", target, draws=200, kernel="nuts"))
    figures = daemon.get(f"/v1/jobs/{done['id']}/draws").expect(200)["sample_stats"]
    assert np.ptp(figures["step_size"], axis=1).max() == 0
    assert (np.array(figures["n_steps"]) >= 2 ** np.array(figures["tree_depth"]) - 1).all()
