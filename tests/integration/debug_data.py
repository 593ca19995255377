"""Builds tests/workloads/names/inlined.c, and moves its debug data about."""

import re

from rig import ROOT, run

SOURCES = ROOT / "tests/workloads/names"


def place(file, comment):
    lines = (SOURCES / file).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"/* {comment} */"))
    return file, number


# Function, file and line in the loop, innermost first.
CHAIN = [
    ("innermost", *place("inlined.h", "innermost spins")),
    ("middle", *place("inlined.h", "middle calls innermost")),
    ("hot", *place("inlined.c", "hot calls middle")),
]


def build(path, *flags, compiler="gcc", source="inlined.c"):
    path.parent.mkdir(parents=True, exist_ok=True)
    run(compiler, "-O1", "-g", *flags, SOURCES / source, "-o", path, cwd=path.parent)
    return path


def split(program, debug=None, link=True):
    """Strip the program, and return the file that has what it lost."""
    debug = debug or program.with_name(f"{program.name}.debug")
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), program)
    return debug


def build_id_path(file):
    """Return where the file's debug file belongs, from the root."""
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", file))[1]
    return f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"


def overwrite_section(file, name, change):
    """Put change(bytes) in place of a section's bytes, at the same length."""
    row = re.search(rf"\] {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", file))
    start, size = int(row[1], 16), int(row[2], 16)
    image = bytearray(file.read_bytes())
    image[start : start + size] = change(bytes(image[start : start + size]))[:size].ljust(size)
    file.write_bytes(image)
