"""Holds chosen system calls of a process and its descendants, so that a test can refuse them or act
at that very moment."""

import contextlib
import ctypes
import fcntl
import os
import select
import socket
import struct
import threading
from collections import Counter
from dataclasses import dataclass

from rig import seccomp

NOTIFY = 0x7FC00000
RECEIVE, SEND = 0xC0502100, 0xC0182101
REQUEST, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
CARRY_ON = 1


@dataclass
class Call:
    tid: int
    arguments: list[int]

    def memory(self, argument, layout):
        """Unpack what an argument points to."""
        with open(f"/proc/{self.tid}/mem", "rb", buffering=0) as memory:
            memory.seek(self.arguments[argument])
            return struct.unpack(layout, memory.read(struct.calcsize(layout)))

    def file(self, argument):
        """Return the path of the descriptor that an argument holds."""
        return os.readlink(f"/proc/{self.tid}/fd/{self.arguments[argument] & 0xFFFFFFFF}")


class Interposer:
    """A judge takes a Call, and returns an errno to refuse it with, or nothing to let it go on."""

    def __init__(self, judges):
        self.refusals = Counter()
        self._judges = judges
        self._library = ctypes.CDLL("libseccomp.so.2")
        self._names = {
            self._library.seccomp_syscall_resolve_name(name.encode()): name for name in judges
        }
        self._load = seccomp.filtering(NOTIFY, *judges)
        self._ours, self._theirs = socket.socketpair()
        threading.Thread(target=self._serve, daemon=True).start()

    def install(self):
        """Call it in the child, before its exec."""
        listener = self._library.seccomp_notify_fd(self._load())
        socket.send_fds(self._theirs, [b"."], [listener])

    def _serve(self):
        with self._ours, self._theirs:
            (listener,) = socket.recv_fds(self._ours, 1, 1)[1]
        events = select.poll()
        events.register(listener, select.POLLIN)
        while events.poll()[0][1] & select.POLLIN:
            with contextlib.suppress(FileNotFoundError):  # the caller has been interrupted
                self._answer(listener)
        os.close(listener)

    def _answer(self, listener):
        request = fcntl.ioctl(listener, RECEIVE, bytes(REQUEST.size))
        serial, tid, _, number, _, _, *arguments = REQUEST.unpack(request)
        name, refusal = self._names[number], 0
        with contextlib.suppress(OSError):  # it has gone, or its argument is no descriptor
            refusal = self._judges[name](Call(tid, arguments)) or 0
        self.refusals[name] += bool(refusal)
        fcntl.ioctl(listener, SEND, RESPONSE.pack(serial, 0, -refusal, 0 if refusal else CARRY_ON))
