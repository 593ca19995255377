"""What a part has to work with: the options, the workloads and the contenders that will start."""

import argparse
import contextlib
import functools
import os
import random
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from rig import processes, wire
from rig.engine import Engine
from rig.programs import NO_HOST_DEBUG_DATA

from . import signals, trial
from .cgroup import Cgroup
from .contenders import BACK_ENDS, PY_SPY, SAMPLY, Contender, Pcd, Perf, PySpy, Samply
from .sheet import Sheet
from .workloads import Workloads

CONTROL = "no profiler"


class Lab:
    """Starts each thing at its first use, and leaves its removal to `cleanup`."""

    def __init__(self, options: argparse.Namespace, cleanup: contextlib.ExitStack):
        self.options = options
        self.missing: dict[str, str] = {}  # why a contender will not start
        self._cleanup = cleanup
        self._random = random.Random(0)
        self._top = Path(tempfile.mkdtemp(prefix="pcd-bench-"))
        self._top.chmod(0o755)
        cleanup.callback(shutil.rmtree, self._top)

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._top))

    @functools.cached_property
    def _engine(self) -> Engine:
        with signals.deferred():
            # A container begins as runc, in the engine's view of the files.
            engine = Engine(self._folder(), prefix=NO_HOST_DEBUG_DATA)
            self._cleanup.callback(engine.stop)
        return engine

    @functools.cached_property
    def _schema(self):
        return wire.generate(self._folder())

    @functools.cached_property
    def workloads(self) -> Workloads:
        return Workloads(self._engine, self._folder())

    def new_home(self) -> tuple[Path, Cgroup]:
        """Give a profiler a folder and a cgroup of its own."""
        folder = self._folder()
        cgroup = Cgroup(processes.cgroup_v2_mount() / f"pcd-bench-{os.getpid()}-{folder.name}")
        cgroup.path.mkdir()
        self._cleanup.callback(cgroup.remove)
        return folder, cgroup

    def new_contender(self, name: str) -> Contender:
        (folder, cgroup), engine = self.new_home(), self._engine.url
        if name in BACK_ENDS:
            return Pcd(name, cgroup, folder, engine, self._schema)
        return {SAMPLY: Samply, PY_SPY: PySpy}.get(name, Perf)(name, cgroup, folder)

    @functools.cached_property
    def contenders(self) -> dict[str, Contender]:
        """Try each one that was chosen, which also brings its files into the page cache."""
        working = {}
        with self.workloads.shallow() as workload:
            for name in self.options.contenders:
                try:
                    contender = self.new_contender(name)
                    trial.alone(contender, workload, 0.2)
                    working[name] = contender
                except (AssertionError, OSError, RuntimeError) as error:
                    self.missing[name] = str(error)
                    print(f"\n{name} is left out, as it does not start: {error}", flush=True)
        return working

    def having(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.contenders]

    def back_ends(self) -> list[str]:
        """Return those that need a verdict, whether or not they start."""
        return [name for name in BACK_ENDS if name in self.options.contenders]

    def rounds(self, usual: int, quick: int = 2) -> int:
        return self.options.rounds or (quick if self.options.quick else usual)

    def seconds(self, usual: float, quick: float | None = None) -> float:
        return self.options.seconds or (quick if quick and self.options.quick else usual)

    def settle_s(self) -> float:
        """Return how long a recording runs before its steady state is measured."""
        return 0.3 if self.options.quick else trial.SETTLE_S

    def shuffled(self, items: Iterable) -> list:
        items = list(items)
        self._random.shuffle(items)
        return items

    def interleave(
        self,
        sheet: Sheet,
        names: Iterable[str],
        rounds: int,
        measure: Callable[[Contender | None], object],
    ) -> dict[str, list]:
        """Measure each once a round, in a new order. A name that is no contender's is a control.

        One that fails is reported and left out, and the others go on.
        """
        results: dict[str, list] = {name: [] for name in names}
        for _ in range(rounds):
            for name in self.shuffled(results):
                try:
                    results[name].append(measure(self.contenders.get(name)))
                except (AssertionError, OSError, RuntimeError) as error:
                    sheet.fail(name, error)
                    del results[name]
        return results
