"""A profile of stripped programs is named afterwards, from folders and from debuginfod."""

import os
import re
import shutil
from types import SimpleNamespace

import pytest
from debug_data import CHAIN, Image, build, split
from later import Debuginfod, Report, build_id, reserved_port, settings, url_of
from rig import PCCTL, run
from rig.programs import Client


@pytest.fixture(scope="module")
def stripped(shared_engine, shared_daemon, scratch):
    """Record, once, Debian's /usr/bin/packaged and our /app/ours. What they lost is in `debug`."""
    top = scratch()
    image, debug = Image(top / "root"), top / "debug"
    packaged = build(image.root / "usr/bin/packaged", "-DHOT=hot_packaged")
    image.programs.append("/usr/bin/packaged")
    split(packaged, debug / "any name")
    ours = image.add("ours")
    shutil.copy(ours, debug / "unstripped")
    run("strip", ours)
    (image.root / "etc").mkdir(exist_ok=True)
    (image.root / "etc/os-release").write_text('ID=debian\nVERSION_ID="12"\n')
    profile = image.profile(shared_engine, Client(scratch(), {"PCD_HOST": shared_daemon.url}))
    shared_engine.clear()
    path = profile.path.rename(top / "it's saved.pcprof")
    return SimpleNamespace(path=path, debug=debug, packaged=packaged, ours=ours)


@pytest.fixture
def offline(new_client, scratch):
    return new_client(settings("", scratch()))


def test_a_folder_names_a_saved_profile_and_a_new_file_keeps_the_names(stripped, offline):
    before = Report(offline, stripped.path)
    assert before.is_nameless("ours")
    assert before.is_nameless("packaged")

    outputs = ["-o", "named.pcprof", "-o", "named.pprof", "-o", "named.html"]
    named = Report(offline, stripped.path, "--symbol-dir", stripped.debug, *outputs)
    assert named.is_inlined("ours")
    assert named.is_inlined("packaged")
    assert named.json["total"] == before.json["total"]
    assert not named.warnings("bad_debug_file")
    assert Report(offline, "named.pcprof").folded == named.folded

    files = {f["name"]: f["file"] for f in named.json["functions"] if f["module"] == "/app/ours"}
    assert files["innermost"].endswith("/inlined.h")
    assert f'"{files["innermost"]}"' in (offline.folder / "named.html").read_text()
    raw = run("go", "tool", "pprof", "-raw", offline.folder / "named.pprof")
    places = [rf"{name}\w* \S+/{file}:{line}\b.*" for name, file, line in CHAIN]
    assert re.search(r"\n +".join(places), raw), raw


def test_the_command_in_a_warning_can_be_pasted(stripped, offline, on_host, scratch):
    report = Report(offline, stripped.path)
    (packaged,) = report.warnings("missing_symbols", "/usr/bin/packaged")
    (ours,) = report.warnings("missing_symbols", "/app/ours")
    assert build_id(stripped.packaged) in packaged["message"]
    assert build_id(stripped.ours) in ours["message"]

    server = Debuginfod(on_host, stripped.debug, stripped.packaged)
    environment = {**settings("", scratch()), "PATH": f"{PCCTL.parent}:{os.environ['PATH']}"}
    for warning, blank, filled, name in [
        (packaged, "=https://debuginfod.debian.net ", f"={server.url} ", "hot_packaged"),
        (ours, " DIR", f" {stripped.debug}", "hot_ours"),
    ]:
        command = warning["hint"].split(": ", 1)[1]
        assert blank in command
        screen = run(*server.prefix, "sh", "-c", command.replace(blank, filled), env=environment)
        assert name in screen


def test_a_file_of_another_build_gives_no_names(stripped, offline, scratch):
    folder = scratch()
    build(folder / "ours", "-DHOT=hot_wrong")
    (folder / "packaged.debug").write_bytes((stripped.debug / "any name").read_bytes()[:2000])
    os.mkfifo(folder / "pipe")
    report = Report(offline, stripped.path, "--symbol-dir", folder)
    assert report.folded == Report(offline, stripped.path).folded
    assert report.warnings("bad_debug_file", "for /app/ours: its build ID is that of another build")
    assert report.warnings("bad_debug_file", "packaged.debug was refused for /usr/bin/packaged")


def test_a_server_that_is_down_costs_only_its_own_names(stripped, new_client, scratch):
    folder = scratch()
    shutil.copy(stripped.debug / "unstripped", folder)
    with reserved_port() as port:
        client = new_client(settings(url_of(port), scratch()))
        report = Report(client, stripped.path, "--debuginfod", "--symbol-dir", folder)
    assert report.is_inlined("ours")
    assert report.is_nameless("packaged")
    (warning,) = report.warnings("debuginfod_failed", "Connection refused")
    assert "--symbol-dir" in warning["hint"]


@pytest.mark.parametrize("command", [["report", "a.pcprof"], ["profile", "-c", "api"]])
def test_mistakes_are_told_before_any_work(offline, command):
    cause, _ = offline.fail(*command, "--symbol-dir", "absent", status=2)
    assert cause == "cannot search absent: No such file or directory"
    cause, hint = offline.fail(*command, "--debuginfod", status=2)
    assert "DEBUGINFOD_URLS is not set" in cause
    assert "DEBUGINFOD_URLS=URL" in hint
    assert not list(offline.folder.iterdir())
