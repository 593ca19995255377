"""What /proc says about processes that the tests started."""

import contextlib
import os
import signal
from pathlib import Path


def status(pid):
    """Return the fields of /proc/PID/status, or none once the process has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    except OSError:
        return {}
    fields = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    return {} if fields.get("State", "Z")[0] in "ZX" else fields


def descendants(pid):
    """Return the name of each living descendant, by PID."""
    everyone = {int(name): status(name) for name in os.listdir("/proc") if name.isdigit()}
    found, parents = {}, [pid]
    for parent in parents:
        for child, fields in everyone.items():
            if fields.get("PPid") == str(parent):
                found[child] = fields["Name"]
                parents.append(child)
    return found


def named(pid, name):
    return [child for child, its_name in descendants(pid).items() if its_name == name]


def threads(pid):
    return {status(tid).get("Name"): int(tid) for tid in os.listdir(f"/proc/{pid}/task")}


def open_files(pid):
    links = []
    for entry in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            links.append(os.readlink(entry))
    return links


def cgroup_v2_mount():
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    return next(Path(point) for _, point, kind, *_ in mounts if kind == "cgroup2")


def cgroup_v2_path(pid):
    lines = Path(f"/proc/{pid}/cgroup").read_text().splitlines()
    return next(line[3:] for line in lines if line.startswith("0::"))


def charged_seconds(pid):
    """Return the CPU time that the process's cgroup has been charged."""
    stat = Path(f"{cgroup_v2_mount()}{cgroup_v2_path(pid)}/cpu.stat").read_text().split()
    return int(stat[stat.index("usage_usec") + 1]) / 1e6


def stolen_seconds():
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
