"""What the workloads of tests/workloads/modes are known to do."""

import contextlib
import json
import re
import time
from pathlib import Path

# Of the first thread of `waits shares`: each function's share, and the state that it is in.
SHARES = {"compute": 0.1, "rest": 0.2, "take_order": 0.3, "query": 0.4}
STATES = {"rest": "[sleep]", "take_order": "[lock]", "query": "[network]"}


def shares_of(stacks):
    """Return what SHARES should be, from folded stacks."""

    def is_in(stack, name):
        states = {frame for frame in stack if frame in STATES.values()}
        return name in stack and states == ({STATES[name]} if name in STATES else set())

    whole = sum(weight for stack, weight in stacks.items() if "shares" in stack)
    return {
        name: sum(weight for stack, weight in stacks.items() if is_in(stack, name)) / whole
        for name in SHARES
    }


def time_by_thread(pcctl, profile):
    """Return the microseconds of each thread."""
    text = pcctl.succeed("report", profile.path, "--view", "threads", "--format", "json").stdout
    return [thread["total"] for thread in json.loads(text)["threads"]]


def table(rows, key, value="total"):
    return {row[key]: row[value] for row in rows}


def throttled_seconds(cpu_stat):
    unit, count = re.search(r"throttled_(time|usec) (\d+)", cpu_stat).groups()
    return int(count) / (1e9 if unit == "time" else 1e6)


@contextlib.contextmanager
def throttled_share(pid):
    """Give a function that tells, afterwards, what share of the `with` cpu.stat calls throttled."""
    cgroups = Path(f"/proc/{pid}/cgroup").read_text()
    v1 = re.search(r"[:,]cpu(?:,\w+)?:(.*)", cgroups)
    folder = f"cpu{v1[1]}" if v1 else re.search(r"0::/(.*)", cgroups)[1]
    stat = Path("/sys/fs/cgroup", folder, "cpu.stat")
    before, start = throttled_seconds(stat.read_text()), time.monotonic()
    yield lambda: share
    share = (throttled_seconds(stat.read_text()) - before) / (time.monotonic() - start)
