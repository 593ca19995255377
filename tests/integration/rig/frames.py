"""Reads every sample of a saved profile, with the file, line and language of each frame."""

import itertools
import struct
from typing import NamedTuple

import zstandard


class Frame(NamedTuple):
    name: str  # empty if it has none
    file: str
    line: int
    module: str
    language: str


class Sample(NamedTuple):
    unix_s: float
    pid: int
    thread: str
    is_whole: bool
    frames: tuple[Frame, ...]  # outermost first, without the kernel's

    @property
    def own(self):
        """Give only the frames of a language."""
        return [frame for frame in self.frames if frame.language]

    @property
    def chain(self):
        return ";".join(frame.name or "?" for frame in self.frames)

    @property
    def own_chain(self):
        return ";".join(frame.name or "?" for frame in self.own)


def stream_of(path, schema):
    with path.open("rb") as file:
        file.seek(12)
        data = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).read()
    at = 0
    while at < len(data):
        (size,) = struct.unpack_from(">I", data, at)
        yield schema.Frame.FromString(data[at + 4 : at + 4 + size])
        at += 4 + size


def _samples_in(header, batches, schema):
    def table(name):
        return [None, *itertools.chain.from_iterable(getattr(batch, name) for batch in batches)]

    strings, modules = ["", *table("strings")[1:]], table("modules")
    threads, processes = table("threads"), table("processes")
    names = {name.location: name.lines for name in table("names")[1:]}
    places = [None]
    for number, location in enumerate(table("locations")[1:], 1):
        module = modules[location.module]
        where = strings[module.path], strings[module.language]
        lines = reversed(names.get(number) or [schema.Line()])
        frames = [Frame(strings[x.function], strings[x.file], x.line, *where) for x in lines]
        places.append(() if module.kind == schema.Module.KERNEL else tuple(frames))
    stacks = [()]
    for parent, location in zip(
        table("stack_parent")[1:], table("stack_location")[1:], strict=True
    ):
        stacks.append(stacks[parent] + places[location])
    origin_ns = header.start_unix_ns - header.start_ns
    for batch in batches:
        times = itertools.accumulate(batch.time_delta_ns)
        for ns, stack, number, walk in zip(
            times, batch.stack, batch.thread, batch.walk, strict=True
        ):
            thread, is_whole = threads[number], walk <= schema.WALK_NO_USER_STACK
            pid = processes[thread.process].container_pid
            yield Sample((origin_ns + ns) / 1e9, pid, strings[thread.name], is_whole, stacks[stack])


def samples_of(profile, schema):
    segments = []
    for frame in stream_of(profile.path, schema):
        if frame.HasField("segment"):
            segments.append((frame.segment, []))
        elif frame.HasField("batch"):
            segments[-1][1].append(frame.batch)
    return [sample for segment in segments for sample in _samples_in(*segment, schema)]


def share(samples, predicate):
    assert samples
    return sum(bool(predicate(sample)) for sample in samples) / len(samples)


def line_of(source, remark):
    """Return the number of the one line of a workload that ends with this remark."""
    (number,) = (
        n for n, text in enumerate(source.read_text().splitlines(), 1) if text.endswith(remark)
    )
    return number
