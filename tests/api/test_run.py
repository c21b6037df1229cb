"""The command line: `anneald run`, --help and --version."""

import gzip
import json
import os
import pty
import re
import signal
import subprocess

import pytest

JOB = {"type": "tsp", "random": {"cities": 40}, "seed": 3, "threads": 1}
TRIANGLE = "id,x,y\na,0,0\nb,3,0\nc,3,4\n"


@pytest.fixture
def anneald(binary, tmp_path):
    def call(*arguments, stdin=JOB, code=0):
        text = stdin if isinstance(stdin, str) else json.dumps(stdin)
        done = subprocess.run(
            [binary, *arguments], input=text, capture_output=True, text=True, cwd=tmp_path
        )
        assert done.returncode == code, done.stderr
        assert (done.stdout if code else done.stderr) == ""
        return done.stderr if code else done.stdout

    return call


def test_help_and_version(anneald):
    assert re.fullmatch(r"anneald \d+\.\d+\.\d+\n", anneald("--version"))
    assert "serve" in anneald("--help")
    assert "schedule.factor" in anneald("run", "--help")
    assert "Usage" in anneald(code=2) and "Usage" in anneald("run", code=2)
    assert "did you mean run?" in anneald("rnu", code=2)


def test_the_result_is_the_daemons(anneald, daemon):
    result = json.loads(anneald("run", "-", stdin="\ufeff" + json.dumps(JOB)))
    assert {**result, "elapsed": 0} == {**daemon.solve(JOB), "elapsed": 0}


def test_arguments_override_the_job(anneald):
    arguments = (
        "random.cities=9 seed=1e3 name=007 method=anneal moves=swap,or_opt schedule.initial=50 "
        "schedule.final=.5 round_trip=false start=2 initial_tour=3,1 max_iterations=10 stop_at="
    )
    settings = json.loads(anneald("run", "-", *arguments.split()))["settings"]
    expected = {
        "random": {"cities": 9, "width": 10**6, "height": 10**6},
        "seed": 1000,
        "name": "007",
        "moves": ["swap", "or_opt"],
        "schedule": {"kind": "geometric", "initial": 50, "final": 0.5},
        "round_trip": False,
        "start": 2,
        "initial_tour": [3, 1],
        "stop_at": None,
    }
    assert {name: settings[name] for name in expected} == expected


def test_a_file_is_known_by_its_extension_or_by_format(anneald, tmp_path):
    for name in "stops.CSV", "stops.tsp":
        (tmp_path / name).write_text(TRIANGLE)
    assert json.loads(anneald("run", "stops.CSV"))["length"] == 12
    table = anneald("run", "stops.tsp", "format=csv", "output=csv", "start=c", "end=a")
    assert table.splitlines()[1:] == ['0,2,"c",3,4,4,0', '1,1,"b",3,0,3,4', '2,0,"a",0,0,,7']


@pytest.mark.parametrize(
    "arguments, stdin, message",
    [
        (["absent.json"], JOB, "absent.json: No such file"),
        (["-", "time_limt=1"], JOB, "did you mean time_limit? (at /time_limt)"),
        (["-", "time_limit=soon"], JOB, "must be a number"),
        (["-", "seed=1", "seed=2"], JOB, "given twice"),
        (["-", "--time_limit", "1"], JOB, "expected KEY=VALUE"),
        (["-", "output=png"], JOB, "svg"),
        (["-", "format=xlsx"], JOB, "geojson"),
        (["-", "decimal=comma"], JOB, "unknown field"),
        (["-", "format=csv"], TRIANGLE + "d,\x1b[2J,1\n", 'line 5, column 2: " [2J" is not'),
        (["-", "output=svg"], {"type": "tsp", "matrix": [[0]]}, "needs coordinates"),
    ],
)
def test_bad_input_exits_with_2(anneald, arguments, stdin, message):
    assert message in anneald("run", *arguments, stdin=stdin, code=2)


def test_a_failed_job_exits_with_1(anneald):
    star = [[0, 1, 1], [1, 0, None], [1, None, 0]]
    assert "no route" in anneald("run", "-", stdin={"type": "tsp", "matrix": star}, code=1)


def test_a_terminal_gets_a_bar_and_ctrl_c_the_best_so_far(binary, tmp_path):
    job = tmp_path / "job.json"
    job.write_text(json.dumps({**JOB, "random": {"cities": 2000}, "time_limit": 60}))
    screen, terminal = pty.openpty()
    with subprocess.Popen([binary, "run", job], stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"best" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    os.close(screen)
    assert re.search(rb"\r\[[# ]{20}\] +\d+%", shown)
    assert process.returncode == 0 and result["stop_reason"] == "canceled" and result["final"]
    assert sorted(result["tour"]) == list(range(2000))


def test_a_stan_program_with_its_data_file_gives_a_file_for_each_chain(anneald, tmp_path):
    program = "data { real y; }\r\nparameters { real m; }\r\nmodel { m ~ normal(y, 1); } // é"
    (tmp_path / "m.stan").write_text(program, encoding="utf-8-sig")
    (tmp_path / "d.json").write_text('{"y": 50}', encoding="utf-8-sig")
    result = json.loads(anneald("run", "m.stan", "data=d.json", "chains=3", "draws_to=fit"))
    files = sorted(tmp_path.glob("fit-*.csv"))
    rows = [row for file in files for row in file.read_text().split("\n") if row[:1] in "-1234567"]
    draws = [float(row.split(",")[7]) for row in rows if row]
    assert len(files) == 3 and abs(result["summary"]["m"]["mean"] - 50) < 0.2
    assert sum(draws) / len(draws) == pytest.approx(result["summary"]["m"]["mean"])

    for name in "m.stan", "d.json":
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    unpacked = json.loads(anneald("run", "m.stan.gz", "data=d.json.gz"))
    assert abs(unpacked["summary"]["m"]["mean"] - 50) < 0.2
    assert "draws_csv" in anneald("run", "m.stan", "data=d.json", "output=csv", code=2)
    assert "warmup and draws" in anneald("run", "m.stan", "data=d.json", "iter=2000", code=2)

    (tmp_path / "d.json").write_text('{\n"y": 5 0}')
    assert "d.json: line 2" in anneald("run", "m.stan", "data=d.json", code=2)
    assert "absent.json: No such file" in anneald("run", "m.stan", "data=absent.json", code=2)
    (tmp_path / "d.json").write_text('{"z": 5}')
    assert "m.stan: line 1" in anneald("run", "m.stan", "data=d.json", code=2)
