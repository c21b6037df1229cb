"""Runs libFuzzer targets, each from its seeds and with a dictionary, and prints their figures.

seeds/TARGET.txt has one seed a line, or longer ones with a line of four dashes between. The first
of a target's files is also sent gzipped. Its dictionary is the short string literals in the code
that it is aimed at.
"""

import argparse
import gzip
import os
import re
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
LITERAL = re.compile(r'"(?:[^"\\\n]|\\.)*"')
# A block that is too large is refused, as on a small machine, and the code must cope.
SANITIZER_OPTIONS = ":allocator_may_return_null=1:max_allocation_size_mb=256:quarantine_size_mb=32"


@dataclass
class Target:
    program: str
    sources: tuple[str, ...]
    short_runs: int
    longest_input: int = 2048


TARGETS = {
    "json": Target("json", ("server/formats/json/*.c", "server/formats/rdump.c"), 8000, 512),
    "csv": Target("files", ("server/formats/csv/*.c", "server/jobs/tsp/*.c"), 1500),
    "files": Target("files", ("server/formats/routes/*.c", "server/jobs/tsp/*.c"), 1500),
    "fleets": Target("files", ("server/formats/fleets/*.c", "server/jobs/vrp/inputs.c"), 500),
    "models": Target("files", ("server/formats/models/**/*.c",), 1500),
    "language": Target("language", ("core/language/syntax/*.c",), 3000),
    "options": Target(
        "options", ("server/http/query.c", "server/cli/*/*.c", "server/jobs/**/*.c"), 1000, 512
    ),
    "request": Target("request", ("server/jobs/**/*.c",), 300),
    "vrp": Target("request", ("server/jobs/vrp/*.c",), 100),
    "constraints": Target("request", ("core/language/library/*.c", "core/discrete/*.c"), 100),
    "stored": Target("stored", ("server/formats/draws/*.c",), 2000, 128),
}


def seeds_of(name: str) -> list[bytes]:
    text = (ROOT / f"tests/fuzz/seeds/{name}.txt").read_bytes()
    if b"----\n" not in text:
        return text.splitlines()
    seeds = text.split(b"----\n")
    if TARGETS[name].program == "files":
        query, body = seeds[0].split(b"\n", 1)
        seeds.append(query + b"\n" + gzip.compress(body, mtime=0))
    return seeds


def dictionary_of(target: Target) -> str:
    code = "".join(path.read_text() for pattern in target.sources for path in ROOT.glob(pattern))
    words = {word for word in LITERAL.findall(code) if re.fullmatch(r'"[\w .-]{2,24}"', word)}
    return "\n".join(sorted(word for word in words if word.isascii())) + "\n"


def fuzz(name: str, build: Path, seconds: int, flags: list[str]) -> bool:
    target, folder = TARGETS[name], build / "fuzzing" / name
    # A short run starts from the seeds alone, so that it is the same each time.
    corpus = folder / ("corpus" if seconds else "short")
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds_of(name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    (folder / "dictionary").write_text(dictionary_of(target))
    length = (
        [f"-max_total_time={seconds}"] if seconds else [f"-runs={target.short_runs}", "-seed=1"]
    )
    command = [
        str(build / "tests/fuzz" / target.program),
        *length,
        f"-max_len={target.longest_input}",
        f"-dict={folder}/dictionary",
        f"-artifact_prefix={folder}/",
        "-timeout=20",
        "-rss_limit_mb=4096",
        *flags,
        str(corpus),
    ]
    options = os.environ.get("ASAN_OPTIONS", "") + SANITIZER_OPTIONS
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with open(folder / "log", "wb") as log:
        status = subprocess.call(command, stderr=log, env=os.environ | {"ASAN_OPTIONS": options})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    lines = (folder / "log").read_text(errors="replace").splitlines()
    if status != 0:
        print(f"{name} failed:", *lines[-60:], sep="\n", flush=True)
        return False
    runs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", "\n".join(lines))[-1]
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{name}: {int(runs):,} inputs, {int(edges):,} edges, {used:.0f} s of CPU", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to libFuzzer.")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--seconds", type=int, default=0, help="for each; 0 is a short seeded run")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    arguments, flags = parser.parse_known_args()
    passed = [fuzz(name, arguments.build, arguments.seconds, flags) for name in arguments.targets]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
