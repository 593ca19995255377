"""What a waiting daemon costs, and how soon it answers."""

import os
import time

from rig import processes

from ..harness import memory, trial
from ..harness.contenders import BACK_ENDS, PERF_DWARF, PERF_G
from ..harness.figures import at_most, exactly, ratios, summarize, under
from ..harness.lab import Lab
from ..harness.sheet import Sheet


def _context_switches(pids: list[int]) -> int:
    threads = [processes.status(tid) for pid in pids for tid in os.listdir(f"/proc/{pid}/task")]
    return sum(int(n) for fields in threads for key, n in fields.items() if "ctxt_switches" in key)


def idle_daemon(lab: Lab, sheet: Sheet) -> None:
    """The memory and wake-ups of a daemon that has served recordings, and has no watchdog."""
    daemons = {name: lab.contenders[name].cgroup for name in lab.having(BACK_ENDS)}
    sizes, wake_ups = ({name: [] for name in daemons} for _ in range(2))
    seconds = lab.seconds(1.5, quick=1)
    time.sleep(0.2)
    for _ in range(lab.rounds(3)):
        before = {name: _context_switches(cgroup.pids()) for name, cgroup in daemons.items()}
        time.sleep(seconds)
        for name, cgroup in daemons.items():
            pids = cgroup.pids()
            wake_ups[name].append(_context_switches(pids) - before[name])
            kernel = memory.KernelMemory().measure(pids)
            sizes[name].append(kernel + sum(map(memory.anonymous, pids)))
    # In all, since a timer slower than a round would not move a median.
    rows = {name: [summarize(sizes[name]), exactly(sum(wake_ups[name]))] for name in daemons}
    total_s = seconds * lab.rounds(3)
    sheet.table("The idle daemon", {"Memory": "MiB", f"Wake-ups in {total_s:g} s": ""}, rows)
    for name in lab.back_ends():
        size, woken = rows.get(name, (None, None))
        sheet.check("the idle daemon's memory", name, size, under, 5 << 20, "MiB")
        sheet.check(f"the idle daemon's wake-ups in {total_s:g} s", name, woken, at_most, 0)


def first_sample(lab: Lab, sheet: Sheet) -> None:
    """The time from starting the profiler's command to its first sample of a busy target."""
    with lab.workloads.shallow() as loop:
        trials = lab.interleave(
            sheet,
            lab.having([*BACK_ENDS, PERF_DWARF, PERF_G]),
            lab.rounds(6, 3),
            lambda one: trial.alone(one, loop, 0.05, accounted=False),
        )
    delays = {n: [min(t.samples.times) - t.started for t in own] for n, own in trials.items()}
    rows = {name: [summarize(own)] for name, own in delays.items()}
    sheet.table("From the command to its first sample", {"Delay": "ms"}, rows)
    peers = [name for name in rows if name not in BACK_ENDS]
    quickest = min(peers, key=lambda name: rows[name][0].value, default=None)
    for name in lab.back_ends():
        figure = ratios(delays[name], delays[quickest]) if quickest and name in rows else None
        sheet.check("time to the first sample, over the quicker perf's", name, figure, under, 1)
