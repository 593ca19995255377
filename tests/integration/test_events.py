"""The choice of event, and how often it is sampled."""

import re
import subprocess

import pytest
from rig import run


def has_counters():
    stat = subprocess.run(
        ["perf", "stat", "-e", "cycles", "true"], capture_output=True, check=False
    )
    return b"not supported" not in stat.stderr


def test_the_probed_event_is_stored_and_shown_and_a_named_one_is_never_swapped(engine, pcctl):
    engine.start("api", "split")
    profile = pcctl.profile("-c", "api", duration="500ms")
    assert f"Sampled on {profile.json['event']} at 999 Hz" in profile.screen
    if has_counters():
        assert profile.json["event"] == "cycles"
        return
    assert profile.json["event"] == "cpu-clock"
    assert profile.json["series"][0]["choice"] == "no hardware counters here"
    for event in ("cycles", "instructions:upp", "LLC-load-misses", "r01c2"):
        cause, hint = pcctl.fail("profile", "-c", "api", "-e", event)
        assert cause == f'this machine cannot sample on "{event}"'
        assert "cpu-clock" in hint


@pytest.mark.parametrize(
    ("flags", "period_ns"),
    # None is in step with the scheduler's tick, on which a busy CPU changes hands.
    [(["-F", "213"], 4_694_835), (["-F3999"], 250_062), (["--period", "2130000"], 2_130_000)],
)
@pytest.mark.once
def test_frequency_and_period_set_the_rate(engine, pcctl, flags, period_ns):
    engine.start("api", "split")
    profile = pcctl.profile("-c", "api", "-e", "task-clock", *flags)
    assert profile.json["series"][0]["period"] == period_ns
    due = profile.json["targets"][0]["cpu_time_s"] * 1e9 / period_ns
    assert profile.json["samples"] + profile.json["lost"] == pytest.approx(due, rel=0.2)


@pytest.mark.once
def test_modifiers_keep_only_user_or_only_kernel_time(engine, pcctl):
    engine.start("api", "split")
    engine.docker("exec", "-d", "api", "acts", "zeros")
    user = pcctl.profile("-c", "api", "-e", "cpu-clock:u")
    assert "three_quarters" in user.names
    assert not any(name.endswith("_[k]") for name in user.names)
    kernel = pcctl.profile("-c", "api", "-e", "cpu-clock:k")
    assert kernel.share("read_zeros") > 0.8
    assert all(stack[-1].endswith("_[k]") for stack in kernel.stacks)


def faults_of(engine, pcctl, *flags):
    container = engine.start("api", "acts", "fault", "20000")
    container.await_ready()
    recording = pcctl.start("-c", "api", "-e", "page-faults", *flags)
    container.cue()
    return recording.finish()


@pytest.mark.once
def test_a_period_samples_every_nth_event(engine, pcctl):
    profile = faults_of(engine, pcctl, "--period", "200")
    assert profile.count("touch_pages$") == pytest.approx(100, abs=3)
    assert profile.quality["cpu_coverage"] is None
    assert "Sampled on page-faults every 200 events" in profile.screen


@pytest.mark.once
def test_samples_of_varying_period_are_weighed_by_it(engine, pcctl):
    profile = faults_of(engine, pcctl, "-F", "4000", "--stack-size", "512")
    assert profile.total == profile.json["total"] == profile.json["samples"]
    pcctl.succeed("report", profile.path, "-o", "faults.pb.gz")
    top = run("go", "tool", "pprof", "-top", pcctl.folder / "faults.pb.gz")
    assert "Type: page-faults" in top
    (line,) = (line for line in top.splitlines() if line.endswith(" touch_pages"))
    assert 5 * profile.json["samples"] < int(line.split()[0]) <= 20000 * 1.5


def test_a_tracepoint_can_be_sampled(engine, own_daemon):
    mount = 'mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null; exec "$@"'
    _, pcctl = own_daemon(prefix=["unshare", "--mount", "sh", "-c", mount, "-"])
    engine.start("api", "acts", "zeros")
    profile = pcctl.profile("-c", "api", "-e", "raw_syscalls:sys_enter", "--period", "1000")
    assert profile.share(";main;read_zeros;read$") == 1


@pytest.mark.parametrize("target", ["--container", "--pid"])
def test_several_events_share_one_profile_and_each_has_its_own_stacks(engine, pcctl, target):
    container = engine.start("api", "bound", "both")
    name = "api" if target == "--container" else container.pid
    recording = pcctl.start(target, name, "-e", "cpu-clock", "-e", "page-faults")
    recording.await_function("compute", 200)
    profile = recording.interrupt()
    assert [series["event"] for series in profile.json["series"]] == ["cpu-clock", "page-faults"]
    faults = profile.json["series"][1]["events"]
    rows = {row["name"]: row["events"] for row in profile.json["function_events"]}
    assert rows["touch_fresh_pages"]["page-faults"] == pytest.approx(faults, rel=0.01)
    assert rows["compute"]["page-faults"] == 0
    assert rows["compute"]["cpu-clock"] == pytest.approx(profile.count("compute$") * 1e6, rel=0.2)
    assert re.search(r"cpu-clock +page-faults +function", profile.screen)

    words = ["report", profile.path, "--format", "folded", "--series"]
    folded = pcctl.succeed(*words, "page-faults").stdout
    assert ";main;touch_fresh_pages " in folded
    assert "compute" not in folded
    assert pcctl.fail(*words, "cycles", status=2)[1] == "it has cpu-clock, page-faults"
