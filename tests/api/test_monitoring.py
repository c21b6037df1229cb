"""What an operator sees: /metrics, the log, and the benchmark of load."""

import json
import re
import subprocess
import sys
from pathlib import Path

from client import PATIENCE, eventually
from jobs_for_service import ENDLESS, TINY, start_endless
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
NO_SUPPORT = {"type": "sample", "target": {"kind": "stan", "program": "parameters { real x; }"}}
NO_SUPPORT["target"]["program"] += ' model { if (x != 12345) reject("no"); }'


def test_metrics_follow_jobs_and_requests(start_daemon):
    daemon = start_daemon("--workers", 1, "--max-memory", "1G")
    daemon.run(TINY)
    running = start_endless(daemon)
    daemon.submit(ENDLESS)
    daemon.get("/nope").problem(404)
    with daemon.events(f"/v1/jobs/{running}/events"):
        eventually(lambda: daemon.metrics()["anneald_workers_busy"] == 1)
        seen = daemon.metrics()
    expected = {
        'anneald_jobs{status="queued"}': 1,
        'anneald_jobs{status="running"}': 1,
        'anneald_jobs{status="succeeded"}': 1,
        'anneald_job_transitions_total{status="queued"}': 3,
        'anneald_job_transitions_total{status="failed"}': 0,
        'anneald_http_requests_total{code="202"}': 2,
        'anneald_http_requests_total{code="404"}': 1,
        "anneald_http_watchers": 1,
        "anneald_workers": 2,
        "anneald_memory_limit_bytes": 1 << 30,
        "anneald_ready": 1,
    }
    assert {name: seen[name] for name in expected} == expected
    assert seen["anneald_memory_reserved_bytes"] > 0 and seen["anneald_http_connections"] >= 2
    assert seen["process_resident_memory_bytes"] > 1e6
    latency = "anneald_http_request_duration_seconds"
    buckets = [count for name, count in seen.items() if name.startswith(f"{latency}_bucket")]
    assert buckets == sorted(buckets) and buckets[-1] == seen[f"{latency}_count"] > 0


def test_prometheus_reads_every_metric_and_the_manual_names_it(daemon):
    daemon.get("/healthz").expect(200)  # or the first scrape would add the count of 200s
    reply = daemon.get("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    families = list(text_string_to_metric_families(reply.text))
    assert sum(len(family.samples) for family in families) == len(daemon.metrics())
    manual = (ROOT / "docs/operating.md").read_text()
    for family in families:
        assert family.type != "unknown" and family.documentation and family.samples
        assert f"`{family.name}" in manual


def test_the_log_has_one_line_for_each_transition(start_daemon):
    daemon = start_daemon("--workers", 1)
    succeeded, failed = daemon.run(TINY)["id"], daemon.run(NO_SUPPORT)["id"]
    running = start_endless(daemon)
    waiting = daemon.submit(ENDLESS)
    daemon.cancel(waiting)
    daemon.delete(f"/v1/jobs/{succeeded}").expect(204)
    for _ in range(2):
        daemon.get("/v1/jobs", {"Origin": "https://maps.example"}).problem(403)
    daemon.stop()
    lines = [json.loads(line) for line in daemon.log]
    histories = {}
    for line in lines:
        assert re.fullmatch(r"[-\d]{10}T[:.\d]{12}Z", line["time"]) and line["level"]
        if line["event"] == "job":
            histories.setdefault(line["id"], []).append(line["status"])
    assert histories == {
        succeeded: ["queued", "running", "succeeded", "deleted"],
        failed: ["queued", "running", "failed"],
        running: ["queued", "running", "queued"],
        waiting: ["queued", "canceled"],
    }
    [refusal] = (line["message"] for line in lines if line["event"] == "access")
    assert "https://maps.example" in refusal and "--cors-origin" in refusal


def test_under_load_every_stream_hears_progress_and_every_job_succeeds(binary):
    sizes = "--streams 300 --seconds 0.6 --jobs 200".split()
    command = [sys.executable, ROOT / "tests/bench/load.py", "--binary", binary, *sizes]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert ended.returncode == 0, ended.stderr
    assert "memory after 200 of them" in ended.stdout
