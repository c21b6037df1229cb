"""Concorde's linkern, LKH 3 and GA-EAX, each at the settings that suit some instances best."""

import math
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from common import SEEDS, Settings, cpu_seconds, measure, median_over_seeds
from tsp_instances import Instance

ENDLESS = 1_000_000_000
# How each program reports the length of its best tour so far.
REPORT = {
    "linkern": re.compile(rb"(?:Best:|Final Cycle:) (\d+)\s"),
    "lkh": re.compile(rb"\* \d+: Cost = (\d+),"),
    "eax": re.compile(rb"\d+: (\d+) "),
}


@dataclass(frozen=True)
class Peer:
    name: str
    program: str
    options: Sequence[str]


def lkh(name: str, **parameters: object) -> Peer:
    lines = [f"{key.upper()} = {value}" for key, value in parameters.items()]
    return Peer(f"LKH {name}", "lkh", lines)


LINKERN = Peer("linkern", "linkern", [])
GEOMETRIC = Peer("linkern geometric", "linkern", ["-I", "2", "-K", "1"])
QUADRANT = lkh("quadrant", candidate_set_type="QUADRANT", move_type=4, gain23="NO")
DELAUNAY = lkh(
    "Delaunay", candidate_set_type="DELAUNAY PURE", initial_period=50, move_type=4, gain23="NO"
)
POPMUSIC = lkh(
    "POPMUSIC",
    candidate_set_type="POPMUSIC",
    popmusic_solutions=10,
    initial_period=100,
    move_type=5,
    gain23="NO",
)
PATCHING = lkh("patching", subgradient="NO", move_type=3, patching_c=3, patching_a=2)
ASCENT = lkh("ascent", initial_period=50, move_type=3, patching_c=3, patching_a=2)
SPECIAL = lkh(
    "special", subgradient="NO", move_type="5 SPECIAL", gain23="NO", kick_type=4, max_swaps=0
)
# Members, and children of each pair.
EAX = [Peer(f"GA-EAX {size}", "eax", [str(size), "30"]) for size in (30, 100)]


def unfit(gap: float) -> list[Peer]:
    """Those that are never the first to come this close."""
    return [GEOMETRIC, QUADRANT] if gap < 0.25 else EAX


def peers_for(settings: Settings, instance: Instance) -> list[Peer]:
    """Those that are installed and can read the instance, likely winners first."""
    if instance.directed:
        peers = [PATCHING, SPECIAL, ASCENT]
    elif instance.has_points:
        peers = [GEOMETRIC, QUADRANT, DELAUNAY, LINKERN, POPMUSIC, *EAX]
    else:
        peers = [LINKERN, POPMUSIC, PATCHING, SPECIAL, ASCENT]
    return [peer for peer in peers if peer.program in settings.peers]


# The settings that get closest to the optimum in some seconds.
THOROUGH = (LINKERN, DELAUNAY, PATCHING, ASCENT)


def run_peer(
    settings: Settings, peer: Peer, instance: Instance, seed: int, seconds: float, target: int = 0
) -> tuple[float, float]:
    """The shortest length found until the target or the CPU time is reached, and the time taken."""
    best, read = math.inf, 0

    # LKH stops by itself only on a tour of exactly its OPTIMUM, so its reports are watched.
    def watch(pid: int, _age: float, output: bytes) -> bool:
        nonlocal best, read
        for report in REPORT[peer.program].finditer(output, read):
            best, read = min(best, int(report[1])), report.end()
        return best <= target or cpu_seconds(pid) > seconds

    program = settings.peers[peer.program]
    if peer.program == "linkern":
        goal = ["-h", target] if target else []
        command = [program, "-s", seed, "-R", ENDLESS, *goal, *peer.options, instance.path]
        process = measure(command, watch)
    elif peer.program == "eax":
        with tempfile.TemporaryDirectory() as folder:
            command = ["stdbuf", "-oL", program, 1, f"{folder}/eax", *peer.options, instance.path]
            process = measure(command, watch)
    else:
        lines = [f"PROBLEM_FILE = {instance.path}", f"SEED = {seed}", f"MAX_TRIALS = {ENDLESS}"]
        lines += ["RUNS = 1", "INITIAL_TOUR_ALGORITHM = GREEDY", *peer.options]
        lines += [f"OPTIMUM = {target}"] if target else []
        with tempfile.NamedTemporaryFile("w", suffix=".par") as parameters:
            print(*lines, sep="\n", file=parameters, flush=True)
            process = measure([program, parameters.name], watch)
    return best, process.cpu


def fastest_peer(
    settings: Settings, instance: Instance, peers: list[Peer], target: int, cut_off: float
) -> tuple[float, str]:
    """The least median CPU time to the target, and whose it is.

    A run is also cut off once it is slower than the best median so far. Beyond 5,000 cities, a
    setting that is then still 0.1% short of the target gets no further seed.
    """
    best, winner = math.inf, "–"
    hopeless: list[Peer] = []
    for peer in peers:

        def seconds(seed: int) -> float:
            if peer in hopeless:
                return math.inf
            length, cpu = run_peer(settings, peer, instance, seed, min(best, cut_off), target)
            if seed == SEEDS[0] and instance.size > 5000 and length > 1.001 * target:
                hopeless.append(peer)
            return cpu if length <= target and cpu <= min(best, cut_off) else math.inf

        # GA-EAX takes no seed.
        median = seconds(0) if peer.program == "eax" else median_over_seeds(seconds)
        if median < best:
            best, winner = median, peer.name
    return best, winner
