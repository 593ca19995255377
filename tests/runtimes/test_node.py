"""Node.js, with its default flags unless a test says otherwise."""

import time

import pytest
from languages import assert_chain, check_churn, check_churn_with_a_late_worker, check_split, record
from rig.frames import line_of, share
from rig.runtimes import NODES, SOURCES, Runtime

each_node = pytest.mark.parametrize("node", NODES, ids=str)


def start(apps, node, *words):
    container = apps.start(node, *words)
    time.sleep(1)
    return container


@each_node
def test_a_known_split_has_its_shares_chain_and_lines(apps, pcctl, schema, capture, node):
    start(apps, node, "split.js")
    check_split(node, pcctl, schema)


@each_node
@pytest.mark.parametrize("tier", range(2), ids=["interpreted", "baseline"])
def test_so_it_has_before_it_is_optimized(apps, pcctl, schema, node, tier):
    start(
        apps,
        node,
        "--max-optimized-bytecode-size=0",
        "--no-maglev",
        "--sparkplug" if tier else "--no-sparkplug",
        "split.js",
    )
    check_split(node, pcctl, schema)


@each_node
def test_builtins_closures_and_names_in_any_script(apps, pcctl, schema, node):
    start(apps, node, "acts.js", "shapes")
    _, samples = record(pcctl, schema)
    line = line_of(SOURCES / "acts.js", "shapes line")
    assert_chain(samples, rf"([^?]+;)?shapes;sort;\(anonymous acts.js:{line}\);数;spin", 0.95)


@each_node
def test_native_code_stands_under_its_javascript_callers(apps, pcctl, schema, node):
    start(apps, node, "acts.js", "native")
    chain = r"_start;.*node::Start.*;\(anonymous acts.js:1\);native;update;.*Hash::HashUpdate.*"
    assert_chain(record(pcctl, schema)[1], chain, 0.95, own=False)


@each_node
def test_a_regular_expression_has_its_callers(apps, pcctl, schema, node):
    start(apps, node, "acts.js", "regexp")
    assert_chain(record(pcctl, schema)[1], r"[^?]+;regexp(;test)?;\[regexp\]", 0.95)


@each_node
def test_a_worker_thread_has_its_own_frames(apps, pcctl, schema, node):
    start(apps, node, "acts.js", "threads")
    _, samples = record(pcctl, schema, 4000)
    in_worker = [x for x in samples if "Worker::Run" in x.chain]
    assert 0.3 < len(in_worker) / len(samples) < 0.7
    assert_chain(in_worker, "[^?]+;threads;inWorker;spin")
    assert share(samples, lambda x: x.own_chain.endswith(";threads;inMain;spin")) > 0.3


@each_node
def test_functions_that_are_recompiled_moved_and_freed_keep_their_names(apps, pcctl, schema, node):
    start(apps, node, "--expose-gc", "--compact-on-every-full-gc", "acts.js", "churn")
    check_churn(record(pcctl, schema, 12000)[1], lambda number: number % 9 + 2, 0.85)


@each_node
def test_a_worker_that_is_late_gives_no_name_rather_than_a_wrong_one(
    apps, daemon, pcctl, schema, node
):
    start(apps, node, "--expose-gc", "--compact-on-every-full-gc", "acts.js", "churn")
    check_churn_with_a_late_worker(pcctl, daemon, schema, lambda number: number % 9 + 2)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_an_unknown_node_says_so_and_is_named_by_its_map_or_its_jitdump(apps, pcctl, flag):
    node = Runtime("node-24", "javascript", "bin/node", ("nodejs=24",))
    # V8 holds back the end of its jitdump until more code follows.
    worker = "setInterval(() => Function(`return ${Math.random()}`)(), 5)"
    script = f"new worker_threads.Worker('{worker}', {{eval: true}}); require('/app/split.js')"
    words = [flag, "--interpreted-frames-native-stack", "-e", script]
    apps.start(node, *words, flags=["--workdir", "/tmp"])
    time.sleep(1)
    profile = pcctl.profile("-c", "app", duration=2)
    assert (
        profile.count(r"node::Start.*;JS:\W*main /app/split.js.*;JS:\W*(serve|handle|hot|cold) ")
        > 0.9 * profile.count("node::Start")
        > 1000
    )
    assert "--perf-basic-prof" in profile.warnings["runtime_frames"]["hint"]
