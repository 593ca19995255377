"""Naming later, with every kind of debug file, and with files and servers that misbehave."""

import functools
import http.server
import os
import shutil
import signal
import threading
import time
from types import SimpleNamespace

import pytest
import zstandard
from debug_data import Image, build, build_id_path, overwrite_section, split
from later import INLINED, Debuginfod, Report, build_id, reserved_port, settings, url_of
from rig import BUILD, run
from rig.programs import Client

pytestmark = pytest.mark.usefixtures("capture")

WHOLE = ["tree", "plain", "fixed", "zipped", "dwz_a", "dwz_b"]


@pytest.fixture(scope="module")
def stripped(shared_engine, shared_daemon, scratch, back_end):
    """Record, once, programs that have lost their debug data to `debug` in different ways."""
    top = scratch()
    image, debug = Image(top / "root"), top / "debug"
    tree = image.add("tree")
    in_tree = debug / build_id_path(tree)
    in_tree.parent.mkdir(parents=True)
    in_tree.symlink_to(split(tree, top / "elsewhere/tree"))
    split(image.add("plain"), debug / "plain.debug")
    split(image.add("fixed", "-no-pie", "-fuse-ld=lld"), debug / "fixed.debug")
    split(image.add("zipped", "-gz"), debug / "deep/down/1")
    pair = [image.add("dwz_a"), image.add("dwz_b")]
    run("dwz", "-m", debug / "common", "-M", "/usr/lib/debug/.dwz/common.debug", *pair)
    for program in pair:
        split(program, debug / f"{program.name}.debug")
    halves = image.add("halves", "-gsplit-dwarf")  # it keeps its lines, but has no inlined calls
    shutil.copy(halves, debug)
    (dwo,) = (image.root / "app").glob("*.dwo")
    dwo.rename(debug / dwo.name)
    whole = image.add("whole")
    run("objcopy", "--strip-debug", whole, top / "symbols-only")
    profile = image.profile(
        shared_engine,
        Client(scratch(), {"PCD_HOST": shared_daemon.url}, capture=back_end),
    )
    shared_engine.clear()
    return SimpleNamespace(path=profile.path, top=top, debug=debug, app=image.root / "app")


@pytest.fixture
def offline(new_client, scratch):
    return new_client(settings("", scratch()))


@pytest.fixture
def rewritten(stripped, schema, scratch):
    """Return a copy of the profile in which change(batch) has been made to each batch."""

    def rewrite(change):
        saved = stripped.path.read_bytes()
        stream, frames = zstandard.ZstdDecompressor().stream_reader(saved[12:]).read(), b""
        while stream:
            end = 4 + int.from_bytes(stream[:4], "big")
            frame = schema.Frame.FromString(stream[4:end])
            if frame.HasField("batch"):
                change(frame.batch)
            frames += frame.ByteSize().to_bytes(4, "big") + frame.SerializeToString()
            stream = stream[end:]
        path = scratch() / "changed.pcprof"
        path.write_bytes(saved[:12] + zstandard.compress(frames))
        return path

    return rewrite


@pytest.fixture
def file_server(scratch):
    """Serve a folder as a static mirror of debuginfod would, and note what is asked for."""
    server = SimpleNamespace(folder=scratch(), asked=[])

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            server.asked.append(self.path)

    handler = functools.partial(Handler, directory=server.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as listener:
        server.url = url_of(listener.socket)
        threading.Thread(target=listener.serve_forever).start()
        yield server
        listener.shutdown()


def forget_addresses(batch):
    for location in batch.locations:
        location.address = 0


def test_a_folder_may_hold_every_kind_of_debug_file(stripped, offline):
    before = Report(offline, stripped.path)
    assert all(map(before.is_nameless, WHOLE))
    assert before.share("halves", "main;outer;hot_halves") > 0.8
    assert not before.is_inlined("halves")
    report = Report(offline, stripped.path, "--symbol-dir", stripped.debug)
    assert [name for name in [*WHOLE, "halves"] if not report.is_inlined(name)] == []
    assert not report.warnings("bad_debug_file")


def test_a_missing_half_of_split_dwarf_is_named(stripped, offline):
    report = Report(offline, stripped.path, "--symbol-dir", stripped.app)
    assert not report.is_inlined("halves")
    assert report.warnings("no_debug_file", ".dwo was not found")
    report = Report(
        offline, stripped.path, *["--symbol-dir", stripped.app], *["--symbol-dir", stripped.debug]
    )
    assert report.is_inlined("halves")


def test_debuginfod_supplies_debug_files_and_their_dwz_file(stripped, on_host, new_client, scratch):
    names = WHOLE[1:]
    awaited = [stripped.debug / "common", *(stripped.app / name for name in names)]
    server = Debuginfod(on_host, stripped.debug, *awaited)
    client = new_client(settings(server.url, scratch()), prefix=server.prefix)
    assert Report(client, stripped.path).is_nameless("plain")  # it is never asked unbidden
    report = Report(client, stripped.path, "--debuginfod")
    assert [name for name in names if not report.is_inlined(name)] == []
    assert not report.warnings("debuginfod_failed")


def test_a_worse_name_never_replaces_a_better_one(stripped, offline, scratch):
    folder = scratch()
    shutil.copy(stripped.top / "symbols-only", folder)
    run("objcopy", "--strip-debug", stripped.debug / "plain.debug", folder / "plain")
    poor = Report(offline, stripped.path, "--symbol-dir", folder, "-o", "poor.pcprof")
    assert poor.is_inlined("whole")
    assert poor.share("plain", "main;outer;hot_plain") > 0.8
    assert not poor.is_inlined("plain")
    rich = Report(offline, "poor.pcprof", "--symbol-dir", stripped.debug, "-o", "poor.pcprof")
    assert rich.is_inlined("plain")
    assert Report(offline, "poor.pcprof", "--symbol-dir", folder).folded == rich.folded


def test_a_profile_with_only_offsets_is_named_with_the_program(stripped, offline, rewritten):
    old = rewritten(forget_addresses)
    alone = Report(offline, old, "--symbol-dir", stripped.debug)
    assert alone.is_nameless("fixed")
    assert alone.warnings("no_debug_file", "/app/fixed, since the profile has only its offsets")
    both = Report(offline, old, "--symbol-dir", stripped.debug, "--symbol-dir", stripped.app)
    assert all(map(both.is_inlined, WHOLE))


def test_moved_code_under_the_same_build_id_gives_no_names(stripped, offline, scratch):
    folder = scratch()
    same_id = f"-Wl,--build-id=0x{build_id(stripped.app / 'plain')}"
    build(folder / "moved", "-DHOT=hot_plain", "-O0", same_id)
    report = Report(offline, stripped.path, "--symbol-dir", folder)
    assert report.is_nameless("plain")
    assert report.warnings("bad_debug_file", "its code is laid out differently")


def test_damaged_dwarf_costs_only_its_own_lines(stripped, offline, scratch):
    folder = shutil.copytree(stripped.debug, scratch() / "debug")
    overwrite_section(folder / "plain.debug", ".debug_info", lambda old: b"\xfe" * len(old))
    report = Report(offline, stripped.path, "--symbol-dir", folder)
    assert report.share("plain", "main;outer;hot_plain") > 0.8
    assert report.warnings("bad_debug_file", "/app/plain")
    assert report.is_inlined("fixed")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("*(volatile int *)0 = 0", "signal 11"), ("for (;;) {}", "no progress for 30 s")],
    ids=["crash", "hang"],
)
def test_a_reader_that_crashes_or_hangs_costs_only_lines(
    stripped, new_client, scratch, fault, cause
):
    """A library put in front of libdw stands for the file that makes it do so."""
    folder, shim = scratch(), scratch() / "shim.so"
    shutil.copy(stripped.debug / "plain.debug", folder)
    source = f"void dwarf_begin_elf(void) {{ {fault}; }}"
    run("gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", shim, input=source)
    client = new_client({**settings("", scratch()), "LD_PRELOAD": str(shim)})
    report = Report(client, stripped.path, "--symbol-dir", folder)
    assert report.share("plain", "main;outer;hot_plain") > 0.8
    (warning,) = report.warnings("bad_debug_file", "gives no lines for /app/plain")
    assert cause in warning["message"]


def test_a_server_that_gives_the_wrong_file_is_refused(stripped, file_server, new_client, scratch):
    served = file_server.folder / "buildid" / build_id(stripped.app / "plain") / "debuginfo"
    served.parent.mkdir(parents=True)
    shutil.copy(stripped.debug / "fixed.debug", served)
    client = new_client(settings(file_server.url, scratch()))
    report = Report(client, stripped.path, "--debuginfod")
    assert report.is_nameless("plain")
    (warning,) = report.warnings("bad_debug_file", "for /app/plain was refused")

    shutil.copy(stripped.debug / "plain.debug", served)
    run("sh", "-c", warning["hint"].split(": ", 1)[1])
    assert Report(client, stripped.path, "--debuginfod").is_inlined("plain")


def test_a_build_id_that_is_no_number_is_never_asked_for(
    stripped, rewritten, file_server, new_client, scratch
):
    real = build_id(stripped.app / "plain")

    def spoil(batch):
        batch.strings[:] = ["../../outside" if text == real else text for text in batch.strings]

    cache = scratch() / "cache"
    Report(new_client(settings(file_server.url, cache)), rewritten(spoil), "--debuginfod")
    assert f"/buildid/{build_id(stripped.app / 'fixed')}/debuginfo" in file_server.asked
    assert not [path for path in file_server.asked if "outside" in path]
    assert not list(cache.parents[1].glob("outside"))


def test_a_silent_server_is_waited_for_once(stripped, new_client, scratch):
    with reserved_port() as port:
        port.listen()
        client = new_client({**settings(url_of(port), scratch()), "DEBUGINFOD_TIMEOUT": "2"})
        began = time.monotonic()
        report = Report(client, stripped.path, "--debuginfod")
    assert time.monotonic() - began < 2 * len(WHOLE)
    (warning,) = report.warnings("debuginfod_failed")
    assert "DEBUGINFOD_TIMEOUT" in warning["hint"]


def test_profile_names_what_it_has_just_recorded(stripped, engine, pcctl):
    engine.start("api", "/app/plain", image="names:1")
    recording = pcctl.start("-c", "api", "--symbol-dir", stripped.debug)
    recording.await_function("plain")
    profile = recording.interrupt()
    assert "innermost" in profile.screen
    assert profile.share(INLINED.format("plain")) > 0.8


@pytest.mark.usefixtures("stripped")
def test_ctrl_c_during_a_download_keeps_the_recording(engine, daemon, new_client, scratch):
    engine.start("api", "/app/plain", image="names:1")
    with reserved_port() as port:
        port.listen()
        port.settimeout(60)
        client = new_client({**settings(url_of(port), scratch()), "PCD_HOST": daemon.url})
        recording = client.start("-c", "api", "--debuginfod")
        recording.await_function("plain")
        os.killpg(recording.process.pid, signal.SIGINT)
        with port.accept()[0]:
            profile = recording.interrupt()
    assert "some debug files were not read" in profile.screen
    assert f"pcctl report {profile.path} --symbol-dir DIR" in profile.screen
    assert profile.total >= 50


def test_the_installed_pcctl_finds_its_namer(stripped, new_client, scratch):
    stage = scratch()
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    (pcctl,) = stage.rglob("bin/pcctl")
    client = new_client(settings("", scratch()), program=pcctl)
    assert Report(client, stripped.path, "--symbol-dir", stripped.debug).is_inlined("plain")
