#!/usr/bin/python3
"""Writes a large synthetic .pcprof. The same arguments give the same file."""

import argparse
import itertools
import random
import struct
import sys
import tempfile
from pathlib import Path

import zstandard

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "integration"))
from rig import wire

FREQUENCY_HZ = 999
DURATION_NS = 60 * 10**9
N_BATCHES = 600
N_FUNCTIONS = 8000
MAX_DEPTH = 48
CONTAINERS = ["api", "cart", "search", "billing"]
PROCESSES_EACH = 2
THREADS_EACH = 8
MODULES = ["/app/server", "/usr/lib/libssl.so.3", "/usr/lib/libc.so.6"]
AREAS = ["http", "json", "store", "cache", "auth", "index", "queue", "codec", "rules", "tls"]
NOUNS = ["Request", "Buffer", "Table", "Cursor", "Session", "Page", "Token", "Batch"]
VERBS = ["parse", "encode", "lookup", "flush", "merge", "verify", "dispatch", "resize", "scan"]
N_THREADS = len(CONTAINERS) * PROCESSES_EACH * THREADS_EACH


def grow_stacks(rng, n_stacks):
    """Return the tree, as (parent, function) from 1, and that many distinct places in it.

    Each new stack leaves an earlier one somewhere and adds a few calls, as in a real server.
    """
    nodes, depths, leaves = [None, (0, 1)], [0, 1], {}
    children = {}
    while len(leaves) < n_stacks:
        at = rng.randrange(1, len(nodes))
        for _ in range(min(rng.randint(1, 5), MAX_DEPTH - depths[at])):
            call = (at, 1 + int(N_FUNCTIONS * rng.random() ** 2))
            if call not in children:
                children[call] = len(nodes)
                nodes.append(call)
                depths.append(depths[at] + 1)
            at = children[call]
        leaves[at] = None
    return nodes, list(leaves)


def opening():
    yield {"hello": {"version": 1}}
    series = {"event": "cpu-clock", "unit": "samples", "mode": "cpu", "follows_cpu": True}
    series |= {"period": 10**9 // FREQUENCY_HZ, "frequency_hz": FREQUENCY_HZ}
    yield {
        "segment": {
            "start_unix_ns": 1767323045 * 10**9,
            "host": {"name": "node1", "cpus": 32},
            "series": [{**series, "period_is_time": True}],
            "capture": "bpf",
        }
    }
    for number, name in enumerate(CONTAINERS, 1):
        container = {"id": f"{number:x}" * 64, "name": name, "image": f"shop/{name}:1.4"}
        yield {"target": {"id": number, "name": name, "container": container}}


def code_and_tasks(rng):
    strings = {}

    def string(text):
        return strings.setdefault(text, len(strings) + 1)

    modules = [{"path": string(path)} for path in MODULES]
    locations, names = [], []
    for number in range(1, N_FUNCTIONS + 1):
        area = rng.choice(AREAS)
        name = f"{area}::{rng.choice(NOUNS)}::{rng.choice(VERBS)}_{number}"
        line = {"function": string(name if number > 1 else "main"), "file": string(f"{area}.cc")}
        locations.append({"module": rng.choice([1, 1, 1, 2, 3]), "offset": 256 * number})
        names.append({"location": number, "lines": [{**line, "line": rng.randint(1, 2000)}]})
    processes = [
        {
            "target": 1 + index // PROCESSES_EACH,
            "serial": index + 1,
            "pid": 1000 + 100 * index,
            "container_pid": 1 + index % PROCESSES_EACH,
            "name": string("worker" if index % PROCESSES_EACH else "server"),
        }
        for index in range(len(CONTAINERS) * PROCESSES_EACH)
    ]
    threads = [
        {"process": number, "tid": process["pid"] + index, "name": string(f"pool-{index}")}
        for number, process in enumerate(processes, 1)
        for index in range(THREADS_EACH)
    ]
    tables = {"modules": modules, "locations": locations, "names": names}
    return {"strings": list(strings), **tables, "processes": processes, "threads": threads}


def frames(seed, n_samples, n_stacks):
    rng = random.Random(seed)
    nodes, leaves = grow_stacks(rng, n_stacks)
    yield from opening()
    yield {"batch": code_and_tasks(rng)}
    for start in range(1, len(nodes), 50000):
        parents, locations = zip(*nodes[start : start + 50000], strict=True)
        yield {"batch": {"stack_parent": parents, "stack_location": locations}}

    # A stack stays on one thread, so that a pprof of this has just one sample for each.
    thread_of = {stack: 1 + rng.randrange(N_THREADS) for stack in leaves}
    odds = list(itertools.accumulate(1 / (rank + 10) for rank in range(n_stacks)))
    stacks = leaves + rng.choices(leaves, cum_weights=odds, k=n_samples - n_stacks)
    rng.shuffle(stacks)
    step_ns = DURATION_NS // n_samples
    size = min(-(-n_samples // N_BATCHES), 50000)
    for start in range(0, n_samples, size):
        some = stacks[start : start + size]
        yield {
            "batch": {
                "time_delta_ns": [start * step_ns] + [step_ns] * (len(some) - 1),
                "stack": some,
                "thread": [thread_of[stack] for stack in some],
                "walk": [0] * len(some),
                "through_ns": (start + len(some)) * step_ns,
            }
        }
    charged_ns = n_samples * 10**9 // FREQUENCY_HZ // len(CONTAINERS)
    for number in range(1, len(CONTAINERS) + 1):
        usage = {"charged_ns": charged_ns, "has_cgroup": True, "cgroup_cpu_ns": charged_ns}
        yield {"usage": {"target": number, "end_ns": DURATION_NS, **usage}}
    yield {"end": {"time_ns": DURATION_NS}}


def generate(path, seed=1, n_samples=1_000_000, n_stacks=100_000):
    with tempfile.TemporaryDirectory() as folder:
        schema = wire.generate(Path(folder))
    plain = b"".join(
        wire.framed(schema.Frame(**body)) for body in frames(seed, n_samples, n_stacks)
    )
    path.write_bytes(b"PCDPROF\n" + struct.pack(">I", 1) + zstandard.compress(plain))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--stacks", type=int, default=100_000)
    arguments = parser.parse_args()
    if not 0 < arguments.stacks <= arguments.samples:
        parser.error("--stacks must be from 1 to --samples")
    generate(arguments.path, arguments.seed, arguments.samples, arguments.stacks)


if __name__ == "__main__":
    main()
