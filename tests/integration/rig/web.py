"""Runs `pcctl web`, talks to it, and stands in for hosts that misbehave."""

import contextlib
import http.client
import json
import os
import signal
import socket
import sys
import threading
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode, urlsplit

from . import run, wait_for, wire
from .programs import SANITIZER_REPORT


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def message(self):
        return self.json["error"]["message"]


class Web:
    """A server that runs in the client's folder."""

    def __init__(self, client, *words, **options):
        self.client = client
        self.process = client.spawn("web", *words, **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.communicate()
        self.parts = urlsplit(self.url)
        (self.token,) = parse_qs(self.parts.query)["token"]
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def ask(self, method, target, headers=None, body=None):
        """Send just these headers."""
        connection = http.client.HTTPConnection(self.parts.hostname, self.parts.port, timeout=60)
        with contextlib.closing(connection):
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def call(self, method, route, body=None, **parameters):
        return self.ask(method, f"/api/{route}?{urlencode(parameters)}", self.bearer, body)

    def entries(self):
        return {entry["id"]: entry for entry in self.call("GET", "profiles").json["profiles"]}

    def order(self, *containers, hosts=(0,), **settings):
        order = {"hosts": hosts, "containers": containers, **settings}
        return self.call("POST", "record", json.dumps(order))

    def await_state(self, number, state):
        wait_for(lambda: self.entries()[number]["state"] == state, f"a recording to be {state}")
        return self.entries()[number]

    def interrupt(self):
        """Press Ctrl-C, and return all that it wrote to standard error."""
        os.killpg(self.process.pid, signal.SIGINT)
        rest, log = self.process.communicate(timeout=60)
        assert (self.process.returncode, rest) == (0, ""), log
        assert not SANITIZER_REPORT.search(log), log
        assert self.token not in log
        return log


def fetch(prefix, url, host=None):
    """Return the status and the body that a process run behind the prefix gets."""
    script = """import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
connection.request("GET", sys.argv[2], headers={"Host": sys.argv[3]})
response = connection.getresponse()
print(response.status, response.read().decode())"""
    parts = urlsplit(url)
    words = [parts.netloc, f"/?{parts.query}", host or parts.netloc]
    return run(*prefix, sys.executable, "-I", "-c", script, *words)


@contextlib.contextmanager
def silent_host(path):
    """Give the URL of a socket that takes connections and never answers."""
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        yield f"unix://{listener.getsockname()}"


@contextlib.contextmanager
def listing_host(path, schema, containers):
    """Give the URL of a pcd that answers every request with these containers."""
    frames = [{"hello": {"version": 1}}, *({"container": c} for c in containers), {"end": {}}]
    answer = wire.MAGIC + b"".join(wire.framed(schema.Frame(**frame)) for frame in frames)

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as peer, contextlib.suppress(OSError):
                    peer.sendall(answer)
                    while peer.recv(4096):
                        pass

    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"unix://{path}"
        listener.shutdown(socket.SHUT_RDWR)
