"""Route instances by name: the files of the data folder, and those that can be generated."""

import csv
import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from common import Settings
from tsp_generators import generate


@dataclass(frozen=True)
class Instance:
    path: Path
    size: int
    directed: bool
    has_points: bool
    optimum: int | None

    @property
    def name(self) -> str:
        return self.path.stem

    @cached_property
    def key(self) -> str:
        """Changes with the file, so that nothing remembered outlives it."""
        return f"{self.name}-{hashlib.sha256(self.path.read_bytes()).hexdigest()[:8]}"


def read_instance(path: Path, optimum: int | None = None) -> Instance:
    with path.open(errors="replace") as file:
        header = dict(re.findall(r"^(\w+) *: *(\w+)", file.read(2000), re.MULTILINE))
    return Instance(
        path,
        size=int(header["DIMENSION"]),
        directed=header["TYPE"] == "ATSP",
        has_points=header["EDGE_WEIGHT_TYPE"] != "EXPLICIT",
        optimum=optimum,
    )


def published(settings: Settings) -> list[Instance]:
    """The data folder's instances by size, with optima from an optima.csv (name, optimum)."""
    optima = {
        row["name"]: int(row["optimum"])
        for path in settings.data_files("optima.csv")
        for row in csv.DictReader(path.read_text().splitlines())
    }
    files = settings.data_files("*.tsp", "*.atsp")
    return sorted((read_instance(p, optima.get(p.stem)) for p in files), key=lambda i: i.size)


def generated(settings: Settings, names: list[str]) -> list[Instance]:
    return [read_instance(generate(name, settings.cache)) for name in names]


def named(settings: Settings) -> list[Instance]:
    """The instances that the user asked for."""
    at_hand = {instance.name: instance for instance in published(settings)}
    return [at_hand.get(name) or generated(settings, [name])[0] for name in settings.instances]
