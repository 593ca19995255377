"""The static program needs nothing around it, and its image holds nothing else."""

import json
import subprocess
import tarfile

from deployment import BRISKLY, SECONDS, assert_is_split
from rig import BUILD, run
from rig.web import Web


def test_the_static_program_is_pcd_under_that_name_alone(static_program):
    def called(name):
        return run(name, "--version", executable=static_program).split()[0]

    assert [called(name) for name in ("pcd", "/usr/bin/pcd")] == ["pcd"] * 2
    assert {called(name) for name in ("pcctl", "pcd-static", "/pcd/x", "xpcd", "")} == {"pcctl"}


def test_the_static_program_has_no_loader_libraries_or_symbols(static_program):
    facts = run("readelf", "--wide", "--headers", "--dynamic", static_program)
    assert "Position-Independent" in facts
    assert not [word for word in ("INTERP", "NEEDED", ".symtab", ".debug_") if word in facts]


def test_meson_installs_the_static_program(static_program, scratch):
    top = scratch()
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", top)
    installed = top / "usr/local/libexec/pcd/pcd-static"
    assert installed.read_bytes() == static_program.read_bytes()


def test_a_lone_copy_of_the_static_program_is_its_own_daemon(
    static_program, scratch, programs, on_host, new_client
):
    lone = scratch() / "profiler"
    run("cp", static_program, lone)
    target = on_host(programs / "split-pie")
    pcctl = new_client({"PATH": "/nowhere"}, program=lone)
    assert_is_split(pcctl.profile("--pid", target.pid, *BRISKLY, duration=SECONDS))


def test_the_static_program_serves_the_browser_interface(static_program, new_client):
    pcctl = new_client({"PCD_HOST": "unix:///nowhere"}, program=static_program)
    (pcctl.folder / "a.folded").write_text("main;parse 3\n")
    server = Web(pcctl, "--no-open", "a.folded")
    assert server.ask("GET", "/api/profiles").status == 403
    assert server.ask("GET", f"/?token={server.token}").status == 200
    assert server.call("GET", "profile", id=1, format="json").json["total"] == 3
    server.interrupt()


def test_the_image_is_under_15_mb_and_holds_only_the_programs(engine, image):
    assert json.loads(engine.docker("inspect", "--type=image", image))[0]["Size"] < 15_000_000
    for program in ("pcd", "pcctl"):
        command = ["--network", "none", "--user", "1234", image, f"/usr/bin/{program}", "--version"]
        assert engine.docker("run", "--name", program, *command).startswith(f"{program} ")

    export = ["docker", "-H", engine.url, "export", "pcd"]
    with (
        subprocess.Popen(export, stdout=subprocess.PIPE) as docker,
        tarfile.open(fileobj=docker.stdout, mode="r|") as archive,
    ):
        files = {member.name for member in archive if member.size}
    assert files == {"usr/bin/pcctl", "usr/share/doc/pcd/LICENSE"}


def test_top_takes_the_screen_in_the_image_which_has_no_terminfo(engine, image):
    engine.start("app", "split-pie")
    rights = [f"--cap-add={name}" for name in ("SYS_ADMIN", "SYS_PTRACE", "SETUID", "SETGID")]
    flags = ["-it", "--pid", "container:app", *rights]
    engine.start("top", "pcctl", "top", "--pid", "1", "-d", SECONDS, flags=flags, image=image)
    status, screen = engine.docker("wait", "top"), engine.docker("logs", "top")
    assert status == "0\n", screen
    assert screen.index("\x1b[?1049h") < screen.index("Enter callers") < screen.index("\x1b[?1049l")
    assert "three_quarters" in screen
