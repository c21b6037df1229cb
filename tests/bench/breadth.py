"""Every input, output and kind of job at three sizes, in one process, by `anneald run` and over
HTTP. `--instances` keeps the rows whose names hold one of its words."""

import csv
import gzip
import io
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import breadth_cases
import breadth_fleets
import breadth_models
from breadth_cases import Case
from common import Connection, Daemon, Settings, cpu_seconds, measure, milliseconds, print_table
from common import serving, significant

INPUTS = *breadth_cases.INPUTS, *breadth_fleets.INPUTS, *breadth_models.INPUTS
OUTPUTS = *breadth_cases.OUTPUTS, *breadth_fleets.OUTPUTS, *breadth_models.OUTPUTS
JOB_GROUPS = *breadth_cases.JOB_GROUPS, *breadth_fleets.JOB_GROUPS, *breadth_models.JOB_GROUPS
DRAWS_PATHS = {"draws": "draws", "draws_csv": "draws?format=csv"}


def timed_request(daemon: Daemon, method: str, path: str, body: bytes = b"") -> tuple[bytes, float]:
    """The reply, and the daemon's CPU seconds."""
    connection, before = Connection(daemon.port), cpu_seconds(daemon.process.pid)
    reply = connection.ask(method, path, body)
    return reply, cpu_seconds(daemon.process.pid) - before


@dataclass(frozen=True)
class Job:
    """A case at one size, as a file."""

    settings: Settings
    file: Path
    options: dict[str, object]

    @staticmethod
    def of(settings: Settings, case: Case, size: int) -> "Job":
        body = case.body(size)
        text = json.dumps(body) if isinstance(body, dict) else body
        file = settings.cache / re.sub(r"\W+", "-", f"breadth {case.name} {size}")
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return Job(settings, file, {"seed": 1, "threads": 1} | case.options)

    def keys(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.options.items()]

    def text(self) -> str:
        body = self.file.read_bytes()
        return (gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body).decode()

    def stages(self, output: str) -> dict[str, float]:
        program = self.settings.binary.parent / "tests/bench/job_stages"
        return dict(json.loads(measure([program, self.file, output, *self.keys()]).output))

    def command(self) -> list[object]:
        return [self.settings.binary, "run", self.file, *self.keys()]

    def post(self, daemon: Daemon, query: str) -> tuple[bytes, float]:
        path = f"/v1/jobs?{query}&{urlencode(self.options)}"
        return timed_request(daemon, "POST", path, self.file.read_bytes())

    def finish(self, daemon: Daemon) -> tuple[str, float]:
        """The job's id, and the daemon's CPU seconds from the request to the result."""
        reply, seconds = self.post(daemon, "wait=600")
        job = json.loads(reply)
        if job["status"] != "succeeded":
            raise RuntimeError(f"{self.file} is {job['status']}: {job['error']}")
        return job["id"], seconds


def is_chosen(settings: Settings, name: str) -> bool:
    return any(word in name for word in settings.instances or [""])


def chosen(settings: Settings, cases: Iterable[Case]) -> Iterator[tuple[Case, list[Job]]]:
    for case in cases:
        if is_chosen(settings, case.name):
            yield case, [Job.of(settings, case, size) for size in case.sizes]


def sizes_of(sizes: Sequence[int], unit: str) -> str:
    return f"{' / '.join(f'{size:,}' for size in sizes)} {unit}"


def in_turn(seconds: Iterable[float]) -> str:
    return " / ".join(map(milliseconds, seconds))


def megabytes(stages: dict[str, float]) -> str:
    return significant(stages["peak_bytes"] / 1e6, 2)


def cpu_of(action: Callable[[], object]) -> float:
    started = time.thread_time()
    action()
    return time.thread_time() - started


def python_reading(text: str, kind: object) -> float:
    """Python's modules in C, which only cut the text into values and check nothing."""
    if kind == "gpx":
        return cpu_of(lambda: ElementTree.fromstring(text))
    if kind == "csv":
        return cpu_of(lambda: list(csv.reader(io.StringIO(text))))
    if '"data": "{' in text:
        return cpu_of(lambda: json.loads(json.loads(text)["target"]["data"]))
    return cpu_of(lambda: json.loads(text) if text[0] == "{" else text.split())


def python_writing(text: str, kind: str) -> float:
    """The same modules, given the values that the text holds."""
    if kind in ("json", "geojson", "draws"):
        values = json.loads(text)
        return cpu_of(lambda: json.dumps(values))
    numbers = [
        json.loads(word) for word in re.findall(r"(?<![\w.])-?(?:0|[1-9]\d*)(?:\.\d+)?", text)
    ]
    return cpu_of(lambda: csv.writer(io.StringIO()).writerow(numbers))


def reading_rows(settings: Settings, daemon: Daemon) -> Iterator[list[str]]:
    for case, jobs in chosen(settings, INPUTS):
        stages = [job.stages("none") for job in jobs]
        text, seconds = jobs[-1].text(), stages[-1]["read"]
        yield [
            case.name,
            sizes_of(case.sizes, case.unit),
            in_turn(stage["read"] for stage in stages),
            in_turn(job.post(daemon, "dry_run=true")[1] for job in jobs),
            megabytes(stages[-1]),
            significant(len(text) / seconds / 1e6),
            significant(seconds / python_reading(text, case.options.get("format")), 2),
        ]


def writing_rows(settings: Settings, daemon: Daemon) -> Iterator[list[str]]:
    for case, jobs in chosen(settings, OUTPUTS):
        stages = [job.stages(case.output) for job in jobs]
        times = [s["result" if case.output == "json" else "convert"] for s in stages]
        path = DRAWS_PATHS.get(case.output, f"result?format={case.output}")
        paths = (f"/v1/jobs/{job.finish(daemon)[0]}/{path}" for job in jobs)
        texts, fetches = zip(*(timed_request(daemon, "GET", path) for path in paths))
        yield [
            case.name,
            sizes_of(case.sizes, case.unit),
            in_turn(times),
            in_turn(fetches),
            megabytes(stages[-1]),
            significant(len(texts[-1]) / times[-1] / 1e6),
            significant(times[-1] / python_writing(texts[-1].decode(), case.output), 2),
        ]


def job_rows(settings: Settings, daemon: Daemon) -> Iterator[list[str]]:
    for group in JOB_GROUPS:
        first = 0.0
        for case, jobs in chosen(settings, group):
            stages = jobs[-1].stages("json")
            work = stages["solve"] + stages["result"]
            first = first or work
            yield [
                case.name,
                sizes_of(case.sizes, case.unit),
                in_turn(measure(job.command()).cpu for job in jobs),
                in_turn(job.finish(daemon)[1] for job in jobs),
                megabytes(stages),
                significant(work / first, 2),
                in_turn((stages["save"], stages["restore"])),
            ]


def breadth(settings: Settings) -> None:
    """Every input, output, job type, method and kernel, at three sizes and by each interface."""
    with serving(settings.binary) as daemon:
        print_table(
            "Reading",
            "CPU milliseconds from the bytes to a checked problem, ready to solve: in a process, "
            "and for a daemon's `dry_run`. At the largest size, the process's peak memory, its "
            "rate, and its time over that of Python's `json.loads`, `csv.reader`, `ElementTree` or "
            "`split`, which only cut the text.",
            ["input", "sizes", "in the process", "over HTTP", "MB", "MB/s", "over Python"],
            reading_rows(settings, daemon),
        )
        print_table(
            "Writing",
            "CPU milliseconds to make the text: in the job's process, and for a daemon to serve "
            "it. At the largest size, the process's peak memory, its rate, and its time over that "
            "of Python's `json.dumps` or `csv.writer`, given the finished values. A summary's time "
            "includes its statistics.",
            ["output", "sizes", "in the process", "over HTTP", "MB", "MB/s", "over Python"],
            writing_rows(settings, daemon),
        )
        start = min(measure([settings.binary, "--version"]).cpu for _ in range(9))
        print_table(
            "Every kind of job",
            "CPU milliseconds on one thread, for a fixed number of sweeps or draws. Starting a "
            f"process takes {milliseconds(start)} ms. At the largest size, the peak memory, the "
            "solver's time over that of the first row of its group, and the time to save and to "
            "restore a checkpoint.",
            ["job", "sizes", "`anneald run`", "over HTTP", "MB", "over the first", "checkpoint"],
            job_rows(settings, daemon),
        )
