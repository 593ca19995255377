"""Stripped Go programs are unwound and named from their own tables."""

import re

import pytest
from rig.chains import GO_BACKGROUND, GO_HOT, GO_MAIN, GO_RUNTIME, Stage, assert_chain, share

pytestmark = pytest.mark.usefixtures("capture")

STRIP = "-ldflags=-s -w"
INNER = f"{GO_MAIN};main.inner"
AROUND_C = rf"{GO_MAIN}(;main\._Cfunc_c_outer(;runtime\.[^;]+)*)?"


@pytest.fixture(scope="module")
def stage(scratch):
    return Stage(scratch())


def sample(stage, pcctl, *command):
    # One or two samples in a thousand are cut in the handler of the preemption signal.
    return stage.sample(pcctl, *command, at_least=4000)


@pytest.mark.parametrize(("mode", "machine"), [("exe", "amd64"), ("pie", "amd64"), ("exe", "386")])
def test_a_goroutine_has_its_known_chain_with_inlined_functions(stage, pcctl, mode, machine):
    program = stage.build_go("go", STRIP, f"-buildmode={mode}", GOARCH=machine)
    stacks, _ = sample(stage, pcctl, program, "hot")
    assert stacks[f"{INNER};main.hot;main.mix"] > stacks.total() / 4
    assert_chain(stacks, GO_HOT)


@pytest.mark.parametrize(
    ("act", "chain", "seen"),
    [
        ("clock", f"{INNER}(;main.clock{GO_RUNTIME}*)?", r"main\.clock;time\.Now;.*time\.now;."),
        (
            "trace",
            f"{INNER}(;main.trace{GO_RUNTIME}*)?",
            r"main\.trace;runtime\.Stack;runtime\.systemstack;.",
        ),
        (
            "yield",
            f"{GO_MAIN}(;main.inner(;main.yield{GO_RUNTIME}*)?)?",
            r"^runtime\.mcall;.*schedule",
        ),
        ("fat", f"{INNER}(;main.fat){{20}}(;main.hot(;main.mix)?)?{GO_RUNTIME}*", r"main\.hot"),
    ],
)
def test_a_goroutine_is_found_beyond_the_copied_stack(stage, pcctl, act, chain, seen):
    stacks, _ = sample(stage, pcctl, stage.build_go("go", STRIP), act)
    assert any(re.search(seen, stack) for stack in stacks)
    assert not any(re.search(r"main\.\w+;runtime\.systemstack", stack) for stack in stacks)
    assert_chain(stacks, f"{chain}|{GO_BACKGROUND}")


@pytest.mark.parametrize(
    "flags",
    [
        ["-ldflags=-w -linkmode=external"],
        ["-ldflags=-w -linkmode=external -extldflags=-fuse-ld=lld", "-buildmode=pie"],
    ],
    ids=["bfd", "lld-pie"],
)
def test_c_stands_on_the_goroutine_that_called_it(stage, pcctl, flags):
    stacks, profile = sample(stage, pcctl, stage.build_go("cgo", *flags), "c")
    assert "frame_pointers" not in profile.warnings
    call = r"main\._Cfunc_c_outer;runtime\.cgocall;runtime\.asmcgocall(;_cgo_\w+)?"
    in_c = f"{GO_MAIN};{call};c_outer;c_hot"
    assert share(stacks, in_c) > 0.9
    assert_chain(stacks, f"{in_c}|{AROUND_C}|{GO_BACKGROUND}")


def test_stripped_c_never_gets_a_go_name(stage, pcctl):
    program = stage.build_go("cgo", f"{STRIP} -linkmode=external")
    stacks, _ = sample(stage, pcctl, program, "c")
    unnamed = rf"(;{program.name}\+0x\w+)?;c_outer;{program.name}\+0x\w+"
    in_c = rf"{GO_MAIN};.*;runtime\.asmcgocall{unnamed}"
    assert share(stacks, in_c) > 0.9
    assert_chain(stacks, f"{in_c}|{AROUND_C}|{GO_BACKGROUND}")


def test_go_that_c_has_called_stands_on_its_goroutine(stage, pcctl):
    program = stage.build_go("cgo", f"{STRIP} -linkmode=external")
    stacks, profile = sample(stage, pcctl, program, "back")
    back = rf"main\._Cfunc_c_outer{GO_RUNTIME}+;main\.goBack;main\.hot{GO_RUNTIME}*"
    assert_chain(stacks, f"{GO_MAIN};{back}|{AROUND_C}|{GO_BACKGROUND}")
    assert "frame_pointers" in profile.warnings, "the C frames between are missing"
