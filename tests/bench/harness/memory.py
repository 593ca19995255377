"""The memory that processes hold and the kernel cannot reclaim: anonymous pages, rings and BPF.

Pages of files are left out, since they are the page cache's.
"""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from rig import run


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:  # the process has ended
        return ""


def _kibibytes(text: str, keys: str) -> int:
    return 1024 * sum(map(int, re.findall(rf"^(?:{keys}):\s+(\d+) kB", text, re.MULTILINE)))


def anonymous(pid: int) -> int:
    """Count a page that several processes share as a fraction in each."""
    return _kibibytes(_read(f"/proc/{pid}/smaps_rollup"), "Pss_Anon|Pss_Shmem")


def anonymous_quickly(pid: int) -> int:
    """Count shared pages whole. This walks no page table, so it does not hold the process up."""
    return _kibibytes(_read(f"/proc/{pid}/status"), "RssAnon|RssShmem")


def n_descriptors(pid: int) -> int:
    try:
        return len(os.listdir(f"/proc/{pid}/fd"))
    except OSError:
        return 0


def perf_rings(maps: str) -> int:
    ranges = re.findall(r"^(\w+)-(\w+) .*\[perf_event\]$", maps, re.MULTILINE)
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


def _bpf_objects(pid: int) -> set[tuple[str, str]]:
    try:
        fds = os.listdir(f"/proc/{pid}/fdinfo")
    except OSError:
        return set()
    text = "".join(_read(f"/proc/{pid}/fdinfo/{fd}") for fd in fds)
    return set(re.findall(r"^(map|prog)_id:\s+(\d+)", text, re.MULTILINE))


class KernelMemory:
    """Adds up the rings, maps and programs of a group of processes, each one once."""

    def __init__(self) -> None:
        self._facts: dict[tuple[str, str], dict] = {}

    def _about(self, kind: str, number: str) -> dict:
        if (kind, number) not in self._facts:
            self._facts[kind, number] = json.loads(run("bpftool", "-j", kind, "show", "id", number))
        return self._facts[kind, number]

    def measure(self, pids: Iterable[int]) -> int:
        # All perf rings have one inode, so they cannot be told apart. But in pcd as in perf, one
        # process maps every ring that any other does.
        rings, objects = 0, set()
        for pid in pids:
            rings = max(rings, perf_rings(_read(f"/proc/{pid}/maps")))
            objects |= _bpf_objects(pid)
        for key in list(objects):
            objects |= {("map", str(number)) for number in self._about(*key).get("map_ids", [])}
        return rings + sum(bpf_bytes(self._about(*key)) for key in objects)


def bpf_bytes(facts: dict) -> int:
    """Before Linux 6.4, a ring's pages are missing from what it says it has locked."""
    ring = facts["max_entries"] if facts.get("type") == "ringbuf" else 0
    return max(ring, facts.get("bytes_memlock", 0))
