"""Which folder may include which. In the daemon, a file's place tells what it may touch."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from rig import ROOT

pytestmark = pytest.mark.once

# Each may also include what these may. A folder that is not named belongs to the one above it.
MAY_INCLUDE = {
    "common/base": [],
    "common/http": ["common/base"],
    "common/stream": ["common/base"],
    "common/engine": ["common/stream"],
    "common/object": ["common/base"],
    "common/symbols": ["common/object"],
    "daemon/ipc": ["common/engine"],
    "daemon/bpf": ["daemon/ipc"],
    "daemon/supervisor": ["daemon/ipc"],
    "daemon/server": ["daemon/ipc"],
    "daemon/broker": ["daemon/ipc"],
    "daemon/recorder": ["daemon/ipc"],
    "daemon/recaller": ["daemon/ipc"],
    "daemon/exporter": ["daemon/ipc", "common/http"],
    "daemon/worker": ["daemon/ipc", "common/symbols"],
    "daemon/namer": ["daemon/ipc", "common/symbols"],
    "daemon": [
        f"daemon/{process}"
        for process in (
            "supervisor",
            "server",
            "broker",
            "worker",
            "namer",
            "recorder",
            "recaller",
            "exporter",
        )
    ],
    "client/terminal": ["common/stream"],
    "client/transport": ["common/engine"],
    "client/agent": ["client/transport"],
    "client/profile": ["common/stream"],
    "client/namer": ["client/profile", "client/terminal", "common/symbols"],
    "client/analysis": ["client/profile", "client/terminal"],
    "client/export": ["client/analysis"],
    "client/annotate": ["client/export"],
    "client/counts": ["client/export"],
    "client/diff": ["client/export"],
    "client/stacks": ["client/export"],
    "client/snapshot": ["client/counts"],
    "client/push": ["client/export", "client/transport"],
    "client/recall": ["client/terminal", "client/transport"],
    "client/top": ["client/export", "client/transport"],
    "client/web/page": ["client/annotate", "client/diff"],
    "client/commands": [
        f"client/{job}"
        for job in ("agent", "push", "recall", "snapshot", "stacks", "top", "web/page")
    ],
    "client/web": ["client/commands", "common/http"],
    "client": ["client/commands"],
    "deploy/kubernetes/plugin": ["client/commands"],
    "deploy/static": ["client", "daemon"],
}
# The broker takes a constant from the first, and reads only the kernel's own list with the second.
# The third is the protocol between pcctl and its namer.
EXCEPTIONS = {
    ("daemon/broker/answer.c", "common/symbols/debug_link.h"),
    ("daemon/broker/doctor/host_checks.c", "common/symbols/kernel_symbols.h"),
    ("client/commands/naming.c", "client/namer/order.h"),
}


def folder_of(path):
    """Only the files at the very top of the daemon or the client belong to it as a whole."""
    for folder in path.parents:
        if str(folder) in MAY_INCLUDE and (len(folder.parts) > 1 or folder == path.parent):
            return str(folder)
    raise AssertionError(f"{path.parent} is in no layer")


def reach(folder):
    return {folder}.union(*map(reach, MAY_INCLUDE[folder]))


def trespasses(root):
    found = set()
    for top in ("common", "daemon", "client", "deploy"):
        for source in (x.relative_to(root) for x in (root / top).rglob("*.[ch]")):
            for name in re.findall(r'^#include "([^"]+)"', (root / source).read_text(), re.M):
                # One that is not in the tree is generated.
                for place in (source.parent, Path(top), Path("common"), Path("client")):
                    header = (root / place / name).resolve()
                    if header.exists():
                        header = header.relative_to(root.resolve())
                        if folder_of(header) not in reach(folder_of(source)):
                            found.add((str(source), str(header)))
                        break
    return found


def test_dependencies_point_one_way_and_no_process_includes_another():
    TopologicalSorter(MAY_INCLUDE).prepare()
    assert trespasses(ROOT) == EXCEPTIONS


def test_a_trespass_is_found_however_its_path_is_written(tmp_path):
    files = {
        "daemon/broker/perf.h": "",
        "client/top/view.h": "",
        "daemon/worker/unwind/a.c": '#include "broker/perf.h"\n',
        "daemon/server/b.c": '#include "../../client/top/view.h"\n',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert {source for source, _ in trespasses(tmp_path)} == {
        "daemon/worker/unwind/a.c",
        "daemon/server/b.c",
    }
