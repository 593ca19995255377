"""Builds the programs of tests/workloads/names into images, and moves their debug data about."""

import re
from pathlib import Path

import zstandard
from rig import ROOT, processes, run, wait_for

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


class Image:
    """The root of an image that has `restless`, and whatever a test puts there."""

    def __init__(self, root):
        self.root = root
        self.programs = []
        built = build(root.parent / "restless", "-g0", "-D_GNU_SOURCE", source="restless.c")
        run(ROOT / "deploy/image-root", root, built)

    def add(self, name, *flags, **options):
        """Build a program that `start` will run. Its hot function is hot_NAME."""
        self.programs.append(f"/app/{name}")
        return build(self.root / "app" / name, f"-DHOT=hot_{name}", *flags, **options)

    def add_restless(self, path, hot, *flags):
        """Not PIE, so that all share their addresses."""
        options = ["-g0", "-D_GNU_SOURCE", "-no-pie", f"-DHOT={hot}", *flags]
        return build(self.root / path, *options, source="restless.c")

    def start(self, engine, *command, flags=()):
        engine.make_image("names:1", self.root)
        command = command or ("restless", "all", *self.programs)
        return engine.start("api", *command, image="names:1", flags=flags)

    def profile(self, engine, pcctl, flags=(), samples=100):
        """Run all the programs, until each has been sampled enough."""
        container = self.start(engine, flags=flags)
        names = {Path(path).name for path in self.programs}
        wait_for(
            lambda: names <= set(processes.descendants(container.pid).values()), "all to start"
        )
        recording = pcctl.start("-c", "api")
        await_processes(recording, names, samples)
        return recording.interrupt()


def await_processes(recording, names, samples):
    def has_enough():
        profile = recording.so_far()
        return all(profile.count(f"^{re.escape(name)};") >= samples for name in names)

    wait_for(has_enough, f"samples of each of {names}")


def share_within(profile, process, pattern):
    return profile.count(f"^{process};.*{pattern}") / profile.count(f"^{process};")


def remarks(profile, code):
    return [warning["message"] for warning in profile.json["warnings"] if warning["code"] == code]


def stored_tables(schema, path):
    """Return the batches of a saved profile of one segment, joined into one."""
    stream = zstandard.ZstdDecompressor().stream_reader(path.read_bytes()[12:]).read()
    tables = schema.Batch()
    while stream:
        end = 4 + int.from_bytes(stream[:4], "big")
        tables.MergeFrom(schema.Frame.FromString(stream[4:end]).batch)
        stream = stream[end:]
    return tables


def stored_places(schema, path):
    """Return for each named place its module's path and distribution, its address and its lines."""
    tables = stored_tables(schema, path)
    text = ["", *tables.strings]
    places = []
    for name in tables.names:
        location = tables.locations[name.location - 1]
        module = tables.modules[location.module - 1]
        lines = [(text[n.function], Path(text[n.file]).name, n.line) for n in name.lines]
        places.append((text[module.path], text[module.distribution], location.address, lines))
    return places
