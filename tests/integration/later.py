"""What the tests of naming later share: a debuginfod on loopback, and a pcctl that has no pcd."""

import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from rig import wait_for

INLINED = "main;outer;hot_{};middle;innermost"


@contextlib.contextmanager
def reserved_port():
    """Give a port on which nothing listens, and which nothing else is given meanwhile."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder


def url_of(holder):
    return f"http://127.0.0.1:{holder.getsockname()[1]}"


def build_id(file):
    notes = subprocess.check_output(["readelf", "-n", file], text=True, stderr=subprocess.DEVNULL)
    return re.search(r"Build ID: (\w+)", notes)[1]


class Debuginfod:
    """Serves a folder. It cannot be told to listen on loopback alone, so it has a network
    namespace of its own, which `prefix` enters."""

    url = "http://127.0.0.1:8002"

    def __init__(self, on_host, folder, *awaited):
        script = 'ip link set lo up && exec debuginfod -d :memory: -c 1 -p 8002 -F "$1"'
        self.process = on_host(
            *["env", "DEBUGINFOD_URLS=", f"DEBUGINFOD_CACHE_PATH={folder.parent}/upstream"],
            *["unshare", "--net", "sh", "-c", script, "-", folder],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.prefix = ["nsenter", f"--net=/proc/{self.process.pid}/ns/net"]
        wait_for(
            lambda: Path(f"/proc/{self.process.pid}/comm").read_text() == "debuginfod\n",
            "debuginfod",
        )
        for file in awaited:
            wait_for(lambda file=file: self.serves(file), f"debuginfod to find {file}")

    def serves(self, file):
        # A new cache each time, since the client remembers what it was refused.
        with tempfile.TemporaryDirectory() as cache:
            done = subprocess.run(
                [*self.prefix, "debuginfod-find", "debuginfo", build_id(file)],
                env={"PATH": os.environ["PATH"], **settings(self.url, cache)},
                capture_output=True,
                check=False,
            )
        return done.returncode == 0


def settings(url, cache):
    return {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(cache), "no_proxy": "127.0.0.1"}


class Report:
    """What one `pcctl report` makes of a profile."""

    def __init__(self, client, *words):
        client.succeed("report", *words, "-o", "later.json", "-o", "later.folded")
        self.json = json.loads((client.folder / "later.json").read_text())
        self.folded = (client.folder / "later.folded").read_text()

    def share(self, process, frames):
        """Return the share of the process's samples that have these frames in a row."""
        weights = Counter()
        for line in self.folded.splitlines():
            stack, weight = line.rsplit(" ", 1)
            if stack.startswith(f"{process};"):
                weights[f";{frames};" in f"{stack};"] += int(weight)
        return weights[True] / weights.total()

    def is_inlined(self, process):
        return self.share(process, INLINED.format(process)) > 0.8

    def is_nameless(self, process):
        return not re.search(rf"^{process};.*;(main|outer|hot_\w+)[; ]", self.folded, re.MULTILINE)

    def warnings(self, code, about=""):
        return [w for w in self.json["warnings"] if w["code"] == code and about in w["message"]]
