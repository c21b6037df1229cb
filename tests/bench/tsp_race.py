"""Time until a tour is within a gap of the best known, against the fastest peer."""

import math
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import tsp_instances
from common import (
    SEEDS,
    Settings,
    median_over_seeds,
    milliseconds,
    note,
    post_job,
    print_table,
    remembered,
    run_job,
)
from tsp_generators import POINT_SETS, ROAD_MATRICES
from tsp_instances import Instance
from tsp_peers import THOROUGH, Peer, fastest_peer, peers_for, run_peer, unfit

SYMMETRIC = "pr1002 pcb3038 fl3795 fnl4461 rl5915 usa13509 d18512 pla85900".split()
HELD_OUT = "u1060 nrw1379 fl1577 u1817 pr2392 rl5934 pla7397 rl11849 d15112 pla33810".split()
WITH_A_FIXED_EDGE = "linhp318"  # which anneald refuses
# Below this the time of any solver is that of starting a process.
SMALLEST_RACED = 100


def reference(settings: Settings, instance: Instance) -> int:
    """The optimum, or else the shortest tour that any solver found in a longer run."""
    if instance.optimum is not None:
        return instance.optimum
    seconds = min(max(instance.size / (500 if instance.directed else 2000), 1), 5)

    def longer_run(peer: Peer | None) -> float:
        note(f"{instance.name}: a reference length by {peer.name if peer else 'anneald'}")
        if peer:
            return run_peer(settings, peer, instance, 100, seconds)[0]
        return float(run_job(settings, instance.path, time_limit=seconds, seed=100)[0]["length"])

    solvers = [None, *(peer for peer in peers_for(settings, instance) if peer in THOROUGH)]
    lengths = [
        remembered(
            settings, f"{instance.key} length {p.name if p else 'anneald'}", partial(longer_run, p)
        )
        for p in solvers
    ]
    return round(float(min(lengths)))


def target_length(settings: Settings, instance: Instance, gap: float) -> int:
    return math.floor(reference(settings, instance) * (1 + gap / 100))


def time_to(settings: Settings, file: Path, target: float, threads: int = 1) -> float:
    """The median time from a request to its answer, which is a tour of that length or less."""

    def seconds(seed: int) -> float:
        result, cost = post_job(
            settings, file, stop_at=target, threads=threads, time_limit=settings.limit, seed=seed
        )
        if sorted(result["tour"]) != list(range(len(result["tour"]))):
            raise RuntimeError(f"{file}, seed {seed}: the tour repeats or skips a stop")
        return cost.wall if result["length"] <= target else math.inf

    return median_over_seeds(seconds)


def peer_time(
    settings: Settings, instance: Instance, target: int, gap: float, cut_off: float
) -> tuple[float, str]:
    key = f"{instance.key} time to {target} within {cut_off:.1g} {' '.join(settings.peers)}"
    peers = [p for p in peers_for(settings, instance) if p not in unfit(gap)]
    race = partial(fastest_peer, settings, instance, peers, target, cut_off)
    seconds, name = remembered(settings, key, race, settings.reuse_peers)
    return seconds, name


def race(
    settings: Settings, title: str, instances: list[Instance], gaps: list[float], patience: float
) -> None:
    """A peer is cut off once it has had `patience` times our time."""
    if not instances:
        return
    references = [reference(settings, instance) for instance in instances]
    ratios: dict[float, dict[str, float]] = {gap: {} for gap in gaps}

    def cells(instance: Instance, gap: float) -> list[str]:
        target = target_length(settings, instance, gap)
        ours = time_to(settings, instance.path, target)
        if not settings.peers:
            return [milliseconds(ours)]
        cut_off = min(patience * ours, settings.limit)
        theirs, name = peer_time(settings, instance, target, gap, cut_off)
        ratios[gap][instance.name] = ratio = min(theirs, cut_off) / ours
        if theirs == math.inf:
            return [milliseconds(ours), "–", f"> {ratio:.1f}"]
        return [milliseconds(ours), f"{milliseconds(theirs)}, {name}", f"{ratio:.1f}"]

    def rows() -> Iterator[list[str]]:
        for instance, length in zip(instances, references):
            yield [instance.name, f"{length:,}", *(c for g in gaps for c in cells(instance, g))]

    columns = ["ms to {:g}%", "fastest peer", "times sooner"][: 3 if settings.peers else 1]
    print_table(
        title,
        f"One thread, median of {len(SEEDS)} seeds: for anneald the wall time from request to "
        "answer, and for a peer the CPU time of its process. The reference is the optimum where it "
        f"is known, else the best of longer runs. A peer is cut off at {patience:g} times our "
        "time, and then counts as that.",
        ["instance", "reference", *(column.format(gap) for gap in gaps for column in columns)],
        rows(),
    )
    for gap, of_gap in ratios.items():
        if of_gap:
            print(summary(gap, of_gap), end="\n\n")


def summary(gap: float, ratios: dict[str, float]) -> str:
    least = min(ratios, key=ratios.__getitem__)
    if ratios[least] == 0:
        return f"To {gap:g}%: anneald missed it on {least}."
    return (
        f"To {gap:g}%: {statistics.geometric_mean(ratios.values()):.1f}x sooner as a geometric "
        f"mean, and {ratios[least]:.1f}x at least ({least})."
    )


def groups(settings: Settings, largest: int) -> Iterator[tuple[str, list[Instance]]]:
    if settings.instances:
        yield "Chosen instances", [i for i in tsp_instances.named(settings) if i.size <= largest]
        return
    at_hand = [i for i in tsp_instances.published(settings) if i.size <= largest]
    yield "Published, and used in tuning", [i for i in at_hand if i.name in SYMMETRIC]
    yield "Published, and held out", [i for i in at_hand if i.name in HELD_OUT]
    yield "Generated afresh", [
        i for i in tsp_instances.generated(settings, POINT_SETS) if i.size <= largest
    ]


def symmetric(settings: Settings) -> None:
    """Time to the gap and to half of it, on symmetric instances or on those that are named."""
    for title, instances in groups(settings, 100_000):
        race(settings, title, instances, [settings.gap, settings.gap / 2], 10)


def close(settings: Settings) -> None:
    """Time to a tenth of the gap, up to 20,000 cities."""
    for title, instances in groups(settings, 20_000):
        # So close, only an optimum will do as the reference.
        known = [i for i in instances if i.optimum or settings.instances]
        race(settings, title, known, [settings.gap / 10], 10)


def minute(settings: Settings) -> None:
    """Time to the optimum, for at most a minute, on published instances of up to 20,000 cities."""
    instances = tsp_instances.named(settings) or [
        i
        for i in tsp_instances.published(settings)
        if i.size <= 20_000 and not i.directed and i.name != WITH_A_FIXED_EDGE
    ]

    def row(instance: Instance) -> list[str]:
        best = reference(settings, instance)
        result, cost = run_job(
            settings, instance.path, threads=1, time_limit=60, stop_at=best, seed=1
        )
        above = 100 * (result["length"] / best - 1)
        return [instance.name, milliseconds(cost.wall), f"{above:.4f}"]

    with ThreadPoolExecutor(2) as pool:
        print_table(
            "Given a minute",
            "One run each on one thread, which ends at the optimum. Two run at a time.",
            ["instance", "ms", "% above the optimum"],
            pool.map(row, instances),
        )


def directed(settings: Settings) -> None:
    """Time to the gap and to half of it, on asymmetric instances."""
    at_hand = tsp_instances.published(settings)
    large = [i for i in at_hand if i.directed and i.size >= SMALLEST_RACED]
    roads = tsp_instances.generated(settings, ROAD_MATRICES)
    for title, instances in ("Published asymmetric instances", large), ("Road matrices", roads):
        race(settings, title, instances, [settings.gap, settings.gap / 2], 10)
