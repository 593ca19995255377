"""A pcd that takes its listeners from a config file."""

import hashlib
import json
import signal
import socket
import subprocess

from . import PCD, wait_for
from .programs import PLAIN_ENVIRONMENT, Daemon


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def token_section(name, scope, level=None):
    """Return the section of a token whose text is secret-NAME."""
    digest = hashlib.sha256(f"secret-{name}".encode()).hexdigest()
    level_line = f"level = {level}\n" if level else ""
    return f"[token {name}]\nsha256 = {digest}\nscope = {scope}\n{level_line}"


def listed(client, *words):
    """Return the names that `pcctl ps` shows."""
    listing = json.loads(client.succeed("ps", "--json", *words).stdout)
    return {container["name"] for container in listing["containers"]}


class ConfiguredDaemon(Daemon):
    """Runs on folder/pcd.conf for the length of a `with`."""

    def __init__(self, folder, *words, prefix=(), listeners=1):
        self.config = folder / "pcd.conf"
        self.log = folder / "pcd.log"
        command = [*prefix, PCD, "--config", self.config, *words]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=PLAIN_ENVIRONMENT)
        self.pid = self.process.pid

        def listens():
            assert self.process.poll() is None, self.log.read_text()
            return self.log.read_text().count("listening on") >= listeners

        wait_for(listens, "pcd to listen")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def reload(self, text):
        """Return what pcd has logged by the time it has taken or refused the new config."""
        before = len(self.log.read_text())
        self.config.write_text(text)
        self.process.send_signal(signal.SIGHUP)

        def verdict():
            news = self.log.read_text()[before:]
            return ("reloaded the config" in news or "hint: " in news) and news

        return wait_for(verdict, "the reload")
