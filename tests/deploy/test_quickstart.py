"""deploy/quickstart, from a clean clone of HEAD to a profile of Redis, and what it leaves."""

import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
SUDO_ID = 4321
REDIS_FUNCTION = re.compile(
    r"^ *\d+% +\d+% +(\w+Command|call|processInputBuffer|readQueryFromClient|dict[A-Z]\w+)\b",
    re.MULTILINE,
)


@pytest.fixture(scope="module")
def clone():
    with tempfile.TemporaryDirectory(prefix="pcd-clone-") as folder:
        # The checkout may be another user's, and git takes safe.directory only from a file.
        config = Path(folder, "gitconfig")
        config.write_text("[safe]\ndirectory = *\n")
        subprocess.run(
            ["git", "clone", "--quiet", CHECKOUT, f"{folder}/pcd"],
            env={**os.environ, "GIT_CONFIG_GLOBAL": str(config)},
            check=True,
        )
        yield Path(folder, "pcd")


@pytest.fixture
def place():
    """A folder for one run. Not tmp_path, which is too long for the engine's sockets."""
    with tempfile.TemporaryDirectory(prefix="pcd-") as folder:
        Path(folder, "cwd").mkdir()
        Path(folder, "tmp").mkdir()
        yield Path(folder)


@pytest.fixture(scope="module")
def running_engine():
    script = CHECKOUT / "deploy/private-engine"
    with tempfile.TemporaryDirectory(prefix="pcd-engine-") as folder:
        subprocess.run([script, "start", folder], check=True)
        yield f"unix://{folder}/docker.sock"
        subprocess.run([script, "stop", folder], check=True)


def quickstart(clone, place, docker_host, interrupt_at=None):
    """Return its status and screen. Ctrl-C comes after the line that holds interrupt_at."""
    environment = {
        **os.environ,
        "DOCKER_HOST": docker_host,
        "TMPDIR": str(place / "tmp"),
        "SUDO_UID": str(SUDO_ID),
        "SUDO_GID": str(SUDO_ID),
    }
    screen = ""
    with subprocess.Popen(
        ["timeout", "--foreground", "600", clone / "deploy/quickstart"],
        cwd=place / "cwd",
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        for line in process.stdout:
            screen += line
            if interrupt_at and interrupt_at in line:
                os.killpg(process.pid, signal.SIGINT)
    print(screen)
    return process.returncode, screen


def survivors(place):
    """The processes that name this run's folder: as an argument, or as their root's source."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            traces = [(process / name).read_bytes() for name in ("cmdline", "mounts")]
            if any(bytes(place) in trace for trace in traces):
                found.append((process / "cmdline").read_bytes())
        except OSError:
            continue
    return found


def assert_nothing_is_left(place):
    assert survivors(place) == []
    assert list((place / "tmp").iterdir()) == []


def assert_engine_is_empty(docker_host):
    for listing in ("ps", "images"):
        assert subprocess.check_output(["docker", "-H", docker_host, listing, "-aq"]) == b""


def assert_profiled_redis(clone, place, screen):
    assert REDIS_FUNCTION.search(screen)
    assert "meson install" in screen
    page, profile = sorted((place / "cwd").iterdir())
    assert (page.suffix, profile.suffix) == (".html", ".pcprof")
    assert "processCommand" in page.read_text()
    pcctl = clone / "build/release/client/pcctl"
    folded = subprocess.check_output([pcctl, "report", "--format", "folded", profile], text=True)
    assert "redis-benchmark" not in folded
    assert ";aeMain;" in folded
    for path in (page, profile, clone / "build", pcctl):
        assert path.stat().st_uid == SUDO_ID


def test_without_an_engine_it_starts_a_private_one(clone, place):
    status, screen = quickstart(clone, place, f"unix://{place}/absent.sock")
    assert status == 0
    assert "private Docker engine" in screen
    assert_profiled_redis(clone, place, screen)
    assert_nothing_is_left(place)


def test_it_leaves_a_running_engine_as_it_was(clone, place, running_engine):
    status, screen = quickstart(clone, place, running_engine)
    assert status == 0
    assert "private Docker engine" not in screen
    assert_profiled_redis(clone, place, screen)
    assert_nothing_is_left(place)
    assert_engine_is_empty(running_engine)


def test_ctrl_c_cleans_up(clone, place, running_engine):
    status, _ = quickstart(clone, place, running_engine, interrupt_at="==> pcctl profile")
    assert status == 130
    assert_nothing_is_left(place)
    assert_engine_is_empty(running_engine)
