"""A Kubernetes node's runtime, as pcd sees it. Its containers are real ones, run by Docker."""

import contextlib
import json
import re
import socketserver
import struct
import threading
from dataclasses import dataclass

import h2.config
import h2.connection
import h2.events
import h2.exceptions

CREATED, RUNNING, EXITED = range(3)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(fields):
    """Encode {number: value}, in which a dict is a message and a list repeats its field."""
    out = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                out += varint(number << 3) + varint(value)
                continue
            data = encode(value) if isinstance(value, dict) else value
            data = data.encode() if isinstance(data, str) else data
            out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


def framed(message):
    return struct.pack(">BI", 0, len(message)) + message


def pairs(labels):
    return [{1: key, 2: value} for key, value in labels.items()]


@dataclass
class Member:
    id: str
    pid: int
    pod: dict
    name: str
    state: int = RUNNING
    exit_code: int = 0
    reason: str = ""


class Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError, h2.exceptions.ProtocolError):
            self.converse(self.server.node)

    def converse(self, node):
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        self.h2.initiate_connection()
        self.flush()
        method, body = "", b""
        while data := self.request.recv(65536):
            with node.lock:
                for event in self.h2.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        method = dict(event.headers)[b":path"].decode().rsplit("/", 1)[1]
                    elif isinstance(event, h2.events.DataReceived):
                        body += event.data
                    elif isinstance(event, h2.events.StreamEnded):
                        self.answer(node, method, body)
                self.flush()

    def answer(self, node, method, body):
        node.calls.append(method)
        self.h2.send_headers(1, [(":status", "200"), ("content-type", "application/grpc")])
        if method == "Subscribe":
            node.subscribers.append(self)
            return
        wanted = re.search(rb"[0-9a-f]{64}$|[0-9a-f]{64}(?=\x10)", body)
        reply = node.faults.get(method) or node.reply(method, wanted[0].decode() if wanted else "")
        if isinstance(reply, bytes):
            self.send(reply)
        status = reply if isinstance(reply, int) else 0
        self.h2.send_headers(1, [("grpc-status", str(status)), ("grpc-message", "so it is")], True)

    def send(self, message):
        data = framed(message)
        for start in range(0, len(data), 16384):
            self.h2.send_data(1, data[start : start + 16384])
        self.flush()

    def flush(self):
        self.request.sendall(self.h2.data_to_send())


class Node:
    """`faults` maps a method to the gRPC status, or the bytes, with which it is to be answered."""

    def __init__(self, folder, runtime):
        self.runtime = runtime
        self.path = folder / "runtime.sock"
        self.url = f"unix://{self.path}"
        self.lock = threading.RLock()
        self.members, self.subscribers, self.calls, self.faults = [], [], [], {}
        self.listen()

    def listen(self):
        self.server = socketserver.ThreadingUnixStreamServer(str(self.path), Connection)
        self.server.daemon_threads = True
        self.server.node = self
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
        self.path.unlink()
        with self.lock:
            for subscriber in self.subscribers:
                with contextlib.suppress(OSError):
                    subscriber.request.shutdown(2)
            self.subscribers.clear()

    def add(self, name, container, labels=None, state=RUNNING):
        """List a container as NAMESPACE/POD/CONTAINER."""
        namespace, pod, own = name.split("/")
        sandbox = {
            1: f"{namespace}/{pod}".encode().hex().ljust(64, "0"),
            2: {1: pod, 3: namespace},
            5: pairs(labels or {}),
        }
        member = Member(container.id, container.pid, sandbox, own, state)
        with self.lock:
            self.members.append(member)
            self.notify("/tasks/start", {1: member.id, 2: member.pid})
        return member

    def end(self, member, exit_code, reason=""):
        with self.lock:
            member.state, member.exit_code, member.reason = EXITED, exit_code, reason
            self.notify("/tasks/exit", {1: member.id, 2: member.id})

    def notify(self, topic, subject):
        with self.lock:
            for subscriber in self.subscribers:
                with contextlib.suppress(OSError, h2.exceptions.ProtocolError):
                    subscriber.send(encode({2: "k8s.io", 3: topic, 4: {2: subject}}))

    def reply(self, method, wanted):
        if method == "Version":
            return encode({2: self.runtime})
        if method == "ListPodSandbox":
            return encode({1: [each.pod for each in self.members if wanted in each.pod[1]]})
        members = [each for each in self.members if wanted in each.id]
        if method == "ListContainers":
            return encode({1: [self.listing(each) for each in members]})
        if not members:
            return 5
        each = members[0]
        status = {3: each.state, 5: 1, 7: each.exit_code, 8: {1: "shop/app:1"}, 10: each.reason}
        info = json.dumps({"pid": each.pid, "limit": 2**64 - 1})
        return encode({1: status, 2: pairs({"info": info})})

    def listing(self, member):
        return {
            1: member.id,
            2: member.pod[1],
            3: {1: member.name},
            6: member.state,
            7: self.members.index(member) + 1,
            8: pairs({"io.kubernetes.container.name": member.name}),
        }
