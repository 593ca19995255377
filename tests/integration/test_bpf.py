"""What the back end bpf adds, and how copy stands in for it."""

import contextlib
import errno
import shutil
import subprocess

import pytest
from rig import processes, wait_for
from rig.chains import GCC, LIVE_ACTS, Stage, assert_chain
from rig.programs import Profile, Recording, hiding
from rig.seccomp import KILL_PROCESS, REFUSE, filtering

FIRST_MOMENTS = "^acts;_start;.*;flash;in_brief_process"


@pytest.fixture(scope="module")
def stage(scratch):
    return Stage(scratch())


@pytest.mark.parametrize("act", ["deep 1000 64", "untouched", "other_stack", "coroutines 100"])
def test_bpf_is_the_default_and_follows_any_stack_to_its_end(stage, pcctl, act):
    stacks, profile = stage.sample(pcctl, stage.build(*GCC, "frames.c"), *act.split())
    assert profile.json["capture"] == "bpf"
    assert_chain(stacks, LIVE_ACTS[act])
    assert profile.quality["complete_stacks"] >= 0.995


@pytest.mark.parametrize("action", [KILL_PROCESS, REFUSE | errno.EPERM], ids=["kill", "refuse"])
def test_copy_takes_over_and_says_why_unless_bpf_was_demanded(engine, new_client, action):
    engine.start("api", "split")
    pcctl = new_client({"DOCKER_HOST": engine.url}, prefix=hiding("/run"))
    words = ["profile", "-c", "api", "-d", "0.3", "-o", "a.pcprof"]
    done = pcctl.run(*words, "--capture", "bpf", preexec_fn=filtering(action, "bpf"))
    assert done.returncode == 1
    assert "allow the system call bpf" in done.stderr

    done = pcctl.run(*words, preexec_fn=filtering(action, "bpf"))
    assert done.returncode == 0, done.stderr
    profile = Profile(pcctl, "a.pcprof")
    assert profile.json["capture"] == "copy"
    assert "allow the system call bpf" in profile.warnings["no_bpf"]["hint"]
    assert profile.share("^split;_start;.*;main;outer;inner") >= 0.99


def test_a_back_end_or_a_size_that_cannot_be_is_refused(engine, pcctl):
    _, hint = pcctl.fail("profile", "-c", "api", "--capture", "lbr", status=2)
    assert hint == "use auto, bpf or copy"
    words = ["profile", "-c", "api", "--capture", "copy", "--stack-size", "128K"]
    assert "with bpf up to 1M" in pcctl.fail(*words, status=2)[1]


@pytest.mark.parametrize("exists", [False, True], ids=["docker run", "docker start"])
def test_wait_catches_a_function_of_the_first_20_ms(engine, pcctl, exists):
    if exists:
        engine.docker("create", "--network=none", "--name=newborn", "workloads:1", "acts", "flash")
    process = pcctl.spawn("profile", "-c", "newborn", "--wait", "-d", "0.5", "-o", "a.pcprof")
    assert process.stderr.readline() == "Waiting for a container to start\n"
    engine.start("other", "split")
    if exists:
        engine.docker("start", "newborn")
    else:
        engine.start("newborn", "acts", "flash")
    profile = Recording(pcctl, process, "a.pcprof").finish()
    assert profile.count(FIRST_MOMENTS) >= 10
    assert "late_start" not in profile.warnings
    assert "three_quarters" not in profile.names


def test_a_restart_is_caught_in_its_first_20_ms(engine, pcctl):
    engine.start("api", "acts", "flash").await_ready()
    recording = pcctl.start("-c", "api")
    engine.docker("restart", "-t", "0", "api")
    wait_for(lambda: engine.docker("logs", "api").count("ready") == 2, "the second life")
    profile = recording.interrupt()
    assert profile.count(FIRST_MOMENTS) >= 10
    assert "late_start" not in profile.warnings


def test_a_container_that_is_renamed_out_of_the_selection_is_not_sampled(engine, pcctl):
    engine.start("stays", "acts", "idle")
    engine.start("api", "split-a")
    recording = pcctl.start("-c", "api", "-c", "stays")
    engine.docker("stop", "-t", "0", "api")
    engine.docker("rename", "api", "other")
    engine.docker("start", "other")
    engine.docker("exec", "-d", "other", "split-b")
    engine.docker("exec", "-d", "stays", "split-c")
    recording.await_function("hot_c", 200)
    assert "hot_b" not in recording.interrupt().names


@pytest.mark.once
def test_wait_outlasts_a_start_that_fails(engine, pcctl, programs, scratch):
    volume = scratch()
    flags = ["--network=none", "--name=api", "-v", f"{volume}:/app"]
    engine.docker("create", *flags, "workloads:1", "/app/split")
    process = pcctl.spawn("profile", "-c", "api", "--wait", "-d", "0.5", "-o", "a.pcprof")
    assert process.stderr.readline() == "Waiting for a container to start\n"
    with pytest.raises(AssertionError):  # there is no such program
        engine.docker("start", "api")
    shutil.copy(programs / "split", volume)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(1)
    assert process.poll() is None
    engine.docker("start", "api")
    assert Recording(pcctl, process, "a.pcprof").finish().count("three_quarters") > 20


def let_it_run(pid, cpu_seconds):
    until = processes.charged_seconds(pid) + cpu_seconds
    wait_for(lambda: processes.charged_seconds(pid) > until, "the target to work")


def test_while_the_worker_is_stopped_the_rate_drops_and_the_weights_hold(engine, daemon, pcctl):
    container = engine.start("api", "split", flags=["--cpuset-cpus", "0"])
    recording = pcctl.start("-c", "api", "-F", "9999")
    recording.await_function("three_quarters")
    (worker,) = processes.named(daemon.pid, "pcd-worker")
    with processes.stopped(worker):
        let_it_run(container.pid, 1.5)
    profile = recording.interrupt()
    report = profile.json
    assert report["thinned"] > 2000
    assert report["lost"] == 0
    assert "rate_lowered" in profile.warnings
    assert profile.total == pytest.approx(report["samples"] + report["thinned"], rel=0.001)
    assert profile.quality["cpu_coverage"] >= 0.9
    assert profile.share("three_quarters") == pytest.approx(0.75, abs=0.05)


@pytest.mark.once
def test_while_the_worker_awaits_a_file_copy_lowers_its_rate_too(engine, daemon, pcctl):
    container = engine.start("api", "acts", "deep", "200")
    recording = pcctl.start("-c", "api", "--capture", "copy", "--stack-size", "65528")
    recording.await_function("at_the_bottom")
    (broker,) = processes.named(daemon.pid, "pcd-broker")
    with processes.stopped(broker):
        engine.docker("exec", "-d", "api", "split-pie")
        let_it_run(container.pid, 2.5)
    profile = recording.interrupt()
    assert profile.json["thinned"] > 200
    assert "dropped_samples" not in profile.warnings
    assert profile.total == pytest.approx(profile.json["samples"] + profile.json["thinned"], abs=2)
