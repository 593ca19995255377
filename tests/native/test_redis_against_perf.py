"""A real service gives the same profile as perf."""

import re
import signal
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from integration.test_redis import redis  # noqa: F401
from rig import run, wait_for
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


@pytest.mark.parametrize("redis", [["-P", "8"]], ids=["pipelined"], indirect=True)
def test_redis_under_load_agrees_with_perf(redis, own_daemon, on_host):  # noqa: F811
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
