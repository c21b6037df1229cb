"""The other half of failing.c: says which calls fail, in a build of the program that has it."""

import ctypes
import mmap
import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from client import BINARY

FAILING_BINARY = BINARY.resolve().parent / "tests/proof/anneald-failing"
ALLOCATION, WRITE = 1, 2
FOREVER = 1 << 60
TIMES = re.compile(rb'"elapsed":[^,]*|#.*seconds.*')


@dataclass(frozen=True)
class Failure:
    """The Nth call is named by its place and by how many came from there before it, since threads
    change the order of calls from run to run."""

    place: int = 0
    to_spare: int = 0
    to_fail: int = 1
    job: object = None


class Fields(ctypes.Structure):
    _fields_ = [
        *(
            (name, ctypes.c_int64)
            for name in "kind place to_spare to_fail has_struck calls".split()
        ),
        ("struck_at", ctypes.c_int64 * 8),
        ("places", ctypes.c_int64 * (1 << 18)),
    ]


class Plan:
    """It takes effect at once, also in a process that is running."""

    def __init__(self, path: Path):
        with open(path, "w+b") as file:
            file.truncate(ctypes.sizeof(Fields))
            self.fields = Fields.from_buffer(mmap.mmap(file.fileno(), 0))
        self.environment = {"FAILURE_PLAN": str(path)}

    def watch(self, kind, failure=Failure()):
        fields = self.fields
        fields.kind = fields.has_struck = fields.calls = 0
        fields.place, fields.to_spare = failure.place, failure.to_spare
        fields.to_fail = failure.to_fail
        fields.kind = kind

    def relent(self):
        self.fields.kind = 0

    @property
    def has_struck(self):
        return bool(self.fields.has_struck)

    def where_it_struck(self):
        command = ["addr2line", "-is", "-e", FAILING_BINARY, *map(hex, self.fields.struck_at)]
        lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
        return " < ".join(line.split()[0] for line in lines if not line.startswith("failing.c"))

    def calls_seen(self, job=None):
        earlier = Counter()
        for place in self.fields.places[: self.fields.calls]:
            yield Failure(place, earlier[place], job=job)
            earlier[place] += 1


def sample(calls, most, seed):
    """A seeded sample that has each place before it has any twice. Each call fails once alone, and
    once with all that follow it."""
    shuffled, taken = random.Random(seed).sample(calls, len(calls)), Counter()

    def turn(call):
        taken[call.place] += 1
        return taken[call.place]

    chosen = sorted(shuffled, key=turn)[: most // 2]
    return [replace(call, to_fail=count) for call in chosen for count in (1, FOREVER)]


def describe(calls, tried, outcomes):
    places = [len({call.place for call in some}) for some in (tried, calls)]
    return (
        f"{len(tried)} runs, at {places[0]} of the {places[1]} places of {len(calls)} calls: "
        f"{dict(outcomes)}"
    )


def timeless(output):
    return TIMES.sub(b"", output)
