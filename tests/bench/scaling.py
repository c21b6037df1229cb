"""The same jobs on more threads, and on narrower vectors."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import breadth_cases as cases
from common import Settings, measure, milliseconds, print_table, run_job, significant, write_job

PATHS = ("avx512", "avx2", "baseline")
SHORTER = 5  # a job of the suite `paths` has this much less work


@dataclass(frozen=True)
class Work:
    """A job of over a second, and the option that says how much work it is, if one does."""

    name: str
    request: cases.Request
    amount: dict[str, float] = field(default_factory=dict)


def integral(integrand: str, law: str, **fields: object) -> cases.Request:
    return {"type": "integrate", "integrand": integrand, "variables": {"x": law}, **fields}


def all_work() -> list[Work]:
    sampling = {"method": "plain", "warmup": 100}
    walk = {"kind": "finite", "weights": [1] * 1000, "proposal": "path"}
    return [
        Work("`tsp`", cases.cities(5000) | {"compute_bound": False}, {"max_iterations": 2e5}),
        Work("`minimize` spins", cases.glass(10_000), {"max_iterations": 2e9}),
        Work("`minimize` a model", cases.bowl(50), {"max_iterations": 2e6}),
        Work(
            "`sample` spins",
            cases.lattice(4096) | sampling | {"kernel": "metropolis"},
            {"draws": 5e4},
        ),
        Work("`sample` a model", cases.logistic(3000) | sampling, {"draws": 1e4}),
        Work(
            "`sample` with predictions",
            cases.predictions(4000) | sampling,
            {"draws": 1000},
        ),
        Work(
            "`normalize` spins",
            cases.lattice(4096) | {"type": "normalize", "max_standard_error": 1e-3},
            {"max_iterations": 2e9},
        ),
        Work("`integrate`", integral("exp(x)", "normal(0, 1)"), {"draws": 6e8}),
        Work(
            "`integrate`, learned importance",
            integral("x > 5", "normal(0, 1)", importance="auto"),
            {"draws": 8e7},
        ),
        Work("`chain`, dense", cases.dense_chain(1024)),
        Work("`chain`, slow to mix", {"type": "chain", "target": walk}),
        Work("`chain`, sparse", cases.swirl(400)),
    ]


def chosen_work(settings: Settings) -> list[Work]:
    return [w for w in all_work() if any(word in w.name for word in settings.instances or [""])]


def thread_rows(settings: Settings) -> Iterator[list[str]]:
    for work in chosen_work(settings):
        file = write_job(settings, "scaling", work.request | work.amount)
        one, two = (run_job(settings, file, seed=1, threads=n)[1].wall for n in (1, 2))
        yield [work.name, milliseconds(one), milliseconds(two), significant(one / two, 3)]


def cores(settings: Settings) -> None:
    """Two threads against one, for every type of job."""
    print_table(
        "Two threads against one: every type of job",
        "Wall time of the whole process, for the same number of iterations. One run each.",
        ["job", "one thread, ms", "two threads, ms", "speed-up"],
        thread_rows(settings),
    )


def path_rows(settings: Settings) -> Iterator[list[str]]:
    for work in chosen_work(settings):
        if not work.amount:
            continue
        amount = {key: value // SHORTER for key, value in work.amount.items()}
        file = write_job(settings, "scaling", work.request | amount | {"seed": 1, "threads": 1})
        runs = [measure(["env", f"ANNEALD_SIMD={p}", settings.binary, "run", file]) for p in PATHS]
        results = [json.loads(run.output) | {"elapsed": 0} for run in runs]
        if any(result != results[0] for result in results):
            raise RuntimeError(f"{work.name} has a different result on another path")
        ratios = (significant(run.cpu / runs[0].cpu, 2) for run in runs[1:])
        yield [work.name, milliseconds(runs[0].cpu), *ratios]


def paths(settings: Settings) -> None:
    """Each type of job on the AVX-512, AVX2 and baseline paths."""
    print_table(
        "Vector paths",
        "CPU time of the whole process on one thread, with `ANNEALD_SIMD` set; a CPU that lacks a "
        "path takes its widest. The results are the same to the last bit. `chain` is left out, as "
        "OpenBLAS chooses its own kernels.",
        ["job", "AVX-512, ms", "AVX2 over that", "baseline over that"],
        path_rows(settings),
    )
