"""Models: effective draws a second beside CmdStan, agreement with posteriordb, and optimisation."""

import csv
import json
import math
import re
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import dual_annealing, rosen

from common import (
    SEEDS,
    Settings,
    cpu_seconds,
    measure,
    milliseconds,
    note,
    post_job,
    print_table,
    remembered,
    run_job,
    significant,
    write_job,
)
from model_cases import (
    Posterior,
    all_of_posteriordb,
    logistic,
    own_posteriors,
    published_posteriors,
)

RACED = "eight_schools_noncentered kidscore_momiq arK garch11 low_dim_gauss_mix nes2000 diamonds"
WITHOUT_SHORTCUT = "logistic counts volatility"
HELD_OUT = "GLMM_Poisson_model bones_model losscurve_sislob wells_dae_model"
FURTHER = "hmm_example items gp_pois_regr-gp_pois_regr slopes"
ODES = "lotka_volterra one_comp_mm_elim_abs sir soil_incubation"
HOPELESS = 4  # times as long as the first metric took, after which the other is stopped
DIAGONAL_FIRST = {"volatility", "items"}  # where the dense metric is by far the slower
CHAINS, DRAWS = 4, 1000
MOST_ERRORS = 4  # standard errors by which a figure may differ from its reference
TARGET = 1e-6


@dataclass(frozen=True)
class Rate:
    """The least ESS a second: of the program's variables, and with the log density too."""

    bulk: float
    tail: float
    bulk_with_density: float


def rate_of(sizes: dict[str, tuple[float, float]], density: str, seconds: float) -> Rate:
    own = [size for name, size in sizes.items() if name != density]
    bulk, tail = min(size[0] for size in own), min(size[1] for size in own)
    return Rate(bulk / seconds, tail / seconds, min(bulk, sizes[density][0]) / seconds)


def median_rate(rates: list[Rate]) -> Rate:
    return Rate(*np.median([astuple(rate) for rate in rates], axis=0).tolist())


def our_rate(settings: Settings, job: Path, seed: int, clock: str) -> Rate:
    result, cost = post_job(settings, job, seed=seed, threads=1, chains=CHAINS, draws=DRAWS)
    sizes = {name: (s["ess_bulk"], s["ess_tail"]) for name, s in result["summary"].items()}
    return rate_of({name: s for name, s in sizes.items() if all(s)}, "energy", getattr(cost, clock))


def compiled(settings: Settings, program: Path) -> Path:
    """The peer's executable for a program, built with whatever flags its installation has."""
    source = settings.cache / "cmdstan" / program.name
    source.parent.mkdir(exist_ok=True)
    executable = source.with_suffix("")
    if not (executable.exists() and source.read_text() == program.read_text()):
        note(f"compiling {program.name}")
        shutil.copyfile(program, source)
        measure(["make", "-C", settings.peers["cmdstan"], executable])
    return executable


def peer_rate(settings: Settings, chains: list[Path], seconds: float) -> Rate:
    table = settings.cache / "cmdstan/summary.csv"
    table.unlink(missing_ok=True)
    measure([settings.peers["cmdstan"] / "bin/stansummary", "-c", table, *chains])
    rows = csv.DictReader(line for line in table.read_text().splitlines() if line[:1] != "#")
    sizes = {
        row["name"]: (float(row["ESS_bulk"]), float(row["ESS_tail"]))
        for row in rows
        if (row["name"] == "lp__" or not row["name"].endswith("__"))
    }
    return rate_of({name: s for name, s in sizes.items() if sum(s) > 0}, "lp__", seconds)


def peer_run(
    settings: Settings, posterior: Posterior, metric: str, seed: int, limit: float = math.inf
) -> tuple[Rate, float]:
    """The rate, which is 0 if it took more than `limit` CPU seconds, and those seconds."""
    draws = settings.cache / "cmdstan/draws.csv"
    process = measure(
        [compiled(settings, posterior.program), "sample", f"num_chains={CHAINS}"]
        + [f"num_samples={DRAWS}", "algorithm=hmc", f"metric={metric}", "random", f"seed={seed}"]
        + ["data", f"file={posterior.data}", "output", f"file={draws}", "refresh=0"],
        lambda pid, age, output: cpu_seconds(pid) > limit,
    )
    if process.cpu > limit:
        return Rate(0, 0, 0), process.cpu
    chains = [draws.with_name(f"draws_{chain + 1}.csv") for chain in range(CHAINS)]
    return peer_rate(settings, chains, process.cpu), process.cpu


def best_peer(settings: Settings, posterior: Posterior) -> tuple[str, Rate]:
    """The metric that does best on the first seed, and its median over all seeds."""

    def compute() -> list[Any]:
        one, other = sorted(["dense_e", "diag_e"], reverse=posterior.name in DIAGONAL_FIRST)
        rate, seconds = peer_run(settings, posterior, one, SEEDS[0])
        second, _ = peer_run(settings, posterior, other, SEEDS[0], HOPELESS * seconds)
        first = {one: rate, other: second}
        best = max(first, key=lambda metric: first[metric].bulk)
        others = [peer_run(settings, posterior, best, seed)[0] for seed in SEEDS[1:]]
        return [best, astuple(median_rate([first[best], *others]))]

    if "cmdstan" not in settings.peers:
        return "–", Rate(math.nan, math.nan, math.nan)
    metric, rate = remembered(settings, f"cmdstan-{posterior.name}", compute, settings.reuse_peers)
    return metric, Rate(*rate)


def first_draw_seconds(settings: Settings, job: Path) -> float:
    runs = [post_job(settings, job, seed=seed, threads=1, draws=1)[1].wall for seed in SEEDS]
    return statistics.median(runs)


def chosen(settings: Settings, posteriors: list[Posterior], usual: str = "") -> list[Posterior]:
    names = settings.instances or usual.split()
    return [p for p in posteriors if not names or {p.name, *p.name.split("-")} & set(names)]


def race(settings: Settings, title: str, posteriors: list[Posterior], clock: str = "wall") -> None:
    ratios: list[list[float]] = []

    def rows() -> Iterator[list[str]]:
        for posterior in posteriors:
            job = write_job(settings, posterior.name, posterior.request())
            ours = median_rate([our_rate(settings, job, seed, clock) for seed in SEEDS])
            metric, theirs = best_peer(settings, posterior)
            ratios.append([a / b for a, b in zip(astuple(ours), astuple(theirs))])
            figures = map(significant, (ours.bulk, theirs.bulk, *ratios[-1]))
            first_draw = milliseconds(first_draw_seconds(settings, job))
            yield [posterior.name, metric, *figures, first_draw]
        if "cmdstan" in settings.peers:
            means = [significant(statistics.geometric_mean(column)) for column in zip(*ratios)]
            yield ["geometric mean", "", "", "", *means, ""]

    method = (
        f"The least bulk ESS of the program's variables a second, from {CHAINS} chains of {DRAWS} "
        f"draws on one thread; the median of {len(SEEDS)} seeds. anneald's time is the {clock} "
        "time from request to answer. CmdStan's is the CPU time of its process, without compiling "
        "or summarising. The first draw is a whole job with `draws=1`."
    )
    header = ["posterior", "CmdStan's best metric", "anneald", "CmdStan", "ratio", "of tail ESS"]
    if posteriors:
        print_table(title, method, [*header, "with lp__", "first draw, ms"], rows())


def loops(settings: Settings) -> None:
    declarations = """data { int N; int K; matrix[N, K] x; array[N] int y; }
        parameters { real alpha; vector[K] beta; }"""
    forms = {
        "vectorised": "y ~ bernoulli_logit(alpha + x * beta);",
        "loop": "for (n in 1:N) y[n] ~ bernoulli_logit(alpha + x[n] * beta);",
    }
    data = logistic(np.random.default_rng(1), rows=100_000, columns=3)

    def rows() -> Iterator[list[str]]:
        for name, statement in forms.items():
            program = f"{declarations} model {{ {statement} }}"
            target = {"kind": "stan", "program": program, "data": data}
            job = write_job(settings, name, {"type": "sample", "target": target})
            peaks = [0.0]

            def watch(pid: int, age: float, output: bytes) -> bool:
                # A child's own figure starts from the size of this process.
                status = Path(f"/proc/{pid}/status").read_text()
                peaks.extend(int(size) / 1024 for size in re.findall(r"VmHWM:\s*(\d+)", status))
                return False

            _, process = run_job(settings, job, watch, seed=1, threads=1, draws=100)
            yield [name, milliseconds(process.cpu), significant(peaks[-1])]

    method = "A logistic regression on 100,000 rows, to 100 draws of each chain."
    print_table("A loop and its vectorised form", method, ["form", "CPU ms", "peak MiB"], rows())


def models(settings: Settings) -> None:
    """Effective draws a second beside CmdStan, the time to the first draw, and long loops."""
    published, own = all_of_posteriordb(settings), own_posteriors(settings)
    race(settings, "posteriordb", chosen(settings, published, RACED))
    race(settings, "Models with no linear-normal part", chosen(settings, own, WITHOUT_SHORTCUT))
    if not settings.instances:
        race(settings, "Further kinds of model", chosen(settings, published + own, FURTHER))
        loops(settings)


def odes(settings: Settings) -> None:
    """Effective draws a second beside CmdStan, on posteriordb's differential equations."""
    posteriors = chosen(settings, all_of_posteriordb(settings), ODES)
    race(settings, "Differential equations", posteriors, "cpu")


def errors_from(reference: dict[str, Any], summary: dict[str, Any]) -> tuple[float, float]:
    """The greatest differences of the means and of the standard deviations, in standard errors.

    The reference has no fourth moments, so the error of a standard deviation is that of an
    exponential law with the tail ESS for its draws.
    """
    means, spreads = [], []
    for name, known in reference.items():
        ours = summary[name]
        own_error = ours["mcse_mean"] or ours["sd"] / math.sqrt(ours["ess_bulk"])
        error = math.hypot(own_error, known["mcse_mean"])
        means.append(abs(ours["mean"] - known["mean"]) / error)
        if known.get("sd"):
            variance = 1 / ours["ess_tail"] + (known["mcse_mean"] / known["sd"]) ** 2
            spreads.append(abs(math.log(ours["sd"] / known["sd"])) / math.sqrt(2 * variance))
    return max(means), max(spreads, default=math.nan)


def references(settings: Settings) -> None:
    """Whether posteriordb's reference posteriors come out right with no options."""
    agreed: list[bool] = []

    def rows() -> Iterator[list[object]]:
        for posterior in chosen(settings, published_posteriors(settings)):
            assert posterior.reference is not None
            job = write_job(settings, posterior.name, posterior.request())
            result, process = run_job(settings, job, seed=1, threads=1)
            known = json.loads(posterior.reference.read_text())["parameters"]
            errors = errors_from(known, result["summary"])
            agreed.append(not any(error > MOST_ERRORS for error in errors))
            figures = [milliseconds(process.cpu), *(significant(e, 2) for e in errors)]
            yield [posterior.name, result["converged"], result["divergences"], *figures]

    method = "The greatest differences from the reference draws, in Monte Carlo standard errors."
    header = ["posterior", "converged", "divergences", "CPU ms", "of a mean", "of an sd"]
    print_table("Reference posteriors", method, header, rows())
    print(f"{sum(agreed)} of {len(agreed)} are within {MOST_ERRORS} standard errors throughout.\n")


def rastrigin(x: Any) -> float:
    return float(10 * len(x) + np.sum(x * x - 10 * np.cos(2 * np.pi * x)))


FUNCTIONS: dict[str, tuple[Callable[[Any], float], str, float, float]] = {
    "Rastrigin": (rastrigin, "100 + sum(square(x) - 10 * cos(2 * pi() * x))", -5.12, 5.12),
    "Rosenbrock": (rosen, "sum(100 * square(x[2:] - square(x[:9])) + square(1 - x[:9]))", -5, 10),
}


def scipy_seconds(name: str, seed: int) -> float:
    function, _, lower, upper = FUNCTIONS[name]
    started = time.process_time()
    found = dual_annealing(
        function, [(lower, upper)] * 10, seed=seed, callback=lambda x, f, context: f <= TARGET
    )
    return time.process_time() - started if found.fun <= TARGET else math.inf


def optimize(settings: Settings) -> None:
    """Global minimisation in 10 dimensions beside scipy's dual_annealing."""
    seeds = range(1, 10)

    def rows() -> Iterator[list[str]]:
        for name, (_, energy, lower, upper) in FUNCTIONS.items():
            variables = {"x": {"size": 10, "lower": lower, "upper": upper}}
            target = {"kind": "expression", "variables": variables, "energy": energy}
            job = write_job(settings, name, {"type": "minimize", "target": target})
            runs = [post_job(settings, job, seed=s, threads=1, stop_at=TARGET) for s in seeds]
            ours = statistics.median(
                cost.wall if result["energy"] <= TARGET else math.inf for result, cost in runs
            )
            theirs = statistics.median(scipy_seconds(name, seed) for seed in seeds)
            yield [name, milliseconds(ours), milliseconds(theirs), significant(theirs / ours)]

    method = (
        f"Milliseconds to an energy of {TARGET:g}, the median of {len(seeds)} seeds: from request "
        "to answer for anneald, and the CPU time of the call for scipy."
    )
    header = ["function", "anneald", "dual_annealing", "ratio"]
    print_table("Global minimisation", method, header, rows())
