"""Files and processes that do not keep still."""

import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from debug_data import (
    Image,
    await_processes,
    build,
    build_id_path,
    share_within,
    split,
    stored_tables,
)
from rig import ROOT, processes, run, wait_for
from rig.programs import Profile

pytestmark = pytest.mark.usefixtures("capture")

FOREVER = ["work", "1000000"]
WORKING = "_start;.*;main;work;{}$"


@pytest.fixture
def image(scratch):
    return Image(scratch() / "root")


def record(pcctl, function, samples=100):
    recording = pcctl.start("-c", "api")
    recording.await_function(function, samples)
    return recording.interrupt()


def test_a_program_run_from_a_memfd_is_named_with_its_debug_file(engine, pcctl, image):
    program = image.add_restless("app/a", "hot_a")
    split(program, image.root / build_id_path(program), link=False)
    image.start(engine, "restless", "memfd", "/app/a", *FOREVER)
    profile = record(pcctl, "hot_a")
    assert profile.share(WORKING.format("hot_a")) >= 0.9
    assert profile.json["functions"][0]["module"] == "/memfd:copy"


def test_a_library_that_was_deleted_after_loading_is_named(engine, pcctl, image, programs):
    shutil.copy(programs / "a.so", image.root)
    image.start(engine, "restless", "deleted-library", "/a.so")
    profile = record(pcctl, "plugin_a")
    assert profile.share("_start;.*;in_deleted_library;plugin_run;plugin_a$") >= 0.95


def test_a_file_copied_up_by_overlayfs_is_named_in_both_its_processes(engine, pcctl, image):
    image.add_restless("app/a", "hot_a")
    container = image.start(engine, "/app/a", *FOREVER)
    os.utime(f"/proc/{container.pid}/root/app/a")
    engine.docker("exec", "-d", "api", "/app/a", *FOREVER)
    profile = record(pcctl, "hot_a", 300)
    assert sum(process["total"] > 20 for process in profile.json["processes"]) == 2
    assert profile.share(WORKING.format("hot_a")) >= 0.9


def test_a_nested_namespace_has_its_own_files_at_the_same_path(engine, pcctl, image):
    for folder, hot in (("mnt", "hot_outside"), ("other", "hot_inside")):
        split(image.add_restless(f"{folder}/srv", hot))
    rights = ["--cap-add", "SYS_ADMIN", "--security-opt", "apparmor=unconfined"]
    image.start(engine, "/mnt/srv", *FOREVER, flags=rights)
    recording = pcctl.start("-c", "api")
    engine.docker("exec", "-d", "api", "restless", "nested", "/other", "/mnt/srv", *FOREVER)
    recording.await_function("hot_inside", 200)
    profile = recording.interrupt()
    assert profile.having("hot") == {"hot_outside", "hot_inside"}
    assert share_within(profile, "srv", WORKING.format("hot_(in|out)side")) >= 0.9
    assert [p["container_pid"] for p in profile.json["processes"] if p["name"] == "srv"] == [1, 1]


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_program_in_a_chroot_is_named_by_the_debug_file_there(engine, pcctl, image, when):
    split(image.add_restless("jail/srv", "hot_jailed", "-static"))
    split(image.add_restless("srv", "hot_free", "-static"))
    jailed = ["restless", "jailed", "/jail", "/srv", *FOREVER]
    command = jailed if when == "before" else ["restless", "all", "/none"]
    image.start(engine, *command, flags=["--cap-add", "SYS_CHROOT"])
    recording = pcctl.start("-c", "api")
    if when == "during":
        engine.docker("exec", "-d", "api", *jailed)
    await_processes(recording, ["srv"], 100)
    profile = recording.interrupt()
    assert share_within(profile, "srv", WORKING.format("hot_jailed")) >= 0.9
    assert "debug_data" not in profile.warnings


@pytest.mark.parametrize("replace", ["cp -p /b /srv", "rm /srv; cp /b /srv"])
def test_a_program_replaced_before_pcd_got_to_it_is_not_given_the_new_names(
    engine, daemon, pcctl, image, replace
):
    """The second way usually gives the new file the inode of the old."""
    for name in "ab":
        image.add_restless(name, f"hot_{name}")
    run(ROOT / "deploy/image-root", image.root, "sh", "cp", "rm")
    image.start(engine, "restless", "all", "/none")
    recording = pcctl.start("-c", "api", "-F", "99")
    (worker,) = processes.named(daemon.pid, "pcd-worker")
    os.kill(worker, signal.SIGSTOP)
    engine.docker("exec", "api", "sh", "-c", f"cp /a /srv; /srv work 300; {replace}")
    os.kill(worker, signal.SIGCONT)
    profile = recording.interrupt()
    assert profile.count("^srv;") >= 10
    assert "hot_b" not in profile.names
    assert "/srv" in profile.screen


def test_a_program_overwritten_at_the_same_size_and_time_does_not_keep_its_old_names(
    engine, pcctl, image
):
    """Reproducible builds give every file one time, and padding gives many one size."""
    a, b = (image.add_restless(name, f"hot_{name}") for name in "ab")
    assert a.stat().st_size == b.stat().st_size
    for program in (a, b):
        os.utime(program, (1, 1))
    run(ROOT / "deploy/image-root", image.root, "sh", "cp", "sleep")
    script = "cp -p /a /srv; /srv work 300; sleep 0.6; cp -p /b /srv; /srv work 600"
    profile = record_from_its_start(image, engine, pcctl, "sh", "-c", script)
    assert profile.count("hot_b") > profile.count("hot_a")


@pytest.mark.parametrize("first", ["old", "new"])
def test_a_library_of_the_image_is_not_named_by_what_was_copied_over_it(
    engine, pcctl, image, first
):
    """On overlayfs the copy keeps the inode, and a process keeps the pages that it had."""
    for file, hot in (("lib.so", "plugin_a"), ("b.so", "plugin_b")):
        build(image.root / file, "-shared", "-fPIC", f"-DHOT={hot}", source="../plugin.c")
    for name in ("old", "new"):
        image.add_restless(name, "unused")
    run(ROOT / "deploy/image-root", image.root, "sh")
    os.mkfifo(cue := image.root.parent / "cue")
    old, new = "exec /old library /lib.so", "read go </cue; exec /new library /lib.so"
    script = f"({new}) & {old}" if first == "old" else f"({old}) & {new}"
    container = image.start(engine, "sh", "-c", script, flags=["-v", f"{cue}:/cue"])

    def await_library(name):
        def has_it():
            pids = [container.pid, *processes.descendants(container.pid)]
            maps = (Path(f"/proc/{pid}/maps").read_text() for pid in pids)
            return any(f"/{name}\n" in text and text.count("/lib.so") > 3 for text in maps)

        wait_for(has_it, f"{name} to load it")

    await_library("old")
    shutil.copyfile(image.root / "b.so", f"/proc/{container.pid}/root/lib.so")
    cue.write_text("go\n")
    await_library("new")
    recording = pcctl.start("-c", "api")
    await_processes(recording, ["old", "new"], 100)
    profile = recording.interrupt()
    assert profile.count("^old;.*plugin_") == 0
    assert share_within(profile, "new", ";plugin_run;plugin_b;spin$") >= 0.9
    assert "it was overwritten after it was loaded" in profile.screen


def test_the_files_of_a_container_do_not_cost_a_fork_each(engine, daemon, pcctl, image, programs):
    """Each fork takes some thirty page faults."""
    libraries = [shutil.copy(programs / "a.so", image.root / f"lib{n}.so") for n in range(300)]
    image.add_restless("a", "hot_a")
    preload = ":".join(f"/{Path(library).name}" for library in libraries)
    image.start(engine, "/a", *FOREVER, flags=["-e", f"LD_PRELOAD={preload}"])
    recording = pcctl.start("-c", "api")
    recording.await_function("hot_a", 300)
    wait_for(lambda: not processes.named(daemon.pid, "pcd-errand"), "the lookups to end")
    (broker,) = processes.named(daemon.pid, "pcd-broker")
    faults_of_children = int(Path(f"/proc/{broker}/stat").read_text().split()[10])
    recording.interrupt()
    print(faults_of_children, "faults")
    assert faults_of_children < 20 * len(libraries)


def assert_each_has_its_own_name(profile):
    for name, other in ("ab", "ba"):
        assert profile.count(f"^{name};{WORKING.format(f'hot_{name}')}") >= 50
        assert profile.count(f"^{name};.*hot_{other}") == 0


def test_a_pid_that_is_used_again_does_not_keep_its_old_names(new_client, image):
    a, b = (image.add_restless(name, f"hot_{name}") for name in "ab")
    pcctl = new_client({}, prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    command = [image.root / "usr/bin/restless", "one-pid", "40", "5", a, b]
    pcctl.succeed("profile", "-o", "a.pcprof", "--", *command)
    profile = Profile(pcctl, "a.pcprof")
    lives = [p for p in profile.json["processes"] if p["name"] in ("a", "b")]
    assert len(lives) > 60
    assert {process["container_pid"] for process in lives} - {None} == {5000}
    assert_each_has_its_own_name(profile)


def files_of(program):
    """Return the base names of all that a program maps."""
    libraries = re.findall(r"(/\S+) \(0x", run("ldd", program))
    return {Path(path).name for path in libraries} | {Path(program).name, "[vdso]"}


def share_right(schema, profile, programs):
    """Return the share of user stacks that are complete, and lie wholly in the files of the program
    that their process was running."""
    expected = {Path(program).name: files_of(program) for program in programs}
    tables = stored_tables(schema, profile.path)
    text = ["", *tables.strings]
    tally = Counter()
    for innermost, thread, walk in zip(tables.stack, tables.thread, tables.walk, strict=True):
        name = text[tables.processes[tables.threads[thread - 1].process - 1].name]
        files, stack = set(), innermost
        while stack:
            location = tables.locations[tables.stack_location[stack - 1] - 1]
            files.add(Path(text[tables.modules[location.module - 1].path]).name)
            stack = tables.stack_parent[stack - 1]
        if walk not in (schema.WALK_COMPLETE, schema.WALK_COMPLETE_BY_FRAME_POINTERS):
            tally[schema.Walk.Name(walk)] += 1
        elif files - {"[kernel]"} <= expected.get(name, set()):
            tally["right"] += 1
        else:
            tally[f"{name} in {sorted(files)}"] += 1
    print(len(tables.processes), "processes:", dict(tally))
    return tally["right"] / (tally.total() - tally["WALK_NO_USER_STACK"])


def record_from_its_start(image, engine, pcctl, *command, flags=()):
    """Run the command as a container's first process, on cue."""
    shutil.copy("/bin/sh", image.root / "usr/bin")
    os.mkfifo(cue := image.root.parent / "cue")
    held = ["sh", "-c", 'read go </cue; exec "$@"', "-", *command]
    image.start(engine, *held, flags=["-v", f"{cue}:/cue", *flags])
    recording = pcctl.start("-c", "api")
    cue.write_text("go\n")
    profile = recording.finish()
    assert profile.json["containers"][0]["end"]["exit_code"] == 0, engine.docker("logs", "api")
    return profile


@pytest.mark.parametrize(("milliseconds", "rounds"), [(20, 100), (2, 600)])
def test_brief_processes_are_unwound_and_in_the_right_files(
    engine, pcctl, image, schema, milliseconds, rounds
):
    programs = [image.add_restless(name, f"hot_{name}") for name in "ab"]
    command = ["restless", "turns", rounds, milliseconds, "/a", "/b"]
    profile = record_from_its_start(image, engine, pcctl, *command)
    assert_each_has_its_own_name(profile)
    launchers = [image.root / "usr/bin" / name for name in ("restless", "sh")]
    assert share_right(schema, profile, programs + launchers) >= 0.99


MAKEFILE = """
VPATH = /src/base /src/object /src/symbols
CFLAGS = -O2 -fPIC -D_GNU_SOURCE -I/src {flags}
all.so: $(notdir $(patsubst %.c,%.o,$(wildcard $(VPATH:=/*.c))))
\tgcc -shared -nostdlib -fno-use-linker-plugin $^ -o $@
"""


def test_a_parallel_build_is_unwound_and_in_the_right_files(engine, pcctl, image, schema):
    """What is built is a part of pcd. The tools are in the image, and the headers on volumes."""
    inner = [run("gcc", f"-print-prog-name={name}").strip() for name in ("cc1", "collect2")]
    tools = [*map(shutil.which, ("make", "gcc", "as", "ld", "sh")), *inner]
    run(ROOT / "deploy/image-root", image.root, *tools)
    flags = run("pkg-config", "--cflags", "glib-2.0", "capstone").split()
    flags += ["-isystem", run("gcc", "-print-file-name=include").strip()]
    (image.root / "tmp").mkdir()
    (image.root / "tmp/Makefile").write_text(MAKEFILE.format(flags=" ".join(flags)))
    folders = {"/usr/include", *(flag.removeprefix("-I") for flag in flags if "/usr/lib" in flag)}
    volumes = [f"--volume={ROOT}/common:/src:ro", *(f"--volume={f}:{f}:ro" for f in folders)]

    command = ["make", "-j2", "-C", "/tmp", "CC=gcc"]
    profile = record_from_its_start(image, engine, pcctl, *command, flags=volumes)
    assert profile.count("^cc1;") > 1000
    assert share_right(schema, profile, tools) >= 0.99
