"""The cost of a sample when the same CPU is spread over ten times the tasks or containers."""

from ..harness import trial
from ..harness.contenders import BACK_ENDS
from ..harness.figures import at_most, ratios, summarize
from ..harness.lab import Lab
from ..harness.sheet import Sheet

FEW, MANY = 10, 100


def _compare(what: str, start, lab: Lab, sheet: Sheet) -> None:
    names = lab.having(BACK_ENDS)
    trials = {(name, size): [] for name in names for size in (FEW, MANY)}
    with start(FEW) as few, start(MANY) as many:
        for _ in range(lab.rounds(3)):
            for size, workload in lab.shuffled([(FEW, few), (MANY, many)]):
                contenders = [lab.contenders[name] for name in lab.shuffled(names)]
                both = trial.together(
                    contenders,
                    workload,
                    lab.seconds(3.6, 1),
                    settle_s=lab.settle_s(),
                    until_calm=True,
                )
                for name, one in both.items():
                    trials[name, size].append(one)
    steady = {key: [t.window_cpu_s / t.window_samples for t in own] for key, own in trials.items()}
    sheet.table(
        f"{FEW} and {MANY} busy {what} on one CPU",
        {"CPU per sample, once settled": "µs", "CPU to start and end": "ms", "Peak memory": "MiB"},
        {
            f"{name}, {size}": [
                summarize(steady[name, size]),
                summarize(
                    t.cpu_s - each * t.samples.count
                    for t, each in zip(own, steady[name, size], strict=True)
                ),
                summarize(t.peak_bytes for t in own),
            ]
            for (name, size), own in trials.items()
        },
    )
    for name in lab.back_ends():
        figure = ratios(steady[name, MANY], steady[name, FEW]) if name in names else None
        sheet.check(f"cost per sample, {MANY} {what} over {FEW}", name, figure, at_most, 1.5)


def threads(lab: Lab, sheet: Sheet) -> None:
    """The cost of a sample with 10 and 100 threads."""
    _compare("threads", lambda n: lab.workloads.load("threads", n), lab, sheet)


def processes(lab: Lab, sheet: Sheet) -> None:
    """The cost of a sample with 10 and 100 processes."""
    _compare("processes", lambda n: lab.workloads.load("processes", n), lab, sheet)


def containers(lab: Lab, sheet: Sheet) -> None:
    """The cost of a sample with 10 and 100 containers."""
    _compare("containers", lab.workloads.fleet, lab, sheet)


PARTS = {f"scale-{part.__name__}": part for part in (threads, processes, containers)}
