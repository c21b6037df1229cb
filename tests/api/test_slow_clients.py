"""Clients that are never silent for long, but too slow."""

import contextlib
import socket
import time

from client import PATIENCE, eventually
from jobs_for_service import TINY, padded

POST = b"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\n"
TRICKLED_AFTER = [
    b"GET /",
    b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Slow: ",
    b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /",
    POST + b"Content-Length: 100000\r\n\r\n",
    POST + b"Transfer-Encoding: chunked\r\n\r\n1;",
]


def connect(daemon, opening):
    client = socket.socket()
    client.settimeout(PATIENCE)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)  # the least that the kernel allows
    client.connect(("127.0.0.1", daemon.port))
    client.sendall(opening)
    return client


def test_slow_senders_and_readers_are_dropped_and_a_steady_upload_is_not(start_daemon):
    daemon = start_daemon("--client-timeout", 1, "--workers", 0)
    large = daemon.submit(padded(8 << 20))
    fetch = f"GET /v1/jobs/{large}/request HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(daemon.events(f"/v1/jobs/{large}/events"))
        senders = [stack.enter_context(connect(daemon, text)) for text in TRICKLED_AFTER]
        reader = stack.enter_context(connect(daemon, fetch))
        eventually(lambda: daemon.metrics()["anneald_http_in_flight_bytes"])
        piece, rounds = b" " * 4096, 15

        def trickle():
            for sender in list(senders):
                try:
                    sender.send(b"x")
                except ConnectionError:
                    senders.remove(sender)
            reader.recv(50)
            time.sleep(0.1)

        def steady():
            yield padded(1 << 16)  # earns time, should the machine be busy
            for _ in range(rounds):
                trickle()
                yield piece

        upload = daemon.connect()
        upload.request("POST", "/v1/jobs", steady())
        daemon.receive(upload).expect(202)
        eventually(lambda: trickle() or not senders)
        eventually(lambda: trickle() or not daemon.metrics()["anneald_http_in_flight_bytes"])
        assert daemon.metrics()["anneald_http_slow_clients_total"] > 0
        daemon.cancel(large)
        assert stream.until("done").data["status"] == "canceled"
    daemon.submit(TINY)
