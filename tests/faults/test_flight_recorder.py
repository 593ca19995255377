"""The flight recorder over time: its bounds, its triggers, and what goes wrong around it."""

import itertools
import os
import re
import signal
import time
from datetime import datetime

import pytest
from rig import PCCTL, frames, processes, wait_for
from rig.engine import Engine
from rig.programs import Profile
from rig.recorder import Recorder, await_recalled, inventory, moment, recall

HALF = ["--cpus", "0.5"]


@pytest.fixture
def start(scratch, engine, new_client):
    """Start a pcd with its recorder, and give it with its client."""
    daemons = []

    def start_one(more="", folder=None, engine=engine, **options):
        daemons.append(Recorder(folder or scratch(), engine, more, **options))
        return daemons[-1], new_client({"PCD_HOST": daemons[-1].url})

    yield start_one
    for daemon in daemons:
        daemon.stop()


def seconds_of(text):
    return datetime.fromisoformat(text).timestamp()


def test_the_store_stays_within_its_size(engine, start):
    engine.start("web", "split", flags=HALF)
    daemon, pcctl = start("frequency = 4000\nmax-size = 64K\n")
    await_recalled(pcctl, "web", "three_quarters")
    (daemon.files / "notes.txt").write_text("")
    first, sizes = min(daemon.files.iterdir()), []
    for _ in range(1000):
        sizes.append(daemon.stored_bytes())
        time.sleep(0.015)
    assert 40 << 10 < max(sizes) <= 64 << 10
    assert (first.exists(), (daemon.files / "notes.txt").exists()) == (False, True)
    assert recall(pcctl, "-c", "web").share("three_quarters") == pytest.approx(0.75, abs=0.05)
    assert daemon.metric("recorder_write_errors_total") == 0


def test_the_store_stays_within_its_age(engine, start, schema):
    engine.start("web", "split", flags=HALF)
    engine.start("brief", "split-a", "2", flags=HALF)
    daemon, pcctl = start("frequency = 99\nmax-age = 6s\n")
    await_recalled(pcctl, "brief", "hot_a", 1)
    wait_for(lambda: "brief" not in inventory(pcctl), "the old container to be forgotten")
    for _ in range(10):
        asked_s = time.time()
        samples = frames.samples_of(recall(pcctl, "-c", "web"), schema)
        assert 3 < asked_s - min(x.unix_s for x in samples) < 6.2
        time.sleep(0.3)
    assert len(list(daemon.files.iterdir())) <= 7


def test_a_trigger_fires_once_for_each_cooldown_and_its_samples_are_not_counted_twice(
    engine, start
):
    trigger = "[trigger hot]\nscope = container:w* container:calm\ncpu-above = 0.25\n"
    daemon, pcctl = start(f"{trigger}for = 1s\nduration = 2s\ncooldown = 7s\n")
    engine.start("web", "split", flags=HALF)
    engine.start("calm", "split-a", flags=["--cpus", "0.05"])
    engine.start("other", "split-b", flags=HALF)
    daemon.await_metric("triggers_fired_total", 3)
    wait_for(lambda: daemon.log.read_text().count(": done after 2.") == 3, "the third burst to end")
    found = inventory(pcctl)
    times = [seconds_of(x) for x in found["web"]["triggers"]]
    assert [6.5 < b - a < 9.5 for a, b in itertools.pairwise(times)] == [True, True]
    assert found["calm"]["triggers"] == found["other"]["triggers"] == []

    profile = recall(pcctl, "-c", "web")
    (web,) = profile.json["containers"]
    assert ([x["name"] for x in profile.json["processes"]].count("split"), web["restarts"]) == (
        1,
        0,
    )
    assert profile.json["samples"] == pytest.approx(3 * 2 * web["cpu"]["used"] * 999, rel=0.25)
    assert profile.total / 999 == pytest.approx(
        web["cpu"]["used"] * profile.json["duration_s"], rel=0.25
    )
    assert len(re.findall(r'trigger "hot" fired at .* sampled web at 999 Hz', profile.screen)) == 3
    assert "at 19 Hz, and for triggers at 999 Hz" in profile.screen
    inside = recall(
        pcctl, "-c", "web", "--until", moment(times[0] + 1.8), since=moment(times[0] + 0.2)
    )
    assert (
        inside.total == inside.json["samples"] == pytest.approx(1600 * web["cpu"]["used"], rel=0.3)
    )
    # With few samples, a hint suggests adding one.
    assert not re.search(r"trigger \"|for triggers", recall(pcctl, "-c", "other").screen)


def test_throttling_fires_a_trigger_and_a_crash_loop_does_not_escape_its_cooldown(engine, start):
    daemon, pcctl = start("[trigger stalled]\nthrottled-above = 50%\nfor = 1s\nduration = 1s\n")
    engine.start("roomy", "split-a", flags=["--cpus", "1.5"])
    engine.start("tight", "split", "4", flags=["--cpus", "0.1", "--restart", "always"])
    daemon.await_log("sampled tight at 999 Hz: it was throttled in ")
    time.sleep(9)
    assert daemon.metric("triggers_fired_total") == 1
    assert recall(pcctl, "-c", "tight").json["containers"][0]["restarts"] >= 2
    assert (
        max(x or 0 for x in inventory(pcctl, "--since", "1m")["tight"]["history"]["throttled"])
        > 0.5
    )


def test_a_full_disk_costs_only_the_time_that_it_lasts(engine, start, small_disk):
    folder, prefix, ours = small_disk
    engine.start("web", "split", flags=HALF)
    daemon, pcctl = start("frequency = 999\nmax-size = 256K\n", home=folder, prefix=prefix)
    await_recalled(pcctl, "web", "three_quarters", 500)
    until = ["--until", moment(time.time() - 1)]
    before = recall(pcctl, "-c", "web", *until)
    with pytest.raises(OSError, match="No space"):
        (ours / "ballast").write_bytes(bytes(1 << 20))
    daemon.await_log("No space left on device\nhint: free some space")
    daemon.await_metric("recorder_write_errors_total", 4)
    assert recall(pcctl, "-c", "web", *until).stacks == before.stacks
    assert pcctl.profile("-c", "web").total > 100
    assert daemon.log.read_text().count("cannot write to the store") == 1

    (ours / "ballast").unlink()
    engine.start("late", "split-a", flags=HALF)
    await_recalled(pcctl, "late", "hot_a")
    whole = recall(pcctl, "-c", "web")
    assert "No space left" in whole.warnings["store_fault"]["message"]
    assert ", or from " in whole.warnings["recorder_gap"]["message"]
    assert "damaged_segment" not in whole.warnings
    assert "the store is being written again" in daemon.log.read_text()
    assert daemon.log.read_text().count("record all: started") == 1


@pytest.mark.parametrize("harm", ["cut", "scribbled", "emptied", "foreign"])
def test_a_torn_file_costs_only_its_own_part(engine, start, scratch, harm):
    folder, settings = scratch(), "frequency = 999\n"
    for name in "abc":
        engine.start("web", f"split-{name}", flags=HALF)
        daemon, pcctl = start(settings, folder)
        await_recalled(pcctl, "web", f"hot_{name}", 1000)
        daemon.stop()
        engine.clear()
    first, torn, last = sorted(daemon.files.iterdir())
    whole = [Profile(pcctl, path) for path in (first, last)]
    assert not [x for x in whole if "cut_short" in x.warnings]
    data = torn.read_bytes()
    half = len(data) // 2
    harmed = {"cut": data[:half], "scribbled": data[:half] + b"\xff" * half, "emptied": b""}
    torn.write_bytes(harmed.get(harm, b"not a profile at all"))

    daemon, pcctl = start(settings, folder)
    profile = recall(pcctl, "-c", "web")
    assert [profile.count(f"hot_{x}") for x in "ac"] == [x.count("hot_") for x in whole]
    assert ", or from " in profile.warnings["recorder_gap"]["message"]
    assert (profile.count("hot_b") > 0) == (harm in ("cut", "scribbled"))
    if harm != "emptied":
        told = "torn_segment" if harm == "cut" else "damaged_segment"
        assert torn.name in profile.warnings[told]["message"]
    engine.start("late", "split", flags=HALF)
    await_recalled(pcctl, "late", "three_quarters")


@pytest.mark.parametrize("name", ["pcd-recorder", "pcd-broker", "pcd-worker", "pcd-exporter"])
def test_recording_goes_on_after_any_of_its_processes_is_killed(engine, start, name):
    engine.start("web", "split-a", flags=HALF)
    daemon, pcctl = start("frequency = 499\n")
    await_recalled(pcctl, "web", "hot_a")
    wait_for(lambda: len(processes.named(daemon.pid, "pcd-broker")) == 1, "the recall to end")
    (victim,) = processes.named(daemon.pid, name)
    os.kill(victim, signal.SIGKILL)
    engine.start("late", "split-b", flags=HALF)
    await_recalled(pcctl, "late", "hot_b")
    assert recall(pcctl, "--all").having("hot_") == {"hot_a", "hot_b"}
    assert (daemon.metric("recordings"), daemon.metric("recorder_containers")) == (1, 2)


def test_it_waits_for_an_engine_and_outlasts_its_restart(start, scratch, programs):
    engine = Engine(scratch())
    try:
        engine.make_image("workloads:1", programs.parents[1])
        engine.stop()
        daemon, pcctl = start("frequency = 499\n", engine=engine)
        daemon.await_log("cannot record, and will keep trying")
        for name in "ab":
            engine = Engine(engine.folder)
            engine.make_image("workloads:1", programs.parents[1])
            engine.start(f"web-{name}", f"split-{name}", flags=HALF)
            await_recalled(pcctl, f"web-{name}", f"hot_{name}")
            engine.clear()
            engine.stop()
    finally:
        engine.stop()
    assert daemon.metric("recordings") <= 2
    assert "engine_lost" in recall(pcctl, "--all").warnings


def test_a_reload_changes_the_scope_and_switches_it_off_and_on(engine, start):
    engine.start("web", "split-a", flags=HALF)
    engine.start("db", "split-b", flags=HALF)
    daemon, pcctl = start("frequency = 499\n", scope="container:web")
    await_recalled(pcctl, "web", "hot_a")
    (recorder,) = processes.named(daemon.pid, "pcd-recorder")
    daemon.reload(daemon.config.read_text() + "[limits]\nconnections = 99\n")
    refusal = daemon.reload(daemon.config.read_text().replace("dir = ", "dir = /proc"))
    assert "keeping the old config: cannot keep the flight recorder's store in /proc" in refusal
    assert processes.named(daemon.pid, "pcd-recorder") == [recorder]
    assert set(inventory(pcctl)) == {"web"}

    daemon.reload(daemon.head)
    assert "is off" in pcctl.fail("recall", "--list")[0]
    wait_for(lambda: daemon.metric("recordings") == 0, "the recording to end")
    daemon.reload(daemon.head + "scope = container:db\nfrequency = 499\n")
    await_recalled(pcctl, "db", "hot_b")
    found = inventory(pcctl)
    assert found["web"]["last_time"] < found["db"]["first_time"]
    assert (found["web"]["state"], found["db"]["state"]) == ("ended", "running")


def test_on_the_self_socket_a_container_recalls_only_itself(engine, start, scratch, schema):
    folder = scratch()
    engine.start("vault", "split-c", flags=HALF)
    _, pcctl = start(f"frequency = 499\n[self]\naddress = unix://{folder}/self.sock\n")
    mounts = [
        "-v",
        f"{folder}:/self",
        "-v",
        f"{PCCTL}:/pcctl",
        "-v",
        "/usr/lib:/usr/lib:ro",
        "-v",
        "/usr/lib:/lib:ro",
    ]
    web = engine.start("web", "split-a", flags=[*HALF, *mounts])
    await_recalled(pcctl, "web", "hot_a")
    inside = [
        "exec",
        "web",
        "/pcctl",
        "--host",
        "unix:///self/self.sock",
        "recall",
        "--since",
        "1h",
    ]
    for target in ("--self", "--all"):
        engine.docker(*inside, target, "-o", "/self/own.pcprof")
        profile = Profile(pcctl, folder / "own.pcprof")
        assert profile.having("hot_") == {"hot_a"}
        assert {x["pid"] for x in profile.json["processes"]} == {None}
        for frame in frames.stream_of(profile.path, schema):
            numbers = [x.tid for x in frame.batch.threads] + [
                x.serial for x in frame.batch.processes
            ]
            assert web.pid not in [*numbers, frame.target.container.pid]
    with pytest.raises(AssertionError, match='has nothing of a container "vault"'):
        engine.docker(*inside, "-c", "vault", "--format", "json")


def test_the_recorder_and_the_exporter_have_no_privileges(start):
    daemon, _ = start()
    daemon.await_metric("recorder_last_write_timestamp_seconds", 1)
    for name in ("pcd-recorder", "pcd-exporter"):
        (pid,) = processes.named(daemon.pid, name)
        status = processes.status(pid)
        assert "0" not in status["Uid"].split()
        assert (int(status["CapEff"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
