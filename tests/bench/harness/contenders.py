"""The profilers. Each has a cgroup for all its processes, and makes one recording at a time."""

import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from rig import PCCTL, ROOT, run, wait_for
from rig.programs import NO_HOST_DEBUG_DATA, PLAIN_ENVIRONMENT, Daemon, size_of
from rig.runtimes import conda

from . import memory, samples
from .cgroup import Cgroup
from .workloads import Workload, loader_entry

BPF, COPY, PERF_DWARF, PERF_G, SAMPLY = "bpf", "copy", "perf-dwarf", "perf-g", "samply"
PY_SPY = "py-spy"
BACK_ENDS = (BPF, COPY)
ALL = (*BACK_ENDS, PERF_DWARF, PERF_G, SAMPLY)
PATIENCE_S = 120


class Contender:
    output_name: str

    def __init__(self, name: str, cgroup: Cgroup, folder: Path):
        self.name, self.cgroup, self.folder = name, cgroup, folder
        self.output = folder / self.output_name
        self.log = folder / "log"
        self.process: subprocess.Popen | None = None
        self.resident: list[int] = []  # the processes that stay between recordings

    def start(self, workload: Workload, hz: int, *, accounted: bool = True, flags=()) -> float:
        """Return, once it is sampling, the time at which its command was started.

        Moving into a cgroup can take tens of milliseconds, which `accounted=False` avoids.
        """
        raise NotImplementedError

    def convert(self, on_poll: Callable[[], None]) -> None:
        """Do whatever remains between a recording and its stacks."""

    def read(self) -> samples.Samples:
        raise NotImplementedError

    def stop(self, on_poll: Callable[[], None]) -> None:
        self.process.send_signal(signal.SIGINT)
        self._await_exit(on_poll, (0, -signal.SIGINT))

    def await_rest(self) -> None:
        wait_for(lambda: set(self.cgroup.pids()) <= set(self.resident), f"{self.name} to rest")

    def reset(self) -> None:
        """End a recording that went wrong, and delete the files of any."""
        if self.process:
            self.process.kill()
            self.process.wait()
        self.output.unlink(missing_ok=True)

    def _spawn(self, command: list, accounted: bool = True, before=(), **options) -> float:
        words = [*before, *(self.cgroup.prefix() if accounted else []), *map(str, command)]
        private = {**PLAIN_ENVIRONMENT, "HOME": str(self.folder), "DEBUGINFOD_URLS": ""}
        with self.log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
            started = time.monotonic()
            self.process = subprocess.Popen(words, cwd=self.folder, env=private, **streams)
        return started

    def _complaint(self) -> RuntimeError:
        words = " ".join(self.log.read_text(errors="replace").split())
        return RuntimeError(words[:400] or f"exit status {self.process.returncode}")

    def _await_start(self, has_begun: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not has_begun():
            if self.process.poll() is not None:
                raise self._complaint()
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.name} did not begin to sample")
            time.sleep(0.005)

    def _await_exit(self, on_poll: Callable[[], None], statuses: tuple[int, ...] = (0,)) -> None:
        deadline = time.monotonic() + PATIENCE_S
        if self.process.returncode is None:
            with open(os.pidfd_open(self.process.pid), "rb") as ended:
                while not select.select([ended], [], [], 0.005)[0]:
                    if time.monotonic() > deadline:
                        raise TimeoutError(f"{self.name} did not finish in {PATIENCE_S} s")
                    on_poll()
        if self.process.wait() not in statuses:
            raise self._complaint()


class Pcd(Contender):
    output_name = "profile.pcprof"

    def __init__(self, name: str, cgroup: Cgroup, folder: Path, engine: str, schema: ModuleType):
        super().__init__(name, cgroup, folder)
        self.schema = schema
        self.daemon = Daemon(folder, engine, prefix=[*NO_HOST_DEBUG_DATA, *cgroup.prefix()])
        wait_for(lambda: len(cgroup.pids()) == 2, "pcd's server")
        self.resident = cgroup.pids()

    def start(self, workload, hz, *, accounted=True, flags=("-d", 0), mode=()):
        command = [PCCTL, "--host", self.daemon.url, "profile", *workload.flags, *flags]
        command += ["--capture", self.name, "-F", hz]
        command += ["--mode", *mode] if mode else ["-e", "cpu-clock"]
        started = self._spawn([*command, "-o", self.output, "-o", "profile.html"], accounted)
        # The file has only its header until the events are armed.
        self._await_start(lambda: size_of(self.output) > 12)
        return started

    def read(self):
        return samples.of_pcprof(self.output, self.schema, self.name)

    def folded(self) -> str:
        return run(PCCTL, "report", self.output, "--format", "folded")


class Perf(Contender):
    output_name = "perf.data"

    def __init__(self, name: str, cgroup: Cgroup, folder: Path):
        super().__init__(name, cgroup, folder)
        self.script = folder / "perf.txt"
        self.loader_entry = loader_entry()
        self.pipes: list[int] = []

    def start(self, workload, hz, *, accounted=True, flags=(), mode=()):
        """For any mode it also takes a stack at each switch, and the times of the switches."""
        flags = [*flags, "-e", "context-switches/period=1/", "--switch-events"] if mode else flags
        self.pipes = [*os.pipe(), *os.pipe()]
        its_orders, orders, answers, its_answers = self.pipes
        command = ["perf", "record", "-e", "cpu-clock", "-F", hz, "-k", "monotonic", *flags]
        command += ["--call-graph", "dwarf"] if self.name == PERF_DWARF else ["-g"]
        # Following BPF events would add up to a second to its exit, and a cache would make the
        # first round unlike the rest.
        command += ["--no-bpf-event", "--no-buildid-cache"]
        command += ["--control", f"fd:{its_orders},{its_answers}", "-o", self.output]
        command += ["-p", ",".join(map(str, workload.pids()))]
        os.write(orders, b"ping\n")
        started = self._spawn(command, accounted, pass_fds=(its_orders, its_answers))
        self._await_start(lambda: bool(select.select([answers], [], [], 0)[0]))
        return started

    def convert(self, on_poll):
        with self.script.open("w") as text:
            command = ["perf", "script", "--inline", "--max-stack", 2048, "-i", self.output]
            self._spawn(command, before=NO_HOST_DEBUG_DATA, stdout=text)
        self._await_exit(on_poll)

    def read(self):
        return samples.of_perf_script(self.script.read_text(errors="replace"), self.loader_entry)

    def reset(self):
        super().reset()
        self.script.unlink(missing_ok=True)
        while self.pipes:
            os.close(self.pipes.pop())


class Samply(Contender):
    output_name = "profile.json.gz"

    def __init__(self, name: str, cgroup: Cgroup, folder: Path):
        super().__init__(name, cgroup, folder)
        self.program = self.install()
        if not self.program:
            raise RuntimeError("it is not on PATH, and there is no micromamba to install it with")

    @staticmethod
    def install() -> str | None:
        prefix = ROOT / "build/samply"
        path = f"{os.environ['PATH']}:{prefix}/bin"
        if not shutil.which("samply", path=path) and shutil.which("micromamba"):
            run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "samply")
        return shutil.which("samply", path=path)

    def start(self, workload, hz, *, accounted=True, flags=()):
        (pid,) = workload.pids()
        command = [self.program, "record", "--save-only", "--unstable-presymbolicate", *flags]
        started = self._spawn([*command, "-r", hz, "-o", self.output, "-p", pid], accounted)
        maps = Path(f"/proc/{self.process.pid}/maps")
        self._await_start(lambda: memory.perf_rings(maps.read_text()) > 0)
        return started

    def read(self):
        return samples.of_samply(self.output)


class PySpy(Contender):
    output_name = "stacks.txt"

    def start(self, workload, hz, *, accounted=True, flags=()):
        (pid,) = workload.pids()
        command = [conda("py-spy") / "bin/py-spy", "record", "-f", "raw", "-o", self.output, *flags]
        started = self._spawn([*command, "-r", hz, "-p", pid], accounted)
        self._await_start(lambda: "Sampling process" in self.log.read_text())
        return started
