"""Pods, on a runtime that speaks the CRI, and the plugin, with a kubectl that is a script.
tests/kubernetes has the real ones."""

import json
import os
import re
import shlex
import time
from types import SimpleNamespace

import pytest
from rig import BUILD, PCCTL, ROOT, run, wait_for
from rig.node import EXITED, Node
from rig.programs import Daemon, Profile

PLUGIN = BUILD / "deploy/kubectl-pcd"
# It logs its words. `get` prints the file that the test has written, and `exec` runs the agent.
KUBECTL = """#!/bin/bash
cd "$(dirname "$0")"
echo "$*" >>log
case "$*" in
*exec*) [[ ! -e no-exec ]] || { cat no-exec >&2; exit 1; }
    exec pcctl agent --host "$(<"${@: -4:1}")" ;;
*name=pcd*) cat daemons ;;
*"config view"*) echo shop ;;
*) [[ ! -e no-get ]] || { cat no-get >&2; exit 1; }
    cat pods ;;
esac
"""


@pytest.fixture(scope="module")
def running(shared_engine):
    """Three containers, whose hot functions are hot_a, hot_b and hot_c."""
    flags = ["--cpus", "0.2"]
    yield SimpleNamespace(
        **{x: shared_engine.start(f"pod-{x}", f"split-{x}", flags=flags) for x in "abc"}
    )
    shared_engine.clear()


@pytest.fixture
def new_node(scratch, new_client):
    """Start a runtime and its pcd."""
    nodes = []

    def start(runtime="containerd"):
        folder = scratch()
        node = Node(folder, runtime)
        node.daemon = Daemon(folder, node.url)
        node.pcctl = new_client({"PCD_HOST": node.daemon.url})
        nodes.append(node)
        return node

    yield start
    for node in nodes:
        node.daemon.stop()
        node.stop()


def names(pcctl):
    return [each["name"] for each in json.loads(pcctl.succeed("ps", "--json").stdout)["containers"]]


def record(pcctl, *words, until):
    recording = pcctl.start(*words)
    for name in until:
        recording.await_function(name, 5)
    return recording.interrupt()


def test_containers_are_named_after_their_pods_and_have_their_labels(new_node, running):
    node = new_node()
    labels = {"app": "web", "bad": b"\xff"}
    node.add("shop/web/server", running.a, labels)
    node.add("shop/web/server", SimpleNamespace(id="e" * 64, pid=0), labels, EXITED)
    node.add("shop/db/server", running.b, {"app": "db"})

    listed = json.loads(node.pcctl.succeed("ps", "--json").stdout)["containers"]
    assert [(c["name"], c["namespace"], c["pod"], c["pid"], c["image"]) for c in listed] == [
        ("shop/db/server", "shop", "db", running.b.pid, "shop/app:1"),
        ("shop/web/server", "shop", "web", running.a.pid, "shop/app:1"),
    ]
    for target in (["--label", "app=web"], ["-c", "shop/web/server"]):
        assert record(node.pcctl, *target, until=["hot_a"]).having("hot_") == {"hot_a"}
    assert 'did you mean "shop/web/server"' in node.pcctl.fail("profile", "-c", "web")[1]
    cause, _ = node.pcctl.fail("profile", "-c", "e" * 12)
    assert "is not running (its state is exited)" in cause


def test_a_namespace_scope_hides_a_pod_whose_labels_claim_to_be_in_it(
    new_node, running, scratch, on_host, new_client
):
    node = new_node()
    node.add("shop/web/server", running.a)
    node.add("bank/web/server", running.b, {"io.kubernetes.pod.namespace": "shop"})
    folder = scratch()
    url = f"unix://{folder}/shop.sock"
    (folder / "pcd.conf").write_text(f"[listen shop]\naddress={url}\nscope=namespace:shop\n")
    on_host(BUILD / "daemon/pcd", "--config", folder / "pcd.conf", "--docker-host", node.url)
    pcctl = new_client({"PCD_HOST": url})
    wait_for(lambda: pcctl.run("ps").returncode == 0, "pcd to listen")

    assert names(pcctl) == ["shop/web/server"]
    assert record(pcctl, "--pod", "web", until=["hot_a"]).having("hot_") == {"hot_a"}
    for name in ("bank/web/server", running.b.id):
        cause, hint = pcctl.fail("profile", "-c", name)
        assert (cause, "bank" in hint) == (f'no container named "{name}"', False)


@pytest.mark.parametrize("runtime", ["containerd", "cri-o"])
def test_later_containers_and_exit_codes_are_followed(new_node, running, runtime):
    node = new_node(runtime)
    first = node.add("shop/web/server", running.a)
    recording = node.pcctl.start("--pod", "shop/web")
    recording.await_function("hot_a", 5)

    node.end(first, 137, "OOMKilled")
    node.add("shop/other/server", running.c)
    node.add("shop/web/server", running.b)
    recording.await_function("hot_b", 5)
    profile = recording.interrupt()
    assert profile.having("hot_") == {"hot_a", "hot_b"}
    ends = {each["id"]: each["end"] for each in profile.json["containers"]}
    assert (ends[first.id]["exit_code"], ends[first.id]["oom_killed"]) == (137, True)
    assert ends[running.b.id]["reason"] == "running"
    assert ("Subscribe" in node.calls) == (runtime == "containerd")


def test_an_exit_code_that_the_runtime_gives_late_is_kept(new_node, running, shared_engine):
    node = new_node()
    node.add("shop/web/sidecar", running.a)
    job = node.add("shop/web/job", shared_engine.start("job", "split-b", flags=["--cpus", "0.2"]))
    recording = node.pcctl.start("--pod", "shop/web")
    shared_engine.docker("kill", "job")
    time.sleep(4)  # longer than Docker is given
    node.end(job, 7)
    wait_for(lambda: '"exit_code": 7' in json.dumps(recording.so_far().json), "the exit code")
    recording.interrupt()


def test_a_recording_outlives_a_restart_of_the_runtime(new_node, running):
    node = new_node()
    node.add("shop/web/server", running.a)
    recording = node.pcctl.start("--all")
    node.stop()
    node.add("shop/late/server", running.b)
    node.listen()
    recording.await_function("hot_b", 5)
    assert "engine_lost" not in recording.interrupt().warnings
    assert node.calls.count("Subscribe") == 2


@pytest.mark.parametrize(
    ("method", "fault", "cause", "hint"),
    [
        ("Version", 12, "does not serve version 1 of the CRI", "cri plugin"),
        ("ListContainers", 14, "status 14: so it is", "crictl ps"),
        ("ListPodSandbox", b"\x0a\xff\xff", "cannot be decoded", "crictl ps"),
        ("ContainerStatus", b"\x18\x01", "lacks the container's status", "crictl ps"),
    ],
)
def test_a_runtime_that_answers_badly_is_named(new_node, running, method, fault, cause, hint):
    node = new_node()
    node.add("shop/web/server", running.a)
    node.faults[method] = fault
    said = node.pcctl.fail("ps")
    assert cause in said[0]
    assert str(node.path) in said[0]
    assert hint in said[1]


def test_a_command_in_a_pod_is_refused_with_a_cure(new_node, running, new_client):
    node = new_node()
    node.add("shop/web/server", running.a)
    pcctl = new_client({"PCD_HOST": node.daemon.url, "DOCKER_HOST": node.url})
    cause, hint = pcctl.fail("profile", "-c", "shop/web/server", "--", "true", status=126)
    assert "cannot start a command in a container of Kubernetes" in cause
    assert "kubectl exec" in hint


def pod(name, node, namespace="shop", waiting=None, containers=("server",)):
    state = {"waiting": {"reason": waiting}} if waiting else {"running": {}}
    return {
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"nodeName": node, "containers": [{"name": each} for each in containers]},
        "status": {
            "phase": "Pending" if waiting else "Running",
            "containerStatuses": [{"name": each, "state": state} for each in containers],
        },
    }


@pytest.fixture
def plugin(scratch, new_client):
    """Give the plugin, with `answer` to say what its kubectl knows."""
    folder = scratch()
    (folder / "kubectl").write_text(KUBECTL)
    (folder / "kubectl").chmod(0o755)
    client = new_client({"PATH": f"{folder}:{PCCTL.parent}:{os.environ['PATH']}"}, program=PLUGIN)

    def answer(pods, **files):
        daemons = [pod(f"pcd-{node}", node, "pcd") for node in ("one", "two")]
        daemons.append(pod("pcd-ill", "ill", "pcd", "ImagePullBackOff"))
        files |= {"pods": json.dumps({"items": pods}), "daemons": json.dumps({"items": daemons})}
        for name, text in files.items():
            (folder / name.replace("_", "-")).write_text(text)

    client.answer = answer
    client.log = lambda: (folder / "log").read_text().splitlines()
    return client


def test_a_selector_merges_a_container_of_each_pod_across_nodes(plugin, new_node, running):
    one, two = new_node(), new_node()
    one.add("shop/web-1/server", running.a)
    one.add("shop/web-1/sidecar", running.c)
    two.add("shop/web-2/server", running.b)
    pods = [pod("web-1", "one"), pod("web-2", "two"), pod("web-3", "bare")]
    plugin.answer(pods, pcd_one=one.daemon.url, pcd_two=two.daemon.url)

    words = ["-l", "app=web", "-nshop", "--context=a b&c", "-c", "server"]
    recording = plugin.start(*words)
    recording.client = one.pcctl
    for name in ("hot_a", "hot_b"):
        recording.await_function(name, 5)
    profile = recording.interrupt()
    assert profile.having("hot_") == {"hot_a", "hot_b"}
    assert "left out: pod shop/web-3: there is no pcd on node bare" in profile.screen
    assert "web-3" in one.pcctl.succeed("report", profile.path).stdout
    assert "--context=a b&c get pods --namespace=shop --selector=app=web" in plugin.log()[0]
    assert sorted(plugin.log()[2:]) == [
        f"--context=a b&c exec -i -n pcd pcd-{node} -- pcctl agent" for node in ("one", "two")
    ]


def test_the_command_that_a_snapshot_suggests_can_be_run(plugin, new_node, running):
    node = new_node()
    node.add("shop/web/server", running.a)
    plugin.answer([pod("web", "one")], pcd_one=node.daemon.url)
    done = plugin.succeed("snapshot", "pod/web", "--kubeconfig", "my config", "-d", "1", "--json")
    suggested = shlex.split(json.loads(done.stdout)["containers"][0]["verdict"]["next"])
    suggested = suggested[suggested.index("pcctl") :]

    path = plugin.folder / "next.pcprof"
    run(*suggested, "-d", "500ms", "-o", path, env=plugin.environment)
    assert Profile(node.pcctl, path).json["containers"][0]["name"] == "shop/web/server"
    assert plugin.log()[-1].startswith(f"--kubeconfig={plugin.folder}/my config exec -i -n pcd")


NOT_FOUND = {"no_get": 'Error from server (NotFound): pods "web" not found'}
FORBIDDEN = 'Error from server (Forbidden): pods "web" is forbidden'
REFUSALS = [
    ("profile web", [], NOT_FOUND, 1, 'pods "web" not found', "-n gives the namespace"),
    ("profile web", [], {"no_get": FORBIDDEN}, 1, "is forbidden", "get and list pods"),
    ("stat web", [pod("web", "one")], {"no_exec": FORBIDDEN}, 1, "is forbidden", "pods/exec"),
    ("top web", [pod("web", "", waiting="Queued")], {}, 1, "on no node yet", "describe pod"),
    ("stacks web", [pod("web", "one", waiting="Pulling")], {}, 1, "Pending, Pulling", "--wait"),
    ("profile web", [pod("web", "bare")], {}, 1, "no pcd on node bare", "pcd.yaml"),
    ("profile web", [pod("web", "ill")], {}, 1, "ImagePullBackOff", "-n pcd pcd-ill"),
    ("profile web -c db", [pod("web", "one")], {}, 1, 'no container "db"', "it has: server"),
    ("profile -l a=b", [], {}, 1, "no pod matches a=b", "--show-labels"),
    ("recall gone --node bare", [], {}, 1, "pod shop/gone: there is no pcd", "pcd.yaml"),
    ("profile -d 1 web", [], {}, 2, "no pod was named", "right after the command"),
    ("profile deploy/web", [], {}, 2, "not the name of a pod", "-l SELECTOR"),
    ("profile web -n", [], {}, 2, "--namespace needs a value", "--help"),
    ("profil web", [], {}, 2, "unknown command", 'did you mean "profile"'),
]


@pytest.mark.parametrize("refusal", REFUSALS, ids=[each[4] for each in REFUSALS])
def test_the_plugin_says_why_it_cannot_and_what_to_do(plugin, refusal):
    words, pods, files, status, cause, hint = refusal
    plugin.answer(pods, **files)
    done = plugin.run(*words.split())
    said = re.fullmatch(r"(?:kubectl pcd|pcctl): (.+)\nhint: (.+)\n", done.stderr)
    assert (done.returncode, done.stdout, bool(said)) == (status, "", True), done.stderr
    assert cause in said[1]
    assert hint in said[2]


@pytest.mark.parametrize("rest", ["pcd", "pcd/--raw", "pcd/pcd-1?server=x", "pcd/a?context=%"])
def test_an_address_cannot_give_kubectl_other_flags(plugin, new_client, rest):
    pcctl = new_client(plugin.environment)
    cause, _ = pcctl.fail("ps", "--host", f"kubectl://{rest}", status=2)
    assert "is not the address of a pod" in cause


def test_the_plugins_man_page_has_every_flag_that_its_help_lists():
    manual = run("man", "--warnings", "--nh", "-E", "ascii", "-l", ROOT / "docs/kubectl-pcd.1")
    flags = set(re.findall(r"--[a-z-]+", run(PLUGIN, "--help")))
    assert len(flags) >= 5
    assert flags <= set(re.findall(r"--[a-z-]+", manual))
