"""An interrupted or broken recording keeps what it had, and leaves nothing behind."""

import os
import re
import signal
import time
from pathlib import Path

import pytest
from rig import processes, wait_for
from rig.programs import Daemon, Profile, hiding


@pytest.fixture
def private(engine, new_client):
    """Give a pcctl that finds no daemon, and so starts its own."""
    return new_client({"DOCKER_HOST": engine.url}, prefix=hiding("/run"))


def mounts():
    return Path("/proc/self/mountinfo").read_text()


def assert_all_end(pids):
    """Events, rings and namespaces are descriptors of these processes, and go with them."""
    wait_for(lambda: not any(processes.status(pid) for pid in pids), "pcd to go", seconds=5)


def test_ctrl_c_keeps_the_profile_from_a_private_daemon(engine, private):
    engine.start("api", "split")
    recording = private.start("-c", "api", "-o", "a.folded", duration=600)
    recording.await_function("three_quarters")
    crew = processes.descendants(recording.process.pid)
    assert sorted(crew.values()) == ["pcd", "pcd-broker", "pcd-namer", "pcd-server", "pcd-worker"]
    profile = recording.interrupt()
    assert "cut_short" not in profile.warnings
    assert (private.folder / "a.folded").read_text() == profile.folded
    assert_all_end(crew)


@pytest.mark.parametrize("own", [False, True], ids=["daemon", "private"])
@pytest.mark.once
def test_after_kill_9_of_pcctl_all_but_two_seconds_open(engine, daemon, pcctl, private, own):
    engine.start("api", "split")
    before = mounts()
    recording = (private if own else pcctl).start("-c", "api")
    begun = time.monotonic()
    time.sleep(3.3)
    crew = processes.descendants(recording.process.pid if own else daemon.pid)
    crew = {pid for pid, name in crew.items() if own or name != "pcd-server"}
    assert any("anon_inode:[perf_event]" in processes.open_files(pid) for pid in crew)
    recording.process.kill()
    lasted = time.monotonic() - begun

    assert_all_end(crew)
    profile = recording.so_far()
    print(f"{lasted - profile.json['duration_s']:.2f} s were lost")
    assert profile.json["duration_s"] >= lasted - 2
    assert profile.share("inner;(three_quarters|one_quarter)") >= 0.99
    assert "cut_short" in profile.warnings
    assert mounts() == before


@pytest.mark.parametrize("victim", ["pcd", "pcd-server", "pcd-broker", "pcd-worker"])
@pytest.mark.once
def test_after_kill_9_of_pcd_what_had_arrived_is_saved(engine, own_daemon, victim):
    daemon, pcctl = own_daemon()
    engine.start("api", "split")
    before = mounts()
    recording = pcctl.start("-c", "api", "-o", "a.html")
    begun = time.monotonic()
    time.sleep(2.5)
    crew = {**processes.descendants(daemon.pid), daemon.pid: "pcd"}
    (pid,) = (pid for pid, name in crew.items() if name == victim)
    os.kill(pid, signal.SIGKILL)
    lasted = time.monotonic() - begun

    profile = recording.finish(status=4)
    assert profile.json["duration_s"] >= lasted - 2
    assert profile.share("inner;(three_quarters|one_quarter)") >= 0.99
    assert {"cut_short", "fault"} <= profile.warnings.keys()
    assert re.search(r"\npcctl: pcd.*\nhint: .*\n$", profile.screen)
    assert (pcctl.folder / "a.html").stat().st_size
    assert mounts() == before

    if victim in ("pcd", "pcd-server"):
        assert_all_end(crew)
        Daemon(daemon.path.parent, engine.url).stop()  # over the socket that was left
    else:
        assert_all_end(pid for pid, name in crew.items() if name not in ("pcd", "pcd-server"))
        assert "api" in pcctl.succeed("ps").stdout


def test_a_stop_does_not_hide_that_the_worker_has_just_died(engine, own_daemon):
    daemon, pcctl = own_daemon()
    engine.start("api", "split")
    recording = pcctl.start("-c", "api")
    recording.await_function("three_quarters")
    (broker,) = processes.named(daemon.pid, "pcd-broker")
    (worker,) = processes.named(daemon.pid, "pcd-worker")
    with processes.stopped(broker):  # so that it learns of both at once
        wait_for(lambda: processes.status(broker)["State"][0] == "T", "the broker to stop")
        os.kill(worker, signal.SIGKILL)
        assert_all_end([worker])
        recording.process.send_signal(signal.SIGINT)
        time.sleep(0.5)
    assert "pcd's worker was ended by signal 9" in recording.finish(status=4).screen


def test_a_namer_that_dies_is_replaced(engine, daemon, pcctl):
    engine.start("api", "split-a")
    recording = pcctl.start("-c", "api", "-e", "cpu-clock:u")
    recording.await_function("hot_a", 500)
    os.kill(processes.named(daemon.pid, "pcd-namer")[0], signal.SIGKILL)
    engine.docker("exec", "-d", "api", "split-b")
    recording.await_function("hot_b")
    assert recording.interrupt().having("hot_") == {"hot_a", "hot_b"}


@pytest.mark.once
def test_a_namer_that_hangs_costs_one_file_its_names(engine, daemon, pcctl):
    container = engine.start("api", "acts", "dlopen", "/usr/bin/a.so", "/usr/bin/b.so")
    container.await_ready()
    engine.docker("exec", "-d", "api", "split-a")
    recording = pcctl.start("-c", "api", "-e", "cpu-clock:u")
    recording.await_function("hot_a")
    os.kill(processes.named(daemon.pid, "pcd-namer")[0], signal.SIGSTOP)
    container.cue()
    profile = recording.finish()
    assert "took too long" in profile.screen
    assert "plugin_b" in profile.names


def test_a_file_cut_anywhere_opens_up_to_its_last_whole_batch(saved, pcctl):
    whole = saved.path.read_bytes()
    totals = []
    for size in range(len(whole) // 3, len(whole) - 8, len(whole) // 12):
        (pcctl.folder / "cut.pcprof").write_bytes(whole[:size])
        profile = Profile(pcctl, pcctl.folder / "cut.pcprof")
        assert "cut_short" in profile.warnings
        totals.append(profile.total)
    assert totals == sorted(totals)
    assert 0 < totals[-1] < saved.total


def test_a_recording_whose_output_fails_at_the_end_is_rescued(engine, daemon, new_client, scratch):
    pcctl = new_client({"PCD_HOST": daemon.url, "TMPDIR": str(scratch())})
    engine.start("api", "split")
    done = pcctl.run("profile", "-c", "api", "-d", "0.5", "-o", "/dev/full", "--format", "folded")
    assert done.returncode == 1
    assert "cannot write to /dev/full: No space left on device" in done.stderr
    rescued = re.search(r"`pcctl report (\S+) -o FILE`", done.stderr)[1]
    assert "three_quarters" in Profile(pcctl, rescued).names


def test_ctrl_c_that_ends_the_rest_of_a_pipeline_keeps_the_profile(
    engine, daemon, new_client, scratch
):
    pcctl = new_client({"PCD_HOST": daemon.url, "TMPDIR": str(scratch())})
    engine.start("api", "split")
    process = pcctl.spawn("profile", "-c", "api", "-d", "0", "--format", "folded")
    wait_for(lambda: processes.named(daemon.pid, "pcd-namer"), "the first samples")
    process.stdout.close()
    process.send_signal(signal.SIGINT)
    rescued = re.search(r"`pcctl report (\S+) -o FILE`", process.stderr.read())[1]
    assert process.wait() == 1
    assert "three_quarters" in Profile(pcctl, rescued).names


@pytest.mark.parametrize("words", ["ps", "doctor", "stacks -c api", "snapshot -c api -d 1s"])
def test_a_command_with_no_output_flag_does_not_suggest_one(engine, pcctl, words):
    engine.start("api", "split")
    with open("/dev/full", "w") as full:
        done = pcctl.run(*words.split(), stdout=full)
    assert done.returncode == 1
    assert done.stderr == "pcctl: cannot write to standard output: No space left on device\n"
