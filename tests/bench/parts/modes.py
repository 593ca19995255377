"""What the modes other than `cpu` cost the target."""

from ..harness import trial
from ..harness.contenders import BPF, PERF_DWARF, PERF_G
from ..harness.figures import differences, summarize, under
from ..harness.lab import CONTROL, Lab
from ..harness.sheet import Sheet

MODES = {"memory": [], "alloc": [], "latency": ["--function", "use_block"]}
SETTLED = {"settle_s": 0.8, "until_calm": True, "read": False}  # once the files have been read


def wall(lab: Lab, sheet: Sheet) -> None:
    """The throughput that Redis loses to `--mode wall`, and to perf's record of switches."""
    rounds, seconds = lab.rounds(20, 6), lab.seconds(0.5)
    with lab.workloads.redis() as redis:
        trials = lab.interleave(
            sheet,
            [CONTROL, *lab.having([BPF, PERF_DWARF, PERF_G])],
            rounds,
            lambda one: trial.alone(one, redis, seconds, mode=["wall"], **SETTLED),
        )
    controls = trials.pop(CONTROL)
    lost = {
        name: [x / (1 + x) for x in trial.slowdowns(own, controls)] for name, own in trials.items()
    }
    sheet.table(
        f"Redis under load, {rounds} rounds",
        {"Throughput lost": "%", "The profiler's CPU": "%"},
        {
            name: [summarize(lost[name]), summarize(t.window_cpu_s / seconds for t in own)]
            for name, own in trials.items()
        },
    )
    ours = summarize(lost[BPF]) if BPF in lost else None
    sheet.check("Redis's throughput lost to wall", BPF, ours, under, 0.05, "%")
    for peer in (PERF_DWARF, PERF_G):
        gap = differences(lost[BPF], lost[peer]) if {BPF, peer} <= lost.keys() else None
        sheet.check(f"the same, less that lost to {peer}", BPF, gap, under, 0, "point")


def costs(lab: Lab, sheet: Sheet) -> None:
    """The time that `memory`, `alloc` and `latency` add to a call that allocates and faults."""
    rows = {}
    with lab.workloads.load("allocate") as loop:
        for name, flags in MODES.items():
            trials = lab.interleave(
                sheet,
                [CONTROL, BPF],
                lab.rounds(5),
                lambda one, mode=(name, *flags): trial.alone(
                    one, loop, lab.seconds(0.3), mode=mode, **SETTLED
                ),
            )
            plain, probed = ([1 / t.window.speed for t in trials[key]] for key in (CONTROL, BPF))
            cpu = (t.window_cpu_s / t.window.target_cpu_s for t in trials[BPF])
            rows[name] = [summarize(plain), differences(probed, plain), summarize(cpu)]
    units = {"A call alone": "µs", "Added": "µs", "The profiler's CPU": "%"}
    sheet.table("A call with one malloc, two page faults and one free", units, rows)
