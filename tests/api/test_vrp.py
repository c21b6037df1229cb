"""Fleets: optima against enumeration, the shape of the result, and the life of a job."""

import math
import random

import pytest

from client import eventually
from small_fleets import FEATURES, assert_optimal, random_fleet, town


@pytest.mark.long
@pytest.mark.parametrize("feature", FEATURES)
def test_each_rule_agrees_with_enumeration(daemon, feature):
    for seed in range(2):
        assert_optimal(daemon, random_fleet(seed, [feature]))


@pytest.mark.long
@pytest.mark.parametrize("seed", range(20))
def test_rules_together_agree_with_enumeration(daemon, seed):
    features = random.Random(seed).sample(FEATURES, 5)
    assert_optimal(daemon, random_fleet(seed, features))


@pytest.mark.parametrize("scarce", ["capacity", "time"])
def test_a_fleet_with_nothing_to_spare_serves_every_job(daemon, scarce):
    """Each of 12 vehicles is cut into three jobs, which fill its capacity or its shift exactly."""
    r = random.Random(1)
    cuts = [sorted(r.sample(range(1, 200), 2)) for _ in range(12)]
    sizes = [size for a, b in cuts for size in (a, b - a, 200 - b)]
    by_load = scarce == "capacity"
    limit = {"capacity": [200]} if by_load else {"time_window": [0, 200]}
    places = range(len(sizes) + 1)
    costs = [[r.randrange(1, 100) * (i != j) for j in places] for i in places]
    request = {
        "type": "vrp",
        "vehicles": [{"id": k, "start_index": 0, "end_index": 0} | limit for k in range(12)],
        "jobs": [
            {"id": i, "location_index": i} | ({"delivery": [s]} if by_load else {"service": s})
            for i, s in enumerate(sizes, 1)
        ],
        "matrices": {"car": {"durations": [[0] * len(places)] * len(places), "costs": costs}},
    }
    assert daemon.solve(request | {"seed": 1, "threads": 1})["summary"]["unassigned"] == 0


@pytest.mark.parametrize("lorries", [100, 3])
def test_a_large_mixed_fleet_starts_with_its_best_vehicles(daemon, lorries):
    """The stops are far from the depot, so a lorry is cheaper than the vans that it replaces."""
    r = random.Random(2)
    jobs = [
        {"id": i, "location": [r.randrange(900, 999), r.randrange(99)], "delivery": [1]}
        for i in range(2100)
    ]
    van = {"start": [0, 0], "end": [0, 0], "time_window": [0, 5000]}
    vehicles = [
        van | {"id": 1, "count": 300, "capacity": [10]},
        van | {"id": 2, "count": lorries, "capacity": [50], "costs": {"fixed": 100}},
    ]
    request = {"type": "vrp", "metric": "euclidean", "vehicles": vehicles, "jobs": jobs}
    summary = daemon.solve(request | {"max_iterations": 1})["summary"]
    assert summary["unassigned"] == 0 and (summary["routes"] < 60) == (lorries == 100)


def test_a_lorry_that_pays_only_when_nearly_full_replaces_vans(daemon):
    """A trip costs about 1,900, so a lorry is dearer than four vans and cheaper than five."""
    r = random.Random(3)
    jobs = [
        {"id": i, "location": [r.randrange(940, 960), r.randrange(20)], "pickup": [1]}
        for i in range(200)
    ]
    van = {"start": [0, 0], "end": [0, 0], "count": 20}
    vehicles = [
        van | {"id": "van", "capacity": [10]},
        van | {"id": "lorry", "capacity": [50], "costs": {"fixed": 7000}},
    ]
    request = {"type": "vrp", "metric": "euclidean", "vehicles": vehicles, "jobs": jobs}
    result = daemon.solve(request, seed=1, threads=1, max_iterations=50_000)
    assert [route["vehicle"] for route in result["routes"]] == ["lorry"] * 4


def on_a_line(vehicle, *jobs, **more):
    """Location i is 100 i seconds and 1000 i metres along. No road leads to location 4."""
    gaps = [[abs(i - j) for j in range(5)] for i in range(5)]
    durations = [[None if j == 4 else 100 * gap for j, gap in enumerate(row)] for row in gaps]
    distances = [[1000 * gap for gap in row] for row in gaps]
    return {
        "type": "vrp",
        "vehicles": [{"id": 1, "start_index": 0, "end_index": 0} | vehicle],
        "jobs": [{"id": i, "location_index": 1} | job for i, job in enumerate(jobs, 1)],
        "matrices": {"car": {"durations": durations, "distances": distances}},
        "max_iterations": 100,
    } | more


def test_a_vroom_file_gets_vrooms_output(daemon):
    pause = {"id": 9, "service": 50, "time_windows": [[1250, 1260]], "description": "tea"}
    van = {"capacity": [5], "time_window": [0, 9000], "breaks": [pause], "description": "van"}
    job = {"amount": [2], "setup": 10, "service": 20, "time_windows": [[1000, 1100]]}
    late = {"location_index": 3, "location": [2.5, 48], "priority": 7, "pickup": [1]}
    request = on_a_line(van, job, late | {"time_windows": [[1500, 1600]]}, {"skills": [1]})
    request["matrix"] = request.pop("matrices")["car"]["durations"]
    del request["type"]
    assert "format=vroom" in daemon.refusal(request)["detail"]
    options = {"g": False, "c": False, "t": 1, "x": 5, "l": 300}
    result = daemon.solve(request | {"options": options}, format="vroom")

    def step(kind, arrival, duration, load, **more):
        times = {"arrival": arrival, "duration": duration, "setup": 0, "service": 0}
        return {"type": kind, "waiting_time": 0, "load": [load], "violations": []} | times | more

    totals = {"cost": 600, "duration": 600, "setup": 10, "service": 70, "waiting_time": 120}
    totals |= {"priority": 7, "delivery": [2], "amount": [2], "pickup": [1], "violations": []}
    steps = [
        step("start", 1000, 0, 2, location_index=0),
        step("job", 1100, 100, 0, id=1, job=1, location_index=1, setup=10, service=20),
        step("break", 1250, 220, 0, id=9, service=50, description="tea"),
        step("job", 1380, 300, 1, id=2, job=2, location_index=3, location=[2.5, 48]),
        step("end", 1800, 600, 1, location_index=0),
    ]
    steps[3]["waiting_time"] = 120
    assert result["code"] == 0 and result["settings"]["threads"] == 1
    for visit, window in zip(steps[1:], ([1000, 1100], [1250, 1260], [1500, 1600])):
        visit["time_windows"] = [window]
    vehicle = {"vehicle": 1, "description": "van", "capacity": [5], "time_window": [0, 9000]}
    assert result["routes"] == [totals | vehicle | {"steps": steps}]
    assert result["unassigned"] == [
        {"type": "job", "id": 3, "location_index": 1, "reason": "skills"}
    ]
    assert set(result["summary"].pop("computing_times")) == {"loading", "solving", "routing"}
    counts = {"routes": 1, "unassigned": 1, "unassigned_required": 1, "penalties": 0}
    assert result["summary"] == totals | counts
    assert result["units"] == {"duration": "s", "distance": None}


@pytest.mark.parametrize(
    "reason, vehicle, job",
    [
        ("skills", {"skills": ["cold"]}, {"skills": ["cold", "lift"]}),
        ("capacity", {"capacity": [5, 5]}, {"pickup": [1, 5.5]}),
        ("time_windows", {}, {"time_windows": [[0, 99]]}),
        ("time_windows", {"time_window": [0, 250]}, {"service": 51}),
        ("unreachable", {}, {"location_index": 4}),
        ("route_limit", {"max_distance": 3999}, {"location_index": 2}),
        ("route_limit", {"max_duration": 250}, {"setup": 51}),
        ("penalty", {}, {"location_index": 2, "penalty": 199}),
        ("no_room", {"max_tasks": 1}, {"location_index": 2}),
    ],
)
def test_a_task_that_is_left_out_says_why(daemon, reason, vehicle, job):
    result = daemon.solve(on_a_line(vehicle, job, {"priority": 1, "location_index": 0}))
    assert [(task["id"], task["reason"]) for task in result["unassigned"]] == [(1, reason)]
    assert result["summary"]["cost"] == job.get("penalty", 0)


def test_ids_come_back_as_they_were_given(daemon):
    ids = [2**63 - 1, 'a "b"\n', "007"]
    vehicle = {"id": "van", "count": 2**31 - 1, "max_tasks": 1}
    routes = daemon.solve(on_a_line(vehicle, *({"id": name} for name in ids)))["routes"]
    assert [(route["vehicle"], route["copy"]) for route in routes] == [("van", i) for i in range(3)]
    assert {route["steps"][1]["id"] for route in routes} == set(ids)


def test_whole_numbers_stay_whole_and_fractions_stay_exact(daemon):
    vehicle = {"speed_factor": 3, "costs": {"per_hour": 1000}}
    whole = daemon.solve(on_a_line(vehicle, {"service": 1}))["summary"]
    assert (whole["duration"], whole["cost"]) == (66, 18) and isinstance(whole["cost"], int)
    exact = daemon.solve(on_a_line(vehicle, {"service": 0.5}))["summary"]
    assert (exact["service"], exact["cost"]) == (0.5, pytest.approx(66 / 3.6))


def test_straight_lines_on_the_globe_and_in_the_plane(daemon):
    request = {"type": "vrp", "vehicles": [{"id": 1, "start": [0, 0]}]}
    result = daemon.solve(request | {"jobs": [{"id": 1, "location": [0, 1]}], "speed": 36})
    metres = round(6371008.8 * math.pi / 180)
    assert (result["summary"]["distance"], result["summary"]["duration"]) == (metres, 11120)
    assert result["units"] == {"duration": "s", "distance": "m"}
    assert result["routes"][0]["steps"][-1]["location"] == [0, 1]
    request["jobs"] = [{"id": 1, "location": [200, 200]}]
    for options, cost in [
        ({"metric": "euclidean"}, 200 * math.sqrt(2)),
        ({"metric": "euclidean", "rounding": "nearest"}, 283),
        ({"metric": "euclidean", "rounding": "dimacs"}, 282.8),
        ({"metric": "manhattan"}, 400),
        ({"metric": "chebyshev"}, 200),
    ]:
        result = daemon.solve(request | options)
        assert result["summary"]["cost"] == pytest.approx(cost)
        assert result["units"] == {"duration": None, "distance": None}


def test_a_warm_start_is_never_made_worse(daemon):
    request = town(60, seed=1)
    good = daemon.solve(request, max_iterations=5000)
    van = request["vehicles"][0] | {"count": 1}
    request["vehicles"] = [
        van | {"id": i, "steps": [{"type": s["type"], "id": s.get("id")} for s in route["steps"]]}
        for i, route in enumerate(good["routes"])
    ]
    again = daemon.solve(request, max_iterations=1)
    assert again["summary"]["cost"] <= good["summary"]["cost"] + 1e-6


def test_limits_end_a_search(daemon):
    assert daemon.solve(town(60, stop_at=1e6))["stop_reason"] == "stop_at"
    result = daemon.solve(town(300, options={"l": 0.05}))
    assert (result["stop_reason"], result["settings"]["time_limit"]) == ("time_limit", 0.05)
    assert daemon.solve(town(3, options={"l": 300}))["settings"]["time_limit"] is None
    assert daemon.refusal(town(3, time_limit=1e9))["code"] == "too_costly"


@pytest.mark.parametrize("seed", [2, 3, 10])
def test_loads_that_fit_in_only_one_way_are_all_served(daemon, seed):
    """The lorry must take four of the large loads, and one van two of the three smallest."""
    rng = random.Random(seed)
    loads = [60, 62, 65, 74, 79, 86, 87, 89, 91, 96, 98, 99]
    loads += [rng.randint(1, 10) for _ in range(60)]
    depot = {"start": [0, 0], "end": [0, 0]}
    vehicles = [
        {"id": size, "count": count, "capacity": [size], "costs": {"fixed": fixed}, **depot}
        for size, count, fixed in [(54, 11, 150), (131, 7, 450), (322, 1, 1250)]
    ]
    jobs = [
        {"id": i, "location": [rng.randint(0, 1000), rng.randint(0, 1000)], "delivery": [load]}
        for i, load in enumerate(loads)
    ]
    request = {"type": "vrp", "metric": "euclidean", "vehicles": vehicles, "jobs": jobs}
    result = daemon.solve({**request, "seed": 1, "threads": 1, "max_iterations": 100_000})
    assert result["unassigned"] == []


def test_thousands_of_stops_start_from_savings(daemon):
    request = town(2100, seed=1, threads=1, max_iterations=1)
    vans = request["vehicles"][0]
    request["jobs"][0]["delivery"] = [41]
    first = daemon.solve(request)
    assert [task["id"] for task in first["unassigned"]] == [0]
    annealed = daemon.solve(request | {"max_iterations": 100_000})
    assert (
        annealed["summary"]["cost"] < first["summary"]["cost"] < 1.1 * annealed["summary"]["cost"]
    )
    vans["count"] = 100
    assert len(daemon.solve(request)["routes"]) == 100


def test_a_running_job_has_a_plan_and_keeps_it_when_canceled(daemon):
    job = daemon.submit(town(100, time_limit=600, threads=1))
    live = daemon.best_so_far(job)
    assert not live["final"]
    ended = daemon.cancel(job)
    assert ended["status"] == "canceled" and ended["result"]["unassigned"] == []
    assert ended["result"]["summary"]["cost"] <= live["summary"]["cost"]


@pytest.mark.parametrize(("stops", "threads"), [(80, 1), (80, 2), (2100, 1)])
def test_a_restart_does_not_change_the_plan(start_daemon, stops, threads):
    request = town(stops, seed=3, max_iterations=40000, threads=threads)
    daemon = start_daemon("--checkpoint-interval", 0.01)
    expected = daemon.solve(request)
    job = daemon.submit(request)
    eventually(lambda: daemon.job(job)["progress"]["iterations"])
    daemon.stop()
    result = start_daemon().wait(job)["result"]
    assert (result["routes"], result["summary"]) == (expected["routes"], expected["summary"])
