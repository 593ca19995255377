"""Stacks on arm64 are the known chains, with or without signed return addresses."""

import pytest
from rig.chains import ACTS, BASE, GO_HOT, LIVE_ACTS, NO_TABLES, Stage, assert_chain, user_stacks

SIGNED = "-mbranch-protection=standard"
BUILDS = {
    "plain": ([], ["prologues", "realigned", "signals 4", "threads", "clocks", "stubs"]),
    "signed": ([SIGNED], ["prologues", "last_call", "signals 0"]),
    "static": ([SIGNED, "-static"], ["sorting", "threads"]),
    "no-tables": ([SIGNED, *NO_TABLES], ["prologues", "allocas", "last_call"]),
}
MIN_SAMPLES = 400
BOTH_BACK_ENDS = pytest.mark.parametrize("capture", ["bpf", "copy"])


def sample(guest, command, capture):
    """Return the user stacks of a program that prints a line when it is ready."""
    folded = ""
    while user_stacks(folded).total() < MIN_SAMPLES:
        folded += guest.run(
            f"""
            exec 3< <(exec {command})
            program=$!
            trap "kill -KILL $program" EXIT
            read -ru 3
            sleep 0.01
            pcctl profile --capture {capture} --pid $program -F 9999 -d 0.1 -o stacks.folded >&2
            cat stacks.folded
            """
        )
    return user_stacks(folded)


@BOTH_BACK_ENDS
@pytest.mark.parametrize("build", BUILDS)
def test_c_stacks_are_the_known_chains(guest, cross_compile, build, capture):
    flags, acts = BUILDS[build]
    guest.install(cross_compile(build, "stacks/frames.c", *BASE, *flags))
    for act in acts:
        assert_chain(sample(guest, f"{build} {act}", capture), ACTS[act])


def test_the_live_stack_is_whole_where_the_copy_is_cut(guest, cross_compile):
    guest.install(cross_compile("live", "stacks/frames.c", *BASE))
    for act in ["untouched", "other_stack", "coroutines 3"]:
        assert_chain(sample(guest, f"live {act}", "bpf"), LIVE_ACTS[act])


@BOTH_BACK_ENDS
def test_a_stripped_go_program_has_its_known_chain(guest, tmp_path, capture):
    program = Stage(tmp_path).build_go("go", "-ldflags=-s -w", GOARCH="arm64")
    guest.install(program)
    stacks = sample(guest, f"{program.name} hot", capture)
    assert any(stack.endswith(";main.hot;main.mix") for stack in stacks)
    assert_chain(stacks, GO_HOT)
