"""Each target flag selects exactly its processes."""

import json
import os
import socket
import subprocess

import pytest
from rig import processes, wait_for
from rig.programs import hiding

MAIN, SECOND, CHILD, GRANDCHILD = "in_main_thread", "in_second_thread", "in_child", "in_grandchild"
SLOW = ["--cpus", "0.3"]


def labelled(**labels):
    prefixes = {"project": "com.docker.compose.", "service": "com.docker.compose."}
    return SLOW + [f"--label={prefixes.get(key, '')}{key}={value}" for key, value in labels.items()]


@pytest.fixture(scope="class")
def fleet(shared_engine):
    start = shared_engine.start
    yield {
        "a": start(
            "web1", "split-a", flags=labelled(tier="web", zone="x", project="p", service="web")
        ),
        "b": start(
            "web2", "split-b", flags=labelled(tier="web", zone="y", project="q", service="web")
        ),
        "c": start("db", "split-c", flags=labelled(tier="db", zone="x", project="p", service="db")),
    }
    shared_engine.clear()


class TestContainers:
    @pytest.mark.parametrize(
        ("flags", "expected"),
        [
            ("--container web1", "a"),
            ("-c {b.id}", "b"),
            ("-c {c.id:.10}", "c"),
            ("-c web1 -c db", "ac"),
            ("--label tier=web", "ab"),
            ("--label tier=web --label zone=x", "a"),
            ("--label tier=db -c web2", "bc"),
            ("--service web", "ab"),
            ("--service q/web", "b"),
            ("--all", "abc"),
            ("--container-of {b.pid}", "b"),
            ("--pid {a.pid} -p {c.pid}", "ac"),
        ],
    )
    def test_flags_select_exactly(self, fleet, pcctl, flags, expected):
        profile = pcctl.profile(*flags.format(**fleet).split(), duration="500ms")
        assert profile.having("hot_") == {f"hot_{letter}" for letter in expected}
        assert {p["pid"] for p in profile.json["processes"]} == {fleet[x].pid for x in expected}
        assert {c["id"] for c in profile.json["containers"]} == {fleet[x].id for x in expected}

    def test_a_container_named_in_several_ways_is_counted_once(self, fleet, pcctl):
        pid = fleet["a"].pid
        profile = pcctl.profile("-p", pid, "-c", "web1", "--service", "p/web", "-t", pid)
        (target,) = profile.json["targets"]
        assert target["kind"] == "container"
        assert profile.total < 1.3 * 999 * target["cpu_time_s"]

    def test_a_container_below_a_process_target_is_refused(self, fleet, pcctl):
        shim = processes.status(fleet["a"].pid)["PPid"]
        assert "counted twice" in pcctl.fail("profile", "-c", "web1", "-p", shim, status=2)[0]

    def test_cgroup_takes_a_path_with_or_without_its_mount_point(self, fleet, pcctl):
        path = processes.cgroup_v2_path(fleet["b"].pid)
        assert pcctl.profile("--cgroup", path, duration="500ms").having("hot_") == {"hot_b"}
        parent = f"{processes.cgroup_v2_mount()}{os.path.dirname(path)}/"
        assert len(pcctl.profile("--cgroup", parent, duration="500ms").having("hot_")) == 3

    def test_container_of_needs_no_engine(self, fleet, own_daemon, scratch):
        _, pcctl = own_daemon(engine_url=f"unix://{scratch()}/none.sock")
        profile = pcctl.profile("--container-of", fleet["c"].pid, duration="500ms")
        assert profile.having("hot_") == {"hot_c"}
        assert profile.json["containers"][0]["name"] == fleet["c"].id[:12]

    def test_ps_lists_the_running_containers(self, fleet, pcctl):
        rows = [line.split() for line in pcctl.succeed("ps").stdout.splitlines()]
        assert rows[0] == ["NAME", "ID", "IMAGE", "STATE", "PID"]
        assert rows[1] == ["db", fleet["c"].id[:12], "workloads:1", "running", str(fleet["c"].pid)]
        assert [row[0] for row in rows[2:]] == ["web1", "web2"]

        listing = json.loads(pcctl.succeed("ps", "--json").stdout)
        assert (listing["format_version"], listing["warnings"]) == (1, [])
        db = listing["containers"][0]
        assert (db["host"], db["id"], db["pid"]) == (
            socket.gethostname(),
            fleet["c"].id,
            fleet["c"].pid,
        )
        assert (db["labels"]["tier"], db["pod"], db["namespace"]) == ("db", None, None)


@pytest.fixture(scope="class")
def family(shared_engine):
    pid = shared_engine.start("family", "acts", "family").pid
    (child,) = wait_for(lambda: processes.named(pid, "child"), "the child")
    wait_for(lambda: processes.named(pid, "grandchild"), "the grandchild")
    second = wait_for(lambda: processes.threads(pid).get("second"), "the thread")
    inner = processes.status(child)["NSpid"].split()[-1]
    yield {"pid": pid, "child": child, "second": second, "inner": inner}
    shared_engine.clear()


class TestProcesses:
    @pytest.mark.parametrize(
        ("flags", "expected"),
        [
            ("-c family", {MAIN, SECOND, CHILD, GRANDCHILD}),
            ("--container-of {child}", {MAIN, SECOND, CHILD, GRANDCHILD}),
            ("--pid {pid}", {MAIN, SECOND, CHILD, GRANDCHILD}),
            ("--pid {child}", {CHILD, GRANDCHILD}),
            ("--pid {pid} --no-inherit", {MAIN, SECOND}),
            ("-c family -i", {MAIN, SECOND}),
            ("--tid {second}", {SECOND}),
            ("-t {pid}", {MAIN}),
            ("-c family --container-pid {inner}", {CHILD, GRANDCHILD}),
            ("-c family --container-pid {inner} -i", {CHILD}),
        ],
    )
    def test_flags_select_exactly(self, family, pcctl, flags, expected):
        profile = pcctl.profile(*flags.format(**family).split(), duration="500ms")
        assert profile.having("in_") == expected

    def test_a_thread_given_as_a_process_gets_both_right_flags(self, family, pcctl):
        _, hint = pcctl.fail("profile", "--pid", family["second"])
        assert hint == f"use --tid {family['second']} or --pid {family['pid']}"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], {"in_late_thread", "in_late_child"}), (["-i"], {"in_late_thread"})],
)
@pytest.mark.once
def test_later_threads_and_children_follow_their_process(engine, pcctl, flags, expected):
    container = engine.start("late", "acts", "late-family")
    container.await_ready()
    recording = pcctl.start("--pid", container.pid, *flags)
    container.cue()
    recording.await_function("in_late_thread", 200)
    assert recording.interrupt().having("in_") == expected


def test_a_matching_container_that_starts_later_is_included_and_a_gap_stated(
    engine, pcctl, capture
):
    engine.start("first", "acts", "idle", flags=labelled(tier="web"))
    recording = pcctl.start("--label", "tier=web")
    engine.start("other", "split-a", flags=labelled(tier="db"))
    engine.start("second", "split-b", flags=labelled(tier="web"))
    recording.await_function("hot_b")
    profile = recording.interrupt()
    assert profile.having("hot_") == {"hot_b"}
    if capture == "copy":
        assert "second started during the recording" in profile.warnings["late_start"]["message"]
    else:
        assert "late_start" not in profile.warnings


def test_a_container_is_all_of_its_nested_cgroups(engine, pcctl):
    container = engine.start("nested", "acts", "family")
    (child,) = wait_for(lambda: processes.named(container.pid, "child"), "the child")
    top = processes.cgroup_v2_mount() / processes.cgroup_v2_path(container.pid).lstrip("/")
    for name, pid in (("init", container.pid), ("work", child)):
        (top / name).mkdir()
        (top / name / "cgroup.procs").write_text(str(pid))
    assert pcctl.profile("-c", "nested").having("in_") == {MAIN, SECOND, CHILD, GRANDCHILD}


def test_unit_finds_its_cgroup_below_any_slice(new_cgroup, on_host, programs, pcctl):
    """The guest tier does this under a real systemd."""
    stem = f"pcdtest{os.getpid()}"
    parent = new_cgroup(processes.cgroup_v2_mount() / f"{stem}.slice")
    for letter in "ab":
        unit = new_cgroup(parent / f"{stem}-{letter}.service")
        (unit / "cgroup.procs").write_text(str(on_host(programs / f"split-{letter}").pid))
    assert pcctl.profile("--unit", f"{stem}-a").having("hot_") == {"hot_a"}
    assert pcctl.profile("--unit", f"{stem}.slice").having("hot_") == {"hot_a", "hot_b"}
    _, hint = pcctl.fail("profile", "--unit", f"{stem}-a.servce")
    assert "systemctl list-units" in hint


def test_with_no_cgroup_tree_a_container_is_sampled_thread_by_thread(engine, own_daemon):
    _, pcctl = own_daemon(prefix=hiding("/sys/fs/cgroup"))
    engine.start("neighbour", "split-b", flags=SLOW)
    container = engine.start("api", "acts", "late-family")
    container.await_ready()
    recording = pcctl.start("-c", "api")
    container.cue()
    engine.docker("exec", "-d", "api", "split-a")
    recording.await_function("hot_a", 200)
    profile = recording.interrupt()

    assert profile.having("in_") == {"in_late_thread", "in_late_child"}
    assert profile.having("hot_") == {"hot_a"}
    assert profile.json["targets"][0]["per_thread"]
    assert profile.quality["cpu_coverage"] >= 0.95
    assert "thread by thread" in profile.warnings["per_thread_events"]["message"]


def test_a_process_with_more_threads_than_the_soft_descriptor_limit(on_host, programs, own_daemon):
    target = on_host(programs / "acts", "many-threads", "500", stdout=subprocess.PIPE)
    assert target.stdout.readline() == b"ready\n"
    _, pcctl = own_daemon(prefix=["prlimit", "--nofile=256:"])
    assert pcctl.profile("--pid", target.pid).having("in_") == {MAIN}

    _, pcctl = own_daemon(prefix=["prlimit", "--nofile=64:64"])
    cause, hint = pcctl.fail("profile", "--pid", target.pid)
    assert "too few descriptors" in cause
    assert "ulimit" in hint


@pytest.mark.once
def test_a_recording_ends_with_its_process(on_host, programs, pcctl):
    target = on_host(programs / "split", "2")
    profile = pcctl.start("--pid", target.pid, duration=600).finish()
    assert profile.json["targets"][0]["end"]["reason"] == "exited"
    assert profile.json["containers"] == []
    assert "three_quarters" in profile.names
