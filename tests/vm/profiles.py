"""Records a profile in a guest, and checks it against what the workloads are known to do."""

import json
from collections import Counter


def profile(guest, flags, pcctl="pcctl"):
    """Return the JSON report, and the weight of each stack."""
    guest.run(f"""
        cd "$(mktemp -d)" && chmod 777 .
        {pcctl} profile {flags} -d 4s -o out.json -o out.folded
        cp out.json out.folded /mnt
    """)
    stacks = Counter()
    for line in (guest.shared / "out.folded").read_text().splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(weight)
    assert stacks
    return json.loads((guest.shared / "out.json").read_text()), stacks


def hot_functions(report):
    return {entry["name"] for entry in report["functions"] if entry["name"].endswith("_hot")}


def warnings(report):
    return {warning["code"]: warning["message"] for warning in report["warnings"]}


def assert_whole_stacks(report, stacks, name):
    hot = [stack for stack in stacks if f"{name}_hot" in stack]
    assert hot
    for stack in hot:
        main = stack.index("main")
        assert stack[:2] == (name, "_start")
        assert stack[main - 2].startswith("__libc_start_main")
        assert stack[main : main + 4] == ("main", "outer", "inner", f"{name}_hot")
    assert report["quality"]["complete_stacks"] >= 0.99
