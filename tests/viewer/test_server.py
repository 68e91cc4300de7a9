"""The page's server, as a browser and another local program meet it."""

import http.client
import json
import re
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import parse_qs, urlsplit

import pytest

from ck_node.machine.errors import CkError
from ck_node.operations import table
from ck_node.viewer import app, listening


class Served:
    def __init__(self, url):
        self.port, fragment = urlsplit(url).port, parse_qs(urlsplit(url).fragment)
        self.token, self.project = fragment["token"][0], fragment.get("project", [""])[0]

    def ask(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        with connection.getresponse() as response:
            return response.status, response.read(), response.headers

    def call(self, operation, arguments=None, body=None, **headers):
        body = body or json.dumps({"project": self.project, "arguments": arguments or {}})
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        status, answer, _ = self.ask("POST", f"/api/{operation}", body, **headers)
        return status, json.loads(answer)


@pytest.fixture
def served(node):
    return Served(node.call("ui")["url"])


def test_memory_needs_the_token_the_host_and_the_origin(node, served):
    node.remember("Invoices are numbered without gaps.")
    for own in (f"127.0.0.1:{served.port}", f"localhost:{served.port}"):
        status, answer = served.call("timeline", Host=own, Origin=f"http://{own}")
        assert (status, answer["thoughts"][0]["text"]) == (200, "Invoices are numbered without gaps.")
    for wrong in ("", "Bearer ", f"Bearer {served.token[:-1]}", served.token, "Bearer é"):
        assert served.call("timeline", Authorization=wrong)[0] == 401
    for host in (f"example.com:{served.port}", f"127.0.0.1.example.com:{served.port}", "127.0.0.1", ""):
        assert served.call("timeline", Host=host)[0] == served.ask("GET", "/", Host=host)[0] == 403
    for origin in ("null", "https://example.com", f"http://127.0.0.1:{served.port + 1}"):
        assert served.call("timeline", Origin=origin)[0] == 403
    assert served.ask("GET", "/api/timeline", Authorization=f"Bearer {served.token}")[0] == 404
    assert "Access-Control-Allow-Origin" not in served.ask("OPTIONS", "/api/timeline", Origin="null")[2]


def test_only_listed_operations_run_and_bad_requests_are_named(node, served):
    table.load()
    assert app.ALLOWED.issubset(table.OPERATIONS)
    for name in table.OPERATIONS.keys() - app.ALLOWED:
        assert served.call(name)[0] == 404
    assert app.ALLOWED.isdisjoint({"import", "export", "capture", "backup", "invite", "share", "reset", "stop", "ui"})
    for body in ("[]", "{", '{"project": 1}', '{"arguments": []}', "[" * 100_000, b"\xff"):
        assert served.call("status", body=body)[0] == 400
    for length, status in ((str(app.MAX_BODY_BYTES + 1), 413), ("-1", 400), ("9" * 5000, 400)):
        assert served.ask("POST", "/api/status", Content_Length=length)[0] == status
    assert served.ask("POST", "/api/status", Transfer_Encoding="chunked")[0] == 413
    assert served.call("status", body='{"project": "example.com/none"}')[0] == 422
    assert served.call("recall", {"query": 3}) == (422, {"error": "recall: query must be str"})
    assert "Traceback" not in node.log()


def test_the_files_come_from_a_table_under_a_strict_policy(served):
    status, page, headers = served.ask("GET", "/")
    assert status == 200 and served.token.encode() not in page
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")
    named = re.findall(r'(?:src|href)="([^"]+)"', page.decode())
    assert "d3.js" in named and all(served.ask("GET", f"/{name}")[0] == 200 for name in named)
    for path in ("/../server.py", "/%2e%2e/server.py", "/assets/app.js"):
        assert served.ask("GET", path)[0] == 404


def test_the_browser_is_given_a_private_file_and_not_the_token(node, tmp_path, monkeypatch):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/given\n')
    browser.chmod(0o700)
    monkeypatch.setitem(node.env, "BROWSER", str(browser))
    url = node.run("ui", "--no-open").strip()
    assert node.json("ui") == {"url": url} and not (tmp_path / "given").exists()
    node.run("ui")
    launcher = node.state / "ui.html"
    assert (tmp_path / "given").read_text().strip() == launcher.as_uri()
    assert stat.S_IMODE(launcher.stat().st_mode) == 0o600
    assert Served(url).call("status")[0] == 200
    assert node.files_holding(Served(url).token) == [launcher]


def test_a_chosen_port_moves_the_page_and_ends_the_old_token(node, served):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}" in node.fails("ui", "--no-open", "--port", port)
        assert served.call("status")[0] == 200
    moved = Served(node.call("ui", port=port)["url"])
    assert moved.port == port and moved.call("status")[0] == 200
    assert moved.call("status", Authorization=f"Bearer {served.token}")[0] == 401
    with pytest.raises(ConnectionRefusedError):
        served.call("status")
    with pytest.raises(CkError, match="the port must be"):
        node.call("ui", port=70_000)


def test_connections_are_few_and_silent_ones_end_while_a_slow_operation_goes_on(monkeypatch):
    running, finished = threading.Event(), threading.Event()

    def slow(*_):
        running.set()
        return {"finished": finished.wait(60)}

    with closing(listening.Listening(0, slow)) as page, ExitStack() as sockets, ThreadPoolExecutor() as pool:

        def ended(sent=b""):
            silent = sockets.enter_context(socket.create_connection(("127.0.0.1", page.app.port), 30))
            silent.sendall(sent)
            return silent.recv(1) == b""

        monkeypatch.setattr(listening, "IDLE_SECONDS", 0.5)
        answer = pool.submit(Served(f"{page.origin}/#token={page.app.token}").call, "status")
        assert running.wait(60)
        unfinished = f"POST /api/status HTTP/1.1\r\nHost: localhost:{page.app.port}\r\nContent-Length: 9\r\n\r\n{{"
        assert ended() and ended(unfinished.encode())
        monkeypatch.setattr(listening, "IDLE_SECONDS", 600)
        monkeypatch.setattr(listening, "MAX_CONNECTIONS", 1)
        assert ended()
        finished.set()
        assert answer.result() == (200, {"finished": True})


def test_an_agent_cannot_ask_for_the_token(node):
    with pytest.raises(CkError, match="only a person"):
        node.connection(agent="claude").call("ui")
