"""`pcctl snapshot`: the right verdict for containers that are each held back by one thing."""

import json
import os
import re
import shlex
import tempfile
from pathlib import Path

import pytest
from rig import ROOT, run, wait_for

ONCE = pytest.mark.once


@pytest.fixture
def start(start_undisturbed):
    return start_undisturbed


def snapshot(pcctl, *words):
    document = json.loads(pcctl.succeed("snapshot", *words, "-d", "1s", "--json").stdout)
    return {container["name"]: container for container in document["containers"]}


def follow(pcctl, verdict, *more):
    """Run the next command that a verdict names, briefly."""
    words = shlex.split(verdict["next"].removeprefix("sudo "))
    assert words[0] == "pcctl"
    return pcctl.succeed(*words[1:], "-d", "500ms", *more).stdout


def stacks_of_next(pcctl, verdict):
    return follow(pcctl, verdict, "--format", "folded")


def test_a_cpu_bound_container_is_not_blamed_on_its_idle_pool(start, pcctl):
    container = start("api", "bound", "cpu", flags=["--memory", "64m"])
    found = snapshot(pcctl, "-c", "api")["api"]
    assert found["verdict"]["code"] == "cpu"
    assert (found["id"], found["threads"], found["processes"]) == (container.id, 10, 1)
    assert found["cpu"]["used"] == pytest.approx(1, abs=0.3)
    assert found["cpu"]["user"] > 0.9
    assert (found["cpu"]["quota"], found["waiting"]["lock"]) == (None, 0)
    assert 0 < found["memory"]["bytes"] < found["memory"]["limit_bytes"] == 64 << 20
    assert found["functions"][0]["name"] == "compute"
    assert "keep_computing;compute " in stacks_of_next(pcctl, found["verdict"])


@ONCE
def test_a_throttled_container(start, pcctl):
    start("api", "bound", "cpu", flags=["--cpus", "0.3"])
    found = snapshot(pcctl, "-c", "api")["api"]
    assert found["verdict"]["code"] == "throttled"
    assert found["cpu"]["quota"] == 0.3
    assert found["cpu"]["throttled"] > 0.7
    assert re.search(r"compute.*;\[throttled\]", stacks_of_next(pcctl, found["verdict"]))


@ONCE
def test_a_quota_above_the_container_is_not_blamed_on_a_neighbour(start, pcctl):
    parent = start("api", "bound", "cpu").engine_cgroup()
    v1 = Path(f"/sys/fs/cgroup/cpu{parent}/cpu.cfs_quota_us")
    quota, none = (v1, "-1") if v1.exists() else (Path(f"/sys/fs/cgroup{parent}/cpu.max"), "max")
    quota.write_text("20000")
    try:
        found = snapshot(pcctl, "-c", "api")["api"]
    finally:
        quota.write_text(none)
    assert (found["verdict"]["code"], found["cpu"]["quota"]) == ("throttled", 0.2)


def test_a_lock_bound_container(start, pcctl):
    start("api", "bound", "lock")
    found = snapshot(pcctl, "-c", "api")["api"]
    assert found["verdict"]["code"] == "lock"
    assert found["waiting"]["lock"] > 3
    assert re.search(r"take_turns;.*mutex_lock", stacks_of_next(pcctl, found["verdict"]))


@ONCE
def test_a_disk_bound_container(start, pcctl):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # /tmp may be in memory
        start("api", "bound", "disk", flags=["-v", f"{folder}:/data"])
        found = snapshot(pcctl, "-c", "api")["api"]
        assert found["verdict"]["code"] == "disk"
        assert found["io"]["write_bytes"] >= 256 << 10
        assert "write_through" in stacks_of_next(pcctl, found["verdict"])


@ONCE
def test_a_container_that_faults_heavily(start, pcctl):
    start("api", "bound", "faults")
    found = snapshot(pcctl, "-c", "api")["api"]
    assert found["verdict"]["code"] == "faults"
    assert found["faults"]["minor"] > 2048
    assert found["cpu"]["kernel"] > 0.3
    assert "touch_fresh_pages " in stacks_of_next(pcctl, found["verdict"])


@ONCE
def test_a_container_that_waits_for_its_neighbours_cpu(start, pcctl):
    cpu = ["--cpuset-cpus", str(min(os.sched_getaffinity(0)))]
    start("api", "bound", "cpu", flags=[*cpu, "--cpu-shares", "64"])
    start("hog", "bound", "crowd", flags=cpu)
    found = snapshot(pcctl, "--all")
    assert found["api"]["verdict"]["code"] == "runqueue"
    assert found["api"]["cpu"]["runqueue"] > 0.5
    waits = json.loads(follow(pcctl, found["api"]["verdict"], "--format", "json"))
    assert waits["neighbours"][0]["name"] == "hog"


def test_an_idle_container_looks_like_a_hung_one_and_it_says_so(start, pcctl):
    start("idle", "bound", "idle")
    hung = start("hung", "bound", "deadlock")
    threads = Path(f"/proc/{hung.pid}/task")
    wait_for(
        lambda: sum("futex" in (t / "wchan").read_text() for t in threads.iterdir()) == 2, "it"
    )
    found = snapshot(pcctl, "--all")
    for name, container in found.items():
        assert container["verdict"]["code"] == "idle"
        assert "A hang looks the same" in container["verdict"]["message"]
        assert container["verdict"]["next"].endswith(f"pcctl stacks -c {name}")
        assert ("waiting for locks" in container["verdict"]["message"]) == (name == "hung")


@ONCE
def test_the_screen_names_the_runtime_and_ends_with_the_next_command(
    start, engine, daemon, new_client, scratch
):
    root = scratch()
    run(ROOT / "deploy/image-root", root, "perl")
    engine.make_image("perl:1", root)
    start("api", "perl", "-e", "1 while 1", image="perl:1", flags=["--cpus", "0.5"])
    screen = new_client({}).succeed("--host", daemon.url, "snapshot", "-c", "api", "-d", 1).stdout
    lines = screen.splitlines()
    assert len(lines) <= 24
    assert re.search(
        r"^CPU +0\.\d\d of a quota of 0\.50 CPUs, throttled in \d+", screen, re.MULTILINE
    )
    assert "Runtimes  perl" in lines
    assert lines[-2].startswith("Limited by its CPU quota")
    assert lines[-1].endswith(f"pcctl --host {daemon.url} profile -c api --mode wall")
