"""LP, MPS, CNF, WCNF and qbsolv files, as jobs of type `minimize`."""

import gzip
import itertools
import json
import subprocess

import numpy as np
import pytest

from client import eventually
from laws import without_timing

KNAPSACK = "max\n 6 a + 5 b + 4 c\nst\n fits: 5 a + 4 b + 3 c <= 8\nbin\n a b c\nend\n"


def lp(objective="x", rows="", rest="", integers="x"):
    """Its objective is on line 2, and its rows begin on line 4."""
    return f"min\n{objective}\nst\n{rows}\n{rest}\ngeneral\n{integers}\nend\n"


def mps(rows=" L r", columns=" x o 1 r 1", rest="BOUNDS\n BV B x"):
    """With one row and one column, `rest` begins on line 7."""
    return f"NAME\nROWS\n N o\n{rows}\nCOLUMNS\n{columns}\n{rest}\nENDATA\n"


class Program:
    """A small random integer program. Function 0 is its objective, and the others are its rows."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        self.sense = random.choice([-1, 1])
        self.bounds = [(0, 1), (0, 1), (0, 1), (-2, 2), (1, 3)]
        self.linear = random.integers(-8, 9, (4, 5)) / 2
        quadratic = random.integers(-3, 4, (4, 5, 5)) * (random.random((4, 5, 5)) < 0.3)
        self.quadratic = np.triu(quadratic) * (random.random((4, 1, 1)) < 0.5)
        self.constant = int(random.integers(-5, 6))
        _, a, b, c = self.values([random.integers(low, high + 1) for low, high in self.bounds])
        self.limits = [(-np.inf, a + 1), (b - 2, b + 3), (c, c if seed % 3 == 0 else np.inf)]

    def values(self, x):
        return self.linear @ x + self.quadratic @ x @ x + [self.constant, 0, 0, 0]

    def slacks(self, x):
        return [min(v - low, high - v) for v, (low, high) in zip(self.values(x)[1:], self.limits)]

    def best(self):
        states = itertools.product(*(range(low, high + 1) for low, high in self.bounds))
        feasible = (x for x in states if min(self.slacks(x)) >= 0)
        return self.sense * min(self.sense * self.values(x)[0] for x in feasible)

    def sum_text(self, k):
        text = " ".join(f"{a:+} x{i}" for i, a in enumerate(self.linear[k]))
        q = self.quadratic[k] * (1 if k else 2)
        products = "\n".join(
            f"{q[i, j]:+} x{i}" + ("^2" if i == j else f" * x{j}") for i, j in np.argwhere(q)
        )
        return text + (f" + [ {products} ]{'' if k else '/2'}" if products else "")

    def lp(self):
        lines = ["Minimize" if self.sense > 0 else "Maximize"]
        lines += [f"{self.sum_text(0)} {self.constant:+}", "Subject To"]
        for k, (low, high) in enumerate(self.limits, 1):
            lines += [f"r{k}: {low} <= {self.sum_text(k)} <= {high}"]
        lines += ["Bounds", "-2 <= x3 <= 2", "x4 >= 1", "x4 <= 3"]
        return "\n".join(lines + ["Binary", "x0 x1 x2", "General", "x3 x4", "End"])

    def mps(self):
        (_, a), (b, _), (c, high) = self.limits
        lines = ["NAME", "OBJSENSE", " MIN" if self.sense > 0 else " MAX", "ROWS", " N r0"]
        lines += [" L r1", " G r2", " E r3" if c == high else " G r3"]
        lines += ["COLUMNS", " M 'MARKER' 'INTORG'"]
        lines += [f" x{i} r{k} {value}" for (i, k), value in np.ndenumerate(self.linear.T)]
        lines += [" M 'MARKER' 'INTEND'", "RHS", f" R r0 {-self.constant} r1 {a}"]
        lines += [f" r2 {b} r3 {c}", "RANGES", " R r2 5", "BOUNDS"]
        lines += [" LO B x3 -2", " UP B x3 2", " LI B x4 1", " UI B x4 3"]
        for k, q in enumerate(self.quadratic):
            full = (q + q.T) / 2 if k else q + q.T if self.constant % 2 else np.triu(q + q.T)
            lines += [f"QCMATRIX r{k}" if k else "QMATRIX" if self.constant % 2 else "QUADOBJ"]
            lines += [f" x{i} x{j} {full[i, j]}" for i, j in np.argwhere(full)]
        return "\n".join(lines + ["ENDATA"])


@pytest.mark.parametrize("form", ["lp", "mps"])
def test_small_programs_agree_with_enumeration(daemon, form):
    for seed in range(15):
        program = Program(seed)
        result = daemon.solve(getattr(program, form)(), format=form, seed=1, max_iterations=20000)
        x = [result["state"][f"x{i}"] for i in range(5)]
        assert result["objective"] == program.values(x)[0] == program.best(), seed
        assert result["energy"] == program.sense * result["objective"]
        assert list(result["slack"].values()) == program.slacks(x)
        assert result["bound"] is None or program.sense * result["bound"] <= result["energy"]


@pytest.mark.parametrize(
    "form, text, objective, state",
    [
        pytest.param(
            "lp",
            "\\* m *\\\nMaximize\nOBJ: 2 end + 3 x_(0,_'9:30') - 1e-01 e1\nSubject To\n"
            "_C1: end + x_(0,_'9:30')\n - e1 <= 1\nBounds\n end <= 2\n e1 <= 1\nGenerals\ne1\nend\n"
            "Binaries\nx_(0,_'9:30')\nEnd\n",
            4.9,
            {"end": 1, "x_(0,_'9:30')": 1, "e1": 1},
            id="pulp",
        ),
        pytest.param(
            "lp",
            "max \no:\n+10 ONE_VAR_CONSTANT\n+4 k\n+ [\n-2 k ^ 2\n] / 2\n\ns.t.\n\nc_l_q_:\n+ [\n"
            "+1 k ^ 2\n]\n>= 9\n\nbounds\n 1 <= ONE_VAR_CONSTANT <= 1\n -5 <= k <= +inf\n"
            "general\n k\nend\n",
            13,
            {"ONE_VAR_CONSTANT": 1, "k": 3},
            id="pyomo",
        ),
        pytest.param(
            "lp",
            "Maximize\n  2 x[a,-1] + x[b,2] + 0 unused\nSubject To\n one-of[0]: x[a,-1] + x[b,2] "
            "+ Rgone = 1.5\n empty: <= 0\nBounds\n Rgone <= 2\nBinaries\n x[a,-1] x[b,2]\nEnd\n",
            2,
            {"x[a,-1]": 1, "x[b,2]": 0, "unused": 0, "Rgone": 0.5},
            id="gurobi",
        ),
        pytest.param(
            "lp",
            "Minimize\n obj: - 3 a + 1 j + [ + 2 j * j ]/2 + 10 \n\nSubject To \n"
            " 0f3a: + 2 a - 1 j  <= 1.0\n\nBounds\n 0.0 <= j <= 9007199254740991.0\n\n"
            "Binary\n a\nGeneral\n j\nEnd",
            9,
            {"a": 1, "j": 1},
            id="dimod",
        ),
        pytest.param(
            "lp",
            "MAX 3x+2y\nSUCH THAT\nx+y=<1\nBIN x y\nsemi\nsos\nEND",
            3,
            {"x": 1, "y": 0},
            id="typed",
        ),
        pytest.param(
            "mps",
            "*SENSE:Maximize\n"
            + mps(" E c\n N free", " x o 2 free 1\n one o 5 c 1", "RHS\n RHS c 1\nBOUNDS\n BV B x"),
            7,
            {"x": 1, "one": 1},
            id="a comment for the sense, and a constant fixed by a row",
        ),
        pytest.param(
            "mps",
            mps(" E r", " x o 1 r 1", "RHS\n r -2\nRANGES\n r -3\nBOUNDS\n UI B x -1"),
            -5,
            {"x": -5},
            id="a negative range and upper bound",
        ),
    ],
)
def test_files_as_writers_have_them(daemon, form, text, objective, state):
    result = daemon.solve(text, format=form, seed=1, max_iterations=20000)
    assert (result["objective"], result["state"]) == (pytest.approx(objective), state)


def test_a_file_may_be_saved_in_many_ways(daemon, binary, tmp_path):
    expected = without_timing(daemon.solve(KNAPSACK, format="lp", seed=1, threads=1))
    assert (expected["objective"], expected["bound"], expected["gap_percent"]) == (10, 10, 0)
    assert (expected["slack"], expected["stop_reason"]) == ({"fits": 0}, "optimal")
    packed = gzip.compress(KNAPSACK[:20].encode()) + gzip.compress(KNAPSACK[20:].encode())
    windows = "\ufeff" + KNAPSACK.replace("\n", " \t\r\n")
    for body in packed, windows, KNAPSACK.encode("utf-16"), KNAPSACK.replace("\n", "\r"):
        assert daemon.solve(body, format="lp", seed=1, threads=1)["state"] == expected["state"]
    job = {"type": "minimize", "target": {"kind": "lp", "text": windows}, "seed": 1, "threads": 1}
    assert without_timing(daemon.solve(job)) == expected
    (tmp_path / "pack.LP.gz").write_bytes(packed)
    output = subprocess.check_output([binary, "run", tmp_path / "pack.LP.gz"])
    assert json.loads(output)["state"] == expected["state"]


def test_a_file_that_lost_its_line_ends_is_told_so(daemon):
    text = "\\ a comment\n" + KNAPSACK
    assert "--data-binary" in daemon.refusal(text.replace("\n", ""), format="lp")["detail"]
    assert "--data-binary" not in daemon.refusal("\\ a comment\n", format="lp")["detail"]


def test_an_unbounded_objective_is_not_passed_off_as_a_minimum(daemon):
    result = daemon.solve(lp("-x"), format="lp", max_iterations=1000)
    assert [warning["code"] for warning in result["warnings"]] == ["unbounded_variables"]
    assert result["bound"] is None and result["stop_reason"] != "optimal"
    assert daemon.solve(lp("-x", "x <= 7"), format="lp")["warnings"] == []


def test_rows_without_a_name_of_their_own_get_one(daemon):
    result = daemon.solve(lp(rows="x <= 4\nc: x <= 5\nc: x + 2 <= 8"), format="lp")
    assert result["slack"] == {"R1": 4, "c": 5, "c#3": 6}


@pytest.mark.parametrize("form", ["cnf", "old wcnf", "new wcnf"])
def test_maxsat_agrees_with_enumeration(daemon, form):
    random = np.random.default_rng(len(form) + ord(form[0]))
    clauses = [random.integers(1, 9, n) * random.choice([-1, 1], n) for n in [3] * 6 + [1, 2] * 20]
    weights = [1] * 46 if form == "cnf" else [np.inf] * 6 + list(random.integers(1, 50, 40))
    header, hard = {"c": ("p cnf 8 46", ""), "o": ("p wcnf 8 46 9999", 9999), "n": ("", "h")}[
        form[0]
    ]
    leads = ["" if form == "cnf" else hard if w == np.inf else w for w in weights]
    lines = [f"{lead} {' '.join(map(str, clause))} 0" for lead, clause in zip(leads, clauses)]

    def cost(x):
        return sum(w for w, c in zip(weights, clauses) if all(x[abs(v) - 1] != (v > 0) for v in c))

    text = "\n".join(["c a comment", header, *lines])
    result = daemon.solve(text, format=form.split()[-1], seed=1, max_iterations=20000)
    best = min(map(cost, itertools.product([0, 1], repeat=8)))
    assert result["objective"] == cost(result["state"]) == best and "slack" not in result


def test_a_qbsolv_file_is_a_qubo(daemon):
    text = "c three\np qubo 0 4 2 2\n0 0 -1\n2 2 -2\n0 2 4\n1 2 0.5\n"
    assert daemon.solve(text, format="qubo")["energy"] == -2
    job = {"type": "minimize", "target": {"kind": "qubo", "text": text, "maximize": True}}
    for result in daemon.solve(job), daemon.solve(text, format="qubo", maximize=True):
        assert (result["objective"], result["energy"], result["state"][:3]) == (1.5, -1.5, [1] * 3)
    assert daemon.solve(text, format="qubo", type="sample", draws=10)["summary"]


@pytest.mark.parametrize(
    "form, text, words",
    [
        ("lp", lp(rows="fine: x <= 9\nodd: 2 x = 3", rest="bounds\nx <= 9"), "breaks odd by"),
        ("lp", lp(rows="\n".join(f"c{k}: 0 x >= 1" for k in range(9))), "c3 by 1 and 5 more"),
        ("wcnf", "1 2 0\nh 1 0\nh -1 0\n", "the hard clause on line"),
    ],
)
def test_a_model_with_no_feasible_state_fails(daemon, form, text, words):
    job = daemon.run(text, format=form, max_iterations=20000)
    assert (job["status"], job["error"]["code"]) == ("failed", "no_feasible_state_found")
    assert words in job["error"]["detail"] and job["result"] is None


def hard_knapsack():
    weights = np.random.default_rng(1).integers(100, 1000, (20, 200))
    rows = [
        " + ".join(f"{w} x{i}" for i, w in enumerate(row)) for row in [weights.sum(0), *weights]
    ]
    limits = "".join(f"{row} <= 30000\n" for row in rows[1:])
    return f"max\n{rows[0]}\nst\n{limits}binary\n{' '.join(f'x{i}' for i in range(200))}\nend"


def test_progress_has_the_objective_and_a_canceled_job_keeps_its_best(daemon):
    job_id = daemon.submit(hard_knapsack(), format="lp", time_limit=600, threads=1)

    def look():
        progress = daemon.job(job_id)["progress"]
        return progress["bound"] and progress["objective"] and progress

    progress = eventually(look)
    assert progress["bound"] > progress["objective"] == -progress["best"] > 0
    job = daemon.cancel(job_id)
    result = job["result"]
    assert (
        job["progress"]["bound"] == result["bound"] > result["objective"] >= progress["objective"]
    )
    assert result["gap_percent"] == pytest.approx(100 * (result["bound"] / result["objective"] - 1))


def test_a_start_may_leave_variables_out(daemon):
    start = daemon.solve(hard_knapsack(), format="lp", seed=1, max_iterations=100000)
    chosen = {name: 1 for name, value in start["state"].items() if value}
    job = {"type": "minimize", "target": {"kind": "lp", "text": hard_knapsack()}, "init": chosen}
    assert daemon.solve(job | {"max_iterations": 1})["objective"] >= start["objective"]
    for init, words in ({"y": 1}, 'no variable "y"'), ({"x0": 2}, "0 to 1"), ([1], "object"):
        assert words in daemon.refusal(job | {"init": init})["detail"]


@pytest.mark.parametrize(
    "form, text, line, words",
    [
        ("lp", "", 1, "Minimize or Maximize"),
        ("lp", lp("x + y"), 2, '"y" is continuous'),
        ("lp", lp(rows="c: x + y <= 1"), 4, '"y" is continuous'),
        ("lp", lp("x y"), 2, 'not "y"'),
        ("lp", lp("2,5 x"), 2, 'not ",5"'),
        ("lp", lp("[ x ^ 3 ]"), 2, "linear or quadratic"),
        ("lp", lp("[ x * x * x ]"), 2, "linear or quadratic"),
        ("lp", lp("[ x ^ 2 ] / 4"), 2, "divided by 2"),
        ("lp", lp("1e30 x"), 2, "below 1e20"),
        ("lp", lp("1e999 x"), 2, "1e999"),
        ("lp", lp(rows="c: x >= 2 y\n + x >= 1"), 4, "right side is one number"),
        ("lp", lp(rows="c: x >= y"), 4, "belong on the left"),
        ("lp", lp(rows="c: 1 <= x >= 2"), 4, "a range is"),
        ("lp", lp(rows="c: 3 <= x <= 2"), 4, '"c" allows no value'),
        (
            "lp",
            lp(rows="on: x = 1 -> x <= 3"),
            4,
            'indicator constraints are not supported, and "on"',
        ),
        ("lp", lp(rest="SOS\n s: S1:: x:1"), 6, 'SOS constraints are not supported, and "s"'),
        ("lp", lp(rest="semi-continuous\n z"), 6, '"z"'),
        ("lp", lp(rest="General Constraints\n g: x = MAX ( y )"), 6, '"g"'),
        ("lp", lp(rest="bounds\nx <= -1"), 6, "a lower bound is 0"),
        ("lp", lp(rest="bounds\n0.2 <= x <= 0.8"), 6, "no value"),
        ("lp", "min\nx\nst\nc: x >= 1\n", 4, "cut short"),
        ("lp", lp("é", integers="é").encode("latin-1"), 2, "encoding="),
        ("lp", lp().encode("utf-16-le"), 1, "UTF-16"),
        ("mps", KNAPSACK, 1, "section of an MPS file"),
        ("mps", mps(rest=""), 6, '"x" is continuous'),
        ("mps", mps(columns=" x s 1"), 6, '"s" is not among the ROWS'),
        ("mps", mps(columns=" x r one"), 6, "a coefficient"),
        ("mps", mps(columns=" x 1 r 1"), 6, "space"),
        ("mps", mps(rows=" L r\n G r"), 5, "repeated"),
        ("mps", mps(rest="RHS\n R r 1 r 2"), 8, "two right sides"),
        (
            "mps",
            mps(rest="BOUNDS\n SC B x 4"),
            8,
            'semi-continuous variables are not supported, and "x"',
        ),
        ("mps", mps(rest="SOS\n S1 SOS s 1"), 8, 'SOS constraints are not supported, and "s"'),
        (
            "mps",
            mps(rest="INDICATORS\n IF r x 1"),
            8,
            'indicator constraints are not supported, and "r"',
        ),
        ("mps", mps(rest="QUADOBJ\n x y 1"), 8, '"y" is not among the COLUMNS'),
        ("mps", mps()[:-7], 8, "cut short"),
        ("cnf", "1 2 0\n", 1, "p cnf"),
        ("cnf", "p cnf 2 1\n1 3 0\n", 2, "from -2 to 2"),
        ("cnf", "p cnf 2 2\n1 2 0\n", 1, "cut short"),
        ("cnf", "p cnf 2 1\n1 2\n", 2, "does not end with 0"),
        ("cnf", "p cnf 2000000000 0\n", 1, "number of variables"),
        ("wcnf", "-1 2 0\n", 1, "negative"),
        ("wcnf", "1 1 0\n9007199254740993 2 0\n", 2, "rounded"),
        ("qubo", "0 0 1\n", 1, "p qubo"),
        ("qubo", "p qubo 0 2 1 0\n2 2 1\n", 2, "from 0 to 1"),
        ("qubo", "p qubo 0 2 1 1\n0 0 1\n", 1, "cut short"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_at_its_line(daemon, form, text, line, words):
    problem = daemon.refusal(text, format=form)
    assert problem["line"] == line and words in problem["detail"], problem


def test_what_does_not_suit_a_model_file_is_refused(daemon):
    for kind, text in ("lp", KNAPSACK), ("cnf", "p cnf 1 0"):
        for job_type in "sample", "normalize", "chain":
            problem = daemon.refusal({"type": job_type, "target": {"kind": kind, "text": text}})
            assert problem["pointer"] == "/type" and "only a minimize job" in problem["detail"]
    job = {"type": "minimize", "target": {"kind": "lp", "text": KNAPSACK}, "method": "anneal"}
    assert daemon.refusal(job)["pointer"] == "/method"
    problem = daemon.refusal({"type": "minimize", "target": {"kind": "lp", "text": lp("x y")}})
    assert (problem["pointer"], problem["line"]) == ("/target/text", 2)
    assert (
        "cut short" in daemon.refusal(gzip.compress(KNAPSACK.encode())[:-9], format="lp")["detail"]
    )


def test_a_gzip_file_may_hold_no_more_than_the_limit(start_daemon):
    daemon = start_daemon("--max-parsed", "1M")
    daemon.refusal(gzip.compress(b" " * 2**21 + KNAPSACK.encode()), 413, format="lp")
