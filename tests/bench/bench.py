"""Runs the benchmarks and prints their figures as Markdown. `make bench` calls this."""

import argparse
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import breadth
import breadth_service
import chains
import constrained
import costs
import fleets
import integrals
import large_models
import models
import owners
import penalty_qubos
import permutations
import scaling
import spins
import stan_programs
import stores
import tsp_figures
import tsp_race
from common import Settings

PEERS = {
    "linkern": "Concorde's linkern",
    "lkh": "LKH 3",
    "eax": "GA-EAX",
    "hgs": "HGS-CVRP's program",
    "pyvrp": "a folder from which Python can import pyvrp",
    "filo2": "FILO2's program",
    "vroom": "VROOM's program",
    "dwave": "a program around dwave-samplers, as spins.py describes",
    "earlier": "another build of anneald, for the suite `owners` to compare with",
    "simanneal": "a checkout of simanneal",
    "mip": "a Python that has highspy, pyscipopt and ortools",
    "printemps": "the standalone solver of PRINTEMPS",
    "nuwls": "NuWLS",
    "cmdstan": "the folder of CmdStan, with its makefile",
    "posteriordb": "a checkout of posteriordb, for its programs",
    "programs": "a folder of Stan programs, each NAME.stan with a NAME.data.json or NAME.data.R",
}


def service(settings: Settings) -> None:
    """The cost of the HTTP service."""
    script = Path(__file__).with_name("service.py")
    bare = settings.binary.parent / "tests/bench/bare_handler"
    sys.stdout.flush()
    subprocess.run(
        [sys.executable, script, "--binary", settings.binary, "--bare", bare], check=True
    )


def load(settings: Settings) -> None:
    """Ten thousand event streams, and a hundred thousand tiny jobs."""
    sys.stdout.flush()
    script = Path(__file__).with_name("load.py")
    subprocess.run([sys.executable, script, "--binary", settings.binary], check=True)


def dashboard(settings: Settings) -> None:
    """The dashboard: first paint, a long list, panning and the cost of watching."""
    # Here, so that the other suites run on a Python without selenium.
    from dashboard import measure_dashboard

    measure_dashboard(settings)


def pages(settings: Settings) -> None:
    """The browser's CPU time for each page of the dashboard, at three sizes."""
    from breadth_pages import measure_pages

    measure_pages(settings)


def headlines(settings: Settings) -> None:
    """The races of the README: routes and models that were held out of tuning, and Gset."""
    routes = replace(settings, instances=tsp_race.HELD_OUT)
    tsp_race.symmetric(routes)
    tsp_race.close(routes)
    spins.maxcut(replace(settings, limit=2))
    models.models(replace(settings, instances=models.HELD_OUT.split()))


SUITES: dict[str, Callable[[Settings], None]] = {
    suite.__name__: suite
    for suite in (
        headlines,
        tsp_race.symmetric,
        tsp_race.close,
        tsp_race.minute,
        tsp_race.directed,
        tsp_figures.defaults,
        tsp_figures.million,
        tsp_figures.textbook,
        tsp_figures.threads,
        tsp_figures.variants,
        tsp_figures.bound,
        fleets.fleets,
        spins.maxcut,
        spins.bestcuts,
        spins.cutthreads,
        spins.qubo,
        spins.spins,
        permutations.qap,
        permutations.flowshop,
        penalty_qubos.penalties,
        constrained.constrained,
        chains.chains,
        integrals.integrals,
        models.models,
        models.references,
        models.odes,
        stan_programs.programs,
        large_models.firstdraw,
        large_models.large,
        models.optimize,
        breadth.breadth,
        breadth_service.requests,
        pages,
        scaling.cores,
        scaling.paths,
        costs.costs,
        service,
        load,
        stores.stores,
        owners.owners,
        dashboard,
    )
}


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def parse_arguments() -> tuple[Settings, list[str]]:
    listing = "\n".join(f"  {name:10} {suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"suites:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--binary", type=existing, default="build/anneald")
    add("--data", type=existing, help="a folder of TSPLIB files, with optima.csv (name, optimum)")
    add("--cache", type=Path, default="build/bench", help="for generated instances and references")
    add("--suites", nargs="+", choices=SUITES, metavar="SUITE", help="all but large by default")
    add("--instances", nargs="+", default=[], metavar="NAME", help="as pr1002 or clustered4000")
    add("--gap", type=float, default=1, help="percent above the reference to reach (1)")
    add("--limit", type=float, default=20, help="seconds after which a run has missed (20)")
    add("--reuse-peers", action="store_true", help="take peers' times from an earlier run")
    for name, title in PEERS.items():
        add(f"--{name}", type=existing, metavar="PATH", help=title)
    given = parser.parse_args()
    settings = Settings(
        binary=given.binary,
        data=given.data,
        cache=given.cache.resolve(),
        instances=given.instances,
        peers={name: path for name in PEERS if (path := getattr(given, name))},
        gap=given.gap,
        limit=given.limit,
        reuse_peers=given.reuse_peers,
    )
    every = [name for name in SUITES if name not in ("headlines", "large")]
    return settings, given.suites or (["symmetric"] if given.instances else every)


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs"


def main() -> None:
    settings, suites = parse_arguments()
    settings.cache.mkdir(parents=True, exist_ok=True)
    reused = " Peers' times may be from an earlier run." if settings.reuse_peers else ""
    print(f"Measured on {machine()}.{reused}\n")
    for name in suites:
        SUITES[name](settings)


if __name__ == "__main__":
    main()
