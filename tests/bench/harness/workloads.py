"""What is profiled: containers of a private engine, which are frozen except during a trial."""

import contextlib
import functools
import itertools
import os
import re
import shutil
import socket
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import ROOT, run, wait_for
from rig.engine import Container, Engine
from rig.runtimes import Stage

from .cgroup import Cgroup

SOURCES = ROOT / "tests/bench/programs"
BUILT = ROOT / "build/bench"
RECIPES = {
    # Probing would touch the large frame that must stay untouched.
    "load": ["gcc", "-D_GNU_SOURCE", "-O2", "-pthread", "-fno-stack-clash-protection", "load.c"],
    "ledger": ["g++", "-std=c++17", "-O2", "-g", "ledger.cpp"],
}
IMAGE = "bench:1"
CPUS = sorted(os.sched_getaffinity(0))
PROGRESS = "/shared/progress"


def build_programs() -> None:
    BUILT.mkdir(parents=True, exist_ok=True)
    for name, recipe in RECIPES.items():
        program = BUILT / name
        changed = max((SOURCES / source).stat().st_mtime for source in (recipe[-1], "progress.h"))
        if not program.exists() or program.stat().st_mtime < changed:
            run(*recipe, "-o", program, cwd=SOURCES)


def loader_entry() -> int:
    """Return the offset at which the workloads' dynamic loader starts."""
    loader = re.search(r"/\S*/ld-linux\S*", run("ldd", BUILT / "load"))[0]
    return struct.unpack_from("<Q", Path(loader).read_bytes(), 24)[0]


def _make_root(root: Path) -> Path:
    """Give each program the path that it has on the host, where perf looks for inlined frames."""
    programs = {name: BUILT / name for name in RECIPES}
    programs["redis-server"] = Path(shutil.which("redis-check-rdb"))  # the same program
    run(ROOT / "deploy/image-root", root, *programs.values())
    for name, path in programs.items():
        place = root / path.relative_to("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        (root / "usr/bin" / path.name).rename(place)
        (root / "usr/bin" / name).symlink_to(path)
    return root


class Workload:
    def __init__(self, containers: list[Container], shared: Path, flags: list[str]):
        self.containers = containers
        self.shared = shared
        self.flags = flags  # that name it to pcctl
        self.cgroups = [Cgroup.of(container.pid) for container in containers]

    def pids(self) -> list[int]:
        return [pid for cgroup in self.cgroups for pid in cgroup.pids()]

    def cpu_seconds(self) -> float:
        return sum(cgroup.cpu_seconds() for cgroup in self.cgroups)

    def progress(self) -> tuple[float, float]:
        """Return the work done so far, and the clock by which to divide it."""
        work, clock = struct.unpack("QQ", (self.shared / "progress").read_bytes())
        return work, clock or time.monotonic()

    def freeze(self, frozen: bool = True) -> None:
        for cgroup in self.cgroups:
            cgroup.freeze(frozen)


class Spawner(Workload):
    def pids(self) -> list[int]:
        """Leave out the child of the moment, which would be gone before perf found it."""
        return [self.containers[0].pid]


class App(Workload):
    def progress(self) -> tuple[float, float]:
        """A real program counts nothing, so its work is its CPU time."""
        work, clock = super().progress()
        return work or self.cpu_seconds(), clock


class Redis(Workload):
    def progress(self) -> tuple[float, float]:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(10)
            connection.connect(str(self.shared / "redis"))
            connection.sendall(b"INFO stats\r\n")
            reply = connection.recv(1 << 16)
        return int(re.search(rb"total_commands_processed:(\d+)", reply)[1]), time.monotonic()


class Workloads:
    """Starts each kind of workload on the last CPU, and removes it at the end of a `with`."""

    def __init__(self, engine: Engine, folder: Path):
        self.engine, self.folder = engine, folder
        self._numbers = itertools.count()
        self._fleet: dict[int, Workload] = {}
        engine.make_image(IMAGE, _make_root(folder / "root"))

    def _new_folder(self) -> Path:
        shared = self.folder / f"load{next(self._numbers)}"
        shared.mkdir()
        (shared / "progress").write_bytes(bytes(16))
        return shared

    def _start(self, name: str, shared: Path, command: list, cpus: list[int], *flags) -> Container:
        flags = ["-v", f"{shared}:/shared", "--cpuset-cpus", ",".join(map(str, cpus)), *flags]
        return self.engine.start(name, *command, flags=flags, image=IMAGE)

    @contextlib.contextmanager
    def _one(self, kind: type, shared: Path, command: list, cpus: list[int]) -> Iterator[Workload]:
        container = self._start(shared.name, shared, command, cpus)
        workload = kind([container], shared, ["-c", container.name])
        try:
            yield workload
        finally:
            workload.freeze(False)
            self.engine.docker("rm", "-f", container.id)

    @staticmethod
    def _ready(workload: Workload) -> Workload:
        wait_for(lambda: workload.progress()[0] > 10, "the workload to get going")
        workload.freeze()
        return workload

    @staticmethod
    @contextlib.contextmanager
    def _on_host(cpu: int, *command) -> Iterator[None]:
        words = ["taskset", "-c", str(cpu), *command]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            try:
                yield
            finally:
                process.kill()

    @contextlib.contextmanager
    def load(self, *act, cpus: list[int] = CPUS[-1:], kind: type = Workload) -> Iterator[Workload]:
        """Run an act of programs/load.c."""
        with self._one(kind, self._new_folder(), ["load", PROGRESS, *act], cpus) as workload:
            yield self._ready(workload)

    def shallow(self) -> contextlib.AbstractContextManager[Workload]:
        return self.load("deep", 1)

    @contextlib.contextmanager
    def cpp(self) -> Iterator[Workload]:
        with self._one(Workload, self._new_folder(), ["ledger", PROGRESS], CPUS[-1:]) as workload:
            yield self._ready(workload)

    @functools.cached_property
    def apps(self) -> Stage:
        return Stage(self.engine, self._new_folder())

    @contextlib.contextmanager
    def app(self, start: Callable[..., Container]) -> Iterator[Workload]:
        """Run a program of tests/workloads/runtimes, which `start` begins through `apps`."""
        shared = self._new_folder()
        (shared / "progress").chmod(0o666)
        container = start(name=shared.name, flags=["-v", f"{shared}:/shared"])
        workload = App([container], shared, ["-c", container.name])
        try:
            yield workload
        finally:
            workload.freeze(False)
            self.engine.docker("rm", "-f", container.id)

    @contextlib.contextmanager
    def redis(self) -> Iterator[Workload]:
        shared = self._new_folder()
        server = ["redis-server", "--port", "0", "--unixsocket", "/shared/redis", "--save", ""]
        load = ["-t", "set", "-r", "100000", "-c", "20", "-n", "2000000000", "-q"]
        with self._one(Redis, shared, server, CPUS[-1:]) as workload:
            wait_for((shared / "redis").exists, "Redis to listen")
            with self._on_host(CPUS[0], "redis-benchmark", "-s", shared / "redis", *load):
                wait_for(lambda: workload.progress()[0] > 100000, "Redis to fill")
                yield self._ready(workload)

    @contextlib.contextmanager
    def switches(self) -> Iterator[Workload]:
        """Two processes on one CPU pass a byte back and forth. One of them is in the container."""
        shared = self._new_folder()
        os.mkfifo(shared / "there")
        os.mkfifo(shared / "back")
        ping = ["load", PROGRESS, "ping", "/shared/there", "/shared/back"]
        pong = [BUILT / "load", shared / "progress", "pong", shared / "there", shared / "back"]
        with self._on_host(CPUS[-1], *pong), self._one(Workload, shared, ping, CPUS[-1:]) as storm:
            yield self._ready(storm)

    def resident(self, command: list) -> Container:
        """Start one of a crowd that shares the last CPU. It is the caller's to remove."""
        shared = self._new_folder()
        return self._start(f"crowd-{shared.name}", shared, command, CPUS[-1:], "--label=crowd=yes")

    @contextlib.contextmanager
    def fleet(self, size: int) -> Iterator[Workload]:
        """Give busy containers. They are slow to start, so they stay for later parts, frozen."""
        if size not in self._fleet:
            shared = self._new_folder()
            label = ["--label", f"fleet={shared.name}"]

            def start(number: int) -> Container:
                command = ["load", PROGRESS, "threads", 1]
                one = self._start(f"{shared.name}-{number}", shared, command, CPUS[-1:], *label)
                Cgroup.of(one.pid).freeze(True)
                return one

            pool = ThreadPoolExecutor(4)
            try:
                self._fleet[size] = Workload(list(pool.map(start, range(size))), shared, label)
            finally:
                pool.shutdown(cancel_futures=True)
        yield self._fleet[size]
