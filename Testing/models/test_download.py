"""What the real hub's client sends, as a mock hub on this machine hears it."""

import hashlib
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

WEIGHTS, REVISION = b"published weights", "0" * 40
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
FETCH = f"""
from MammoDensityLib.models.published import Published, fetch
print(fetch(Published("some/network", "{REVISION}", "{SHA256}")).read_text())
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


def test_the_download_sends_neither_the_stored_token_nor_telemetry(hub, tmp_path):
    (tmp_path / "token").write_text("hf_expired")
    settings = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ} | settings
    finished = subprocess.run([sys.executable, "-c", FETCH], env=environment, capture_output=True, text=True)
    assert {path for path, _ in hub.heard} == {f"/some/network/resolve/{REVISION}/model.safetensors"}
    assert not [headers for _, headers in hub.heard if "authorization" in headers or "torch" in headers["user-agent"]]
    assert finished.stdout == "published weights\n", finished.stderr
