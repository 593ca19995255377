import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from rig import PCCTL, PCD, processes, runtimes, wait_for, wire, workloads
from rig.engine import Engine, outweighing
from rig.programs import NOBODY, Client, Daemon, hiding
from rig.scripted import Reporter

# A shell ignores these for what it runs in the background, and our children would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler)


@pytest.fixture(scope="session")
def scratch():
    """Make folders whose paths are short enough for a socket, and open to other users."""
    top = Path(tempfile.mkdtemp(prefix="pcd-test-"))
    top.chmod(0o755)

    def make():
        folder = Path(tempfile.mkdtemp(dir=top))
        folder.chmod(0o755)
        return folder

    yield make
    shutil.rmtree(top)


@pytest.fixture(scope="session")
def programs(scratch):
    """Build the workloads. In a container they are in /usr/bin."""
    return workloads.build(scratch())


@pytest.fixture(scope="session")
def shared_engine(scratch, programs):
    engine = Engine(scratch())
    engine.make_image("workloads:1", programs.parents[1])
    yield engine
    engine.stop()


@pytest.fixture(scope="session")
def runtime_images(shared_engine, scratch):
    return runtimes.Stage(shared_engine, scratch())


@pytest.fixture
def apps(runtime_images, engine):
    """Start the programs of tests/workloads/runtimes, and remove them afterwards."""
    return runtime_images


@pytest.fixture
def engine(shared_engine):
    yield shared_engine
    shared_engine.clear()


@pytest.fixture
def start_undisturbed(engine):
    with outweighing(engine) as start:
        yield start


@pytest.fixture(scope="session")
def shared_daemon(scratch, shared_engine):
    daemon = Daemon(scratch(), shared_engine.url)
    yield daemon
    daemon.stop()


@pytest.fixture
def daemon(shared_daemon):
    """Give the shared pcd, and check that the test leaves it with only its server."""
    yield shared_daemon
    wait_for(
        lambda: list(processes.descendants(shared_daemon.pid).values()) == ["pcd-server"],
        "pcd's children to exit",
    )
    shared_daemon.check_log()


@pytest.fixture
def new_client(scratch):
    clients = []

    def make(environment, **options):
        clients.append(Client(scratch(), environment, **options))
        return clients[-1]

    yield make
    for client in clients:
        client.close()


@pytest.fixture(scope="module", params=["bpf", pytest.param("copy", marks=pytest.mark.once)])
def back_end(request):
    """Name each back end in turn, for recordings that a module's tests share."""
    return request.param


@pytest.fixture
def capture(back_end, monkeypatch):
    """Run a test on each back end."""
    monkeypatch.setattr(Client, "capture", back_end)
    return back_end


@pytest.fixture
def pcctl(daemon, new_client):
    return new_client({"PCD_HOST": daemon.url})


@pytest.fixture
def own_daemon(scratch, shared_engine, new_client):
    """Start a pcd for this test alone, and give it with its client."""
    daemons = []

    def start(engine_url=shared_engine.url, **options):
        daemons.append(Daemon(scratch(), engine_url, **options))
        return daemons[-1], new_client({"PCD_HOST": daemons[-1].url})

    yield start
    for daemon in daemons:
        daemon.stop()


@pytest.fixture
def on_host():
    """Start programs outside any container, and end each with its descendants."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen(command, start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture(scope="session")
def schema(scratch):
    return wire.generate(scratch())


@pytest.fixture
def reporter(scratch, schema):
    client = Reporter(scratch(), schema)
    yield client
    client.close()


@pytest.fixture(scope="session")
def saved(shared_engine, shared_daemon, scratch):
    """Record, once, a throttled container whose process has a hostile name."""
    shared_engine.start("shop", "split", flags=["--cpus", "0.5"])
    shared_engine.start("odd", "acts", "odd-name", flags=["--cpus", "0.1"])
    client = Client(scratch(), {"PCD_HOST": shared_daemon.url})
    note = "<img src=x onerror=alert(1)> @DATA@ \x1b[2J"
    profile = client.profile("-c", "shop", "-c", "odd", "--note", note, duration=2)
    shared_engine.clear()
    return profile


@pytest.fixture
def plain_user(new_client, scratch):
    folder = scratch()
    for program in (PCD, PCCTL):
        shutil.copy(program, folder)

    def make(environment):
        client = new_client(
            environment, prefix=[*hiding("/run"), *NOBODY], program=folder / "pcctl"
        )
        client.folder.chmod(0o777)
        return client

    return make


@pytest.fixture
def new_cgroup():
    """Make cgroups, and remove them once their processes have been ended."""
    made = []

    def make(path):
        path.mkdir()
        made.append(path)
        return path

    yield make
    for path in reversed(made):
        wait_for(lambda path=path: "populated 0" in (path / "cgroup.events").read_text(), path)
        path.rmdir()
