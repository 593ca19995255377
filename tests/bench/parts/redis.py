"""What recording Redis costs the profiler itself."""

from ..harness import trial
from ..harness.contenders import BACK_ENDS, BPF, COPY, PERF_DWARF, PERF_G
from ..harness.figures import Figure, at_most, ratios, summarize, under
from ..harness.lab import Lab
from ..harness.sheet import Sheet
from ..harness.trial import Trial

FURTHER_CPU = {BPF: 1 / 10, COPY: 1 / 5}
MEMORY_GROWTH = 1.1  # what "does not grow" allows for the allocator's noise


def against_perf(values: dict[str, list[float]], name: str) -> Figure | None:
    if name not in values or PERF_DWARF not in values:
        return None
    return ratios(values[name], values[PERF_DWARF])


def _of_each(rounds: list[dict[str, Trial]], measure) -> dict[str, list[float]]:
    return {name: [measure(trials[name]) for trials in rounds] for name in rounds[0]}


def _summary(values: dict[str, list[float]], name: str) -> Figure | None:
    return summarize(values[name]) if name in values else None


def _daemon_growth(long: Trial) -> float:
    """Compare the daemon's peak with its peak in the first tenth of the recording."""
    tenth = long.window.start + (long.window.end - long.window.start) / 10
    early = [size for moment, size in long.daemon_bytes if moment <= tenth + trial.POLL_S / 2]
    return max(size for _, size in long.daemon_bytes) / max(early)


def _record(lab: Lab, names: list[str], lengths: tuple[float, ...], size_s: float):
    """Return the rounds of each length, and the bytes a sample of a recording of `size_s`."""
    rounds: dict[float, list[dict[str, Trial]]] = {seconds: [] for seconds in lengths}
    sizes = []
    sizer = next((lab.new_contender(name) for name in names if name in BACK_ENDS), None)
    with lab.workloads.redis() as redis:
        for _ in range(lab.rounds(3, quick=1)):
            for seconds in lab.shuffled(lengths):
                if sizing := sizer and seconds == max(lengths):
                    sizer.reset()
                    sizer.start(redis, trial.HZ, flags=("-d", f"{1000 * size_s:.0f}ms"))
                contenders = [lab.contenders[name] for name in lab.shuffled(names)]
                trials = trial.together(contenders, redis, seconds)
                rounds[seconds].append({name: trials[name] for name in names})
                if sizing:
                    sizer.stop(lambda: None)
                    sizes.append(sizer.output.stat().st_size / sizer.read().count)
    return rounds, ({sizer.name: sizes} if sizer else {})


def further_samples(lab: Lab, sheet: Sheet) -> None:
    """Redis for 70 s less 10 s: CPU for each further sample, waiting, memory and file size."""
    # The profilers record at once. Each is charged only its own processes, they see the same load
    # under the same noise, and three rounds fit in the time that one would take in turn.
    long_s = lab.seconds(70, quick=14)
    short_s, tiny_s, size_s = long_s / 7, long_s / 70, long_s * 6 / 7
    names = lab.having([*BACK_ENDS, PERF_DWARF, PERF_G])
    rounds, sizes = _record(lab, names, (tiny_s, short_s, long_s), size_s)
    long, short = rounds[long_s], rounds[short_s]

    further, fixed = {}, {}
    for name in names:
        pairs = [(a[name], b[name]) for a, b in zip(long, short, strict=True)]
        further[name] = [
            (a.cpu_s - b.cpu_s) / (a.samples.count - b.samples.count) for a, b in pairs
        ]
        fixed[name] = [
            b.cpu_s - each * b.samples.count
            for (_, b), each in zip(pairs, further[name], strict=True)
        ]
    waits = {s: _of_each(rounds[s], lambda t: t.wait_s) for s in (short_s, long_s)}
    peaks = _of_each(long, lambda t: t.peak_bytes)
    columns = {
        "CPU for each further sample": ("µs", further),
        "Fixed CPU": ("ms", fixed),
        f"Wait after {short_s:g} s": ("ms", waits[short_s]),
        f"Wait after {long_s:g} s": ("ms", waits[long_s]),
        "Peak memory": ("MiB", peaks),
        "Bytes a sample": ("", _of_each(long, lambda t: t.file_bytes / t.samples.count)),
        "Complete stacks": ("%", _of_each(long, lambda t: t.samples.complete / t.samples.walked)),
    }
    sheet.table(
        f"Redis under load, for {long_s:g} s and {short_s:g} s",
        {heading: unit for heading, (unit, _) in columns.items()},
        {name: [summarize(values[name]) for _, values in columns.values()] for name in names},
    )

    cost = {s: _of_each(rounds[s], lambda t: t.cpu_s / t.samples.count) for s in rounds}
    for name in lab.back_ends():
        what = f"CPU for each further sample ({long_s:g} s less {short_s:g} s), over perf dwarf's"
        sheet.check(what, name, against_perf(further, name), at_most, FURTHER_CPU[name])
        for seconds, values in waits.items():
            what = f"end of a {seconds:g} s recording to flame graph, over perf dwarf's"
            sheet.check(what, name, against_perf(values, name), at_most, 1 / 10)
        sheet.check("memory on Redis", name, _summary(peaks, name), under, 40 << 20, "MiB")
        for less, more in ((tiny_s, short_s), (short_s, long_s)):
            figure = ratios(cost[more][name], cost[less][name]) if name in names else None
            sheet.check(f"cost per sample, {more:g} s over {less:g} s", name, figure, at_most, 1.5)
        growth = summarize(_daemon_growth(r[name]) for r in long) if name in names else None
        what = f"the daemon's peak memory, {long_s:g} s over {long_s / 10:g} s"
        sheet.check(what, name, growth, at_most, MEMORY_GROWTH)
    for name, values in sizes.items():
        what = f"`.pcprof` bytes a sample, {size_s:g} s of Redis"
        sheet.check(what, name, summarize(values), at_most, 16)


def short_recording(lab: Lab, sheet: Sheet) -> None:
    """Redis for 1 s, one profiler at a time: the CPU of the whole recording."""
    seconds = lab.seconds(1)
    names = lab.having([*BACK_ENDS, PERF_DWARF])
    with lab.workloads.redis() as redis:
        trials = lab.interleave(
            sheet, names, lab.rounds(5, 3), lambda one: trial.alone(one, redis, seconds)
        )
    cpu = {name: [t.cpu_s for t in own] for name, own in trials.items()}
    sheet.table(
        f"A whole recording of Redis for {seconds:g} s",
        {"CPU": "ms", "Wait": "ms"},
        {n: [summarize(cpu[n]), summarize(t.wait_s for t in own)] for n, own in trials.items()},
    )
    for name in lab.back_ends():
        what = f"CPU of a whole {seconds:g} s recording, over perf dwarf's"
        sheet.check(what, name, against_perf(cpu, name), at_most, 1 / 2)
