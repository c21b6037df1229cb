"""The compression of replies."""

import gzip
import random

import pytest
from jobs_for_service import TINY

GZIP = {"Accept-Encoding": "gzip"}


@pytest.mark.parametrize(
    "accepted, compressed",
    [
        ("gzip", True),
        ("deflate, GZIP;q=0.5, br", True),
        ("x-gzip", True),
        ("*", True),
        ("identity;q=0.2 , gzip ; Q=0.3", True),
        ("", False),
        ("br, zstd, gzipped", False),
        ("gzip;q=0", False),
        ("*, gzip; q=0.000", False),
        ("*;q=0", False),
        ("gzip;q=0.5, identity", False),
    ],
)
def test_the_client_chooses(daemon, accepted, compressed):
    plain = daemon.get("/openapi.json")
    reply = daemon.get("/openapi.json", {"Accept-Encoding": accepted})
    assert reply.headers["Content-Encoding"] == ("gzip" if compressed else None)
    assert (gzip.decompress(reply.body) if compressed else reply.body) == plain.body
    assert reply.headers["Vary"] == plain.headers["Vary"] == "Accept-Encoding"


def test_a_reply_of_many_pieces_comes_back_whole(daemon):
    spaces = bytes(random.Random(1).choices(b" \t\r\n", k=3 << 20))
    body = b'{"type": "tsp", "points": [[0, 0], [3, 0], [3, 4]]}' + spaces
    path = f"/v1/jobs/{daemon.run(body)['id']}/request"
    reply = daemon.get(path, GZIP)
    assert gzip.decompress(reply.body) == body and len(reply.body) < len(body) / 2
    head = daemon.request("HEAD", path, None, GZIP)
    assert (head.body, head.headers["Content-Length"]) == (b"", str(len(reply.body)))


def test_a_waited_result_is_compressed_and_polls_and_streams_are_not(daemon):
    request = {"type": "tsp", "random": {"cities": 2000}, "max_iterations": 1}
    reply = daemon.post("/v1/jobs", request, GZIP, wait=60)
    assert b'"succeeded"' in gzip.decompress(reply.body)
    path = f"/v1/jobs/{daemon.run(TINY)['id']}"
    assert daemon.get(path, GZIP).json["status"] == "succeeded"
    assert b"event: done" in daemon.get(f"{path}/events", GZIP).body


def test_a_dashboard_file_has_one_weak_tag_for_both_encodings(start_daemon):
    daemon = start_daemon("--cors-origin", "https://maps.example")
    path = "/web/gallery.json"
    plain, packed = daemon.get(path), daemon.get(path, GZIP)
    assert gzip.decompress(packed.body) == plain.body
    tag = packed.headers["ETag"]
    assert tag.startswith('W/"') and tag == plain.headers["ETag"]
    unchanged = daemon.get(path, GZIP | {"If-None-Match": tag})
    assert (unchanged.status, unchanged.body) == (304, b"")
    assert unchanged.headers["Vary"] == packed.headers["Vary"] == "Origin, Accept-Encoding"


def test_a_wrapped_body_is_named(daemon):
    form = b'--x\r\nContent-Disposition: form-data; name="f"\r\n\r\n0,0\n1,1\r\n--x--\r\n'
    as_form = {"Content-Type": "multipart/form-data; boundary=x"}
    problem = daemon.post("/v1/jobs", form, as_form, format="csv").problem(400, "wrapped_body")
    assert "--data-binary" in problem["detail"]
    daemon.post("/v1/jobs", TINY, as_form, dry_run=True).expect(200)
    packed = gzip.compress(b"{}")
    daemon.post("/v1/jobs", packed, {"Content-Encoding": "gzip"}).problem(400, "wrapped_body")
