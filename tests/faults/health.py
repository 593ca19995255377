"""What must hold of pcd, of a client and of a target after any fault."""

import re
import time
from pathlib import Path

from rig import processes, wait_for
from rig.programs import SANITIZER_REPORT, Profile

SPLIT = "inner;(three_quarters|one_quarter)"


def holdings(daemon):
    """Return all that a daemon with no clients holds, but for its memory."""
    crew = {daemon.pid: "pcd", **processes.descendants(daemon.pid)}
    found = {}
    for pid, name in crew.items():
        try:
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()  # dead ones too
            mounts = Path(f"/proc/{pid}/mountinfo").read_text()
            found[pid] = name, sorted(processes.open_files(pid)), children, mounts
        except OSError:
            found[pid] = name, "is ending"
    return found


def at_rest(daemon, pcctl):
    """Return the holdings of a daemon that has just been started."""
    pcctl.run("ps")

    def has_settled():
        found = holdings(daemon)
        time.sleep(0.05)
        return len(found) == 2 and found == holdings(daemon) and found

    return wait_for(has_settled, "pcd to come to rest")


def await_holdings(daemon, expected):
    try:
        wait_for(lambda: holdings(daemon) == expected, "pcd to let go", seconds=10)
    finally:
        assert holdings(daemon) == expected


def anonymous_kib(pid):
    return int(processes.status(pid)["RssAnon"].split()[0])


def the_one(daemon, name):
    return (
        daemon.pid
        if name == "pcd"
        else wait_for(lambda: processes.named(daemon.pid, name), name)[0]
    )


def assert_undisturbed(container):
    """It has not been stopped, and still works."""
    assert processes.status(container.pid)["State"][0] in "RS"
    before = processes.charged_seconds(container.pid)
    wait_for(lambda: processes.charged_seconds(container.pid) > before, "the target to work")


def outcome(process, path, client, seconds=120):
    """Return the profile, if there is a file, and the cause and cure of any failure.

    A file always opens, and is marked if its recording failed.
    """
    screen = process.communicate(timeout=seconds)[1]
    assert not SANITIZER_REPORT.search(screen), screen
    profile = Profile(client, path, screen) if path.exists() else None
    if process.returncode == 0:
        assert "cut_short" not in profile.warnings
    if process.returncode <= 0:
        return profile, None
    complaint = re.search(r"^pcctl: (.+\nhint: .+|interrupted .+)\n\Z", screen, re.MULTILINE)
    assert complaint, screen
    assert process.returncode == (4 if profile else 1), screen
    assert not profile or {"cut_short", "fault"} & profile.warnings.keys()
    return profile, complaint[1]


def joining(container):
    """Return a prefix that puts a command in a container's cgroups and network."""
    lines = Path(f"/proc/{container.pid}/cgroup").read_text().splitlines()
    (path,) = (line.split(":", 2)[2] for line in lines if line.startswith("0::"))
    trees = [processes.cgroup_v2_mount(), *Path("/sys/fs/cgroup").iterdir()]
    lists = {file for tree in trees if (file := Path(f"{tree}{path}/cgroup.procs")).exists()}
    script = "".join(f"echo $$ >{file} && " for file in lists) + 'exec "$@"'
    return ["sh", "-c", script, "-", "nsenter", "--net", "-t", str(container.pid)]
