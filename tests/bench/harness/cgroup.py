"""A folder of the cgroup v2 tree."""

import contextlib
import os
import signal
from pathlib import Path

from rig import processes, wait_for


class Cgroup:
    def __init__(self, path: Path):
        self.path = path

    @classmethod
    def of(cls, pid: int) -> "Cgroup":
        return cls(Path(f"{processes.cgroup_v2_mount()}{processes.cgroup_v2_path(pid)}"))

    def prefix(self) -> list[str]:
        """Return the words that run a command in it."""
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(self.path / "cgroup.procs")]

    def pids(self) -> list[int]:
        return [int(pid) for pid in (self.path / "cgroup.procs").read_text().split()]

    def cpu_seconds(self) -> float:
        words = (self.path / "cpu.stat").read_text().split()
        return int(words[words.index("usage_usec") + 1]) / 1e6

    def freeze(self, frozen: bool) -> None:
        (self.path / "cgroup.freeze").write_text(str(int(frozen)))

    def remove(self) -> None:
        """End its processes first. Only for a cgroup that the benchmark made."""

        def is_empty() -> bool:
            for pid in self.pids():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return "populated 0" in (self.path / "cgroup.events").read_text()

        wait_for(is_empty, f"{self.path} to empty")
        self.path.rmdir()
