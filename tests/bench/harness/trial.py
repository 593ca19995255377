"""One recording of one workload, with all that can be measured of it."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from . import memory
from .contenders import Contender
from .samples import Samples
from .workloads import Workload

HZ = 999
POLL_S = 1
SETTLE_S = 9  # by which pcd has slowed its rounds, and named what it met at the start
CALM_SLICE_S, CALM_SHARE, CALM_TRIES = 0.3, 0.1, 40


@dataclass
class Window:
    """The middle of a recording, in which every profiler was sampling."""

    start: float
    end: float
    speed: float  # of the target, in its own units
    target_cpu_s: float


@dataclass
class Trial:
    window: Window | None = None
    started: float = 0
    cpu_s: float = 0  # from the start of its command to its flame graph
    window_cpu_s: float = 0
    wait_s: float = 0
    peak_bytes: int = 0
    daemon_bytes: list[tuple[float, int]] = field(default_factory=list)  # by time
    file_bytes: int = 0
    samples: Samples = field(default_factory=Samples)

    @property
    def window_samples(self) -> int:
        return self.samples.between(self.window.start, self.window.end)


class Meter:
    """Follows one contender through a recording."""

    def __init__(self, contender: Contender):
        self.contender = contender
        self.trial = Trial()
        self._cpu_before = contender.cgroup.cpu_seconds()
        self._kernel = memory.KernelMemory()
        self._kernel_bytes = 0
        self._holders: set[int] = set()

    def weigh(self) -> None:
        pids = self.contender.cgroup.pids()
        self._kernel_bytes = self._kernel.measure(pids)
        self._holders = set(pids) - set(self.contender.resident)
        front = self.contender.process.pid
        if self.contender.resident:
            self._holders.discard(front)
        daemon = self._kernel_bytes + sum(memory.anonymous(pid) for pid in pids if pid != front)
        self.trial.daemon_bytes.append((time.monotonic(), daemon))
        self.trial.peak_bytes = max(self.trial.peak_bytes, daemon + memory.anonymous(front))

    def _weigh_quickly(self) -> None:
        pids = self.contender.cgroup.pids()
        held = self._kernel_bytes if self._holders.intersection(pids) else 0
        total = held + sum(map(memory.anonymous_quickly, pids))
        self.trial.peak_bytes = max(self.trial.peak_bytes, total)

    def _wait_for(self, step) -> None:
        start = time.monotonic()
        step(self._weigh_quickly)
        self.trial.wait_s += time.monotonic() - start

    def stop(self) -> None:
        self._wait_for(self.contender.stop)
        self.contender.await_rest()

    def finish(self) -> None:
        self._wait_for(self.contender.convert)
        self.trial.cpu_s = self.contender.cgroup.cpu_seconds() - self._cpu_before
        self.trial.file_bytes = self.contender.output.stat().st_size
        self.trial.samples = self.contender.read()
        if not self.trial.samples.count:
            raise RuntimeError(f"{self.contender.name} took no samples")


@contextlib.contextmanager
def _running(workload: Workload) -> Iterator[None]:
    workload.freeze(False)
    try:
        yield
    finally:
        workload.freeze()


def _await_calm(contenders: Sequence[Contender]) -> None:
    """Wait out the reading of files: for a slice in which none used a tenth of a CPU.

    A profiler that never calms down is measured as it is.
    """
    for _ in range(CALM_TRIES):
        before = {one: one.cgroup.cpu_seconds() for one in contenders}
        time.sleep(CALM_SLICE_S)
        used = max(one.cgroup.cpu_seconds() - start for one, start in before.items())
        if used < CALM_SHARE * CALM_SLICE_S:
            return


def _watch(workload: Workload, meters: Sequence[Meter], seconds: float) -> Window:
    def cpu_of_each() -> list[float]:
        return [meter.contender.cgroup.cpu_seconds() for meter in meters]

    (work, clock), ours = workload.progress(), cpu_of_each()
    target, start = workload.cpu_seconds(), time.monotonic()
    while (left := start + seconds - time.monotonic()) > POLL_S:
        time.sleep(POLL_S)
        if left > 1.5 * POLL_S:
            for meter in meters:
                meter.weigh()
    time.sleep(max(0, left))
    target, end = workload.cpu_seconds() - target, time.monotonic()
    (work_after, clock_after), ours_after = workload.progress(), cpu_of_each()
    if work_after == work:
        raise RuntimeError("the workload made no progress")
    window = Window(start, end, (work_after - work) / (clock_after - clock), target)
    for meter, before, after in zip(meters, ours, ours_after, strict=True):
        meter.trial.window, meter.trial.window_cpu_s = window, after - before
    return window


def together(
    contenders: Sequence[Contender],
    workload: Workload,
    seconds: float,
    *,
    hz: int = HZ,
    settle_s: float = 0,
    until_calm: bool = False,
    read: bool = True,
    **options,
) -> dict[str, Trial]:
    """Record with all at once. They start one by one, and so do they stop and finish.

    A recorder stops while the target still runs. What follows, which only perf needs, has the
    machine to itself. With `read=False` it is left out, and only the window is measured.
    """
    for contender in contenders:
        contender.reset()
    meters = [Meter(contender) for contender in contenders]
    try:
        with _running(workload):
            for meter in meters:
                meter.trial.started = meter.contender.start(workload, hz, **options)
            time.sleep(settle_s)
            if until_calm:
                _await_calm(contenders)
            _watch(workload, meters, seconds)
            for meter in meters if read else ():
                meter.weigh()
            for meter in meters:
                meter.stop()
        for meter in meters if read else ():
            meter.finish()
    except BaseException:
        for contender in contenders:
            contender.reset()
        raise
    for contender in contenders:
        if not contender.resident:  # perf's files are large, and writing them out would be noise
            contender.reset()
    return {meter.contender.name: meter.trial for meter in meters}


def alone(
    contender: Contender | None, workload: Workload, seconds: float, settle_s: float = 0, **options
) -> Trial:
    """Record with one profiler, or with none as a control."""
    if contender:
        trials = together([contender], workload, seconds, settle_s=settle_s, **options)
        return trials[contender.name]
    with _running(workload):
        time.sleep(max(0.03, min(0.1, settle_s)))
        return Trial(_watch(workload, [], seconds))


def cpu_shares(
    contender: Contender, workload: Workload, slices: int, seconds: float, hz: int, settle_s: float
) -> list[float]:
    """Return the profiler's CPU over the target's, in consecutive slices of one recording."""
    meter, shares = Meter(contender), []
    try:
        with _running(workload):
            contender.start(workload, hz)
            time.sleep(settle_s)
            for _ in range(slices):
                window = _watch(workload, [meter], seconds)
                shares.append(meter.trial.window_cpu_s / window.target_cpu_s)
            meter.stop()
    finally:
        contender.reset()
    return shares


def slowdowns(trials: Sequence[Trial], controls: Sequence[Trial]) -> list[float]:
    """Return, for each round, how much longer the same work took."""
    return [c.window.speed / t.window.speed - 1 for t, c in zip(trials, controls, strict=True)]
