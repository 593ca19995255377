"""Real servers under load have stacks as whole, and frames as well named, as perf gives them.

docs/servers.md has the method. Run with -s to see its table."""

import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from debug_data import stored_tables
from naming import symbols
from rig import ROOT, run, wait_for

pytestmark = pytest.mark.usefixtures("capture")

SOURCES = ROOT / "tests/workloads/servers"
DEBIAN = ROOT / "build/servers/root"
POSTGRES = "/usr/lib/postgresql/15/bin"
SAMPLES = 2000
STACK_BYTES = 65528  # the most that the kernel copies, and eight times perf's default
ROOTS = r"_start|_*(GI_+)?clone3?"
# The scheduler's own stacks begin at mcall and morestack, which never return.
GO_ROOTS = r"runtime\.(goexit|mstart|rt0_go|clone|mcall|morestack)(\.abi0)?"
WRK = "wrk -t 1 -c 8 -d 1h -H 'Accept-Encoding: gzip' http://127.0.0.1:8080/"


class Server(NamedTuple):
    command: str
    load: str  # fails until the server is ready
    landmark: str  # a function that the load keeps busy


SERVERS = {
    "nginx": Server("exec nginx -e stderr -c /app/nginx.conf", WRK, "ngx_http_output_filter"),
    "postgres": Server(
        f"{POSTGRES}/initdb --no-sync /tmp/data && "
        f"exec {POSTGRES}/postgres -D /tmp/data -k /tmp -c fsync=off -c jit=off",
        f"{POSTGRES}/pgbench -h 127.0.0.1 -i postgres && "
        f"exec {POSTGRES}/pgbench -h 127.0.0.1 -c 2 -T 3600 postgres",
        "standard_planner",
    ),
    "redis": Server(
        "exec /app/redis-server --bind 127.0.0.1 --save ''",
        "redis-cli ping && exec redis-benchmark -t set -r 100000 -c 20 -P 8 -n 1000000000 -q",
        "processCommand",
    ),
    "go": Server("exec /app/go-server", WRK, "main.listItems"),
    "rust": Server("exec /app/rust-server", WRK, "count_words"),
}


class Frame(NamedTuple):
    """A stack is a list of these, innermost first, less the kernel's."""

    file: str
    offset: int
    function: str | None


@pytest.fixture(scope="module")
def go_twin(shared_engine, scratch):
    """Make the image of all the servers, and return an unstripped build of the one in Go."""
    run(ROOT / "tests/native/make-server-root", DEBIAN)
    top = scratch()
    root, app = top / "root", top / "root/app"
    run("cp", "-a", DEBIAN, root)
    app.mkdir()
    shutil.copy(SOURCES / "nginx.conf", app)
    (app / "redis-server").symlink_to("/usr/bin/redis-check-rdb")  # the same program
    go = {
        **os.environ,
        "CGO_ENABLED": "0",
        "GOCACHE": str(DEBIAN.parent / "go"),
        "GOPATH": str(top / "go"),
    }
    run("go", "build", "-ldflags=-s -w", "-o", app / "go-server", SOURCES / "server.go", env=go)
    run("go", "build", "-o", top / "twin", SOURCES / "server.go", env=go)
    run("rustc", "-O", "--edition=2021", "-o", app / "rust-server", SOURCES / "server.rs")
    shared_engine.make_image("servers:1", root)
    return top / "twin"


def start_under_load(engine, server):
    """The load has a container of its own, which shares only the server's loopback."""
    user = ["--user", "nobody"]
    container = engine.start("server", "dash", "-c", server.command, flags=user, image="servers:1")
    load = ["servers:1", "dash", "-c", f"until ({server.load}); do :; done"]
    engine.docker("run", "-d", "--name", "load", "--network", "container:server", *user, *load)
    return container


def stacks_of_perf(data):
    options = ["--no-inline", "-F", "ip,sym,dso", "--max-stack", "999"]
    private = {**os.environ, "DEBUGINFOD_URLS": "", "HOME": str(data.parent)}
    stacks = []
    for sample in run("perf", "script", "-i", data, *options, env=private).split("\n\n"):
        rows = re.findall(r"^\s*([0-9a-f]+) (.+) \((.+)\)$", sample, re.MULTILINE)
        stacks.append(
            [
                Frame(Path(file).name, int(ip, 16), None if name == "[unknown]" else name)
                for ip, name, file in rows
                if not int(ip, 16) >> 63
            ]
        )
    return [stack for stack in stacks if stack]


def stacks_of_pcd(schema, path):
    """Leave out inlined calls, which would add named frames that perf is not asked for."""
    tables = stored_tables(schema, path)
    text = ["", *tables.strings]
    names = {name.location: text[name.lines[-1].function] for name in tables.names if name.lines}
    stacks = [[]]
    for parent, number in zip(tables.stack_parent, tables.stack_location, strict=True):
        location = tables.locations[number - 1]
        module = tables.modules[location.module - 1]
        frame = Frame(Path(text[module.path]).name, location.offset, names.get(number))
        stacks.append(stacks[parent] if module.kind == module.KERNEL else [frame, *stacks[parent]])
    return [stacks[number] for number in tables.stack if stacks[number]]


def record_with_both(container, pcctl, on_host, landmark):
    warm_up = pcctl.start("-c", "server", "-F", "199")
    warm_up.await_function(landmark, samples=20)
    warm_up.interrupt()
    pids = ",".join(container.engine.docker("top", "server", "-o", "pid").split()[1:])
    data = pcctl.folder / "perf.data"
    options = ["-e", "cpu-clock", "-F", "997", "--call-graph", f"dwarf,{STACK_BYTES}", "-m", "4096"]
    recording = pcctl.start("-c", "server", "-e", "cpu-clock")
    perf = on_host("perf", "record", "-q", "-N", "-B", *options, "-o", data, "-p", pids)
    wait_for(lambda: data.exists() and data.stat().st_size > SAMPLES * STACK_BYTES, "perf", 50)
    perf.send_signal(signal.SIGINT)
    profile = recording.interrupt()
    perf.wait(60)
    container.engine.docker("kill", "load")
    theirs = stacks_of_perf(data)  # while the server lives, so that perf can reach its files
    data.unlink()
    return profile, theirs


def go_roots(twin):
    """Return the offsets of the functions at which Go's stacks begin, from an unstripped copy."""
    segment = re.search(r"LOAD +(\w+) (\w+) .* R E", run("readelf", "-lW", twin))
    bias = int(segment[2], 16) - int(segment[1], 16)
    return {
        address - bias
        for start, size, name in symbols(twin)
        if re.fullmatch(GO_ROOTS, name)
        for address in range(start, start + size)
    }


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags)


@pytest.mark.parametrize("name", SERVERS)
def test_a_server_under_load_is_at_or_above_perf(name, go_twin, engine, pcctl, on_host, schema):
    container = start_under_load(engine, SERVERS[name])
    profile, theirs = record_with_both(container, pcctl, on_host, SERVERS[name].landmark)
    ours = stacks_of_pcd(schema, profile.path)
    # By place, so that a stack is not held against the one that cannot name its root.
    roots = {("go-server", offset) for offset in go_roots(go_twin)}
    roots |= {s[-1][:2] for s in ours + theirs if re.fullmatch(ROOTS, s[-1].function or "")}

    def is_complete(stack):
        return stack[-1][:2] in roots

    complete = [share(map(is_complete, stacks)) for stacks in (ours, theirs)]
    our_frames, their_frames = ([f for stack in s for f in stack] for s in (ours, theirs))
    named = [share(bool(f.function) for f in frames) for frames in (our_frames, their_frames)]
    # The two take different samples, so where they name alike, chance would pick the winner.
    our_names = {frame[:2]: frame.function for frame in our_frames}
    common = [frame for frame in their_frames if frame[:2] in our_names]
    paired = [
        share(bool(our_names[f[:2]]) for f in common),
        share(bool(f.function) for f in common),
    ]
    figures = " | ".join(f"{100 * figure:.2f}%" for figure in (*complete, *named, *paired))
    print(f"\n| {name} | {len(ours)} | {len(theirs)} | {figures} |")

    assert min(len(ours), len(theirs)) >= SAMPLES // 2
    assert len(common) >= len(their_frames) / 2
    cut = Counter(stack[-1] for stack in ours if not is_complete(stack))
    assert complete[0] >= complete[1], cut.most_common(5)
    assert paired[0] >= paired[1], Counter(f for f in common if f.function and not our_names[f[:2]])
