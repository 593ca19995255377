"""What a subverted worker, a hostile container and a reused PID cannot get."""

import contextlib
import ctypes
import errno
import os
import platform
import signal
import socket
import struct
import sys
from pathlib import Path
from types import SimpleNamespace

import health
import intruder
import pytest
from debug_data import Image, build_id_path, split, stored_places
from old_kernel import FEATURES
from rig import processes, wait_for, wire

AT_FDCWD = -100


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it sets the registers of x86-64")
@pytest.mark.parametrize("role", ["pcd-worker", "pcd-namer"])
def test_the_sandbox_opens_connects_runs_and_signals_nothing(engine, daemon, pcctl, scratch, role):
    engine.start("api", "split")
    recording = pcctl.start("-c", "api")
    recording.await_function("three_quarters")
    pid = health.the_one(daemon, role)
    # It has the same user, so that only the filter stands in the way.
    (other,) = {health.the_one(daemon, name) for name in ("pcd-worker", "pcd-namer")} - {pid}
    (folder := scratch()).chmod(0o777)
    (folder / "open").write_text("to all")
    readable, new = bytes(folder / "open"), bytes(folder / "new")
    attempts = [
        ("open", readable),
        ("openat", AT_FDCWD, readable),
        ("openat2", AT_FDCWD, readable, bytes(24), 24),
        ("creat", new, 0o600),
        ("mkdir", new, 0o700),
        ("unlink", readable),
        ("io_uring_setup", 1, bytes(120)),
        ("socket", socket.AF_UNIX, socket.SOCK_STREAM),
        ("socket", socket.AF_INET, socket.SOCK_DGRAM),
        ("socketpair", socket.AF_UNIX, socket.SOCK_STREAM, 0, bytes(8)),
        ("connect", 3, b"\1\0" + new, len(new) + 2),
        ("kill", other, 0),
        ("tkill", other, 0),
        ("tgkill", other, other, 0),
        ("rt_sigqueueinfo", other, 0, struct.pack("3i116x", 0, 0, -1)),
        ("pidfd_open", other),
        ("fcntl", 3, 8, other),  # F_SETOWN, which would have the kernel send the signal
        ("ioctl", 3, 0x8901, struct.pack("i", other)),  # FIOSETOWN
        ("ptrace", intruder.SEIZE, other),
        ("process_vm_readv", other),
        ("fork",),
        ("clone", signal.SIGCHLD),
        ("execve", b"/bin/true"),
        ("mmap", 0, 4096, 7, 0x22, -1),  # executable
        ("unshare", 0x10000000),
    ]
    with intruder.calling_as(pid) as call:
        assert call("getpid") == pid
        answers = {attempt: call(*attempt) for attempt in attempts}
    assert answers == dict.fromkeys(attempts, -errno.EPERM)
    assert recording.interrupt().share(health.SPLIT) > 0.95


@pytest.fixture(scope="module")
def ipc(schema, scratch):
    sys.modules["pcd_pb2"] = schema
    sys.modules["lookup_pb2"] = lookup = wire.generate(scratch(), "lookup")
    return SimpleNamespace(Query=lookup.Query, ToWorker=wire.generate(scratch(), "ipc").ToWorker)


def mapping_of(pid):
    """Return the words of a query for a process's program."""
    line = next(
        line
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
        if "x" in line.split()[1]
    )
    span, _, _, device, inode, path = line.split()
    start, end = (int(address, 16) for address in span.split("-"))
    device = os.makedev(*(int(number, 16) for number in device.split(":")))
    return {
        "start": start,
        "end": end,
        "device": device,
        "inode": int(inode),
        "path": path.encode(),
    }


def ways_out(path, host_pid):
    """Return paths that lead from a container to the host's file, if taken in the wrong root."""
    return [
        f"{start}{path}" for start in ("", "../" * 12, "/proc/self/root", f"/proc/{host_pid}/root")
    ]


@pytest.mark.parametrize("judges", [{}, FEATURES["openat2"]], ids=["openat2", "own walk"])
def test_the_broker_gives_a_worker_nothing_from_outside_its_target(
    engine, interposed, on_host, programs, ipc, judges
):
    _, daemon, pcctl = interposed(judges)
    outsider = on_host(programs / "split-c")
    neighbour = engine.start("neighbour", "split-b")
    target = engine.start("api", "split-a", flags=["--pid", "host"])
    recording = pcctl.start("-c", "api")
    recording.await_function("hot_a")
    worker = health.the_one(daemon, "pcd-worker")
    own = {"target": 1, "tid": target.pid}
    with processes.stopped(worker):
        channel = intruder.Channel(ipc, worker)
        assert channel.ask("MAPS", **own)[1] == f"/proc/{target.pid}/maps"
        answer, path = channel.ask("FILE", **own, **mapping_of(target.pid))
        assert path.endswith("/split-a")
        own["view"] = answer.view
        assert channel.ask("DEBUG_FILE", **own, places=[b"/usr/bin/acts"])[1].endswith("/acts")

        queries = []
        for pid in (outsider.pid, neighbour.pid, daemon.pid):
            for number in (0, 1, 2):
                queries += [
                    (kind, {"target": number, "tid": pid})
                    for kind in ("THREAD", "MAPS", "TASK_VDSO", "PROGRAM", "MEMORY", "PERF_MAP")
                ]
        for tid in (outsider.pid, target.pid):
            for way in ways_out(programs / "split-c", outsider.pid):
                theirs = {**own, "tid": tid, **mapping_of(outsider.pid), "path": way.encode()}
                queries += [("FILE", theirs), ("DEBUG_FILE", {**theirs, "places": [way.encode()]})]
        for start in (
            "",
            "/usr/lib/debug/.dwz/../../../..",
            "/usr/lib/debug/.build-id/../../../..",
        ):
            queries.append(
                ("HOST_DEBUG_FILE", {**own, "places": [f"{start}{programs}/acts".encode()]})
            )
        for kind, fields in queries:
            answer, path = channel.ask(kind, **fields)
            assert not answer.program
            assert (path, answer.process_name, bool(answer.error.cause)) == (None, b"", True), (
                kind,
                fields,
            )
        channel.ask("REJOIN", target=1, tid=outsider.pid)
        channel.socket.close()
    recording.await_function("hot_a", recording.so_far().total + 300)
    assert recording.interrupt().having("hot_") == {"hot_a"}


@contextlib.contextmanager
def never_opened(folder):
    fd = intruder.libc.inotify_init1(os.O_NONBLOCK)
    intruder.checked(intruder.libc.inotify_add_watch(fd, bytes(folder), 0x20))  # IN_OPEN
    with open(fd, "rb", buffering=0) as events:
        yield
        assert events.read(4096) is None
        next(folder.iterdir()).read_bytes()
        assert events.read(4096)


@pytest.mark.parametrize("judges", [{}, FEATURES["openat2"]], ids=["openat2", "own walk"])
@pytest.mark.parametrize("way", range(4), ids=["absolute", "upwards", "own root", "another's root"])
def test_no_link_in_a_container_leads_to_a_file_of_the_host(
    engine, interposed, scratch, schema, judges, way
):
    host, image = scratch(), Image(scratch() / "root")

    def link(place, path):
        (image.root / place).parent.mkdir(parents=True, exist_ok=True)
        (image.root / place).symlink_to(ways_out(path, os.getpid())[way])

    link("app/a.debug", split(image.add("a"), host / "a.debug"))
    link(build_id_path(program := image.add("b")), split(program, host / "b.debug", link=False))
    split(image.add("c"), host / "c.debug")
    link("app/.debug", host)
    (host / "os-release").write_text("ID=secret\n")
    link("etc/os-release", host / "os-release")
    split(image.add("honest"))

    _, _, pcctl = interposed(judges)
    with never_opened(host):
        profile = image.profile(engine, pcctl, flags=["--pid", "host"])
    assert profile.having("hot") == {"hot_honest"}
    assert not any("secret" in place[1] for place in stored_places(schema, profile.path))


@pytest.fixture
def reuse_pid():
    started = []

    def start(pid, *command):
        intruder.start_with_pid(pid, *command)
        started.append(pid)
        name = Path(command[-1]).name
        wait_for(lambda: processes.status(pid).get("Name") == name, name)

    yield start
    for pid in started:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


@pytest.mark.parametrize("feature", [None, "SO_PEERPIDFD", "all since 4.18"])
@pytest.mark.parametrize("when", ["before it is accepted", "before its request"])
def test_a_callers_pid_that_passes_to_a_container_gives_no_rights_there(
    engine, interposed, on_host, scratch, programs, schema, reuse_pid, feature, when
):
    path = scratch() / "self"
    judges = FEATURES.get(feature)
    _, daemon, _ = interposed(judges, words=[f"--listen-self=unix://{path}"])
    wait_for(path.exists, "pcd to listen")
    victim = engine.start("victim", "split-a")
    ours = socket.socket(socket.AF_UNIX)
    with contextlib.ExitStack() as stack:
        if when == "before it is accepted":
            stack.enter_context(processes.stopped(health.the_one(daemon, "pcd-server")))
        script = f"import socket; socket.socket(fileno=0).connect('{path}')"
        caller = on_host(sys.executable, "-c", script, stdin=ours)
        assert caller.wait() == 0
        if when == "before its request":
            assert ours.recv(8, socket.MSG_PEEK) == wire.MAGIC
        reuse_pid(caller.pid, *health.joining(victim), programs / "split-b")
    error = wire.Connection(schema, ours).record("victim").error()
    assert error.cause.endswith("pcd sees it in none")


@pytest.fixture(params=[1, 2], ids=["first event", "second event"])
def swapping(request, interposed, on_host, programs, reuse_pid):
    """Give a PID and a client. The PID passes to another program as pcd opens an event on it."""
    target, seen = on_host(programs / "split-a"), []

    def swap(call):
        if ctypes.c_int(call.arguments[1]).value == target.pid:
            seen.append(call)
            if len(seen) == request.param:
                target.kill()
                target.wait()
                reuse_pid(target.pid, programs / "split-b")

    yield target.pid, interposed({"perf_event_open": swap})[2]
    assert processes.status(target.pid)["Name"] == "split-b"


@pytest.mark.parametrize("flag", ["--pid", "--tid"])
def test_a_targets_pid_that_passes_on_at_the_start_is_not_sampled(swapping, capture, flag):
    pid, pcctl = swapping
    path = pcctl.folder / "a.pcprof"
    profile, _ = health.outcome(pcctl.spawn("profile", flag, pid, "-d", 1, "-o", path), path, pcctl)
    assert not profile or not profile.total


@pytest.mark.parametrize("flag", ["--pid", "--tid"])
def test_a_targets_pid_that_passes_on_at_the_start_is_not_counted(swapping, flag):
    pid, pcctl = swapping
    assert "another has its number" in pcctl.fail("stat", flag, pid, "-d", 1)[0]


def test_a_targets_pid_that_passes_on_during_a_recording_is_not_followed(
    daemon, pcctl, on_host, programs, reuse_pid, capture
):
    target = on_host(programs / "split-a")
    recording = pcctl.start("--pid", target.pid)
    recording.await_function("hot_a")
    with processes.stopped(health.the_one(daemon, "pcd-broker")):
        target.kill()
        target.wait()
        reuse_pid(target.pid, programs / "split-b")
    profile = recording.finish()
    assert profile.having("hot_") == {"hot_a"}
    assert [process["name"] for process in profile.json["processes"]] == ["split-a"]
