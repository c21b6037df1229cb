"""Generated models of any size: their files, expressions with constraints, and Stan programs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from breadth_cases import COLUMNS, FIXED, ROWS, TERMS
from breadth_cases import Array, Case, Request, Sizes, groups, lines, logistic, minimize, swept
from breadth_cases import predictions, uniform
from permutations import MAKESPAN

ROW_LENGTH = 20


def integers(top: int, *shape: int) -> Array:
    """From 1 to `top`."""
    return np.asarray(1 + top * uniform(*shape)).astype(int)


def members(rows: int, length: int, top: int) -> list[list[int]]:
    """Different numbers from 1 to `top` in each row."""
    steps = integers(top // length, rows, length).cumsum(axis=1)
    return list(((steps + integers(top, rows, 1)) % top + 1).tolist())


def cover(count: int) -> tuple[list[int], list[list[int]]]:
    """The costs of some sets, and the sets that cover each row, with `count` non-zeros."""
    sets = max(count // 5, ROW_LENGTH)
    return integers(100, sets).tolist(), members(count // ROW_LENGTH, ROW_LENGTH, sets)


def cover_lp(count: int, products: int) -> str:
    costs, rows = cover(count)
    objective = "".join(f" + {cost} x{j}\n" for j, cost in enumerate(costs, 1))
    if products:
        pairs = members(products, 2, len(costs))
        objective += " + [\n" + "".join(f" + 2 x{a} * x{b}\n" for a, b in pairs) + "] / 2\n"
    needs = "".join(f" r{i}: x{' + x'.join(map(str, row))} >= 1\n" for i, row in enumerate(rows))
    names = "".join(f" x{j + 1}\n" for j in range(len(costs)))
    return f"Minimize\n obj: {objective}Subject To\n{needs}Binaries\n{names}End\n"


def lp(count: int) -> str:
    return cover_lp(count, 0)


def lp_with_products(count: int) -> str:
    return cover_lp(count // 2, count // 2)


def mps(count: int) -> str:
    costs, rows = cover(count)
    columns = [f" x{j} obj {cost}\n" for j, cost in enumerate(costs, 1)]
    for i, row in enumerate(rows):
        for j in row:
            columns[j - 1] += f" x{j} r{i} 1\n"
    names, sides = (
        "".join(map(line.format, range(len(rows)))) for line in (" G r{}\n", " b r{} 1\n")
    )
    body = f" M 'MARKER' 'INTORG'\n{''.join(columns)} M 'MARKER' 'INTEND'\n"
    return f"NAME cover\nROWS\n N obj\n{names}COLUMNS\n{body}RHS\n{sides}ENDATA\n"


def clauses(count: int) -> list[list[int]]:
    """Of three literals, and five for each variable, so that not all can hold."""
    signs = 2 * integers(2, count // 3, 3, 1)[..., 0] - 3
    return list((signs * members(count // 3, 3, count // 15)).tolist())


def cnf(count: int) -> str:
    return f"p cnf {count // 15} {count // 3}\n" + lines(([*c, 0] for c in clauses(count)), " ")


def wcnf(count: int) -> str:
    return lines(([i % 7 or "h", *c, 0] for i, c in enumerate(clauses(count))), " ")


def qbsolv(count: int) -> str:
    weights = (uniform(count) - 0.5).round(4).tolist()
    pairs = members(count, 2, count // 5)
    couplers = {(min(pair) - 1, max(pair) - 1): w for pair, w in zip(pairs, weights)}
    head = f"p qubo 0 {count // 5} 0 {len(couplers)}\n"
    return head + lines(((*pair, weight) for pair, weight in couplers.items()), " ")


def qaplib(n: int) -> str:
    return f"{n}\n" + lines(integers(100, 2 * n, n).tolist(), " ")


def rdump(data: dict[str, Any]) -> str:
    x, y = (", ".join(map(str, np.ravel(data[name], "F").tolist())) for name in "xy")
    return f"N <- {data['N']}\nx <- structure(c({x}), .Dim = c({data['N']}, 10))\ny <- c({y})\n"


def expression(data: dict[str, Array], variables: Request, **fields: object) -> Request:
    tables = {name: table.tolist() for name, table in data.items()}
    return minimize("expression", data=tables, variables=variables, **fields)


def knapsack(n: int) -> Request:
    return expression(
        {"value": integers(100, n), "weight": integers(100, 5, n)},
        {"x": {"type": "binary", "size": n}},
        maximize="dot_product(value, x)",
        constraints={"fits": f"weight * x <= {25 * n}"},
    )


def assignment(n: int) -> Request:
    return expression(
        {"cost": integers(100, 10, n // 10), "hours": integers(9, n // 10, 10).T},
        {"x": {"type": "binary", "size": [10, n // 10]}},
        energy="sum(cost .* x)",
        constraints={
            "done": "rep_row_vector(1, 10) * x == 1",
            "in_time": f"rows_dot_product(hours, x) <= {9 + n // 20}",
        },
    )


def colouring(n: int) -> Request:
    ends = np.transpose(members(3 * n, 2, n))
    return expression(
        {"from": ends[0], "to": ends[1]},
        {"colour": {"type": "int", "lower": 1, "upper": 30, "size": n}},
        energy="max(colour)",
        constraints={"differ": "abs(colour[from] - colour[to]) >= 1"},
    )


def portfolio(n: int) -> Request:
    factors = uniform(n, 5) - 0.5
    return expression(
        {"gain": uniform(n), "covariance": (factors @ factors.T + np.eye(n)).round(4)},
        {"lots": {"type": "int", "lower": 0, "upper": 8, "size": n}},
        maximize="dot_product(gain, lots) - sqrt(lots' * covariance * lots)",
        constraints={"budget": f"sum(lots) <= {n}"},
    )


def flow_shop(n: int) -> Request:
    order = {"order": {"type": "permutation", "size": n}}
    times = {"time": integers(99, n, 10)}
    return expression(times, order, functions=MAKESPAN, energy="makespan(order, time)")


def layout(n: int) -> Request:
    flow, distance = integers(99, 2, n, n)
    room = {"room": {"type": "permutation", "size": n}}
    tables = {"flow": flow, "distance": distance}
    return expression(tables, room, energy="sum(flow .* distance[room, room])")


def evaluate(method: str, body: Callable[[int], Request]) -> Callable[[int], Request]:
    return lambda n: body(n) | {"type": "evaluate", "method": method}


def fitted(draws: int, as_csv: bool = True) -> Request:
    """Predictions for 20 rows from these many draws."""
    request = evaluate("generate_quantities", predictions)(20)
    values = uniform(draws, 10).round(6).tolist()
    if not as_csv:
        return request | {"states": [{"b": row} for row in values]}
    return request | {"states_csv": lines([[f"b.{i + 1}" for i in range(10)], *values])}


def wide_fit(n: int) -> Request:
    """Ten draws of these many parameters."""
    request = evaluate("log_prob", groups)(n)
    names = ["mu", "tau", *(f"z.{i + 1}" for i in range(n))]
    return request | {"states_csv": lines([names, *uniform(10, n + 2).round(6).tolist()])}


def scalars(n: int) -> Request:
    """As a program writes a model: a name for each variable, datum and constraint."""
    variables = {f"x{i}": {"type": "binary"} for i in range(n)}
    data = {f"cap{i}": np.array(1) for i in range(n)}
    limits = {f"c{i}": f"x{i} + x{(i + 1) % n} <= cap{i}" for i in range(n)}
    return expression(data, variables, maximize="x0 + x1", constraints=limits)


def gradients(count: int) -> Request:
    return evaluate("log_prob", logistic)(100) | {"points": uniform(count, 10).round(6).tolist()}


def rate_model(functions: str, statement: str, body: str = "") -> Callable[[int], Request]:
    """A rate k, and N measurements y at times t."""
    program = f"""functions {{ {functions} }}
data {{ int N; array[N] real t, y; }}
parameters {{ real<lower=0> k; }}
model {{ k ~ lognormal(0, 1); {statement} }} {body}"""

    def request(n: int) -> Request:
        times = np.linspace(0.1, 2, n)
        data = {"N": n, "t": times.tolist(), "y": (np.exp(-times) + uniform(n) / 9).tolist()}
        return {"type": "sample", "target": {"kind": "stan", "program": program, "data": data}}

    return request


EACH_ROW = "for (i in 1:N) y[i] ~ normal({}, 0.1);"
PROGRAMS = {
    "a formula": rate_model("", EACH_ROW.format("exp(-k * t[i])")),
    "a tuple": rate_model(
        "tuple(real, real) fit(real k, real t) { return (exp(-k * t), 0.1); }",
        "for (i in 1:N) { tuple(real, real) p = fit(k, t[i]); y[i] ~ normal(p.1, p.2); }",
    ),
    "`reduce_sum`": rate_model(
        "real part(array[] real y, int a, int b, real k, array[] real t) {"
        " return normal_lpdf(y | exp(-k * to_vector(t[a:b])), 0.1); }",
        "target += reduce_sum(part, y, 1, k, t);",
    ),
    "`print`": rate_model(
        "", EACH_ROW.format("exp(-k * t[i])"), 'generated quantities { print("k = ", k); }'
    ),
    "an ODE": rate_model(
        "vector slope(real t, vector c, real k) { return -k * c; }",
        "y ~ normal(ode_rk45(slope, [1]', 0, t, k)[:, 1], 0.1);",
    ),
    "roots": rate_model(
        "vector excess(vector c, real r) { return c + r * c .* c .* c - 1; }",
        EACH_ROW.format("solve_newton(excess, [0.5]', k * t[i])[1]"),
    ),
}

ITEMS: Sizes = (20, 10_000, 100_000)
SQUARES: Sizes = (10, 100, 316)
DRAWS: Sizes = (100, 4000, 40_000)


def file_case(name: str, unit: str, sizes: Sizes, body: Callable[[int], str], kind: str) -> Case:
    return Case(name, unit, sizes, body, {"format": kind})


INPUTS = (
    file_case("LP", "terms", TERMS, lp, "lp"),
    file_case("LP with products", "terms", TERMS, lp_with_products, "lp"),
    file_case("MPS", "terms", TERMS, mps, "mps"),
    file_case("CNF", "literals", TERMS, cnf, "cnf"),
    file_case("WCNF", "literals", TERMS, wcnf, "wcnf"),
    file_case("qbsolv", "terms", TERMS, qbsolv, "qubo"),
    file_case("QAPLIB", "items", (12, 300, 949), qaplib, "qaplib"),
    Case("expression, a knapsack", "variables", ITEMS, knapsack),
    Case("expression, an assignment", "variables", ITEMS, assignment),
    Case("expression, a colouring", "variables", ITEMS, colouring),
    Case("expression, a portfolio", "variables", SQUARES, portfolio),
    Case("expression, a flow shop", "jobs", (10, 50, 500), flow_shop),
    Case("expression, a layout", "items", SQUARES, layout),
    Case("expression, all by name", "variables", (20, 300, 3000), scalars),
    Case("Stan data as Rdump", "rows", ROWS, lambda n: logistic(n, write=rdump)),
    Case("states as CmdStan's CSV", "draws", DRAWS, fitted),
    Case("wide states as CmdStan's CSV", "parameters", (10, 5000, 50_000), wide_fit),
    Case("states as JSON", "draws", DRAWS, lambda n: fitted(n, as_csv=False)),
)

OUTPUTS = (
    Case("variables and slacks", "terms", TERMS, lp, {"format": "lp", "stop_at": 1e9}),
    Case("summary with LOO", "rows", COLUMNS, predictions, FIXED),
    Case("gradients", "points", DRAWS, gradients),
)


def as_text(kind: str, text: Callable[[int], str]) -> Callable[[int], Request]:
    return lambda n: minimize(kind, text=text(n))


VARIABLES: Sizes = (20, 1000, 10_000)
NON_ZEROS: Sizes = (100, 10_000, 100_000)
FEW: Sizes = (10, 30, 300)

JOB_GROUPS = (
    [
        Case(f"`minimize` {name}", "terms", NON_ZEROS, swept(as_text(kind, text), 2))
        for name, kind, text in (
            ("a cover", "lp", lp),
            ("a quadratic cover", "lp", lp_with_products),
            ("CNF", "cnf", cnf),
            ("WCNF", "wcnf", wcnf),
        )
    ],
    [
        Case(f"`minimize` {name}", "variables", VARIABLES, swept(body, sweeps))
        for name, body, sweeps in (
            ("a knapsack", knapsack, 10),
            ("an assignment", assignment, 10),
            ("a colouring", colouring, 50),
        )
    ],
    [
        Case(f"`minimize` {name}", "items", FEW, body, {"max_iterations": 1e5})
        for name, body in (
            ("QAPLIB", as_text("qaplib", qaplib)),
            ("a layout", layout),
            ("a flow shop", flow_shop),
            ("a portfolio", portfolio),
        )
    ],
    [
        Case(f"`sample` {name}", "items", FEW, body, FIXED | {"type": "sample", "temperature": 100})
        for name, body in (("a knapsack", knapsack), ("a colouring", colouring))
    ],
    [
        Case(f"`sample` with {name}", "rows", (5, 30, 300), body, FIXED)
        for name, body in PROGRAMS.items()
    ],
    [
        Case(f"`evaluate`, `{method}`", "parameters", (10, 100, 1000), evaluate(method, groups))
        for method in ("optimize", "laplace", "fixed_param")
    ],
    [
        Case("`evaluate`, `log_prob`", "draws", DRAWS, gradients),
        Case("`evaluate`, `generate_quantities`", "draws", DRAWS, fitted),
    ],
)
