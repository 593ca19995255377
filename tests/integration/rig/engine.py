"""A real dockerd that belongs to the tests."""

import contextlib
import json
import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import ROOT, run, wait_for


@dataclass
class Container:
    engine: "Engine"
    name: str
    id: str
    pid: int

    def await_ready(self, word="ready"):
        wait_for(lambda: word in self.engine.docker("logs", self.id), f"{self.name} to say {word}")

    def cue(self):
        os.kill(self.pid, signal.SIGUSR1)

    def engine_cgroup(self):
        return re.search(r"/pcd-engine-\d+", Path(f"/proc/{self.pid}/cgroup").read_text())[0]


class Engine:
    def __init__(self, folder, *options, prefix=()):
        self.folder = folder
        self.url = f"unix://{folder}/docker.sock"
        run(*prefix, ROOT / "deploy/private-engine", "start", folder, *options)

    def stop(self):
        run(ROOT / "deploy/private-engine", "stop", self.folder)

    def docker(self, *words):
        return run("docker", "-H", self.url, *words)

    def make_image(self, name, root):
        """Import a folder: the image has nothing else, like one built FROM scratch."""
        with subprocess.Popen(["tar", "-C", root, "-c", "."], stdout=subprocess.PIPE) as tar:
            run("docker", "-H", self.url, "import", "-", name, stdin=tar.stdout)

    def start(self, name, *command, flags=(), image="workloads:1"):
        plain = ["-d", "--network", "none", "--cap-drop", "ALL", "--name", name]
        self.docker("run", *plain, *flags, image, *command)
        facts = json.loads(self.docker("inspect", name))[0]
        return Container(self, name, facts["Id"], facts["State"]["Pid"])

    def clear(self):
        if leftovers := self.docker("ps", "-aq").split():
            self.docker("rm", "-f", *leftovers)


@contextlib.contextmanager
def outweighing(engine):
    """Give the engine's `start`. Its cgroup outweighs the machine's other work meanwhile, or every
    container would truly be waiting for a CPU."""
    weights = {}

    def start(*words, **options):
        container = engine.start(*words, **options)
        parent = container.engine_cgroup()
        for tree, file, most in (("/cpu", "cpu.shares", "262144"), ("", "cpu.weight", "10000")):
            path = Path(f"/sys/fs/cgroup{tree}{parent}/{file}")
            if path.exists():
                weights.setdefault(path, path.read_text())
                path.write_text(most)
        return container

    try:
        yield start
    finally:
        for path, weight in weights.items():
            path.write_text(weight)
