"""Runs pcd and pcctl, and reads what they produce."""

import itertools
import json
import os
import re
import signal
import subprocess
from collections import Counter

from . import PCCTL, PCD, wait_for

SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:|CRITICAL \*\*|WARNING \*\*")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
PLAIN_ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name not in ("PCD_HOST", "DOCKER_HOST")
}


def hiding(*folders):
    """Return a prefix that runs a command with these folders empty."""
    mounts = "".join(f"mount -t tmpfs tmpfs {folder} && " for folder in folders)
    return ["unshare", "--mount", "sh", "-c", f'{mounts}exec "$@"', "-"]


# Or a profiler would read the host's debug data for libc, which the container lacks.
NO_HOST_DEBUG_DATA = hiding("/usr/lib/debug") if os.path.isdir("/usr/lib/debug") else []


def size_of(path):
    """An output comes and goes once before it is written, when pcctl tries its place."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class Daemon:
    """A pcd that listens in its own folder."""

    def __init__(self, folder, engine_url, prefix=(), program=PCD, words=(), **options):
        self.path = folder / "pcd.sock"
        self.url = f"unix://{self.path}"
        self.log = folder / "pcd.log"
        command = [*prefix, program, "--listen", self.url, "--docker-host", engine_url, *words]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=PLAIN_ENVIRONMENT, **options)
        self.pid = self.process.pid
        wait_for(lambda: "listening" in self.log.read_text(), "pcd to listen")

    def check_log(self):
        log = self.log.read_text()
        assert not SANITIZER_REPORT.search(log), log

    def stop(self):
        self.process.terminate()
        self.process.wait(10)
        self.check_log()


class Profile:
    """A saved profile, as its JSON and its folded stacks."""

    def __init__(self, client, path, screen=""):
        self.path = path
        self.screen = screen
        self.json = json.loads(client.succeed("report", path, "--format", "json").stdout)
        self.folded = client.succeed("report", path, "--format", "folded").stdout
        self.stacks = Counter()
        for line in self.folded.splitlines():
            frames, weight = line.rsplit(" ", 1)
            self.stacks[tuple(frames.split(";"))] += int(weight)
        self.total = self.stacks.total()
        self.names = set(itertools.chain.from_iterable(self.stacks))
        self.quality = self.json["quality"]
        self.warnings = {warning["code"]: warning for warning in self.json["warnings"]}

    def count(self, pattern):
        """Return the weight of the stacks whose user part matches the pattern."""
        return sum(
            weight
            for stack, weight in self.stacks.items()
            if re.search(pattern, ";".join(frame for frame in stack if not frame.endswith("_[k]")))
        )

    def share(self, pattern):
        return self.count(pattern) / self.total

    def having(self, prefix):
        return {name for name in self.names if name.startswith(prefix)}


class Recording:
    """A `pcctl profile` that is running."""

    def __init__(self, client, process, path):
        self.client, self.process, self.path = client, process, path

    def so_far(self):
        return Profile(self.client, self.path)

    def await_function(self, name, samples=50):
        wait_for(lambda: self.so_far().count(re.escape(name)) >= samples, f"samples in {name}")

    def finish(self, status=0):
        _, screen = self.process.communicate(timeout=120)
        assert not SANITIZER_REPORT.search(screen), screen
        assert self.process.returncode == status, screen
        return Profile(self.client, self.path, screen)

    def interrupt(self):
        """Press Ctrl-C, which a terminal sends to the whole process group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.finish()


class Client:
    """Runs pcctl in a folder of the test's."""

    capture = None  # the back end of every recording, while the fixture of that name is in use

    def __init__(self, folder, environment, prefix=(), program=PCCTL, capture=None):
        if capture:
            self.capture = capture
        self.folder = folder
        self.command = [*prefix, program]
        self.environment = {**PLAIN_ENVIRONMENT, **environment}
        self.started = []

    def spawn(self, *words, **options):
        if self.capture and words[0] == "profile":
            words = ("profile", "--capture", self.capture, *words[1:])
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(
            [*self.command, *map(str, words)],
            cwd=self.folder,
            env=self.environment,
            start_new_session=True,
            **{**defaults, **options},
        )
        self.started.append(process)
        return process

    def run(self, *words, **options):
        process = self.spawn(*words, **options)
        out, err = process.communicate(timeout=120)
        assert not SANITIZER_REPORT.search(err), err
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def succeed(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stderr
        return done

    def fail(self, *words, status=1):
        """Return the one line of cause and the one line of cure."""
        done = self.run(*words)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        match = re.fullmatch(r"pcctl: (.+)\nhint: (.+)\n", done.stderr)
        assert match, done.stderr
        return match.groups()

    def start(self, *words, duration=0):
        """Return once sampling has begun, which is when the file gets its first frames."""
        path = self.folder / f"{len(list(self.folder.glob('*.pcprof')))}.pcprof"
        process = self.spawn("profile", *words, "-d", duration, "-o", path)

        def has_begun():
            return process.poll() is not None or size_of(path) > 12

        wait_for(has_begun, "the recording to begin")
        return Recording(self, process, path)

    def profile(self, *words, duration=1):
        return self.start(*words, duration=duration).finish()

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.kill()
                process.communicate()
