"""Runs `pcctl stat` and `perf stat`, and reads what they count."""

import json
import os
import signal
import subprocess

from . import wait_for
from .programs import SANITIZER_REPORT

GETPPID = "syscalls:sys_enter_getppid"
# What each task of the workload `tree` calls it.
CALLS = {"tree": 1000, "threaded": 2000, "forked": 4000, "daemonized": 8000, "execed": 16000}
MOUNT_TRACEFS = 'mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null; exec "$@"'


def values(part):
    """Return the counters of a document, an interval or a row, by event."""
    return {counter["event"]: counter["value"] for counter in part["counters"]}


class Counts:
    """A document of `pcctl stat`, which is checked for adding up."""

    def __init__(self, text, screen=""):
        self.json = json.loads(text)
        self.screen = screen
        self.total = values(self.json)
        self.rows = self.json["rows"]
        self.warnings = {warning["code"]: warning for warning in self.json["warnings"]}
        for index, counter in enumerate(self.json["counters"]):
            if self.rows and counter["value"] is not None:
                parts = [row["counters"][index]["value"] or 0 for row in self.rows]
                assert sum(parts) == counter["value"], counter

    def by_name(self, event):
        """Return the rows that have any of the event."""
        found = {}
        for row in self.rows:
            if value := values(row)[event]:
                found[row["name"]] = found.get(row["name"], 0) + value
        return found


def count_command(pcctl, *words, status=0):
    done = pcctl.run("stat", "-o", "counts.json", *words)
    assert done.returncode == status, done.stderr
    return Counts((pcctl.folder / "counts.json").read_text(), done.stderr)


class Counting:
    """A `pcctl stat` that has begun to count."""

    def __init__(self, pcctl, *words):
        self.path = pcctl.folder / f"{len(pcctl.started)}.json"
        self.process = pcctl.spawn("stat", *words, "-d", 0, "-I", "50ms", "-o", self.path)
        self.heading = self.process.stderr.readline()
        assert self.heading.split()[0] == "time", self.heading + self.process.stderr.read()

    def finish(self):
        _, screen = self.process.communicate(timeout=120)
        assert not SANITIZER_REPORT.search(screen), screen
        assert self.process.returncode == 0, screen
        return Counts(self.path.read_text(), screen)

    def interrupt(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return self.finish()


class PerfStat:
    """A `perf stat -p` that has begun to count."""

    def __init__(self, folder, pid, events):
        control, self.path = folder / "control", folder / "perf.csv"
        os.mkfifo(control)
        self.control = os.open(control, os.O_RDWR)
        command = ["perf", "stat", "-x,", "-o", self.path, "-e", events, "-p", str(pid)]
        command += ["-D", "-1", "--control", f"fifo:{control}"]
        with (folder / "perf.log").open("w") as log:
            self.process = subprocess.Popen(
                ["unshare", "--mount", "sh", "-c", MOUNT_TRACEFS, "-", *command], stderr=log
            )
        os.write(self.control, b"enable\n")
        wait_for(lambda: "Events enabled" in (folder / "perf.log").read_text(), "perf to count")

    def finish(self):
        """Return the counts by event, with a clock's in nanoseconds."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait(30)
        os.close(self.control)
        rows = [line.split(",") for line in self.path.read_text().splitlines() if "," in line]
        return {row[2]: float(row[0]) * (1e6 if row[1] == "msec" else 1) for row in rows}
