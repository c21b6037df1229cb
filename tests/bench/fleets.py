"""Vehicle routing against HGS-CVRP, PyVRP, FILO2 and VROOM, from a running daemon.

DATA holds VRPLIB files, each with its best known plan as a .sol file. The instances named here
were held out of tuning, and INSTANCES replaces them."""

import math
import random
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import fleets_peers as peers
from common import SEEDS, Cost, Settings, post_job, print_table, significant, write_job
from fleets_streets import street_problem

SMALL = "X-n139-k10 X-n172-k51 X-n209-k16 X-n242-k48 X-n275-k28".split()
MEDIUM = "X-n393-k38 X-n627-k43 RC1_10_4 R2_10_6".split()
LARGE = ["Antwerp2"]
MINUTE = ["X-n627-k43", "R2_10_6"]
# Each is given the vehicles in its name, which are fewer than its best known plan uses.
TIGHT = "X-n101-k25 X-n289-k60 X-n313-k71 X-n336-k84 X-n586-k159".split()
# Tasks, seed, and tasks a van.
STREETS = [(150, 11, 16), (200, 12, 26), (300, 13, 16)]
Row = Sequence[object]


def stop_count(file: Path) -> int:
    found = re.search(r"DIMENSION\s*:\s*(\d+)", file.read_text())
    assert found
    return int(found[1]) - 1


def files(settings: Settings, names: list[str], least: int, most: float) -> list[Path]:
    found = settings.data_files(*(f"{name}.vrp" for name in settings.instances or names))
    # Sets with prizes reuse the names of those with windows.
    plain = [file for file in found if "PRIZE_SECTION" not in file.read_text()]
    return [file for file in plain if least <= stop_count(file) < most]


def best_known(file: Path) -> float:
    found = re.search(r"Cost:?\s+([\d.]+)", file.with_suffix(".sol").read_text())
    assert found
    return float(found[1])


def gap(file: Path, cost: float) -> str:
    return f"{100 * (cost / best_known(file) - 1):.2f}%" if math.isfinite(cost) else "–"


def solve(settings: Settings, file: Path, **options: Any) -> tuple[float, int, Cost]:
    """The plan's cost and unassigned tasks, and what the job took."""
    if file.suffix == ".json":
        options["format"] = "vroom"
    else:
        options |= {
            "format": "vrplib",
            "rounding": "dimacs" if peers.has_windows(file) else "nearest",
        }
    result, took = post_job(settings, file, **{"threads": 1, "seed": 1} | options)
    return result["summary"]["cost"], result["summary"]["unassigned"], took


def seconds_to(
    settings: Settings,
    file: Path,
    target: float,
    patience: float,
    unassigned: int = 0,
    seeds: Sequence[int] = SEEDS,
    iterations: int = 4000,
) -> float:
    """Annealing cools over its budget, so this doubles the budget until most seeds reach the
    target, and returns their median CPU time. Iterations, unlike a time limit, ignore the
    machine's load."""
    while True:
        times: list[float] = []
        for seed in seeds:
            cost, left, took = solve(
                settings, file, max_iterations=iterations, stop_at=target, seed=seed
            )
            times.append(took.cpu if (left, cost) <= (unassigned, target + 1e-6) else math.inf)
            if 2 * times.count(math.inf) > len(seeds):
                break
        else:
            return statistics.median(times)
        if 2 * took.cpu > patience:
            return math.inf
        iterations *= 2


def with_mean(rows: Iterator[tuple[Row, float]]) -> Iterator[Row]:
    """Ends each row with its ratio, and adds their geometric mean. A ratio of 0 is a miss."""
    ratios, width = [], 0
    for row, ratio in rows:
        yield [*row, f"{significant(ratio, 2)}x" if ratio else "–"]
        ratios.append(ratio)
        width = len(row)
    if reached := [ratio for ratio in ratios if ratio]:
        mean = significant(statistics.geometric_mean(reached), 2)
        label = f"geometric mean of the {len(reached)} reached, of {len(ratios)}"
        yield [label, *[""] * (width - 1), f"{mean}x"]


def peer_costs(settings: Settings, file: Path, seconds: float) -> dict[str, float]:
    """One run of each peer serves for both half a minute and a minute."""
    length = 60 if file.stem in (settings.instances or MINUTE) else 30
    names = ["pyvrp"] if peers.has_windows(file) else ["hgs", "pyvrp"]
    for name in names:
        if name in settings.peers and (name, file) not in TRACES:
            TRACES[name, file] = peers.trace_of(settings, name, file, length)
    return {
        name: peers.cost_after(TRACES.get((name, file), []), seconds) for name in ("hgs", "pyvrp")
    }


TRACES: dict[tuple[str, Path], peers.Trace] = {}


def medium(settings: Settings) -> Iterator[tuple[Row, float]]:
    for file in files(settings, MEDIUM, 300, 1001):
        costs = peer_costs(settings, file, 30)
        if math.isfinite(target := min(costs.values())):
            ours = seconds_to(settings, file, target, 15)
            yield [file.stem, *(gap(file, c) for c in costs.values()), significant(ours)], 30 / ours


def small(settings: Settings) -> Iterator[tuple[Row, float]]:
    patience = 8
    for file in files(settings, SMALL, 0, 300) if "hgs" in settings.peers else []:
        target = 1.003 * best_known(file)
        trace = peers.trace_of(settings, "hgs", file, patience)
        theirs = min((at for at, cost in trace if cost <= target), default=math.inf)
        ours = seconds_to(settings, file, target, patience)
        shown = significant(theirs) if math.isfinite(theirs) else f"over {patience}"
        yield [file.stem, shown, significant(ours)], min(theirs, patience) / ours


def minute(settings: Settings) -> Iterator[Row]:
    for file in files(settings, MINUTE, 0, 1001):
        trial = 1_000_000
        iterations = round(trial * 60 / solve(settings, file, max_iterations=trial)[2].cpu)
        ours, _, took = solve(settings, file, max_iterations=iterations)
        costs = [*peer_costs(settings, file, 60).values(), ours]
        yield [file.stem, *(gap(file, cost) for cost in costs), significant(took.cpu)]


def streets(
    settings: Settings, shapes: list[tuple[int, int, int]], breaks: bool
) -> Iterator[tuple[Row, float]]:
    for shape in shapes if "vroom" in settings.peers else []:
        request = street_problem(*shape)
        for vehicle in [] if breaks else request["vehicles"]:
            del vehicle["breaks"]
        name = "streets-{}-{}-{}".format(*shape) + ("" if breaks else "-no-breaks")
        file = write_job(settings, name, request)
        theirs, target, unassigned = peers.vroom(settings, file)
        ours = seconds_to(settings, file, target, theirs / 2, unassigned, iterations=1000)
        cost, left, took = solve(settings, file)
        row = [shape[0], f"{target:,} ({unassigned})", significant(theirs), f"{cost:,} ({left})"]
        yield [*row, significant(took.cpu), significant(ours)], theirs / ours


def large(settings: Settings) -> Iterator[tuple[Row, float]]:
    for file in files(settings, LARGE, 1001, math.inf) if "filo2" in settings.peers else []:
        theirs, target = peers.filo2(settings, file, 60)
        cost, left, first = solve(settings, file, max_iterations=1)
        assert left == 0
        ours = seconds_to(settings, file, target, theirs, seeds=[1], iterations=1_000_000)
        row = [file.stem, gap(file, cost), significant(first.cpu), gap(file, target)]
        yield [*row, significant(theirs), significant(ours)], theirs / ours


def tight(settings: Settings) -> Iterator[Row]:
    for file in files(settings, TIGHT, 0, math.inf):
        if fleet := re.search(r"-k(\d+)$", file.stem):
            runs = [solve(settings, file, vehicles=int(fleet[1]), seed=seed) for seed in SEEDS]
            seconds = statistics.median(took.cpu for _, _, took in runs)
            yield [file.stem, ", ".join(str(left) for _, left, _ in runs), significant(seconds)]


def uniform_problem(rule: str, stops: int) -> dict[str, Any]:
    """The same stops for each rule, with a depot in the middle."""
    r, width = random.Random(1), 16 * math.isqrt(stops)
    van: dict[str, Any] = {"id": 1, "count": stops // 5, "capacity": [400]}
    van["start"] = van["end"] = [width // 2, width // 2]
    jobs: list[dict[str, Any]] = []
    for i in range(stops):
        place, opens = [r.randrange(width), r.randrange(width)], width + r.randrange(1500)
        jobs.append({"id": i, "location": place, "delivery": [r.randint(1, 30)], "service": 30})
        if rule == "windows":
            jobs[-1]["time_windows"] = [[opens, opens + 200]]
    vans = [van | {"time_window": [0, 2 * width + 300]} if rule == "shifts" else van]
    if rule == "mixed fleet":
        vans = [
            van | {"id": k, "capacity": [200 * k], "costs": {"fixed": 50 * k * (k + 1)}}
            for k in (1, 2, 3)
        ]
    return {"type": "vrp", "metric": "euclidean", "vehicles": vans, "jobs": jobs}


def ten_thousand(settings: Settings) -> Iterator[Row]:
    budgets: list[dict[str, int]] = [{"max_iterations": 1}, {"max_iterations": 500_000}, {}]
    for rule in "loads", "shifts", "windows", "mixed fleet":
        file = write_job(settings, rule.replace(" ", "-"), uniform_problem(rule, 10_000))
        runs = [post_job(settings, file, threads=1, seed=1, **budget) for budget in budgets]
        assert all(result["summary"]["unassigned"] == 0 for result, _ in runs)
        costs = [result["summary"]["cost"] for result, _ in runs]
        yield [
            rule,
            *(
                f"{100 * (cost / costs[-1] - 1):.1f}% at {significant(took.cpu)} s"
                for cost, (_, took) in zip(costs, runs)
            ),
        ]


def two_threads(settings: Settings) -> Iterator[tuple[Row, float]]:
    for file in files(settings, MINUTE, 300, math.inf):
        gaps, walls = [], []
        for threads in 1, 2:
            runs = [
                solve(settings, file, max_iterations=2_000_000, threads=threads, seed=seed)
                for seed in SEEDS
            ]
            gaps.append(gap(file, statistics.mean(cost for cost, _, _ in runs)))
            walls.append(statistics.mean(took.wall for _, _, took in runs))
        yield [file.stem, *gaps, *map(significant, walls)], walls[0] / walls[1]


def fleets(settings: Settings) -> None:
    """Vehicle routing against HGS-CVRP, PyVRP, FILO2 and VROOM."""
    print_table(
        "Fleets of 300 to 1,000 stops",
        "The peers' gaps to the best known cost after 30 CPU seconds, and our CPU seconds to the"
        " better one. Ours is the median of three seeds, at the first budget of a doubling"
        " series at which two of them reach it.",
        ["instance", "HGS", "PyVRP", "anneald, s", "sooner"],
        with_mean(medium(settings)),
    )
    print_table(
        "Fleets of 100 to 300 stops",
        "CPU seconds to 0.3% above the best known cost. Where HGS ran out, the ratio is a floor.",
        ["instance", "HGS", "anneald", "sooner"],
        with_mean(small(settings)),
    )
    print_table(
        "Fleets after a minute",
        "The gap to the best known cost, with one seed. A short run chooses our iterations.",
        ["instance", "HGS", "PyVRP", "anneald", "CPU s"],
        minute(settings),
    )
    for shapes, breaks in (STREETS, True), (STREETS[:1], False):
        print_table(
            f"Street problems {'with' if breaks else 'without'} breaks",
            "Costs, with the tasks left out in brackets, and CPU seconds. VROOM runs with `-x 5`.",
            ["tasks", "VROOM", "s", "anneald by default", "s", "s to VROOM's plan", "sooner"],
            with_mean(streets(settings, shapes, breaks)),
        )
    print_table(
        "Fleets of thousands of stops",
        "Gaps to the best known cost and CPU seconds, with one seed.",
        ["instance", "first plan", "s", "FILO2", "s", "s to FILO2's cost", "sooner"],
        with_mean(large(settings)),
    )
    print_table(
        "Fleets of 10,000 generated stops",
        "How far each plan is above that of the default budget, and its CPU seconds.",
        ["rule", "first plan", "500,000 iterations", "default"],
        ten_thousand(settings),
    )
    print_table(
        "Fleets with the fewest vehicles that could carry the load",
        "Default settings, with three seeds.",
        ["instance", "tasks left out", "CPU s"],
        tight(settings),
    )
    print_table(
        "Fleets on two threads",
        "The gap and the wall seconds of two million iterations, as means of three seeds.",
        ["instance", "one thread", "two", "one, s", "two, s", "sooner"],
        with_mean(two_threads(settings)),
    )
