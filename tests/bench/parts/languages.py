"""What recording a language's frames costs."""

import functools

from rig.runtimes import JAVAS, NODES, PYTHONS

from ..harness import trial
from ..harness.contenders import BPF, PY_SPY
from ..harness.figures import ratios, summarize, under
from ..harness.lab import CONTROL, Lab
from ..harness.sheet import Sheet
from ..harness.workloads import PROGRESS

PAUSES = {"python": "pauses.py", "java": "Pauses", "javascript": "pauses.js"}
WARM_S = {"python": 1, "java": 25, "javascript": 12}  # until its compilers are nearly done
HZ = 99


def _start_real_program(apps, runtime, **options):
    if runtime.language == "java":
        return apps.start_javac(runtime, **options)
    words = ["shop.py"] if runtime.language == "python" else ["compile.js", 1e6]
    return apps.start(runtime, *words, **options)


def _own_cpu(lab: Lab, runtime, contenders: list) -> dict[str, list[float]]:
    """Return each profiler's share of a real program's CPU, in slices of one recording."""
    start = functools.partial(_start_real_program, lab.workloads.apps, runtime)
    with lab.workloads.app(start) as real:
        trial.alone(None, real, WARM_S[runtime.language])
        slices, seconds = lab.rounds(6), lab.seconds(2)
        return {
            one.name: trial.cpu_shares(one, real, slices, seconds, HZ, lab.settle_s())
            for one in contenders
        }


def _pauses(lab: Lab, runtime, contenders: list) -> dict[str, list[float]]:
    """Return each one's slowdown of a loop, which is measured at ten times the rate."""
    start = functools.partial(lab.workloads.apps.start, runtime, PAUSES[runtime.language], PROGRESS)
    trials = {name: [] for name in (CONTROL, *(one.name for one in contenders))}
    with lab.workloads.app(start) as loop:
        trial.alone(None, loop, 1)
        for _ in range(lab.rounds(6)):
            for one in lab.shuffled([None, *contenders]):
                result = trial.alone(one, loop, 0.3, settle_s=0.2, read=False)
                trials[one.name if one else CONTROL].append(result)
    controls = trials.pop(CONTROL)
    return {
        name: [x * HZ / trial.HZ for x in trial.slowdowns(own, controls)]
        for name, own in trials.items()
    }


def whole_cost(runtime, lab: Lab, sheet: Sheet) -> None:
    contenders = [lab.contenders[BPF]]
    if runtime.language == "python":
        contenders.append(lab.new_contender(PY_SPY))
    cpu = _own_cpu(lab, runtime, contenders)
    # py-spy stops its target for longer than the loop counts. Leaving that out favours it.
    pauses = _pauses(lab, runtime, contenders[:1])[BPF]
    whole = [a + b for a, b in zip(cpu[BPF], pauses, strict=True)]
    rows = {name: [summarize(own), None, None] for name, own in cpu.items()}
    rows[BPF][1:] = summarize(pauses), summarize(whole)
    units = {"The profiler's CPU": "%", "The target's pauses": "%", "Whole cost": "%"}
    sheet.table(f"{runtime} at {HZ} Hz, as shares of its CPU time", units, rows)
    sheet.check(f"whole cost at {HZ} Hz, {runtime}", BPF, rows[BPF][2], under, 0.01, "%")
    if PY_SPY in cpu:
        what = f"whole cost over py-spy's own CPU, {runtime}"
        sheet.check(what, BPF, ratios(whole, cpu[PY_SPY]), under, 1)


PARTS = {}
for _runtime in (*PYTHONS, *JAVAS, *NODES):
    PARTS[f"language-{_runtime}"] = functools.partial(whole_cost, _runtime)
    PARTS[f"language-{_runtime}"].__doc__ = "The whole cost at 99 Hz, with its frames."
