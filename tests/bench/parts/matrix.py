"""Every contender on every workload, one at a time."""

import functools

from ..harness import trial
from ..harness.contenders import ALL, SAMPLY
from ..harness.figures import summarize
from ..harness.lab import CONTROL, Lab
from ..harness.sheet import Sheet
from ..harness.workloads import Spawner

WORKLOADS = {
    "shallow": ("A shallow loop", lambda make: make.shallow()),
    "deep": ("Recursion 500 deep", lambda make: make.load("deep", 500)),
    "redis": ("Redis under load", lambda make: make.redis()),
    "cpp": ("C++ with DWARF", lambda make: make.cpp()),
    "spawns": ("A storm of short processes", lambda make: make.load("spawn", kind=Spawner)),
    "switches": ("A storm of context switches", lambda make: make.switches()),
    "containers": ("100 containers", lambda make: make.fleet(100)),
}
UNITS = {
    "Slowdown": "%",
    "CPU per sample": "µs",
    "Wait": "ms",
    "Peak memory": "MiB",
    "Bytes a sample": "",
    "Complete stacks": "%",
}


def _row(trials: list[trial.Trial], controls: list[trial.Trial]) -> list:
    complete = [t.samples.complete / t.samples.walked for t in trials if t.samples.walked]
    return [
        summarize(trial.slowdowns(trials, controls)),
        summarize(t.cpu_s / t.samples.count for t in trials),
        summarize(t.wait_s for t in trials),
        summarize(t.peak_bytes for t in trials),
        summarize(t.file_bytes / t.samples.count for t in trials),
        summarize(complete) if complete else None,
    ]


def compare(title: str, start, lab: Lab, sheet: Sheet) -> None:
    seconds = lab.seconds(0.6, quick=0.3)
    names = lab.having(ALL)
    with start(lab.workloads) as workload:
        if SAMPLY in names and len(workload.pids()) > 1:
            names.remove(SAMPLY)
            print("\nsamply is left out, as it attaches to one process only")
        trials = lab.interleave(
            sheet,
            [CONTROL, *names],
            lab.rounds(3),
            lambda one: trial.alone(one, workload, seconds if one else seconds / 2),
        )
    controls = trials.pop(CONTROL)
    rows = {name: _row(own, controls) for name, own in trials.items()}
    sheet.table(f"{title}, for {seconds:g} s", UNITS, rows)


def _part(title: str, start):
    part = functools.partial(compare, title, start)
    part.__doc__ = f"{title}: every contender's costs and stacks."
    return part


PARTS = {f"compare-{name}": _part(*row) for name, row in WORKLOADS.items()}
