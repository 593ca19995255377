"""Stacks are whole and names are true, or the profile says otherwise."""

import re
import shutil

import pytest
from rig import run
from rig.chains import ACTS, GO_HOT, MUSL, Stage, assert_chain

pytestmark = pytest.mark.usefixtures("capture")

MAIN = r"_start;__libc_start_main;(?:libc\.so\.6\+0x[0-9a-f]+|__libc_start_call_main);main"


def test_a_position_independent_program_unwinds_through_libc(engine, pcctl):
    engine.start("api", "split-pie", flags=["--user", "1234"])
    profile = pcctl.profile("-c", "api")
    assert profile.share(f"^split-pie;{MAIN};outer;inner;(three_quarters|one_quarter)$") >= 0.99


def test_kernel_frames_continue_the_user_stack(engine, pcctl):
    engine.start("api", "acts", "zeros")
    profile = pcctl.profile("-c", "api")
    pattern = (
        rf"acts;{MAIN};read_zeros;read;entry_SYSCALL\w+\[k\];do_syscall_64_\[k\];.*vfs_read_\[k\]"
    )
    in_read = sum(n for stack, n in profile.stacks.items() if re.match(pattern, ";".join(stack)))
    assert in_read > 0.5 * profile.total


def test_stacks_pass_through_the_vdso_and_plt_stubs(engine, pcctl):
    engine.start("api", "acts", "clock")
    profile = pcctl.profile("-c", "api")
    assert profile.share(f"^acts;{MAIN};read_clock") >= 0.99
    assert "[vdso]" in {function["module"] for function in profile.json["functions"]}


def test_a_signal_handler_stands_on_the_stack_that_it_interrupted(engine, pcctl):
    engine.start("api", "acts", "signal")
    profile = pcctl.profile("-c", "api")
    chain = f"^acts;{MAIN};in_signal;in_main_thread;[^;]+;in_handler;at_the_bottom$"
    assert profile.share(chain) >= 0.99


def test_a_stack_deeper_than_the_copy_keeps_its_leaf_and_is_marked(engine, pcctl):
    engine.start("api", "acts", "deep", "200")
    whole = pcctl.profile("-c", "api", "--stack-size", "65528")
    assert whole.share(f"^acts;{MAIN};(deep;)?(descend;){{200}}at_the_bottom$") >= 0.99

    cut = pcctl.profile("-c", "api", "--stack-size", "32K")
    assert cut.share(r"^acts;\[truncated\];(descend;)+at_the_bottom$") >= 0.99
    assert cut.quality["complete_stacks"] == 0
    assert "--stack-size" in cut.warnings["truncated_stacks"]["hint"]


def test_a_stripped_program_has_whole_stacks_and_no_borrowed_names(engine, pcctl, programs):
    engine.start("api", "split-stripped")
    profile = pcctl.profile("-c", "api")
    assert profile.quality["complete_stacks"] >= 0.99

    hot = profile.json["functions"][0]
    symbols = run("nm", programs / "split-pie")
    start = int(re.search(r"(\w+) t three_quarters", symbols)[1], 16)
    assert (hot["name"], hot["named"]) == (f"split-stripped+{start:#x}", False)
    assert hot["build_id"] in run("readelf", "-n", programs / "split-stripped")
    assert "/usr/bin/split-stripped has no symbols" in profile.screen
    assert re.search(rf"{re.escape(hot['name'])} +__libc_start_(call_)?main\n", profile.screen)


def test_cpp_names_are_whole_and_distinct(engine, pcctl):
    engine.start("api", "names-cpp")
    assert pcctl.profile("-c", "api").names >= {
        "shop::Cart<long>::operator()(long)",
        "shop::total(int)",
        "shop::total(double)",
        "(anonymous namespace)::hidden()",
    }


@pytest.mark.parametrize("program", ["names-rust", "names-rust-v0"])
def test_rust_names_are_readable_and_stay_one_frame(engine, pcctl, program):
    engine.start("api", program)
    profile = pcctl.profile("-c", "api")
    assert profile.json["functions"][0]["name"] == "<[u8; 4] as names::Work>::work"
    assert profile.share(r";names::main;<\[u8: 4\] as names::Work>::work$") >= 0.95


@pytest.mark.parametrize("hidden", ["/usr/bin/acts", "/dev/shm"], ids=["deleted", "chroot"])
def test_a_program_that_no_path_leads_to_is_still_named(engine, pcctl, hidden):
    engine.start("api", "acts", "hide", hidden, flags=["--cap-add", "SYS_CHROOT"])
    profile = pcctl.profile("-c", "api")
    assert profile.share(f"^acts;{MAIN};(hide;)?in_main_thread$") >= 0.99
    assert profile.json["functions"][0]["module"] == "/usr/bin/acts"


def test_a_replaced_program_and_its_replacement_keep_their_own_names(
    engine, pcctl, programs, scratch
):
    volume = scratch()
    shutil.copy(programs / "split-a", volume / "my srv")
    engine.start("api", "/app/my srv", flags=["-v", f"{volume}:/app"])
    shutil.copy(programs / "split-b", volume / "new")
    (volume / "new").rename(volume / "my srv")
    assert pcctl.profile("-c", "api").having("hot_") == {"hot_a"}
    engine.docker("exec", "-d", "api", "/app/my srv")
    assert pcctl.profile("-c", "api").having("hot_") == {"hot_a", "hot_b"}


def test_a_program_overwritten_in_place_never_lends_its_names_to_the_one_before(
    pcctl, programs, on_host
):
    a, b, path = programs / "split-a", programs / "split-b", pcctl.folder / "srv"
    shell = on_host(
        "sh", "-c", f"while :; do cp {a} {path}; timeout 0.1 {path}; cp {b} {path}; sleep 0.1; done"
    )
    profile = pcctl.profile("--pid", shell.pid, duration=2)
    assert profile.count("^srv;") > 0
    assert "hot_b" not in profile.names
    assert "overwritten before it could be read" in profile.screen


@pytest.fixture(scope="module")
def stage(scratch):
    return Stage(scratch())


@pytest.mark.parametrize("act", ["library", "threads", "signals 0"])
def test_musl_is_unwound_from_its_machine_code(stage, pcctl, act):
    stacks, _ = stage.sample(pcctl, stage.build(*MUSL, "frames.c"), *act.split())
    assert_chain(stacks, ACTS[act])


def test_stripped_go_is_unwound_and_named_from_its_own_tables(stage, pcctl, capture):
    program = stage.build_go("go", "-ldflags=-s -w")
    # The signal that preempts is handled on a stack of its own, which only bpf looks beyond.
    environment = {"GODEBUG": "asyncpreemptoff=1"} if capture == "copy" else {}
    stacks, _ = stage.sample(pcctl, program, "hot", env=environment)
    assert any(stack.endswith(";main.hot;main.mix") for stack in stacks)
    assert_chain(stacks, GO_HOT)
