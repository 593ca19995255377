"""The system's CPython. The tier of runtimes asks the same of each version."""

import re
import time

import pytest
from languages import assert_chain, check_churn, check_split, record, top_functions
from rig import processes, wire
from rig.frames import share
from rig.runtimes import SYSTEM_PYTHON


@pytest.fixture
def python():
    return SYSTEM_PYTHON


def test_a_known_split_has_its_shares_chain_and_lines(apps, pcctl, schema, python):
    apps.start(python, "split.py")
    profile = check_split(python, pcctl, schema)
    assert re.search(r"\d+% +\d+% +hot +handle", profile.screen)
    assert [(x["name"], x["module"], x["language"]) for x in top_functions(pcctl, profile, 2)] == [
        ("hot", "/app/split.py", "python"),
        ("cold", "/app/split.py", "python"),
    ]


def test_an_extension_stands_between_its_caller_and_its_callback(apps, pcctl, schema, python):
    apps.start(python, "acts.py", "extension")
    _, samples = record(pcctl, schema)
    assert_chain(
        samples, r"_start;.*;<module>;extension;bridge_call;called_back;spin(;.*)?", own=False
    )


def test_each_sample_has_the_frames_of_its_own_thread(apps, pcctl, schema, python):
    apps.start(python, "acts.py", "threads").await_ready("all started")
    _, samples = record(pcctl, schema, 3000)
    outside = [x for x in samples if "bridge_spin" in x.chain]
    assert 0.2 < len(outside) / len(samples) < 0.8
    assert_chain(outside, r".*_bootstrap;.*run;without_gil;.*bridge_spin.*", own=False)
    assert share(samples, lambda x: x.own_chain == "<module>;threads;with_gil;spin") > 0.2
    assert not [x for x in outside if "with_gil" in x.own_chain.split(";")]


def test_stacks_shows_the_functions_of_running_and_waiting_threads(apps, pcctl, python):
    container = apps.start(python, "acts.py", "threads")
    container.await_ready("all started")
    for _ in range(3):
        screen = pcctl.succeed("stacks", "-c", container.name).stdout
        assert re.search(r"^    with_gil  acts.py:\d+$", screen, re.MULTILINE), screen
        assert re.search(r"^    without_gil  acts.py:\d+$", screen, re.MULTILINE), screen


def test_stacks_has_the_functions_of_waits_that_began_as_it_did(apps, pcctl, python):
    apps.start(python, "acts.py", "naps").await_ready("all started")
    for _ in range(3):
        groups = pcctl.succeed("stacks", "-c", "app").stdout.split("\n\n")
        # Before 3.11, a sleep is a select.
        asleep = [x for x in groups if re.search(r"^    \S*(nanosleep|select)", x, re.MULTILINE)]
        assert sum(int(group.split()[0]) for group in asleep) > 300, groups
        assert [group for group in asleep if "\n    nap  acts.py:" not in group] == []


def test_stacks_warns_of_an_interpreter_that_it_met_too_late(apps, daemon, schema, python):
    gate = ["sh", "-c", "trap 'exec \"$@\"' USR1; echo ready; while :; do :; done", "-"]
    container = apps.start(python, "acts.py", "naps", before=gate)
    connection = wire.Connection.to(schema, daemon.path)
    frames = connection.record("app", mode="stacks", duration_ns=10**9).frames()
    assert "armed" in (kind for kind, _ in frames)
    (worker,) = processes.named(daemon.pid, "pcd-worker")
    with processes.stopped(worker):
        container.cue()
        time.sleep(1.5)
    warnings = {x.warning.code: x.warning.message for kind, x in frames if kind == "warning"}
    assert "before pcd had met their interpreter" in warnings["runtime_frames"]


def test_coroutines_generators_and_names_in_any_script(apps, pcctl, schema, python):
    apps.start(python, "acts.py", "shapes")
    _, samples = record(pcctl, schema)
    chain = r"<module>;shapes;run;[^?]*;task;(Größe.)?__init__;(Größe.)?数;spin"
    assert_chain(samples, chain, least=0.85)


def test_a_deep_stack_is_whole_and_a_deeper_one_says_that_it_is_cut(
    apps, engine, pcctl, schema, python
):
    apps.start(python, "acts.py", "deep", 900)
    assert_chain(
        record(pcctl, schema, 1500)[1], "<module>;deep(;descend){900};with_gil(;spin)?", 0.95
    )
    engine.clear()
    apps.start(python, "acts.py", "deep", 2500)
    profile, _ = record(pcctl, schema, 500)
    assert profile.share(r"^[^;]+;\[truncated\](;descend){1990,};with_gil") > 0.9


def test_functions_that_take_each_other_s_addresses_keep_their_names(apps, pcctl, schema, python):
    apps.start(python, "acts.py", "churn")
    check_churn(record(pcctl, schema, 3000)[1], lambda number: number % 9 + 2, 0.99)


def test_workers_that_are_forked_again_and_again_are_covered(apps, pcctl, schema, python):
    apps.start(python, "split.py", 0.2, 3)
    _, samples = record(pcctl, schema, 5000)
    workers = [x for x in samples if x.pid != 1 and x.frames]
    assert len({x.pid for x in workers}) >= 9
    assert_chain(workers, r"<module>;main(;[^?]+)?")
    assert abs(share(workers, lambda x: ";handle;hot" in x.own_chain) - 0.75) < 0.04


def test_interpreters_that_live_200_ms_are_covered(apps, pcctl, schema, python):
    apps.start(python, "-S", "split.py", 0.2, before=["sh", "-c", 'while :; do "$@"; done', "-"])
    _, samples = record(pcctl, schema, 4000)
    running = [x for x in samples if x.own or "_PyEval_EvalFrameDefault" in x.chain]
    assert len({x.pid for x in running}) >= 8
    assert len(running) > 0.8 * len(samples)
    assert_chain(running, r"[^?]+", 0.97)
    assert share(running, lambda x: x.own_chain.startswith("<module>;main;serve")) > 0.8


def test_copy_keeps_the_native_stack_and_says_what_is_missing(apps, pcctl, python):
    apps.start(python, "split.py")
    profile = pcctl.profile("-c", "app", "--capture", "copy")
    assert profile.share(";_start;.*_PyEval_EvalFrameDefault") > 0.9
    warning = profile.warnings["runtime_frames"]
    assert warning["message"].startswith("Python frames are missing")
    assert "--capture bpf" in warning["hint"]
    assert warning["message"] in profile.screen
    cause, _ = pcctl.fail("report", profile.path, "--hide-native")
    assert "no frames of a language" in cause


def test_garbage_in_place_of_frames_does_no_harm(engine, pcctl, schema):
    engine.start("app", "impostor").await_ready()
    profile, samples = record(pcctl, schema, 4000)
    assert share(samples, lambda x: x.own) > 0.1
    assert share(samples, lambda x: x.is_whole and x.chain.startswith("_start;")) > 0.98
    assert share(samples, lambda x: x.own or "PyEval_EvalCode" in x.chain) > 0.98
    assert profile.json["lost"] == 0
