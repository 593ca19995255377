"""Reads the browser interface through browser/drive.mjs, in a real Chromium."""

import json
import subprocess
from collections import Counter
from contextlib import contextmanager

from . import ROOT

TABS = ["Summary", "Flame graph", "Bottom-up", "Top-down", "Caller/Callee", "Timeline", "Source"]


class Browser:
    """Each function of `steps` in drive.mjs is a method."""

    def __init__(self, process):
        self.process = process

    def __getattr__(self, step):
        def take(*arguments):
            print(json.dumps([step, *arguments], default=str), file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
            assert "error" not in answer, answer["error"]
            return answer.get("value")

        return take

    def costs(self):
        """Return the functions of the Bottom-up tab, as `costs` does."""
        return costs(self.functions())

    def totals(self, table):
        """Return the totals of a table's top rows."""
        return {row["name"]: row["total"] for row in self.rows(table) if row["level"] == 1}

    def shares(self):
        """Return the labelled frames of the flame graph, row by row, in percent of its width."""
        return [(frame["label"], round(100 * frame["share"])) for frame in self.frames()]


def costs(functions):
    return Counter((each["name"], each["self"], each["total"]) for each in functions)


def reported(pcctl, *words):
    """Return the functions of `report --format json`, as `costs` does."""
    return costs(
        json.loads(pcctl.succeed("report", *words, "--format", "json").stdout)["functions"]
    )


@contextmanager
def browsing():
    command = ["node", ROOT / "tests/integration/browser/drive.mjs"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        yield Browser(process)
    assert process.returncode == 0
