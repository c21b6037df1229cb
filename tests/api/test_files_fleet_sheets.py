"""A dispatcher's sheet as a `vrp` job, and a plan as a file."""

import csv
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from routes import warning_codes

EXAMPLE = (Path(__file__).parents[2] / "docs/examples/van-stops.csv").read_text()
SHEET = {"format": "csv", "type": "vrp", "speed": 30, "max_iterations": 50, "seed": 1}


def one_stop(headings, cells):
    """The stop is at the depot, so that travel takes no time."""
    return f"id;lat;lon;{headings}\ndepot;52.5;13.4\na;52.5;13.4;{cells}\n"


def job_step(daemon, text, **query):
    result = daemon.solve(text, **SHEET, **query)
    steps = [step for route in result["routes"] for step in route["steps"]]
    return next((step for step in steps if step["type"] == "job"), None)


def clock(seconds):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


@pytest.mark.parametrize(
    "headings, cells, start, end",
    [
        ("Time window", "9:00-12:30", 9, 12.5),
        ("Time window", "9am \u2013 5:30\u202fPM", 9, 17.5),
        ("Time window", "1-3pm", 13, 15),
        ("Time window", "11 to 1 p.m.", 11, 13),
        ("Opening hours", "9-5", 9, 17),
        ("Zeitfenster", "09.30 bis 12.00 Uhr", 9.5, 12),
        ("Slot", "9h30-12h", 9.5, 12),
        ("Slot", "0900-1730", 9, 17.5),
        ("Slot", "between 10 and noon", 10, 12),
        ("Slot", "9-12,14-17", 9, 17),
        ("Slot", "9:00-11:00 / 10:00-12:00", 9, 12),
        ("Slot", "before 10:15", 0, 10.25),
        ("Slot", "after 9:00, before 12:00", 9, 12),
        ("Slot", "not before 10 and not after 2pm", 10, 14),
        ("Preferred time", "morning", 0, 12),
        ("Slot", "11:30-1", 11.5, 13),
        ("Order time;Delivery time", "7:40;13:00-15:00", 13, 15),
        ("Drop-off time", "13:00", 13, 13),
        ("Slot", "18:00-00:00", 18, 24),
        ("Slot", "22:00-02:00", 22, 26),
        ("Delivery time", "9-12", 9, 12),
        ("Livraison", "9:30-11:00", 9.5, 11),
        ("Appointment", "10:00", 10, 10),
        ("From;To", "9am;12:00:00", 9, 12),
        ("Deliver after;Deliver before", "09.30;14.15", 9.5, 14.25),
        ("Not before;Not after", "9,5;10,75", 9.5, 10.75),
        ("earliest;latest", "0.375;0.520833333", 9, 12.5),
        ("earliest;latest", "0,3958;0,75", 9.5, 18),
        ("earliest;latest", "46391.375;46391.5", 9, 12),
        ("ready_time;due_date", "540;1020", 9, 17),
        ("tw_start;tw_end", "32400;45000", 9, 12.5),
        ("open;close", "800;1700", 8, 17),
        ("TW1;TW2", "9:00;11:00", 9, 11),
        ("Window;", "9:00;11:00", 9, 11),
        ("start;end", "2027-01-04 09:00;2027-01-04 12:30:00", 9, 12.5),
        ("start;end", "2027-01-04T09:00:00-05:00;2027-01-04T12:30:00-05:00", 9, 12.5),
        ("start;end", "1/4/27 9:00 AM;1/4/27 1:00 PM", 9, 13),
        ("start;end", "04.01.2027 09:00;4 Jan 2027 12:00", 9, 12),
        ("start;end", "1899-12-30 09:00;1900-01-00 12:00", 9, 12),
    ],
)
def test_windows_as_typed(daemon, headings, cells, start, end):
    text, start, end = one_stop(headings, cells), int(3600 * start), int(3600 * end)
    step = job_step(daemon, text)
    assert step["arrival"] + step["waiting_time"] == start
    assert job_step(daemon, text, shift=f"{clock(end)}-{clock(end + 1)}")
    assert not job_step(daemon, text, shift=f"{clock(end + 1)}-{clock(end + 2)}")


@pytest.mark.parametrize(
    "cell, shift, hours",
    [
        ("2-4", "8-5", [(14, 16)]),
        ("9:00-11:00, 1:00-3:00", "08:00-17:00", [(9, 11), (13, 15)]),
        ("before 3", "08:00-17:00", [(0, 15)]),
        ("after 2", "08:00-17:00", [(14, None)]),
        ("2-4", "01:00-09:00", [(2, 4)]),
        ("5:00-11:00", "08:00-17:00", [(5, 11)]),
        ("2:00-4:00, 14:00-15:00", "08:00-17:00", [(2, 4), (14, 15)]),
        ("2-4", "22:00-06:00", [(26, 28)]),
        ("after 01:00", "22:00-06:00", [(25, None)]),
    ],
)
def test_the_shift_tells_night_from_afternoon(daemon, cell, shift, hours):
    step = job_step(daemon, one_stop("window", cell), shift=shift)
    assert step["time_windows"] == [[3600 * start, end and 3600 * end] for start, end in hours]


@pytest.mark.parametrize(
    "heading, cell, seconds",
    [
        ("service", "5", 300),
        ("Service time", "7,5", 450),
        ("Service (s)", "90", 90),
        ("Duration (h)", "0.25", 900),
        ("service;tw_start", "600;32400", 600),
        ("Minutes", "5", 300),
        ("Entladezeit", "5", 300),
        ("Stop time", "10 min", 600),
        ("service_minutes", "1h30", 5400),
        ("Unloading time", "1 hr 5 mins.", 3900),
        ("service", "0:15", 900),
        ("service", "00:15:30", 930),
        ("Service (mm:ss)", "10:30", 630),
        ("service", "0.010416667", 900),
    ],
)
def test_service_as_typed(daemon, heading, cell, seconds):
    assert job_step(daemon, one_stop(heading, cell))["service"] == seconds


@pytest.mark.parametrize(
    "headings, cells, capacity, load",
    [
        ("demand", "12", "12", [12]),
        ("Weight (kg)", "12,5", "0.1t", [12.5]),
        ("Weight (kg)", "1.200,5 kg", "2000", [1200.5]),
        ("Gewicht [kg]", "500g", "1", [0.5]),
        ("No. of pallets;Delivery no.;Amount due", "2;4711;12,50", "2", [2]),
        ("Passengers;Cubic Feet", "3;40", "5,90", [3, 40]),
        ("Weight;UOM", "3;kg", "5", [3]),
        ("Qty", "3 boxes", "5", [3]),
        ("Weight;Volume (m3)", "10;0,5", "10,1", [10, 0.5]),
    ],
)
def test_loads_as_typed(daemon, headings, cells, capacity, load):
    result = daemon.solve(one_stop(headings, cells), **SHEET, capacity=capacity)
    assert result["summary"]["delivery"] == load


@pytest.mark.parametrize(
    "headings, cells, query, words",
    [
        ("window", "14:00-09:00", {}, "ends before it starts"),
        ("from;to", "11:00;9:00", {}, "ends before it starts"),
        ("window", "2-4", {}, "at night or in the afternoon"),
        ("window", "morning, after 9:00", {}, "windows that overlap"),
        ("Opening hours;Delivery window", "8:00-17:00;12:00-13:00", {}, "window_column="),
        ("Opening hours;Closed", "8:00-17:00;12:00-13:00", {}, "window_column="),
        ("open;close;due", "8:00;17:00;10:00", {"window_column": "none"}, "latest_column="),
        ("Weight;Weight unit", "3;kg\nb;1;1;2;t", {}, "several units"),
        ("window", "9:75", {}, "is not a time"),
        ("window", "Mo-Fr 8-17", {}, "window_column=none"),
        ("from;to", "900;1200", {}, "time_unit=hhmm"),
        ("from;to", "9.5;10.45", {}, "time_unit=hours"),
        ("service", "600", {}, "service (s)"),
        ("service", "10:00", {}, "clear duration"),
        ("load", "1.200", {}, "decimal=point"),
        ("load", "-3", {}, "0 or more"),
        ("load (kg)", "3 boxes", {}, "cannot be converted"),
        ("load;volume", "1;2", {"capacity": 5}, "one amount for each"),
        ("note", "x", {"capacity": 5}, "no column holds loads"),
        ("load", "1", {"start": "depto"}, 'did you mean "depot"'),
        ("load", "1", {"shift": "17:00-08:00"}, "ends before it starts"),
        ("load", "1", {"load_column": "mass"}, "no column is called so"),
    ],
)
def test_doubts_are_refused(daemon, headings, cells, query, words):
    assert words in daemon.refusal(one_stop(headings, cells), **SHEET, **query)["detail"]


def test_overlapping_columns_are_joined_if_both_are_chosen(daemon):
    text = one_stop("Slot 1;Slot 2", "9:00-11:00;10:00-12:00")
    step = job_step(daemon, text, window_column="Slot 1,Slot 2")
    assert step["time_windows"] == [[9 * 3600, 12 * 3600]]


@pytest.mark.parametrize("heading, cells", [("Drive time (min)", "12 25"), ("Pickup", "yes no")])
def test_a_column_that_only_resembles_a_rule_is_named_and_ignored(daemon, heading, cells):
    text = f"id,lat,lon,{heading}\ndepot,1,1,\n" + "".join(f"{c},1,1,{c}\n" for c in cells.split())
    result = daemon.solve(text, **SHEET)
    assert result["summary"]["service"] == 0 and warning_codes(result) == ["ignored_field"]


def test_a_row_of_units_and_a_total(daemon):
    text = "id,lat,lon,load,service\n,,,kg,s\ndepot,1,1\na,1,1,1 t,30\nTotal,,,1000,30\n"
    result = daemon.solve(text, **SHEET, capacity=1000)
    assert (result["summary"]["delivery"], result["summary"]["service"]) == ([1000], 30)


@pytest.mark.parametrize(
    "headings, cells, delivery, pickup",
    [
        ("Type;kg", "Pick-up;3", 0, 3),
        ("Type;kg", "Delivery;3", 3, 0),
        ("Drop;Collect", "1;2", 1, 2),
    ],
)
def test_pickups(daemon, headings, cells, delivery, pickup):
    summary = daemon.solve(one_stop(headings, cells), **SHEET, capacity=5)["summary"]
    assert (summary["delivery"], summary["pickup"]) == ([delivery], [pickup])


def test_a_stop_with_swapped_coordinates_is_named(daemon):
    rows = "".join(f"s{i},40.7{i},-74.0{i}\n" for i in range(10))
    result = daemon.solve(f"id,lat,lon\n{rows}z,-74.02,40.73\n", **SHEET, start="s0")
    assert "stray_stop" in warning_codes(result)


@pytest.mark.parametrize(
    "cell, hours",
    [
        ("2027-01-05 morning", [[24, 36]]),
        ("2027-01-05 afternoon", [[36, 48]]),
        ("5 Jan 2027, before 11:00", [[24, 35]]),
        ("2027-01-05 noon-2pm", [[36, 38]]),
        ("2027-01-05 9:00-12:00, 14:00-17:00", [[33, 36], [38, 41]]),
        ("2027-01-05 before 10:00 or after 16:00", [[24, 34], [40, None]]),
        ("2027-01-05, 2027-01-07", [[24, 48], [72, 96]]),
    ],
)
def test_a_date_holds_for_the_rest_of_its_cell(daemon, cell, hours):
    text = f"id;lat;lon;window\ndepot;1;1;\na;1;1;{cell}\nb;1;1;2027-01-04 09:00-10:00\n"
    steps = daemon.solve(text, **SHEET)["routes"][0]["steps"]
    (windows,) = (step["time_windows"] for step in steps if step.get("id") == "a")
    monday = 1799020800
    assert windows == [[hour and monday + 3600 * hour for hour in window] for window in hours]


def test_days_and_nights(daemon):
    days = one_stop("from;to", "04/01/2027 22:00;05/01/2027 03:00")
    assert job_step(daemon, days, shift="2027-01-05 01:00 to 2027-01-05 09:00")["arrival"] == (
        1799110800
    )
    step = job_step(daemon, one_stop("window", "1:00-2:00"), shift="22:00-06:00")
    assert step["arrival"] + step["waiting_time"] == 25 * 3600


@pytest.mark.parametrize(
    "query, first, last",
    [
        ({}, [13.4, 52.5], [13.4, 52.5]),
        ({"end": "b"}, [13.4, 52.5], [13.2, 52.3]),
        ({"start": "52.6,13.1", "end": "13.0, 52.7"}, [13.1, 52.6], [13.0, 52.7]),
    ],
)
def test_where_routes_start_and_end(daemon, query, first, last):
    text = "id,type,lat,lon\na,shop,52.4,13.3\n7,Depot,52.5,13.4\nb,shop,52.3,13.2\n"
    steps = daemon.solve(text, **SHEET, **query)["routes"][0]["steps"]
    assert (steps[0]["location"], steps[-1]["location"]) == (first, last)
    assert "7" not in [step.get("id") for step in steps]


def test_the_depot_is_guessed_only_from_a_row_without_load(daemon):
    text = "id,lat,lon,load\nyard,1,1,{}\na,1,1.1,2\n"
    result = daemon.solve(text.format(""), **SHEET, capacity=5)
    assert "first_row_is_depot" in warning_codes(result)
    assert daemon.refusal(text.format(3), **SHEET, capacity=5)["pointer"] == "/start"


def test_geojson_properties_are_columns(daemon):
    features = [
        {"type": "Feature", "properties": p, "geometry": {"type": "Point", "coordinates": [1, 1]}}
        for p in ({"name": "depot"}, {"name": "a", "demand": 2.5, "window": "9-10"})
    ]
    body = {"type": "FeatureCollection", "features": features}
    result = daemon.solve(body, **{**SHEET, "format": "geojson"}, capacity=3)
    assert result["summary"]["delivery"] == [2.5]
    assert result["routes"][0]["steps"][-1]["arrival"] == 9 * 3600


@pytest.fixture(scope="module")
def plan(daemon):
    text = EXAMPLE.replace("Ring twice", "=1+1") + "mill,52.5,13.5,500,5,,<b>\n"
    job = daemon.run(text, **SHEET, vehicles=3, capacity=100, shift="08:00-17:00")
    return job["result"], lambda name: daemon.get(f"/v1/jobs/{job['id']}/result", format=name).text


def test_a_plan_as_a_sheet(plan):
    result, export = plan
    *rows, left_out = csv.DictReader(io.StringIO(export("csv")))
    steps = [(route["vehicle"], step) for route in result["routes"] for step in route["steps"]]
    assert [
        (row["vehicle"], row["id"], row["arrival"], row["load_kg"], float(row["distance_m"]))
        for row in rows
    ] == [
        (str(v), s.get("id", "depot"), clock(s["arrival"]), str(s["load"][0]), s["distance"])
        for v, s in steps
    ]
    by_id = {row["id"]: row for row in rows}
    assert by_id["florist"]["Note"] == "'=1+1" and by_id["bakery"]["Time window"] == "8-9am"
    assert by_id["clinic"]["service_start"] >= "14:00:00"
    assert [left_out[key] for key in ("id", "vehicle", "Note")] == ["mill", "", "<b>"]
    assert left_out["reason"] == result["unassigned"][0]["reason"]


def test_a_plan_as_maps(plan):
    result, export = plan
    lines = [[step["location"] for step in route["steps"]] for route in result["routes"]]
    collection = json.loads(export("geojson"))
    shapes = [feature["geometry"] for feature in collection["features"]]
    assert [s["coordinates"] for s in shapes if s["type"] == "LineString"] == lines
    assert collection["units"] == {"duration": "s", "distance": "m"}
    gpx = ElementTree.fromstring(export("gpx").encode())
    assert lines == [
        [[float(p.get("lon")), float(p.get("lat"))] for p in route.iterfind("{*}rtept")]
        for route in gpx.iterfind("{*}rte")
    ]
    assert [name.text for name in gpx.iterfind("{*}wpt/{*}name")] == ["mill"]
    drawing = ElementTree.fromstring(export("svg"))
    drawn = [len(line.get("points").split()) for line in drawing.iterfind("{*}polyline")]
    assert drawn == [len(line) for line in lines]


def test_a_result_repeats_what_a_driver_needs(daemon):
    sheet = "id,lat,lon,Weight (kg),Window,Phone\ndepot,52,13,,,\nshop,52.1,13,4,after 2pm,030 1\n"
    fleet = {"format": "csv", "type": "vrp", "speed": 30, "capacity": 9, "shift": "08:00-17:00"}
    result = daemon.solve(sheet, **fleet)
    assert result["on_globe"] and result["loads"] == [{"name": "Weight (kg)", "unit": "kg"}]
    (route,) = result["routes"]
    assert (route["capacity"], route["time_window"]) == ([9], [8 * 3600, 17 * 3600])
    shop = route["steps"][1]
    assert (shop["time_windows"], shop["notes"]) == ([[14 * 3600, None]], [["Phone", "030 1"]])
