"""Disk, descriptors and memory run out; a client stops reading; a target is huge."""

import contextlib
import re
import shutil
import socket
import time
from collections import Counter

import health
import pytest
from rig import processes, run, wait_for, wire
from rig.programs import Profile


def fill(folder):
    with pytest.raises(OSError, match="No space"):
        (folder / "filler").write_bytes(bytes(1 << 20))


@pytest.mark.parametrize("name", ["a.pcprof", "a.html"])
def test_a_disk_that_fills_loses_no_sample(engine, daemon, new_client, scratch, small_disk, name):
    folder, prefix, seen = small_disk
    pcctl = new_client({"PCD_HOST": daemon.url, "TMPDIR": str(scratch())}, prefix=prefix)
    engine.start("api", "split")
    process = pcctl.spawn("profile", "-c", "api", "-d", 4, "-o", folder / name)
    health.the_one(daemon, "pcd-namer")
    time.sleep(0.8)
    fill(seen)
    screen = process.communicate(timeout=60)[1]
    assert process.returncode == 1, screen
    assert f"{name}: No space left on device" in screen
    rescued = Profile(pcctl, re.search(r"`pcctl report (\S+) -o FILE`", screen)[1])
    assert rescued.count(health.SPLIT) > 500
    assert "cut_short" not in rescued.warnings
    if name == "a.pcprof":
        assert "cut_short" in Profile(pcctl, folder / name).warnings
    assert "No space" in pcctl.fail("profile", "-c", "api", "-o", folder / "b.pcprof")[0]


@pytest.mark.parametrize("name", ["a.pcprof", "a.html"])
def test_a_file_is_not_given_up_for_one_that_does_not_fit(new_client, saved, small_disk, name):
    folder, prefix, seen = small_disk
    (seen / name).write_text("older")
    fill(seen)
    pcctl = new_client({}, prefix=prefix)
    assert "No space" in pcctl.fail("report", *[saved.path] * 40, "-o", folder / name)[0]
    assert (seen / name).read_text() == "older"


def test_a_log_that_cannot_be_written_stops_nothing(engine, own_daemon):
    daemon, pcctl = own_daemon(
        prefix=["sh", "-c", 'echo listening >&2; exec "$@" 2>/dev/full', "-"]
    )
    engine.start("api", "split")
    wait_for(lambda: pcctl.run("ps").returncode == 0, "pcd to listen")
    assert "three_quarters" in pcctl.profile("-c", "api", duration=0.3).names
    assert daemon.process.poll() is None


def limit(pid, setting):
    """Lower a limit of one of pcd's children, as its own user may."""
    uid, gid = (processes.status(pid)[key].split()[0] for key in ("Uid", "Gid"))
    run("setpriv", "--reuid", uid, "--regid", gid, "--clear-groups", "prlimit", "-p", pid, setting)


def test_a_server_with_no_descriptor_left_says_so_and_recovers(engine, own_daemon):
    daemon, pcctl = own_daemon()
    engine.start("api", "split")
    before, server = health.at_rest(daemon, pcctl), health.the_one(daemon, "pcd-server")
    recording = pcctl.start("-c", "api")
    limit(server, "--nofile=40")
    with contextlib.ExitStack() as stack:
        for _ in range(60):
            stack.enter_context(socket.socket(socket.AF_UNIX)).connect(str(daemon.path))
        cause, cure = pcctl.fail("ps")
        assert (cause, "ulimit" in cure) == ("pcd has too many files open", True)
        recording.await_function("three_quarters", 500)
    wait_for(lambda: pcctl.run("ps").returncode == 0, "pcd to recover")
    assert recording.interrupt().json["lost"] == 0
    health.await_holdings(daemon, before)


def test_whichever_descriptor_a_recording_cannot_get_it_says_so(engine, own_daemon, capture):
    container = engine.start("api", "split-pie")
    verdicts = Counter()
    for most in range(12, 76):
        daemon, pcctl = own_daemon(prefix=["prlimit", f"--nofile={most}"])
        before, path = health.at_rest(daemon, pcctl), pcctl.folder / "a.pcprof"
        process = pcctl.spawn("profile", "-c", "api", "-e", "cpu-clock:u", "-d", 0.2, "-o", path)
        profile, cause = health.outcome(process, path, pcctl)
        if not cause and profile.share(f"^[^[]*;_start;.*;{health.SPLIT}") > 0.95:
            verdicts["whole"] += 1
        else:
            said = cause or profile.screen
            assert re.search(
                "too many (open files|files open)|too few descriptors", said, re.IGNORECASE
            ), (most, said)
            verdicts["refused" if cause else "warned"] += 1
        health.await_holdings(daemon, before)
    assert verdicts["refused"]
    assert verdicts["whole"]
    health.assert_undisturbed(container)


def test_a_worker_at_its_limit_of_files_names_what_it_can_and_says_so(
    engine, own_daemon, scratch, programs
):
    folder = scratch()
    for number in range(150):
        shutil.copy(programs / "a.so", folder / f"{number}.so")
    libraries = [f"/libs/{number}.so" for number in range(150)]
    engine.start("api", "acts", "many-libraries", *libraries, flags=["-v", f"{folder}:/libs"])
    (folder / "pcd.conf").write_text("[limits]\nworker-files = 64\n")
    _, pcctl = own_daemon(words=["--config", folder / "pcd.conf"])
    profile = pcctl.profile("-c", "api", "-e", "cpu-clock:u")
    assert 0.1 < profile.share("plugin_a") < 0.9, profile.screen
    assert "worker-files" in profile.screen


def test_too_little_locked_memory_gives_a_profile_or_its_cure(engine, own_daemon, capture):
    no_lock = ["prlimit", "--memlock=0", "setpriv", "--bounding-set=-ipc_lock"]
    daemon, pcctl = own_daemon(prefix=no_lock)
    container = engine.start("api", "split")
    before, recordings = health.at_rest(daemon, pcctl), []
    # Each user has an allowance besides the limit, which a few recordings use up.
    while (recording := pcctl.start("-c", "api", "-F", 99)).process.poll() is None:
        recordings.append(recording)
    cause, cure = recording.process.communicate()[1].splitlines()
    assert "locked memory" in cause
    assert "CAP_IPC_LOCK" in cure
    for recording in recordings:
        recording.await_function("three_quarters", 10)
        recording.interrupt()
    health.await_holdings(daemon, before)
    health.assert_undisturbed(container)


def test_a_worker_that_runs_out_of_memory_ends_its_recording_with_the_cure(engine, own_daemon):
    daemon, pcctl = own_daemon()
    engine.start("api", "split")
    before, recording = health.at_rest(daemon, pcctl), pcctl.start("-c", "api")
    recording.await_function("three_quarters")
    limit(health.the_one(daemon, "pcd-worker"), "--as=1000000")
    engine.docker("exec", "-d", "api", "acts", "many-mappings", "50000", "/usr/bin/a.so")
    profile, cause = health.outcome(recording.process, recording.path, pcctl)
    assert "worker" in cause
    assert "worker-memory" in profile.screen
    assert profile.count(health.SPLIT) >= 50
    health.await_holdings(daemon, before)
    daemon.log.write_text("")  # GLib's last words are expected here


def test_a_client_that_stops_reading_costs_bounded_memory_and_counted_samples(
    engine, daemon, pcctl, schema
):
    container = engine.start("api", "acts", "family")
    server = health.the_one(daemon, "pcd-server")
    at_rest = health.anonymous_kib(server)
    connection = wire.Connection.to(schema, daemon.path).record("api", frequency_hz=10000)
    worker = health.the_one(daemon, "pcd-worker")
    begun = processes.charged_seconds(container.pid)
    # At some ten bytes each, that is twice the samples that pcd holds for a client.
    wait_for(lambda: processes.charged_seconds(container.pid) > begun + 90, "samples", seconds=300)
    assert health.anonymous_kib(server) < at_rest + 4096
    assert health.anonymous_kib(worker) < 40 << 10
    assert "in_child" in pcctl.profile("-c", "api", duration=0.3).names

    connection.send(stop={})
    tally = Counter()
    for kind, frame in connection.frames():
        batch = frame.batch
        tally.update(
            given=len(batch.stack), dropped=batch.dropped, other=batch.lost + batch.thinned
        )
        tally.update(due=frame.usage.charged_ns // 100_000)
        last = kind
    assert last == "end"
    assert tally["dropped"] > 0
    assert tally["given"] + tally["dropped"] + tally["other"] == pytest.approx(
        tally["due"], rel=0.1
    )


def test_a_container_with_ten_thousand_threads(engine, pcctl, capture):
    container = engine.start("api", "acts", "many-threads", "10000")
    container.await_ready()
    assert processes.status(container.pid)["Threads"] == "10001"
    profile = pcctl.profile("-c", "api")
    assert profile.share("_start;.*main;.*in_main_thread") > 0.98
    assert profile.quality["cpu_coverage"] > 0.9
    health.assert_undisturbed(container)


def test_a_process_with_more_threads_than_pcd_has_descriptors_is_refused(engine, own_daemon):
    container = engine.start("api", "acts", "many-threads", "10000")
    container.await_ready()
    daemon, pcctl = own_daemon(prefix=["prlimit", "--nofile=4096"])
    before = health.at_rest(daemon, pcctl)
    cause, cure = pcctl.fail("profile", "--pid", container.pid)
    assert "too few descriptors" in cause
    assert "--container" in cure
    health.await_holdings(daemon, before)
    health.assert_undisturbed(container)


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_process_with_fifty_thousand_mappings(engine, pcctl, capture, when):
    command = ["acts", "many-mappings", "50000", "/usr/bin/a.so"]
    container = engine.start("api", *(command if when == "before" else ["acts", "idle"]))
    if when == "before":
        container.await_ready()
    recording = pcctl.start("-c", "api", "-e", "cpu-clock:u")
    if when == "during":
        engine.docker("exec", "-d", "api", *command)
    recording.await_function("plugin_a", 1000)
    assert recording.interrupt().share("_start;.*many_mappings;plugin_run;plugin_a") > 0.9
