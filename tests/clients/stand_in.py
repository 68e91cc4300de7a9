"""A stand-in for the daemon's side of the hook exchange, for tests of the client, the wiring and the plugin."""

import os
import socket
import threading


def framed(body):
    return b"ok %d\n%s" % (len(body), body)


class StandIn:
    """Records (header, payload) of each call, and sends whatever `answer(payload)` returns."""

    def __init__(self, ck_home, answer):
        self.answer, self.calls = answer, []
        ck_home.mkdir(parents=True, exist_ok=True)
        self.listener = socket.socket(socket.AF_UNIX)
        before = os.getcwd()
        os.chdir(ck_home)
        try:
            self.listener.bind("daemon.sock")
        finally:
            os.chdir(before)
        self.listener.listen()
        self.listener.settimeout(0.02)
        self.done = threading.Event()
        self.thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.thread.join()
        self.listener.close()

    def _serve(self):
        while not self.done.is_set():
            try:
                connection, _ = self.listener.accept()
            except TimeoutError:
                continue
            with connection, connection.makefile("rb") as stream:
                assert stream.readline().startswith(b"call ")
                self.calls.append((stream.readline(), stream.read()))
                connection.sendall(self.answer(self.calls[-1][1]))
