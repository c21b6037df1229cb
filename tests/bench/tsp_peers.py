"""Concorde's linkern and LKH 3, each at the settings that suit some kind of instance best."""

import math
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from common import Settings, cpu_seconds, measure, median_over_seeds
from tsp_instances import Instance

ENDLESS = 1_000_000_000
# How each program reports the length of its best tour so far.
REPORT = {
    "linkern": re.compile(rb"(?:Best:|Final Cycle:) (\d+)\s"),
    "lkh": re.compile(rb"\* \d+: Cost = (\d+),"),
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


def peers_for(settings: Settings, instance: Instance) -> list[Peer]:
    """Those that are installed and can read the instance, likely winners first."""
    if instance.directed:
        peers = [PATCHING, SPECIAL, ASCENT]
    elif instance.has_points:
        peers = [GEOMETRIC, LINKERN, QUADRANT, DELAUNAY, POPMUSIC]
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
    else:
        lines = [f"PROBLEM_FILE = {instance.path}", f"SEED = {seed}", f"MAX_TRIALS = {ENDLESS}"]
        lines += ["RUNS = 1", "INITIAL_TOUR_ALGORITHM = GREEDY", *peer.options]
        lines += [f"OPTIMUM = {target}"] if target else []
        with tempfile.NamedTemporaryFile("w", suffix=".par") as parameters:
            print(*lines, sep="\n", file=parameters, flush=True)
            process = measure([program, parameters.name], watch)
    return best, process.cpu


def fastest_peer(settings: Settings, instance: Instance, target: int) -> tuple[float, str]:
    """The least median CPU time to the target, and whose it is.

    A run is cut off once it is slower than the best median so far. Until there is one, all get the
    same allowance, which grows, so that a setting that stalls cannot hold up the rest.
    """
    best, winner = math.inf, "–"
    allowance = 0.0
    while best == math.inf and allowance < settings.limit:
        allowance = min(max(4 * allowance, 0.1, 3e-5 * instance.size), settings.limit)
        for peer in peers_for(settings, instance):

            def seconds(seed: int) -> float:
                length, cpu = run_peer(settings, peer, instance, seed, min(best, allowance), target)
                return cpu if length <= target and cpu <= allowance else math.inf

            median = median_over_seeds(seconds)
            if median < best:
                best, winner = median, peer.name
    return best, winner
