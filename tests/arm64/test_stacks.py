"""Stacks on arm64 are the known chains, with or without signed return addresses."""

import pytest
from rig.chains import ACTS, BASE, GO_HOT, NO_TABLES, Stage, assert_chain, user_stacks

SIGNED = "-mbranch-protection=standard"
BUILDS = {
    "plain": ([], ["prologues", "realigned", "signals 4", "threads", "clocks", "stubs"]),
    "signed": ([SIGNED], ["prologues", "last_call", "signals 0"]),
    "static": ([SIGNED, "-static"], ["sorting", "threads"]),
    "no-tables": ([SIGNED, *NO_TABLES], ["prologues", "allocas", "last_call"]),
}
MIN_SAMPLES = 400


def sample(guest, command):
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
            pcctl profile --pid $program -F 9999 -d 0.1 -o stacks.folded >&2
            cat stacks.folded
            """
        )
    return user_stacks(folded)


@pytest.mark.parametrize("build", BUILDS)
def test_c_stacks_are_the_known_chains(guest, cross_compile, build):
    flags, acts = BUILDS[build]
    guest.install(cross_compile(build, "stacks/frames.c", *BASE, *flags))
    for act in acts:
        assert_chain(sample(guest, f"{build} {act}"), ACTS[act])


def test_a_stripped_go_program_has_its_known_chain(guest, tmp_path):
    program = Stage(tmp_path).build_go("go", "-ldflags=-s -w", GOARCH="arm64")
    guest.install(program)
    stacks = sample(guest, f"{program.name} hot")
    assert any(stack.endswith(";main.hot;main.mix") for stack in stacks)
    assert_chain(stacks, GO_HOT)
