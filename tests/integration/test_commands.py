"""`pcctl profile -- COMMAND`, here and in a container."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest
from rig import processes, wait_for
from rig.programs import Profile


def launch(pcctl, *command, flags=(), **options):
    return pcctl.run("profile", *flags, "-o", "a.pcprof", "--", *command, **options)


def saved(pcctl):
    return Profile(pcctl, pcctl.folder / "a.pcprof")


@pytest.fixture(params=["host", "container"])
def place(request, engine, daemon, new_client, programs):
    """Give a pcctl, the flags that say where a command runs, and where its workloads are."""
    pcctl = new_client({"PCD_HOST": daemon.url, "DOCKER_HOST": engine.url})
    if request.param == "host":
        return pcctl, [], programs
    engine.start("api", "split-b", flags=["--cpus", "1.5"])
    return pcctl, ["-c", "api"], "/usr/bin"


def test_a_command_is_sampled_from_its_exec_with_its_descendants_and_nothing_else(place):
    pcctl, flags, programs = place
    done = launch(pcctl, f"{programs}/acts", "harness", f"{programs}/split-a", "1", flags=flags)
    assert done.returncode == 7, done.stderr
    assert "Exited with code 7" in done.stderr
    profile = saved(pcctl)
    assert profile.count("^acts;_start;.*;in_brief_process") > 5
    assert profile.share("^split-a;_start;.*;hot_a") > 0.5
    assert {process["name"] for process in profile.json["processes"]} == {"acts", "split-a"}
    assert [target["kind"] for target in profile.json["targets"]] == ["command"]
    assert all(c["end"]["reason"] == "running" for c in profile.json["containers"])

    launch(pcctl, f"{programs}/acts", "harness", f"{programs}/split-a", "1", flags=[*flags, "-i"])
    assert {process["name"] for process in saved(pcctl).json["processes"]} == {"acts"}


def test_input_output_and_the_folder_are_the_commands(place):
    pcctl, flags, programs = place
    source = pcctl.folder / "input"
    source.write_text("a line\n" * 200000)
    with source.open() as stdin:
        done = launch(
            pcctl, f"{programs}/acts", "echo", flags=[*flags, "--workdir", "/dev"], stdin=stdin
        )
    assert (done.returncode, done.stdout) == (0, source.read_text())
    assert done.stderr.startswith("in /dev\n")


def test_a_signal_reaches_the_command_and_its_status_comes_back(place):
    pcctl, flags, programs = place
    process = pcctl.spawn(
        "profile", *flags, "-o", "a.pcprof", "--", f"{programs}/acts", "fault", "9"
    )
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=30)
    assert process.returncode == 128 + signal.SIGTERM
    assert "cut_short" not in saved(pcctl).warnings


def test_a_signal_that_comes_before_pcctl_has_heard_of_the_start_reaches_the_command(pcctl):
    script = "kill -STOP $PPID; echo $PPID; exec sleep 600"
    process = pcctl.spawn("profile", "-o", "a.pcprof", "--", "sh", "-c", script)
    agent = int(process.stdout.readline())
    process.send_signal(signal.SIGTERM)
    os.kill(agent, signal.SIGCONT)
    process.communicate(timeout=30)
    assert process.returncode == 128 + signal.SIGTERM


def test_a_command_that_cannot_start_gets_the_cause_and_leaves_no_file(place):
    pcctl, flags, _ = place
    for words, status, cause in [
        (["--", "no-such-program"], 127, "cannot run no-such-program"),
        (["--", "/dev/null"], 126, "cannot run /dev/null"),
        (["--workdir", "/absent", "--", "/usr/bin/acts"], 126, "/absent"),
        (["-e", "cyles", "--", "true"], 125, "unknown event"),
        (["--format", "folded", "--", "true"], 125, "standard output is the command's"),
        (["--pid", "1", "--", "true"], 125, "cannot be combined"),
    ]:
        assert cause in pcctl.fail("profile", *flags, *words, status=status)[0]
    assert not list(pcctl.folder.iterdir())


def test_ctrl_c_on_a_terminal_reaches_the_command_once(pcctl):
    script = 'trap "echo caught" INT; echo ready; sleep 60; sleep 0.5; test -t 0 && exit 3'
    master, terminal = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", *pcctl.command, "profile", "-o", "a.pcprof", "--", "sh", "-c", script],
        cwd=pcctl.folder,
        env=pcctl.environment,
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
    )
    assert b"ready" in os.read(master, 99)
    wait_for(lambda: processes.named(process.pid, "sleep"), "the shell to sleep")
    os.write(master, b"\x03")
    assert process.wait(30) == 3
    os.close(terminal)
    assert len(re.findall(b"caught", os.read(master, 1 << 16))) == 1
    os.close(master)


def test_the_status_survives_an_ignored_sigchld(daemon, new_client):
    pcctl = new_client({"PCD_HOST": daemon.url}, prefix=["env", "--ignore-signal=CHLD"])
    assert launch(pcctl, "sh", "-c", "exit 7").returncode == 7


def test_a_duration_ends_the_recording_but_not_the_command(pcctl, programs):
    done = launch(pcctl, programs / "split", "1", flags=["-d", "300ms"])
    assert done.returncode == 7
    assert saved(pcctl).json["duration_s"] < 0.9


def test_a_plain_user_with_no_daemon_profiles_a_harness_and_its_benchmark(plain_user, programs):
    pcctl = plain_user({})
    command = [programs / "acts", "harness", programs / "split-a", "1"]
    done = launch(pcctl, *command)
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2 and done.returncode == 125:
        assert "perf_event_paranoid" in done.stderr
        return
    assert saved(pcctl).share("^split-a;_start;.*;hot_a") > 0.5
    launch(pcctl, *command, flags=["--no-inherit"])
    assert "in_brief_process" in saved(pcctl).names
    assert "hot_a" not in saved(pcctl).names
