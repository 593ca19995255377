"""Every toolchain and every hard kind of frame gives the chain that its program must have."""

import os
import re

import pytest
from rig import run
from rig.chains import (
    ACTS,
    BASE,
    CLANG,
    FOREIGN,
    GCC,
    INNER,
    LIVE_ACTS,
    MIN_SAMPLES,
    MUSL,
    NO_TABLES,
    START,
    X86,
    Stage,
    assert_chain,
    share,
)

pytestmark = pytest.mark.usefixtures("capture")

# These get every act.
THOROUGH = {
    "gcc": [*GCC, "-falign-functions=1", "-fno-toplevel-reorder"],
    "musl": MUSL,
    "musl-static-no-tables": [*MUSL, "-static", *NO_TABLES],
    "x86": X86,
}
# These differ in layout or in unwind data, and get the acts that show the difference.
LAYOUTS = {
    "gcc-no-pie": ([*GCC, "-no-pie"], ["stubs"]),
    "gcc-static": ([*GCC, "-static"], ["stubs", "threads", "signals 0", "clocks"]),
    "gcc-static-pie": ([*GCC, "-static-pie"], ["stubs", "library"]),
    "gcc-frame-pointers": ([*GCC, "-O1", "-fno-omit-frame-pointer"], ["sorting", "prologues"]),
    "gcc-ibtplt": ([*GCC, "-fcf-protection", "-Wl,-z,ibtplt"], ["stubs"]),
    "gcc-no-plt-tables": ([*GCC, "-Wl,--no-ld-generated-unwind-info"], ["stubs"]),
    "gcc-high-base": ([*GCC, "-no-pie", "-Wl,-Ttext-segment=0x30000000"], ["plain"]),
    "gcc-debug-frame": ([*GCC, "-g", *NO_TABLES], ["prologues", "realigned"]),
    "gcc-debug-frame-zlib": ([*GCC, "-g", "-gz", *NO_TABLES], ["realigned"]),
    "gcc-gold": ([*GCC, "-fuse-ld=gold"], ["stubs"]),
    "gcc-mold": ([*GCC, "-fuse-ld=mold"], ["stubs"]),
    "clang": (CLANG, ["prologues", "allocas", "realigned", "last_call"]),
    "clang-lld": ([*CLANG, "-fuse-ld=lld"], ["stubs", "plain"]),
    "clang-lld-static": ([*CLANG, "-fuse-ld=lld", "-static"], ["stubs"]),
    "clang-no-tables": ([*CLANG, *NO_TABLES], ["prologues", "realigned", "last_call"]),
    "musl-static": ([*MUSL, "-static"], ["library", "threads"]),
    "x86-static": ([*X86, "-static"], ["system_calls", "threads", "signals 0"]),
    "x86-no-tables": ([*X86, *NO_TABLES], ["prologues", "last_call", "sorting"]),
}
CASES = [
    pytest.param(compiler, act, id=f"{name}-{act}")
    for name, (compiler, acts) in ({k: (v, ACTS) for k, v in THOROUGH.items()} | LAYOUTS).items()
    for act in acts
]


@pytest.fixture(scope="module")
def stage(scratch):
    return Stage(scratch())


def sample_act(stage, pcctl, compiler, act):
    """Two have a few instructions that cannot be walked, and take more samples to tell their
    0.3% from the target's 0.5."""
    is_close = (act == "realigned" and NO_TABLES[0] in compiler) or (
        act.startswith("coroutines") and "-m32" in compiler
    )
    program = stage.build(*compiler, "frames.c")
    return stage.sample(
        pcctl, program, *act.split(), at_least=MIN_SAMPLES * (20 if is_close else 1)
    )


@pytest.mark.parametrize(("compiler", "act"), CASES)
def test_stacks_are_the_known_chain(stage, pcctl, compiler, act):
    stacks, profile = sample_act(stage, pcctl, compiler, act)
    assert_chain(stacks, ACTS[act])
    assert "frame_pointers" not in profile.warnings


@pytest.mark.parametrize("act", ["library", "threads", "signals 0"])
def test_musl_needs_no_tables_or_symbols_at_all(stage, pcctl, act):
    bare = stage.folder / "ld-musl-bare.so"
    sections = ["-R", ".eh_frame", "-R", ".eh_frame_hdr"]
    run("objcopy", "--strip-all", *sections, "/lib/ld-musl-x86_64.so.1", bare)
    program = stage.build(*MUSL, "frames.c")
    run("cp", program, stage.folder / "frames")
    stacks, _ = stage.sample(pcctl, bare, stage.folder / "frames", *act.split())
    assert_chain(stacks, ACTS[act])


@pytest.mark.parametrize("flags", [[], ["-C", "link-arg=-fuse-ld=lld", "-C", "panic=abort"]])
@pytest.mark.parametrize(
    ("words", "root"), [([], f"{START};main;.*;frames::main"), (["thread"], f"[^;]+{FOREIGN}+")]
)
def test_rust_stacks_are_the_known_chain(stage, pcctl, flags, words, root):
    stacks, _ = stage.sample(pcctl, stage.build("rustc", "-O", *flags, "frames.rs"), *words)
    chain = rf"(?!\[truncated\]){root};frames::outer;frames::inner;frames::hot(;core::[^;]+)*"
    assert_chain(stacks, chain)


@pytest.mark.parametrize("compiler", [GCC, MUSL, X86], ids=["glibc", "musl", "x86"])
def test_a_constructor_stands_on_the_start_up_code(stage, pcctl, compiler):
    program = stage.build(*compiler, "frames.c")
    stacks, _ = stage.sample(pcctl, program, env={"SPIN_EARLY": "1"})
    assert_chain(stacks, f"{START};early;hot")


@pytest.mark.parametrize("compiler", [GCC, X86], ids=["x86-64", "x86"])
def test_a_stack_may_begin_in_the_dynamic_loader(stage, pcctl, compiler):
    library = stage.build(*compiler, "-shared", "-fPIC", "preload.c")
    program = stage.build(*compiler, "frames.c")
    stacks, _ = stage.sample(pcctl, program, env={"LD_PRELOAD": str(library)})
    assert_chain(stacks, rf"(?!\[truncated\])[^;]+{FOREIGN}+;before_the_program")


@pytest.mark.parametrize(
    "linking",
    [["-fuse-ld=bfd"], ["-fuse-ld=lld"], ["-Wl,-Ttext-segment=0x30000000"]],
    ids=["bfd", "lld", "prelinked"],
)
@pytest.mark.parametrize("host", ["none", "archive", "program"])
def test_a_library_is_unwound_from_wherever_in_a_file_it_lies(stage, pcctl, linking, host):
    library = stage.build(*GCC, "-shared", "-fPIC", *linking, "relay.c")
    program = stage.build(*GCC, "frames.c")
    before = {"none": b"", "archive": b"PK\3\4" * 5000, "program": program.read_bytes()}[host]
    before += bytes(-len(before) % os.sysconf("SC_PAGESIZE"))
    bundle = pcctl.folder / "bundle"
    bundle.write_bytes(before + library.read_bytes() + b"the next member")
    inside = re.search(r"<relay> \(File Offset: (\w+)\)", run("objdump", "-dF", library))[1]

    offset = len(before) + int(inside, 16)
    stacks, profile = stage.sample(pcctl, program, "embedded", bundle, str(offset))
    assert_chain(stacks, f"{INNER};embedded;relay;hot")
    assert "frame_pointers" not in profile.warnings


@pytest.mark.parametrize(
    ("act", "kept"),
    [
        ("deep 2000 64", "(;descend){100,};hot"),
        ("deep 20 8192", "(;descend){3,4};hot"),
        ("untouched", ";untouched;hot"),
        ("other_stack", f";interrupted{FOREIGN};handler;hot"),
    ],
)
@pytest.mark.parametrize("back_end", ["copy"], indirect=True)
def test_what_the_copy_cannot_hold_is_cut_marked_and_counted(stage, pcctl, act, kept):
    stacks, profile = stage.sample(pcctl, stage.build(*GCC, "frames.c"), *act.split())
    beyond = "(;main)?(;outer)?(;inner)?(;deep)?(;descend)*"
    assert_chain(stacks, rf"\[truncated\]{FOREIGN}?{beyond}{kept}", target=1)
    assert profile.quality["complete_stacks"] == 0
    assert "truncated_stacks" in profile.warnings


@pytest.mark.parametrize("back_end", ["bpf"], indirect=True)
@pytest.mark.parametrize(
    ("compiler", "act"),
    [
        pytest.param(THOROUGH[name], act, id=f"{name}-{act}")
        for name in THOROUGH
        for act in LIVE_ACTS
        if not (name.startswith("musl") and act.startswith("coroutines"))  # it has no makecontext
    ],
)
def test_the_live_stack_is_whole_where_the_copy_is_cut(stage, pcctl, compiler, act):
    stacks, profile = sample_act(stage, pcctl, compiler, act)
    assert_chain(stacks, LIVE_ACTS[act])
    assert profile.quality["complete_stacks"] >= 0.99


def test_a_coroutine_of_boost_begins_at_its_entry(stage, pcctl):
    program = stage.build("g++", *BASE, "fiber.cpp", "-lboost_context")
    stacks, profile = stage.sample(pcctl, program)
    assert_chain(stacks, r"(?!\[truncated\])[^;]+;[^;]*fiber_entry[^;]*;in_fiber\(\);hot\(\)")
    assert profile.quality["complete_stacks"] >= 0.99


def test_three_hundred_frames_fit_the_default_copy(stage, pcctl):
    stacks, _ = stage.sample(pcctl, stage.build(*GCC, "frames.c"), "deep", "300", "32")
    assert_chain(stacks, f"{INNER};deep(;descend){{300}};hot")


def test_frame_pointers_lead_on_from_a_signal_stack(stage, pcctl):
    program = stage.build(*GCC, "-O0", "-fno-omit-frame-pointer", "frames.c")
    stacks, _ = stage.sample(pcctl, program, "other_stack")
    assert_chain(stacks, f".*;main;outer;inner;other_stack;interrupted{FOREIGN};handler;hot")


@pytest.mark.parametrize("linking", [[], ["-static"]], ids=["dynamic", "static"])
def test_samples_of_a_stripped_program_group_by_function(stage, pcctl, linking):
    named = stage.build(*GCC, *linking, "-no-pie", "frames.c")
    stripped = pcctl.folder / "stripped"
    run("strip", "-o", stripped, named)
    starts = dict(re.findall(r"<(\w+)> \(File Offset: (\w+)\):", run("objdump", "-dF", named)))
    outer, inner, loop, brief = (
        rf"stripped\+{starts[name]}" for name in ("outer", "inner", "prologues", "brief")
    )
    stacks, profile = stage.sample(pcctl, stripped, "prologues")
    assert_chain(stacks, f".*;{outer};{inner};{loop}(;{brief})?")
    assert share(stacks, f".*;{brief}") > 0.1
    assert profile.quality["complete_stacks"] >= 0.995
