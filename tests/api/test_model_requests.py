"""Reading model targets: data, variables, init and observables, good and bad."""

import json
import math

import pytest

from laws import RING, assert_mean
from model_targets import UNIT, density, energy, integer, job, stan

ECHO = """
    data { real a; vector[3] v; array[2, 1, 2] real deep; array[0] real none; }
    generated quantities {
      real nan = is_nan(a);
      real low = v[1] == negative_infinity();
      real high = v[2] == positive_infinity();
      real last = v[3] + deep[2, 1, 1] + is_inf(deep[1, 1, 2]);
    }"""
QUOTED = """{"a": "NaN", "v": ["-Infinity", "Inf", 1e2], "deep": [[[1, "+inf"]], [[3, 4]]],
    "none": [], "unused": [[1], "NaN is \\"Inf\\"", {"x": null}]}"""
BARE = QUOTED.replace('"NaN"', "NaN").replace('"-Infinity"', "-Infinity").replace('"+inf"', "Inf")


@pytest.mark.parametrize("data", [json.loads(QUOTED), QUOTED, BARE, "\ufeff" + BARE + "\r\n"])
def test_data_is_read_as_stan_spells_it(daemon, data):
    summary = daemon.solve(job("sample", {**stan(ECHO), "data": data}, draws=1))["summary"]
    means = {name: summary[name]["mean"] for name in ("nan", "low", "high", "last")}
    assert means == {"nan": 1, "low": 1, "high": 1, "last": 104}


def test_many_lists_of_data_keep_their_own_values(daemon):
    data = {f"y{k}": [k, k] for k in range(100)}
    target = energy("square(x - (" + " + ".join(f"y{k}[2]" for k in range(100)) + "))")
    result = daemon.solve(job("minimize", {**target, "data": data}, method="descent"))
    assert result["state"]["x"] == pytest.approx(4950)


@pytest.mark.parametrize(
    "y, words",
    [
        ([[1, 2], [3]], "different lengths"),
        ([[1, 2], 3], "different lengths"),
        ([1, [2, 3]], "different lengths"),
        ([[1, 2], [3, None]], "null"),
        ([[1, 2], [3, "NA"]], "text"),
        ([[1, 2], [3, -4]], "y[2,2]"),
        ([1, 2, 3, 4], "size"),
    ],
)
def test_bad_data_is_refused_by_name(daemon, y, words):
    problem = daemon.refusal(job("sample", stan("data {\n  matrix<lower=0>[2, 2] y; }", y=y)))
    assert (problem["pointer"], problem["line"]) == ("/target/data/y", 2)
    assert words in problem["detail"]


@pytest.mark.parametrize(
    "target, pointer, place",
    [
        (stan("parameters { real x; }\nmodel { x ~ nromal(0, 1); }"), "/target/program", (2, 13)),
        ({**stan(""), "data": '{"a": 1,\n"b": ?}'}, "/target/data", (2, 6)),
        (density("-x^2 + y"), "/target/log_density", (1, 8)),
        (energy("x +"), "/target/energy", (1, 4)),
    ],
)
def test_a_fault_in_a_text_has_its_line_and_column(daemon, target, pointer, place):
    problem = daemon.refusal(job("sample", target))
    assert (problem["pointer"], (problem["line"], problem["column"])) == (pointer, place)


GAMMA = density("log(x - 1) - x + sum(p)", x={"lower": 0}, p={**UNIT, "size": 2})


@pytest.mark.parametrize(
    "target, options, pointer, words",
    [
        ({**density("x"), "energy": "x"}, {}, "/target/energy", "either"),
        ({"kind": "expression"}, {}, "/target", "either"),
        (density("k", k={"type": "int", "lower": 0}), {}, "/target/variables/k", "upper"),
        (density("x", x={"lower": 1, "upper": 1}), {}, "/target/variables/x", "below"),
        (density("x", x={"lowr": 1}), {}, "/target/variables/x/lowr", "lower"),
        (density("k", k=integer(0, 3)), {"kernel": "nuts"}, "/kernel", "gibbs"),
        (GAMMA, {"init": {"X": 2}}, "/init/X", "did you mean x"),
        (GAMMA, {"init": {"p": [0.5]}}, "/init/p", "list of 2"),
        (GAMMA, {"init": {"x": -1}}, "/init", "x"),
        (GAMMA, {"init": {"x": 0.5, "p": [0.5, 0.5]}}, "/init", "not finite"),
        (GAMMA, {"init": [{"x": 2}, 3], "chains": 2}, "/init/1", "object"),
        (GAMMA, {"observables": {"y": "x + z"}}, "/observables/y", "z"),
        (RING, {"observables": {"y": "s[5]"}}, "/observables/y", "5"),
        (RING, {"observables": {"=1+1": "energy"}}, "/observables", "name"),
    ],
)
def test_refusals(daemon, target, options, pointer, words):
    problem = daemon.refusal(job("sample", target, **options))
    assert problem["pointer"] == pointer and words in problem["detail"]


def test_each_chain_starts_where_it_is_told(daemon):
    target = density("-square(abs(x) - 50) - square(y)", x={}, y={})
    starts = [{"x": -50}, {"x": 50, "y": 0}, {"x": -50}]
    ended = daemon.run(job("sample", target, init=starts, chains=3, method="plain", draws=5))
    draws = daemon.get(f"/v1/jobs/{ended['id']}/draws").json["draws"]["x"]
    assert [chain[-1] > 0 for chain in draws] == [False, True, False]


def test_no_start_is_a_failure_that_names_the_cause(daemon):
    program = 'parameters { real x; }\nmodel { if (x < 1e9) reject("too small"); }'
    error = daemon.run(job("minimize", stan(program)))["error"]
    assert (error["code"], error["line"]) == ("no_start", 2) and "too small" in error["detail"]


RING_BOND = 2.145374 / 4


@pytest.mark.parametrize(
    "target, expression, mean",
    [
        (RING, "s[1] * s[2]", RING_BOND),
        (RING, "-energy / 4", RING_BOND),
        ({"kind": "finite", "energies": [0, 0, -2 * math.log(2)]}, "state == 2", 0.5),
        ({"kind": "exclusion", "particles": 2, "sites": 4}, "position[2] - position[1]", 10 / 6),
        ({"kind": "tours", "matrix": [[0] * 4] * 4}, "tour[2] == 3", 1 / 3),
        (energy("x^2 / 2"), "2 * energy", 2),
    ],
)
def test_observables_on_every_kind_of_target(daemon, target, expression, mean):
    observables = {"first": expression, "second": "first + 1"}
    result = daemon.solve(job("sample", target, temperature=2, observables=observables))
    assert_mean(result, "first", mean)
    assert_mean(result, "second", mean + 1)


def test_a_users_name_wins_over_ours(daemon):
    ring = daemon.solve(job("sample", RING, temperature=2, observables={"energy": "energy / 4"}))
    assert_mean(ring, "energy", -RING_BOND)
    model = daemon.solve(job("sample", density("-square(energy - 7)", energy={})))
    assert list(model["summary"]) == ["energy"]
    assert_mean(model, "energy", 7)


def test_an_expression_may_have_tens_of_thousands_of_names(daemon):
    count = 30000
    groups = ("+".join(f"w{i}*x{i}" for i in range(k, k + 100)) for k in range(0, count, 100))
    target = {
        "kind": "expression",
        "variables": {f"x{i}": {"type": "binary"} for i in range(count)},
        "data": {f"w{i}": i % 7 - 3.5 for i in range(count)},
        "energy": "+".join(f"({group})" for group in groups),
    }
    best = {f"x{i}": int(i % 7 < 4) for i in range(count)}
    result = daemon.solve(job("minimize", target, init=best, max_iterations=1))
    assert result["state"] == best
    assert result["energy"] == sum(min(w, 0) for w in target["data"].values())
