"""Hardware counters, on the PMU that the guest emulates: seven of them, one for cycles only."""

import json
import re

import pytest


@pytest.fixture(scope="module")
def workloads(cross_compile):
    return [
        cross_compile("tree", "tree.c", "-O2", "-pthread", "-DSTEPS=20000000", "-DN_PAGES=1"),
        cross_compile("split", "split.c", "-O2"),
    ]


@pytest.fixture
def machine(guest, workloads):
    guest.install(*workloads)
    return guest


def perf_stat(guest, events, prefix=""):
    """Return each event's count and the share of the time for which it ran."""
    rows = guest.run(f"{prefix} perf stat -x';' -e '{events}' -- tree 2>&1").splitlines()
    return [
        (float(row.split(";")[0]), float(row.split(";")[4]) / 100)
        for row in rows
        if row[0].isdigit()
    ]


def pcctl_stat(guest, flags):
    screen = guest.run(f"pcctl stat {flags} -o counts.json -- tree 2>&1")
    return guest.read_json("counts.json"), screen


def test_pinned_user_instructions_over_a_tree_agree_with_perf(machine):
    ((theirs, _),) = perf_stat(machine, "instructions:uD")
    for flags in ("", "--per-thread"):
        document, _ = pcctl_stat(machine, f"-e instructions:uD {flags}")
        (ours,) = document["counters"]
        print(f"instructions:uD {flags}: {ours['value']} against {theirs:.0f}")
        assert ours["value"] == pytest.approx(theirs, rel=0.0001)
        assert ours["running"] == 1
    # This kernel does not tell an exited thread's count, so its first moments are under [other].
    assert "exits_not_told" in [warning["code"] for warning in document["warnings"]]
    rows = {row["name"]: row["counters"][0]["value"] for row in reversed(document["rows"])}
    print(rows)
    assert sum(row["counters"][0]["value"] for row in document["rows"]) == ours["value"]
    for name in ("tree", "threaded", "forked", "daemonized", "execed"):
        assert rows[name] == pytest.approx(theirs / 5, rel=0.05)


@pytest.mark.parametrize("flags", ["", "--per-process"])
def test_events_that_take_turns_are_scaled_as_perf_scales_them(machine, flags):
    ((exact, _),) = perf_stat(machine, "instructions:u")
    events = ",".join(["instructions:u"] * 8)
    theirs = perf_stat(machine, events)
    document, screen = pcctl_stat(machine, f"-e {events} {flags}")
    ours = document["counters"]
    print("errors:", [f"{counter['value'] / exact - 1:+.2%}" for counter in ours])
    print("perf's:", [f"{value / exact - 1:+.2%}" for value, _ in theirs])
    mean = sum(counter["value"] for counter in ours) / 8
    assert mean == pytest.approx(sum(value for value, _ in theirs) / 8, rel=0.01)
    for counter in ours:
        assert counter["value"] == pytest.approx(exact, rel=0.1)  # perf's are off by up to 5% too
        assert counter["raw"] / counter["value"] == pytest.approx(counter["running"], abs=0.01)
    if not flags:
        assert sum(counter["running"] for counter in ours) / 8 == pytest.approx(0.75, abs=0.01)
    assert "scaled up from" in screen
    assert ("not broken down" in screen) == bool(flags)


def test_a_pinned_event_that_gets_no_counter_says_so(machine):
    document, screen = pcctl_stat(machine, "-e " + ",".join(["instructions:uD"] * 7))
    states = [counter["state"] for counter in document["counters"]]
    assert sorted(states) == ["counted"] * 6 + ["lost_counter"]
    assert document["counters"][states.index("lost_counter")]["value"] is None
    assert "lost its counter" in screen


def test_a_group_that_is_too_large_loses_only_what_does_not_fit(machine):
    document, _ = pcctl_stat(machine, "-e '{" + ",".join(["instructions"] * 7) + "}:u'")
    *counted, last = document["counters"]
    assert len({counter["value"] for counter in counted}) == 1
    assert "rest of its group" in last["problem"]


def test_raw_published_coded_and_vendor_names_are_one_event(machine):
    pmu = machine.run("basename /sys/bus/event_source/devices/armv*").strip()
    events = f"instructions:u,r8:u,inst_retired:u,{pmu}/event=0x8/u,arm_ac57::INST_RETIRED:u"
    machine.run(f"""
        # libpfm4 knows real cores only, so this one passes for a Cortex-A57.
        sed 's/^CPU implementer.*/CPU implementer : 0x41/; s/^CPU part.*/CPU part : 0xd07/' \\
            /proc/cpuinfo >/tmp/cpuinfo
        mount --bind /tmp/cpuinfo /proc/cpuinfo
        trap 'umount /proc/cpuinfo' EXIT
        pcctl stat -e {events} -o counts.json -- tree
    """)
    counts = [counter["value"] for counter in machine.read_json("counts.json")["counters"]]
    assert counts == pytest.approx([counts[0]] * 5, rel=1e-6)
    assert counts[0] > 5 * 10_000_000


def test_the_usual_events_give_ipc_for_each_process_and_topdown_says_what_it_lacks(machine):
    document, screen = pcctl_stat(machine, "--per-process --topdown")
    assert document["metrics"]["ipc"] == pytest.approx(1, abs=0.01)
    (forked,) = (row for row in document["rows"] if row["name"] == "forked")
    assert forked["metrics"]["ipc"] == pytest.approx(1, abs=0.01)
    assert re.search(r"instructions +1\.00 instructions per cycle", screen)
    assert [warning["code"] for warning in document["warnings"]] == ["no_topdown", "exits_not_told"]


def test_a_cgroup_is_counted_on_every_cpu(smp_guest, workloads):
    """QEMU counts the instructions of both CPUs on each, so only one may work at a time: the
    tree runs on each in turn, while pcd is frozen."""
    smp_guest.install(*workloads)
    ((theirs, _),) = perf_stat(smp_guest, "instructions:u", "taskset -c 0")
    smp_guest.run("""
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control # any controller brings perf_event's
        top=/sys/fs/cgroup
        mkdir $top/counted $top/counting
        within() { sh -c 'echo $$ >$0/cgroup.procs; exec "$@"' "$@"; }
        within $top/counting pcctl stat --cgroup /counted -d 0 -I 100ms -e instructions:u \\
            -o counts.json 2>log &
        until grep -q time log; do sleep 0.05; done
        echo 1 >$top/counting/cgroup.freeze
        until grep -q 'frozen 1' $top/counting/cgroup.events; do sleep 0.05; done
        for cpu in 0 1; do (taskset -pc $cpu $BASHPID; within $top/counted tree); done
        echo 0 >$top/counting/cgroup.freeze
        rmdir $top/counted
        wait
    """)
    document = smp_guest.read_json("counts.json")
    assert not document["warnings"]
    assert document["counters"][0]["value"] == pytest.approx(2 * theirs, rel=0.001)


def test_sampling_on_cycles_agrees_with_perf(machine):
    machine.attempt("perf record -q -e cycles -c 1000003 -o /tmp/perf.data -- split 1")
    symbols = machine.run("perf script -i /tmp/perf.data -F ip,sym").split()
    machine.attempt("pcctl profile -e cycles --period 1000003 -o p.json -- split 1")
    profile = machine.read_json("p.json")
    ours = {function["name"]: function["self"] for function in profile["functions"]}
    names = ("three_quarters", "one_quarter")
    shares = [count(names[0]) / sum(map(count, names)) for count in (ours.get, symbols.count)]
    print(f"cycles: {shares}, of {profile['samples']} and {len(symbols) // 2} samples")
    assert shares == pytest.approx([0.75, 0.75], abs=0.04)
    # A cycle is a nanosecond here. The program ran for a second, less what each profiler took.
    assert len(symbols) / 2 == pytest.approx(1000, rel=0.02)
    assert profile["samples"] == pytest.approx(profile["targets"][0]["cpu_time_s"] * 1000, rel=0.02)


def test_two_sampled_events_give_ipc_by_function(machine):
    machine.attempt(
        "pcctl profile -e '{cycles,instructions}' --period 1000003 -o p.pcprof -- split 1"
    )
    profile = json.loads(machine.run("pcctl report p.pcprof --format json"))
    (hot,) = (row for row in profile["function_events"] if row["name"] == "three_quarters")
    assert hot["metrics"]["ipc"] == pytest.approx(1, abs=0.03)
    assert re.search(r"cycles +instructions +IPC +function", machine.run("pcctl report p.pcprof"))
