"""A real service gives the same profile as perf."""

import os
import re
import shutil
import signal
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from rig import ROOT, run, wait_for
from rig.programs import NO_HOST_DEBUG_DATA

pytestmark = pytest.mark.usefixtures("capture")


def aliases(root):
    """Map each symbol to one name for its address: perf and pcd prefer different ones."""
    by_address = defaultdict(set)
    for line in Path("/proc/kallsyms").read_text().splitlines():
        address, _, name = line.split()[:3]
        by_address[address].add(f"{name}_[k]")
    for path in (path for path in root.rglob("*") if path.is_file()):
        for line in run("nm", "-D", "--defined-only", path).splitlines():
            address, _, name = line.split()
            by_address[path, address].add(name.split("@")[0])
    return {name: min(names) for names in by_address.values() for name in names}


def stacks_of_perf(data):
    script = run("perf", "script", "-i", data, "--no-inline", "-F", "ip,sym", "--max-stack", "999")
    stacks = Counter()
    for sample in script.strip().split("\n\n"):
        frames = re.findall(r"^\s*([0-9a-f]+) ([^@\s]+)", sample, re.MULTILINE)
        names = [
            f"{name}_[k]" if int(ip, 16) >> 63 else name.removeprefix("__vdso_")
            for ip, name in frames
        ]
        stacks[tuple(reversed(names))] += 1
    return stacks


def shares(stacks, alias):
    """Return the self and total share of each function that the container or the kernel names."""
    found = Counter()
    for stack, weight in stacks.items():
        for name in {alias.get(frame) for frame in stack} - {None}:
            found[name, "total"] += weight / stacks.total()
        if stack and stack[-1] in alias:
            found[alias[stack[-1]], "self"] += weight / stacks.total()
    return found


@pytest.fixture
def redis(request, engine, scratch, on_host):
    """Give Redis under load, with the root of its image. Each has a CPU, so the load is steady."""
    root, shared = scratch(), scratch()
    (shared / "redis-server").symlink_to(shutil.which("redis-check-rdb"))  # the same program
    run(ROOT / "deploy/image-root", root, shared / "redis-server")
    engine.make_image("redis:1", root)
    command = ["redis-server", "--port", "0", "--unixsocket", "/shared/redis", "--save", ""]
    container = engine.start("redis", *command, flags=["-v", f"{shared}:/shared"], image="redis:1")
    wait_for((shared / "redis").exists, "Redis to listen")
    load = ["-t", "set", "-r", "100000", "-c", "20", "-n", "1000000000", "-q"]
    load += getattr(request, "param", [])
    benchmark = on_host("redis-benchmark", "-s", shared / "redis", *load, stdout=subprocess.DEVNULL)
    cpus = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(container.pid, cpus[:1])
    os.sched_setaffinity(benchmark.pid, cpus[-1:])
    return container, root


def test_redis_under_load_has_whole_stacks_with_kernel_frames(redis, pcctl):
    profile = pcctl.profile("-c", "redis", duration=3)
    print(profile.quality)
    assert profile.quality["complete_stacks"] >= 0.99
    assert profile.share("^redis-server;_start;__libc_start_main;[^;]+;main;aeMain") >= 0.99
    assert profile.count("readQueryFromClient;.*read$") > 0
    assert {"do_syscall_64_[k]", "unix_stream_sendmsg_[k]"} <= profile.names


@pytest.mark.once
@pytest.mark.parametrize("redis", [["-P", "8"]], ids=["pipelined"], indirect=True)
def test_redis_under_load_agrees_with_perf(redis, own_daemon, on_host):
    """Both record at once, so that they see the very same load. Pipelining keeps Redis from
    sleeping: at each context switch, one profiler would also measure what the other costs."""
    container, root = redis
    # With the host's DWARF, a leaf in libc would be an inlined frame, which perf is not asked for.
    _, pcctl = own_daemon(prefix=NO_HOST_DEBUG_DATA)
    data = pcctl.folder / "perf.data"
    peer = [
        "-e",
        "cpu-clock",
        "-F",
        "1997",
        "--call-graph",
        "dwarf,16384",
        "-m",
        "1024",
        "-N",
        "-B",
    ]
    perf = on_host("perf", "record", "-q", *peer, "-o", data, "-p", str(container.pid))
    wait_for(lambda: data.exists() and data.stat().st_size > 1 << 20, "perf to begin")
    recording = pcctl.start("-c", "redis", "-e", "cpu-clock", "-F", "1999")
    wait_for(lambda: data.stat().st_size > 20000 << 14, "20,000 samples of perf's", 120)
    perf.send_signal(signal.SIGINT)
    profile = recording.interrupt()
    perf.wait(60)
    their_stacks = stacks_of_perf(data)
    data.unlink()

    alias = aliases(root)
    ours, theirs = shares(profile.stacks, alias), shares(their_stacks, alias)
    gaps = {
        key: abs(ours[key] - theirs[key]) for key, share in (ours | theirs).items() if share > 0.02
    }
    worst = max(gaps, key=gaps.get)
    print(f"{len(gaps)} shares above 2%; the worst is {worst}, by {100 * gaps[worst]:.2f} points")
    assert len(gaps) >= 20
    assert gaps[worst] <= 0.03, (worst, ours[worst], theirs[worst])
