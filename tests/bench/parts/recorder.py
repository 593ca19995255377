"""What the flight recorder costs, on a busy host whose containers come and go."""

import collections
import itertools
import json
import time
from typing import NamedTuple

from rig.programs import NO_HOST_DEBUG_DATA, Client
from rig.recorder import Recorder

from ..harness import memory, trial
from ..harness.cgroup import Cgroup
from ..harness.contenders import BPF
from ..harness.figures import at_least, at_most, exactly, ratios, summarize, under
from ..harness.lab import CONTROL, Lab
from ..harness.sheet import Sheet
from ..harness.workloads import PROGRESS

N_CONTAINERS = 50
HZ = 19
TURNOVER_S = 20
WINDOW_S = 60
DAY_S = 86400
PROGRAMS = [["ledger", PROGRESS], ["load", PROGRESS, "deep", 30], ["load", PROGRESS, "threads", 4]]


class Window(NamedTuple):
    cpu: float  # as a share of one core
    held_bytes: int
    n_files: int
    stored_bytes: int


class Crowd:
    def __init__(self, lab: Lab):
        self.workloads = lab.workloads
        self.programs = itertools.cycle(PROGRAMS)
        self.members = collections.deque()

    def add(self) -> None:
        self.members.append(self.workloads.resident(next(self.programs)))

    def remove(self) -> None:
        self.workloads.engine.docker("rm", "-f", self.members.popleft().id)

    def fill(self) -> None:
        """They are frozen meanwhile, or each would take longer to start than the last."""
        while len(self.members) < N_CONTAINERS:
            self.add()
            Cgroup.of(self.members[-1].pid).freeze(True)
        for member in self.members:
            Cgroup.of(member.pid).freeze(False)


def _watch(recorder: Recorder, cgroup: Cgroup, crowd: Crowd, kernel) -> Window:
    start, cpu_before = time.monotonic(), cgroup.cpu_seconds()
    for turn in range(1, WINDOW_S // TURNOVER_S + 1):
        crowd.remove()
        crowd.add()
        time.sleep(max(0, start + turn * TURNOVER_S - time.monotonic()))
    pids = cgroup.pids()
    return Window(
        (cgroup.cpu_seconds() - cpu_before) / (time.monotonic() - start),
        sum(map(memory.anonymous, pids)) + kernel.measure(pids),
        sum(map(memory.n_descriptors, pids)),
        recorder.stored_bytes(),
    )


def _pauses(lab: Lab, sheet: Sheet) -> float:
    """What the interrupts take from a target, which its profiler's cgroup is not charged."""
    with lab.workloads.shallow() as loop:
        trials = lab.interleave(
            sheet,
            [CONTROL, BPF],
            lab.rounds(9),
            lambda one: trial.alone(one, loop, 1, hz=HZ, settle_s=0.3, read=False),
        )
    return max(summarize(trial.slowdowns(trials[BPF], trials[CONTROL])).value, 0)


def _recall(client: Client, sheet: Sheet, name: str) -> None:
    rows = {}
    for title, target in (("one container", ["-c", name]), ("all", ["--all"])):
        start = time.monotonic()
        done = client.succeed("recall", *target, "--since", "1d", "--format", "json")
        took, found = time.monotonic() - start, json.loads(done.stdout)
        shares = [found["quality"][x] for x in ("cpu_coverage", "complete_stacks", "named_frames")]
        rows[title] = [exactly(x) for x in (took, found["samples"], *shares)]
    units = {"Time": "ms", "Samples": "", "CPU covered": "%", "Whole stacks": "%", "Named": "%"}
    sheet.table("Recalling the whole run", units, rows)
    sheet.check("the recorder's samples cover", BPF, rows["all"][2], at_least, 0.95, "%")


def always_on(lab: Lab, sheet: Sheet) -> None:
    """The flight recorder at 19 Hz on 50 containers, for 30 minutes (-s changes that)."""
    paused = _pauses(lab, sheet)
    folder, cgroup = lab.new_home()
    crowd, kernel = Crowd(lab), memory.KernelMemory()
    prefix = [*NO_HOST_DEBUG_DATA, *cgroup.prefix()]
    try:
        crowd.fill()
        with Recorder(folder, lab.workloads.engine, scope="label:crowd=yes", prefix=prefix) as pcd:
            windows = []
            for _ in range(max(int(lab.seconds(1800, 180)) // WINDOW_S, 3)):
                windows.append(_watch(pcd, cgroup, crowd, kernel))
                print(f"minute {len(windows)}: {windows[-1]}", flush=True)
            _recall(Client(folder, {"PCD_HOST": pcd.url}), sheet, crowd.members[0].name)
    finally:
        while crowd.members:
            crowd.remove()

    third = len(windows) // 3
    parts = {
        "the first minute": windows[:1],
        "the middle third": windows[third : 2 * third],
        "the last third": windows[-third:],
    }
    sheet.table(
        f"{N_CONTAINERS} containers on one core, one replaced every {TURNOVER_S} s",
        {"pcd's CPU": "%", "Memory": "MiB", "Descriptors": ""},
        {
            title: [summarize(w[column] for w in own) for column in range(3)]
            for title, own in parts.items()
        },
    )
    daily = windows[-1].stored_bytes * DAY_S / (len(windows) * WINDOW_S)
    sheet.table(
        "In all",
        {"The target's pauses": "%", "Disk for a day": "MiB"},
        {"recorder": [exactly(paused), exactly(daily)]},
    )
    cost = summarize(w.cpu + paused for w in windows[1:])
    sheet.check("the recorder's whole cost", BPF, cost, under, 0.005, "%")
    peak = exactly(max(w.held_bytes for w in windows))
    sheet.check("the recorder's peak memory", BPF, peak, under, 100 * 2**20, "MiB")
    held = [[w.held_bytes for w in parts[f"the {x} third"]] for x in ("last", "middle")]
    sheet.check("its memory, last third over middle", BPF, ratios(*held), at_most, 1.1)
