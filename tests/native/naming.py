"""Asks pcd's symbolizer and LLVM's about the same addresses."""

import json
import random
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from rig import BUILD, run


class Frame(NamedTuple):
    function: str
    file: str  # its base name
    line: int


def symbolize(addresses, file="-", debug="-", alt="-", dwo_folder="-"):
    """Return the frames at each address, and the problem that was reported."""
    done = subprocess.run(
        [BUILD / "tests/unit/names/symbolize", file, debug, alt, dwo_folder],
        input="".join(f"{address:x}\n" for address in addresses),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        check=True,
    )
    answers = []
    for row in done.stdout.split("\n")[:-1]:
        fields = row.split("\t") if row else []
        triples = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        answers.append([Frame(name, Path(path).name, int(line)) for name, path, line in triples])
    return answers, done.stderr.strip()


def symbols(file):
    """Return the start, size and raw name of each function."""
    rows = (line.split() for line in run("nm", "-S", "--defined-only", file).splitlines())
    return [
        (int(row[0], 16), int(row[1], 16), row[3].partition("@")[0])
        for row in rows
        if len(row) == 4 and row[2] in "tTwWi"
    ]


def extent(file, function):
    (found,) = (range(at, at + size) for at, size, name in symbols(file) if name == function)
    return found


def random_addresses(file, count):
    """Pick evenly among the bytes of the file's functions."""
    spans = sorted({(start, size) for start, size, _ in symbols(file)})
    dice = random.Random(1)
    picked = dice.choices(spans, [size for _, size in spans], k=count)
    return [start + dice.randrange(size) for start, size in picked]


def demangled(names):
    names = sorted(set(names))
    readable = run("c++filt", "--no-verbose", input="\n".join(names) + "\n").splitlines()
    return dict(zip(names, readable, strict=True))


def ask_llvm(file, addresses, names):
    options = ["--output-style=JSON", "--no-demangle", f"--functions={names}", f"--obj={file}"]
    rows = run("llvm-symbolizer", *options, input="".join(f"{a:#x}\n" for a in addresses))
    return [json.loads(row)["Symbol"] for row in rows.splitlines()]


def compare_with_llvm(file, addresses, ours):
    """Return the addresses at which LLVM says otherwise, by what differs. `file` has the DWARF.

    A function may go by any symbol at its address. An inlined one may go by its linkage name or by
    its plain name, which pcd puts after its scopes."""
    linkage, short = (ask_llvm(file, addresses, names) for names in ("linkage", "short"))
    table = symbols(file)
    readable = demangled(
        [frame["FunctionName"].partition("@")[0] for frames in linkage for frame in frames]
        + [name for _, _, name in table]
    )
    starts = defaultdict(set)
    for start, _, name in table:
        starts[readable[name]].add(start)

    def is_named_alike(name, their_linkage, their_short):
        theirs = readable[their_linkage["FunctionName"].partition("@")[0]]
        plain = their_short["FunctionName"]
        return (
            name in (theirs, plain) or name.endswith(f"::{theirs}") or starts[name] & starts[theirs]
        )

    differences = defaultdict(list)
    for address, mine, theirs, plain in zip(addresses, ours, linkage, short, strict=True):
        places = [(Path(f["FileName"]).name if f["Line"] else "", f["Line"]) for f in theirs]
        if len(mine) != len(theirs):
            kind = "depth"
        elif not all(map(is_named_alike, (frame.function for frame in mine), theirs, plain)):
            kind = "name"
        elif [(frame.file if frame.line else "", frame.line) for frame in mine] != places:
            kind = "line"
        else:
            continue
        differences[kind].append((hex(address), mine, [f["FunctionName"] for f in theirs], places))
    return differences


def summary(ours, differences):
    depths = Counter(min(len(frames), 2) for frames in ours)
    with_lines = sum(bool(frames and frames[0].line) for frames in ours)
    counts = {kind: len(found) for kind, found in differences.items()}
    return f"{len(ours)} addresses, {with_lines} with lines, {depths[2]} inlined; differ: {counts}"


def add_mini_debug_info(library, keep):
    mini = library.with_suffix(".symbols")
    run("objcopy", "--only-keep-debug", library, mini)
    run("objcopy", "--strip-all", *(f"--keep-symbol={name}" for name in keep), mini)
    run("xz", mini)
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}.xz", library)
