"""Generated jobs of any size: every kind of input, of output and of work."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from chains import grid

Request = dict[str, Any]
Array = np.ndarray[Any, Any]
Sizes = tuple[int, int, int]


@dataclass(frozen=True)
class Case:
    name: str
    unit: str  # what the sizes count
    sizes: Sizes  # small, usual and ten times that
    body: Callable[[int], Request | str | bytes]
    options: dict[str, object] = field(default_factory=dict)
    output: str = "json"


def uniform(*shape: int) -> Array:
    return np.random.default_rng(shape).random(shape)


def lines(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def places(n: int) -> list[tuple[str, float, float]]:
    degrees = (uniform(n, 2) + [52, 13]).round(6).tolist()
    return [(f"stop-{i}", lat, lon) for i, (lat, lon) in enumerate(degrees)]


def point_objects(n: int) -> Request:
    return {"type": "tsp", "points": [dict(zip(("id", "lat", "lon"), p)) for p in places(n)]}


def features(n: int) -> str:
    stops = [
        {
            "type": "Feature",
            "properties": {"name": name, "floors": 3},
            "geometry": {"type": "Point", "coordinates": [lon, lat]},
        }
        for name, lat, lon in places(n)
    ]
    return json.dumps({"type": "FeatureCollection", "features": stops})


def tsplib_points(n: int) -> str:
    rows = [(i + 1, *point) for i, point in enumerate((1e6 * uniform(n, 2)).round(1).tolist())]
    return f"DIMENSION: {n}\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{lines(rows, ' ')}EOF\n"


def roads(n: int) -> Array:
    points = 1e4 * uniform(n, 2)
    return np.asarray(np.hypot(*(points[:, None] - points).T) * (1 + uniform(n, n) / 3))


def tsplib_matrix(n: int) -> str:
    head = (
        f"TYPE: ATSP\nDIMENSION: {n}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX"
    )
    return f"{head}\nEDGE_WEIGHT_SECTION\n{lines(roads(n).astype(int).tolist(), ' ')}EOF\n"


def named_square(square: Array) -> str:
    names = [f"n{i}" for i in range(len(square))]
    return lines([["", *names], *([name, *row] for name, row in zip(names, square.tolist()))])


def stochastic(n: int) -> Array:
    weights = uniform(n, n)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True)).round(9)


def terms(count: int, label: Callable[[int], object] = int) -> list[list[object]]:
    """A random graph of mean degree 10, with no loops."""
    n = count // 5
    u, step, bias = uniform(3, count)
    heads = (n * u).astype(int)
    tails = (heads + 1 + ((n - 1) * step).astype(int)) % n
    rows = zip(heads.tolist(), tails.tolist(), (2 * bias - 1).round(4).tolist())
    return [[label(head), label(tail), weight] for head, tail, weight in rows]


def minimize(kind: str, **fields: object) -> Request:
    return {"type": "minimize", "target": {"kind": kind, **fields}}


def bqm(count: int) -> Request:
    heads, tails, biases = zip(*terms(count))
    model = {
        "variable_type": "SPIN",
        "variable_labels": [f"x{i}" for i in range(count // 5)],
        "linear_biases": uniform(count // 5).tolist(),
        "quadratic_biases": biases,
        "quadratic_head": heads,
        "quadratic_tail": tails,
    }
    return minimize("bqm", model=model)


def gset(count: int) -> str:
    edges = [(u, v, 1) for u, v, _ in terms(count, lambda i: i + 1)]
    return lines([(count // 5, count), *edges], " ")


def ring(n: int, label: Callable[[int], object] = int) -> Request:
    steps = ((-1, 0.25), (0, 0.5), (1, 0.25))
    moves = [[label(i), label((i + step) % n), p] for i in range(n) for step, p in steps]
    return {"type": "chain", "transitions": moves}


def swirl(side: int) -> Request:
    """A walk on a square that drifts round its centre, so it is not reversible."""
    return {"type": "chain", "transitions": list(grid(False, 0.2, side))}


LOGISTIC = """data { int N; matrix[N, 10] x; array[N] int y; }
parameters { vector[10] b; }
model { b ~ normal(0, 2); y ~ bernoulli_logit(x * b); }
"""
PREDICTIONS = """generated quantities {
  array[N] int y_rep = bernoulli_logit_rng(x * b);
  vector[N] log_lik;
  for (i in 1:N) log_lik[i] = bernoulli_logit_lpmf(y[i] | x[i] * b);
}"""
GROUPS = """data { int N; vector[N] y; }
parameters { real mu; real<lower=0> tau; vector[N] z; }
model { mu ~ normal(0, 5); tau ~ normal(0, 1); z ~ std_normal(); y ~ normal(mu + tau * z, 1); }
"""


def logistic(n: int, program: str = LOGISTIC, write: Callable[[Any], object] = dict) -> Request:
    x = uniform(n, 10) - 0.5
    y = uniform(n) < 1 / (1 + np.exp(-x.sum(axis=1)))
    data = {"N": n, "x": x.tolist(), "y": y.astype(int).tolist()}
    return {"type": "sample", "target": {"kind": "stan", "program": program, "data": write(data)}}


def predictions(n: int) -> Request:
    return logistic(n, LOGISTIC + PREDICTIONS)


def groups(n: int) -> Request:
    data = {"N": n, "y": (4 * uniform(n)).tolist()}
    return {"type": "sample", "target": {"kind": "stan", "program": GROUPS, "data": data}}


def lattice(n: int) -> Request:
    target = {"kind": "lattice", "size": [math.isqrt(n)] * 2}
    return {"type": "sample", "target": target, "temperature": 3}


def finite(n: int) -> Request:
    return {"type": "sample", "target": {"kind": "finite", "weights": (1 + uniform(n)).tolist()}}


def cities(n: int) -> Request:
    return {"type": "tsp", "points": (1e4 * uniform(n, 2)).tolist()}


def road_matrix(n: int) -> Request:
    return {"type": "tsp", "matrix": roads(n).round(1).tolist()}


def dense_chain(n: int) -> Request:
    return {"type": "chain", "matrix": stochastic(n).tolist()}


def glass(n: int) -> Request:
    return minimize("ising", quadratic=terms(5 * n))


STOPS: Sizes = (100, 20_000, 200_000)
SIDES: Sizes = (20, 400, 1265)
TERMS: Sizes = (100, 50_000, 500_000)
ROWS: Sizes = (100, 10_000, 100_000)
CSV: dict[str, object] = {"format": "csv"}

INPUTS = (
    Case("points as pairs", "stops", STOPS, cities),
    Case("points with ids", "stops", STOPS, point_objects),
    Case("CSV of stops", "stops", STOPS, lambda n: "id,lat,lon\n" + lines(places(n)), CSV),
    Case("GeoJSON", "stops", STOPS, features, {"format": "geojson"}),
    Case("TSPLIB points", "stops", STOPS, tsplib_points, {"format": "tsplib"}),
    Case("road matrix", "stops", SIDES, road_matrix),
    Case("CSV matrix", "stops", SIDES, lambda n: named_square(roads(n).round(1)), CSV),
    Case("CSV of whole numbers", "stops", SIDES, lambda n: named_square(roads(n).astype(int)), CSV),
    Case("TSPLIB matrix", "stops", SIDES, tsplib_matrix, {"format": "tsplib"}),
    Case("Ising terms", "terms", TERMS, lambda n: glass(n // 5)),
    Case(
        "QUBO with names",
        "terms",
        TERMS,
        lambda n: minimize("qubo", quadratic=terms(n, "x{}".format)),
    ),
    Case(
        "QUBO matrix",
        "spins",
        SIDES,
        lambda n: minimize("qubo", matrix=(uniform(n, n) - 0.5).round(4).tolist()),
    ),
    Case("bqm", "terms", TERMS, bqm),
    Case("Gset", "terms", TERMS, gset, {"format": "gset"}),
    Case("finite weights", "states", TERMS, finite),
    Case("Stan data", "rows", ROWS, logistic),
    Case("Stan data as text", "rows", ROWS, lambda n: logistic(n, write=json.dumps)),
    Case("chain matrix", "states", SIDES, dense_chain),
    Case(
        "chain CSV", "states", SIDES, lambda n: named_square(stochastic(n)), CSV | {"type": "chain"}
    ),
    Case("transitions with names", "states", STOPS, lambda n: ring(n, "s{}".format)),
)

FIRST_TOUR: dict[str, object] = {"max_iterations": 1, "compute_bound": "false"}
FIXED: dict[str, object] = {"warmup": 100, "draws": 250, "method": "plain"}
COLUMNS: Sizes = (10, 200, 2000)
ONLY_LAW = "conductance,mixing_time,eigenvalues,cover_time"

OUTPUTS = (
    *(
        Case(f"route as {name}", "stops", STOPS, point_objects, FIRST_TOUR, name.lower())
        for name in ("JSON", "CSV", "GeoJSON", "SVG", "TSPLIB")
    ),
    Case("spins with labels", "terms", TERMS, bqm, {"max_iterations": 1e6}),
    Case("summary", "parameters", COLUMNS, groups, FIXED | {"kernel": "nuts"}),
    Case("draws as JSON", "parameters", COLUMNS, groups, FIXED, "draws"),
    Case("draws as CSV", "parameters", COLUMNS, groups, FIXED, "draws_csv"),
    Case(
        "draws of spins",
        "spins",
        (16, 400, 4096),
        lattice,
        FIXED | {"save_states": "true"},
        "draws",
    ),
    Case(
        "hitting times",
        "states",
        (10, 200, 632),
        dense_chain,
        {"include": "hitting_times", "exclude": ONLY_LAW},
    ),
)


def variants(
    name: str,
    unit: str,
    sizes: Sizes,
    body: Callable[[int], Request],
    key: str,
    values: str,
    **options: object,
) -> list[Case]:
    return [
        Case(f"{name}, `{value}`", unit, sizes, body, {key: value, **options})
        for value in values.split()
    ]


def swept(body: Callable[[int], Request], sweeps: int) -> Callable[[int], Request]:
    return lambda n: body(n) | {"max_iterations": sweeps * n}


def bowl(n: int) -> Request:
    variables = {"x": {"size": n, "lower": -5, "upper": 5}}
    return minimize("expression", variables=variables, energy="dot_self(x) - sum(cos(3 * x))")


def exclusion(n: int) -> Request:
    return {"type": "sample", "target": {"kind": "exclusion", "particles": n, "sites": 3 * n}}


def tours(n: int) -> Request:
    target = {"kind": "tours", "points": cities(n)["points"]}
    return {"type": "sample", "target": target, "temperature": 500}


def integral(name: str, **fields: object) -> Case:
    request = {"type": "integrate", "integrand": "exp(x)", "variables": {"x": "uniform(0, 1)"}}
    sizes = (1000, 10**6, 10**7)
    return Case(f"`integrate`, {name}", "draws", sizes, lambda n: request | fields | {"draws": n})


LAW: dict[str, object] = {"exclude": f"{ONLY_LAW},critical_depth"}


def quantities(name: str, sizes: Sizes, body: Callable[[int], Request]) -> list[Case]:
    def observed(n: int) -> Request:
        request = body(n)
        count = len(request.get("matrix", [])) or 1 + request["transitions"][-1][0]
        return request | {"observable": uniform(count).tolist()}

    walk = LAW | {"initial": 0, "steps": 10, "include": "return_time,taboo"}
    return [
        Case(f"`chain`, {name}, the law", "states", sizes, body, LAW),
        Case(f"`chain`, {name}, defaults", "states", sizes, body),
        Case(f"`chain`, {name}, a variance", "states", sizes, observed, LAW),
        Case(f"`chain`, {name}, returns and taboos", "states", sizes, body, walk),
    ]


def stages(n: int) -> Request:
    """Every state is a class of its own, and ten of them absorb."""
    ends = (np.arange(n)[:, None] + 1 + 50 * uniform(n, 2)).astype(int).clip(max=n + 9).tolist()
    moves = [[i, end, 0.5] for i in range(n) for end in ends[i]]
    return {"type": "chain", "transitions": moves + [[i, i, 1] for i in range(n, n + 10)]}


def spin_chain(n: int) -> Request:
    spins = n.bit_length() - 1
    bonds = [[i, (i + 1) % spins, w - 0.5] for i, w in enumerate(uniform(spins).tolist())]
    return {"type": "chain", "target": {"kind": "ising", "quadratic": bonds}}


def annealed(n: int) -> Request:
    schedule = {"kind": "list", "temperatures": [4, 2, 1, 0.5], "moves_per_step": 50}
    return spin_chain(n) | {"initial": 0, "schedule": schedule}


TEXTBOOK = "anneal parallel_tempering descent"
LADDERS = "simulated_tempering parallel_tempering multicanonical"
EVIDENCE = "thermodynamic_integration annealed_importance"
SINGLE_SITE = "metropolis barker hastings gibbs lifted independent"
SPINS: Sizes = (16, 400, 4096)
VARIABLES: Sizes = (2, 20, 200)
LONG = FIXED | {"draws": 20_000}
BETA = {"density": "6 * x * (1 - x)", "proposal": "uniform(0, 1)", "bound": 1.5}
DISC = {"density": "x^2 + y^2 < 1", "proposal": "uniform(-1, 1)", "bound": 4}
SQUARE = {"x": "uniform(0, 1)", "y": "uniform(0, 1)"}
LARGE_CHAINS: Sizes = (10, 10_000, 100_000)

# Each group shares a problem, and its first row is the one that the others are held to.
JOB_GROUPS = (
    variants("`tsp`", "stops", (20, 1000, 10_000), swept(cities, 2), "method", "auto")
    + variants("`tsp` on roads", "stops", (20, 100, 316), swept(road_matrix, 20), "method", "auto"),
    variants("`tsp`", "stops", (20, 1000, 10_000), swept(cities, 200), "method", TEXTBOOK),
    variants(
        "`minimize` spins",
        "spins",
        (30, 1000, 10_000),
        swept(glass, 2000),
        "method",
        f"auto {TEXTBOOK}",
    ),
    variants(
        "`minimize` a model",
        "variables",
        VARIABLES,
        swept(bowl, 2000),
        "method",
        f"auto {TEXTBOOK}",
    ),
    variants("`sample` spins", "spins", SPINS, lattice, "kernel", f"{SINGLE_SITE} cluster", **FIXED)
    + variants("`sample` spins", "spins", SPINS, swept(lattice, 5000), "method", LADDERS)
    + variants(
        "`normalize` spins",
        "spins",
        SPINS,
        swept(lattice, 5000),
        "method",
        f"{EVIDENCE} multicanonical",
        type="normalize",
    ),
    variants(
        "`sample` finite", "states", (10, 1000, 10_000), finite, "kernel", SINGLE_SITE, **LONG
    ),
    variants(
        "`sample` exclusion",
        "particles",
        (5, 300, 3000),
        exclusion,
        "kernel",
        "metropolis lifted",
        **FIXED,
    )
    + variants("`sample` tours", "stops", (8, 200, 2000), tours, "kernel", "metropolis", **FIXED),
    variants(
        "`sample` a model",
        "parameters",
        VARIABLES,
        groups,
        "kernel",
        "nuts metropolis barker gibbs independent",
        **FIXED,
    )
    + variants(
        "`sample` a model",
        "parameters",
        VARIABLES,
        swept(groups, 200),
        "method",
        "simulated_tempering parallel_tempering",
    )
    + variants(
        "`normalize` a model",
        "parameters",
        VARIABLES,
        swept(groups, 200),
        "method",
        EVIDENCE,
        type="normalize",
    ),
    [
        Case("`sample` a regression", "rows", (20, 300, 3000), logistic, FIXED),
        Case("the same with predictions", "rows", (20, 300, 3000), predictions, FIXED),
    ],
    [
        integral("plain"),
        integral("`antithetic`", antithetic=True),
        integral("`control`", control={"expression": "x", "mean": 0.5}),
        integral("`strata`", strata={"variable": "x", "count": 100, "allocation": "neyman"}),
        integral("`conditional`", conditional="exp(x)"),
        integral("`importance`", importance={"x": "beta(1.2, 1)"}),
        integral("learned importance", importance="auto"),
        integral("rejection", variables={"x": BETA}),
        integral("rejection of a vector", variables={"x, y": DISC}),
        integral(
            "a grid of strata",
            variables=SQUARE,
            strata=[{"variable": v, "count": 10} for v in "xy"],
        ),
        integral("a table", variables={"x": {"values": uniform(100).tolist()}}),
    ],
    quantities("dense", (10, 158, 500), dense_chain),
    quantities("a ring", LARGE_CHAINS, ring),
    quantities("a swirl", LARGE_CHAINS, lambda n: swirl(math.isqrt(n))),
    [Case("`chain`, many classes", "states", LARGE_CHAINS, stages)],
    [
        Case("`chain` of spins, the law", "states", (16, 1024, 8192), spin_chain, LAW),
        Case("`chain` of spins, defaults", "states", (16, 1024, 8192), spin_chain),
        Case("`chain` of spins, annealed", "states", (16, 1024, 8192), annealed, LAW),
    ],
)
