"""What all benchmarks share: their settings, timed processes, a cache and Markdown tables."""

import json
import math
import os
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SEEDS = (1, 2, 3)
POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Settings:
    binary: Path
    data: Path | None  # published instances, in any subfolder
    cache: Path  # generated instances and what was learned about them
    instances: list[str]  # empty for each suite's own choice
    peers: dict[str, Path]
    gap: float  # percent above the reference that counts as reaching it
    limit: float  # seconds after which a run has missed its target
    reuse_peers: bool

    def data_files(self, *patterns: str) -> list[Path]:
        if self.data is None:
            return []
        return sorted(path for pattern in patterns for path in self.data.rglob(pattern))


@dataclass(frozen=True)
class Process:
    """A process that has ended. `cpu` is user plus system time, of all its threads."""

    output: str
    cpu: float
    wall: float
    peak_bytes: int


# Sees a running process's id, its age in seconds and its output so far. True kills it.
Watcher = Callable[[int, float, bytes], bool]


def cpu_seconds(pid: int) -> float:
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(after_name[11]) + int(after_name[12])) / os.sysconf("SC_CLK_TCK")


def measure(command: Sequence[object], watch: Watcher | None = None) -> Process:
    """Runs a command until it ends or `watch` stops it. Raises if it fails by itself."""
    words = [str(word) for word in command]
    output = bytearray()
    stopped = False
    started = time.perf_counter()
    with tempfile.TemporaryFile() as errors, subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
    ) as child:
        assert child.stdout is not None
        while not stopped:
            if select.select([child.stdout], [], [], POLL_SECONDS)[0]:
                chunk = os.read(child.stdout.fileno(), 1 << 20)
                if not chunk:
                    break
                output += chunk
            stopped = watch is not None and watch(child.pid, time.perf_counter() - started, output)
        if stopped:
            # Not child.kill(), which may reap the process and so lose its CPU time.
            os.kill(child.pid, signal.SIGKILL)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0 and not stopped:
            errors.seek(0)
            said = errors.read().decode(errors="replace")
            raise RuntimeError(f"{' '.join(words)} ended with status {child.returncode}\n{said}")
    return Process(output.decode(), usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024)


def run_job(
    settings: Settings, file: Path, watch: Watcher | None = None, **options: object
) -> tuple[dict[str, Any], Process]:
    """The result of `anneald run` on a file, and what the process cost."""
    pairs = [f"{key}={value}" for key, value in options.items()]
    process = measure([settings.binary, "run", file, *pairs], watch)
    return json.loads(process.output), process


def write_job(settings: Settings, name: str, request: dict[str, Any]) -> Path:
    path = settings.cache / f"{name}.json"
    path.write_text(json.dumps(request))
    return path


def median_over_seeds(seconds: Callable[[int], float]) -> float:
    """A miss is infinite. Once most seeds have missed, the rest cannot matter and are not run."""
    times: list[float] = []
    for seed in SEEDS:
        times.append(seconds(seed))
        if 2 * times.count(math.inf) > len(SEEDS):
            return math.inf
    return statistics.median(times)


def remembered(settings: Settings, key: str, compute: Callable[[], Any], reuse: bool = True) -> Any:
    """The JSON value that was last computed under this key, or else a new one."""
    path = settings.cache / "remembered" / f"{key}.json"
    if reuse and path.exists():
        return json.loads(path.read_text())
    value = compute()
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))
    return value


def note(text: str) -> None:
    """Progress goes to stderr, so that stdout is only Markdown."""
    print(text, file=sys.stderr, flush=True)


def significant(value: float, digits: int = 3) -> str:
    """Without an exponent; a dash for a value that is missing or was not reached."""
    if not math.isfinite(value):
        return "–"
    decimals = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def milliseconds(seconds: float) -> str:
    return significant(1000 * seconds)


def print_table(
    title: str, method: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Prints each row as soon as it is measured."""
    print(f"### {title}\n\n{method}\n")
    print(f"| {' | '.join(header)} |\n|---|{'---:|' * (len(header) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
