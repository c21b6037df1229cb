"""The job type `integrate`: known answers, distributions, and the life of a job."""

import math

import numpy as np
import pytest
from scipy import special, stats

from integrals import ARCH, EXP_U, LINE, SQUARE, U, Z, assert_estimate, integral, normal_tail
from laws import warning_codes, without_timing

PLAIN_VARIANCE = 0.242036


def saved(daemon, request):
    job = daemon.run(request)
    reply = daemon.get(f"/v1/jobs/{job['id']}/draws").expect(200)
    columns = reply["draws"] | reply["sample_stats"]
    return job["result"], {name: np.array(chains[0]) for name, chains in columns.items()}


@pytest.mark.parametrize(
    "options, variance, evaluations",
    [
        ({}, PLAIN_VARIANCE, 1),
        ({"control": LINE | {"coefficient": 1}}, 0.043651, 1),
        ({"control": LINE}, 0.003940, 1),
        ({"control": [LINE, {"expression": "2 * u", "mean": 1}]}, 0.003940, 1),
        ({"antithetic": True}, 0.003912, 2),
        ({"antithetic": True, "control": LINE}, 0.003912, 2),
        ({"strata": {"variable": "u", "count": 10}}, 0.002659, 1),
        ({"strata": {"variable": "u", "count": 10, "allocation": "neyman"}}, 0.002460, 1),
    ],
)
def test_exp_of_a_uniform(daemon, options, variance, evaluations):
    request = integral("exp(u)", U, **options)
    result = daemon.solve(request)
    assert_estimate(result, EXP_U)
    assert result["draws"] == result["iterations"] == result["settings"]["draws"] == 10**6
    assert result["variance"] == pytest.approx(variance, rel=0.01)
    reduction = PLAIN_VARIANCE / variance / evaluations
    assert result["variance_reduction"] == pytest.approx(reduction, rel=0.01)
    assert without_timing(daemon.solve(request | result["settings"])) == without_timing(result)


def test_the_best_coefficient(daemon):
    result = daemon.solve(integral("exp(u)", U, control=LINE))
    assert result["control_coefficients"] == [pytest.approx(1.690309, abs=0.012)]


def test_the_quarter_circle(daemon):
    hits = integral("u^2 + v^2 < 1", SQUARE)
    for request, variance in (hits, 0.168548), (hits | {"conditional": "sqrt(1 - u^2)"}, 0.049816):
        result = daemon.solve(request)
        assert_estimate(result, math.pi / 4)
        assert result["variance"] == pytest.approx(variance, rel=0.01)
        assert result["variance_reduction"] == pytest.approx(0.168548 / variance, rel=0.01)


@pytest.mark.parametrize("confidence, errors", [(0.95, 1.959964), (0.99, 2.575829)])
def test_a_fair_coin(daemon, confidence, errors):
    result = daemon.solve(integral("x", {"x": "bernoulli(0.5)"}, draws=2500, confidence=confidence))
    assert_estimate(result, 0.5)
    assert result["standard_error"] == pytest.approx(0.01, rel=0.01)
    reach = errors * result["standard_error"]
    assert result["interval"] == pytest.approx([result["estimate"] + k * reach for k in (-1, 1)])


def test_exp_of_five_normals(daemon):
    request = integral("exp(5 * z)", Z, draws=10**5)
    plain = daemon.solve(request | {"importance": "none"})
    assert not plain["converged"] and warning_codes(plain) == ["heavy_tails"]
    ideal = daemon.solve(request | {"importance": {"z": "normal(5, 1)"}})
    assert_estimate(ideal, math.exp(12.5))
    assert ideal["estimate"] == pytest.approx(268337.2865, abs=1e-4) and ideal["variance"] < 1e-9
    learned = daemon.solve(request | {"importance": "auto"})
    assert_estimate(learned, math.exp(12.5))
    assert learned["variance"] < 0.2 * math.exp(25)


def test_probabilities_whose_squares_underflow(daemon):
    for seed, importance in enumerate([{"z": "normal(30, 1)"}, *["auto"] * 4]):
        result = daemon.solve(
            integral("z > 30", Z, draws=10**5, importance=importance, seed=seed)
        )
        assert_estimate(result, normal_tail(30))
        assert result["standard_error"] < 0.05 * normal_tail(30)


def test_learning_gives_way_to_plain_sampling_where_that_is_better(daemon):
    result = daemon.solve(integral("1000 + u", U, draws=10**5, importance="auto"))
    assert_estimate(result, 1000.5)
    assert result["variance"] == pytest.approx(1 / 12, rel=0.02)


@pytest.mark.parametrize(
    "distribution, reference, trials",
    [
        ({"inverse_cdf": "-log(1 - u) / 2"}, stats.expon(scale=0.5), None),
        ("gamma(2.5, 2)", stats.gamma(2.5, scale=0.5), None),
        (ARCH, stats.beta(2, 2), 1.5),
        (ARCH | {"bound": 40}, stats.beta(2, 2), 40),
        (
            {"density": "exp(-x^2 / 2)", "proposal": "cauchy(0, 1)", "bound": 3.82},
            stats.norm(),
            3.82 / math.sqrt(2 * math.pi),
        ),
    ],
)
def test_continuous_distributions(daemon, distribution, reference, trials):
    result, columns = saved(
        daemon, integral("x", {"x": distribution}, draws=20000, saved_draws=10000)
    )
    assert_estimate(result, reference.mean())
    assert stats.kstest(columns["x"], reference.cdf).pvalue > 1e-4
    assert result["trials_per_draw"] == (trials and pytest.approx(trials, rel=0.03))


@pytest.mark.parametrize(
    "integrand, variables, exact",
    [
        ("log(x)", {"x": "gamma(0.01, 1)"}, special.digamma(0.01)),
        ("x^0.001", {"x": "gamma(0.001, 1)"}, special.gamma(0.002) / special.gamma(0.001)),
        ("log(x)", {"x": "inv_gamma(0.002, 3)"}, math.log(3) - special.digamma(0.002)),
        ("log(x)", {"x": "beta(0.002, 1)"}, -500),
        ("log(x * u)", U | {"x": "gamma(0.002, u)"}, special.digamma(0.002)),
    ],
)
def test_draws_beyond_the_range_of_a_double(daemon, integrand, variables, exact):
    assert_estimate(daemon.solve(integral(integrand, variables, draws=10**5)), exact)


@pytest.mark.parametrize(
    "distribution, trials",
    [
        ({"values": [4, 2, 9, 1, 3, 4], "weights": [3, 2, 0, 1, 3, 1]}, None),
        ({"density": "k / 10", "proposal": "discrete_range(1, 4)", "bound": 1.6}, 1.6),
        ({"density": "k", "proposal": {"values": [1, 2, 3, 4]}, "bound": 16}, 1.6),
    ],
)
def test_discrete_distributions(daemon, distribution, trials):
    request = integral("prices[k]", {"k": distribution}, data={"prices": [5, 1, 2, 0.5]})
    result, columns = saved(daemon, request | {"draws": 20000, "saved_draws": 10000})
    assert_estimate(result, 1.5)
    values, counts = np.unique(columns["k"], return_counts=True)
    assert list(values) == [1, 2, 3, 4]
    assert stats.chisquare(counts, 1000 * values).pvalue > 1e-4
    assert result["trials_per_draw"] == (trials and pytest.approx(trials, rel=0.03))


def test_variables_depend_on_each_other_in_any_order(daemon):
    variables = {
        "x": {"density": "x^n", "proposal": "uniform(0, 1)", "bound": 1},
        "n": "binomial(m, p)",
        "p": "beta(1, 1)",
        "m": {"values": [2]},
    }
    result = daemon.solve(integral("x * n", variables, draws=10**5))
    assert_estimate(result, (2 / 3 + 2 * 3 / 4) / 3)


@pytest.mark.parametrize(
    "distribution, edges, shares",
    [
        ("normal(1, 2)", [1, 3], [0.5, 0.341345, 0.158655]),
        ("uniform(0, 1)", [0, 0.25, 1], [0.25, 0.75]),
        ("binomial(2, 0.5)", [0, 0.5, 1], [0.25, 0.5, 0.25]),
        ({"inverse_cdf": "-log(u)"}, [math.log(4)], [0.25, 0.75]),
    ],
)
def test_edges_are_values_of_the_variable(daemon, distribution, edges, shares):
    strata = {"variable": "x", "edges": edges}
    result = daemon.solve(integral("x", {"x": distribution}, draws=10001, strata=strata))
    assert sum(result["stratum_draws"]) == 10001
    assert result["stratum_draws"] == pytest.approx([10001 * share for share in shares], abs=2)


def test_saved_draws_carry_their_weights(daemon):
    request = integral("exp(u)", U, importance={"u": "beta(1, 0.8)"}, draws=5000, saved_draws=600)
    _, columns = saved(daemon, request | {"strata": {"variable": "u"}})
    np.testing.assert_allclose(columns["integrand"], np.exp(columns["u"]))
    np.testing.assert_allclose(columns["weight__"], 1 / stats.beta(1, 0.8).pdf(columns["u"]))
    counts, _ = np.histogram(stats.beta(1, 0.8).cdf(columns["u"]), np.linspace(0, 1, 11))
    assert list(counts) == pytest.approx([60] * 10, abs=2)


def test_a_run_to_a_tolerance_stops_soon_after_it(daemon):
    result = daemon.solve(integral("exp(u)", U, max_half_width=0.001))
    assert_estimate(result, EXP_U)
    assert 0.00097 < result["interval"][1] - result["estimate"] <= 0.001
    rare = daemon.solve(integral("z > 4", Z, max_half_width=0.01))
    assert_estimate(rare, normal_tail(4))
    cut = daemon.solve(integral("exp(u)", U, max_half_width=1e-6, max_iterations=5000))
    assert (cut["draws"], cut["stop_reason"], cut["converged"]) == (5000, "max_iterations", False)
    assert warning_codes(cut) == ["tolerance_not_met"]


def test_threads_do_not_change_the_answer(daemon):
    options = {"strata": {"variable": "u", "count": 7}, "control": LINE, "draws": 300_000}
    request = integral("exp(u) * x", U | {"x": ARCH}, **options)
    one, three = (daemon.solve(request | {"threads": threads}) for threads in (1, 3))
    assert (one["estimate"], one["variance"]) == (three["estimate"], three["variance"])


def test_a_canceled_job_keeps_its_estimate_and_a_trace_with_errors(daemon):
    job_id = daemon.submit(integral("exp(u)", U, draws=10**12))
    assert not daemon.best_so_far(job_id)["final"]
    job = daemon.cancel(job_id)
    result = job["result"]
    assert_estimate(result, EXP_U)
    trace = daemon.get(f"/v1/jobs/{job_id}/trace").expect(200)
    for point in job["progress"], {name: column[-1] for name, column in trace.items()}:
        assert point["iterations"] == result["draws"]
        assert point["current"] == result["estimate"]
        assert point["standard_error"] == result["standard_error"]
