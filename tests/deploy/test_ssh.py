"""From one container, over a real sshd in a second that has no profiler."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from rig import ROOT, processes, run, wait_for
from rig.counting import Counts
from rig.programs import Profile

TOOLS = "sh cat chmod head mktemp rm sha256sum uname ssh /usr/sbin/sshd setpriv sudo"
PLUGINS = ["usr/lib/openssh/sshd-*", "usr/libexec/sudo/sudoers.so", "lib/*/security/pam_permit.so"]
PASSWD = "root:x:0:0::/root:/usr/bin/sh\nsshd:x:100:100::/run/sshd:/usr/bin/sh\n"
PASSWD += "dev:*:1000:1000::/:/usr/bin/sh\nguest:*:1001:1001::/:/usr/bin/sh\n"
SSHD_CONFIG = """
ListenAddress 127.0.0.1
HostKey /etc/ssh/key
AuthorizedKeysFile /etc/ssh/key.pub
StrictModes no
Banner /etc/ssh/banner
SetEnv PATH=/opt/first:/usr/bin
ForceCommand echo start-up noise; printf no-newline; eval "$SSH_ORIGINAL_COMMAND"
"""
SSH_CONFIG = """
Host far
    HostName 127.0.0.1
Host *
    BatchMode yes
    IdentityFile /etc/ssh/key
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
"""


@pytest.fixture(scope="module")
def ssh_image(shared_engine, scratch, programs):
    root = scratch()
    run("cp", "-a", f"{programs.parents[1]}/.", root)
    run(ROOT / "deploy/image-root", root, *TOOLS.split())
    (root / "usr/bin/sudo").chmod(0o4755)
    for pattern in PLUGINS:
        for plugin in Path("/").glob(pattern):
            run("install", "-D", plugin, root / plugin.relative_to("/"))
            run(ROOT / "deploy/image-root", root, root / plugin.relative_to("/"))
    for folder in ("etc/ssh", "etc/pam.d", "run/sshd", "root", "tmp", "opt/first", "bin"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    (root / "tmp").chmod(0o1777)
    (root / "bin/sh").symlink_to("/usr/bin/sh")
    files = {
        "passwd": PASSWD,
        "group": "root:x:0:\n",
        "ssh/sshd_config": SSHD_CONFIG,
        "ssh/ssh_config": SSH_CONFIG,
        "sudoers": "Defaults !fqdn\ndev ALL=(ALL) NOPASSWD: ALL\nguest ALL=(ALL) ALL\n",
        "pam.d/sudo": "".join(
            f"{kind} required pam_permit.so\n" for kind in ("auth", "account", "session")
        ),
        "ssh/banner": "Authorized use only\n",
    }
    for name, text in files.items():
        (root / "etc" / name).write_text(text)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / "etc/ssh/key")
    shared_engine.make_image("ssh:1", root)
    return "ssh:1"


@pytest.fixture
def connect(engine, ssh_image, static_program, new_client):
    """Start the far end, with Docker's default capabilities and SYS_ADMIN, and give it with a
    pcctl in a second container. The two share only a loopback."""

    def start(*far_flags):
        engine.docker(
            *("run", "-d", "--name", "far", "--network", "none", "--cap-add", "SYS_ADMIN"),
            *(*far_flags, ssh_image, "/usr/bin/sshd", "-D", "-e"),
        )
        far = json.loads(engine.docker("inspect", "far"))[0]["State"]["Pid"]
        wait_for(lambda: ":0016 " in Path(f"/proc/{far}/net/tcp").read_text(), "sshd to listen")
        exec_in = ["docker", "-H", engine.url, "exec", "-i", "-w", "/results", "laptop"]
        pcctl = new_client({}, prefix=exec_in, program="pcctl")
        volumes = ["-v", f"{static_program}:/usr/bin/pcctl:ro", "-v", f"{pcctl.folder}:/results"]
        engine.docker(
            *("run", "-d", "--name", "laptop", "--network", "container:far", *volumes),
            *(ssh_image, "acts", "idle"),
        )
        return far, pcctl

    return start


def remote(*words):
    return ["--host", "ssh://root@far:22", "profile", "-o", "a.pcprof", *words]


def assert_clean(far):
    def is_clean():
        names = set(processes.descendants(far).values())
        return names <= {"sshd"} and not list(Path(f"/proc/{far}/root/tmp").iterdir())

    wait_for(is_clean, "the far end to clear up")


@pytest.mark.parametrize("user", ["0", "1234"])
def test_a_program_is_launched_and_named_where_no_profiler_is_installed(connect, user):
    far, pcctl = connect()
    become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    done = pcctl.run(*remote("--", *become, "split-pie", "2"), stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (7, ""), done.stderr
    profile = Profile(pcctl, "a.pcprof")
    assert profile.share(";main;outer;inner;(three_quarters|one_quarter)$") > 0.95
    assert profile.share("three_quarters") == pytest.approx(0.75, abs=0.08)
    assert_clean(far)


def test_input_output_the_folder_and_signals_cross_the_link(connect):
    far, pcctl = connect()
    source = pcctl.folder / "input"
    source.write_text("a line\n" * 500000)
    with source.open() as stdin:
        done = pcctl.run(*remote("--workdir", "/etc", "--", "acts", "echo"), stdin=stdin)
    assert (done.returncode, done.stdout == source.read_text()) == (0, True), done.stderr
    assert done.stderr.startswith("in /etc\n")

    # A shell's child, with input that it never reads.
    with open("/dev/zero") as stdin:
        process = pcctl.spawn(*remote("--", "sh", "-c", "acts fault 9; exit"), stdin=stdin)
    assert process.stdout.readline() == "ready\n"
    os.kill(process_in(pcctl, "laptop", "pcctl"), signal.SIGINT)
    assert process.wait(30) == 128 + signal.SIGINT
    assert "cannot run absent" in pcctl.fail(*remote("--", "absent"), status=127)[0]
    assert_clean(far)


def test_a_reader_may_pause_for_longer_than_a_dead_link_is_given(connect):
    _, pcctl = connect()
    process = pcctl.spawn(
        *remote("--", "head", "-c", "5000000", "/dev/zero"), stdin=subprocess.DEVNULL
    )
    assert process.stdout.read(1) == "\0"
    time.sleep(18)
    assert (len(process.stdout.read()), process.wait(30)) == (4999999, 0)


def process_in(pcctl, container, name):
    table = run(*pcctl.command[:3], "top", container, "-o", "pid,comm")
    return next(int(line.split()[0]) for line in table.splitlines() if line.split()[1] == name)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["closed", "silent"])
def test_a_dropped_link_keeps_what_had_arrived_and_the_far_end_stops(connect, how):
    far, pcctl = connect()
    process = pcctl.spawn(*remote("--", "split"), stdin=subprocess.DEVNULL)
    wait_for((pcctl.folder / "a.pcprof").exists, "the recording to begin")
    wait_for(lambda: Profile(pcctl, "a.pcprof").count("three_quarters") > 1500, "samples")
    ssh = process_in(pcctl, "laptop", "ssh")
    os.kill(ssh, how)
    assert_clean(far)
    if how == signal.SIGSTOP:
        os.kill(ssh, signal.SIGKILL)
    assert process.wait(30) == 125
    assert Profile(pcctl, "a.pcprof").count("three_quarters") > 1500


def stand_in(scratch, name, script):
    """Return flags that put a script first on the far end's PATH."""
    path = scratch() / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return ["-v", f"{path}:/opt/first/{name}"]


@pytest.mark.parametrize(
    ("trouble", "cause", "hint"),
    [
        (["--tmpfs", "/tmp:exec,size=64k"], "/tmp is full", "free some space"),
        (["--tmpfs", "/tmp:noexec"], "/tmp does not let programs run", "TMPDIR"),
        (("uname", "echo Linux aarch64"), "the far end is Linux aarch64", "built for that machine"),
        (("sha256sum", "echo 0123"), "fails its hash", "install pcd there"),
    ],
    ids=["full disk", "noexec", "architecture", "hash"],
)
def test_a_far_end_that_cannot_take_the_program_gets_a_cause_and_a_cure(
    connect, scratch, trouble, cause, hint
):
    far, pcctl = connect(*(trouble if isinstance(trouble, list) else stand_in(scratch, *trouble)))
    said = pcctl.fail(*remote("--pid", "1"))
    assert cause in said[0]
    assert hint in said[1]
    assert_clean(far)


def test_sudo_lends_its_rights_and_refusals_give_their_reasons(connect):
    far, pcctl = connect()
    run(*pcctl.command[:3], "exec", "-d", "far", "split")
    pid = processes.status(process_in(pcctl, "far", "split"))["NSpid"].split()[-1]
    words = ["profile", "--pid", pid, "-d", "1", "-o", "a.pcprof"]
    assert "no permission to sample" in pcctl.fail("--host", "ssh://dev@far", *words)[0]
    pcctl.succeed("--host", "ssh://dev@far", "--sudo", *words)
    assert Profile(pcctl, "a.pcprof").share("_start;.*;inner") > 0.99
    assert_clean(far)

    cause, hint = pcctl.fail("--host", "ssh://guest@far", "--sudo", *words)
    assert cause.endswith("sudo: a password is required")
    assert "--sudo" in hint
    assert "Connection refused" in pcctl.fail("--host", "ssh://far:2", "ps")[0]
    assert "Permission denied" in pcctl.fail("--host", "ssh://stranger@far", "ps")[0]


def test_the_far_ends_daemon_is_used_and_its_socket_can_be_forwarded(engine, daemon, connect):
    engine.start("api", "split")
    _, pcctl = connect("-v", f"{daemon.path}:/run/pcd/pcd.sock")
    pcctl.succeed(*remote("-c", "api", "-d", "1"))
    assert "three_quarters" in Profile(pcctl, "a.pcprof").names

    forward = ["-N", "-L", "/results/forwarded:/run/pcd/pcd.sock", "root@far"]
    engine.docker("exec", "-d", "laptop", "ssh", *forward)
    wait_for((pcctl.folder / "forwarded").exists, "the forward")
    host = ["--host", "unix:///results/forwarded"]
    pcctl.succeed(*host, "profile", "-c", "api", "-d", "1", "-o", "b.pcprof")
    assert Profile(pcctl, "b.pcprof").share("_start;.*;inner") > 0.99
    assert "ssh://" in pcctl.fail(*host, "profile", "--", "split", status=125)[1]


def test_a_command_is_counted_and_the_host_examined_where_no_profiler_is_installed(connect):
    far, pcctl = connect()
    host = ["--host", "ssh://root@far"]
    words = ["stat", "-e", "page-faults", "--per-process", "-o", "a.json", "--", "tree"]
    done = pcctl.run(*host, *words, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    faults = Counts((pcctl.folder / "a.json").read_text()).by_name("page-faults")
    assert faults["daemonized"] == pytest.approx(2000, rel=0.05)
    assert sum(faults.values()) == pytest.approx(10000, rel=0.05)
    checks = json.loads(pcctl.run(*host, "doctor", "--json").stdout)["checks"]
    assert {check["id"]: check["status"] for check in checks}["perf_events"] == "ok"
    assert_clean(far)
