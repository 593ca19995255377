"""pcd's processes, its ways in and its protocol."""

import os
import re
import socket
import stat
import struct
import subprocess

import pytest
from rig import PCD, is_sanitized, processes, wait_for, wire
from rig.programs import hiding


def test_only_the_supervisor_and_the_broker_have_privileges(engine, daemon, pcctl):
    engine.start("api", "split")
    recording = pcctl.start("-c", "api")
    recording.await_function("three_quarters")
    crew = {name: pid for pid, name in processes.descendants(daemon.pid).items()}
    inherited_filters = int(processes.status(daemon.pid)["Seccomp_filters"])
    for name in ("pcd-server", "pcd-worker", "pcd-namer"):
        status = processes.status(crew[name])
        for field in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"):
            assert int(status[field], 16) == 0, (name, field)
        assert "0" not in (status["Uid"] + " " + status["Gid"] + " " + status["Groups"]).split()
        assert status["NoNewPrivs"] == "1"
    if not is_sanitized():  # the sanitizers need system calls of their own
        for tid in (*os.listdir(f"/proc/{crew['pcd-worker']}/task"), crew["pcd-namer"]):
            status = processes.status(tid)
            assert (status["Seccomp"], int(status["Seccomp_filters"])) == (
                "2",
                inherited_filters + 1,
            )
    recording.interrupt()


def test_the_socket_is_closed_to_other_users(daemon):
    assert stat.S_IMODE(daemon.path.stat().st_mode) == 0o660


def test_several_recordings_run_at_once(engine, pcctl):
    for letter in "ab":
        engine.start(letter * 2, f"split-{letter}")
    recordings = [(letter, pcctl.start("-c", letter * 2)) for letter in "abab"]
    for letter, recording in recordings:
        recording.await_function(f"hot_{letter}", 200)
    for letter, recording in recordings:
        profile = recording.interrupt()
        assert profile.having("hot_") == {f"hot_{letter}"}
        assert profile.quality["cpu_coverage"] > 0.9


def first_named_stack(connection):
    """Read until a sample is named, and only then ask the endless recording to stop."""
    found = None
    for kind, frame in connection.frames():
        if kind == "segment":
            segment = wire.Segment()
        elif kind == "batch" and not found:
            segment.add(frame.batch)
            stacks = (segment.functions(stack) for stack in segment.samples)
            if found := next((s for s in stacks if s[-1:] == ["three_quarters"]), None):
                connection.send(stop={})
    assert frame.end.reason == connection.schema.End.STOPPED
    return found


def test_a_python_client_gets_named_samples_while_the_recording_runs(engine, daemon, schema):
    engine.start("api", "split")
    stack = first_named_stack(wire.Connection.to(schema, daemon.path).record("api"))
    assert stack[0] == "_start"
    assert stack[-4:] == ["main", "outer", "inner", "three_quarters"]


def test_stdio_serves_the_same_protocol_and_exits(engine, schema):
    engine.start("api", "split")
    ours, theirs = socket.socketpair()
    with theirs:
        pcd = subprocess.Popen(
            [PCD, "--stdio", "--docker-host", engine.url], stdin=theirs, stdout=theirs
        )
    assert "outer" in first_named_stack(wire.Connection(schema, ours).record("api"))
    assert pcd.wait(10) == 0


def test_each_segment_stands_alone_and_holds_no_kernel_address(engine, daemon, schema):
    engine.start("api", "acts", "zeros")
    connection = wire.Connection.to(schema, daemon.path)
    segments = []
    for kind, frame in connection.record(
        "api", duration_ns=2_700_000_000, segment_ns=10**9
    ).frames():
        if kind == "segment":
            assert (frame.segment.index, frame.segment.start_ns) == (
                len(segments),
                len(segments) * 10**9,
            )
            assert frame.segment.host.name == socket.gethostname()
            segments.append((wire.Segment(), []))
        elif kind == "target":
            segments[-1][1].append(frame.target.container.name)
        elif kind == "batch":
            segments[-1][0].add(frame.batch)
            assert all(location.offset < 2**47 for location in frame.batch.locations)
            if frame.batch.stack:
                assert sum(frame.batch.time_delta_ns) // 10**9 == len(segments) - 1
    assert len(segments) >= 3
    for segment, targets in segments[:3]:
        assert targets == ["api"]
        named = sum({"read_zeros", "vfs_read"} <= {*segment.functions(s)} for s in segment.samples)
        assert named > len(segment.samples) / 2 > 0


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "does not speak pcd's protocol"),
        (wire.MAGIC + struct.pack(">I", (1 << 20) + 1), "over the limit of 1 MiB"),
        (wire.MAGIC + struct.pack(">I", 3) + b"\xff\xff\xff", "not a valid pcd.ClientFrame"),
        (wire.MAGIC + struct.pack(">I", 0), "does not serve that kind of frame"),
        (wire.MAGIC + struct.pack(">I", 2) + b"\x12\x00", "out of turn"),
        (wire.MAGIC + struct.pack(">I", 4) + b"\x0a\x02\x08\x09", "protocol versions 9 to 9"),
        (wire.MAGIC, "no request came within 5 s"),
    ],
    ids=["http", "oversized", "garbage", "empty", "no hello", "newer", "silent"],
)
def test_a_bad_frame_gets_a_cause_and_a_cure(daemon, pcctl, schema, sent, cause):
    connection = wire.Connection.to(schema, daemon.path)
    connection.socket.sendall(sent)
    pcctl.succeed("ps")
    error = connection.error()
    assert cause in error.cause
    assert error.hint


def test_a_request_with_a_field_from_the_future_is_refused(daemon, schema):
    request = schema.RecordRequest.FromString(b"\xa0\x06\x01")
    request.targets.add(kind="ALL")
    connection = wire.Connection.to(schema, daemon.path).greet()
    connection.send(record=request)
    assert "does not know field 100" in connection.error().cause


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"SSH-2.0-OpenSSH\r\n", "does not speak pcd's protocol"),
        (wire.MAGIC + struct.pack(">I", 1 << 30), "over the limit of 1 MiB"),
        (wire.MAGIC + struct.pack(">I", 2) + b"\xff\xff", "not a valid pcd.Frame"),
        (wire.MAGIC + struct.pack(">I", 4) + b"\x0a\x02\x08\x09", "protocol versions 9 to 9"),
        (b"", "closed the connection"),
    ],
    ids=["other", "oversized", "garbage", "newer", "closed"],
)
def test_a_bad_frame_from_the_daemon_gets_a_cause_and_a_cure(new_client, answer, cause):
    pcctl = new_client({})
    with socket.create_server(str(pcctl.folder / "s"), family=socket.AF_UNIX) as server:
        process = pcctl.spawn("--host", f"unix://{pcctl.folder}/s", "profile", "-c", "api")
        with server.accept()[0] as connection:
            connection.sendall(answer)
    lines = process.communicate(timeout=30)[1].splitlines()
    assert (process.returncode, cause in lines[0], lines[1][:6]) == (1, True, "hint: ")
    assert list(pcctl.folder.iterdir()) == [pcctl.folder / "s"]


def test_each_request_is_logged_with_who_what_and_how_long(engine, daemon, pcctl):
    engine.start("logged", "acts", "idle")
    pcctl.profile("-c", "logged", duration="100ms")
    line = r"pcd: uid 0 \(pid \d+\): record container=logged: done after \d"
    wait_for(lambda: re.search(line, daemon.log.read_text()), "the log line")


def test_pcd_takes_its_socket_from_systemd_and_says_when_it_is_ready(engine, new_client, on_host):
    pcctl = new_client({})
    path = pcctl.folder / "activated"
    with (
        socket.create_server(str(path), family=socket.AF_UNIX) as listener,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices,
    ):
        notices.bind(f"{path}.notify")
        notices.settimeout(30)
        script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null'
        environment = {"NOTIFY_SOCKET": f"{path}.notify", "DOCKER_HOST": engine.url}
        on_host("sh", "-c", script, "-", PCD, stdin=listener, env=environment)
        assert notices.recv(99) == b"READY=1"
    assert pcctl.succeed("ps", f"--host=unix://{path}").stdout.startswith("NAME")


def test_pcctl_finds_a_daemon_on_the_default_socket(engine, new_client, on_host):
    pcd = on_host(*hiding("/run"), PCD, "--docker-host", engine.url, stderr=subprocess.PIPE)
    assert pcd.stderr.readline() == b"pcd: listening on unix:///run/pcd/pcd.sock\n"
    engine.start("api", "acts", "idle")
    pcctl = new_client({}, prefix=["nsenter", "--mount", "-t", str(pcd.pid)])
    assert "api" in pcctl.succeed("ps").stdout


def test_pcd_replaces_neither_a_live_socket_nor_a_file(daemon):
    for path, cause in (
        (daemon.path, "another process is listening"),
        (daemon.log, "not a socket"),
    ):
        done = subprocess.run(
            [PCD, "--listen", f"unix://{path}"], capture_output=True, text=True, check=False
        )
        assert (done.returncode, cause in done.stderr, path.exists()) == (1, True, True)
