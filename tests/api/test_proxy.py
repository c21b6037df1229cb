"""The daemon behind nginx: with its defaults, and with the TLS configuration in the manual."""

import contextlib
import gzip
import http.client
import shutil
import socket
import ssl
import subprocess
from pathlib import Path

from client import PATIENCE, Client, eventually
from jobs_for_service import TINY, padded
from test_docs import blocks

MANUAL = Path(__file__).parents[2] / "docs/operating.md"
TOKEN = "a-token-for-this-test"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextlib.contextmanager
def nginx_serving(server, folder):
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    folders = " ".join(f"{name}_temp_path {name};" for name in kinds)
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; {folders} {server} }}"""
    )
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            eventually(lambda: (folder / "nginx.pid").exists() or nginx.poll() is not None)
            assert nginx.poll() is None
            yield
        finally:
            nginx.terminate()


def check_events_come_as_they_happen(client):
    # A quiet stream never fills a proxy's buffer, so an event that is held back never comes.
    job_id = client.run(TINY)["id"]
    with client.events("/v1/events", ids=job_id) as stream:
        assert next(stream).name == "done"
        client.delete(f"/v1/jobs/{job_id}").expect(204)
        assert next(stream).name == "deleted"


def test_events_pass_nginx_with_its_defaults(daemon, tmp_path):
    port = free_port()
    server = f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {daemon.url}; }} }}"
    with nginx_serving(server, tmp_path):
        check_events_come_as_they_happen(Client(port))


class TlsClient(Client):
    def __init__(self, port, token, certificate):
        super().__init__(port, token)
        self.tls = ssl.create_default_context(cafile=certificate)

    def connect(self):
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=PATIENCE, context=self.tls
        )


def test_the_manuals_tls_proxy_carries_everything(start_daemon, tmp_path):
    daemon = start_daemon("--max-body", "4M", env={"ANNEALD_TOKEN": TOKEN})
    request = """openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"""
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    [(_, server)] = blocks(MANUAL.read_text(), "nginx")
    port = free_port()
    for usual, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "http://127.0.0.1:8080": daemon.url,
        "/etc/ssl/anneald": str(tmp_path),
    }.items():
        assert usual in server
        server = server.replace(usual, ours)
    with nginx_serving(server, tmp_path):
        client = TlsClient(port, TOKEN, tmp_path / "certificate.pem")
        check_events_come_as_they_happen(client)
        assert client.solve(padded(2 << 20))["length"] == 12
        assert gzip.decompress(client.get("/openapi.json", {"Accept-Encoding": "gzip"}).body)
        client.get("/v1/jobs", {"Origin": f"https://127.0.0.1:{port}"}).expect(200)
        client.get("/v1/jobs", {"Origin": "https://other.example"}).problem(403)
        client.token = None
        client.get("/v1/jobs").problem(401)
