"""Fleets against enumeration on many small cases, and the checker against VROOM's own plans.

The second needs the path of VROOM's binary in the variable VROOM."""

import json
import os
import random
import subprocess

import pytest

import small_fleets
from client import BINARY, PATIENCE, Daemon

OURS_ALONE = {"penalty", "max_duration", "count", "no_road"}
ADDED_FIELDS = {
    "capacity",
    "time_window",
    "time_windows",
    "reason",
    "unassigned_required",
    "penalties",
}


@pytest.fixture
def daemon(tmp_path):
    started = Daemon(tmp_path)
    yield started
    started.stop()


def test_optima(daemon, size, seed, report):
    cases, missed = size(20, 1500), []
    for case in range(seed, seed + cases):
        rng = random.Random(case)
        features = rng.sample(small_fleets.FEATURES, rng.randint(1, 8))
        request = small_fleets.random_fleet(case, features)
        result = daemon.solve(request, seed=1, max_iterations=1500, threads=1)
        found, best = small_fleets.verified_rank(request, result), small_fleets.optimum(request)[0]
        assert found >= best, request
        missed += [case] * (found > best)
    report(f"{cases - len(missed)} of {cases} plans were optimal; not those of the seeds {missed}")
    assert len(missed) <= cases // 1000


def vroom_request(seed):
    """With prices and speeds that leave fractions to be rounded."""
    rng = random.Random(seed)
    features = [name for name in small_fleets.FEATURES if name not in OURS_ALONE]
    request = small_fleets.random_fleet(seed, rng.sample(features, rng.randint(1, 9)), 12, 4)
    for vehicle in request["vehicles"]:
        vehicle["costs"] = {
            k: v and rng.randrange(9000) for k, v in vehicle.get("costs", {}).items()
        }
        if "speed_factor" in vehicle:
            vehicle["speed_factor"] = rng.choice([0.7, 0.93, 1.3])
    if "capacity" not in request["vehicles"][0]:
        request["shipments"] = []
    del request["type"]
    return json.dumps(request).replace('"cold"', "3")


def without_added_fields(fields):
    return {key: value for key, value in fields.items() if key not in ADDED_FIELDS}


def comparable(output):
    """Without times taken, or the order of what is unassigned. The distance at a break is an
    estimate, which VROOM makes from rounded times."""
    for step in (s for route in output["routes"] for s in route["steps"] if s["type"] == "break"):
        del step["distance"]
    output["summary"].pop("computing_times", None)
    left = sorted(sorted(task.items()) for task in output["unassigned"])
    return output["routes"], left, output["summary"]


@pytest.mark.skipif("VROOM" not in os.environ, reason="VROOM names no binary")
def test_vrooms_plans_get_vrooms_figures(tmp_path, size, seed, report):
    def output_of(*command):
        done = subprocess.run(command, capture_output=True, timeout=PATIENCE)
        assert done.returncode == 0, (done.stderr, request.read_text())
        return json.loads(done.stdout, object_hook=without_added_fields)

    request, plan, routes = tmp_path / "request.json", tmp_path / "plan.json", 0
    for case in range(seed, seed + size(20, 500)):
        request.write_text(vroom_request(case))
        theirs = output_of(os.environ["VROOM"], "-x", "1", "-t", "1", "-i", request)
        plan.write_text(json.dumps(theirs))
        ours = output_of(BINARY.parent / "tests/bench/vrp_check", request, plan)
        assert comparable(ours) == comparable(theirs), request.read_text()
        routes += len(theirs["routes"])
    report(f"{routes} routes had the same figures")
