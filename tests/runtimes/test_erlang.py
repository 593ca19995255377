"""A runtime that pcd knows only through the files that it writes."""

from pathlib import Path

from rig.runtimes import Runtime

HOME = Path("/usr/lib/erlang")
LOOP = 'io:format("ready~n"), (fun F(L) -> lists:sum(L), F(L) end)(lists:seq(1, 99999)).'


def start(apps, *flags):
    (programs,) = HOME.glob("erts-*/bin")
    erlang = Runtime("erlang", "jit", str(programs / "beam.smp"), folders=(str(HOME),))
    words = [*flags, "--", "-root", HOME, "-bindir", programs, "--", "-home", "/tmp", "--"]
    apps.start(erlang, *words, "-noshell", "-eval", LOOP, flags=["-e", f"BINDIR={programs}"])


def test_erlang_says_how_to_get_its_functions(apps, pcctl):
    start(apps)
    profile = pcctl.profile("-c", "app")
    assert "+JPperf true" in profile.warnings["code_in_no_file"]["hint"]


def test_erlang_s_functions_are_named_once_it_describes_them(apps, pcctl):
    start(apps, "-JPperf", "true")
    profile = pcctl.profile("-c", "app", duration=2)
    assert profile.share(r"lists:sum/2") > 0.5
    assert "runtime_frames" not in profile.warnings
