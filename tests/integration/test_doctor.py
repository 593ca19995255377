"""`pcctl doctor` names the right cause, and its fixes work."""

import errno
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from rig import PCCTL, PCD, ROOT, run, wire
from rig.configured import ConfiguredDaemon, free_port, token_section
from rig.programs import SANITIZER_REPORT, hiding
from rig.seccomp import KILL_PROCESS, REFUSE, filtering

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
# What every sound installation passes, whatever its processor and kernel options.
BASICS = ("socket", "pcd", "seccomp", "perf_events", "perf_event_paranoid", "capabilities")
BASICS += ("kernel_sampling", "cgroups", "cgroup_events", "locked_memory", "engine")
# The leak checker cannot trace its own process under every engine's defaults.
CONTAINER_FLAGS = ["--network", "none", "-e", "ASAN_OPTIONS=detect_leaks=0"]


class Checks(dict):
    """The JSON of one host's checks, by their ids."""

    def __init__(self, done):
        assert not SANITIZER_REPORT.search(done.stderr), done.stderr
        self.text = done.stdout
        document = json.loads(done.stdout)
        assert (document["format_version"], document["warnings"]) == (1, [])
        super().__init__((check["id"], check) for check in document["checks"])
        assert done.returncode == bool(self.having("fail")), done.stdout + done.stderr

    def having(self, status):
        return {name for name, check in self.items() if check["status"] == status}

    def expect(self, name, status, cause="", cure=""):
        check = self[name]
        assert check["status"] == status, check
        assert cause in check["message"], check
        assert cure in (check["hint"] or ""), check

    def fix(self, name):
        """Return the words that the hint quotes."""
        return shlex.split(re.search("`(.+?)`", self[name]["hint"])[1])


def doctor(client, *words, **options):
    return Checks(client.run("doctor", "--json", *words, **options))


@pytest.fixture(scope="module")
def engine(shared_engine):
    """The engine, with a container that is no narrow caller's."""
    shared_engine.start("neighbour", "split", flags=["--cpus", "0.1"])
    yield shared_engine
    shared_engine.clear()


@pytest.fixture
def private(shared_engine, new_client):
    """Make a client that finds no daemon, and so runs its own under the prefix."""

    def make(*prefix, engine_url=shared_engine.url):
        return new_client({"DOCKER_HOST": engine_url}, prefix=[*hiding("/run"), *prefix])

    return make


@pytest.fixture(scope="module")
def image(shared_engine, scratch):
    root = scratch()
    run(ROOT / "deploy/image-root", root, PCD, PCCTL)
    shared_engine.make_image("doctor:1", root)
    return "doctor:1"


@pytest.fixture
def in_container(shared_engine, image):
    def examine(*flags):
        docker = ["docker", "-H", shared_engine.url, "run", "--rm", *CONTAINER_FLAGS]
        command = [*docker, *flags, image, "pcctl", "doctor", "--json"]
        return Checks(subprocess.run(command, capture_output=True, text=True, check=False))

    return examine


def test_a_sound_daemon_passes_and_the_screen_says_so(pcctl, daemon, shared_engine):
    checks = doctor(pcctl)
    assert checks.having("ok") >= set(BASICS)
    assert not checks.having("fail")
    checks.expect("socket", "ok", daemon.url)
    checks.expect("engine", "ok", shared_engine.url)
    assert (checks["pmu"]["status"] == "ok") == ("on cycles" in checks["perf_events"]["message"])

    screen = pcctl.succeed("doctor").stdout
    assert re.findall(r"^(?:ok|warn) +(\S+)", screen, re.MULTILINE) == list(checks)
    assert "0 failed. Profiling works" in screen.splitlines()[-1]


def test_a_default_container_is_blamed_on_seccomp_and_the_fixes_cure_it(in_container, engine):
    checks = in_container()
    assert checks.having("fail") == {"seccomp", "perf_events"}
    checks.expect("pcd", "ok", "in a container")
    checks.expect("perf_events", "fail", "seccomp", "--cap-add SYS_ADMIN")
    assert "paranoid" not in checks["perf_events"]["message"]
    checks.expect("engine", "warn", "no container engine", "--pid host")

    cured = {"perf_events", "capabilities", "cgroups", "kernel_symbols", "engine"}
    flags = [word for name in cured for word in checks.fix(name)]
    ours = f"{engine.folder}/docker.sock:"
    checks = in_container(*(word.replace("/var/run/docker.sock:", ours, 1) for word in flags))
    assert checks.having("ok") >= cured | {"seccomp", "cgroup_events"}, checks.text


def test_a_container_without_seccomp_is_blamed_on_its_capabilities(image, engine, new_client):
    engine.docker(
        *("run", "-d", "--name", "profiler", *CONTAINER_FLAGS, "--tmpfs", "/run/pcd"),
        *("--security-opt", "seccomp=unconfined"),
        *("-v", f"{engine.folder}/docker.sock:/var/run/docker.sock", image, "pcd"),
    )
    checks = doctor(new_client({"DOCKER_HOST": engine.url}), "--host", "docker://profiler")
    checks.expect("seccomp", "ok")
    checks.expect("capabilities", "warn", "CAP_PERFMON", "--cap-add SYS_ADMIN")
    checks.expect("engine", "fail", "PID namespace", "--pid host")


@pytest.mark.parametrize(
    "action", [KILL_PROCESS, REFUSE | errno.ENOSYS, REFUSE | errno.EACCES], ids=hex
)
def test_a_filter_is_named_however_it_refuses(private, action):
    checks = doctor(private(), preexec_fn=filtering(action, "perf_event_open"))
    assert checks.having("fail") == {"seccomp", "perf_events"}
    checks.expect("perf_events", "fail", "seccomp", "allow perf_event_open")
    assert checks.having("ok") >= {"perf_event_paranoid", "capabilities", "engine"}


def test_a_filter_that_kills_for_bpf_or_a_mount_fails_nothing(private):
    checks = doctor(private(), preexec_fn=filtering(KILL_PROCESS, "bpf", "fsopen"))
    assert checks.having("ok") >= set(BASICS)
    checks.expect("bpf", "warn", "seccomp", "allow the system call bpf")


def test_a_plain_user_is_told_of_paranoid_and_sudo(plain_user, shared_engine):
    checks = doctor(plain_user({"DOCKER_HOST": shared_engine.url}))
    checks.expect("socket", "ok", "a private pcd")
    checks.expect("seccomp", "ok")
    checks.expect("capabilities", "warn", "CAP_PERFMON", "sudo pcctl")
    checks.expect("engine", "fail", "no permission", "sudo")
    status = "fail" if PARANOID > 2 else "warn" if PARANOID > 0 else "ok"
    checks.expect("perf_event_paranoid", status, f"it is {PARANOID}")
    if PARANOID == 2:
        checks.expect("perf_events", "ok", ":u")
        checks.expect("kernel_sampling", "warn", "perf_event_paranoid is 2", "sudo pcctl")


def test_a_missing_engine_fails_only_if_it_was_named(private, scratch):
    url = f"unix://{scratch()}/absent.sock"
    checks = doctor(private(engine_url=url))
    assert checks.having("fail") == {"engine"}
    checks.expect("engine", "fail", f"no container engine is running at {url}", "DOCKER_HOST")

    checks = doctor(private("env", "-u", "XDG_RUNTIME_DIR", engine_url=""))
    checks.expect("engine", "warn", "no container engine", "start Docker")


def test_low_locked_memory_and_hidden_symbols_name_their_capabilities(private):
    dropped = ["setpriv", "--bounding-set=-ipc_lock,-syslog", "prlimit", "--memlock=65536"]
    checks = doctor(private(*dropped))
    assert checks.having("ok") >= {"perf_events", "capabilities"}
    # Whether the smallest rings fit depends on what root's other processes have locked.
    if PARANOID >= 0:
        assert "locked_memory" not in checks.having("ok")
        assert "may lock 64 KiB" in checks["locked_memory"]["message"]
        assert "CAP_IPC_LOCK" in checks["locked_memory"]["hint"]
    if PARANOID >= 2:
        checks.expect("kernel_symbols", "warn", "CAP_SYSLOG", "CAP_SYSLOG")


def test_root_of_a_user_namespace_is_not_taken_for_root(private):
    checks = doctor(private("unshare", "--user", "--map-root-user"))
    checks.expect("capabilities", "warn", "CAP_PERFMON", "outside this user namespace")


@pytest.mark.parametrize(
    ("mode", "cause", "cure"),
    [(0o600, "closed to this user", "usermod -aG pcd"), (0o666, "stale", "start pcd again")],
)
def test_a_socket_that_does_not_serve_is_explained(plain_user, scratch, mode, cause, cure):
    folder = scratch()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/pcd.sock")
    (folder / "pcd.sock").chmod(mode)
    client = plain_user({"DOCKER_HOST": f"unix://{folder}/absent.sock"})
    checks = doctor(client, "--host", f"unix://{folder}/pcd.sock")
    assert list(checks) == ["socket"]
    checks.expect("socket", "fail", cause, cure)

    as_default = f'mkdir /run/pcd && mount --bind {folder} /run/pcd && exec "$@"'
    at = len(hiding("/run"))
    client.command[at:at] = ["sh", "-c", as_default, "-"]
    checks = doctor(client)
    checks.expect("socket", "warn", cause, cure)
    checks.expect("pcd", "ok", "uid 65534")


def test_several_hosts_are_each_reported(daemon, new_client, scratch):
    folder = scratch()
    shutil.copy(PCCTL, folder)
    # It stands in for ssh, and runs the remote command here.
    (folder / "ssh").write_text('#!/bin/bash\nexec sh -c "${@: -1}"\n')
    (folder / "ssh").chmod(0o755)
    path = f"{folder}:{os.environ['PATH']}"
    client = new_client({"PCD_SSH": f"{folder}/ssh", "PATH": path, "PCD_HOST": daemon.url})
    absent = f"unix://{folder}/absent.sock"
    hosts = ["--host", daemon.url, "--host", "ssh://far.invalid", "--host", absent]

    done = client.run("doctor", "--json", *hosts)
    assert done.returncode == 1
    found = {(c["host"], c["id"]): c for c in json.loads(done.stdout)["checks"]}
    assert found[daemon.url, "engine"]["status"] == "ok"
    assert found["ssh://far.invalid", "engine"]["status"] == "ok"
    assert [key for key, check in found.items() if check["status"] == "fail"] == [
        (absent, "socket")
    ]
    assert "does not exist" in found[absent, "socket"]["message"]
    assert "not the address" in client.fail("doctor", "--host", "ftp://x", status=2)[0]


def test_a_scoped_token_learns_of_no_neighbour_or_path(engine, scratch, new_client):
    folder, url = scratch(), f"tcp+plain://127.0.0.1:{free_port()}"
    config = f"[listen net]\naddress = {url}\n" + token_section("team", "container:mine")
    (folder / "pcd.conf").write_text(f"{config}[pcd]\ndocker-host = {engine.url}\n")
    (folder / "token").write_text("secret-team\n")
    client = new_client({"PCD_HOST": url})
    with ConfiguredDaemon(folder) as pcd:
        served = doctor(client, "--token-file", folder / "token")
        pcd.reload(f"{config}[pcd]\ndocker-host = unix://{folder}/absent.sock\n")
        broken = doctor(client, "--token-file", folder / "token")
        doctor(client).expect("socket", "fail", "token", "--token-file")
    served.expect("engine", "ok", "lists 0 running containers")
    served.expect("access", "ok", "in your scope, at level sample")
    broken.expect("engine", "fail", "cannot use", "operator")
    for checks in (served, broken):
        assert not {"pcd", "capabilities", "bpf", "locked_memory"} & set(checks)
        assert "/" not in checks.text.replace(url, "")


def test_a_container_learns_only_of_itself_on_the_self_socket(in_container, engine, scratch):
    folder, shared = scratch(), scratch()
    (folder / "pcd.conf").write_text(f"[self]\naddress = unix://{shared}/pcd.sock\n")
    words = ["--listen", f"unix://{folder}/pcd.sock", "--docker-host", engine.url]
    with ConfiguredDaemon(folder, *words, listeners=2):
        checks = in_container("--user", "1234", "-v", f"{shared}:/run/pcd-self")
    assert not checks.having("fail")
    checks.expect("socket", "ok", "/run/pcd-self/pcd.sock answers")
    checks.expect("access", "ok", "your own container")
    checks.expect("engine", "ok", "answers, and lists 1 running container")
    assert str(folder.parent) not in checks.text


@pytest.fixture
def answered_with(schema, scratch, new_client):
    """Run doctor against a server that greets, and then sends these frames."""

    def examine(*frames, words=()):
        path = scratch() / "pcd.sock"
        frames = [{"hello": {"version": 1}}, *frames]
        reply = wire.MAGIC + b"".join(wire.framed(schema.Frame(**frame)) for frame in frames)

        def serve():
            with listener.accept()[0] as connection:
                connection.sendall(reply)
                while connection.recv(4096):
                    pass

        with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
            threading.Thread(target=serve, daemon=True).start()
            return new_client({"PCD_HOST": f"unix://{path}"}).run("doctor", *words)

    return examine


def test_a_pcd_without_checks_is_not_passed(answered_with):
    refusal = {"kind": "UNSUPPORTED", "cause": "this pcd does not serve that kind of frame"}
    checks = Checks(answered_with({"error": refusal}, words=["--json"]))
    checks.expect("socket", "ok")
    checks.expect("pcd", "fail", "too old", "upgrade")
    Checks(answered_with({"end": {}}, words=["--json"])).expect("pcd", "fail", "no checks")


def test_text_from_a_daemon_cannot_steer_the_terminal(answered_with):
    hostile = "\x1b[2J\nok    forged"
    check = {"id": hostile, "status": 77, "message": hostile, "hint": hostile}
    screen = answered_with({"check": check}, {"end": {}}).stdout
    assert "\x1b" not in screen
    assert [line.split()[0] for line in screen.splitlines() if line] == ["ok", "warn", "fix:", "1"]
