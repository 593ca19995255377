"""Debug data is found where containers keep it, and used only if it is the right one."""

import json
import re

import pytest
from debug_data import (
    CHAIN,
    Image,
    build,
    build_id_path,
    overwrite_section,
    remarks,
    share_within,
    split,
    stored_places,
)
from rig import run, workloads
from rig.programs import Client

pytestmark = pytest.mark.usefixtures("capture")

FOUND = ["own", "beside", "hidden", "mirrored", "by_id", "by_symlink", "by_sum", "second"]


@pytest.fixture(scope="module")
def layouts(shared_engine, shared_daemon, scratch, back_end):
    """Profile, at once, a program for each place that a debug file may be."""
    outside = scratch()
    image = Image(outside / "root")
    root = image.root

    def link_by_id(program, target):
        (root / build_id_path(program)).parent.mkdir(parents=True, exist_ok=True)
        (root / build_id_path(program)).symlink_to(target)

    image.add("own")
    split(image.add("beside"))
    split(image.add("hidden"), root / "app/.debug/hidden")
    split(image.add("mirrored"), root / "usr/lib/debug/app/mirrored")
    split(program := image.add("by_id"), root / build_id_path(program), link=False)
    split(program := image.add("by_symlink"), root / "opt/symbols", link=False)
    link_by_id(program, "/opt/symbols")
    split(image.add("by_sum", "-Wl,--build-id=none"))
    split(image.add("second"), root / "app/.debug/second.debug")
    split(build(outside / "other"), root / "app/second.debug")

    image.add("sealed").chmod(0o711)
    split(image.add("stale"))
    split(build(outside / "other"), root / "app/stale.debug")
    link_by_id(program := image.add("escaping"), split(program, outside / "escaping", link=False))
    split(image.add("forbidden")).chmod(0o600)
    overwrite_section(image.add("damaged"), ".debug_info", lambda old: b"\xfe" * len(old))
    (root / "etc").mkdir()
    (root / "etc/os-release").symlink_to("/usr/lib/os-release")
    (root / "usr/lib/os-release").write_text('NAME="A B"\nID=fancy\nVERSION_ID="3.1"\n')

    client = Client(scratch(), {"PCD_HOST": shared_daemon.url}, capture=back_end)
    try:
        return image.profile(shared_engine, client, flags=["--user", "1234"]), image
    finally:
        client.close()
        shared_engine.clear()


@pytest.mark.parametrize("name", FOUND)
def test_debug_data_gives_static_and_inlined_functions(layouts, name):
    profile, _ = layouts
    assert share_within(profile, name, f";main;outer;hot_{name};middle;innermost$") >= 0.9
    assert not [text for text in remarks(profile, "debug_data") if f"/app/{name} " in text]


def test_a_debug_file_from_another_build_is_refused_with_a_warning(layouts):
    profile, _ = layouts
    assert share_within(profile, "stale", r";stale\+0x\w+$") >= 0.9
    assert (
        "/app/stale may lack names or lines: "
        "/app/stale.debug was refused: its build ID is that of another build"
    ) in remarks(profile, "debug_data")


@pytest.mark.parametrize("name", ["escaping", "forbidden"])
def test_a_debug_file_that_the_target_could_not_read_is_not_read(layouts, name):
    profile, _ = layouts
    assert share_within(profile, name, rf";{name}\+0x\w+$") >= 0.9
    assert f"hot_{name}" not in profile.names


def test_a_program_that_its_user_may_only_run_is_named(layouts):
    """So the rights that pcd lays aside for a debug file are taken up again."""
    profile, _ = layouts
    assert share_within(profile, "sealed", ";hot_sealed;middle;innermost$") >= 0.9


def test_damaged_dwarf_leaves_the_symbols(layouts):
    profile, _ = layouts
    assert share_within(profile, "damaged", ";main;outer;hot_damaged$") >= 0.9
    warning = "/app/damaged may lack names or lines: its DWARF is damaged"
    assert warning in remarks(profile, "debug_data")


def test_the_profile_stores_lines_addresses_and_the_distribution(layouts, schema):
    profile, image = layouts
    chain = [*CHAIN[:2], ("hot_own", *CHAIN[2][1:])]
    places = [place for place in stored_places(schema, profile.path) if place[3] == chain]
    symbol = re.search(r"(\w+) (\w+) t hot_own", run("nm", "-S", image.root / "app/own"))
    assert places
    for path, distribution, address, _ in places:
        assert (path, distribution) == ("/app/own", "fancy 3.1")
        assert 0 <= address - int(symbol[1], 16) < int(symbol[2], 16)


def test_files_and_lines_reach_json_and_pprof(layouts, pcctl):
    profile, _ = layouts
    files = {function["name"]: function["file"] for function in profile.json["functions"]}
    assert files["innermost"].endswith("/tests/workloads/names/inlined.h")
    pcctl.succeed("report", profile.path, "-o", "a.pb.gz")
    raw = run("go", "tool", "pprof", "-raw", "-symbolize=none", pcctl.folder / "a.pb.gz")
    assert re.search(
        r".*\n".join(rf"\s+{n}\w* \S+/{file}:{line}\b" for n, file, line in CHAIN), raw
    )


def test_replicas_share_their_dwarf_only_if_it_is_the_same_to_the_byte(engine, pcctl, scratch):
    folder = scratch()
    run(*workloads.CC, "-g", "-static", "split.c", "-o", folder / "true", cwd=workloads.SOURCES)
    # It keeps its size, its build ID and all its code.
    forged = (folder / "true").read_bytes().replace(b"split.c\0", b"split.x\0")
    (folder / "forged").write_bytes(forged)
    (folder / "forged").chmod(0o755)
    programs = {"first": "true", "forger": "forged", "second": "true"}
    for name, program in programs.items():
        engine.start(name, f"/{name}", flags=["--cpus", "0.2", "-v", f"{folder / program}:/{name}"])
    profile = pcctl.profile("--all")
    for name, program in programs.items():
        report = pcctl.succeed("report", profile.path, "--container", name, "--format", "json")
        files = {x["name"]: x["file"] for x in json.loads(report.stdout)["functions"]}
        assert files["outer"].endswith("split.c" if program == "true" else "split.x")
