import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Scripted(ThreadingHTTPServer):
    """An OpenAI-compatible endpoint. `script` turns a request into an answer's text, a status, raw bytes,
    a status with its headers and JSON, or None for no answer.
    """

    def __init__(self, node):
        super().__init__(("127.0.0.1", 0), Handler)
        self.node, self.url = node, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], lambda request: '{"statements": []}'

    def configure(self, **settings):
        settings = {"llm_url": f"{self.url}/v1", "llm_model": "scripted", "llm_api_key": "made-up"} | settings
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        (self.node.state / "config.new").write_text("".join(lines))
        (self.node.state / "config.new").replace(self.node.state / "config.toml")

    def seen(self):
        return json.dumps(self.requests)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        answer = self.server.script(request)
        if answer is None:
            return
        if isinstance(answer, tuple):
            status, headers, body = answer
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())
            return
        if isinstance(answer, str):
            usage = {"prompt_tokens": 100, "completion_tokens": 20}
            answer = json.dumps({"choices": [{"message": {"content": answer}}], "usage": usage}).encode()
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else b"")

    def log_message(self, *_):
        pass


@contextmanager
def scripted(node):
    with Scripted(node) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def llm(encoder_cached, node):
    with scripted(node) as server:
        server.configure()
        yield server
        (node.state / "config.toml").unlink()
