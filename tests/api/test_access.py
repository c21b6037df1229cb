"""Who may call: hosts, origins and tokens."""

import pytest
from client import Client
from jobs_for_service import TINY

PAGE = "https://maps.example"
TOKEN = "correct-horse"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:8080", "[::1]:80"])
def test_loopback_needs_no_token(daemon, host):
    daemon.get("/v1/jobs", {"Host": host, "Origin": f"http://{host}"}).expect(200)


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.example", "127.0.0.1.example", "localhost:1.example", "["]
)
def test_a_foreign_host_is_refused(daemon, host):
    daemon.get("/v1/jobs", {"Host": host}).problem(403, "foreign_host")


@pytest.mark.parametrize(
    "header, local, remote",
    [
        ("X-Forwarded-For", "127.0.0.1, ::1", "127.0.0.1, 203.0.113.9"),
        ("X-Real-IP", "::ffff:127.0.0.1", "2001:db8::1"),
        ("Forwarded", 'proto=https;for="[::1]:4711";by=203.0.113.1', "proto=http; For=192.0.2.6"),
    ],
)
def test_without_a_token_a_proxy_may_bring_only_local_clients(daemon, header, local, remote):
    daemon.get("/v1/jobs", {header: local}).expect(200)
    daemon.get("/v1/jobs", {header: remote}).problem(403, "foreign_client")


def test_a_foreign_page_can_do_nothing(start_daemon):
    daemon = start_daemon()
    for origin in PAGE, "null", "http://127.0.0.1:1", f"{daemon.url}.example":
        for method in "POST", "GET", "OPTIONS":
            headers = {"Origin": origin, "Sec-Fetch-Site": "same-origin"}
            reply = daemon.request(method, "/v1/jobs", TINY, headers)
            reply.problem(403, "foreign_origin")
            assert "Access-Control-Allow-Origin" not in reply.headers
    assert daemon.get("/v1/jobs").json["jobs"] == []


def test_a_token_guards_every_route_but_the_probes(start_daemon):
    daemon = start_daemon(env={"ANNEALD_TOKEN": TOKEN})
    job_id = daemon.run(TINY)["id"]
    stranger = Client(daemon.port)
    for path, operations in daemon.get("/openapi.json").json["paths"].items():
        for method, operation in operations.items():
            reply = stranger.request(method.upper(), path.replace("{id}", job_id))
            if operation.get("security") == []:
                assert not path.startswith("/v1") and reply.status == 200
            else:
                reply.problem(401, "unauthorized")
                assert reply.headers["WWW-Authenticate"] == "Bearer"
    for probe in "/healthz", "/readyz":
        stranger.get(probe).expect(200)
    for wrong in TOKEN[:-1], TOKEN + "s", TOKEN.upper():
        Client(daemon.port, wrong).get("/v1/jobs").problem(401)
    stranger.get("/v1/jobs", {"Authorization": f"bearer {TOKEN}"}).expect(200)
    daemon.stop()
    assert TOKEN not in "".join(daemon.log)


def test_with_a_token_a_proxy_may_bring_any_host(start_daemon, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n")
    client = Client(start_daemon("--token-file", "token").port, TOKEN)
    client.get("/v1/jobs", {"Host": "jobs.example", "Origin": "https://jobs.example"}).expect(200)
    client.get("/v1/jobs", {"X-Forwarded-For": "203.0.113.9"}).expect(200)
    client.get("/v1/jobs", {"Origin": PAGE, "Sec-Fetch-Site": "same-origin"}).expect(200)
    client.get("/v1/jobs", {"Origin": PAGE, "Sec-Fetch-Site": "cross-site"}).problem(403)


def test_beyond_loopback_the_daemon_makes_a_token(start_daemon):
    daemon = start_daemon("--host", "0.0.0.0")
    token = daemon.process.stdout.readline().split()[-1]
    daemon.get("/v1/jobs").problem(401)
    Client(daemon.port, token).get("/v1/jobs").expect(200)
    daemon.stop()
    assert len(token) >= 32 and token not in "".join(daemon.log)


def test_an_admitted_origin_can_read_replies_and_errors(start_daemon):
    flags = "--cors-origin", "http://localhost:3000", "--cors-origin", f"{PAGE}/"
    daemon = start_daemon(*flags, env={"ANNEALD_TOKEN": TOKEN})
    stranger, page = Client(daemon.port), {"Origin": PAGE}
    preflight = stranger.request(
        "OPTIONS", "/v1/jobs", None, page | {"Access-Control-Request-Method": "POST"}
    )
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    assert "DELETE" in preflight.headers["Access-Control-Allow-Methods"]
    for status, reply in {
        204: preflight,
        202: daemon.post("/v1/jobs", TINY, page),
        200: daemon.request("HEAD", "/v1/events", None, page),
        401: stranger.get("/v1/jobs", page),
        404: daemon.get("/nope", page),
        422: daemon.post("/v1/jobs", {"type": "tsp"}, page),
    }.items():
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, PAGE)
        assert (
            reply.headers["Access-Control-Expose-Headers"]
            == "Location, ETag, Retry-After, Job-Query"
        )
        assert reply.headers["Vary"] == "Origin"
    daemon.get("/v1/jobs", {"Origin": "http://localhost:3000"}).expect(200)
    daemon.get("/v1/jobs", {"Origin": "http://localhost:3001"}).problem(403)
