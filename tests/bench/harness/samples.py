"""Reads each profiler's output, as far as the benchmark needs it."""

import gzip
import itertools
import json
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

HEADER = re.compile(r" (\d+\.\d{6}): ")
FRAME = re.compile(r"\s*([0-9a-f]+) (.*?)(?:\+0x[0-9a-f]+)? \(([^()]*(?:\(deleted\))?)\)")
ROOT_NAME = re.compile(r"_start|_dl_start_user|_*(GI_+)?clone3?")
START_CODE_BYTES = 64


@dataclass
class Samples:
    count: int = 0
    times: list[float] = field(default_factory=list)  # in seconds of the monotonic clock
    walked: int = 0  # those with a user stack
    complete: int = 0

    def between(self, start: float, end: float) -> int:
        return sum(start <= moment < end for moment in self.times)


def of_perf_script(text: str, loader_entry: int = 0) -> Samples:
    """A stack is complete if its outermost frame is where a program or a thread starts.

    A stripped loader has no name for its start, which is known by `loader_entry` instead.
    """
    samples = Samples()
    for block in text.split("\n\n"):
        header, _, frames = block.strip("\n").partition("\n")
        if not (moment := HEADER.search(header)):
            continue
        samples.count += 1
        samples.times.append(float(moment[1]))
        # perf ends some walks with a frame at address -1, which this passes over too.
        outermost_first = filter(None, map(FRAME.fullmatch, reversed(frames.split("\n"))))
        if root := next((f for f in outermost_first if not int(f[1], 16) >> 63), None):
            starts_loader = (
                "/ld-linux" in root[3] and 0 <= int(root[1], 16) - loader_entry < START_CODE_BYTES
            )
            samples.walked += 1
            samples.complete += starts_loader or bool(ROOT_NAME.fullmatch(root[2]))
    return samples


def of_pcprof(path: Path, schema: ModuleType, capture: str) -> Samples:
    from rig import frames  # here, since the first run installs what it needs only after this loads

    samples, origin_ns = Samples(), None
    for frame in frames.stream_of(path, schema):
        if frame.HasField("segment"):
            if frame.segment.capture != capture:
                raise RuntimeError(f"pcd used {frame.segment.capture} when asked for {capture}")
            if origin_ns is None:
                origin_ns = frame.segment.start_unix_ns - frame.segment.start_ns
                origin_ns += time.monotonic_ns() - time.time_ns()
        walks = list(frame.batch.walk)
        samples.count += len(walks)
        samples.walked += len(walks) - walks.count(schema.WALK_NO_USER_STACK)
        samples.complete += walks.count(schema.WALK_COMPLETE)
        samples.complete += walks.count(schema.WALK_COMPLETE_BY_FRAME_POINTERS)
        offsets = itertools.accumulate(frame.batch.time_delta_ns)
        samples.times += [(origin_ns + offset) / 1e9 for offset in offsets]
    return samples


def of_samply(path: Path) -> Samples:
    """Count only: the file has no names by which to know a complete stack."""
    threads = json.loads(gzip.decompress(path.read_bytes()))["threads"]
    return Samples(sum(thread["samples"]["length"] for thread in threads))
