"""Each party to a recording is killed or stopped at each of its stages."""

import contextlib
import os
import re
import signal
import time

import health
import pytest
from rig import processes, wait_for
from rig.engine import Engine

KILL, STOP = signal.SIGKILL, signal.SIGSTOP
STAGES = ["finding", "waiting", "sampling", "ending"]
FAULTS = pytest.mark.parametrize("fault", [KILL, STOP], ids=["killed", "stopped"])


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def engine_pid(engine):
    return int((engine.folder / "pid").read_text())


class Scene:
    """A recording of the container `api`, which is held at a stage."""

    def __init__(self, engine, daemon, pcctl, stage):
        self.engine, self.daemon, self.pcctl, self.stage = engine, daemon, pcctl, stage
        self.path = pcctl.folder / "0.pcprof"
        self.before = health.at_rest(daemon, pcctl)
        self.container = None if stage == "waiting" else engine.start("api", "split")
        self.held = None
        if stage == "finding":
            self._hold(engine_pid(engine))
            self.process = pcctl.spawn("profile", "-c", "api", "-d", 1, "-o", self.path)
            health.the_one(daemon, "pcd-broker")
        elif stage == "waiting":
            self.process = pcctl.spawn("profile", "-c", "api", "--wait", "-d", 1, "-o", self.path)
            health.the_one(daemon, "pcd-worker")
            time.sleep(0.3)
        else:
            recording = pcctl.start("-c", "api", duration=3 if stage == "sampling" else 0)
            self.process = recording.process
            recording.await_function("three_quarters")
        if stage == "ending":
            self._hold(health.the_one(daemon, "pcd-worker"))
            self.process.send_signal(signal.SIGINT)
            time.sleep(0.3)

    def _hold(self, pid):
        self.held = pid
        os.kill(pid, STOP)

    def strike(self, pid, fault, start=True):
        """Then let the recording go on, as far as it can."""
        os.kill(pid, fault)
        if fault == KILL:  # or a worker that was held may finish before its broker has gone
            wait_for(lambda: not processes.status(pid), "the victim to end")
        if self.held and self.held != pid:
            send(self.held, signal.SIGCONT)
        if self.stage == "waiting" and start:
            self.container = self.engine.start("api", "split")

    def outcome(self):
        return health.outcome(self.process, self.path, self.pcctl)

    def assert_whole(self):
        profile, cause = self.outcome()
        assert not cause
        assert profile.count(health.SPLIT) >= 0.9 * profile.total > 0

    def assert_fails(self, pattern):
        profile, cause = self.outcome()
        assert re.search(pattern, cause or "it did not fail")
        if self.stage in ("sampling", "ending"):
            assert profile.count(health.SPLIT) >= 50

    def assert_all_is_well(self):
        health.await_holdings(self.daemon, self.before)
        health.assert_undisturbed(self.container)
        assert "three_quarters" in self.pcctl.profile("-c", "api", duration=0.2).names


@pytest.fixture
def scene_at(shared_engine, engine, own_daemon, scratch):
    config = scratch() / "pcd.conf"
    scenes = []

    def make(stage, engine=shared_engine, stall="3s"):
        config.write_text(f"[limits]\nstall = {stall}\n")
        scenes.append(Scene(engine, *own_daemon(engine.url, words=["--config", config]), stage))
        return scenes[-1]

    yield make
    for scene in scenes:
        for pid in filter(
            None, [scene.held, scene.daemon.pid, *processes.descendants(scene.daemon.pid)]
        ):
            send(pid, signal.SIGCONT)


@FAULTS
@pytest.mark.parametrize(
    ("victim", "stage"),
    [*(("broker", stage) for stage in STAGES), *(("worker", stage) for stage in STAGES[1:])],
)
def test_a_broker_or_a_worker_ends_only_its_own_recording(scene_at, victim, stage, fault):
    scene = scene_at(stage)
    scene.strike(health.the_one(scene.daemon, f"pcd-{victim}"), fault)
    scene.pcctl.succeed("ps")
    if (victim, stage, fault) == ("broker", "ending", STOP):  # it had nothing left to do
        scene.assert_whole()
    else:
        scene.assert_fails(
            f"pcd's {victim} " + ("stopped responding" if fault == STOP else ".*end")
        )
    scene.assert_all_is_well()


@FAULTS
@pytest.mark.parametrize("stage", STAGES[2:])
def test_a_namer_costs_at_most_the_names_that_it_was_asked_for(scene_at, stage, fault):
    scene = scene_at(stage)
    scene.strike(health.the_one(scene.daemon, "pcd-namer"), fault)
    scene.assert_whole()
    scene.assert_all_is_well()


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("victim", ["pcd", "pcd-server"])
def test_a_daemon_that_is_killed_leaves_nothing_behind(scene_at, victim, stage):
    scene = scene_at(stage)
    crew = processes.descendants(scene.daemon.pid)
    scene.strike(health.the_one(scene.daemon, victim), KILL)
    scene.assert_fails("pcd")
    scene.daemon.process.wait(10)
    wait_for(lambda: not any(map(processes.status, crew)), "pcd's children to go", seconds=5)
    health.assert_undisturbed(scene.container)


@pytest.mark.parametrize("stage", STAGES)
def test_a_recording_does_not_need_the_supervisor(scene_at, stage):
    scene = scene_at(stage)
    scene.strike(scene.daemon.pid, STOP)
    scene.assert_whole()
    send(scene.daemon.pid, signal.SIGCONT)
    scene.assert_all_is_well()


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("victim", ["pcd-server", "pcctl"])
def test_a_server_or_a_client_that_pauses_loses_nothing(scene_at, victim, stage):
    scene = scene_at(stage)
    pid = scene.process.pid if victim == "pcctl" else health.the_one(scene.daemon, victim)
    scene.strike(pid, STOP)
    time.sleep(4.5)  # longer than `stall`
    send(pid, signal.SIGCONT)
    scene.assert_whole()
    scene.assert_all_is_well()


def test_a_client_gives_up_on_a_server_that_stays_stopped(scene_at):
    scene = scene_at("sampling")
    server = health.the_one(scene.daemon, "pcd-server")
    scene.strike(server, STOP)
    scene.assert_fails("silent for 60 s")
    send(server, signal.SIGCONT)
    scene.assert_all_is_well()


@pytest.mark.parametrize("stage", STAGES)
def test_a_client_that_is_killed_takes_its_recording_with_it(scene_at, stage):
    scene = scene_at(stage)
    scene.strike(scene.process.pid, KILL)
    profile, _ = scene.outcome()
    assert bool(profile) == (stage in STAGES[2:])
    assert not profile or "cut_short" in profile.warnings
    scene.assert_all_is_well()


@FAULTS
@pytest.mark.parametrize("stage", ["finding", *STAGES[2:]])
def test_a_container_that_ends_or_stops_keeps_what_it_had_done(scene_at, stage, fault):
    scene = scene_at(stage)
    scene.strike(scene.container.pid, fault)
    profile, cause = scene.outcome()
    if stage != "finding":
        assert not cause
        assert profile.count(health.SPLIT) >= 50
    elif cause:
        assert re.search("not running|cannot be found", cause)
    else:
        assert not profile.count(health.SPLIT)
    health.await_holdings(scene.daemon, scene.before)


def test_an_engine_that_is_slow_about_each_of_many_containers_is_no_stall(
    engine, interposed, scratch
):
    for number in range(10):
        engine.start(f"idle{number}", "acts", "idle")
    (config := scratch() / "pcd.conf").write_text("[limits]\nstall = 3s\n")
    _, _, pcctl = interposed({"connect": lambda _: time.sleep(0.5)}, words=["--config", config])
    assert len(pcctl.profile("--all", duration=0.1).json["containers"]) == 10


@pytest.fixture
def own_engine(scratch, programs):
    engine = Engine(scratch())
    engine.make_image("workloads:1", programs.parents[1])
    pid, orphans = engine_pid(engine), []
    yield engine, orphans
    send(pid, signal.SIGCONT)
    if not processes.status(pid):
        for orphan in orphans:
            send(orphan, KILL)
        wait_for(lambda: not any(map(processes.status, orphans)), "the engine's orphans to end")
    engine.stop()


@FAULTS
@pytest.mark.parametrize("stage", STAGES)
def test_the_engine_is_needed_only_to_find_a_container(own_engine, scene_at, stage, fault):
    engine, orphans = own_engine
    scene = scene_at(stage, engine, stall="30s")
    orphans += processes.descendants(engine_pid(engine))
    if scene.container:
        orphans += [scene.container.pid, int(processes.status(scene.container.pid)["PPid"])]
    scene.strike(engine_pid(engine), fault, start=False)
    if (stage, fault) == ("waiting", STOP):  # nothing can start meanwhile
        time.sleep(4.5)
        send(engine_pid(engine), signal.SIGCONT)
        scene.container = engine.start("api", "split")
        scene.assert_whole()
    elif stage in STAGES[:2]:
        scene.assert_fails("engine|Docker")
    else:
        scene.assert_whole()
    health.await_holdings(scene.daemon, scene.before)
    if scene.container:
        health.assert_undisturbed(scene.container)
