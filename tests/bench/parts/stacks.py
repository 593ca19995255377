"""Whether all stacks arrive whole when they are hard to take, or come fast."""

import re

from rig.chains import user_stacks

from ..harness import trial
from ..harness.contenders import BACK_ENDS, BPF
from ..harness.figures import at_least, proportion, summarize
from ..harness.lab import Lab
from ..harness.sheet import Sheet
from ..harness.workloads import CPUS

# The act of programs/load.c, and how its stack ends.
CASES = {
    "1,000 frames": (("deep", 1000), "(;descend){1000}"),
    "a touched 256 KiB frame": (("large-frame", "touched"), ";in_large_frame"),
    "an untouched 256 KiB frame": (("large-frame", "untouched"), ";in_large_frame"),
}
FAST_HZ = 10000


def hard_stacks(lab: Lab, sheet: Sheet) -> None:
    """Complete stacks at 1,000 frames and under a 256 KiB frame, against the known chain."""
    rows = {name: [] for name in lab.having(BACK_ENDS)}
    for act, ending in CASES.values():
        chain = rf"_start(;[^;]+){{1,3}};main(;deep|;large_frame)?{ending};count_pauses(;ticks)?"
        with lab.workloads.load(*act) as workload:
            for name, row in rows.items():
                trial.alone(lab.contenders[name], workload, lab.seconds(1.5, quick=1))
                stacks = user_stacks(lab.contenders[name].folded())
                whole = sum(n for stack, n in stacks.items() if re.fullmatch(chain, stack))
                row.append(proportion(whole, stacks.total()))
    sheet.table("Stacks that equal the known chain", dict.fromkeys(CASES, "%"), rows)
    if BPF in lab.back_ends():
        for case, figure in zip(CASES, rows.get(BPF, [None] * len(CASES)), strict=True):
            sheet.check(f"complete stacks, {case}", BPF, figure, at_least, 0.995, "%")


def saturation(lab: Lab, sheet: Sheet) -> None:
    """The samples delivered with every CPU busy at 10 kHz."""
    with lab.workloads.load("threads", len(CPUS), cpus=CPUS) as workload:
        trials = lab.interleave(
            sheet,
            lab.having(BACK_ENDS),
            lab.rounds(3),
            lambda one: trial.alone(one, workload, lab.seconds(1.5, 1), 0.05, hz=FAST_HZ),
        )
    rows = {
        name: [
            summarize(t.window_samples / (FAST_HZ * t.window.target_cpu_s) for t in own),
            summarize(t.window.target_cpu_s / (t.window.end - t.window.start) for t in own),
        ]
        for name, own in trials.items()
    }
    units = {"Delivered, of those due": "%", "CPUs left to the target": ""}
    sheet.table(f"{len(CPUS)} busy CPUs at 10 kHz", units, rows)
    for name in lab.back_ends():
        figure = rows[name][0] if name in rows else None
        sheet.check("samples delivered at 10 kHz", name, figure, at_least, 0.98, "%")
