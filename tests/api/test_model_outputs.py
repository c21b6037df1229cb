"""What a sample of a model reports: loo, keep and drop, running summaries and print."""

import numpy as np
import pytest
from scipy import stats

from laws import warning_codes
from model_targets import job, stan

MEAN = """
    data { int N; vector[N] y; }
    parameters { real mu; }
    model { y ~ normal(mu, 1); }
    generated quantities {
      vector[N] log_lik;
      for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, 1);
      real twice = 2 * mu;
    }"""
Y = np.random.default_rng(1).normal(size=12)


def mean_model(y=Y, program=MEAN):
    return {**stan(program), "data": {"N": len(y), "y": list(y)}}


def exact_loo(y):
    others = len(y) - 1
    return stats.norm.logpdf(y, (y.sum() - y) / others, np.sqrt(1 + 1 / others))


def result_and_draws(daemon, request):
    id = daemon.run(request)["id"]
    return [daemon.get(f"/v1/jobs/{id}/{part}").expect(200) for part in ("result", "draws")]


def test_loo_matches_exact_cross_validation(daemon):
    result = daemon.solve(job("sample", mean_model(), draws=4000))
    loo, exact = result["loo"], exact_loo(Y)
    fitted = stats.norm.logpdf(Y, Y.mean(), np.sqrt(1 + 1 / len(Y)))
    assert loo["pointwise"] == pytest.approx(exact, abs=0.03)
    assert loo["elpd"] == pytest.approx(sum(loo["pointwise"]))
    assert loo["se"] == pytest.approx(np.std(loo["pointwise"], ddof=1) * np.sqrt(len(Y)))
    assert loo["p"] == pytest.approx(sum(fitted - exact), abs=0.05)
    assert loo["max_pareto_k"] == max(loo["pareto_k"]) < 0.5 and loo["draws"] == 16000
    assert result["warnings"] == []


def test_loo_warns_of_an_influential_observation(daemon):
    result = daemon.solve(job("sample", mean_model(np.array([0, 0.1, 12]))))
    assert result["converged"] and "unreliable_loo" in warning_codes(result)
    assert np.argmax(result["loo"]["pareto_k"]) == 2


def test_loo_needs_no_stored_draws_and_can_be_renamed_or_left_out(daemon):
    loo = daemon.solve(job("sample", mean_model(), draws=200))["loo"]
    assert daemon.solve(job("sample", mean_model(), draws=200, drop=["log_lik"]))["loo"] == loo
    renamed = mean_model(program=MEAN.replace("log_lik", "ll"))
    assert daemon.solve(job("sample", renamed, draws=200, log_lik="ll"))["loo"] == loo
    assert "loo" not in daemon.solve(job("sample", renamed, draws=20))
    assert "loo" not in daemon.solve(job("sample", mean_model(), draws=20, loo=False))
    assert "loo" not in daemon.solve(job("sample", mean_model(), draws=20, temperature=2))


def test_keep_and_drop_choose_among_the_same_draws(daemon):
    whole, all_draws = result_and_draws(daemon, job("sample", mean_model(), draws=100))
    for options, names in [
        ({"keep": ["twice"]}, ["twice"]),
        ({"drop": ["log_lik"]}, ["mu", "twice", "energy"]),
    ]:
        result, draws = result_and_draws(daemon, job("sample", mean_model(), draws=100, **options))
        assert result["summary"] == {name: whole["summary"][name] for name in names}
        assert draws["draws"] == {name: all_draws["draws"][name] for name in names}


def test_a_dropped_parameter_still_has_to_converge(daemon):
    program = "parameters { real a, b; } model { a ~ normal(0, 1); b ~ normal(0, 1e6); }"
    options = {"kernel": "metropolis", "method": "plain", "warmup": 0, "draws": 2000, "chains": 2}
    init = [{"a": 0, "b": -1e6}, {"a": 0, "b": 1e6}]
    result = daemon.solve(job("sample", stan(program), keep=["a"], init=init, **options))
    assert not result["converged"] and "about b" in result["warnings"][0]["message"]


@pytest.mark.parametrize(
    "options, complaint",
    [
        ({"keep": ["twise"]}, "did you mean twice"),
        ({"drop": ["log_lik[1]"]}, "name the whole variable"),
        ({"log_lik": "absent"}, "no variable"),
        ({"store_all": True}, "needs draws"),
        ({"adapt_delta": 1}, "below 1"),
    ],
)
def test_bad_options_are_refused(daemon, options, complaint):
    problem = daemon.post("/v1/jobs", job("sample", mean_model(), **options)).problem(422)
    assert complaint in problem["detail"] and problem["pointer"] == "/" + next(iter(options))


@pytest.mark.long
def test_a_variable_too_large_to_store_is_still_summarised(start_daemon):
    program = """
        parameters { real mu; } model { mu ~ normal(0, 1); }
        generated quantities {
          vector[2500] large = mu + linspaced_vector(2500, 0, 2499);
          real small = mu;
        }"""
    daemon = start_daemon("--max-job-memory", "250M")
    result, draws = result_and_draws(daemon, job("sample", stan(program), draws=1024))
    assert result["converged"] and result["not_kept"] == ["large"]
    assert warning_codes(result) == ["not_kept"] and set(draws["draws"]) == {
        "mu",
        "small",
        "energy",
    }
    exact, running = result["summary"]["mu"], result["summary"]["large[8]"]
    assert (running["mean"] - 7, running["sd"]) == pytest.approx((exact["mean"], exact["sd"]))
    for quantile in "q5", "q50", "q95":
        assert running[quantile] - 7 == pytest.approx(exact[quantile], abs=0.08)
    assert running["mcse_mean"] == pytest.approx(exact["mcse_mean"], rel=0.4)
    assert running["rhat"] == pytest.approx(1, abs=0.01) and running["ess_bulk"] is None


def test_adapt_delta_and_max_treedepth_tune_nuts(daemon):
    target = stan("parameters { vector[20] x; } model { x ~ student_t(9, 0, 1); }")

    def statistics(**options):
        request = job("sample", target, draws=200, chains=2, **options)
        return result_and_draws(daemon, request)[1]["sample_stats"]

    for delta in 0.7, 0.99:
        accepted = np.mean(statistics(adapt_delta=delta)["acceptance_rate"])
        assert 1 - accepted == pytest.approx(1 - delta, rel=0.6)
    assert np.max(statistics(max_treedepth=2)["tree_depth"]) == 2


def test_print_shows_the_data_and_each_draw(daemon):
    program = """
        transformed data { print("m=", [[1, 2.5], [3, 4]], " n=", {1000000, 2}); }
        parameters { real x; }
        model { x ~ normal(0, 1); if (x > 0) print("positive"); }
        generated quantities { real y = normal_rng(x, 1); print(y); }"""
    result, draws = result_and_draws(daemon, job("sample", stan(program), draws=9, chains=1))
    expected = ["m=[[1,2.5],[3,4]] n=[1000000,2]"]
    for x, y in zip(draws["draws"]["x"][0], draws["draws"]["y"][0]):
        expected += ["positive"] * (x > 0) + [f"{y:g}"]
    assert result["printed"] == expected
    long = daemon.solve(job("sample", stan(program), draws=2000, chains=1))
    assert len(long["printed"]) == 1001 and "print_limit" in warning_codes(long)


def test_print_explains_a_failure(daemon):
    program = 'transformed data { print("n is ", 3); reject("no"); }'
    assert "printed: n is 3" in daemon.post("/v1/jobs", job("sample", stan(program))).json["detail"]
    program = 'parameters { real x; } model { print("here"); target += log(-exp(x)); }'
    assert "printed: here" in daemon.run(job("sample", stan(program)))["error"]["detail"]


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("vector[1000] a, b; while (x > 50) a = b;", "more than 20000000 steps"),
        ('if (x > 50) reject("too large");', "rejected: too large"),
        ("y = normal_rng(0, 50 - x);", "normal_rng"),
    ],
)
def test_a_failure_of_generated_quantities_is_explained(daemon, statement, cause):
    program = f"""parameters {{ real x; }} model {{ x ~ normal(100, 1); }}
        generated quantities {{ real y = 0;
        {{ {statement} }} }}"""
    for request in (
        job("sample", stan(program), draws=1, chains=1),
        job("evaluate", stan(program), method="optimize"),
    ):
        warnings = {w["code"]: w["message"] for w in daemon.solve(request)["warnings"]}
        assert "line 3, column" in warnings["not_finite"] and cause in warnings["not_finite"]
