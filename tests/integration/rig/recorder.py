"""A pcd whose flight recorder is on."""

import json
import re
import time
import urllib.request
from datetime import UTC, datetime

from . import wait_for
from .configured import ConfiguredDaemon, free_port
from .programs import Profile


def moment(unix_s=None):
    return datetime.fromtimestamp(unix_s or time.time(), UTC).isoformat()


def recall(client, *words, since="1h"):
    path = client.folder / f"{len(list(client.folder.glob('*.pcprof')))}.pcprof"
    screen = client.succeed("recall", *words, "--since", since, "-o", path).stderr
    return Profile(client, path, screen)


def inventory(client, *words):
    """Return what `recall --list` has, by name."""
    found = json.loads(client.succeed("recall", "--list", "--json", *words).stdout)
    return {container["name"]: container for container in found["containers"]}


def await_recalled(client, name, function, samples=50):
    def is_there():
        done = client.run("recall", "-c", name, "--since", "1h", "--format", "folded")
        lines = [line for line in done.stdout.splitlines() if function in line]
        return sum(int(line.rsplit(" ", 1)[1]) for line in lines) >= samples

    wait_for(is_there, f"{function} of {name} to be in the store")


class Recorder(ConfiguredDaemon):
    """`more` goes on from the keys of [recorder]. Another on the same folder has the same store."""

    def __init__(self, folder, engine, more="", *, scope="all", home=None, prefix=()):
        self.url = f"unix://{folder}/pcd.sock"
        self.port = free_port()
        self.files = (home or folder) / "store/v1"
        self.head = (
            f"[pcd]\ndocker-host = {engine.url}\n[listen main]\naddress = {self.url}\n"
            f"[metrics]\naddress = 127.0.0.1:{self.port}\n[recorder]\ndir = {home or folder}\n"
        )
        (folder / "pcd.conf").write_text(f"{self.head}scope = {scope}\n{more}")
        super().__init__(folder, prefix=prefix)

    def exposition(self, path="/metrics"):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=30) as reply:
            return reply.read().decode()

    def metric(self, name):
        return float(re.search(rf"^pcd_{re.escape(name)} (\S+)$", self.exposition(), re.M)[1])

    def await_metric(self, name, least):
        wait_for(lambda: self.metric(name) >= least, f"{name} to reach {least}")

    def await_log(self, text):
        wait_for(lambda: text in self.log.read_text(), f"pcd to log {text}")

    def stored_bytes(self):
        """Count whole blocks. A file may be removed meanwhile, and its room used by a newer one."""
        while True:
            try:
                paths = sorted(self.files.iterdir(), reverse=True)
                return sum(-(-path.stat().st_size // 4096) * 4096 for path in paths)
            except FileNotFoundError:
                continue
