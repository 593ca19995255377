"""A target's files are cut while they are read, or are no files at all."""

import os
import shutil
import stat

import health
import pytest
from debug_data import Image, split
from rig import run
from rig.workloads import SOURCES


def loaded_bytes(path):
    rows = [line.split() for line in run("readelf", "-lW", path).splitlines()]
    return max(int(row[1], 16) + int(row[4], 16) for row in rows if row[:1] == ["LOAD"])


@pytest.mark.parametrize("victim", ["library", "debug file"])
def test_a_file_that_is_cut_at_any_read_costs_only_its_own_names(
    engine, interposed, scratch, programs, victim
):
    volume, whole = scratch(), scratch()
    run("gcc", "-O2", "-g", "-shared", "-fPIC", "-o", whole / "a.so", SOURCES / "plugin.c")
    # The target goes on only while its code is there.
    path, size = volume / "a.so", -(-loaded_bytes(whole / "a.so") // 4096) * 4096
    if victim == "debug file":
        path, size = volume / split(whole / "a.so").name, 200
    shutil.copytree(whole, volume, dirs_exist_ok=True)
    command = ["acts", "many-libraries", "/libs/a.so"]
    container = engine.start("api", *command, flags=["-v", f"{volume}:/libs"])
    reads = []

    def cut(call):
        if call.file(0) == f"/libs/{path.name}":
            reads.append(call)
            if len(reads) == nth:
                os.truncate(path, size)

    _, _, pcctl = interposed({"pread64": cut})
    nth = nameless = 0
    while len(reads) >= nth:
        nth += 1
        reads.clear()
        with path.open("r+b") as file:
            file.write((whole / path.name).read_bytes())
        profile = pcctl.profile("-c", "api", "-e", "cpu-clock:u", duration=0.15)
        assert profile.total > 50
        assert profile.having("plugin") <= {"plugin_run", "plugin_hot"}
        if "plugin_hot" not in profile.names:
            nameless += 1
            assert any("a.so" in warning["message"] for warning in profile.json["warnings"]), nth
    assert 0 < nameless < nth
    assert profile.share("many_libraries;plugin_run;plugin_hot") > 0.95
    health.assert_undisturbed(container)


IMPOSTORS = {
    "fifo": os.mkfifo,
    "device": lambda path: os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(1, 5)),
    "link to a device": lambda path: path.symlink_to("/dev/zero"),
    "link to itself": lambda path: path.symlink_to(path.name),
    "link to another library": lambda path: path.symlink_to("/usr/bin/b.so"),
    "folder": os.mkdir,
}


@pytest.mark.parametrize("kind", IMPOSTORS)
@pytest.mark.parametrize("rights", ["root", "no map_files"])
def test_what_has_taken_a_librarys_place_is_never_read(
    engine, own_daemon, scratch, programs, rights, kind
):
    volume = scratch()
    shutil.copy(programs / "a.so", volume)
    command = ["acts", "many-mappings", "0", "/libs/a.so"]
    engine.start("api", *command, flags=["-v", f"{volume}:/libs"]).await_ready()
    (volume / "a.so").unlink()
    for name in ("a.so", "a.so (deleted)"):
        IMPOSTORS[kind](volume / name)
    lesser = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]
    _, pcctl = own_daemon(prefix=[] if rights == "root" else lesser)
    profile = pcctl.profile("-c", "api", "-e", "cpu-clock:u", duration=0.3)
    assert profile.total > 100
    if rights == "root":  # who reaches the deleted file itself
        assert profile.share("plugin_run;plugin_a") > 0.95
    else:
        assert not profile.having("plugin")
        assert any("a.so" in warning["message"] for warning in profile.json["warnings"])


def test_what_stands_in_for_a_debug_file_or_os_release_costs_nothing_else(engine, pcctl, scratch):
    image = Image(scratch() / "root")
    for number, make in enumerate(IMPOSTORS.values()):
        (debug := split(image.add(f"p{number}"))).unlink()
        make(debug)
    for folder in ("etc", "usr/lib"):
        (image.root / folder).mkdir(exist_ok=True)
    os.mkfifo(image.root / "etc/os-release")
    IMPOSTORS["device"](image.root / "usr/lib/os-release")
    split(image.add("good"))
    profile = image.profile(engine, pcctl)
    assert profile.having("hot") == {"hot_good"}
    assert profile.quality["complete_stacks"] > 0.98
