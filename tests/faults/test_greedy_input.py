"""A file or a daemon cannot make pcctl take memory or time without bound."""

import contextlib
import itertools
import os
import socket

import pytest
import zstandard
from rig import scripted, wire

MANY = 200_000
FLOODS = {
    "samples": {"batch": {key: [1] * MANY for key in ("time_delta_ns", "stack", "thread", "walk")}},
    "stacks": {"batch": {"stack_parent": [1] * MANY, "stack_location": [1] * MANY}},
    "locations": {"batch": {"locations": [{"module": 1}] * MANY}},
    "strings": {"batch": {"strings": [""] * MANY}},
    "notes": {"note": "x" * MANY},
    "warnings": {"warning": {"code": "x", "message": "y"}},
    "empty frames": {},
}


def parts(schema, flood):
    """Return the start of a good recording, and a megabyte that may follow it again and again."""
    *start, _ = scripted.frames_of(scripted.SHOP, [scripted.CLOCK], "")
    frame = wire.framed(schema.Frame(**FLOODS[flood]))
    opening = b"".join(wire.framed(schema.Frame(**body)) for body in [*start, {"armed": {}}])
    return opening, frame * max(1, (1 << 20) // len(frame))


def finish(process):
    """Return its screen, and its peak memory in MiB."""
    screen = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return screen, usage.ru_maxrss >> 10


@pytest.mark.parametrize("flood", FLOODS)
def test_a_small_file_that_unpacks_to_gigabytes_is_refused(reporter, schema, flood):
    opening, more = parts(schema, flood)
    packer = zstandard.ZstdCompressor().compressobj()
    packed = b"".join(map(packer.compress, [opening, *[more] * 2000])) + packer.flush()
    reporter.put("bomb.pcprof", scripted.FILE_HEADER + packed)
    process = reporter.spawn("report", "bomb.pcprof")
    screen, peak_mib = finish(process)
    assert (process.returncode, "unpacks to over 200 times its size" in screen) == (1, True)
    assert peak_mib < 700


def test_many_long_names_that_were_found_later_are_no_flood(reporter, schema):
    line = {"function": "std::__detail::" * 12, "file": "/usr/include/c++/12/bits/hashtable.h"}
    found = (
        {
            "found_names": {
                "build_id": f"{n:040x}",
                "names": [{"offset": at, "lines": [line] * 6} for at in range(500)],
            }
        }
        for n in range(40)
    )
    frames = [*scripted.frames_of(scripted.SHOP, [scripted.CLOCK], ""), *found]
    packed = zstandard.compress(b"".join(wire.framed(schema.Frame(**body)) for body in frames))
    reporter.put("named.pcprof", scripted.FILE_HEADER + packed)
    assert reporter.folded("named.pcprof") == scripted.SHOP_FOLDED


def test_a_file_that_asks_for_a_huge_window_is_refused(reporter):
    frame_header = bytes.fromhex("28b52ffd00") + bytes([(31 - 10) << 3])
    reporter.put("wide.pcprof", scripted.FILE_HEADER + frame_header + bytes(99))
    assert "too much memory" in reporter.fail("report", "wide.pcprof")[0]


@pytest.mark.parametrize("flood", ["samples", "stacks", "locations", "strings", "notes"])
def test_a_daemon_that_never_stops_is_left_and_what_it_sent_is_kept(new_client, schema, flood):
    pcctl = new_client({})
    opening, more = parts(schema, flood)
    with socket.create_server(str(pcctl.folder / "s"), family=socket.AF_UNIX) as server:
        words = ["--host", f"unix://{pcctl.folder}/s", "profile", "-c", "api", "-o", "a.pcprof"]
        process = pcctl.spawn(*words)
        with server.accept()[0] as connection, contextlib.suppress(ConnectionError):
            for chunk in itertools.chain([wire.MAGIC, opening], itertools.repeat(more, 4000)):
                connection.sendall(chunk)
    screen, peak_mib = finish(process)
    assert (process.returncode, "more than the 1 GiB that pcctl holds" in screen) == (4, True)
    assert peak_mib < 3000
    assert (pcctl.folder / "a.pcprof").stat().st_size
