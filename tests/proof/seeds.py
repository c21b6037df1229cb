"""The fuzzers' seeds, which cover every type, target and format."""

from pathlib import Path

FOLDER = Path(__file__).parents[1] / "fuzz/seeds"

JOBS: list[bytes] = [
    line
    for name in ("request", "vrp", "constraints")
    for line in (FOLDER / f"{name}.txt").read_bytes().splitlines()
]
# Each is a query and a body.
FILES: list[list[bytes]] = [
    seed.split(b"\n", 1)
    for name in ("csv", "files", "fleets", "models")
    for seed in (FOLDER / f"{name}.txt").read_bytes().split(b"----\n")
]
# Whole jobs for `anneald run`. The lines before them are for the daemon and for CmdStan's stand-in.
QUERIES: list[str] = (FOLDER / "options.txt").read_text().splitlines()[3:]
