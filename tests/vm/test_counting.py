"""`stat` and `snapshot` through the service, on Linux 6.1 and each cgroup layout."""

import json


def test_the_service_counts_a_container_by_process_with_a_tracepoint(service):
    events = "task-clock,sched:sched_switch"
    counts = json.loads(service.run(f"pcctl stat -c target -d 2 -e {events} --per-process --json"))
    total = [counter["value"] for counter in counts["counters"]]
    assert all(total)
    assert counts["targets"][0]["per_thread"] is False
    (row, *_) = counts["rows"]
    assert (row["name"], row["container_pid"]) == ("target", 1)
    assert row["counters"][0]["value"] > 0.8 * total[0]


def test_a_snapshot_has_the_figures_of_this_layout(service, layout):
    script = "docker update -m 64m --memory-swap 64m target >&2; pcctl snapshot -c target --json"
    (found,) = json.loads(service.run(script))["containers"]
    assert (found["cpu"]["quota"], found["threads"]) == (0.5, 1)
    assert found["cpu"]["user"] > found["cpu"]["kernel"]
    assert 0 < found["memory"]["bytes"] < found["memory"]["limit_bytes"] == 64 << 20
    assert found["io"] == {"read_bytes": 0, "write_bytes": 0}
    assert layout == "hybrid" or found["pressure"]["io"] == 0
    assert found["functions"][0]["name"] == "target_hot"
