"""The modes `wall`, `offcpu` and `locks`, on containers whose waits are known."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from rig import processes, run
from rig.configured import ConfiguredDaemon
from rig.modes import SHARES, shares_of, table, throttled_share, time_by_thread
from rig.page import browsing
from rig.programs import Profile

ONCE = pytest.mark.once
ONE_CPU = ["--cpuset-cpus", str(max(os.sched_getaffinity(0)))]


@pytest.fixture
def start(start_undisturbed):
    def start_ready(*words, **options):
        container = start_undisturbed(*words, **options)
        container.await_ready()
        return container

    return start_ready


def test_wall_gives_each_wait_its_share_and_each_thread_the_whole_time(start, pcctl):
    start("api", "waits", "shares")
    profile = pcctl.profile("-c", "api", "--mode", "wall", duration=3)
    assert (profile.json["mode"], profile.json["unit"]) == ("wall", "microseconds")
    assert shares_of(profile.stacks) == pytest.approx(SHARES, abs=0.03)
    duration = profile.json["duration_s"] * 1e6
    assert time_by_thread(pcctl, profile) == pytest.approx([duration] * 3, rel=0.02)
    # This one never woke.
    assert profile.count(r"await_work;.*\[sleep\]$") == pytest.approx(duration, rel=0.02)
    assert profile.json["peers"][0]["name"] == "127.0.0.1:5432"
    assert re.search(r"network +query → .*read", profile.screen)
    assert not profile.json["throttled"]


def test_offcpu_leaves_out_the_time_on_a_cpu(start, pcctl):
    start("api", "waits", "shares")
    profile = pcctl.profile("-c", "api", "--mode", "offcpu")
    assert "running" not in table(profile.json["states"], "state")
    waits = {name: share / 0.9 for name, share in SHARES.items()} | {"compute": 0}
    assert shares_of(profile.stacks) == pytest.approx(waits, abs=0.05)


@ONCE
def test_the_quota_is_charged_to_the_code_that_it_stopped(start, pcctl):
    container = start("api", "waits", "busy", flags=[*ONE_CPU, "--cpus", "0.5"])
    with throttled_share(container.pid) as kernels:
        profile = pcctl.profile("-c", "api", "--mode", "wall", duration=3)
    share = profile.share(r"main;crunch.*;\[throttled\]$")
    assert share == pytest.approx(kernels(), rel=0.1)
    assert share == pytest.approx(0.5, abs=0.1)
    stall = profile.json["throttled"][0]
    assert (stall["function"], stall["caller"]) == ("crunch", "main")
    assert stall["stalls"] == pytest.approx(30, abs=3)
    assert "Stopped by the CPU quota" in profile.screen

    pcctl.succeed("report", profile.path, "-o", "page.html")
    with browsing() as browser:
        browser.load(pcctl.folder / "page.html")
        browser.tab("Summary")
        assert any("crunch" in card for card in browser.texts(".digest"))
        browser.tab("Timeline")
        assert {"running", "throttled"} <= set(browser.texts(".legend span"))
        assert browser.count(".marks i") == pytest.approx(30, abs=3)


@ONCE
def test_a_neighbour_is_named_unless_it_is_out_of_scope(start, engine, pcctl, scratch):
    start("api", "waits", "busy", flags=ONE_CPU)
    start("hog", "waits", "busy", flags=ONE_CPU)
    profile = pcctl.profile("-c", "api", "--mode", "wall")
    assert profile.share(r"\[runqueue\]$") == pytest.approx(0.5, abs=0.1)
    assert profile.count(r"\[throttled\]") == 0
    first, *_ = profile.json["neighbours"]
    assert first["name"] == "hog"
    assert first["total"] > 0.4 * profile.total

    folder = scratch()
    url = f"unix://{folder}/api.sock"
    (folder / "pcd.conf").write_text(f"[listen a]\naddress = {url}\nscope = container:api\n")
    with ConfiguredDaemon(folder, "--docker-host", engine.url):
        narrow = pcctl.profile("--host", url, "-c", "api", "--mode", "wall")
    assert [each["name"] for each in narrow.json["neighbours"]] == ["[outside your scope]"]
    assert "hog" not in json.dumps(narrow.json) + narrow.folded


@ONCE
def test_the_disk_and_a_poll_are_told_apart(start, pcctl):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # /tmp may be in memory
        start("api", "waits", "disk", flags=["-v", f"{folder}:/data"])
        profile = pcctl.profile("-c", "api", "--mode", "offcpu")
    assert profile.share(r"watch_nothing;.*\[poll\]$") >= 0.5
    # On a busy machine it truly waits for a CPU as well.
    blocked = profile.count("write_through") - profile.count(r"write_through;.*\[runqueue\]$")
    assert profile.count(r"write_through;.*\[disk\]$") > 0.5 * blocked > 0


@ONCE
def test_a_storm_of_switches_is_sampled_and_keeps_its_weights(start, pcctl):
    container = start("api", "waits", "storm", flags=ONE_CPU)

    def count_switches():
        status = Path(f"/proc/{container.pid}/status").read_text()
        return 2 * sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status)))

    before = count_switches()
    profile = pcctl.profile("-c", "api", "--mode", "wall", duration=3)
    assert profile.json["samples"] < (count_switches() - before) / 20
    assert time_by_thread(pcctl, profile) == pytest.approx([3e6] * 2, rel=0.02)
    asleep = profile.count(r"main;storm;.*\[sleep\]$") / profile.count("main;storm")
    assert asleep == pytest.approx(0.2, abs=0.03)


@ONCE
def test_a_look_that_crosses_the_end_loses_no_time(start, pcctl, daemon):
    start("api", "waits", "storm", flags=ONE_CPU)
    recording = pcctl.start("-c", "api", "--mode", "wall", duration=1)
    (broker,) = processes.named(daemon.pid, "pcd-broker")
    with processes.stopped(broker):  # it wakes to its deadline, and to the worker's query
        time.sleep(1.2)
    profile = recording.finish()
    whole = profile.json["duration_s"] * 1e6
    assert time_by_thread(pcctl, profile) == pytest.approx([whole] * 2, rel=0.02)


@ONCE
def test_threads_that_leave_the_cgroup_keep_their_time(start, pcctl):
    container = start("api", "waits", "storm", flags=ONE_CPU)
    home = Path(f"{processes.cgroup_v2_mount()}{processes.cgroup_v2_path(container.pid)}")
    away = home.with_name("away")
    away.mkdir()
    try:
        container.engine.docker("exec", "-d", "api", "waits", "nothing")  # it stays behind
        recording = pcctl.start("-c", "api", "--mode", "wall", duration=2)
        time.sleep(1)
        (away / "cgroup.procs").write_text(str(container.pid))
        profile = recording.finish()
    finally:
        (home / "cgroup.procs").write_text(str(container.pid))
        away.rmdir()
    _, asker, answerer = time_by_thread(pcctl, profile)
    assert 1e6 <= answerer == pytest.approx(asker, rel=0.02)
    assert asker < 0.95 * profile.json["duration_s"] * 1e6


def test_wall_shows_parked_goroutines(start, pcctl):
    start("api", "parked", "idle")
    profile = pcctl.profile("-c", "api", "--mode", "wall")
    duration = profile.json["duration_s"] * 1e6
    assert profile.count(r"main\.awaitWork") / duration == pytest.approx(30, rel=0.1)
    assert profile.count(r"main\.callBackEnd;.*\[sleep\]$") / duration == pytest.approx(4, rel=0.1)


def test_a_contended_lock_comes_first_with_its_waiter_and_its_releaser(start, pcctl):
    start("api", "waits", "contend")
    profile = pcctl.profile("-c", "api", "--mode", "locks", duration=2)
    first = profile.json["locks"][0]
    assert (first["lock"], first["function"]) == ("stock_lock", "update_stock")
    assert first["released_by"]["function"] == "update_stock"
    assert profile.share("sell;update_stock") > 0.95
    assert re.search(r"^Locks\n.*\n.* stock_lock +update_stock", profile.screen, re.MULTILINE)

    idle = profile.json["conditions"][0]
    assert (idle["function"], idle["total"]) == ("await_work", pytest.approx(8 * 2e6, rel=0.03))
    at_once = table(profile.json["concurrency"], "threads", "share")
    assert at_once[1] > 0.6
    assert sum(at_once.values()) == pytest.approx(1)


@ONCE
def test_an_event_loop_is_said_to_hide_its_waits(on_host, pcctl):
    script = "import asyncio; print(flush=True); asyncio.run(asyncio.sleep(600))"
    loop = on_host("/usr/bin/python3", "-c", script, stdout=subprocess.PIPE)
    loop.stdout.readline()
    time.sleep(0.2)
    profile = pcctl.profile("-p", loop.pid, "--mode", "wall")
    assert "asyncio" in profile.warnings["event_loop"]["message"]
    assert "an event loop (asyncio)" in pcctl.succeed("stacks", "-p", loop.pid).stdout


def test_a_command_is_followed_from_its_start_to_its_end(pcctl):
    pcctl.succeed("profile", "--mode", "wall", "-o", "a.pcprof", "--", "sleep", "0.5")
    assert Profile(pcctl, "a.pcprof").count(r"\[sleep\]$") == pytest.approx(5e5, rel=0.05)


@ONCE
def test_the_other_commands_and_formats_take_a_profile_of_waits(start, pcctl):
    start("api", "waits", "shares")
    profile = pcctl.profile("-c", "api", "--mode", "wall")
    pcctl.succeed("report", profile.path, "-o", "a.pb.gz", "-o", "a.svg", "-o", "a.md")
    top = run("go", "tool", "pprof", "-top", "-symbolize=none", pcctl.folder / "a.pb.gz")
    assert re.search(r"Type: wall.*\[network\]", top, re.DOTALL)
    assert "127.0.0.1:5432" in (pcctl.folder / "a.md").read_text()
    live = pcctl.succeed("top", "-c", "api", "--mode", "wall", "-d", "1.5").stdout
    assert "[network]" in live

    same = json.loads(pcctl.succeed("diff", profile.path, profile.path, "--json").stdout)
    assert table(same["functions"], "name", "change")["[network]"] == 0
    on_cpu = pcctl.profile("-c", "api", duration=0.3)
    cause, _ = pcctl.fail("diff", profile.path, on_cpu.path)
    assert "wall" in cause
