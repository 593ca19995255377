"""`pcctl stat`: exact totals, rows that add up to them, and events that cannot be had."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from rig import processes, wait_for
from rig.counting import CALLS, GETPPID, Counting, Counts, PerfStat, count_command, values
from rig.programs import hiding
from test_events import has_counters

ALL_CALLS = sum(CALLS.values())
OWN_CALLS = CALLS["tree"] + CALLS["threaded"]


@pytest.fixture
def held_tree(on_host, programs):
    tree = on_host(programs / "tree", "held", stdout=subprocess.PIPE)
    assert tree.stdout.readline() == b"ready\n"
    return tree


def release(tree):
    tree.send_signal(signal.SIGUSR1)
    assert tree.wait(60) == 0


def test_a_tree_of_processes_is_counted_as_perf_stat_counts_it(pcctl, held_tree):
    events = f"raw_syscalls:sys_enter,{GETPPID},page-faults,task-clock"
    perf = PerfStat(pcctl.folder, held_tree.pid, events)
    plain = Counting(pcctl, "-p", held_tree.pid, "-e", events)
    by_thread = Counting(pcctl, "-p", held_tree.pid, "-e", events, "--per-thread")
    release(held_tree)
    results = [plain.finish(), by_thread.finish()]
    theirs = perf.finish()
    for ours in results:
        print(ours.total, theirs)
        assert ours.total["raw_syscalls:sys_enter"] == theirs["raw_syscalls:sys_enter"]
        assert ours.total[GETPPID] == theirs[GETPPID] == ALL_CALLS
        assert ours.total["page-faults"] == pytest.approx(theirs["page-faults"], rel=0.01)
        assert ours.total["task-clock"] == pytest.approx(theirs["task-clock"], rel=0.02)
        assert sum(values(part)[GETPPID] for part in ours.json["intervals"]) == ALL_CALLS
        assert not ours.warnings
    assert results[1].by_name(GETPPID) == CALLS


def test_no_inherit_and_tid_leave_children_out(pcctl, held_tree):
    process = Counting(pcctl, "-p", held_tree.pid, "-i", "-e", GETPPID, "--per-thread")
    thread = Counting(pcctl, "-t", held_tree.pid, "-e", GETPPID, "--per-thread")
    release(held_tree)
    assert process.finish().by_name(GETPPID) == {name: CALLS[name] for name in ("tree", "threaded")}
    assert thread.finish().by_name(GETPPID) == {"tree": CALLS["tree"]}


@pytest.mark.parametrize("place", ["host", "container"])
def test_a_command_is_counted_from_its_exec_with_every_descendant(
    place, engine, daemon, new_client, programs
):
    pcctl = new_client({"PCD_HOST": daemon.url, "DOCKER_HOST": engine.url})
    flags, tree = ["-e", f"{GETPPID},syscalls:sys_enter_execve"], programs / "tree"
    if place == "container":
        engine.start("api", "acts", "repeat", "/usr/bin/acts", "brief", flags=["--cpus", "1"])
        flags, tree = [*flags, "-c", "api"], "/usr/bin/tree"
    counts = count_command(pcctl, *flags, "--per-process", "--", tree)
    assert counts.total[GETPPID] == ALL_CALLS
    # The call that starts the command began before the counting did.
    assert counts.total["syscalls:sys_enter_execve"] == 1
    assert counts.by_name(GETPPID) == {
        "tree": OWN_CALLS,
        "forked": 4000,
        "daemonized": 8000,
        "execed": 16000,
    }
    assert "Exited with code 0" in counts.screen
    assert count_command(pcctl, *flags, "-i", "--", tree).total[GETPPID] == OWN_CALLS


def test_a_plain_user_counts_their_own_command_in_user_space(plain_user, programs):
    pcctl = plain_user({})
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        assert "no permission to count" in pcctl.fail("stat", "--", "true", status=125)[0]
        return
    counts = count_command(pcctl, "--per-process", "--", programs / "tree")
    kernel_too = "page-faults" in counts.total
    faults = counts.by_name("page-faults" if kernel_too else "page-faults:u")
    assert faults["daemonized"] == pytest.approx(2000, rel=0.05)
    assert sum(faults.values()) == pytest.approx(10000, rel=0.05)
    assert kernel_too != ("user_space_only" in counts.warnings)
    assert kernel_too != (counts.total["context-switches"] is None)


def test_a_container_has_rows_for_the_exited_the_living_and_those_who_entered(engine, pcctl):
    container = engine.start("api", "tree", "linger")
    engine.start("quiet", "acts", "idle")
    container.await_ready()
    by_process = Counting(pcctl, "-c", "api", "-e", GETPPID, "--per-process")
    by_container = Counting(pcctl, "--all", "-e", f"{GETPPID},task-clock", "--per-container")
    container.cue()
    wait_for(lambda: "done" in engine.docker("logs", "api"), "the tree to finish")
    counts = by_process.interrupt()
    assert counts.by_name(GETPPID) == {
        "tree": OWN_CALLS,
        "forked": 4000,
        "daemonized": 8000,
        "execed": 16000,
        "lingering": 32000,
    }
    first = next(row for row in counts.rows if row["name"] == "tree")
    assert (first["container"], first["pid"], first["container_pid"]) == ("api", container.pid, 1)

    engine.docker("exec", "api", "tree")
    counts = by_container.interrupt()
    rows = {row["container"]: values(row) for row in counts.rows}
    assert rows["quiet"] == {GETPPID: 0, "task-clock": 0}
    # The engine's launcher asks for its parent too, a few times.
    assert 0 <= rows["api"][GETPPID] - (2 * ALL_CALLS + 32000) < 10


def test_what_the_rows_miss_is_under_other(engine, daemon, pcctl):
    container = engine.start("api", "acts", "idle")
    counting = Counting(pcctl, "--container-of", container.pid, "-e", GETPPID, "--per-thread")
    (broker,) = processes.named(daemon.pid, "pcd-broker")
    with processes.stopped(broker):
        engine.docker("exec", "api", "tree")
    counts = counting.interrupt()
    assert counts.by_name(GETPPID) == {"[other]": counts.total[GETPPID]}
    assert counts.total[GETPPID] >= ALL_CALLS
    assert "[other]" in counts.screen


def test_without_cgroup_events_a_container_is_counted_thread_by_thread(engine, own_daemon):
    _, pcctl = own_daemon(prefix=hiding("/sys/fs/cgroup"))
    container = engine.start("api", "tree", "held")
    container.await_ready()
    counting = Counting(pcctl, "-c", "api", "-e", GETPPID)
    container.cue()
    engine.docker("wait", "api")
    counts = counting.interrupt()
    assert counts.total[GETPPID] == ALL_CALLS
    assert "per_thread_events" in counts.warnings


def test_every_spelling_of_an_event_counts_the_same_thing(pcctl, programs):
    spellings = (
        "{faults,task-clock}:D,software/config=0x2,name=coded/,faults:upp,faults:k,faults:ukh"
    )
    counts = count_command(
        pcctl, "-e", spellings, "-e", "syscalls:sys_enter_getpp*", "--", programs / "tree"
    )
    total = counts.total
    assert total["faults:D"] == total["coded"] == total["faults:ukh"] >= 10000
    assert total["faults:upp"] + total["faults:k"] == total["coded"]
    assert total[GETPPID] == ALL_CALLS
    assert all(counter["running"] == 1 for counter in counts.json["counters"])
    used = total["task-clock:D"] / 1e9 / counts.json["duration_s"]
    assert counts.json["metrics"]["cpus_used"] == pytest.approx(used, rel=0.001)


def test_an_unsupported_event_is_marked_and_the_rest_still_count(pcctl):
    events = "{software/config=0x7f/,page-faults},armv0_none/event=1/"
    counts = count_command(
        pcctl, "-e", events, "--topdown", "--flops", "--", "sh", "-c", "exit 9", status=9
    )
    none, faults, absent = counts.json["counters"][:3]
    assert (none["supported"], none["value"], absent["value"]) == (False, None, None)
    assert faults["value"] > 0
    assert re.search(r"not supported +software/config=0x7f/ +this machine has no", counts.screen)
    if not has_counters():
        assert "need hardware counters" in counts.warnings["no_topdown"]["message"]
        assert "pcctl snapshot" in counts.warnings["no_flops"]["hint"]


def test_text_goes_to_standard_output_with_a_line_for_each_interval(engine, pcctl):
    engine.start("odd", "acts", "odd-name")
    done = pcctl.succeed("stat", "-c", "odd", "-d", "500ms", "-I", "100ms", "--per-thread")
    assert done.stderr == ""
    assert len(re.findall(r"^ +0\.\d{3} +[\d.]+ ms ", done.stdout, re.MULTILINE)) >= 3
    assert re.search(r"ms +task-clock +\d\.\d\d CPUs used", done.stdout)
    assert "</script>" in done.stdout
    assert "\x1b" not in done.stdout
    counts = Counts(pcctl.succeed("stat", "-c", "odd", "-d", "300ms", "--json").stdout)
    charged = counts.json["targets"][0]["cpu_time_s"] * 1e9
    assert counts.total["task-clock"] == pytest.approx(charged, rel=0.15)


@pytest.mark.parametrize(
    ("words", "cause", "cure"),
    [
        ("-p 1 -e instrucions", 'unknown event "instrucions"', 'did you mean "instructions"?'),
        ("-p 1 -e L1-dcache-lods", "unknown event", '"L1-dcache-loads" or "L1-icache-loads"'),
        ("-p 1 -e sched:sched_swich", "unknown tracepoint", '"sched:sched_switch"'),
        ("-p 1 -e sofware/config=2/", 'no PMU named "sofware"', '"software"'),
        ("-p 1 -e software/config=x/", "config=x is not a number", "cpu/event=0x3c"),
        ("-p 1 -e uprobe/config=1/", "pcd sets no uprobes", "tracepoint"),
        ("-p 1 -e {cs,faults", "is malformed", "{cycles,instructions}"),
        ("-p 1 -e syscalls:*", "more than 128 events", "several runs"),
        ("-p 1 -I 1ms", "interval is out of range", "10ms"),
        ("-e cs", "nothing to count was named", "--container"),
    ],
)
def test_wrong_usage_names_its_cause_and_cure(pcctl, held_tree, words, cause, cure):
    line, hint = pcctl.fail("stat", *words.replace("-p 1", f"-p {held_tree.pid}").split(), status=2)
    assert cause in line
    assert cure in hint


def test_a_command_that_cannot_start_gets_the_cause(pcctl):
    (pcctl.folder / "data").write_text("")
    assert "No such file" in pcctl.fail("stat", "-o", "a.json", "--", "./nothing", status=127)[0]
    assert "Permission denied" in pcctl.fail("stat", "--", "./data", status=126)[0]
    assert "-o" in pcctl.fail("stat", "--json", "--", "true", status=125)[1]
    assert not (pcctl.folder / "a.json").exists()


def test_a_newcomer_brings_no_outsider_and_costs_nothing_once_it_has_gone(
    daemon, pcctl, new_cgroup, on_host, programs
):
    cgroup = new_cgroup(processes.cgroup_v2_mount() / f"pcdtest{os.getpid()}")
    shell = on_host("sh", "-c", f"{programs}/tree held; exit", stdout=subprocess.PIPE)
    assert shell.stdout.readline() == b"ready\n"
    counting = Counting(pcctl, "--cgroup", cgroup, "-e", GETPPID, "--per-process")
    (broker,) = processes.named(daemon.pid, "pcd-broker")

    def n_events():
        return processes.open_files(broker).count("anon_inode:[perf_event]")

    at_rest = n_events()
    (cgroup / "cgroup.procs").write_text(str(shell.pid))
    wait_for(lambda: n_events() > at_rest, "pcd to notice the shell")
    os.kill(processes.named(shell.pid, "tree")[0], signal.SIGUSR1)
    shell.wait(60)
    # A ring for each CPU stays, for the next.
    wait_for(lambda: n_events() <= at_rest + os.cpu_count(), "pcd to let go")
    counts = counting.interrupt()
    assert counts.total[GETPPID] == 0
    assert [row["name"] for row in counts.rows] == ["sh"]
