"""The mode `latency`, and the probes that it shares with `alloc`."""

import os
import re
import signal
from pathlib import Path

import pytest
from rig import processes, run, wait_for

ONCE = pytest.mark.once


def timing(function):
    return ["-c", "api", "--mode", "latency", "--function", function]


def is_running(engine):
    return engine.docker("inspect", "-f", "{{.State.Running}}", "api") == "true\n"


def is_written_to(pid):
    """Whether any code of a process differs from its file."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, offset, path in re.findall(r"(\w+)-(\w+) r-xp (\w+) .* (/.*)", maps):
            code = Path(f"/proc/{pid}/root{path}").read_bytes()[int(offset, 16) :]
            code = code[: int(end, 16) - int(start, 16)]
            if os.pread(memory.fileno(), len(code), int(start, 16)) != code:
                return True
    return False


def test_the_one_slow_call_in_a_hundred_is_explained_on_cpu_and_off(start_undisturbed, pcctl):
    start_undisturbed("api", "calls").await_ready()
    profile = pcctl.profile(*timing("shop::handle"), duration=3)
    calls = profile.json["calls"]
    assert calls["median"] == pytest.approx(550, abs=100)
    assert calls["slow"] / calls["count"] == pytest.approx(0.01, abs=0.005)
    assert calls["longest"] > 30000
    assert sum(row["calls"] for row in profile.json["histogram"]) == calls["count"]
    first, second, *_ = profile.json["slow_calls"]
    assert (first["function"], first["state"]) == ("shop::flush_log()", "sleep")
    assert (first["slow"], first["typical"]) == (pytest.approx(20000, rel=0.2), 0)
    assert (second["function"], second["state"]) == ("shop::rebuild_cache()", "running")
    assert second["slow"] == pytest.approx(10000, rel=0.25)
    assert "writes breakpoints" in profile.screen
    assert "How long the calls took" in profile.screen


def test_a_function_that_throws_goes_on_throwing(engine, pcctl):
    engine.start("api", "calls", "throw").await_ready()
    profile = pcctl.profile(*timing("handle"))
    assert is_running(engine)
    assert profile.json["calls"]["median"] == pytest.approx(550, abs=100)
    assert "abandoned_calls" in profile.warnings


def test_a_go_function_whose_stack_moves_is_timed(engine, pcctl):
    engine.start("api", "parked", "calls").await_ready()
    calls = pcctl.profile(*timing("main.handle"), duration=2).json["calls"]
    assert is_running(engine)
    assert calls["count"] > 300
    assert calls["median"] < 1000 < 20000 < calls["longest"]


@pytest.mark.parametrize(
    ("function", "cause", "candidates"),
    [
        ("handel", 'has no function "handel"', ["shop::handle"]),
        ("shop::parse", "is inlined", ["shop::handle"]),
        ("total", "several functions", ["shop::total(long)", "shop::total(double)"]),
        ("libnone:total", 'no module "libnone"', []),
    ],
)
def test_a_function_that_cannot_be_timed_gets_candidates(
    engine, pcctl, function, cause, candidates
):
    engine.start("api", "calls").await_ready()
    done = pcctl.run("profile", *timing(function))
    assert done.returncode == 1
    said, hint = re.search(r"pcctl: (.+)\nhint: (.+)\n\Z", done.stderr).groups()
    assert cause in said
    assert all(candidate in hint for candidate in candidates)
    assert not list(pcctl.folder.iterdir())


@ONCE
def test_probes_that_are_hit_too_often_are_taken_off(engine, pcctl):
    container = engine.start("api", "calls", "flood")
    container.await_ready()
    profile = pcctl.start(*timing("calls:shop::total(long)")).finish()
    assert "probes_detached" in profile.warnings
    assert profile.json["calls"]["count"] > 1000
    assert not is_written_to(container.pid)


@ONCE
@pytest.mark.parametrize("victim", ["pcctl", "pcd-broker", "pcd-worker"])
def test_probes_are_in_the_target_alone_and_end_with_a_kill(engine, daemon, pcctl, victim):
    target, twin = (engine.start(name, "calls") for name in ("api", "twin"))
    target.await_ready()
    recording = pcctl.start(*timing("shop::handle"))
    assert (is_written_to(target.pid), is_written_to(twin.pid)) == (True, False)
    assert not is_written_to(engine.start("late", "calls").pid)
    pids = {name: pid for pid, name in processes.descendants(daemon.pid).items()}
    os.kill(pids.get(victim, recording.process.pid if victim == "pcctl" else None), signal.SIGKILL)
    wait_for(lambda: not is_written_to(target.pid), "the probes to go")
    assert is_running(engine)


@ONCE
def test_a_function_with_no_name_is_timed_by_its_offset(engine, pcctl, programs):
    engine.start("api", "calls").await_ready()
    start = re.search(r"0*(\w+) T shop::handle\(", run("nm", "-C", programs / "calls"))[1]
    assert pcctl.profile(*timing(f"calls+0x{start}")).json["calls"]["count"] > 300
    done = pcctl.run("profile", *timing(f"calls+0x{int(start, 16) + 1:x}"))
    assert done.returncode == 1
    assert is_running(engine)
