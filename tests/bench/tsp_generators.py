"""Seeded route instances in TSPLIB form.

A name is a kind, a size and, if wanted, a seed: uniform1000, clustered5000, drilling4000-7,
roads200. Run alone, this writes the named instances into a folder.
"""

import argparse
import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

Integers = NDArray[np.int64]

SIDE = 1_000_000
POINT_SETS = [
    *(f"uniform{size}-7" for size in (1000, 5000, 20000)),
    *(f"clustered{size}-7" for size in (1000, 3000, 10000)),
    *(f"drilling{size}-7" for size in (1000, 3000, 10000)),
]
ROAD_MATRICES = [f"roads{size}" for size in (100, 200, 500, 1000, 2000)]


def uniform(count: int, rng: Generator) -> Integers:
    return rng.integers(SIDE, size=(count, 2))


def clustered(count: int, rng: Generator) -> Integers:
    """As in the DIMACS challenge: normal clouds of about 100, with deviation side / sqrt(count)."""
    centres = uniform(max(count // 100, 1), rng)
    offsets = rng.normal(scale=SIDE / math.sqrt(count), size=(count, 2))
    return np.asarray(rng.choice(centres, count) + offsets.astype(np.int64))


def footprint(rng: Generator) -> list[tuple[int, int]]:
    """The holes of one part of a circuit board, in pin pitches."""
    kind = rng.choice(["chip", "connector", "array", "via"], p=[0.3, 0.06, 0.04, 0.6])
    if kind == "chip":
        width = int(rng.choice([3, 6]))
        return [(x, y) for x in range(rng.integers(4, 21)) for y in (0, width)]
    if kind == "connector":
        rows = rng.integers(1, 4)
        return [(x, y) for x in range(rng.integers(10, 41)) for y in range(rows)]
    if kind == "array":
        side = int(rng.integers(6, 15))
        pins = [(x, y) for x in range(side) for y in range(side)]
        return [(x, y) for x, y in pins if min(x, y, side - 1 - x, side - 1 - y) < 3]
    return [(0, 0)]


def drilling(count: int, rng: Generator) -> Integers:
    """A circuit board: banks of like parts on a grid, so many ties, long rows and wide gaps."""
    pitch, side = 100, int(5 * math.sqrt(count))
    holes: dict[tuple[int, int], None] = {}
    while len(holes) < count:
        part = np.array(footprint(rng))
        step = np.array([0, part[:, 1].max() + rng.integers(2, 6)])
        bank = np.concatenate([part + copy * step for copy in range(rng.integers(1, 5))])
        turned = bank[:, rng.permutation(2)]
        placed = [(x, y) for x, y in (turned + rng.integers(side, size=2)).tolist()]
        if not any(hole in holes for hole in placed):
            holes.update(dict.fromkeys(placed))
    points: Integers = pitch * rng.permutation(np.array(list(holes)[:count]))
    return points


def streets(side: int, rng: Generator) -> csr_matrix:
    """Tenths of a second between the crossings of a town of side x side uneven blocks.

    Every eighth street is fast and two-way. Of the others 70% are one-way, and a tenth of their
    blocks are closed.
    """
    crossings = np.arange(side * side).reshape(side, side)
    tails, heads, times = [], [], []
    for parallel in (crossings, crossings.T):
        metres = rng.uniform(60, 200, side - 1)
        for index, street in enumerate(parallel):
            fast = index % 8 == 0
            directions = [1, -1] if fast or rng.random() > 0.7 else [rng.choice([1, -1])]
            blocks = np.flatnonzero(rng.random(side - 1) >= (0 if fast else 0.1))
            for direction in directions:
                tail, head = (street[blocks], street[blocks + 1])[::direction]
                speed = (14 if fast else 7) * rng.uniform(0.7, 1.1, len(blocks))
                tails.append(tail)
                heads.append(head)
                times.append(np.rint(10 * metres[blocks] / speed))
    edges = (np.concatenate(tails), np.concatenate(heads))
    return csr_matrix((np.concatenate(times), edges), shape=(side * side, side * side))


def roads(count: int, rng: Generator) -> Integers:
    """Shortest travel times between stops that crowd towards the middle of a town."""
    side = int(2 * math.sqrt(count)) + 20
    network = streets(side, rng)
    _, component = connected_components(network, connection="strong")
    reachable = np.flatnonzero(component == np.bincount(component).argmax())
    from_middle = np.hypot(reachable // side - side / 2, reachable % side - side / 2)
    weight = np.exp(-4 * from_middle / side)
    stops = rng.choice(reachable, count, replace=False, p=weight / weight.sum())
    times: Integers = dijkstra(network, indices=stops)[:, stops].astype(np.int64)
    return times


KINDS: dict[str, Callable[[int, Generator], Integers]] = {
    make.__name__: make for make in (uniform, clustered, drilling, roads)
}
NAME = re.compile(rf"({'|'.join(KINDS)})([1-9]\d*)(?:-(\d+))?")


def generate(name: str, folder: Path) -> Path:
    """The instance's file in the folder, which is written unless it is there."""
    match = NAME.fullmatch(name)
    if not match:
        raise SystemExit(f"no instance {name}: try a kind ({', '.join(KINDS)}) and a size")
    kind, count, seed = match[1], int(match[2]), int(match[3] or 0)
    path = folder / f"{name}.{'atsp' if kind == 'roads' else 'tsp'}"
    if path.exists():
        return path
    rows = KINDS[kind](count, np.random.default_rng([count, seed])).tolist()
    lines = [f"NAME: {name}", f"TYPE: {path.suffix[1:].upper()}", f"DIMENSION: {count}"]
    if kind == "roads":
        lines += ["EDGE_WEIGHT_TYPE: EXPLICIT", "EDGE_WEIGHT_FORMAT: FULL_MATRIX"]
        lines += ["EDGE_WEIGHT_SECTION", *(" ".join(map(str, row)) for row in rows)]
    else:
        lines += ["EDGE_WEIGHT_TYPE: EUC_2D", "NODE_COORD_SECTION"]
        lines += [f"{number} {x} {y}" for number, (x, y) in enumerate(rows, 1)]
    path.write_text("\n".join([*lines, "EOF", ""]))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=POINT_SETS + ROAD_MATRICES)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        print(generate(name, arguments.folder))


if __name__ == "__main__":
    main()
