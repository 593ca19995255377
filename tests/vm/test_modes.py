"""The modes on Linux 6.1, which throttles a whole run queue, through the service."""

import json

import pytest
from profiles import profile
from rig.modes import throttled_seconds

OTHERS = "target neighbour dynamic"
STAT = {
    "v2": "/sys/fs/cgroup/system.slice/docker-$id.scope",
    "hybrid": "/sys/fs/cgroup/cpu/docker/$id",
}


@pytest.fixture
def quiet(service):
    """The guest with its usual work paused, and afterwards without what the test started."""
    service.run(f"docker pause {OTHERS}; docker import /mnt/waits.tar waits")
    yield service
    service.run(f"""
        docker ps -aq -f ancestor=waits | xargs -r docker rm -f
        systemctl stop work || true
        docker unpause {OTHERS}
    """)


def start(guest, name, act, flags=""):
    guest.run(f"docker run -d --name {name} --network none {flags} waits waits {act}")


def start_unit(guest, command):
    gives_back = "-E MALLOC_MMAP_THRESHOLD_=131072"
    guest.run(f"systemd-run -G --unit work {gives_back} /opt/workloads/{command}; sleep 2")


def share_of(stacks, *frames):
    return sum(n for stack, n in stacks.items() if set(frames) <= set(stack)) / stacks.total()


def test_throttling_agrees_with_cpu_stat(quiet, layout):
    start(quiet, "api", "busy", "--cpus 0.5 --cpuset-cpus 0")
    # The kernel's figures are read within the recording, since pcd's start takes a CPU here.
    readings = quiet.run(f"""
        id=$(docker inspect -f {{{{.Id}}}} api)
        rm -f out.pcprof
        pcctl profile -c api --mode wall -d 0 -o out.pcprof -o out.json >&2 &
        until (($(stat -c %s out.pcprof || echo 0) > 12)); do sleep 0.1; done
        cat /proc/uptime {STAT[layout]}/cpu.stat
        echo @
        sleep 10
        cat /proc/uptime {STAT[layout]}/cpu.stat
        kill -TERM $!
        wait $!
    """).split("@")
    throttled, elapsed = (
        read(readings[1]) - read(readings[0])
        for read in (throttled_seconds, lambda text: float(text.split()[0]))
    )
    report = json.loads((quiet.shared / "out.json").read_text())
    assert report["total"] == pytest.approx(report["duration_s"] * 1e6, rel=0.02)
    start_s = max(report["duration_s"] - elapsed, 0)
    window = json.loads(quiet.run(f"pcctl report out.pcprof --from {start_s:.3f}s --format json"))
    stall = window["throttled"][0]
    assert stall["function"] == "crunch"
    assert stall["total"] / window["total"] == pytest.approx(throttled / elapsed, rel=0.1)


def test_a_neighbour_is_named(quiet):
    for name in ("api", "hog"):
        start(quiet, name, "busy", "--cpuset-cpus 0")
    report, stacks = profile(quiet, "-c api --mode wall")
    assert share_of(stacks, "crunch", "[runqueue]") == pytest.approx(0.55, abs=0.12)
    assert (report["neighbours"][0]["name"], report["throttled"]) == ("hog", [])


def test_a_deadlock_is_found(quiet):
    start(quiet, "api", "deadlock")
    groups = json.loads(quiet.run("sleep 1; pcctl stacks -c api --json"))["groups"]
    assert {group["lock"] for group in groups if group["deadlock"]} == {"orders_lock", "stock_lock"}
    assert (groups[-1]["count"], "await_work" in groups[-1]["frames"]) == (30, True)


@pytest.mark.any_layout
def test_a_lock_and_a_peer_are_named(quiet):
    start(quiet, "api", "shares")
    report, _ = profile(quiet, "-c api --mode offcpu")
    assert report["peers"][0]["name"] == "127.0.0.1:5432"
    first = profile(quiet, "-c api --mode locks")[0]["locks"][0]
    assert (first["lock"], first["released_by"]["function"]) == ("orders_lock", "help")


@pytest.mark.any_layout
@pytest.mark.parametrize(("mode", "key"), [("memory", "growth"), ("alloc", "live")])
def test_a_leak_is_named(quiet, mode, key):
    start_unit(quiet, "heap 1 262144")
    quiet.run("systemctl kill -s USR1 work")
    report, _ = profile(quiet, f"--unit work --mode {mode}")
    assert report[key][0]["function"] == "leak"


@pytest.mark.any_layout
def test_a_function_that_throws_is_timed(quiet):
    start_unit(quiet, "calls throw")
    report, stacks = profile(quiet, "--unit work --mode latency --function shop::handle")
    assert report["calls"]["count"] > 100
    assert share_of(stacks, "shop::flush_log()", "[sleep]") > 0.02
    quiet.run("systemctl is-active work")
