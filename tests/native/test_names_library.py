"""The symbolizer on its own, on files whose answers are known."""

import re
from pathlib import Path

import pytest
from debug_data import CHAIN, SOURCES, build, build_id_path, overwrite_section, split
from naming import (
    add_mini_debug_info,
    compare_with_llvm,
    extent,
    random_addresses,
    summary,
    symbolize,
    symbols,
)
from rig import run

BARE = [("hot", "", 0)]
UNINLINED = [("hot", *CHAIN[0][1:])]


def in_the_loop(program):
    code = extent(program, "hot")
    return [code[len(code) // 2]]


@pytest.mark.parametrize(
    "recipe",
    [
        "gcc -gdwarf-2",
        "gcc -gdwarf-4",
        "gcc -gdwarf-5",
        "gcc -gdwarf-5 -gdwarf64",
        "gcc -flto",
        "gcc -m32",
        "gcc -no-pie -fuse-ld=gold",
        "gcc -static",
        "gcc -Wl,--compress-debug-sections=zlib",
        "gcc -Wl,--compress-debug-sections=zlib -m32",
        "gcc -Wl,--compress-debug-sections=zlib-gnu",
        "gcc -Wl,--compress-debug-sections=zstd",
        "clang -gdwarf-4 -fuse-ld=lld",
        "clang -gdwarf-5 -fuse-ld=mold -ffunction-sections",
        "aarch64-linux-gnu-gcc",
    ],
)
def test_inlined_frames_have_their_files_and_lines(tmp_path, recipe):
    compiler, *flags = recipe.split()
    program = build(tmp_path / "a", *flags, compiler=compiler)
    assert symbolize(in_the_loop(program), program) == ([CHAIN], "")


def test_a_debug_file_names_a_stripped_program_and_can_stand_alone(tmp_path):
    program = build(tmp_path / "a", "-fuse-ld=lld")
    addresses = in_the_loop(program)
    debug = split(program)
    assert symbolize(addresses, program) == ([[]], "")
    assert symbolize(addresses, program, debug) == ([CHAIN], "")
    assert symbolize(addresses, debug=debug) == ([CHAIN], "")


@pytest.mark.parametrize(("build_id", "proof"), [("sha1", "build ID"), ("none", "checksum")])
def test_the_debug_file_of_another_build_is_refused(tmp_path, build_id, proof):
    program = build(tmp_path / "a", f"-Wl,--build-id={build_id}")
    other = build(tmp_path / "b", f"-Wl,--build-id={build_id}", "-DHOT=not")
    addresses = in_the_loop(program)
    assert symbolize(addresses, program, split(program)) == ([CHAIN], "")
    refusal = f"its debug file was refused: its {proof} is that of another build"
    assert symbolize(addresses, program, split(other)) == ([[]], refusal)


def test_a_debug_file_with_the_right_build_id_but_other_code_is_refused(tmp_path):
    program = build(tmp_path / "a", "-Wl,--build-id=0x12345678")
    other = build(tmp_path / "b", "-Wl,--build-id=0x12345678", "-O0")
    addresses = in_the_loop(program)
    split(program)
    refusal = "its debug file was refused: its code is laid out differently"
    assert symbolize(addresses, program, split(other)) == ([[]], refusal)


@pytest.mark.parametrize("version", [4, 5])
def test_a_dwz_file_is_used_only_when_handed_over_and_checked(tmp_path, version):
    def pair(folder, *flags):
        names = ("hot", "other")
        programs = [build(folder / n, f"-gdwarf-{version}", f"-DHOT={n}", *flags) for n in names]
        run("dwz", "-m", folder / "common", *programs)
        return programs[0], folder / "common"

    program, alt = pair(tmp_path / "right")
    _, wrong = pair(tmp_path / "wrong", "-Dmiddle=between")
    addresses = in_the_loop(program)
    assert symbolize(addresses, program, alt=alt) == ([CHAIN], "")
    # The link holds the true path of the file, so libdw would find it if it were let.
    assert symbolize(addresses, program) == ([CHAIN[2:]], "its dwz file was not found")
    refusal = "its dwz file was refused: its build ID is that of another build"
    assert symbolize(addresses, program, alt=wrong) == ([CHAIN[2:]], refusal)


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_split_dwarf_gives_inlined_frames_only_with_its_own_dwo(tmp_path, compiler, version):
    def make(folder, *flags):
        unit = build(
            folder / "a.o", "-c", "-gsplit-dwarf", f"-gdwarf-{version}", *flags, compiler=compiler
        )
        run(compiler, unit, "-o", folder / "a")
        return folder / "a"

    program = make(tmp_path / "right")
    make(tmp_path / "wrong", "-Dmiddle=between")
    addresses = in_the_loop(program)
    assert symbolize(addresses, program, dwo_folder=tmp_path / "right") == ([CHAIN], "")
    assert symbolize(addresses, program) == ([UNINLINED], "")
    assert symbolize(addresses, program, dwo_folder=tmp_path / "wrong") == ([UNINLINED], "")


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_split_dwarf_says_all_that_whole_dwarf_does(tmp_path, compiler, version):
    def make(name, *flags):
        options = ["-c", "-O2", f"-gdwarf-{version}", *flags]
        unit = build(tmp_path / f"{name}.o", *options, compiler=compiler, source="containers.cpp")
        run(compiler, unit, "-o", tmp_path / name)
        return tmp_path / name

    whole, apart = make("whole"), make("apart", "-gsplit-dwarf")
    addresses = random_addresses(whole, 1000)
    expected, _ = symbolize(addresses, whole)
    assert sum(len(frames) > 2 for frames in expected) > 300
    assert symbolize(addresses, apart, dwo_folder=tmp_path) == (expected, "")


def test_inlined_functions_with_no_mangled_name_are_given_their_scopes(tmp_path):
    program = build(tmp_path / "a", "-O2", compiler="g++", source="containers.cpp")
    answers, _ = symbolize(random_addresses(program, 2000), program)
    names = {frame.function for frames in answers for frame in frames}
    assert "(anonymous namespace)::Tally::add" in names
    assert "main::{unnamed type}::operator()" in names
    assert "operator()" not in names


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_code_that_the_linker_discarded_lends_no_name_or_line(tmp_path, linker):
    source = tmp_path / "a.c"
    unused = "void unused(void) {\n" + '__asm__(".fill 16, 1, 0x90");\n' * 1000 + "}\n"
    source.write_text(f'#include "{SOURCES}/inlined.c"\n{unused}')
    flags = ["-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"]
    program = build(tmp_path / "a", *flags, source=source)
    answers, _ = symbolize([*extent(program, "hot"), *extent(program, "_start")], program)
    frames = {frame for frames in answers for frame in frames}
    assert {frame.function for frame in frames} == {"innermost", "middle", "hot", "_start"}
    assert {frame.file for frame in frames} <= {"inlined.c", "inlined.h", ""}


def test_mini_debug_info_adds_to_the_exported_names(tmp_path):
    library = build(tmp_path / "a.so", "-shared", "-fPIC")
    addresses = [*in_the_loop(library), extent(library, "main")[1]]
    add_mini_debug_info(library, ["hot"])
    assert symbolize(addresses, library) == ([BARE, [("main", "", 0)]], "")
    overwrite_section(library, ".gnu_debugdata", lambda old: old[:100])
    problem = "its MiniDebugInfo is damaged or too large"
    assert symbolize(addresses, library) == ([[], [("main", "", 0)]], problem)


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_dwarf_costs_only_lines_and_inlined_frames(tmp_path, section):
    program = build(tmp_path / "a")
    overwrite_section(program, section, lambda old: b"\xfe" * len(old))
    ([frames], problem) = symbolize(in_the_loop(program), program)
    assert frames[-1:] == BARE
    assert problem == "its DWARF is damaged"


def test_dwarf_that_claims_to_inflate_enormously_is_left_unread(tmp_path):
    program = build(tmp_path / "a", "-Wl,--compress-debug-sections=zlib")
    size = (1 << 40).to_bytes(8, "little")
    overwrite_section(program, ".debug_info", lambda old: old[:8] + size + old[16:])
    problem = "its DWARF cannot be read: it does not fit in the 1024 MiB left for DWARF"
    assert symbolize(in_the_loop(program), program) == ([BARE], problem)


@pytest.mark.parametrize(
    "options",
    ["", "-Wl,-z,now", "protected"],
    ids=["lazy", "bound at once", "protected"],
)
@pytest.mark.parametrize(
    ("machine", "linker"),
    [
        *((machine, linker) for machine in ("x86_64", "i386") for linker in ("bfd", "gold")),
        *((m, linker) for m in ("x86_64", "i386", "aarch64") for linker in ("lld", "mold")),
        ("aarch64", "bfd"),
    ],
)
def test_each_plt_stub_has_the_name_of_its_function(tmp_path, machine, linker, options):
    if options == "protected" and machine == "aarch64":
        options = "-mbranch-protection=standard" + " -Wl,-z,pac-plt" * (linker != "mold")
    elif options == "protected":
        options = "-fcf-protection" + " -Wl,-z,ibtplt" * (linker == "bfd")
    flags = [f"--target={machine}-linux-gnu", f"-fuse-ld={linker}", *options.split()]
    library = build(
        tmp_path / "a.so",
        "-shared",
        "-fPIC",
        "-nostdlib",
        *flags,
        compiler="clang",
        source="stubs.c",
    )
    code = run("llvm-objdump", "--disassemble-symbols=call_all", library)
    calls = [int(at, 16) for at in re.findall(r"\t(?:call.|bl)\t0x(\w+)", code)]
    stubs = [at for at in calls if at not in extent(library, "call_all")]
    names = ["first@plt", "second@plt", "with_address_taken@plt", "keep@plt"]
    run("llvm-strip", library)
    for into in (0, 4):
        answers, _ = symbolize([stub + into for stub in stubs], library)
        assert answers == [[(name, "", 0)] for name in names]


def test_the_stubs_of_a_static_program_are_named_by_their_ifuncs(tmp_path):
    program = build(tmp_path / "a", "-static")
    start, size = re.search(
        r" \.plt +\w+ +(\w+) \w+ (\w+)", run("readelf", "-SW", program)
    ).groups()
    answers, _ = symbolize(range(int(start, 16), int(start, 16) + int(size, 16), 8), program)
    names = {frames[0].function for frames in answers}
    assert "strlen@plt" in names
    assert names <= {f"{name}@plt" for _, _, name in symbols(program)}


def test_a_symbol_with_no_size_reaches_as_far_as_its_code_leads(tmp_path):
    library = build(tmp_path / "a.so", "-g0", "-shared", "-nostdlib", source="sizeless.s")
    rows = (line.split() for line in run("nm", library).splitlines())
    labels = {name: int(at, 16) for at, _, name in rows if name.startswith(("in_", "after_"))}
    run("strip", library)
    answers, _ = symbolize(labels.values(), library)
    named = {
        label: frames[0].function for label, frames in zip(labels, answers, strict=True) if frames
    }
    assert len(labels) == 7
    assert named == {"in_loop": "branches", "in_far_branch": "branches", "in_exits": "exits"}


def system_library(name):
    return Path(run("g++", f"-print-file-name={name}").strip())


def real_library(name, folder):
    """Return a file as it would be mapped, and the file that has its DWARF."""
    if name in ("libc.so.6", "libm.so.6"):
        return system_library(name), "/" / Path(build_id_path(system_library(name)))
    if name == "libstdc++":
        return (system_library("libc.so.6").resolve().parent / "debug/libstdc++.so.6",) * 2
    if name == "libasan":
        return (system_library("libasan.so"),) * 2
    run("rustc", "-O", "-g", SOURCES.parent / "names.rs", "-o", folder / "rust")
    return (folder / "rust",) * 2


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6", "libstdc++", "libasan", "rust-std"])
def test_real_libraries_are_named_as_llvm_names_them(tmp_path, name):
    file, debug = real_library(name, tmp_path)
    addresses = random_addresses(debug, 10_000)
    ours, problem = symbolize(addresses, file, debug if debug != file else "-")
    differences = compare_with_llvm(debug, addresses, ours)
    print(name, summary(ours, differences))
    assert problem == ""
    assert sum(bool(frames and frames[0].line) for frames in ours) > 6000
    assert sum(map(len, differences.values())) <= 10, {k: v[:3] for k, v in differences.items()}
