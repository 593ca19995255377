"""HotSpot, with its default flags unless a test says otherwise."""

import time

import pytest
from languages import assert_chain, check_churn, check_churn_with_a_late_worker, check_split, record
from rig import wait_for
from rig.frames import line_of, share
from rig.runtimes import JAVAS, SOURCES, Runtime

each_java = pytest.mark.parametrize("java", JAVAS, ids=str)
START = r".*;JavaMain;.*JavaCalls::call_helper[^;]*;Acts.main"


def start(apps, java, *words):
    """Let the compilers finish, so that nearly all samples are the program's."""
    container = apps.start(java, *words)
    time.sleep(1.5)
    return container


@each_java
def test_a_known_split_has_its_shares_chain_and_lines(apps, pcctl, schema, capture, java):
    start(apps, java, "Split")
    check_split(java, pcctl, schema)


@each_java
@pytest.mark.parametrize("flag", ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:+PreserveFramePointer"])
def test_so_it_has_when_interpreted_or_compiled_otherwise(apps, pcctl, schema, java, flag):
    start(apps, java, flag, "Split")
    check_split(java, pcctl, schema)


@each_java
def test_inlined_methods_appear_with_their_lines(apps, engine, pcctl, schema, java):
    start(apps, java, "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintInlining", "Acts", "inlined")
    _, samples = record(pcctl, schema)
    assert "Acts::middle (7 bytes)   inline (hot)" in engine.docker("logs", "app")
    assert_chain(samples, "Acts.main;Acts.inlined;Acts.outermost;Acts.middle;Acts.innermost", 0.9)
    lines = [
        line_of(SOURCES / "Acts.java", f"{x} line") for x in ("outermost", "middle", "innermost")
    ]
    assert share(samples, lambda x: [frame.line for frame in x.own[2:]] == lines) > 0.9


@each_java
def test_a_native_method_stands_under_its_java_callers(apps, pcctl, schema, java):
    start(apps, java, "Acts", "jni")
    chain = f"{START};Acts.jni;Acts.outside;Java_Acts_outside;native_spin"
    assert_chain(record(pcctl, schema)[1], chain, 0.97, own=False)


@each_java
def test_a_stub_is_named_and_has_its_callers(apps, pcctl, schema, java):
    start(apps, java, "Acts", "stubs")
    chain = r"Acts.main;Acts.stubs(;java.lang.System.arraycopy)?;\[StubRoutines[^;]*\]"
    assert_chain(record(pcctl, schema)[1], chain, 0.9)


@each_java
def test_the_collector_s_threads_have_whole_native_stacks(apps, pcctl, schema, java):
    start(apps, java, "-XX:+UseG1GC", "Acts", "garbage")
    collecting = [x for x in record(pcctl, schema, 3000)[1] if x.thread.startswith("GC Thread")]
    assert len(collecting) > 1000
    assert_chain(collecting, ".*start_thread;.*Work.*", own=False)
    assert share(collecting, lambda x: ";G1" in x.chain) > 0.8


@each_java
def test_classes_that_are_compiled_and_unloaded_keep_their_names(apps, pcctl, schema, java):
    start(apps, java, "-XX:ReservedCodeCacheSize=4m", "Acts", "churn")
    line = line_of(SOURCES / "Made0000.java", "made line")
    check_churn(record(pcctl, schema, 12000)[1], lambda _: line, 0.9)


@each_java
def test_a_worker_that_is_late_gives_no_name_rather_than_a_wrong_one(
    apps, daemon, pcctl, schema, java
):
    start(apps, java, "-XX:ReservedCodeCacheSize=4m", "Acts", "churn")
    line = line_of(SOURCES / "Made0000.java", "made line")
    check_churn_with_a_late_worker(pcctl, daemon, schema, lambda _: line)


def test_an_unknown_jvm_says_so_and_is_named_by_the_map_that_the_hint_asks_for(apps, engine, pcctl):
    java = Runtime("java-25", "java", "lib/jvm/bin/java", ("openjdk=25",))
    start(apps, java, "-XX:+PreserveFramePointer", "Split")
    warning = pcctl.profile("-c", "app").warnings["runtime_frames"]
    assert "JVM 25" in warning["message"]
    assert "jcmd PID Compiler.perfmap" in warning["hint"]

    def is_named():
        """A map lacks what is compiled after it."""
        engine.docker("exec", "app", java.path.with_name("jcmd"), 1, "Compiler.perfmap")
        return pcctl.profile("-c", "app").share(r";JavaMain;.*;[^;]* Split\.\w+\((long)?\)$") > 0.9

    wait_for(is_named, "a map of the final code")
