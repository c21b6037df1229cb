"""Generated fleets of any size: their files, their plans and each kind of rule."""

import gzip
import json
from collections.abc import Callable

from breadth_cases import CSV, FIRST_TOUR, SIDES, STOPS, Case, Request, Sizes
from breadth_cases import lines, places, point_objects, roads, swept, uniform

HOUR = 3600
TASKS_A_VAN = 15
DEPOT = [13.1, 52.1]


def tasks(n: int) -> list[Request]:
    """In a city about 20 km wide."""
    return [
        {
            "id": i,
            "location": [round(13 + x / 5, 6), round(52 + y / 5, 6)],
            "delivery": [1 + int(9 * load)],
            "service": 300,
        }
        for i, (x, y, load) in enumerate(uniform(n, 3).tolist())
    ]


def opening_hour(i: int) -> int:
    return 8 + i * 3 % 7


def fleet(
    n: int,
    task: Callable[[int], Request] = lambda i: {},
    vehicle: Callable[[int], Request] = lambda k: {},
    tasks_a_van: int = TASKS_A_VAN,
) -> Request:
    van = {"start": DEPOT, "end": DEPOT, "capacity": [100], "time_window": [8 * HOUR, 18 * HOUR]}
    return {
        "type": "vrp",
        "speed": 30,
        "vehicles": [{"id": k} | van | vehicle(k) for k in range(n // tasks_a_van + 1)],
        "jobs": [job | task(job["id"]) for job in tasks(n)],
    }


def window(i: int) -> Request:
    return {"time_windows": [[opening_hour(i) * HOUR, (opening_hour(i) + 2) * HOUR]]}


def windows(n: int) -> Request:
    return fleet(n, window)


def breaks(n: int) -> Request:
    lunch = {"id": 1, "service": 2700, "time_windows": [[11 * HOUR, 13 * HOUR]]}
    return fleet(n, window, lambda k: {"breaks": [lunch]})


def skills(n: int) -> Request:
    return fleet(n, lambda i: {"skills": [i % 5]}, lambda k: {"skills": [k % 5, (k + 1) % 5]})


def own_depots(n: int) -> Request:
    """No two vehicles are alike."""
    homes = [job["location"] for job in tasks(n + 1)]
    return fleet(n, window, lambda k: {"start": homes[k], "end": homes[k], "costs": {"fixed": k}})


def shipments(n: int) -> Request:
    request = fleet(n)
    stops = [{"id": job["id"], "location": job["location"]} for job in request.pop("jobs")]
    pairs = zip(stops[::2], stops[1::2])
    return request | {"shipments": [{"pickup": a, "delivery": b, "amount": [30]} for a, b in pairs]}


def one_van(n: int) -> Request:
    return fleet(
        n, vehicle=lambda k: {"capacity": [10 * n], "time_window": None}, tasks_a_van=2 * n
    )


def warm_start(n: int) -> Request:
    def route(k: int) -> Request:
        return {"steps": [{"type": "job", "id": i} for i in range(5 * k, min(n, 5 * k + 5))]}

    return fleet(n, vehicle=route, tasks_a_van=5)


def own_customers(n: int) -> Request:
    """Each task may go to one vehicle alone."""
    return fleet(n, lambda i: {"skills": [i // TASKS_A_VAN]}, lambda k: {"skills": [k]})


def too_late(n: int) -> Request:
    """Every second task is left out, and each vehicle must be tried to say why."""
    request = own_depots(n)
    for job in request["jobs"][::2]:
        job["time_windows"] = [[0, HOUR]]
    return request


def on_roads(n: int) -> Request:
    request = fleet(
        n, lambda i: {"location_index": i}, lambda k: {"start_index": 0, "end_index": 0}
    )
    del request["speed"]
    metres = roads(n).astype(int)
    table = {"durations": (metres // 8).tolist(), "distances": metres.tolist()}
    return request | {"matrices": {"car": table}}


def sheet_rows(n: int, day: str = "") -> list[list[object]]:
    return [
        [f"stop-{i}", *job["location"][::-1], *job["delivery"], 5]
        + [f"{day}{hour}:00" for hour in (opening_hour(i), opening_hour(i) + 2)]
        + [f"Ring {i % 9} times"]
        for i, job in enumerate(tasks(n))
    ]


HEADINGS = ["id", "lat", "lon", "Weight (kg)", "Service (min)", "From", "To", "Note"]


def sheet(n: int, day: str = "") -> str:
    return lines([HEADINGS, ["depot", *DEPOT[::-1], *[""] * 5], *sheet_rows(n, day)])


def sheet_features(n: int) -> str:
    stops = [
        {
            "type": "Feature",
            "properties": dict(zip(HEADINGS[3:], cells), name=name),
            "geometry": {"type": "Point", "coordinates": [lon, lat]},
        }
        for name, lat, lon, *cells in sheet_rows(n)
    ]
    return json.dumps({"type": "FeatureCollection", "features": stops})


def gpx(n: int) -> str:
    point = '<wpt lat="{1}" lon="{2}"><name>{0}</name></wpt>\n'
    points = "".join(point.format(*place) for place in places(n))
    return f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">\n{points}</gpx>\n'


def osrm_table(n: int) -> Request:
    stops = [{"name": name, "location": [lon, lat]} for name, lat, lon in places(n)]
    table = (roads(n) / 8).round(1).tolist()
    return {"code": "Ok", "durations": table, "sources": stops, "destinations": stops}


def nodes(n: int) -> list[list[int]]:
    """The x, y, load and window of each. The first is the depot."""
    stops = (uniform(n, 4) * [1000, 1000, 9, 5000]).astype(int).tolist()
    return [[500, 500, 0, 0, 9000], *([x, y, w + 1, t, t + 2000] for x, y, w, t in stops)]


def vrplib(n: int) -> str:
    rows = list(enumerate(nodes(n), 1))
    columns = {"NODE_COORD": slice(2), "DEMAND": slice(2, 3), "TIME_WINDOW": slice(3, 5)}
    head = f"TYPE: VRPTW\nDIMENSION: {n + 1}\nEDGE_WEIGHT_TYPE: EUC_2D\nCAPACITY: 100\n"
    return head + "".join(
        f"{name}_SECTION\n" + lines(([i, *node[part]] for i, node in rows), " ")
        for name, part in columns.items()
    )


def solomon(n: int) -> str:
    head = f"R\n\nVEHICLE\nNUMBER CAPACITY\n{n // 10} 100\n\nCUSTOMER\n"
    headings = "CUST NO. XCOORD. YCOORD. DEMAND READY TIME DUE DATE SERVICE TIME\n\n"
    return head + headings + lines(([i, *node, 10] for i, node in enumerate(nodes(n))), " ")


TASKS: Sizes = (20, 10_000, 100_000)
VANS: dict[str, object] = {"type": "vrp", "vehicles": 1000, "capacity": 100, "speed": 30}

INPUTS = (
    Case("GPX", "stops", STOPS, gpx, {"format": "gpx"}),
    Case("OSRM table", "stops", SIDES, osrm_table, {"format": "osrm"}),
    Case("fleet with windows", "tasks", TASKS, windows),
    Case("fleet with shipments", "tasks", TASKS, shipments),
    Case("fleet with its own depots", "tasks", TASKS, own_depots),
    Case("fleet with routes to start from", "tasks", TASKS, warm_start),
    Case("fleet with matrices", "tasks", SIDES, on_roads),
    Case("fleet's sheet", "tasks", TASKS, sheet, CSV | VANS),
    Case("fleet's sheet with dates", "tasks", TASKS, lambda n: sheet(n, "4/1/2027 "), CSV | VANS),
    Case(
        "fleet's sheet, gzipped",
        "tasks",
        TASKS,
        lambda n: gzip.compress(sheet(n).encode(), 1),
        CSV | VANS,
    ),
    Case(
        "fleet in GeoJSON",
        "tasks",
        TASKS,
        sheet_features,
        VANS | {"format": "geojson", "start": "stop-0"},
    ),
    Case("fleet in GPX", "tasks", TASKS, gpx, {"format": "gpx", "type": "vrp", "speed": 30}),
    Case("fleet in VRPLIB", "tasks", TASKS, vrplib, {"format": "vrplib"}),
    Case("fleet in Solomon's format", "tasks", TASKS, solomon, {"format": "solomon"}),
)

PLANS: Sizes = (20, 1000, 10_000)
FIRST_PLAN = CSV | VANS | {"max_iterations": 1}

OUTPUTS = (
    Case("route as GPX", "stops", STOPS, point_objects, FIRST_TOUR, "gpx"),
    *(
        Case(f"plan as {name}", "tasks", PLANS, sheet, FIRST_PLAN, name.lower())
        for name in ("JSON", "CSV", "GeoJSON", "GPX", "SVG")
    ),
)

RULES: dict[str, Callable[[int], Request]] = {
    "loads": fleet,
    "windows": windows,
    "breaks": breaks,
    "skills": skills,
    "shipments": shipments,
    "a depot for each van": own_depots,
    "`max_duration`": lambda n: fleet(n, window, lambda k: {"max_duration": 6 * HOUR}),
    "optional tasks": lambda n: fleet(n, lambda i: {"penalty": 100 + i % 200}),
    "too few vans": lambda n: fleet(n, window, tasks_a_van=2 * TASKS_A_VAN),
    "one van": one_van,
    "a skill for each van": own_customers,
    "routes to start from": warm_start,
    "half left out": too_late,
}

JOB_GROUPS = (
    [
        Case(f"`vrp`, {name}", "tasks", (20, 500, 5000), swept(body, 1))
        for name, body in RULES.items()
    ],
)
