"""Many recordings, at once and in a row, leave the daemon as they found it."""

import contextlib
import os
import random
import signal
import time
from collections import Counter

import health
import pytest
from rig import processes

GROWTH_KIB = 256  # the allocator's slack, which a leak of 300 bytes a recording would pass


class Site:
    """A daemon that has served each kind of request once."""

    def __init__(self, engine, daemon, pcctl):
        self.daemon, self.pcctl = daemon, pcctl
        self.container = engine.start("api", "split", flags=["--cpus", "0.5"])
        self.holdings = health.at_rest(daemon, pcctl)
        pcctl.profile("-c", "api", duration=0.1)
        self.memory = self.weigh()

    def weigh(self):
        health.await_holdings(self.daemon, self.holdings)
        return sum(map(health.anonymous_kib, self.holdings))

    def assert_as_before(self):
        growth = self.weigh() - self.memory
        print(f"{self.memory} KiB grew by {growth}")
        assert growth <= GROWTH_KIB
        health.assert_undisturbed(self.container)
        assert "three_quarters" in self.pcctl.profile("-c", "api", duration=0.3).names


@pytest.fixture
def site(engine, own_daemon):
    return Site(engine, *own_daemon())


def test_thirty_two_recordings_at_once(site):
    words = ["-c", "api", "-F", 199, "--capture"]
    recordings = [site.pcctl.start(*words, ("bpf", "copy")[n % 2]) for n in range(32)]
    assert "32 of them yours" in site.pcctl.fail("profile", "-c", "api")[0]
    assert "api" in site.pcctl.succeed("ps").stdout
    recordings[-1].await_function("three_quarters", 200)
    for recording in recordings:
        recording.process.send_signal(signal.SIGINT)
    for recording in recordings:
        profile = recording.finish()
        assert profile.share(health.SPLIT) > 0.95
        assert profile.json["lost"] == 0
    site.assert_as_before()


FAULTS = [
    None,
    *((victim, signal.SIGKILL) for victim in ("pcctl", "pcd-broker", "pcd-worker", "pcd-namer")),
    *(
        (victim, signal.SIGSTOP)
        for victim in ("pcctl", "pcd", "pcd-server", "pcd-broker", "pcd-worker")
    ),
    ("pcctl", signal.SIGINT),
    ("pcctl", signal.SIGHUP),
    ("pcd", signal.SIGHUP),
]


def strike(site, process, victim, number):
    """Return whether it was there to be struck."""
    crew = {process.pid: "pcctl", site.daemon.pid: "pcd", **processes.descendants(site.daemon.pid)}
    pids = [pid for pid, name in crew.items() if name == victim and processes.status(pid)]
    with contextlib.suppress(ProcessLookupError):
        for pid in pids[:1]:
            os.kill(pid, number)
            if number == signal.SIGSTOP:
                time.sleep(0.05)
                os.kill(pid, signal.SIGCONT)
    return bool(pids)


def test_a_thousand_recordings_in_a_row_with_random_faults(site):
    chance = random.Random(1)
    struck, ends = Counter(), Counter()
    path = site.pcctl.folder / "a.pcprof"
    target = [["-c", "api"], ["--pid", site.container.pid]]
    for _ in range(1000):
        fault, back_end = chance.choice(FAULTS), chance.choice(["bpf", "copy"])
        words = [*chance.choice(target), "--capture", back_end, "-e", "cpu-clock:u", "-o", path]
        lead_s = 0.3 if fault and fault[0] == "pcd-namer" else 0  # it is started when it is needed
        process = site.pcctl.spawn("profile", *words, "-d", f"{lead_s + 0.06:.2f}")
        time.sleep(lead_s + chance.uniform(0, 0.12))
        struck[fault] += bool(fault) and strike(site, process, *fault)
        profile, cause = health.outcome(process, path, site.pcctl)
        if not fault or fault[1] == signal.SIGSTOP or fault[0] == "pcd":
            assert process.returncode == 0, (fault, cause)
        ends[process.returncode, bool(profile)] += 1
        path.unlink(missing_ok=True)
        site.pcctl.started.clear()
    print(struck, ends)
    assert all(struck[fault] >= 5 for fault in FAULTS[1:])
    assert not list(site.pcctl.folder.glob("*a.pcprof*"))
    site.assert_as_before()
