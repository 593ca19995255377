"""Acts in the place of a process that the test started, as if a hostile file had taken it over."""

import contextlib
import ctypes
import os
import socket
import struct

libc = ctypes.CDLL(None, use_errno=True)
SINGLESTEP, GETREGS, SETREGS, DETACH, SEIZE, INTERRUPT = 9, 12, 13, 17, 0x4206, 0x4207
WAIT_ALL = 0x40000000
# Places in x86-64's user_regs_struct.
RAX, ORIG_RAX, RIP, RSP, ARGUMENTS = 10, 15, 16, 19, (14, 13, 12, 7, 9, 8)
CLONE3, PIDFD_GETFD = 435, 438


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@contextlib.contextmanager
def calling_as(pid):
    """Give a function that makes a process that is asleep issue a system call, and returns the
    kernel's answer. An argument of bytes is passed by its address."""

    def ptrace(request, data=None):
        checked(libc.ptrace(request, pid, None, data))

    def call(name, *arguments):
        registers = type(saved)(*saved)
        registers[RAX] = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(name.encode())
        registers[ORIG_RAX] = -1
        registers[RIP] -= 2  # back to the instruction that it sleeps in
        for index, (place, value) in enumerate(
            zip(ARGUMENTS, [*arguments, *[0] * 6], strict=False)
        ):
            registers[place] = saved[RSP] - 512 * (index + 1) if isinstance(value, bytes) else value
            if isinstance(value, bytes):
                os.pwrite(memory.fileno(), value + b"\0", registers[place])
        ptrace(SETREGS, registers)
        ptrace(SINGLESTEP)
        os.waitpid(pid, WAIT_ALL)
        ptrace(GETREGS, registers)
        return registers[RAX]

    saved = (ctypes.c_int64 * 27)()
    ptrace(SEIZE)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        while True:
            ptrace(INTERRUPT)
            os.waitpid(pid, WAIT_ALL)
            ptrace(GETREGS, saved)
            if saved[ORIG_RAX] >= 0:
                break
            ptrace(DETACH)
            ptrace(SEIZE)
        try:
            yield call
        finally:
            ptrace(SETREGS, saved)
            ptrace(DETACH)


class Channel:
    """A stopped worker's channel to its broker."""

    def __init__(self, schema, worker):
        pidfd = os.pidfd_open(worker)
        self.socket = socket.socket(fileno=checked(libc.syscall(PIDFD_GETFD, pidfd, 3, 0)))
        os.close(pidfd)
        self.socket.settimeout(30)
        self.schema = schema

    def ask(self, kind, **fields):
        """Return the answer, and the path of its descriptor if it has one."""
        self.socket.send(b"\0" + self.schema.Query(kind=kind, **fields).SerializeToString())
        while True:
            packet, fds, _, _ = socket.recv_fds(self.socket, 1 << 18, 1)
            paths = [os.readlink(f"/proc/self/fd/{fd}") for fd in fds]
            for fd in fds:
                os.close(fd)
            message = self.schema.ToWorker.FromString(packet[1:])
            if message.HasField("answer"):
                return message.answer, next(iter(paths), None)


def start_with_pid(pid, *command):
    """Start a command under a PID that has just been given up."""
    wanted = ctypes.c_int(pid)
    arguments = struct.pack("10Q", 0, 0, 0, 0, 17, 0, 0, 0, ctypes.addressof(wanted), 1)
    words = [str(word) for word in command]
    # PyDLL keeps the interpreter's lock, which the child would otherwise wait for.
    if not checked(ctypes.PyDLL(None, use_errno=True).syscall(CLONE3, arguments, len(arguments))):
        try:
            os.execvp(words[0], words)
        finally:
            os._exit(127)
