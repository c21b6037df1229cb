"""Time until a tour is within a gap of the best known, against the fastest peer."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tsp_instances
from common import (
    SEEDS,
    Settings,
    median_over_seeds,
    milliseconds,
    note,
    print_table,
    ratio_summary,
    remembered,
    run_job,
    significant,
)
from tsp_generators import POINT_SETS, ROAD_MATRICES
from tsp_instances import Instance
from tsp_peers import THOROUGH, Peer, fastest_peer, peers_for, run_peer

SYMMETRIC = "pr1002 pcb3038 fl3795 fnl4461 rl5915 usa13509 d18512 pla85900".split()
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


def time_to(
    settings: Settings, file: Path, target: float, threads: int = 1, wall: bool = False
) -> float:
    """The median time that `anneald run` takes to reach a length, by default in CPU seconds."""

    def seconds(seed: int) -> float:
        result, process = run_job(
            settings, file, stop_at=target, threads=threads, time_limit=settings.limit, seed=seed
        )
        if sorted(result["tour"]) != list(range(len(result["tour"]))):
            raise RuntimeError(f"{file}, seed {seed}: the tour repeats or skips a stop")
        if result["length"] > target:
            return math.inf
        return process.wall if wall else process.cpu

    return median_over_seeds(seconds)


def peer_time(settings: Settings, instance: Instance, target: int) -> tuple[float, str]:
    key = f"{instance.key} time to {target} within {settings.limit:g} {' '.join(settings.peers)}"
    race = partial(fastest_peer, settings, instance, target)
    seconds, name = remembered(settings, key, race, settings.reuse_peers)
    return seconds, name


def race(settings: Settings, title: str, instances: list[Instance]) -> None:
    if not instances:
        return
    targets = [target_length(settings, instance, settings.gap) for instance in instances]
    ratios: dict[str, float] = {}

    def rows() -> Iterator[list[str]]:
        for instance, target in zip(instances, targets):
            ours = time_to(settings, instance.path, target)
            row = [instance.name, f"{reference(settings, instance):,}", milliseconds(ours)]
            if settings.peers:
                theirs, name = peer_time(settings, instance, target)
                ratios[instance.name] = ours / theirs
                row += [milliseconds(theirs), name, significant(ours / theirs or math.nan, 2)]
            yield row

    header = ["instance", "reference", "anneald, ms"]
    print_table(
        f"Time to within {settings.gap:g}%: {title}",
        f"CPU time of the whole process on one thread, median of {len(SEEDS)} seeds. The reference "
        "is the optimum where it is known, else the best of longer runs. "
        f"A dash is not within {settings.limit:g} s.",
        header + (["fastest peer, ms", "peer", "ratio"] if settings.peers else []),
        rows(),
    )
    if ratios:
        print(ratio_summary("anneald's time over the fastest peer's", ratios), end="\n\n")


def symmetric(settings: Settings) -> None:
    """Time to a gap on symmetric instances, or on the instances that are named."""
    if settings.instances:
        race(settings, "chosen instances", tsp_instances.named(settings))
        return
    at_hand = [instance for instance in tsp_instances.published(settings) if not instance.directed]
    usual = [instance for instance in at_hand if instance.name in SYMMETRIC]
    race(settings, "published instances", usual or at_hand)
    race(settings, "generated point sets", tsp_instances.generated(settings, POINT_SETS))


def directed(settings: Settings) -> None:
    """Time to a gap on asymmetric instances."""
    at_hand = tsp_instances.published(settings)
    large = [i for i in at_hand if i.directed and i.size >= SMALLEST_RACED]
    race(settings, "published asymmetric instances", large)
    race(settings, "generated road matrices", tsp_instances.generated(settings, ROAD_MATRICES))
