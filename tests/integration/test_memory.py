"""The modes `memory` and `alloc`, on a program that leaks a tenth of what it frees."""

import re

import pytest
from rig import wait_for
from rig.modes import table

ONCE = pytest.mark.once
LARGE = 256 << 10
# Or glibc would hand `leak` pages that `churn` touched first.
GIVES_BACK = ["-e", "MALLOC_MMAP_THRESHOLD_=131072"]


def record(engine, pcctl, mode, *command, flags=()):
    container = engine.start("api", *map(str, command), flags=flags)
    container.await_ready()
    recording = pcctl.start("-c", "api", "--mode", mode)
    container.cue()
    return recording


def finish_when_done(engine, recording):
    wait_for(lambda: "done" in engine.docker("logs", "api"), "its last round")
    return recording.interrupt()


def test_growth_is_what_was_touched_less_what_was_given_back(engine, pcctl):
    recording = record(engine, pcctl, "memory", "heap", 2, LARGE, 100, flags=GIVES_BACK)
    profile = finish_when_done(engine, recording)
    assert profile.json["unit"] == "bytes"
    assert profile.count("main;serve;leak") == pytest.approx(200 * LARGE, rel=0.15)
    assert profile.share("churn") < 0.05


@pytest.mark.parametrize("mode", ["memory", pytest.param("alloc", marks=ONCE)])
def test_a_leak_that_ends_in_a_kill_at_the_limit_is_named_first(engine, pcctl, mode):
    limit = ["--memory", "64m", "--memory-swap", "64m", *GIVES_BACK]
    profile = record(engine, pcctl, mode, "heap", 2, LARGE, flags=limit).finish()
    assert engine.docker("inspect", "-f", "{{.State.ExitCode}}", "api") == "137\n"
    first = profile.json["growth" if mode == "memory" else "live"][0]
    assert (first["function"], first["caller"]) == ("leak", "serve")
    assert first["total"] == pytest.approx(60 << 20, rel=0.3)
    assert re.search(r"(grew|at the end)\n.*\n.* leak", profile.screen)
    assert "memory limit" in profile.screen


@pytest.mark.parametrize(
    "program",
    ["heap", pytest.param("heap-musl", marks=ONCE), pytest.param("heap-jemalloc", marks=ONCE)],
)
def test_alloc_weighs_what_was_allocated_and_what_is_still_live(engine, pcctl, program):
    count, size, rounds = 20, 50000, 100
    profile = finish_when_done(engine, record(engine, pcctl, "alloc", program, count, size, rounds))
    leaked = count * size * rounds
    allocated = table(profile.json["allocated"], "function")
    assert allocated["churn"] == pytest.approx(10 * leaked, rel=0.15)
    assert allocated["leak"] == pytest.approx(leaked, rel=0.25)
    assert table(profile.json["live"], "function") == {"leak": allocated["leak"]}
    assert "writes breakpoints" in profile.screen
    live = pcctl.succeed("report", profile.path, "--series", "live", "--format", "folded").stdout
    assert ("serve;leak" in live, "churn" in live) == (True, False)


def test_alloc_on_a_program_with_no_malloc_points_to_memory(engine, pcctl):
    engine.start("api", "parked", "idle").await_ready()
    done = pcctl.run("profile", "-c", "api", "--mode", "alloc")
    assert done.returncode == 1
    assert "no malloc and free that pcd can probe\nhint: --mode memory" in done.stderr
