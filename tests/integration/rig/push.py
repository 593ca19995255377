"""A profile store that can be told to fail, and a pcd that sends a script."""

import gzip
import re
import socket
import ssl
import struct
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from . import scripted, wait_for, wire
from .programs import SANITIZER_REPORT

START_S = 1767323045
HANG = "hang"
HANG_UP = "hang up"


def take_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


class Message:
    """Protobuf by its field numbers, so that no schema of the product's judges the product."""

    def __init__(self, data):
        self.fields = defaultdict(list)
        at = 0
        while at < len(data):
            key, at = take_varint(data, at)
            if key & 7 == 0:
                value, at = take_varint(data, at)
            elif key & 7 == 1:
                value, at = struct.unpack_from("<Q", data, at)[0], at + 8
            else:
                assert key & 7 == 2
                size, at = take_varint(data, at)
                value, at = data[at : at + size], at + size
            self.fields[key >> 3].append(value)
        assert at == len(data)

    def number(self, key):
        return (self.fields[key] or [0])[-1]

    def numbers(self, key):
        packed, at, found = b"".join(self.fields[key]), 0, []
        while at < len(packed):
            value, at = take_varint(packed, at)
            found.append(value)
        return found

    def texts(self, key):
        return [value.decode() for value in self.fields[key]]

    def all(self, key):
        return [Message(value) for value in self.fields[key]]

    def one(self, key):
        (message,) = self.all(key)
        return message


@dataclass
class Pushed:
    labels: dict
    start_ns: int
    duration_ns: int
    stacks: Counter  # nanoseconds, by "process;outermost;...;leaf"


def read_pyroscope(query, body):
    service, pairs = re.fullmatch(r"([\w.-]+)\{([^{}]*)\}", query["name"]).groups()
    pairs = [pair.split("=") for pair in pairs.split(",")]
    assert len(dict(pairs)) == len(pairs)
    profile = Message(gzip.decompress(body))
    strings = profile.texts(6)
    types = [(strings[t.number(1)], strings[t.number(2)]) for t in profile.all(1)]
    assert (strings[0], query["format"]) == ("", "pprof")
    assert types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert int(query["from"]) == profile.number(9) // 10**9 < int(query["until"])
    names = {f.number(1): strings[f.number(2)] for f in profile.all(5)}
    frames = {p.number(1): [names[line.number(1)] for line in p.all(4)] for p in profile.all(4)}
    stacks = Counter()
    for sample in profile.all(2):
        assert strings[sample.one(3).number(1)] == "process"
        path = [name for place in sample.numbers(1) for name in frames[place]]
        stacks[";".join([strings[sample.one(3).number(2)], *path[::-1]])] += sample.numbers(2)[1]
    labels = {"service_name": service, **dict(pairs)}
    return Pushed(labels, profile.number(9), profile.number(10), stacks)


def read_otlp(body):
    request = Message(gzip.decompress(body))
    tables, resource = request.one(2), request.one(1)
    assert [tables.fields[key][0] for key in range(1, 8)] == [b""] * 7
    strings, profile = tables.texts(5), resource.one(2).one(2)
    assert [strings[profile.one(1).number(key)] for key in (1, 2)] == ["cpu", "nanoseconds"]
    names = [strings[function.number(1)] for function in tables.all(3)]
    frames = [[names[line.number(1)] for line in place.all(3)] for place in tables.all(2)]
    paths = [[name for p in stack.numbers(1) for name in frames[p]] for stack in tables.all(7)]
    stacks = Counter()
    for sample in profile.all(2):
        process = tables.all(6)[sample.numbers(2)[0]].one(2).texts(1)
        stacks[";".join(process + paths[sample.number(1)][::-1])] += sum(sample.numbers(4))
    labels = {pair.texts(1)[0]: pair.one(2).texts(1)[0] for pair in resource.one(1).all(1)}
    return Pushed(labels, profile.number(3), profile.number(4), stacks)


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    body: bytes
    time: float = field(default_factory=time.monotonic)

    @property
    def profile(self):
        if self.path.endswith("/ingest"):
            return read_pyroscope(self.query, self.body)
        assert self.headers["Content-Type"] == "application/x-protobuf"
        assert self.headers["Content-Encoding"] == "gzip"
        return read_otlp(self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        store, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(url.path, dict(parse_qsl(url.query)), dict(self.headers), body)
        store.requests.append(request)
        answer = store.answer(request)
        if answer == HANG:
            store.released.wait()
        if answer in (HANG, HANG_UP):
            self.close_connection = True
            return
        status, headers, text = answer if isinstance(answer, tuple) else (answer, {}, b"")
        if status == 200:
            store.taken.append(request)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class Store(ThreadingHTTPServer):
    """Holds its port, and refuses connections until it is opened.

    `answer` gives a request's status, or that with headers and a body, or HANG or HANG_UP.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.socket.bind(self.server_address)
        self.port = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.answer = lambda _: 200
        self.requests, self.taken = [], []
        self.released = threading.Event()
        self.is_open = False

    def open(self, *first_answers, keys=None):
        if first_answers:
            answers = iter(first_answers)
            self.answer = lambda _: next(answers, 200)
        if keys:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(keys / "cert.pem", keys / "key.pem")
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        self.is_open = True
        return self

    def close(self):
        self.released.set()
        if self.is_open:
            self.shutdown()
        self.server_close()

    def seconds(self):
        """Return when each profile that it took began, counted from START_S."""
        return [request.profile.start_ns // 10**9 - START_S for request in self.taken]


class ScriptedDaemon:
    """A pcd whose frames the test sends, so that an hour of recording takes a moment."""

    def __init__(self, schema, folder):
        self.schema = schema
        self.url = f"unix://{folder}/scripted.sock"
        self.listener = socket.create_server(f"{folder}/scripted.sock", family=socket.AF_UNIX)
        self.listener.settimeout(30)
        self.socket = None

    def receive(self):
        (size,) = struct.unpack(">I", self.exactly(4))
        return self.schema.ClientFrame.FromString(self.exactly(size))

    def exactly(self, size):
        data = b""
        while len(data) < size:
            more = self.socket.recv(size - len(data))
            assert more, "pcctl hung up"
            data += more
        return data

    def send(self, **body):
        self.socket.sendall(wire.framed(self.schema.Frame(**body)))

    def accept(self, features=("standing",)):
        """Greet the next client, and return its request."""
        self.hang_up()
        self.socket, _ = self.listener.accept()
        self.socket.settimeout(30)
        self.socket.sendall(wire.MAGIC)
        assert self.exactly(len(wire.MAGIC)) == wire.MAGIC
        _, request = self.receive(), self.receive()
        self.send(hello={"version": 1, "features": features})
        self.n_segments = 0
        return request.record

    def segments(self, count, script=scripted.SHOP[:1], step_s=0, **container):
        """Send so many of one second each. The last stays open until another frame follows."""
        names = scripted.Table()
        for run in script:
            names.number(run.thread.container)
        batch = scripted.batch_of(script, names)
        for index in range(self.n_segments, self.n_segments + count):
            self.send(
                segment={
                    "start_ns": index * 10**9,
                    "start_unix_ns": (START_S + index + step_s) * 10**9,
                    "host": {"name": "node1"},
                    "series": [{"unit": "samples", "mode": "cpu", **scripted.CLOCK}],
                }
            )
            for name, number in names.items():
                facts = {"id": str(number), "name": name, "image": f"shop/{name}:1", **container}
                self.send(target={"id": number, "name": name, "container": facts})
            if not index:
                self.send(armed={})
            self.send(batch={**batch, "through_ns": (index + 1) * 10**9})
        self.n_segments += count

    def end(self, reason="DONE"):
        self.send(end={"reason": reason, "time_ns": self.n_segments * 10**9})

    def hang_up(self):
        if self.socket:
            self.socket.close()

    def close(self):
        self.hang_up()
        self.listener.close()


class Push:
    """A `pcctl push` that is running."""

    def __init__(self, client, *words):
        self.log = client.folder / f"push-{len(client.started)}.log"
        with self.log.open("w") as log:
            self.process = client.spawn("push", *words, stderr=log)

    def await_words(self, words):
        wait_for(lambda: words in self.log.read_text(), f"pcctl to say {words}")

    def finish(self, status=0):
        """Return what it has said."""
        out, _ = self.process.communicate(timeout=60)
        said = self.log.read_text()
        assert (self.process.returncode, out) == (status, ""), said
        assert not SANITIZER_REPORT.search(said), said
        return said

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Bench:
    """A pcctl between a scripted pcd and a store."""

    def __init__(self, schema, client, store):
        self.client, self.store = client, store
        self.pcd = ScriptedDaemon(schema, client.folder)
        self.spool = client.folder / "spool"

    def start(self, *words, url=None, features=("standing",)):
        ends = ["--host", self.pcd.url, "--url", url or self.store.url]
        push = Push(self.client, "--all", *ends, *words)
        self.request = self.pcd.accept(features)
        return push

    def run(self, *words, count=1, status=0, url=None, **facts):
        push = self.start(*words, url=url)
        self.pcd.segments(count, **facts)
        self.pcd.end()
        return push.finish(status)

    def spooled(self):
        return sorted(self.spool.glob("*.push"))


@pytest.fixture
def store():
    store = Store()
    yield store
    store.close()


@pytest.fixture
def bench(schema, new_client, store):
    bench = Bench(schema, new_client({}), store)
    yield bench
    bench.pcd.close()
