"""`pcctl stacks`: where every thread and goroutine is."""

import json
import re
from pathlib import Path

from rig import wait_for


def start_deadlock(engine):
    container = engine.start("api", "waits", "deadlock")
    threads = Path(f"/proc/{container.pid}/task")

    def count_waiting():
        return sum("futex" in (thread / "wchan").read_text() for thread in threads.iterdir())

    wait_for(lambda: count_waiting() == 32, "the deadlock")
    return container


def groups_of(pcctl, *words):
    return json.loads(pcctl.succeed("stacks", *words, "--json").stdout)["groups"]


def count_switches(pid):
    statuses = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(int(n) for status in statuses for n in re.findall(r"ctxt_switches:\s+(\d+)", status))


def test_a_deadlock_comes_before_thirty_idle_threads_and_none_is_woken(engine, pcctl):
    container = start_deadlock(engine)
    before = count_switches(container.pid)
    one, other, *rest = groups_of(pcctl, "-c", "api")
    assert count_switches(container.pid) == before
    stuck = {group["lock"]: group for group in (one, other) if group["deadlock"]}
    assert "ship" in stuck["stock_lock"]["frames"]
    assert "restock" in stuck["orders_lock"]["frames"]
    assert [[one["holder"]], [other["holder"]]] == [other["tids"], one["tids"]]
    pool = rest[-1]
    assert (pool["count"], pool["idle"], pool["state"]) == (30, True, "blocked")
    assert "await_work" in pool["frames"]
    assert sum(group["count"] for group in rest) == 31

    screen = pcctl.succeed("stacks", "-c", "api").stdout
    headings = re.findall(r"^\S.*\bof waits\b.*", screen, re.MULTILINE)
    assert re.fullmatch(
        r"DEADLOCK: 1 thread .*: waiting for the lock \w+_lock, held by thread \d+", headings[0]
    )
    assert headings[-1].startswith("30 threads of waits")
    assert re.search(r"^    ship  waits\.c:\d+$", screen, re.MULTILINE)


def test_two_deadlocked_goroutines_of_a_stripped_program_come_first(engine, pcctl):
    engine.start("api", "parked", "deadlock").await_ready()
    groups = groups_of(pcctl, "-c", "api")
    stuck = [group for group in groups if group["state"] == "blocked"][:2]
    assert [(group["goroutines"], group["reason"]) for group in stuck] == [(True, "lock")] * 2
    callers = {group["frames"][group["frames"].index("main.takeBoth") + 1] for group in stuck}
    assert callers == {"main.ship", "main.restock"}
    (pool,) = (group for group in groups if "main.awaitWork" in group["frames"])
    assert pool["count"] == 30


def test_a_running_thread_has_its_stack_too(engine, pcctl):
    engine.start("api", "waits", "busy").await_ready()
    (group,) = groups_of(pcctl, "-c", "api")
    assert group["state"] in ("running", "runnable")
    assert group["frames"][:3] == ["spin", "crunch", "main"]
