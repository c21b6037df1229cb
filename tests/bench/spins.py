"""Spin problems: time to a target beside dwave-samplers, and the other figures of the spin code.

The peer is a program around `general_simulated_annealing`, the C++ core of dwave-samplers:

    PROGRAM FILE SEED HOT_BETA COLD_BETA SWEEPS READS

FILE is an Ising model in the layout of a Gset graph, in which a loop is a field. Betas of 0 ask for
the package's defaults. It prints its seconds of set-up, then the seconds and energy of each read.
"""

import csv
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from common import (
    Settings,
    measure,
    milliseconds,
    note,
    print_table,
    remembered,
    run_job,
    significant,
    write_job,
)

SHARES = (0.99, 0.995)
OUR_SEEDS = range(1, 10)
PEER_SECONDS_A_SETTING = 0.3
CRITICAL_TEMPERATURE, CRITICAL_LOG_Z = 2.269185, 952.648169  # 32 x 32, by Kaufman's formula

# Variables, the share of all pairs that have a term, and the kind of biases.
GENERATED = {
    "qubo500-dense-whole": (500, 1.0, "whole"),
    "qubo1000-dense-real": (1000, 1.0, "real"),
    "qubo2500-tenth-real": (2500, 0.1, "real"),
    "qubo10000-sparse-real": (10000, 0.0006, "real"),
    "qubo2000-independent-set": (2000, 0.005, "penalties"),
    "ising1000-dense-real": (1000, 1.0, "real"),
}


@dataclass(frozen=True)
class Instance:
    """Our energy is the peer's times `scale`, plus `offset`."""

    name: str
    kind: str
    ours: Path  # for spin_solver.c
    ising: Path  # for the peer
    scale: float
    offset: float
    typical_field: float  # of the Ising model, from its couplings
    best: float


def gset_instances(settings: Settings) -> Iterator[Instance]:
    for table in settings.data_files("best.csv"):
        for row in csv.DictReader(table.read_text().splitlines()):
            name, path = row["name"], table.with_name(f"{row['name']}.txt")
            if settings.instances and name not in settings.instances:
                continue
            weights = np.loadtxt(path, skiprows=1)[:, 2]
            field = math.sqrt(2 * float(weights @ weights) / int(row["nodes"]))
            offset, best = -float(weights.sum()) / 2, -float(row["best_known_cut"])
            yield Instance(name, "maxcut", path, path, 0.5, offset, field, best)


def solve(
    settings: Settings, path: Path, kind: str, stop_at: float, limit: float, seed: int
) -> tuple[float, float]:
    """The seconds that `minimize` took, and the energy that it reached."""
    program = settings.binary.parent / "tests/bench/spin_solver"
    seconds, energy = measure([program, path, kind, stop_at, limit, seed]).output.split()
    return float(seconds), float(energy)


def generate(settings: Settings, name: str) -> Instance:
    count, density, style = GENERATED[name]
    random = np.random.default_rng(count)
    rows = [np.flatnonzero(random.random(i) < density) for i in range(count)]
    u, v = np.repeat(np.arange(count), [len(row) for row in rows]), np.concatenate(rows)
    size, sites = count + len(u), np.arange(count)
    biases = (
        random.integers(-100, 101, size) * 1.0 if style == "whole" else random.normal(size=size)
    )
    linear, quadratic = biases[:count], biases[count:]
    if style == "penalties":
        linear, quadratic = -random.uniform(0.5, 1, count), np.full(len(u), 10.0)

    def save(kind: str) -> Path:
        path = settings.cache / f"{name}.{kind}"
        lines = np.column_stack(
            [np.r_[sites, u] + 1, np.r_[sites, v] + 1, np.r_[linear, quadratic]]
        )
        np.savetxt(path, lines, "%d %d %.17g", header=f"{count} {size}", comments="")
        return path

    kind, offset = "qubo" if name.startswith("qubo") else "ising", 0.0
    ours = ising = save(kind)
    if kind == "qubo":  # x = (s + 1) / 2
        offset, quadratic = linear.sum() / 2 + quadratic.sum() / 4, quadratic / 4
        linear = linear / 2 + np.bincount(u, quadratic, count) + np.bincount(v, quadratic, count)
        ising = save("ising")
    field = math.sqrt(2 * float(quadratic @ quadratic) / count)
    best = remembered(settings, name, lambda: solve(settings, ours, kind, -math.inf, 5, 0)[1])
    return Instance(name, kind, ours, ising, 1, float(offset), field, best)


def our_seconds(settings: Settings, instance: Instance, share: float) -> float:
    stop_at = share * instance.best
    runs = (
        solve(settings, instance.ours, instance.kind, stop_at, settings.limit, seed)
        for seed in OUR_SEEDS
    )
    return statistics.median(seconds if energy <= stop_at else math.inf for seconds, energy in runs)


def peer_reads(
    settings: Settings, instance: Instance, betas: tuple[float, float], sweeps: int, reads: int
) -> tuple[float, float, list[float]]:
    """The seconds of set-up, the seconds of one read, and the energy of each."""
    command = [settings.peers["dwave"], instance.ising, sweeps, *betas, sweeps, reads]
    set_up, *numbers = map(float, measure(command).output.split())
    energies = [instance.scale * energy + instance.offset for energy in numbers[1::2]]
    return set_up, statistics.fmean(numbers[::2]), energies


def peer_seconds(settings: Settings, instance: Instance, betas: tuple[float, float]) -> list[float]:
    """For each share, the median time of reading until it is reached, at the best sweep count."""
    best = [math.inf] * len(SHARES)
    sweeps, reads, seconds = 2, 100, 0.0
    while 2 * seconds < min(max(best), settings.limit):
        set_up, seconds, energies = peer_reads(settings, instance, betas, sweeps, reads)
        for k, share in enumerate(SHARES):
            if chance := sum(energy <= share * instance.best for energy in energies) / reads:
                needed = 1 if chance >= 0.5 else math.ceil(math.log(0.5) / math.log(1 - chance))
                best[k] = min(best[k], set_up + needed * seconds)
        sweeps *= 2
        reads = min(100, max(3, int(PEER_SECONDS_A_SETTING / (2 * seconds))))
    return best


def tuned_betas(settings: Settings, instance: Instance) -> tuple[float, float]:
    """The range on a grid that gives the lowest mean energy in 128 sweeps."""
    field = instance.typical_field
    grid = [(hot / field, cold / field) for hot in (0.5, 1, 1.5) for cold in (3, 5, 8)]
    return min(grid, key=lambda betas: sum(peer_reads(settings, instance, betas, 128, 6)[2]))


def peer_times(settings: Settings, instance: Instance) -> list[float]:
    """At its default temperatures, then at tuned ones."""
    if "dwave" not in settings.peers:
        return [math.nan] * 2 * len(SHARES)
    times: list[float] = remembered(
        settings,
        f"dwave-{instance.name}-{settings.limit:g}",
        lambda: peer_seconds(settings, instance, (0, 0))
        + peer_seconds(settings, instance, tuned_betas(settings, instance)),
        settings.reuse_peers,
    )
    return times


def race(settings: Settings, title: str, instances: Iterator[Instance]) -> None:
    gains: dict[str, list[float]] = {"default": [], "tuned": []}

    def row(instance: Instance) -> list[str]:
        note(instance.name)
        ours = [our_seconds(settings, instance, share) for share in SHARES]
        theirs = peer_times(settings, instance)
        for k, seconds in enumerate(theirs):
            gain = min(seconds, settings.limit) / min(ours[k % len(SHARES)], settings.limit)
            gains["default" if k < len(SHARES) else "tuned"].append(gain)
        return [instance.name, *map(milliseconds, ours + theirs)]

    sides = ("anneald", "dwave default", "dwave tuned")
    print_table(
        title,
        "CPU milliseconds on one thread, from the problem in memory to the answer, so with set-up "
        f"and without reading; a dash is not within {settings.limit:g} s. "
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


def qubo(settings: Settings) -> None:
    """The same on generated dense and real-valued problems."""
    names = [name for name in GENERATED if name in (settings.instances or GENERATED)]
    title = "QUBO and Ising: time to a share of the lowest energy that anneald finds in 5 s"
    race(settings, title, (generate(settings, name) for name in names))


def glass(*sides: int) -> dict[str, Any]:
    """A periodic lattice with random couplings of +-1."""
    sites = np.arange(math.prod(sides)).reshape(sides)
    random = np.random.default_rng(1)
    bonds = [
        np.c_[sites.ravel(), np.roll(sites, 1, axis).ravel(), random.choice([-1, 1], sites.size)]
        for axis in range(len(sides))
    ]
    return {"kind": "ising", "quadratic": np.concatenate(bonds).tolist()}


def spin_rows(settings: Settings) -> Iterator[list[str]]:
    lattice = {"type": "normalize", "target": {"kind": "lattice", "size": [32, 32]}}
    job = write_job(settings, "critical", lattice)
    result, _ = run_job(settings, job, None, temperature=CRITICAL_TEMPERATURE, seed=1, threads=1)
    yield [
        "log Z of the critical 32 × 32 lattice",
        f"{significant(result['elapsed'])} s, standard error {result['log_z_se']:.3f}, "
        f"off by {result['log_z'] - CRITICAL_LOG_Z:+.3f}",
    ]
    million = glass(100, 100, 100)
    for kind in ("minimize", "sample"):
        job = write_job(settings, "million", {"type": kind, "target": million})
        peak = run_job(settings, job, None, time_limit=3)[1].peak_bytes
        yield [f"`{kind}` on a million spins of degree 6", f"{peak / 2**20:.0f} MiB at the peak"]
    for kind, side in (("minimize", 128), ("sample", 128), ("normalize", 64)):
        job = write_job(settings, "glass", {"type": kind, "target": glass(side, side)})
        one, two = (run_job(settings, job, None, time_limit=1, threads=n)[0] for n in (1, 2))
        gain = (two["iterations"] / two["elapsed"]) / (one["iterations"] / one["elapsed"])
        yield [f"`{kind}` on a {side} × {side} glass, two threads", f"{gain:.2f}x the moves of one"]


def spins(settings: Settings) -> None:
    """A partition function, the memory of a million spins, and the gain from a second thread."""
    print_table("Spins", "Default settings.", ["figure", "measured"], spin_rows(settings))
