"""The numbers in a profile are true."""

import os
import shutil
import signal
import time

import pytest
from rig import processes, run, wait_for

CHAIN = "^split;_start;__libc_start_main;__libc_start_call_main;main;outer;inner"


@pytest.mark.once
def test_a_known_split_without_frame_pointers_is_reported_with_whole_stacks(engine, pcctl):
    engine.start("api", "split")
    recording = pcctl.start("--container", "api")
    recording.await_function("inner", 5000)
    profile = recording.interrupt()

    hot = profile.share(f"{CHAIN};three_quarters$")
    cool = profile.share(f"{CHAIN};one_quarter$")
    print(f"{profile.total} samples: {hot:.2%}, {cool:.2%}; coverage {profile.quality}")
    assert profile.total >= 5000
    assert hot == pytest.approx(0.75, abs=0.03)
    assert cool == pytest.approx(0.25, abs=0.03)
    assert hot + cool >= 0.99
    assert profile.quality["complete_stacks"] >= 0.99


@pytest.mark.once
def test_programs_at_one_path_keep_their_own_names_and_neighbours_stay_out(
    engine, pcctl, programs, scratch, on_host
):
    path = scratch() / "srv"
    shutil.copy(programs / "split-c", path)
    on_host(path)
    for letter in "ab":
        root = scratch()
        run("cp", "-a", f"{programs.parents[1]}/.", root)
        inside = root / path.relative_to("/")
        inside.parent.mkdir(parents=True)
        shutil.copy(programs / f"split-{letter}", inside)
        engine.make_image(f"srv:{letter}", root)
        engine.start(letter * 2, path, image=f"srv:{letter}")

    for letter in "ab":
        profile = pcctl.profile("-c", letter * 2)
        assert profile.having("hot_") == {f"hot_{letter}"}
        assert [process["container"] for process in profile.json["processes"]] == [letter * 2]

    both = pcctl.profile("-c", "aa", "-c", "bb")
    assert both.count("^aa;srv;.*;hot_a$") == both.count("hot_a") > 0
    assert both.count("^bb;srv;.*;hot_b$") == both.count("hot_b") > 0
    assert "hot_c" not in both.names

    host = pcctl.profile("--pid", on_host(path).pid)
    assert host.having("hot_") == {"hot_c"}


@pytest.mark.parametrize("command", [["split"], ["acts", "short-threads"]], ids=" ".join)
@pytest.mark.once
def test_samples_times_the_period_match_what_the_cgroup_was_charged(
    start_undisturbed, pcctl, command
):
    """Neighbours that wake on timers would add to the samples, as docs/accuracy.md says."""
    pid = start_undisturbed("busy", *command).pid

    def halt():
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: processes.status(pid)["State"].startswith("T"), "it to stop")
        return processes.charged_seconds(pid)

    before, stolen = halt(), processes.stolen_seconds()
    recording = pcctl.start("-c", "busy", "-e", "cpu-clock")
    os.kill(pid, signal.SIGCONT)
    wait_for(lambda: processes.charged_seconds(pid) > before + 2, "2 s of CPU time")
    charged, stolen = halt() - before, processes.stolen_seconds() - stolen
    profile = recording.interrupt()

    sampled = profile.json["samples"] * profile.json["series"][0]["period"] / 1e9
    print(f"sampled {sampled:.3f} s, charged {charged:.3f} s, stolen {stolen:.2f} s")
    assert 0.95 * charged <= sampled <= 1.05 * charged + stolen
    assert profile.json["targets"][0]["cpu_time_s"] == pytest.approx(charged, rel=0.01)
    assert profile.quality["cpu_coverage"] == pytest.approx(min(sampled / charged, 1), abs=0.01)
    assert profile.quality["complete_stacks"] >= 0.99
    assert "low_cpu_coverage" not in profile.warnings


@pytest.mark.once
def test_time_that_events_on_threads_miss_is_reported_with_its_cause(engine, pcctl):
    pid = engine.start("busy", "acts", "short-threads").pid
    profile = pcctl.profile("--pid", pid, "-e", "cpu-clock")
    assert profile.quality["cpu_coverage"] < 0.5
    assert "threads that live less than its period" in profile.screen
    assert "whole container" in profile.warnings["low_cpu_coverage"]["hint"]


@pytest.mark.once
def test_time_in_the_kernel_that_the_event_leaves_out_is_reported_with_its_cause(engine, pcctl):
    engine.start("busy", "acts", "zeros")
    profile = pcctl.profile("-c", "busy", "-e", "cpu-clock:u")
    assert profile.quality["cpu_coverage"] < 0.5
    assert "kernel was not sampled" in profile.warnings["low_cpu_coverage"]["message"]


def test_samples_that_a_stalled_worker_loses_are_counted(engine, daemon, pcctl):
    engine.start("busy", "split")
    recording = pcctl.start("-c", "busy", "-e", "cpu-clock", "--capture", "copy")
    (worker,) = processes.named(daemon.pid, "pcd-worker")
    os.kill(worker, signal.SIGSTOP)
    time.sleep(2)
    os.kill(worker, signal.SIGCONT)
    time.sleep(1)
    profile = recording.interrupt()

    due = profile.json["targets"][0]["cpu_time_s"] * 999
    assert profile.json["lost"] > 0.1 * due
    assert profile.json["samples"] + profile.json["lost"] >= 0.95 * due
    assert "samples were lost" in profile.warnings["low_cpu_coverage"]["message"]
    assert "lost_samples" in profile.warnings


@pytest.mark.once
def test_quota_and_throttling_are_reported(engine, pcctl):
    engine.start("api", "split", flags=["--cpus", "0.2"])
    profile = pcctl.profile("-c", "api", duration=3)
    cpu = profile.json["containers"][0]["cpu"]
    assert cpu["quota"] == 0.2
    assert cpu["used"] == pytest.approx(0.2, abs=0.03)
    assert cpu["throttled"] > 0.8
    assert "Limited by its CPU quota: used 0." in profile.screen
    assert "of 0.20 CPUs, throttled in " in profile.screen


def test_an_idle_container_gives_an_empty_profile_and_says_why(engine, pcctl):
    pid = engine.start("asleep", "acts", "idle").pid
    wait_for(lambda: processes.status(pid)["Name"] == "acts", "it to start")
    outputs = ["-o", "a.html", "-o", "a.pprof", "-o", "a.md", "-o", "a.txt"]
    profile = pcctl.profile("-c", "asleep", *outputs)
    assert (profile.json["samples"], profile.json["functions"], profile.folded) == (0, [], "")
    assert list(profile.warnings) == ["idle"]
    assert "the target was idle" in profile.screen
    assert "under load" in profile.screen
