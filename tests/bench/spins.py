"""Spin problems: time to a target beside dwave-samplers, and the other figures of the spin code.

The peer is a program around `general_simulated_annealing`, the C++ core of dwave-samplers:

    PROGRAM FILE SEED HOT_BETA COLD_BETA SWEEPS READS

FILE is an Ising model in the layout of a Gset graph, in which a loop is a field. Betas of 0 ask for
the package's defaults. It prints its seconds of parsing and set-up, then the seconds and energy of
each read.
"""

import csv
import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from common import (
    Cost,
    Settings,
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

SHARES = (0.99, 0.995)
OUR_SEEDS = range(1, 10)
PEER_SECONDS_A_SETTING = 0.2
FEWEST_READS, MOST_READS = 3, 60
REFERENCE_SECONDS = 3
SMALL_GRAPH, NEAR_SHARE = 2000, 0.9995
LONG_SEEDS, THREAD_SEEDS = range(1, 4), range(1, 16)
CRITICAL_TEMPERATURE, CRITICAL_LOG_Z = 2.269185, 952.648169  # 32 x 32, by Kaufman's formula

# Each has its variables, and the share of all pairs that have a term or the sides of a lattice.
# Whole biases are those of Beasley's and Palubeckis's families. A name with "@2" is another draw.
GENERATED: dict[str, tuple[int, float | tuple[int, ...], str]] = {
    "qubo500-dense-whole": (500, 1.0, "whole"),
    "qubo1000-dense-real": (1000, 1.0, "real"),
    "qubo1500-half-whole": (1500, 0.5, "whole"),
    "qubo1000-tenth-whole": (1000, 0.1, "whole"),
    "qubo2500-tenth-real": (2500, 0.1, "real"),
    "qubo10000-sparse-real": (10000, 0.0006, "real"),
    "qubo2000-independent-set": (2000, 0.005, "penalties"),
    "qubo500-independent-set": (500, 0.1, "penalties"),
    "ising1000-dense-real": (1000, 1.0, "real"),
    "ising500-dense-signs": (500, 1.0, "signs"),
    "ising2744-cube-signs": (2744, (14, 14, 14), "signs"),
    "ising4096-square-real": (4096, (64, 64), "real"),
}


@dataclass(frozen=True)
class Instance:
    """Our energy is the peer's times `scale`, plus `offset`."""

    name: str
    request: Path  # a Gset graph, or JSON
    ising: Path  # for the peer
    scale: float
    offset: float
    temperature: float  # where the tuning of the peer starts
    best: float
    variables: int


def gset_instances(settings: Settings) -> Iterator[Instance]:
    for table in settings.data_files("best.csv"):
        for row in csv.DictReader(table.read_text().splitlines()):
            name = row.get("name", "")
            if "best_known_cut" not in row or name not in (settings.instances or [name]):
                continue
            path = table.with_name(f"{name}.txt")
            weights = np.loadtxt(path, skiprows=1)[:, 2]
            field = math.sqrt(2 * float(weights @ weights) / int(row["nodes"]))
            offset, best = -float(weights.sum()) / 2, -float(row["best_known_cut"])
            yield Instance(name, path, path, 0.5, offset, field, best, int(row["nodes"]))


def solve(settings: Settings, request: Path, **options: object) -> tuple[dict[str, Any], Cost]:
    if request.suffix != ".json":
        options["format"] = "gset"
    return post_job(settings, request, **({"threads": 1} | options))


def lattice_bonds(sides: tuple[int, ...]) -> tuple[Any, Any]:
    sites = np.arange(math.prod(sides)).reshape(sides)
    ends = [np.roll(sites, 1, axis).ravel() for axis in range(len(sides))]
    return np.tile(sites.ravel(), len(sides)), np.concatenate(ends)


def generate(settings: Settings, name: str) -> Instance:
    family, _, draw = name.partition("@")
    count, shape, style = GENERATED[family]
    random = np.random.default_rng([count, int(draw or 1)])
    if isinstance(shape, tuple):
        u, v = lattice_bonds(shape)
    else:
        rows = [np.flatnonzero(random.random(i) < shape) for i in range(count)]
        u, v = np.repeat(np.arange(count), [len(row) for row in rows]), np.concatenate(rows)
    size, sites = count + len(u), np.arange(count)
    biases = (
        random.integers(-100, 101, size) * 1.0 if style == "whole" else random.normal(size=size)
    )
    linear, quadratic = biases[:count], biases[count:]
    if style == "penalties":
        linear, quadratic = -random.uniform(0.5, 1, count), np.full(len(u), 10.0)
    if style == "signs":
        linear, quadratic = np.zeros(count), np.sign(quadratic)
    stem = f"{family}-{draw or 1}"
    kind, offset = "qubo" if name.startswith("qubo") else "ising", 0.0
    target = {"kind": kind, "linear": linear.tolist()}
    target["quadratic"] = list(zip(u.tolist(), v.tolist(), quadratic.tolist()))
    request = write_job(settings, stem, {"type": "minimize", "target": target})
    if kind == "qubo":  # x = (s + 1) / 2
        offset, quadratic = linear.sum() / 2 + quadratic.sum() / 4, quadratic / 4
        linear = linear / 2 + np.bincount(u, quadratic, count) + np.bincount(v, quadratic, count)
    ising = settings.cache / f"{stem}.ising"
    ends = (np.r_[sites, u] + 1).tolist(), (np.r_[sites, v] + 1).tolist()
    lines = map("{} {} {}\n".format, *ends, np.r_[linear, quadratic].tolist())
    ising.write_text(f"{count} {size}\n" + "".join(lines))
    field = 0.25 if style == "penalties" else math.sqrt(2 * float(quadratic @ quadratic) / count)

    def lowest_energy() -> Any:
        return solve(settings, request, time_limit=REFERENCE_SECONDS, seed=0)[0]["energy"]

    best = remembered(settings, stem, lowest_energy)
    return Instance(name, request, ising, 1, float(offset), field, best, count)


def our_seconds(settings: Settings, instance: Instance, share: float) -> tuple[float, float]:
    """From request to answer, and in the solver alone."""
    stop_at = share * instance.best

    def seconds(seed: int) -> tuple[float, float]:
        limit = settings.limit
        result, cost = solve(
            settings, instance.request, stop_at=stop_at, time_limit=limit, seed=seed
        )
        return (
            (cost.wall, result["elapsed"]) if result["energy"] <= stop_at else (math.inf, math.inf)
        )

    whole, solving = zip(*map(seconds, OUR_SEEDS))
    return statistics.median(whole), statistics.median(solving)


def peer_reads(
    settings: Settings, instance: Instance, betas: tuple[float, float], sweeps: int, reads: int
) -> tuple[float, float, list[float]]:
    """The seconds of set-up, the seconds of one read, and the energy of each."""
    command = [settings.peers["dwave"], instance.ising, sweeps, *betas, sweeps, reads]
    set_up, *numbers = map(float, measure(command).output.split())
    energies = [instance.scale * energy + instance.offset for energy in numbers[1::2]]
    return set_up, statistics.fmean(numbers[::2]), energies


def peer_seconds(
    settings: Settings, instance: Instance, betas: tuple[float, float]
) -> tuple[list[float], int]:
    """For each share, the median time of reading until it is reached, at the best sweep count; and
    the count that suits the first share, or the last that was tried."""
    best, goals = [math.inf] * len(SHARES), [share * instance.best for share in SHARES]
    sweeps, suited, set_up, seconds, spread = 1, 0, 0.0, 0.0, math.inf
    energies = [math.inf]
    while set_up + 2 * seconds < min(max(best), settings.limit):
        sweeps *= 2
        if 2 * FEWEST_READS * seconds > PEER_SECONDS_A_SETTING:  # one read shows if more may help
            _, seconds, energies = peer_reads(settings, instance, betas, sweeps, 1)
            open_goals = [goal for goal, time in zip(goals, best) if time > seconds]
            if energies[0] - 2 * spread > max(open_goals, default=-math.inf):
                continue
        is_near = min(energies) <= (SHARES[0] - 0.03) * instance.best
        affordable = int(PEER_SECONDS_A_SETTING / (2 * seconds)) if is_near else 0
        reads = min(MOST_READS, max(FEWEST_READS, affordable))
        set_up, seconds, energies = peer_reads(settings, instance, betas, sweeps, reads)
        spread = max(statistics.stdev(energies), -5e-4 * instance.best)
        for k, goal in enumerate(goals):
            if chance := sum(energy <= goal for energy in energies) / reads:
                needed = 1 if chance >= 0.5 else math.ceil(math.log(0.5) / math.log(1 - chance))
                if k == 0 and set_up + needed * seconds < best[0]:
                    suited = sweeps
                best[k] = min(best[k], set_up + needed * seconds)
    return best, suited or sweeps


def tuned_betas(settings: Settings, instance: Instance, sweeps: int) -> tuple[float, float]:
    """The range with the lowest mean energy in so many sweeps, by a search along each end."""

    def energy(ends: list[float]) -> float:
        return sum(peer_reads(settings, instance, (ends[0], ends[1]), sweeps, 6)[2])

    best = [1 / instance.temperature, 5 / instance.temperature]
    lowest = energy(best)
    for end in (0, 1):
        for factor in (1.6, 1 / 1.6):
            start = best
            while True:
                ends = [beta * factor if k == end else beta for k, beta in enumerate(best)]
                if ends[0] > ends[1] or (found := energy(ends)) >= lowest:
                    break
                best, lowest = ends, found
            if best is not start:
                break
    return best[0], best[1]


def peer_times(settings: Settings, instance: Instance) -> list[float]:
    """At its default temperatures, then at tuned ones, which are never slower."""

    def race_peer() -> list[float]:
        default, sweeps = peer_seconds(settings, instance, (0, 0))
        betas = tuned_betas(settings, instance, min(128, max(4, sweeps // 2)))
        tuned = peer_seconds(settings, instance, betas)[0]
        return default + [min(pair) for pair in zip(default, tuned)]

    if "dwave" not in settings.peers:
        return [math.nan] * 2 * len(SHARES)
    key = f"dwave-{instance.ising.stem}-{settings.limit:g}"
    times: list[float] = remembered(settings, key, race_peer, settings.reuse_peers)
    return times


def race(settings: Settings, title: str, instances: Iterator[Instance]) -> None:
    gains: dict[str, list[float]] = {"default": [], "tuned": []}

    def row(instance: Instance) -> list[str]:
        note(instance.name)
        ours, solving = zip(*(our_seconds(settings, instance, share) for share in SHARES))
        theirs = peer_times(settings, instance)
        for k, seconds in enumerate(theirs):
            gain = min(seconds, settings.limit) / min(ours[k % len(SHARES)], settings.limit)
            gains["default" if k < len(SHARES) else "tuned"].append(gain)
        return [instance.name, *map(milliseconds, [*ours, *solving, *theirs])]

    sides = ("anneald", "of that, solving", "dwave default", "dwave tuned")
    print_table(
        title,
        "Milliseconds on one thread: for anneald the wall time from request to answer, and for the "
        f"peer its CPU time from file to answer. A dash is not within {settings.limit:g} s. "
        f"Ours is the median of {len(OUR_SEEDS)} seeds with default settings. The peer's is the "
        "median at its best sweep count, with default temperatures and with tuned ones.",
        ["instance", *(f"{side}, {share:.1%}" for side in sides for share in SHARES)],
        map(row, instances),
    )
    for name, ratios in gains.items():
        if ratios and "dwave" in settings.peers:
            print(
                f"Against {name} temperatures: {statistics.geometric_mean(ratios):.1f}x sooner as "
                f"a geometric mean, {min(ratios):.1f}x at least. A miss counts as the limit.\n"
            )


def maxcut(settings: Settings) -> None:
    """Time to 99% and 99.5% of the best known cut of the Gset graphs that best.csv lists."""
    race(settings, "Max-cut: time to a share of the best known cut", gset_instances(settings))


def bestcuts(settings: Settings) -> None:
    """The cuts of Gset graphs: in 10 s up to 2,000 vertices, and in a minute beyond."""

    def row(graph: Instance) -> list[str]:
        note(graph.name)
        limit = 10 if graph.variables <= SMALL_GRAPH else 60
        results = [
            solve(settings, graph.request, stop_at=graph.best, time_limit=limit, seed=seed)[0]
            for seed in LONG_SEEDS
        ]
        worst = max(result["energy"] for result in results)
        return [
            graph.name,
            f"{graph.variables:,}",
            f"{-graph.best:,.0f}",
            ", ".join(f"{result['cut']:,.0f}" for result in results),
            ", ".join(significant(result["elapsed"]) for result in results),
            f"{1 - worst / graph.best:.3%}",
        ]

    print_table(
        "Max-cut: the best known cuts",
        f"One thread and {len(LONG_SEEDS)} seeds. A run stops at the best known cut.",
        ["graph", "vertices", "best known", "cuts", "seconds", "worst gap"],
        map(row, gset_instances(settings)),
    )


def cutthreads(settings: Settings) -> None:
    """Two threads against one, in the time to come within 0.05% of the best known cut."""

    def median_seconds(graph: Instance, threads: int) -> float:
        goal = {"stop_at": NEAR_SHARE * graph.best, "time_limit": settings.limit}
        return statistics.median(
            float(solve(settings, graph.request, threads=threads, seed=seed, **goal)[0]["elapsed"])
            for seed in THREAD_SEEDS
        )

    def row(graph: Instance) -> list[str]:
        note(graph.name)
        one, two = median_seconds(graph, 1), median_seconds(graph, 2)
        return [graph.name, milliseconds(one), milliseconds(two), f"{one / two:.2f}"]

    print_table(
        f"Max-cut: two threads against one, to {NEAR_SHARE:.2%} of the best known cut",
        f"Milliseconds of solving, as the median of {len(THREAD_SEEDS)} seeds. A miss counts as "
        f"{settings.limit:g} s.",
        ["graph", "one thread", "two threads", "times sooner"],
        map(row, gset_instances(settings)),
    )


def qubo(settings: Settings) -> None:
    """The same on generated dense and real-valued problems."""
    names = [name for name in settings.instances or GENERATED if name.split("@")[0] in GENERATED]
    title = (
        "QUBO and Ising: time to a share of the lowest energy that anneald finds in "
        f"{REFERENCE_SECONDS} s"
    )
    race(settings, title, (generate(settings, name) for name in names))


def glass(*sides: int) -> dict[str, Any]:
    """A periodic lattice with random couplings of +-1."""
    u, v = lattice_bonds(sides)
    signs = np.random.default_rng(1).choice([-1, 1], len(u))
    return {"kind": "ising", "quadratic": np.c_[u, v, signs].tolist()}


def peak_mebibytes(settings: Settings, job: Path) -> float:
    """From the process itself, since its rusage starts at the size of this one."""
    peaks = [0]

    def look(pid: int, _age: float, _output: bytes) -> bool:
        status = Path(f"/proc/{pid}/status").read_text()
        peaks.extend(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))
        return False

    run_job(settings, job, look, time_limit=3)
    return max(peaks) / 1024


def spin_rows(settings: Settings) -> Iterator[list[str]]:
    lattice = {"type": "normalize", "target": {"kind": "lattice", "size": [32, 32]}}
    job = write_job(settings, "critical", lattice)
    for method in ("auto", "multicanonical"):
        result, _ = run_job(
            settings, job, None, temperature=CRITICAL_TEMPERATURE, seed=1, threads=1, method=method
        )
        yield [
            f"log Z of the critical 32 × 32 lattice, `{method}`",
            f"{significant(result['elapsed'])} s, standard error {result['log_z_se']:.3f}, "
            f"off by {result['log_z'] - CRITICAL_LOG_Z:+.3f}",
        ]
    million = glass(100, 100, 100)
    for kind in ("minimize", "sample"):
        job = write_job(settings, "million", {"type": kind, "target": million})
        peak = peak_mebibytes(settings, job)
        yield [f"`{kind}` on a million spins of degree 6", f"{peak:.0f} MiB at the peak"]


def spins(settings: Settings) -> None:
    """A partition function, and the memory of a million spins."""
    print_table("Spins", "Default settings.", ["figure", "measured"], spin_rows(settings))
