"""The encoder's download, by the real hub library, from a hub and through a SOCKS proxy that run on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ck_models.encoder import DEFAULT, DEFAULT_REVISION, _files

NAMES = ("onnx/model_quantized.onnx", "tokenizer.json")


class Hub(BaseHTTPRequestHandler):
    """Has the default's files at the pinned revision, and changed ones at any other."""

    def do_HEAD(self):
        revision, _, name = self.path.removeprefix(f"/{DEFAULT}/resolve/").partition("/")
        pinned = revision == DEFAULT_REVISION and name in self.server.files
        body = self.server.files[name].read_bytes() if pinned else b"changed upstream"
        self.send_response(200)
        self.send_header("X-Repo-Commit", DEFAULT_REVISION if pinned else "f" * 40)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class HubBehindSocks(Hub):
    """Shakes hands as a SOCKS5 proxy does, and then is the hub itself."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        self.rfile.read(4 + 4 + 2)  # the request, an IPv4 address and a port
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        super().handle()


@pytest.fixture
def fetch(encoder, tmp_path):
    def run(handler, proxy_scheme=""):
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            server.files = dict(zip(NAMES, _files(DEFAULT, download=False), strict=True))
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            address = f"127.0.0.1:{server.server_port}"
            env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy") and not k.startswith("HF_")}
            env |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://{address}"}
            env |= {"ALL_PROXY": f"{proxy_scheme}://{address}"} if proxy_scheme else {}
            script = "from ck_models.encoder import Encoder; print(Encoder.load().fingerprint)"
            done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, timeout=60)
            server.shutdown()
        assert done.stdout.strip() == encoder.fingerprint, done.stderr

    return run


def test_the_pinned_revision_is_fetched_whatever_others_left_in_the_cache(fetch, tmp_path):
    snapshots = tmp_path / "hub" / f"models--{DEFAULT.replace('/', '--')}" / "snapshots"
    left = [snapshots / DEFAULT_REVISION / "onnx/model.onnx", *(snapshots / ("0" * 40) / name for name in NAMES)]
    for path in left:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("another program's")
    (snapshots / DEFAULT_REVISION / NAMES[1]).write_bytes(_files(DEFAULT, download=False)[1].read_bytes())
    fetch(Hub)
    assert all(path.read_text() == "another program's" for path in left)


@pytest.mark.parametrize("scheme", ["socks5h", "socks"])
def test_it_is_fetched_through_a_socks_proxy(fetch, scheme):
    fetch(HubBehindSocks, scheme)
