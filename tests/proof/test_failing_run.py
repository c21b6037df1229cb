"""`anneald run` with a failed allocation or write gives the right result or says what went wrong.
Under AddressSanitizer, a leak or a bad access shows as another exit status."""

import random
import resource
import signal
import subprocess
from collections import Counter

import seeds
from client import PATIENCE, clean_environment
from failures import ALLOCATION, FAILING_BINARY, Plan, describe, sample, timeless


def seeded_jobs():
    """As arguments and input."""
    for line in seeds.JOBS:
        yield (), line
        if b"save" in line:
            yield from (((f"output={name}",), line) for name in ("draws", "draws_csv"))
        if b'"lat"' in line:
            yield from (((f"output={name}",), line) for name in ("csv", "geojson", "tsplib", "svg"))
    for query, body in seeds.FILES:
        yield tuple(query.decode().split("&")), body
    for line in seeds.QUERIES:
        yield tuple(line.split("&")), b"{}"


def run(plan, arguments, body, **options):
    return subprocess.run(
        [FAILING_BINARY, "run", "-", "seed=1", "threads=1", *arguments],
        input=body,
        env=clean_environment(**plan.environment),
        timeout=PATIENCE,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )


def outcome_of(done):
    return done.returncode, done.stderr, timeless(done.stdout)


def test_allocations(tmp_path, size, seed, report):
    plan, calls, expected = Plan(tmp_path / "plan"), [], {}
    for job in seeded_jobs():
        plan.watch(ALLOCATION)
        undisturbed = run(plan, *job)
        assert undisturbed.returncode == 0, (job, undisturbed.stderr)
        expected[job] = outcome_of(undisturbed)
        calls += plan.calls_seen(job)
    tried, outcomes, wrong = sample(calls, size(150, 8000), seed), Counter(), []
    for failure in tried:
        plan.watch(ALLOCATION, failure)
        try:
            done = run(plan, *failure.job)
        except subprocess.TimeoutExpired:
            done = subprocess.CompletedProcess([], None, b"", b"it did not end")
        if outcome_of(done) == expected[failure.job]:
            outcomes["right" if plan.has_struck else "not reached"] += 1
        elif (done.returncode, done.stdout) == (1, b"") and b"not enough memory" in done.stderr:
            outcomes["refused"] += 1
        else:
            wrong.append(failure)
            print(
                failure, outcome_of(done), expected[failure.job], plan.where_it_struck(), sep="\n"
            )
    report(describe(calls, tried, outcomes))
    assert outcomes["refused"] and not wrong


def test_output_that_is_cut_short_is_an_error(tmp_path, size, seed, report):
    plan, output = Plan(tmp_path / "plan"), tmp_path / "output"
    job = (["output=svg"], b'{"type": "tsp", "random": {"cities": 400}, "max_iterations": 1}')
    whole = run(plan, *job).stdout
    cuts = random.Random(seed).sample(range(len(whole)), size(3, 100))
    for room in cuts:

        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        with open(output, "wb") as file:
            done = run(plan, *job, stdout=file, preexec_fn=fill_disk)
        assert done.returncode == 1 and b"cannot write the result" in done.stderr, room
    report(f"{len(cuts)} cuts in {len(whole)} bytes")
