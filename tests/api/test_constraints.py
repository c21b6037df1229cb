"""Expressions over binary, integer and permutation variables, held to enumeration."""

import itertools
import math
import re

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from discrete_models import (
    FAMILIES,
    MAKESPAN,
    Model,
    binary,
    deadlines,
    fair_shares,
    flow_shop,
    integer,
    logic,
    makespan,
    matching,
    mixed,
    permutation,
    untraceable,
)
from laws import assert_within_error, boltzmann, without_timing

ORDERS_OF_8 = np.array(list(itertools.permutations(range(8))))


def assert_is_evaluated_rightly(model, solution):
    state = {name: np.array(value) for name, value in solution["state"].items()}
    assert model.holds(**state)
    assert solution["energy"] == pytest.approx(model.energy(**state))
    sign = -1 if "maximize" in model.fields else 1
    assert solution["objective"] == sign * solution["energy"]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_minimum_is_that_of_a_full_listing(daemon, family):
    for seed in range(2):
        model = family(np.random.default_rng(seed))
        least = model.feasible()[1].min()
        tempering = {"method": "parallel_tempering", "max_iterations": 30000, "max_solutions": 3}
        for options in ({"max_iterations": 100000, "stop_at": least + 1e-9}, tempering):
            result = daemon.solve(model.job(**options))
            assert result["energy"] == pytest.approx(least), options
            for solution in result["solutions"]:
                assert_is_evaluated_rightly(model, solution)
            if result["bound"] is not None:
                assert result["bound"] * (-1 if "maximize" in model.fields else 1) <= least + 1e-9


@pytest.mark.parametrize("family", [logic, matching, flow_shop, deadlines, mixed, untraceable])
def test_sample_and_normalize_agree_with_a_full_listing(daemon, family):
    model = family(np.random.default_rng(7))
    states, energies = model.feasible()
    log_z, chances = boltzmann(energies, 1.5)
    name = next(iter(model.variables))
    firsts = np.array([state[name].flat[0] for state in states])
    element = f"{name}[{','.join('1' * states[0][name].ndim)}]"
    observables = {"both": f"energy * {element}"}
    result = daemon.solve(model.job("sample", temperature=1.5, observables=observables))
    assert result["converged"], result["warnings"]
    for quantity, values in {
        "energy": energies,
        element: firsts,
        "both": energies * firsts,
    }.items():
        row = result["summary"][quantity]
        assert_within_error(row["mean"], row["mcse_mean"], chances @ values)
    result = daemon.solve(model.job("normalize", temperature=1.5, max_standard_error=0.03))
    assert result["converged"], result["warnings"]
    assert_within_error(result["log_z"], result["log_z_se"], log_z)


LOOP = """real layout(array[] int p, matrix a, matrix b) {
  matrix[8, 8] turned = b';
  real total = 0;
  for (i in 1:8) for (j in 1:8)
    total += i < j ? a[i, j] * b[p[i], p[j]] : a[i, j] * turned[p[j], p[i]];
  return total;
}
real on_a_line(array[] int p, matrix a) {
  real total = 0;
  for (i in 1:8) for (j in 1:8) total += a[i, j] * abs(p[i] - p[j]);
  return total;
}"""


@pytest.mark.parametrize("symmetric", ["", "a", "b"])
@pytest.mark.parametrize("form", ["sum(a .* b[p, p])", "layout(p, a, b)", "on_a_line(p, a)"])
def test_a_quadratic_assignment_is_recognised_and_solved(daemon, form, symmetric):
    r = np.random.default_rng(len(form))
    data = {"a": r.normal(size=(8, 8)), "b": r.normal(size=(8, 8)), "c": r.normal(size=8)}
    if symmetric:
        data[symmetric] += data[symmetric].T
    b = abs(np.subtract.outer(range(8), range(8))) if "line" in form else data["b"]
    costs = (data["a"] * b[ORDERS_OF_8[:, :, None], ORDERS_OF_8[:, None, :]]).sum(axis=(1, 2))
    costs += 2 + (ORDERS_OF_8 + 1) ** 2 @ data["c"] / 9
    fields = {"functions": LOOP, "energy": f"2 + {form} + dot_product(c, square(p)) / 9"}
    job = daemon.run(Model({"p": permutation(8)}, fields, None, data=data).job())
    assert job["progress"]["phase"] in ("tabu search", "annealing")
    result = job["result"]
    assert result["energy"] == pytest.approx(costs.min()) and result["runs_at_best"] == 3
    assert result["state"]["p"] == (ORDERS_OF_8[costs.argmin()] + 1).tolist()


@pytest.mark.parametrize("form", ["symmetric", "asymmetric", "one term off"])
def test_a_quadratic_assignment_in_binaries_is_solved(daemon, form):
    r = np.random.default_rng(8)
    a, b, c = r.integers(0, 9, (3, 8, 8))
    q = np.kron(a, b if form == "asymmetric" else b + b.T) + np.diag(c.ravel())
    q[1, 10] += form == "one term off"
    cells = ORDERS_OF_8 + 8 * np.arange(8)
    least = int(q[cells[:, :, None], cells[:, None, :]].sum(axis=(1, 2)).min())
    rules = {"rows": "x * rep_vector(1, 8) == 1", "columns": "rep_row_vector(1, 8) * x == 1"}
    fields = {"energy": "quad_form(q, to_vector(x'))", "constraints": rules}
    model = Model({"x": binary([8, 8])}, fields, None, data={"q": q})
    result = daemon.solve(model.job(stop_at=least + 1e-9, max_iterations=10**7))
    assert result["energy"] == least and result["stop_reason"] == "stop_at"
    assert (result["bound"] is None) == (form == "symmetric"), "which search it got"


def test_a_one_hot_qubo_reaches_a_planted_assignment(daemon):
    """The optimum is planted as for the QAPLIB file below."""
    r, n, penalty = np.random.default_rng(9), 16, 10**5
    a, order = np.triu(r.integers(0, 50, (n, n)), 1), r.permutation(n)
    a += a.T
    b = (49 - a - 49 * np.eye(n))[np.ix_(order, order)]
    lines = np.kron(np.eye(n), np.ones((n, n))) + np.kron(np.ones((n, n)), np.eye(n))
    matrix = np.kron(a, b) + penalty * (lines - 4 * np.eye(n * n))
    target = {"kind": "qubo", "matrix": matrix.tolist(), "offset": 2 * n * penalty}
    least = int((a * (49 - a)).sum())
    options = {"seed": 1, "threads": 1, "stop_at": least, "max_iterations": 10**6}
    assert daemon.solve({"type": "minimize", "target": target, **options})["energy"] == least


def qaplib_text(a, b):
    return f"{len(a)}\n\n" + "\n".join(" ".join(map(str, row)) for row in [*a, *b]) + "\n"


def test_a_qaplib_file_reaches_a_planted_optimum(daemon):
    """The sum of a * b is least, by Cauchy and Schwarz, where b is a constant minus a."""
    r = np.random.default_rng(1)
    a, order = r.integers(0, 100, (21, 21)), r.permutation(21)
    text, least = qaplib_text(a, (99 - a)[np.ix_(order, order)]), int((a * (99 - a)).sum())
    options = {"format": "qaplib", "seed": 1, "threads": 2, "stop_at": least}
    result = daemon.solve(text.encode(), **options)
    assert result["objective"] == least and result["stop_reason"] == "stop_at"
    assert result["state"] == {"p": (np.argsort(order) + 1).tolist()}
    assert without_timing(daemon.solve(text.encode(), **options)) == without_timing(result)

    request = {"type": "minimize", "target": {"kind": "qaplib", "text": text}}
    started = daemon.solve({**request, "init": result["state"], "max_iterations": 1})
    assert started["energy"] == least and started["iterations"] == 1


def test_a_linear_assignment_matches_scipy(daemon):
    cost = np.random.default_rng(2).integers(0, 1000, (25, 25))
    least = int(cost[linear_sum_assignment(cost)].sum())
    model = Model(
        {"p": permutation(25)}, {"energy": "trace(cost[:, p])"}, None, data={"cost": cost}
    )
    assert daemon.solve(model.job(stop_at=least, max_iterations=10**8))["energy"] == least


PICK = """vector pick(matrix m, array[] int p) {
  vector[size(p)] v;
  for (i in 1:size(p)) v[i] = m[i, p[i]];
  return v;
}"""


def with_forbidden_places(cost, allowed, energy="sum(pick(cost, p))"):
    fields = {"functions": PICK, "energy": energy}
    fields["constraints"] = {"allowed": "pick(ok, p) >= 1"}
    data = {"cost": cost, "ok": allowed.astype(int)}
    return Model({"p": permutation(len(cost))}, fields, None, data=data)


def test_an_assignment_with_forbidden_places_matches_scipy(daemon):
    r = np.random.default_rng(0)
    cost, allowed = r.integers(-50, 50, (60, 60)), r.random((60, 60)) < 0.25
    allowed[range(60), r.permutation(60)] = True
    least = int(cost[linear_sum_assignment(np.where(allowed, cost, 10**6))].sum())
    model = with_forbidden_places(cost, allowed)
    result = daemon.solve(model.job())
    assert result["energy"] == result["bound"] == least and result["stop_reason"] == "optimal"
    first = daemon.solve(model.job(stop_at=1e12))
    assert allowed[range(60), np.array(first["state"]["p"]) - 1].all()


def test_a_layout_keeps_out_of_forbidden_places(daemon):
    r = np.random.default_rng(4)
    a, b, allowed = r.normal(size=(8, 8)), r.normal(size=(8, 8)), r.random((8, 8)) < 0.5
    orders = ORDERS_OF_8[allowed[range(8), ORDERS_OF_8].all(axis=1)]
    costs = (a * b[orders[:, :, None], orders[:, None, :]]).sum(axis=(1, 2))
    model = with_forbidden_places(a, allowed)
    model.fields["energy"], model.data["b"] = "sum(cost .* b[p, p])", b
    assert daemon.solve(model.job())["energy"] == pytest.approx(costs.min())


def test_a_huge_constant_does_not_hide_forbidden_places(daemon):
    allowed = np.roll(np.eye(12, dtype=bool), 5, axis=1)
    model = with_forbidden_places(np.eye(12), allowed, "1e20 + sum(pick(cost, p))")
    assert daemon.solve(model.job())["state"]["p"] == (allowed.argmax(axis=1) + 1).tolist()


def test_forbidden_places_that_leave_no_permutation_are_named(daemon):
    allowed = np.ones((8, 8), bool)
    allowed[:2, 1:] = False
    job = daemon.run(with_forbidden_places(np.eye(8), allowed).job())
    assert job["error"]["code"] == "no_feasible_state_found" and "allowed[" in str(job["error"])


LOOKUP = "real look(vector d, int i) { int k = 0; while (k < i) k += 1; return d[k]; }"
FROM_0 = {"x": {"type": "int", "lower": 0, "upper": 2}}
PAIR = {"x": {"type": "int", "lower": 1, "upper": 3}, "y": {"type": "binary"}}


@pytest.mark.parametrize(
    "variables, fields, words",
    [
        (FROM_0, {"energy": "x", "constraints": {"c": "d[x] <= 5"}}, "/c, line 1, column 3"),
        (PAIR, {"energy": "d[x - y]", "constraints": {"c": "x <= 3"}}, "index 0 is out of range"),
        ({"p": permutation(40)}, {"energy": "d[min(p[7], 3) + (p[7] == 40)]"}, "index 4 is"),
        (FROM_0, {"energy": "look(d, x)", "functions": LOOKUP}, "/functions, line 1"),
        (FROM_0, {"energy": "x > 0 ? d[x] : 9", "constraints": {"c": "x <= 2"}}, None),
        ({"p": permutation(4)}, {"energy": "d[abs(p[1] - p[2])]"}, None),
    ],
)
def test_an_index_that_can_leave_its_range_is_reported(daemon, variables, fields, words):
    model = Model(variables, fields, None, data={"d": [3.5, 2, 1]})
    warnings = daemon.solve(model.job(max_iterations=1000)).get("warnings", [])
    told = [w["message"] for w in warnings if w["code"] == "index_out_of_range"]
    assert [words in message for message in told] == [True] if words else not told


def test_a_flow_shop_of_two_machines_matches_johnsons_rule(daemon):
    time = np.random.default_rng(3).integers(1, 100, (30, 2))
    keys = [(a > b, a if a <= b else -b) for a, b in time]
    least = makespan(sorted(range(1, 31), key=lambda job: keys[job - 1]), time)
    fields = {"functions": MAKESPAN, "energy": "makespan(p, time)"}
    model = Model({"p": permutation(30)}, fields, None, data={"time": time})
    assert daemon.solve(model.job(stop_at=least, max_iterations=10**6))["energy"] == least


def test_a_maximum_has_a_bound_and_takes_init_and_max_solutions(daemon):
    model = fair_shares(np.random.default_rng(5))
    states, energies = model.feasible()
    result = daemon.solve(model.job(init={"x": states[-1]["x"].tolist()}))
    assert result["bound"] == result["objective"] == -energies.min()
    result = daemon.solve(model.job(max_solutions=5))
    assert [s["energy"] for s in result["solutions"]] == sorted(energies)[:5]


def test_the_fewest_colours_are_found_from_a_loose_bound(daemon):
    """Vertex v can have colour v % 4, and the first four are a clique."""
    r = np.random.default_rng(6)
    pairs = [(u, v) for v in range(80) for u in range(v) if (u - v) % 4]
    ends = 1 + np.array([(u, v) for u, v in pairs if v < 4 or r.random() < 0.1])
    fields = {"energy": "max(c)", "constraints": {"differ": "abs(c[a] - c[b]) >= 1"}}
    model = Model({"c": integer(80, 1, 20)}, fields, None, data={"a": ends[:, 0], "b": ends[:, 1]})
    assert daemon.solve(model.job(stop_at=4, max_iterations=10**6))["objective"] == 4


def test_a_model_with_a_hundred_thousand_variables_is_built(daemon):
    value = np.random.default_rng(4).integers(1, 100, (50000, 2))
    fields = {"maximize": "sum(value .* x)", "constraints": {"one": "x * [1, 1]' <= 1"}}
    model = Model({"x": binary([50000, 2])}, fields, None, data={"value": value})
    assert daemon.post("/v1/jobs", model.job(), dry_run="true").expect(200)


@pytest.mark.parametrize("variable", [integer(9, 1, 9), permutation(9)])
def test_an_infeasible_model_fails_and_names_what_is_broken(daemon, variable):
    rules = {"easy": "x[9] <= 8", "hard": "x[1:2] <= [0, 9]"}
    job = daemon.run(Model({"x": variable}, {"constraints": rules}, None).job(max_iterations=20000))
    assert (job["status"], job["error"]["code"]) == ("failed", "no_feasible_state_found")
    assert "hard[1] by" in job["error"]["detail"] and "easy" not in job["error"]["detail"]
    assert job["progress"]["best"] is None


@pytest.mark.parametrize("total", ["sum(x)", "abs(sum(x))"])
def test_an_infeasible_model_is_broken_by_no_more_than_it_must_be(daemon, total):
    fields = {"energy": "sum(x)", "constraints": {"enough": f"{total} >= 41"}}
    job = daemon.run(Model({"x": binary(40)}, fields, None).job(max_iterations=20000))
    assert re.search(r"breaks enough by 1\b", job["error"]["detail"])


def test_listing_every_permutation_proves_that_none_is_feasible(daemon):
    fields = {"constraints": {"low": "p[1] + p[2] <= 2"}}
    job = daemon.run(Model({"p": permutation(5)}, fields, None).job())
    assert "no state can meet every constraint" in job["error"]["detail"]


def test_annealing_meets_thousands_of_rows_at_once(daemon):
    """Were a few rows always broken, the answer would be the empty choice."""
    count, random = 4000, np.random.default_rng(1)
    value, partner = random.integers(1, 100, count), random.permutation(count)
    members, weights = random.integers(0, count, (count, 5)), random.integers(1, 10, (count, 5))
    greedy = np.zeros(count, int)
    for j in np.argsort(-value):
        greedy[j] = 1
        greedy[j] = (weights * greedy[members]).sum(axis=1).max() <= 14
    data = {"value": value, "partner": partner + 1, "m": members.T + 1, "w": weights.T}
    load = " + ".join(f"to_vector(w[{k}]) .* x[m[{k}]]" for k in range(1, 6))
    fields = {
        "maximize": "dot_product(value, x) + dot_product(x, x[partner])",
        "constraints": {"fits": f"{load} <= 14"},
    }
    model = Model({"x": binary(count)}, fields, None, data=data)
    result = daemon.solve(model.job(max_iterations=300000))
    assert result["objective"] >= value @ greedy + greedy @ greedy[partner]
    assert result["runs"] < 10


def test_constraints_need_no_objective_and_report_their_slack(daemon):
    rules = {"falls": "p[1:11] - p[2:12] >= 1", "room": "p[1] <= 12.5", "free": "p <= top[p]"}
    model = Model(
        {"p": permutation(12)}, {"constraints": rules}, None, data={"top": [2] + ["Inf"] * 11}
    )
    result = daemon.solve(model.job())
    assert result["state"]["p"] == list(range(12, 0, -1)) and result["stop_reason"] == "optimal"
    assert (result["slack"]["falls[11]"], result["slack"]["room"]) == (0, 0.5)
    assert (result["slack"]["free[1]"], result["slack"]["free[12]"]) == (None, 1)


def test_real_variables_take_tables_functions_and_maximize(daemon):
    fields = {
        "functions": "real f(matrix m) { return -sum(square(m - 2)); }",
        "maximize": "7 + f(m)",
    }
    result = daemon.solve(Model({"m": {"size": [2, 3]}}, fields, None).job())
    assert result["objective"] == pytest.approx(7)
    assert np.array(result["state"]["m"]) == pytest.approx(np.full((2, 3), 2), abs=1e-4)


P, X = {"p": permutation(3)}, {"x": binary(3)}


@pytest.mark.parametrize(
    "variables, fields, pointer, place, words",
    [
        (X, {"constraints": {"c": "sum(x)"}}, "constraints/c", (1, 1), "must be a comparison"),
        (X, {"constraints": {"c": "x[1] != 1"}}, "constraints/c", (1, 6), "abs(a - b) >= 1"),
        (X, {"constraints": {"c": "1 <= sum(x) <= 2"}}, "constraints/c", (1, 13), "two constr"),
        (X, {"constraints": {"c": "x <= {1, 1}"}}, "constraints/c", (1, 3), "size 3, but"),
        (X, {"constraints": {"c": "sum(y) <= 1"}}, "constraints/c", (1, 5), "unknown variable"),
        (X, {"constraints": {"c": "x[4] <= 1"}}, "constraints/c", (1, 3), "out of range"),
        (X, {"constraints": {"c": 3}}, "constraints/c", None, "string"),
        (X, {"maximize": "x"}, "maximize", (1, 1), "must be int or real"),
        (X, {"minimize": "x[1]"}, "minimize", None, "as energy"),
        (X, {"maximize": "1", "energy": "1"}, "energy", None, "not both"),
        (X, {"energy": "1", "functions": "real f() {\n return y; }"}, "functions", (2, 9), "'y'"),
        (P, {"energy": "{5, 6, 7}[p[1] + 3]"}, "energy", (1, 16), "out of range"),
        ({"y": {}, **X}, {"constraints": {"c": "y <= 1"}}, "variables/y", None, "y is real"),
        ({"y": {}, **P}, {"energy": "y"}, "variables/y", None, "y is real"),
        ({"p": {"type": "permutation"}}, {"energy": "1"}, "variables/p/size", None, "needs a size"),
        ({"x": binary([2, 2, 2])}, {"energy": "1"}, "variables/x/size", None, "[rows, columns]"),
        ({"x": binary([2000, 2000])}, {"energy": "1"}, "variables/x/size", None, "at most"),
        ({"x": {**binary(2), "upper": 3}}, {"energy": "1"}, "variables/x/upper", None, "real"),
    ],
)
def test_a_bad_model_is_refused_with_its_place(daemon, variables, fields, pointer, place, words):
    problem = daemon.refusal(Model(variables, fields, None).job())
    assert problem["pointer"] == f"/target/{pointer}" and words in problem["detail"]
    assert place is None or (problem["line"], problem["column"]) == place


@pytest.mark.parametrize("start, words", [([1, 1, 2], "1 twice"), ([0, 1, 2], "from 1 to 3")])
def test_init_must_be_a_permutation(daemon, start, words):
    problem = daemon.refusal(Model(P, {"energy": "p[1]"}, None).job(init={"p": start}))
    assert problem["pointer"] == "/init/p" and words in problem["detail"]


def test_descent_ends_where_no_move_gains(daemon):
    time = np.random.default_rng(5).integers(1, 100, (12, 4))
    fields = {"functions": MAKESPAN, "energy": "makespan(p, time)"}
    model = Model({"p": permutation(12)}, fields, None, data={"time": time})
    result = daemon.solve(model.job(method="descent"))
    p, least = result["state"]["p"], math.inf
    for i, j in itertools.combinations(range(12), 2):
        part = p[i : j + 1]
        moved = [part[::-1], part[1:] + part[:1], part[-1:] + part[:-1]]
        moved.append(part[-1:] + part[1:-1] + part[:1])
        least = min(least, *(makespan(p[:i] + new + p[j + 1 :], time) for new in moved))
    assert result["energy"] == makespan(p, time) <= least


@pytest.mark.long
@pytest.mark.parametrize("method", ["auto", "anneal"])
def test_a_time_limit_interrupts_the_trials_of_a_slow_function(daemon, method):
    """Nearly every state takes all the steps that one evaluation is allowed."""
    target = {
        "kind": "expression",
        "variables": {"k": {"type": "int", "lower": 1, "upper": 2**31 - 1}},
        "functions": "int even(int k) { int n = 0; while (n < k) n += 2; return n; }",
        "constraints": {"small": "even(k) == 2"},
    }
    job = {"type": "minimize", "target": target, "method": method, "time_limit": 0.1, "seed": 1}
    assert daemon.refusal(job, dry_run=True)["pointer"] == "/time_limit"
