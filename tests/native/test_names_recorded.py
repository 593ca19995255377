"""Names in real recordings: each kind of file and of debug data, and files that are bad."""

import os
import re
import shutil
import signal
import struct

import pytest
from debug_data import (
    Image,
    build,
    build_id_path,
    remarks,
    share_within,
    split,
)
from naming import add_mini_debug_info, extent
from rig import processes, run, wait_for

pytestmark = pytest.mark.usefixtures("capture")

INLINED = ";main;outer;hot_{};middle;innermost$"


@pytest.fixture
def image(scratch):
    return Image(scratch() / "root")


def assert_inlined(profile, *names):
    for name in names:
        assert share_within(profile, name, INLINED.format(name)) >= 0.9, profile.folded


def test_every_linkers_layout_gives_the_right_function(engine, pcctl, image):
    fillers = image.root.parent / "fillers.c"
    fillers.write_text("".join(f"int filler{n}(int x) {{ return x * {n}; }}\n" for n in range(200)))
    layouts = {
        "lld": ["-fuse-ld=lld"],
        "mold": ["-fuse-ld=mold"],
        "gold": ["-fuse-ld=gold"],
        "fixed": ["-fuse-ld=lld", "-no-pie"],
        "static": ["-static"],
        "static_pie": ["-static-pie"],
        "prelinked": ["-Wl,-Ttext-segment=0x30000000"],
    }
    for name, flags in layouts.items():
        image.add(name, fillers, *flags, compiler="clang")
    profile = image.profile(engine, pcctl)
    assert_inlined(profile, *layouts)
    assert not profile.having("filler")


def test_compressed_shared_and_split_dwarf(engine, pcctl, image):
    for method in ("zlib", "zstd"):
        debug = split(image.add(method))
        run("objcopy", f"--compress-debug-sections={method}", debug)
    links = {"absolute": "/usr/lib/debug/.dwz/common", "relative": "../common", "lost": "/nowhere"}
    for name, link in links.items():
        twin = build(image.root.parent / name)
        place = image.root / os.path.join("/app", link)[1:] if name != "lost" else f"{twin}.dwz"
        program = image.add(name)
        os.makedirs(os.path.dirname(place), exist_ok=True)
        run("dwz", "-m", place, "-M", link, program, twin)
        split(program)
    image.add("dwo", "-gsplit-dwarf")
    add_mini_debug_info(image.add("mini", "-rdynamic"), ["hot_mini", "outer"])

    profile = image.profile(engine, pcctl)
    assert_inlined(profile, "zlib", "zstd", "absolute", "relative")
    for name in ("lost", "dwo", "mini"):
        assert share_within(profile, name, f";main;outer;hot_{name}$") >= 0.9
    warning = "/app/lost may lack names or lines: its dwz file was not found"
    assert remarks(profile, "debug_data") == [warning]


def test_the_hosts_debug_files_are_found_by_build_id_alone(engine, own_daemon, image):
    host = image.root.parent / "host"
    folder = host / "usr/lib/debug"
    (folder / ".dwz").mkdir(parents=True)

    def with_dwz_on_the_host(name):
        program = image.add(name, f"-DUNIQUE={name}", "-g3")
        twin = build(host / "twin", f"-DUNIQUE={name}", "-g3")
        run("dwz", "-m", folder / ".dwz" / name, "-M", f"/usr/lib/debug/.dwz/{name}", program, twin)
        return program

    split(program := image.add("plain"), host / build_id_path(program))
    split(program := with_dwz_on_the_host("shared"), host / build_id_path(program))
    split(program := image.add("stale"), host / "unused")
    split(build(host / "other"), host / build_id_path(program))
    split(image.add("by_name"), folder / "app/by_name.debug")
    with_dwz_on_the_host("reaching")

    mount = f'mount --bind {folder} /usr/lib/debug && exec "$@"'
    _, pcctl = own_daemon(prefix=["unshare", "--mount", "sh", "-c", mount, "-"])
    profile = image.profile(engine, pcctl)
    assert_inlined(profile, "plain", "shared")
    assert profile.having("hot") == {"hot_plain", "hot_shared", "hot_reaching"}
    assert share_within(profile, "reaching", ";hot_reaching$") >= 0.9
    assert sorted(text.split()[0] for text in remarks(profile, "debug_data")) == [
        "/app/reaching",
        "/app/stale",
    ]


def test_a_debug_file_outlives_its_container_and_its_image(engine, daemon, pcctl, image):
    split(image.add("doomed"))
    container = image.start(engine, "/app/doomed")
    os.kill(container.pid, signal.SIGSTOP)
    recording = pcctl.start("-c", "api", "-F", "99")
    (worker,) = processes.named(daemon.pid, "pcd-worker")
    wait_for(lambda: "/app/doomed.debug" in processes.open_files(worker), "the debug file")
    # The first sample is not looked at until all has gone.
    os.kill(worker, signal.SIGSTOP)
    charged = processes.charged_seconds(container.pid)
    os.kill(container.pid, signal.SIGCONT)
    wait_for(lambda: processes.charged_seconds(container.pid) > charged + 0.3, "some work")
    engine.docker("rm", "-f", "api")
    engine.docker("rmi", "names:1")
    os.kill(worker, signal.SIGCONT)
    assert_inlined(recording.finish(), "doomed")


def change_header(file, section, **fields):
    """Set the offset or the size in the header of a section."""
    index = int(re.search(rf"(\d+)\] {re.escape(section)} ", run("readelf", "-SW", file))[1])
    with file.open("r+b") as image:
        (table,) = struct.unpack_from("<Q", image.read(64), 40)
        for name, value in fields.items():
            image.seek(table + 64 * index + {"offset": 24, "size": 32}[name])
            image.write(struct.pack("<Q", value))


def test_a_bad_file_costs_only_its_own_names(engine, pcctl, image, scratch):
    """They are on a volume, since an image would fill in their holes."""
    volume = scratch()
    image.add("good")
    cut = image.add("cut")
    os.truncate(cut, cut.stat().st_size - 1000)
    change_header(image.add("bad_symbols"), ".strtab", offset=1 << 50)
    debug = split(image.add("cut_debug"))
    os.truncate(debug, debug.stat().st_size // 2)
    debug = split(build(volume / "huge_note", "-DHOT=hot_huge_note"))
    change_header(debug, ".note.gnu.property", size=900 << 20)
    os.truncate(debug, 1 << 30)
    image.programs.append("/big/huge_note")
    (fifo := split(image.add("fifo"))).unlink()
    os.mkfifo(fifo)
    (device := split(image.add("device"))).unlink()
    device.symlink_to("/dev/zero")
    for name, section in (("huge_symbols", ".symtab"), ("huge_dwarf", ".debug_info")):
        file = build(volume / name, f"-DHOT=hot_{name}")
        change_header(file, section, size=24 << 30)
        os.truncate(file, 32 << 30)
        image.programs.append(f"/big/{name}")

    profile = image.profile(engine, pcctl, flags=["-v", f"{volume}:/big"])
    assert_inlined(profile, "good")
    assert share_within(profile, "huge_dwarf", ";main;outer;hot_huge_dwarf$") >= 0.9
    assert profile.having("hot") == {
        f"hot_{name}" for name in ("good", "huge_dwarf", "huge_symbols", "bad_symbols")
    }
    causes = dict(
        text.split(" may lack names or lines: ") for text in remarks(profile, "debug_data")
    )
    assert causes.pop("/app/cut_debug")
    assert "its DWARF cannot be read: it does not fit" in causes.pop("/big/huge_dwarf")
    assert causes == {
        "/big/huge_note": "/big/huge_note.debug was refused: its build ID cannot be read",
        "/app/cut": "it is cut short",
        "/app/bad_symbols": "its symbol table is damaged",
        "/big/huge_symbols": "its symbol table is too large",
    }


def test_a_namer_that_hangs_on_dwarf_is_replaced_by_one_that_leaves_it(
    engine, daemon, pcctl, image
):
    image.add("first")
    image.add("late")
    container = image.start(engine)
    (late,) = wait_for(lambda: processes.named(container.pid, "late"), "it to start")
    os.kill(late, signal.SIGSTOP)
    recording = pcctl.start("-c", "api", "-e", "cpu-clock:u")
    recording.await_function("innermost", 500)
    os.kill(processes.named(daemon.pid, "pcd-namer")[0], signal.SIGSTOP)
    os.kill(late, signal.SIGCONT)
    recording.await_function("hot_late")
    (remark,) = remarks(recording.interrupt(), "debug_data")
    assert remark.endswith("its DWARF was given up: reading it took too long")


def test_a_stripped_library_never_lends_an_exported_name(engine, pcctl, image, programs):
    library = build(image.root / "a.so", "-O0", "-shared", "-fPIC", source="decoy.c")
    start = extent(library, "hot").start
    run("strip", library)
    shutil.copy(programs / "acts", image.root / "usr/bin")
    container = image.start(engine, "acts", "dlopen", "/a.so")
    container.await_ready()
    recording = pcctl.start("-c", "api")
    container.cue()
    profile = recording.finish()
    assert profile.share(rf";plugin_run;a\.so\+{start:#x}$") >= 0.9
    assert "decoy" not in profile.names


def test_time_in_plt_stubs_is_named_for_them(engine, pcctl, image):
    library = image.root / "app/libempty.so"
    build(library, "-shared", "-fPIC", "-DLIBRARY", source="calls.c")
    linkers = {
        "bfd": [],
        "ibtplt": ["-fcf-protection", "-Wl,-z,ibtplt"],
        "lld": ["-fuse-ld=lld"],
        "mold": ["-fuse-ld=mold"],
    }
    for name, flags in linkers.items():
        link = [f"-L{library.parent}", "-Wl,--no-as-needed,-rpath,/app", "-lempty"]
        image.add(name, *link, *flags, source="calls.c")
    profile = image.profile(engine, pcctl, samples=300)
    # Whether a timer ever lands on a given jump depends on the processor.
    assert profile.count(";empty@plt$") > 0
    for name in linkers:
        assert share_within(profile, name, ";(main|empty|empty@plt)$") >= 0.95


def test_32_and_64_bit_processes_each_have_their_own_vdso(engine, pcctl, image, schema):
    image.add("wide", source="clock.c")
    image.add("narrow", "-m32", "-static", source="clock.c")
    profile = image.profile(engine, pcctl, samples=200)
    in_vdso = [f for f in profile.json["functions"] if f["module"] == "[vdso]"]
    assert len({function["build_id"] for function in in_vdso} - {None}) == 2
    for name in ("wide", "narrow"):
        assert share_within(profile, name, r"clock_gettime\w*;(\[vdso\]|__vdso_|clock_get)") > 0.5


def test_cpp_lambdas_and_enum_arguments_are_whole_and_distinct(engine, pcctl, image):
    image.add("lambdas", "-O0", "-g0", "-static", compiler="g++", source="lambdas.cpp")
    assert image.profile(engine, pcctl, samples=300).names >= {
        "main::{lambda(int)#1}::operator()(int) const",
        "main::{lambda(int)#2}::operator()(int) const",
        "void paint<(Colour)0>()",
        "void paint<(Colour)1>()",
    }


def test_any_bytes_in_a_symbol_or_a_path_stay_one_frame(engine, pcctl, image):
    names = {"odd": b"a;b \xff\x1b[2J\n</script>", "long": b"x" * 100_000, "empty": b"@@V"}
    for name, symbol in names.items():
        rename = os.fsdecode(f"--redefine-sym=hot_{name}=".encode() + symbol)
        run("objcopy", "--strip-debug", rename, image.add(name))
    folder = os.fsdecode(b"a b;\xff\n")
    build(image.root / folder / "astray", "-DHOT=hot_astray")
    (image.root / "app/astray").symlink_to(f"/{folder}/astray")
    image.programs.append("/app/astray")

    profile = image.profile(engine, pcctl)
    assert_inlined(profile, "astray")
    assert share_within(profile, "odd", r";main;outer;a:b \ufffd \[2J </script>$") >= 0.9
    assert share_within(profile, "long", ";main;outer;x{4000,4096}…$") >= 0.9
    assert share_within(profile, "empty", r";main;outer;empty\+0x\w+$") >= 0.9
    assert "a;b \ufffd\x1b[2J\n</script>" in {f["name"] for f in profile.json["functions"]}
    assert "\x1b" not in profile.screen
    pcctl.succeed("report", profile.path, "-o", "a.pb.gz")
    everything = ["-top", "-sample_index=samples", "-symbolize=none", pcctl.folder / "a.pb.gz"]
    assert f"of {profile.total} total" in run("go", "tool", "pprof", *everything)


def test_a_name_that_demangles_to_terabytes_is_cut_and_costs_no_other(engine, pcctl, image):
    """Each parameter is a pair of the one before."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    symbol = "_Z1f1pIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    run("objcopy", "--strip-debug", f"--redefine-sym=hot_vast={symbol}", image.add("vast"))
    profile = image.profile(engine, pcctl)
    assert share_within(profile, "vast", r";main;outer;f\(p<int, int>, p<p<.*…$") >= 0.9
