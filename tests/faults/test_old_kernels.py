"""With each newer feature of the kernel masked, its fallback gives the same profile."""

import signal

import health
import pytest
from debug_data import Image, build_id_path, split
from interposer import Interposer
from old_kernel import FEATURES
from rig import processes, wait_for
from rig.programs import Profile, hiding

ALL = "all since 4.18"


def masking(*names):
    return pytest.mark.parametrize("feature", [*names, ALL])


def assert_was_met(interposer, feature):
    assert interposer.refusals.total(), f"pcd never tried {feature}"


@pytest.fixture(scope="module")
def image(scratch):
    """Give a stripped program, whose names are behind a link to an absolute path."""
    image = Image(scratch() / "root")
    program = image.add("a")
    link = image.root / build_id_path(program)
    split(program, image.root / "opt/symbols", link=False)
    link.parent.mkdir(parents=True)
    link.symlink_to("/opt/symbols")
    return image


@masking(
    "bpf", "clone3", "close_range", "mapped BTF", "openat2", "PERF_FORMAT_LOST", "STATX_MNT_ID"
)
def test_a_container_has_its_stacks_and_its_debug_file(engine, image, interposed, feature):
    interposer, _, pcctl = interposed(FEATURES[feature])
    engine.start("other", "split")
    profile = image.profile(engine, pcctl, samples=500)
    assert profile.json["capture"] == ("copy" if feature in ("bpf", ALL) else "bpf")
    assert profile.share("^a;_start;.*;main;outer;hot_a;middle;innermost") > 0.95
    assert "three_quarters" not in profile.names
    assert profile.quality["cpu_coverage"] > 0.9
    assert_was_met(interposer, feature)


@masking("PERF_FORMAT_LOST")
def test_lost_samples_are_still_counted(engine, interposed, feature):
    _, daemon, pcctl = interposed(FEATURES[feature])
    container = engine.start("api", "split")
    recording = pcctl.start("-c", "api", "--capture", "copy")
    recording.await_function("three_quarters")
    with processes.stopped(health.the_one(daemon, "pcd-worker")):
        before = processes.charged_seconds(container.pid)
        wait_for(lambda: processes.charged_seconds(container.pid) > before + 2, "work to be done")
    recording.await_function("three_quarters", recording.so_far().total + 500)
    assert 1200 < recording.interrupt().json["lost"] < 2500


@masking("inherit_thread")
def test_no_inherit_takes_later_threads_and_leaves_later_children(engine, interposed, feature):
    interposer, _, pcctl = interposed(FEATURES[feature])
    container = engine.start("api", "acts", "late-family")
    container.await_ready()
    recording = pcctl.start("--pid", container.pid, "--no-inherit")
    container.cue()
    recording.await_function("in_late_thread", 300)
    assert recording.interrupt().having("in_late") == {"in_late_thread"}
    assert_was_met(interposer, feature)


@masking("pidfd")
def test_a_command_is_sampled_signalled_and_gives_its_status(engine, programs, interposed, feature):
    _, _, pcctl = interposed(FEATURES[feature])
    interposer = Interposer(FEATURES[feature])
    words = ["profile", "-o", "a.pcprof", "--", programs / "split", 1]
    assert pcctl.run(*words, preexec_fn=interposer.install).returncode == 7
    assert Profile(pcctl, "a.pcprof").share(health.SPLIT) > 0.95
    assert_was_met(interposer, feature)

    container = engine.start("api", "acts", "idle")
    pcctl.environment["DOCKER_HOST"] = engine.url
    words = ["profile", "-c", "api", "-o", "b.pcprof", "--", "split"]
    process = pcctl.spawn(*words, preexec_fn=Interposer(FEATURES[feature]).install)
    wait_for(lambda: processes.charged_seconds(container.pid) > 0.7, "the command to work")
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM
    assert Profile(pcctl, "b.pcprof").count(health.SPLIT) > 100


@masking("SO_PEERPIDFD")
def test_the_self_socket_serves_the_callers_container(
    engine, interposed, new_client, scratch, feature
):
    path = scratch() / "self"
    interposer, _, _ = interposed(FEATURES[feature], words=[f"--listen-self=unix://{path}"])
    wait_for(path.exists, "pcd to listen")
    engine.start("other", "split-b")
    container = engine.start("api", "split-a")
    pcctl = new_client({"PCD_HOST": f"unix://{path}"}, prefix=health.joining(container))
    assert pcctl.profile("--self").having("hot_") == {"hot_a"}
    assert_was_met(interposer, feature)


@masking("fsopen")
def test_a_tracepoint_needs_tracefs_to_be_mounted(engine, interposed, feature):
    engine.start("api", "acts", "zeros")
    words = ["-c", "api", "-e", "raw_syscalls:sys_enter", "--period", "1000"]
    bare = hiding("/sys/kernel/tracing", "/sys/kernel/debug")
    interposer, _, pcctl = interposed(FEATURES[feature], prefix=bare)
    assert "mount" in pcctl.fail("profile", *words)[1]
    assert_was_met(interposer, feature)

    mount = ["sh", "-c", 'mount -t tracefs tracefs /sys/kernel/tracing && exec "$@"', "-"]
    _, _, pcctl = interposed(FEATURES[feature], prefix=[*bare, *mount])
    assert pcctl.profile(*words).share(";main;read_zeros;read$") == 1
