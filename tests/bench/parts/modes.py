"""What the modes other than `cpu` cost the target."""

from ..harness import trial
from ..harness.contenders import BPF, PERF_G
from ..harness.figures import differences, summarize, under
from ..harness.lab import CONTROL, Lab
from ..harness.sheet import Sheet

MODES = {"memory": [], "alloc": [], "latency": ["--function", "use_block"]}


def wall(lab: Lab, sheet: Sheet) -> None:
    """The throughput that Redis loses to `--mode wall`, and to perf's record of switches."""
    rounds, seconds = lab.rounds(30, 6), lab.seconds(0.5)
    with lab.workloads.redis() as redis:
        trials = lab.interleave(
            sheet,
            [CONTROL, *lab.having([BPF, PERF_G])],
            rounds,
            lambda one: trial.alone(one, redis, seconds, 0.3, read=False, mode=["wall"]),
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
    gap = differences(lost[BPF], lost[PERF_G]) if len(lost) == 2 else None
    sheet.check("the same, less that lost to perf's switches", BPF, gap, under, 0, "point")


def costs(lab: Lab, sheet: Sheet) -> None:
    """The time that `memory`, `alloc` and `latency` add to a call that allocates and faults."""
    rows = {}
    with lab.workloads.load("allocate") as loop:
        for name, flags in MODES.items():
            trials = lab.interleave(
                sheet,
                [CONTROL, BPF],
                lab.rounds(9),
                lambda one, mode=(name, *flags): trial.alone(
                    one, loop, lab.seconds(0.3), 0.1, read=False, mode=mode
                ),
            )
            plain, probed = ([1 / t.window.speed for t in trials[key]] for key in (CONTROL, BPF))
            cpu = (t.window_cpu_s / t.window.target_cpu_s for t in trials[BPF])
            rows[name] = [summarize(plain), differences(probed, plain), summarize(cpu)]
    units = {"A call alone": "µs", "Added": "µs", "The profiler's CPU": "%"}
    sheet.table("A call with one malloc, two page faults and one free", units, rows)
