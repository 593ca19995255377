"""Writes .pcprof files from a script of samples, so that every figure of a report is known."""

import json
import struct
from dataclasses import dataclass

import zstandard

from . import wire
from .programs import Client

FILE_HEADER = b"PCDPROF\n" + struct.pack(">I", 1)
PERIOD_NS = 1_000_000
CLOCK = {
    "event": "cpu-clock",
    "period": PERIOD_NS,
    "frequency_hz": 1000,
    "period_is_time": True,
    "follows_cpu": True,
}
CYCLES = {"event": "cycles", "frequency_hz": 1000, "follows_cpu": True}


@dataclass(frozen=True)
class Thread:
    container: str
    process: str
    pid: int
    container_pid: int
    name: str
    tid: int


@dataclass(frozen=True)
class Run:
    """Samples of one stack, which follow each other in time.

    A frame is a name, a name that ends in _[k], a tuple of a function and those inlined in it, or
    the offset of code that has no name.
    """

    thread: Thread
    frames: list
    count: int
    is_cut: bool = False
    series: int = 0
    period: int = PERIOD_NS
    stride: int = 1  # each stands for this many, as when pcd lowers the rate


SERVER = Thread("api", "server", 100, 1, "server", 100)
POOL = Thread("api", "server", 100, 1, "pool-1", 101)
CRON = Thread("api", "cron", 110, 7, "cron", 110)
POSTGRES = Thread("db", "postgres", 200, 1, "postgres", 200)
# One sample each millisecond, for a second.
SHOP = [
    Run(SERVER, ["main", "handle", "parse"], 400),
    Run(SERVER, ["main", "handle", ("render", "escape")], 200),
    Run(POOL, ["work", "parse"], 100),
    Run(POOL, ["work", "write", "sys_write_[k]"], 50),
    Run(CRON, ["main", "walk", "walk", "walk"], 50),
    Run(POSTGRES, ["main", "scan"], 150),
    Run(POSTGRES, ["sort"], 30, is_cut=True),
    Run(POSTGRES, ["main", 0x1F40], 20),
]
SHOP_FOLDED = {
    "api;server;main;handle;parse": 400,
    "api;server;main;handle;render;escape": 200,
    "api;server;work;parse": 100,
    "api;server;work;write;sys_write_[k]": 50,
    "api;cron;main;walk;walk;walk": 50,
    "db;postgres;main;scan": 150,
    "db;postgres;[truncated];sort": 30,
    "db;postgres;main;app+0x1f40": 20,
}
HOSTILE = "</text></script><script>alert(1)</script>&amp;\"'\\|`;\x1b[2J\x9b\u202e\uffff\r\n#x 9"


def hostile_script():
    thread = Thread(f"c{HOSTILE}", f"p{HOSTILE}", 1, 1, f"t{HOSTILE}", 1)
    return [Run(thread, ["main", f"f{HOSTILE}"], 300), Run(POSTGRES, ["main", "scan"], 100)]


def costs_of(stacks):
    """Return the self and the total of each frame of these folded stacks."""
    costs = {}
    for stack, weight in stacks.items():
        frames = stack.split(";")
        for frame in set(frames):
            own, total = costs.get(frame, (0, 0))
            costs[frame] = (own + weight * (frame == frames[-1]), total + weight)
    return costs


def code_only(stacks):
    """Return these folded stacks without their container and process."""
    return {stack.split(";", 2)[2]: weight for stack, weight in stacks.items()}


def parse_folded(text):
    pairs = [line.rsplit(" ", 1) for line in text.split("\n")[:-1]]
    assert len(dict(pairs)) == len(pairs), text
    return {stack: float(weight) for stack, weight in pairs}


class Reporter(Client):
    """A pcctl with no daemon, in a folder that holds shop.pcprof."""

    def __init__(self, folder, schema):
        super().__init__(folder, {})
        self.schema = schema
        self.save("shop.pcprof", SHOP)

    def save(self, name, script, **options):
        return write(self.schema, self.folder / name, script, **options)

    def put(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def text(self, *words):
        return self.succeed("report", *words).stdout

    def json(self, *words):
        return json.loads(self.text(*words, "--format", "json"))

    def folded(self, *words):
        return parse_folded(self.text(*words, "--format", "folded"))


class Table(dict):
    """Numbers its keys from 1."""

    def number(self, key):
        return self.setdefault(key, len(self) + 1)


def batch_of(script, containers):
    strings, locations, stacks, processes, threads = (Table() for _ in range(5))
    columns = {key: [] for key in ("time_delta_ns", "stack", "thread", "walk", "period", "series")}
    step_ns = 0
    for run in script:
        stack = 0
        for frame in run.frames:
            stack = stacks.number((stack, locations.number(frame)))
        walk = "WALK_CUT_COPY_ENDED" if run.is_cut else "WALK_COMPLETE"
        for _ in range(run.count):
            row = (step_ns, stack, threads.number(run.thread), walk)
            for key, value in zip(
                columns, (*row, run.period * run.stride, run.series), strict=True
            ):
                columns[key].append(value)
            step_ns = PERIOD_NS * run.stride

    def location(number, frame):
        if isinstance(frame, str) and frame.endswith("_[k]"):
            return {"module": 2}
        return {"module": 1, "offset": frame if isinstance(frame, int) else 16 * number}

    def lines(frame):
        names = {int: [], str: [frame]}.get(type(frame), frame)
        place = {"file": strings.number("app.c"), "line": 2}
        return [{"function": strings.number(n.removesuffix("_[k]")), **place} for n in names[::-1]]

    def process(thread):
        return processes.number(
            (thread.container, thread.process, thread.pid, thread.container_pid)
        )

    tables = {
        "modules": [
            {"path": strings.number("/bin/app")},
            {"kind": "KERNEL", "path": strings.number("[kernel]")},
        ],
        "locations": [location(number, frame) for frame, number in locations.items()],
        "names": [{"location": n, "lines": lines(frame)} for frame, n in locations.items()],
        "stack_parent": [parent for parent, _ in stacks],
        "stack_location": [place for _, place in stacks],
        "threads": [
            {"process": process(t), "tid": t.tid, "name": strings.number(t.name)} for t in threads
        ],
        "processes": [
            {
                "target": containers[container],
                "serial": number,
                "pid": pid,
                "container_pid": container_pid,
                "name": strings.number(name),
            }
            for (container, name, pid, container_pid), number in processes.items()
        ],
    }
    thinned = sum(run.count * (run.stride - 1) for run in script)
    return {"strings": list(strings), **tables, **columns, "thinned": thinned}


def frames_of(script, series, note, has_ended=False):
    def time_ns(runs):
        return sum(run.count * run.stride for run in runs) * PERIOD_NS

    containers = Table()
    end_ns = time_ns(script)
    yield {"hello": {"version": 1}}
    yield {
        "segment": {
            "start_unix_ns": 1767323045 * 10**9,
            "host": {"name": "node1", "cpus": 4},
            "series": [{"unit": "samples", "mode": "cpu", **facts} for facts in series],
            "capture": "bpf",
        }
    }
    for name in dict.fromkeys(run.thread.container for run in script):
        number = containers.number(name)
        container = {"id": f"{number + 9:x}" * 64, "name": name, "image": f"shop/{name}:1"}
        yield {"target": {"id": number, "name": name, "container": container}}
    yield {"batch": {**batch_of(script, containers), "through_ns": end_ns}}
    for name, number in containers.items():
        charged_ns = time_ns(r for r in script if r.thread.container == name and not r.series)
        yield {"usage": {"target": number, "end_ns": end_ns, "charged_ns": charged_ns}}
        if has_ended:
            yield {"target_end": {"target": number, "time_ns": end_ns, "exit_code": 0}}
    if note:
        yield {"note": note}
    yield {"end": {"time_ns": end_ns}}


def write(schema, path, script, series=(CLOCK,), note="", has_ended=False):
    """Flush after each frame, as pcctl does, so that a cut file keeps what came before the cut."""
    packer = zstandard.ZstdCompressor(write_checksum=True).compressobj()
    packed = b"".join(
        packer.compress(wire.framed(schema.Frame(**body)))
        + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        for body in frames_of(script, series, note, has_ended)
    )
    path.write_bytes(FILE_HEADER + packed + packer.flush())
    return path
