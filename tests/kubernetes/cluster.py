"""A real Kubernetes in a guest, with pcd's DaemonSet and pods whose hot functions are known."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

from rig import ROOT, run
from rig.engine import Engine

HERE = Path(__file__).parent
TOOLS = ROOT / "build/kubernetes/tools/bin"
PROGRAMS = ["etcd", "kubectl", "kubelet"]
PROGRAMS += [f"kube-{part}" for part in ("apiserver", "controller-manager", "scheduler")]
FIRST, SECOND = "127.0.0.1", "127.0.0.2"
# Each is split.c, with NAME_hot as its hot function.
WORKLOADS = ["near", "helper", "far", "vault", "late"]
PATIENCE_S = 900
MANUAL = (ROOT / "docs/kubernetes.md").read_text()
IMAGE = "registry.example/pcd:0.1.0"


def pack(folder, scratch):
    """Put into the folder what the guest is given."""
    shutil.copy(run(ROOT / "deploy/package").strip(), folder / "pcd.deb")
    shutil.copy(HERE / "start-cluster", folder)
    (folder / "bin").mkdir()
    for name in PROGRAMS:
        shutil.copy(TOOLS / name, folder / "bin")
    run("openssl", "genrsa", "-out", folder / "accounts.key", 2048)

    root = scratch / "root"
    root.mkdir(mode=0o755)
    compiler = ["gcc", "-O2", "-fomit-frame-pointer", "-static"]
    run(*compiler, "-o", root / "pause", HERE / "pause.c")
    for name in WORKLOADS:
        run(*compiler, f"-DHOT={name}_hot", "-o", root / name, ROOT / "tests/workloads/split.c")
    run("tar", "-C", root, "-cf", scratch / "root.tar", ".")
    engine = Engine(scratch)
    try:
        engine.docker("import", scratch / "root.tar", "workloads:1")
        engine.docker("import", "-c", 'CMD ["/pause"]', scratch / "root.tar", "pause:1")
        subprocess.run(
            ["env", f"DOCKER_HOST={engine.url}", ROOT / "deploy/image/build", IMAGE], check=True
        )
        engine.docker("save", "-o", folder / "images.tar", "workloads:1", "pause:1", IMAGE)
    finally:
        engine.stop()


def container(name, *command, cpu="100m"):
    return {
        "name": name,
        "image": "workloads:1",
        "command": list(command),
        "resources": {"limits": {"cpu": cpu}},
        "securityContext": {"runAsUser": 1234, "capabilities": {"drop": ["ALL"]}},
    }


def pod(namespace, name, node, *containers, labels=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name, "labels": labels or {}},
        "spec": {
            "nodeSelector": {"kubernetes.io/hostname": node},
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 1,
            "containers": containers,
            **spec,
        },
    }


def manifest(node):
    """Return pcd.yaml for one node. The first has it as it comes. The second has a runtime at
    another place, the flight recorder, and a socket that is for the namespace shop alone."""
    text = (ROOT / "deploy/kubernetes/pcd.yaml").read_text()
    text = text.replace("kubernetes.io/os: linux", f"kubernetes.io/hostname: {node}")
    if node == FIRST:
        return text
    text = text.replace("image: pcd ", f"image: {IMAGE} ")
    text = text.replace("DaemonSet\nmetadata:\n  name: pcd", "DaemonSet\nmetadata:\n  name: second")
    text = text.replace("/run/containerd/containerd.sock", "/run/second/containerd.sock")
    return text + (
        "    [listen main]\n"
        "    address = unix:///run/pcd/pcd.sock\n"
        "    [listen shop]\n"
        "    address = unix:///run/pcd/shop.sock\n"
        "    scope = namespace:shop\n"
    )


class Cluster:
    def __init__(self, guest):
        self.guest = guest
        self.shared = guest.shared

    def run(self, script):
        return self.guest.run(f"export HOME=/root\n{script}")

    def fail(self, command):
        """Return the exit status and the error output of a command."""
        *lines, status = self.run(f"{command} 2>&1 >/dev/null && echo 0 || echo $?").splitlines()
        return int(status), "\n".join(lines)

    def apply(self, *documents):
        texts = [text if isinstance(text, str) else json.dumps(text) for text in documents]
        (self.shared / "apply.yaml").write_text("# documents\n" + "\n---\n".join(texts))
        self.run("kubectl apply --validate=strict -f apply.yaml")

    def pods(self, flags):
        return json.loads(self.run(f"kubectl get pods {flags} -o json"))["items"]

    def await_running(self, count):
        """The API server may be too busy to answer while the pods start."""
        phases = "kubectl get pods -A -o jsonpath={..phase} || true"
        deadline = time.monotonic() + PATIENCE_S
        while self.run(phases).split().count("Running") < count:
            assert time.monotonic() < deadline, self.run("kubectl describe pods -A")
            time.sleep(10)

    def daemon_on(self, node):
        return self.pods(f"-n pcd --field-selector spec.nodeName={node}")[0]["metadata"]["name"]

    def install_as_the_manual_says(self):
        folder = shutil.copytree(ROOT / "deploy/kubernetes", self.shared / "deploy/kubernetes")
        plain, rights, configured = re.findall(r"^.*kubectl apply .*", MANUAL, re.M)
        for node, command in [(FIRST, plain), (SECOND, configured)]:
            (folder / "pcd.yaml").write_text(manifest(node))
            self.run(command)
        self.run(rights)

    def start(self):
        for step in ("install_programs", "start_runtimes", "start_control_plane", "start_nodes"):
            self.run(f"./start-cluster {step}")
        self.install_as_the_manual_says()
        self.run("""
            for name in shop bank; do kubectl create namespace $name; done
            kubectl create rolebinding viewers -n shop --clusterrole view --user ann --user bob
            until kubectl get serviceaccount default -n bank; do sleep 2; done
        """)
        web = {"app": "web"}
        near = container("server", "/near"), container("sidecar", "/helper")
        self.apply(
            pod("shop", "web-near", FIRST, *near, labels=web),
            pod("shop", "web-far", SECOND, container("server", "/far"), labels=web),
            pod("bank", "vault", SECOND, container("server", "/vault"), labels=web),
            pod("shop", "homeless", "nowhere", container("server", "/near")),
        )
        self.await_running(5)
