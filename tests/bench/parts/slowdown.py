"""What being profiled costs the target."""

from ..harness import trial
from ..harness.contenders import ALL, BACK_ENDS, BPF, PERF_G
from ..harness.figures import at_most, differences, ratios, summarize, under
from ..harness.lab import CONTROL, Lab
from ..harness.sheet import Sheet

SECOND_CONTROL = "no profiler, again"


def _rounds(lab: Lab, sheet: Sheet, workload, names, rounds: int, seconds: float, **options):
    """Return the trials of each name, and their slowdowns against the round's control."""
    trials = lab.interleave(
        sheet,
        [CONTROL, *names],
        rounds,
        lambda one: trial.alone(one, workload, seconds, read=False, **options),
    )
    return trials, {name: trial.slowdowns(own, trials[CONTROL]) for name, own in trials.items()}


def pauses(lab: Lab, sheet: Sheet) -> None:
    """The slowdown of a busy loop that adds up its pauses."""
    names = [SECOND_CONTROL, *lab.having(ALL)]
    with lab.workloads.shallow() as loop:
        rounds, seconds = lab.rounds(25, 3), lab.seconds(0.3)
        _, slowed = _rounds(lab, sheet, loop, names, rounds, seconds, settle_s=0.05)
    del slowed[CONTROL]
    sheet.table(
        "A busy loop at 999 Hz",
        {"Slowdown": "%", "Pause for each sample": "µs"},
        {n: [summarize(own), summarize(x / trial.HZ for x in own)] for n, own in slowed.items()},
    )
    for name in lab.back_ends():
        figure = None
        if name in slowed and PERF_G in slowed:
            figure = differences(slowed[name], slowed[PERF_G])
        what = "slowdown of a busy target, less perf -g's"
        sheet.check(what, name, figure, at_most, 0.01, "point")


def switches(lab: Lab, sheet: Sheet) -> None:
    """The time added to a storm of context switches."""
    names = [SECOND_CONTROL, *lab.having([*BACK_ENDS, PERF_G])]
    with lab.workloads.switches() as storm:
        rounds, seconds = lab.rounds(30, 8), lab.seconds(0.1)
        trials, slowed = _rounds(lab, sheet, storm, names, rounds, seconds, settle_s=0.03)
    sheet.table(
        f"A storm of context switches, {rounds} rounds",
        {"Round trip": "µs", "Added": "%"},
        {
            name: [
                summarize(1 / t.window.speed for t in own),
                None if name == CONTROL else summarize(slowed[name]),
            ]
            for name, own in trials.items()
        },
    )
    if BPF in lab.back_ends():
        figure = ratios(slowed[BPF], slowed[PERF_G]) if {BPF, PERF_G} <= slowed.keys() else None
        sheet.check("time added to context switches, over perf -g's", BPF, figure, at_most, 1 / 3)


def steady_cost(lab: Lab, sheet: Sheet) -> None:
    """Our CPU plus the target's pauses at 99 Hz, once the recording has settled."""
    names = lab.having(BACK_ENDS)
    options = {"hz": 99, "settle_s": lab.settle_s(), "until_calm": True}
    with lab.workloads.shallow() as loop:
        rounds, seconds = lab.rounds(9), lab.seconds(3.6, quick=1)
        trials, slowed = _rounds(lab, sheet, loop, names, rounds, seconds, **options)
    del trials[CONTROL]
    rows = {}
    for name, own in trials.items():
        cpu = [t.window_cpu_s / t.window.target_cpu_s for t in own]
        whole = map(sum, zip(cpu, slowed[name], strict=True))
        rows[name] = [summarize(cpu), summarize(slowed[name]), summarize(whole)]
    units = {"The profiler's CPU": "%", "The target's pauses": "%", "Whole cost": "%"}
    sheet.table("A busy loop at 99 Hz, as shares of its CPU time", units, rows)
    for name in lab.back_ends():
        figure = rows[name][-1] if name in rows else None
        sheet.check("whole cost at 99 Hz, in the steady state", name, figure, under, 0.005, "%")
