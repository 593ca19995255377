"""The gate on real recordings. They are taken in turns, so that both sides meet the same noise."""

import contextlib
import socket
import threading

import pytest
from rig import ROOT, run, wait_for, workloads
from rig.diffs import EXCEEDED, INCONCLUSIVE, PASSED, Diff, sides
from rig.programs import Client

BUILDS = {
    "base": ["-no-pie"],
    "rebuilt": ["-pie", "-fPIE", "-O1", "-DPADDING"],
    "debug": ["-no-pie", "-g"],
    "slower": ["-no-pie", "-DPARSE=70"],
    "twice": ["-no-pie", "-DPARSE=150"],
}
# A loop that straddles two cache lines really is slower, which the gate rightly finds.
ALIGNED = ["-falign-functions=64", "-falign-loops=32"]
GATE = "--fail-above=5"


@pytest.fixture(scope="module")
def builds(scratch):
    folder = scratch()
    for name, flags in BUILDS.items():
        run(*workloads.CC, *ALIGNED, *flags, workloads.SOURCES / "job.c", "-o", folder / name)
    return folder


@pytest.fixture(scope="module")
def recorder(scratch, shared_daemon):
    return Client(scratch(), {"PCD_HOST": shared_daemon.url})


@pytest.fixture(scope="module")
def runs(builds, recorder):
    """Give five runs of each build, as paths with no extension."""
    runs = {name: [] for name in ("base", "rebuilt", "debug", "slower")}
    for turn in range(5):
        for name, stems in runs.items():
            stems.append(recorder.folder / f"{name}-{turn}")
            outputs = [f"--output={stems[-1]}.{kind}" for kind in ("pcprof", "folded", "pb.gz")]
            recorder.succeed("profile", "-F", "1999", *outputs, "--", builds / name, 1500)
    return runs


def compare(client, runs, new, kind):
    files = ([f"{stem}.{kind}" for stem in runs[name]] for name in ("base", new))
    return Diff(client, GATE, *sides(*files))


@pytest.mark.parametrize("kind", ["pcprof", "folded", "pb.gz"])
def test_a_rebuild_passes(recorder, runs, kind):
    diff = compare(recorder, runs, "rebuilt", kind)
    assert (diff.status, diff.complaint) == (PASSED, ""), diff
    for side in ("base", "new"):
        share = diff.functions["parse"][side] / diff.json[side]["total"]
        assert share == pytest.approx(0.5, abs=0.1), diff


def test_debug_data_that_brings_an_inlined_function_to_light_passes(recorder, runs):
    diff = compare(recorder, runs, "debug", "pcprof")
    assert diff.status == PASSED, diff
    assert diff.functions["spin"]["moved"]


@pytest.mark.parametrize("kind", ["pcprof", "folded", "pb.gz"])
def test_a_function_made_40_percent_slower_fails_by_name(recorder, runs, kind):
    diff = compare(recorder, runs, "slower", kind)
    assert (diff.status, diff.culprits) == (EXCEEDED, ["parse"]), diff
    assert "parse grew by" in diff.complaint
    assert diff.functions["parse"]["net_change"] == pytest.approx(0.2, abs=0.12), diff


class Load:
    """Keeps a server's queue full, and counts its answers."""

    def __init__(self, path):
        self.answered = 0
        self.socket = socket.socket(socket.AF_UNIX)
        wait_for(lambda: self.socket.connect_ex(str(path)) == 0, "the server to listen")
        self.socket.sendall(bytes(4096))
        self.thread = threading.Thread(target=self.keep_asking)
        self.thread.start()

    def keep_asking(self):
        with contextlib.suppress(OSError):
            while answers := self.socket.recv(4096):
                self.answered += len(answers)
                self.socket.sendall(answers)

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.socket.close()


def record_under_load(pcctl, path, *target):
    """Return the file, and how many requests were answered meanwhile."""
    with contextlib.closing(Load(path)) as load:
        recording = pcctl.start(*target, duration=4)
        before = load.answered
        recording.process.wait(60)
        answered = load.answered - before
    return recording.finish().path, answered


def check_saturated(pcctl, base, new):
    (base_path, base_work), (new_path, new_work) = base, new
    diff = Diff(pcctl, GATE, base_path, new_path)
    assert diff.status == INCONCLUSIVE, diff
    assert not diff.json["exceeded"]
    assert "--work" in diff.warnings["saturated"]["hint"]

    diff = Diff(pcctl, GATE, base_path, new_path, f"--work={base_work},{new_work}")
    assert diff.status == EXCEEDED, diff
    assert diff.culprits[0] == "parse", diff


@pytest.mark.parametrize(
    "limit", [[], ["--cpus", "0.2"], ["--cpuset-cpus", "0"]], ids=["free", "quota", "crowded"]
)
def test_a_saturated_server_made_twice_as_slow_needs_work_to_fail(
    builds, engine, pcctl, scratch, limit
):
    root, shared = scratch(), scratch()
    run(ROOT / "deploy/image-root", root, builds / "base", builds / "twice")
    engine.make_image("job:1", root)
    for number in range(2 * ("--cpuset-cpus" in limit)):
        engine.start(f"neighbour-{number}", "split", flags=limit)
    recordings = []
    for name in ("base", "twice"):
        flags = [*limit, "-v", f"{shared}:/shared"]
        engine.start(name, name, "serve", f"/shared/{name}", flags=flags, image="job:1")
        recordings.append(record_under_load(pcctl, shared / name, "-c", name))
    check_saturated(pcctl, *recordings)


def test_so_does_a_process_that_its_neighbours_hold_back(builds, programs, on_host, pcctl, scratch):
    pinned, shared = ["taskset", "-c", "0"], scratch()
    for _ in range(2):
        on_host(*pinned, programs / "split")
    recordings = []
    for name in ("base", "twice"):
        server = on_host(*pinned, builds / name, "serve", shared / name)
        recordings.append(record_under_load(pcctl, shared / name, "--pid", server.pid))
    check_saturated(pcctl, *recordings)
    base = Diff(pcctl, recordings[0][0], recordings[1][0]).json["base"]
    assert base["total"] < base["duration_s"] / 2
