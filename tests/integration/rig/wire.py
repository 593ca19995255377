"""A client of pcd's protocol that knows nothing but proto/pcd.proto."""

import importlib.util
import socket
import struct

from . import ROOT, run

MAGIC = b"PCDWIRE\n"


def generate(folder, name="pcd"):
    """Return the module that protoc makes of a schema."""
    folders = [f"-I{ROOT / place}" for place in ("proto", "daemon/ipc")]
    run("protoc", f"--python_out={folder}", *folders, f"{name}.proto")
    spec = importlib.util.spec_from_file_location(f"{name}_pb2", folder / f"{name}_pb2.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def framed(message):
    body = message.SerializeToString()
    return struct.pack(">I", len(body)) + body


class Connection:
    def __init__(self, schema, sock):
        self.schema = schema
        self.socket = sock
        sock.settimeout(30)

    @classmethod
    def to(cls, schema, path):
        sock = socket.socket(socket.AF_UNIX)
        sock.connect(str(path))
        return cls(schema, sock)

    def send(self, **body):
        self.socket.sendall(framed(self.schema.ClientFrame(**body)))

    def greet(self, version=1):
        self.socket.sendall(MAGIC)
        self.send(hello={"version": version})
        return self

    def record(self, container, **settings):
        targets = [{"kind": "CONTAINER", "text": container}]
        self.greet().send(record={"targets": targets, **settings})
        return self

    def frames(self):
        """Yield each frame with the name of its kind, up to the last."""
        with self.socket, self.socket.makefile("rb") as stream:
            assert stream.read(len(MAGIC)) == MAGIC
            kind = None
            while kind not in ("end", "error"):
                (size,) = struct.unpack(">I", stream.read(4))
                frame = self.schema.Frame.FromString(stream.read(size))
                kind = frame.WhichOneof("body")
                yield kind, frame

    def error(self):
        kind, frame = list(self.frames())[-1]
        assert kind == "error"
        return frame.error


class Segment:
    """The tables of one segment. Their entries are numbered from 1."""

    def __init__(self):
        self.strings = [""]
        self.stacks = [None]
        self.names = {}
        self.samples = []

    def add(self, batch):
        self.strings += batch.strings
        self.stacks += zip(batch.stack_parent, batch.stack_location, strict=True)
        for name in batch.names:
            self.names[name.location] = [self.strings[line.function] for line in name.lines]
        self.samples += batch.stack

    def functions(self, stack):
        """Return the names known so far, outermost first."""
        found = []
        while stack:
            stack, location = self.stacks[stack]
            found += self.names.get(location, [])
        return found[::-1]
