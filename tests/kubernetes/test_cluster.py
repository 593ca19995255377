"""The DaemonSet and the plugin, with a real API server, kubelets and containerd."""

import json
import re

import pytest
from cluster import FIRST, MANUAL, SECOND, container, pod
from vm.profiles import assert_whole_stacks, hot_functions, profile

# Those of pcd.yaml, in its order.
CAPABILITIES = sum(1 << number for number in (21, 18, 19, 2, 34, 14, 7, 6, 8, 5))


def record(cluster, flags):
    return profile(cluster, f"{flags} -F 199", pcctl="kubectl pcd")


def names(document):
    return sorted(each["name"] for each in document["containers"])


def record_meanwhile(cluster, flags, script, program="kubectl pcd"):
    """Return the report of a recording that begins before the script, and is stopped after it."""
    cluster.run(f"""
        rm -f /tmp/later.*
        set -m # or it would ignore the signal
        {program} profile {flags} -F 199 -d 0 -o /tmp/later.pcprof &
        until [[ $(stat -c %s /tmp/later.pcprof 2>/dev/null) -gt 12 ]]; do kill -0 $!; sleep 1; done
        {script}
        kill -INT $! && wait $!
    """)
    return json.loads(cluster.run("pcctl report /tmp/later.pcprof --format json"))


def seen(text):
    """A script that waits a while for the running recording to hold this text."""
    holds = f"pcctl report /tmp/later.pcprof --format json | grep -c '{text}'"
    return f"for _ in $(seq 30); do if {holds}; then break; fi; sleep 5; done"


@pytest.fixture
def passing(cluster):
    """The cluster, and afterwards without the pods that the test made."""
    yield cluster
    cluster.run("kubectl delete pods -A -l life=short")


def test_the_daemonset_has_only_the_rights_that_it_names(cluster):
    listed = json.loads(cluster.run(f"kubectl pcd ps --node {FIRST} --json"))["containers"]
    pid = next(each["pid"] for each in listed if each["namespace"] == "pcd")
    lines = cluster.run(f"cat /proc/{pid}/status").splitlines()
    status = dict(line.split(":\t", 1) for line in lines)
    assert int(status["CapBnd"], 16) == CAPABILITIES
    assert status["Seccomp"] == "2"
    assert "serviceaccount" not in cluster.run(f"cat /proc/{pid}/mounts")
    assert cluster.fail("pidof dockerd")[0] == 1


def test_doctor_finds_nothing_amiss_but_the_missing_pmu(cluster):
    checks = json.loads(cluster.run("kubectl pcd doctor --json"))["checks"]
    assert sum(check["id"] == "engine" for check in checks) == 2
    assert {check["id"] for check in checks if check["status"] != "ok"} <= {"pmu", "sample_rate"}


def test_ps_lists_every_nodes_containers_and_no_sandbox(cluster):
    document = json.loads(cluster.run("kubectl pcd ps --json"))
    assert [name for name in names(document) if not name.startswith("pcd/")] == [
        "bank/vault/server",
        "shop/web-far/server",
        "shop/web-near/server",
        "shop/web-near/sidecar",
    ]
    by_name = {each["name"]: each for each in document["containers"]}
    near, far = by_name["shop/web-near/server"], by_name["shop/web-far/server"]
    assert (near["labels"]["app"], near["image"]) == ("web", "docker.io/library/workloads:1")
    assert near["host"] == cluster.run("uname -n").strip()
    assert f"cri-containerd-{near['id']}.scope" in cluster.run(f"cat /proc/{near['pid']}/cgroup")
    assert f"/{far['id']}\n" in cluster.run(f"cat /proc/{far['pid']}/cgroup")


@pytest.mark.parametrize("capture", ["bpf", "copy"])
def test_a_pod_is_profiled_by_name(cluster, capture):
    report, stacks = record(cluster, f"web-far -n shop --capture {capture}")
    assert (report["capture"], names(report)) == (capture, ["shop/web-far/server"])
    assert hot_functions(report) == {"far_hot"}
    assert_whole_stacks(report, stacks, "far")
    assert report["containers"][0]["cpu"]["quota"] == pytest.approx(0.1)


def test_a_pod_is_all_its_containers_unless_one_is_named(cluster):
    report, _ = record(cluster, "web-near --context shopper")
    assert hot_functions(report) == {"near_hot", "helper_hot"}
    report, _ = record(cluster, "web-near -n shop -c sidecar")
    assert hot_functions(report) == {"helper_hot"}


def test_a_selector_merges_the_pods_of_two_nodes(cluster):
    report, _ = record(cluster, "-n shop -l 'app in (web)' -c server")
    assert names(report) == ["shop/web-far/server", "shop/web-near/server"]
    assert hot_functions(report) == {"near_hot", "far_hot"}
    report, _ = record(cluster, "-A -l app=web")
    assert hot_functions(report) == {"near_hot", "helper_hot", "far_hot", "vault_hot"}


def test_a_namespace_scope_hides_the_nodes_other_pods(cluster):
    scoped = f"kubectl exec -n pcd {cluster.daemon_on(SECOND)} -- "
    scoped += "pcctl --host unix:///run/pcd/shop.sock"
    assert names(json.loads(cluster.run(f"{scoped} ps --json"))) == ["shop/web-far/server"]
    report = json.loads(cluster.run(f"{scoped} profile --label app=web -d 4 --format json -o -"))
    assert hot_functions(report) == {"far_hot"}
    status, said = cluster.fail(f"{scoped} stat --pod bank/vault")
    assert (status, "no running container matches --pod bank/vault" in said) == (1, True)


def test_the_other_commands_pass_through(cluster):
    def ask(words):
        return json.loads(cluster.run(f"kubectl pcd {words} -n shop --json"))

    assert ask("stat web-far -d 2 -e task-clock")["counters"][0]["value"] > 0
    assert names(ask("snapshot web-far")) == ["shop/web-far/server"]
    assert {group["container"] for group in ask("stacks web-far")["groups"]} == {
        "shop/web-far/server"
    }
    assert "far_hot" in cluster.run("kubectl pcd top web-far -n shop -d 5")


def test_the_role_is_enough_and_is_needed(cluster):
    report, _ = record(cluster, "web-far -n shop --kubeconfig /root/ann.yaml")
    assert hot_functions(report) == {"far_hot"}
    for words, cause, hint in [
        ("web-far -n shop --kubeconfig /root/bob.yaml", "cannot look for pcd", "rbac.yaml"),
        ("vault -n bank --kubeconfig /root/ann.yaml", "is forbidden", "get and list pods"),
    ]:
        status, said = cluster.fail(f"kubectl pcd profile {words}")
        assert (status, cause in said, hint in said) == (1, True, True), said


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("absent -n shop", 'pods "absent" not found'),
        ("homeless -n shop", "is on no node yet (Pending)"),
        ("web-far -n shop --pcd-namespace bank", f"there is no pcd on node {SECOND}"),
    ],
)
def test_a_pod_that_cannot_be_profiled_is_explained(cluster, words, cause):
    status, said = cluster.fail(f"kubectl pcd profile {words}")
    assert (status, cause in said, "\nhint: " in said) == (1, True, True), said


@pytest.mark.parametrize("node", [FIRST, SECOND])
def test_a_later_pod_its_exit_code_and_its_restart_are_followed(passing, node):
    late = pod("shop", "late", node, container("job", "/late", "8"), labels={"life": "short"})
    (passing.shared / "late.json").write_text(json.dumps(late))
    restarts = "kubectl get pod -n shop late -o jsonpath={..restartCount}"
    report = record_meanwhile(
        passing,
        f"--node {node} --all",
        f"""
        kubectl create -f late.json
        until [[ $({restarts}) -ge 1 ]]; do sleep 3; done
        {seen('"exit_code": 7')}
        """,
    )
    lives = [each for each in report["containers"] if each["name"] == "shop/late/job"]
    assert len({each["id"] for each in lives}) >= 2
    assert 7 in [each["end"]["exit_code"] for each in lives]
    assert "late_hot" in hot_functions(report)
    assert not [each for each in report["functions"] if each["module"] == "/pause"]


def test_wait_begins_when_a_container_starts(passing):
    job = container("job", "/late", "8")
    passing.apply(pod("shop", "again", FIRST, job, labels={"life": "short"}))
    passing.run("kubectl wait -n shop pod/again --for condition=PodScheduled")
    report, _ = record(passing, "again -n shop -c job --wait")
    assert (names(report), hot_functions(report)) == (["shop/again/job"], {"late_hot"})


def test_a_recording_goes_on_when_containerd_restarts(passing):
    late = pod("shop", "after", FIRST, container("job", "/late"), labels={"life": "short"})
    (passing.shared / "late.json").write_text(json.dumps(late))
    # By the pod's socket, since `kubectl exec` itself goes through containerd.
    listed = json.loads(passing.run(f"kubectl pcd ps --node {FIRST} --json"))["containers"]
    pid = next(each["pid"] for each in listed if each["namespace"] == "pcd")
    report = record_meanwhile(
        passing,
        f"--host unix:///proc/{pid}/root/run/pcd/pcd.sock --label io.kubernetes.pod.namespace=shop",
        f"systemctl restart containerd; kubectl create -f late.json; {seen('late_hot')}",
        program="pcctl",
    )
    assert hot_functions(report) == {"near_hot", "helper_hot", "late_hot"}
    assert "engine_lost" not in {warning["code"] for warning in report["warnings"]}


def test_pcctl_on_a_node_finds_containerd_by_itself(cluster):
    report, _ = profile(cluster, "--pod shop/web-near/server -F 199")
    assert hot_functions(report) == {"near_hot"}


def test_the_flight_recorder_recalls_a_pod_that_has_gone(passing):
    job = container("job", "/late")
    passing.apply(pod("shop", "gone", SECOND, job, labels={"life": "short"}))
    passing.run("""
        kubectl wait -n shop pod/gone --for condition=Ready --timeout 10m
        sleep 15
        kubectl delete -n shop pod/gone
    """)
    words = f"gone --context shopper --node {SECOND} --since 30m --format json -o -"
    report = json.loads(passing.run(f"kubectl pcd recall {words}"))
    assert (names(report), hot_functions(report)) == (["shop/gone/job"], {"late_hot"})


def test_the_manuals_commands_work_as_written(cluster):
    """Only the names of its pod and its node are ours."""
    manual = MANUAL.replace("web-5d4f", "web-far").replace("node7", SECOND)
    commands = re.findall(r"^kubectl pcd \w+ .*", manual, re.M)
    assert len(commands) >= 6
    for command in commands:
        ctrl_c = "timeout --foreground --preserve-status -s INT 60" if " top " in command else ""
        screen = cluster.run(f"cd /tmp; exec 2>&1; {ctrl_c} {command}")
        assert ("shop/web-far/server" if " snapshot " in command else "far_hot") in screen, screen
