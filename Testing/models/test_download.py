"""What the real hub's client sends, as a mock hub on this machine hears it."""

import hashlib
import os
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from MammoDensityLib import MammoDensityError
from MammoDensityLib.models import published
from MammoDensityLib.worker import USERS_CERTIFICATES

WEIGHTS, REVISION = b"published weights", "0" * 40
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
FETCH = f"""
from MammoDensityLib.models.published import Published, fetch
print(fetch(Published("some/network", "{REVISION}", "{SHA256}", 1)).read_text())
"""


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it refuses an expired token even for a public file."""

    def do_HEAD(self):
        self.server.heard.append((self.path, self.headers))
        self.send_response(401 if "authorization" in self.headers else 200)
        for name, value in {"X-Repo-Commit": REVISION, "ETag": f'"{SHA256}"', "Content-Length": len(WEIGHTS)}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS)


@pytest.fixture
def hub():
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.heard = []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run(script, **settings):
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ} | settings
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)


def test_the_download_sends_neither_the_stored_token_nor_telemetry(hub, tmp_path):
    (tmp_path / "token").write_text("hf_expired")
    finished = run(FETCH, HF_HOME=str(tmp_path), HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}")
    assert {path for path, _ in hub.heard} == {f"/some/network/resolve/{REVISION}/model.safetensors"}
    assert not [headers for _, headers in hub.heard if "authorization" in headers or "torch" in headers["user-agent"]]
    assert finished.stdout == "published weights\n", finished.stderr


def test_slicers_worker_trusts_the_users_certificates_and_not_the_launchers(tmp_path):
    """As behind a proxy that inspects TLS."""
    certificate, key = tmp_path / "proxy.crt", tmp_path / "proxy.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.heard, server.socket = [], context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"https://127.0.0.1:{server.server_port}"}
        settings |= {"SSL_CERT_FILE": str(tmp_path / "Slicer.crt"), USERS_CERTIFICATES: str(certificate)}
        start = "from MammoDensityLib.worker import __main__ as worker; worker._trust_as_the_user_does()"
        finished = run(start + FETCH, **settings)
        server.shutdown()
    assert finished.stdout == "published weights\n", finished.stderr


def test_a_file_from_the_browser_is_checked_and_then_needs_no_download(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", pytest.fail)
    network, file = published.Published("some/network", REVISION, SHA256, 1), tmp_path / "model (1).safetensors"
    file.write_bytes(WEIGHTS[:-1])
    with pytest.raises(MammoDensityError, match="again, and let it finish"):
        published.put_in_cache(file, network)
    file.write_bytes(WEIGHTS)
    published.put_in_cache(file, network)
    assert published.fetch(network).read_bytes() == WEIGHTS
