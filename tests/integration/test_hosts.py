"""Several hosts at once. Each, and the client, has a network namespace of its own."""

import contextlib
import json
import shutil
import subprocess
from collections import Counter

import pytest
from rig import processes, run, wait_for
from rig.configured import ConfiguredDaemon
from rig.programs import hiding

BOTH = ["--host", "tcp://node-a", "--host", "tcp://node-b"]


class Network:
    """A network namespace, which lasts as long as the process that holds it."""

    def __init__(self, on_host):
        holder = on_host(
            "unshare", "--net", "sh", "-c", "echo; exec sleep 300", stdout=subprocess.PIPE
        )
        assert holder.stdout.readline()
        self.pid = holder.pid
        self.enter = ["nsenter", "--net", "--target", str(self.pid)]

    def ip(self, *lines):
        run(*self.enter, "ip", "-batch", "-", input="\n".join(lines))


class Cluster:
    """Hosts node-a and node-b. They share an engine, of which each sees one container."""

    def __init__(self, home, on_host, new_client):
        self.home, self.on_host = home, on_host
        self.laptop = Network(on_host)
        self.daemons = {}
        (home / "hosts").write_text("192.0.2.1 node-a\n192.0.2.5 node-b\n")
        naming = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"']
        self.pcctl = new_client(
            {"HOME": str(home), "XDG_CONFIG_HOME": f"{home}/.config"},
            prefix=[*self.laptop.enter, *naming, home / "hosts"],
        )

    def add(self, letter, number, engine):
        name, network = f"node-{letter}", Network(self.on_host)
        self.laptop.ip(
            f"link add {name} type veth peer name eth0 netns {network.pid}",
            f"address add 192.0.2.{number + 1}/30 dev {name}",
            f"link set {name} up",
        )
        network.ip(f"address add 192.0.2.{number}/30 dev eth0", "link set eth0 up")

        keys = self.home / name
        self.pcctl.succeed("keygen", keys, "--name", name, "--listen", "tcp://0.0.0.0")
        shutil.copytree(keys, self.home / ".config/pcd/hosts" / name)
        config = keys / "pcd.conf"
        config.write_text(config.read_text().replace("= all", f"= container:app-{letter}"))
        named = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name]
        prefix = [*network.enter, *named, *hiding("/run")]
        self.daemons[letter] = ConfiguredDaemon(
            keys, "--docker-host", engine.url, prefix=prefix, listeners=2
        )
        return self.daemons[letter]


@pytest.fixture(scope="module")
def apps(shared_engine):
    for letter in "ab":
        shared_engine.start(f"app-{letter}", f"split-{letter}", flags=["--cpus", "0.2"])
    yield
    shared_engine.clear()


@pytest.fixture
def cluster(scratch, shared_engine, apps, on_host, new_client):
    cluster = Cluster(scratch(), on_host, new_client)
    with contextlib.ExitStack() as stack:
        for letter, number in (("a", 1), ("b", 5)):
            stack.enter_context(cluster.add(letter, number, shared_engine))
        yield cluster


def totals_by_host(document):
    totals = Counter()
    for process in document["processes"]:
        totals[process["host"], process["container"]] += process["total"]
    return totals


def test_two_hosts_are_profiled_at_once_and_merged_by_host(cluster):
    pcctl = cluster.pcctl
    pairs = {("node-a", "app-a"), ("node-b", "app-b")}
    listing = json.loads(pcctl.succeed("ps", "--json", *BOTH).stdout)
    assert {(c["host"], c["name"]) for c in listing["containers"]} == pairs

    recording = pcctl.start(*BOTH, "--all", "-o", "live.json", "-o", "live.folded")
    for letter in "ab":
        recording.await_function(f"hot_{letter}", 100)
    profile = recording.interrupt()
    assert {(c["host"], c["name"]) for c in profile.json["containers"]} == pairs
    totals = totals_by_host(profile.json)
    assert set(totals) == pairs
    for letter in "ab":
        assert profile.count(f"app-{letter};.*hot_{letter}") == profile.count(f"hot_{letter}")
        assert profile.count(f"app-{letter};") == totals[f"node-{letter}", f"app-{letter}"]
    assert profile.quality["cpu_coverage"] > 0.9
    assert json.loads((pcctl.folder / "live.json").read_text()) == profile.json
    assert (pcctl.folder / "live.folded").read_text() == profile.folded


def test_a_host_that_refuses_loses_only_its_own_part(cluster):
    (cluster.home / ".config/pcd/hosts/node-a/token").write_text("stale")
    profile = cluster.pcctl.start(*BOTH, "--all", duration="500ms").finish(status=4)
    assert profile.having("hot_") == {"hot_b"}
    (line,) = {line for line in profile.screen.splitlines() if line.startswith("pcctl: ")}
    assert "node-a" in line
    assert "does not know this token" in line


def test_ps_lists_the_hosts_that_it_can_reach(cluster):
    cluster.laptop.ip("link set node-a down")
    listing = cluster.pcctl.run("ps", *BOTH)
    assert (listing.returncode, "app-b" in listing.stdout) == (4, True)
    assert "cannot connect to node-a" in listing.stderr


@pytest.mark.once
def test_waiting_for_a_silent_host_does_not_outlast_the_patience_of_another(cluster):
    cluster.laptop.ip("neighbour replace 192.0.2.1 lladdr 02:00:00:00:00:01 dev node-a")
    profile = cluster.pcctl.start(*BOTH, "--all", duration="300ms").finish(status=4)
    assert profile.having("hot_") == {"hot_b"}
    assert "node-a port 7447: Connection timed out" in profile.screen


@pytest.mark.once
def test_a_cut_link_keeps_what_had_arrived_and_costs_the_other_host_nothing(cluster):
    pcctl, far_end = cluster.pcctl, cluster.daemons["a"]
    recording = pcctl.start(*BOTH, "--all", "-o", "live.json", duration=14)
    for letter in "ab":
        recording.await_function(f"hot_{letter}", 50)
    arrived = recording.so_far().count("hot_a")
    assert processes.named(far_end.pid, "pcd-worker")
    cluster.laptop.ip("link set node-a down")

    profile = recording.finish(status=4)
    assert "node-a" in profile.screen.split("pcctl: ")[1]
    assert arrived <= profile.count("hot_a") < profile.count("hot_b") / 3
    (whole,) = (t for t in profile.json["targets"] if t["name"] == "app-b")
    assert totals_by_host(profile.json)["node-b", "app-b"] > 0.9 * 999 * whole["cpu_time_s"]
    assert (profile.json["lost"], profile.json["duration_s"] > 13.9) == (0, True)
    assert json.loads((pcctl.folder / "live.json").read_text()) == profile.json

    wait_for(
        lambda: list(processes.descendants(far_end.pid).values()) == ["pcd-server"],
        "the far end to stop recording",
        seconds=5,
    )
    assert "record all: abandoned" in far_end.log.read_text()
