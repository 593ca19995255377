"""Processes and containers that come and go during a recording."""

import os
import shutil
import signal
import subprocess

import pytest
from rig import processes, wait_for
from rig.programs import Recording


@pytest.mark.usefixtures("capture")
def test_a_process_from_docker_exec_appears_with_names(engine, pcctl):
    engine.start("api", "acts", "idle")
    recording = pcctl.start("-c", "api")
    engine.docker("exec", "-d", "api", "split")
    recording.await_function("three_quarters", 300)
    profile = recording.interrupt()
    whole = profile.count("^split;_start;.*;main;outer;inner;(three_quarters|one_quarter)$")
    assert whole >= 0.99 * profile.count("^split;")
    (process,) = (process for process in profile.json["processes"] if process["name"] == "split")
    assert process["container_pid"] not in (None, 1, process["pid"])


@pytest.mark.usefixtures("capture")
def test_a_container_that_is_removed_meanwhile_still_gives_a_named_profile(engine, pcctl):
    container = engine.start("job", "split-pie", flags=["--rm"])
    recording = pcctl.start("-c", "job", duration=600)
    recording.await_function("three_quarters", 300)
    os.kill(container.pid, signal.SIGALRM)
    profile = recording.finish()

    wait_for(lambda: not engine.docker("ps", "-aq"), "the container to be removed")
    assert profile.share(";main;outer;inner;(three_quarters|one_quarter)") >= 0.99
    assert profile.quality["cpu_coverage"] >= 0.95
    assert profile.json["containers"][0]["end"] == {
        "reason": "exited",
        "exit_code": 7,
        "oom_killed": False,
    }
    assert "Exited with code 7" in profile.screen


@pytest.mark.parametrize("by_parent", [False, True], ids=["containers", "their parent cgroup"])
def test_docker_rm_is_not_held_up_and_pcd_lets_go_in_two_seconds(engine, daemon, pcctl, by_parent):
    doomed = engine.start("doomed", "split-a")
    engine.start("stays", "acts", "idle")
    namespace = os.readlink(f"/proc/{doomed.pid}/ns/mnt")
    parent = os.path.dirname(processes.cgroup_v2_path(doomed.pid))
    recording = pcctl.start(
        *(["--cgroup", parent] if by_parent else ["-c", "doomed", "-c", "stays"])
    )
    recording.await_function("hot_a")

    def held():
        files = (processes.open_files(pid) for pid in processes.descendants(daemon.pid))
        return {file for some in files for file in some if file == namespace or "split-a" in file}

    wait_for(lambda: not processes.named(daemon.pid, "pcd-errand"), "the lookups to end")
    assert len(held()) == 2
    # With pcd frozen while it holds both, the removal can owe nothing to pcd letting go.
    crew = processes.descendants(daemon.pid)
    for pid in crew:
        os.kill(pid, signal.SIGSTOP)
    try:
        engine.docker("rm", "-f", "doomed")
    finally:
        for pid in crew:
            os.kill(pid, signal.SIGCONT)
    assert doomed.id[:12] not in engine.docker("ps", "-aq")
    wait_for(lambda: not held(), "pcd to let go", seconds=2)

    ends = {c["name"]: c["end"] for c in recording.interrupt().json["containers"]}
    assert by_parent or (ends["doomed"]["exit_code"], ends["stays"]["reason"]) == (137, "running")


def test_a_kill_for_memory_is_reported(engine, pcctl):
    limits = ["--memory", "32m", "--memory-swap", "32m"]
    container = engine.start("leaky", "acts", "fault", "100000", flags=limits)
    container.await_ready()
    recording = pcctl.start("-c", "leaky")
    container.cue()
    profile = recording.finish()
    assert profile.json["containers"][0]["end"]["oom_killed"]
    assert "Ran out of memory, and exited with code 137" in profile.screen


@pytest.mark.parametrize("flag", ["--container", "--pid"])
@pytest.mark.once
@pytest.mark.usefixtures("capture")
def test_a_child_has_its_parents_names_until_exec_and_its_own_after(engine, pcctl, flag):
    container = engine.start("api", "acts", "fork-exec", "/usr/bin/split-a")
    container.await_ready()
    recording = pcctl.start(flag, "api" if flag == "--container" else container.pid)
    container.cue()
    recording.await_function("hot_a", 300)
    profile = recording.interrupt()
    assert profile.count("^acts;_start;.*;main;fork_then_exec;before_exec") >= 450
    assert profile.count("^split-a;_start;.*;hot_a") == profile.count("hot_a")
    assert profile.count("^split-a;.*before_exec") == 0


@pytest.mark.usefixtures("capture")
def test_libraries_loaded_in_turn_at_one_address_get_half_each(engine, pcctl):
    container = engine.start("api", "acts", "dlopen", "/usr/bin/a.so", "/usr/bin/b.so")
    container.await_ready()
    recording = pcctl.start("-c", "api")
    container.cue()
    profile = recording.finish()
    for name in ("plugin_a", "plugin_b"):
        share = profile.share(f"^acts;_start;.*;load_in_turn;plugin_run;{name}$")
        assert share == pytest.approx(0.5, abs=0.1)


@pytest.mark.usefixtures("capture")
def test_processes_that_live_20_ms_are_unwound_and_named(engine, pcctl):
    engine.start("api", "acts", "repeat", "/usr/bin/acts", "brief")
    recording = pcctl.start("-c", "api")
    recording.await_function("in_brief_process", 1200)
    profile = recording.interrupt()
    assert len(profile.json["processes"]) > 20
    assert profile.share("^acts;_start;.*;main;in_brief_process") >= 0.85
    assert profile.quality["complete_stacks"] >= 0.97


@pytest.mark.usefixtures("capture")
def test_a_process_that_was_gone_before_its_files_were_opened_is_named(engine, daemon, pcctl):
    engine.start("api", "acts", "idle")
    # A small copy, so that the ring holds every sample while the worker is stopped.
    recording = pcctl.start("-c", "api", "-F", "99", "--stack-size", "1024")
    (worker,) = processes.named(daemon.pid, "pcd-worker")
    os.kill(worker, signal.SIGSTOP)
    with pytest.raises(AssertionError):  # its exit code is 7
        engine.docker("exec", "api", "split-b", "1")
    os.kill(worker, signal.SIGCONT)
    profile = recording.interrupt()
    assert profile.count("^split-b;_start;.*;main;outer;inner;hot_b") >= 10


@pytest.mark.once
@pytest.mark.usefixtures("capture")
def test_one_thread_follows_the_libraries_that_its_siblings_load(engine, pcctl):
    libraries = ["/usr/bin/a.so", "/usr/bin/b.so"]
    container = engine.start("api", "acts", "dlopen-for-sibling", *libraries)
    container.await_ready()
    recording = pcctl.start("--tid", processes.threads(container.pid)["second"])
    container.cue()
    profile = recording.finish()
    for name in ("plugin_a", "plugin_b"):
        assert profile.share(f"run_plugins;plugin_run;{name}$") == pytest.approx(0.5, abs=0.1)


@pytest.mark.usefixtures("capture")
def test_a_process_whose_main_thread_has_exited_is_named_from_its_first_sample(engine, pcctl):
    # Not as the first process, since the engine would take that for the container's end.
    engine.start("api", "acts", "idle")
    engine.docker("exec", "-d", "api", "acts", "leaderless")
    wait_for(lambda: "defunct" in engine.docker("top", "api"), "the main thread to exit")
    assert pcctl.profile("-c", "api").share("in_second_thread$") >= 0.99


@pytest.mark.parametrize("how", ["exec ", ""], ids=["itself", "a child"])
def test_a_process_is_sampled_again_after_a_setuid_exec(on_host, programs, pcctl, how):
    program = shutil.copy(programs / "split-a", pcctl.folder)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    shell = on_host("sh", "-c", f"read cue; {how}{program}; exit", stdin=subprocess.PIPE, bufsize=0)
    recording = pcctl.start("--pid", shell.pid)
    shell.stdin.write(b"\n")
    recording.await_function("hot_a", 200)
    profile = recording.interrupt()
    assert "setuid_exec" in profile.warnings
    assert profile.json["targets"][0]["end"]["reason"] == "running"


def test_a_container_that_outlives_a_kill_for_memory_gets_a_warning(engine, pcctl):
    limits = ["--memory", "32m", "--memory-swap", "32m"]
    container = engine.start(
        "api", "acts", "fork-exec", "/usr/bin/acts", "fault", "100000", flags=limits
    )
    container.await_ready()
    recording = pcctl.start("-c", "api")
    container.cue()
    wait_for(lambda: engine.docker("logs", "api").count("ready") == 2, "the child")
    os.kill(processes.named(container.pid, "acts")[0], signal.SIGUSR1)
    wait_for(lambda: "out_of_memory" in recording.so_far().warnings, "the warning")
    assert recording.interrupt().json["containers"][0]["end"]["reason"] == "running"


@pytest.mark.parametrize("by_policy", [False, True], ids=["docker restart", "restart policy"])
def test_a_restart_is_followed(engine, pcctl, by_policy):
    container = engine.start("api", "split", flags=["--restart", "on-failure"])
    recording = pcctl.start("-c", "api")
    recording.await_function("three_quarters")
    if by_policy:
        os.kill(container.pid, signal.SIGALRM)
    else:
        engine.docker("restart", "-t", "0", "api")

    def has_two_lives():
        processes_seen = recording.so_far().json["processes"]
        return sum(p["name"] == "split" and p["total"] > 50 for p in processes_seen) == 2

    wait_for(has_two_lives, "the second life")
    profile = recording.interrupt()
    assert profile.count("^split;_start;.*;inner") > 0.98 * profile.count("^split;")
    (facts,) = profile.json["containers"]
    assert (facts["restarts"], facts["end"]["reason"]) == (1, "running")
    assert f"Restarted 1 time; it last exited with code {7 if by_policy else 137}" in profile.screen


@pytest.mark.once
def test_wait_with_copy_catches_a_function_of_the_first_half_second(engine, pcctl):
    flags = ["--wait", "--capture", "copy", "-d", "1", "-o", "a.pcprof"]
    process = pcctl.spawn("profile", "-c", "newborn", *flags)
    assert process.stderr.readline() == "Waiting for a container to start\n"
    engine.start("other", "acts", "idle")
    assert not list(pcctl.folder.iterdir())
    engine.start("newborn", "acts", "start-up")
    profile = Recording(pcctl, process, "a.pcprof").finish()
    print(profile.count("in_start_up"), profile.warnings["late_start"]["message"])
    assert profile.count("^acts;_start;.*;start_up;in_start_up") > 20
    assert profile.json["duration_s"] == pytest.approx(1, abs=0.3)
    assert [container["name"] for container in profile.json["containers"]] == ["newborn"]
