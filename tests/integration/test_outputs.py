"""What pcctl writes, and where."""

import os
import pty
import re
import socket
import struct

import pytest
import zstandard
from rig import ROOT, run, wire
from rig.programs import Profile

CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def test_the_default_is_two_files_and_one_screen(engine, pcctl):
    container = engine.start("api", "split")
    done = pcctl.succeed("profile", "--container", "api", "-d", "1")
    saved, page = (next(pcctl.folder.glob(f"*.{kind}")) for kind in ("pcprof", "html"))
    assert re.fullmatch(r"api-\d{8}-\d{6}", saved.stem)
    assert sorted(pcctl.folder.iterdir()) == [page, saved]
    assert done.stdout == ""

    image_id = engine.docker("inspect", "-f", "{{.Image}}", container.id)
    expected = [
        rf"api  workloads:1 \({image_id[:19]}…\)  {socket.gethostname()}  \S+ \S+Z  1(\.\d)? s",
        r"Used [01]\.\d\d CPUs, with no CPU quota of its own",
        r"[\d,]+ samples cover \d+% of its CPU time; 0 lost; \d+% whole stacks; \d+% named",
        r"Sampled on \S+ at 999 Hz.*",
        "",
        " total  self  function +called from",
        r"   [678]\d%   [678]\d%  three_quarters +inner",
        r"   [123]\d%   [123]\d%  one_quarter +inner",
    ]
    lines = done.stderr.splitlines()
    for pattern, line in zip(expected, lines, strict=False):
        assert re.fullmatch(pattern, line)
    assert lines[-3:] == [
        f"Next:  open {page.name} in a browser, for the flame graph",
        f"Also:  pcctl annotate {saved.name} three_quarters",
        f"Wrote: {saved.name}, {page.name}",
    ]


def test_progress_shows_on_a_terminal_and_is_erased(engine, pcctl):
    engine.start("api", "split")
    master, terminal = pty.openpty()
    process = pcctl.spawn("profile", "-c", "api", "-d", "1s", "-o", "a.txt", stderr=terminal)
    assert process.wait(30) == 0
    os.close(terminal)
    shown = os.read(master, 1 << 16).decode()
    os.close(master)
    assert re.search(r"\r\x1b\[KRecording: 0\.\d s of 1 s, \d+ samples", shown)
    assert "\r\x1b[Kapi  workloads:1" in shown


def test_every_output_of_one_recording_agrees_with_its_report(engine, pcctl):
    engine.start("api", "split")
    names = ["a.folded", "a.json", "a.txt", "a.md", "a.html", "a.pb.gz", "a.pprof"]
    flags = [word for name in names for word in ("-o", name)]
    (pcctl.folder / "a.folded").write_text("stale\n" * 100000)
    done = pcctl.succeed(
        "profile",
        "-c",
        "api",
        "-d",
        "0.5",
        *flags,
        "-o",
        "a.pcprof",
        "-o",
        "-",
        "--format",
        "folded",
    )
    assert done.stdout == (pcctl.folder / "a.folded").read_text()
    assert "inner;three_quarters " in done.stdout
    for name in names:
        pcctl.succeed("report", "a.pcprof", "-o", f"again-{name}")
        assert (pcctl.folder / f"again-{name}").read_bytes() == (pcctl.folder / name).read_bytes()


def test_json_has_the_promised_keys(saved):
    document = saved.json
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", document["start_time"])
    assert document["duration_s"] == pytest.approx(2, abs=0.5)
    fixed = {"format_version": 1, "mode": "cpu", "capture": "bpf", "unit": "samples", "lost": 0}
    assert fixed.items() <= document.items()
    assert document["series"][0].keys() >= {"event", "unit", "total"}
    assert document["quality"].keys() >= {"cpu_coverage", "complete_stacks", "named_frames"}

    shop = document["containers"][0]
    assert (shop["name"], shop["image"], shop["cpu"]["quota"]) == ("shop", "workloads:1", 0.5)
    assert shop["image_id"].startswith("sha256:")
    assert shop["end"] == {"reason": "running", "exit_code": None, "oom_killed": False}
    hot = document["functions"][0]
    assert (hot["name"], hot["module"], hot["file"]) == ("three_quarters", "/usr/bin/split", None)
    assert hot["total"] == pytest.approx(saved.count("three_quarters"), rel=0.01)
    (process,) = (process for process in document["processes"] if process["name"] == "split")
    assert (process["container"], process["container_id"]) == ("shop", shop["id"])
    assert (process["host"], process["container_pid"]) == (shop["host"], 1)
    assert sum(p["total"] for p in document["processes"]) == pytest.approx(document["total"], abs=1)


def test_go_tool_pprof_shows_the_same_totals(saved, pcctl):
    pcctl.succeed("report", saved.path, "-o", "a.pb.gz")
    path = pcctl.folder / "a.pb.gz"
    everything = ["-nodefraction=0", "-nodecount=100000"]
    top = run("go", "tool", "pprof", "-top", "-sample_index=samples", *everything, path)
    assert f" of {saved.total} total" in top
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.+)$", top, re.MULTILINE)
    theirs = {name: (int(flat), int(total)) for flat, total, name in rows}
    for function in saved.json["functions"]:
        if sum(other["name"] == function["name"] for other in saved.json["functions"]) == 1:
            assert theirs[function["name"]] == (function["self"], function["total"])
    assert theirs["three_quarters"][0] > 100

    in_time = run("go", "tool", "pprof", "-top", "-unit=ms", path)
    assert "Type: cpu" in in_time
    total_ms = float(re.search(r"of ([\d.]+)ms total", in_time)[1])
    assert total_ms == pytest.approx(saved.total * 1000 / 999, rel=0.001)
    assert "shop" in run("go", "tool", "pprof", "-tags", path)


def test_text_from_a_container_stays_text(saved, pcctl):
    assert saved.count("^odd;</script>: `\\|� ;_start;") > 0
    assert "</script>;\x1b`|�\n" in {process["name"] for process in saved.json["processes"]}
    assert not CONTROLS.search(saved.screen)
    for kind in ("folded", "json", "text", "markdown", "html"):
        assert not CONTROLS.search(pcctl.succeed("report", saved.path, "--format", kind).stdout)


def test_text_and_markdown_show_the_facts_the_note_and_the_functions(saved, pcctl):
    text = pcctl.succeed("report", saved.path).stdout
    assert "Limited by its CPU quota" in text
    assert "\nNote: <img src=x" in text
    assert re.search(r"\n +\d+\.\d% +\d+\.\d% +[\d,]+  three_quarters +/usr/bin/split\n", text)
    markdown = pcctl.succeed("report", saved.path, "--format", "markdown").stdout
    assert "\n    Note: <img src=x" in markdown
    assert re.search(r"\n\| \d+% \| \d+% \| `three_quarters` \| `inner` \|\n", markdown)


def test_several_files_are_merged_with_each_sample_weighed_by_its_rate(engine, pcctl):
    engine.start("api", "split")
    fast = pcctl.profile("-c", "api", "-e", "cpu-clock", "-F", "1000", duration="500ms")
    slow = pcctl.profile("-c", "api", "-e", "cpu-clock", "-F", "250", duration="500ms")
    pcctl.succeed("report", slow.path, fast.path, "-o", "both.pcprof")
    both = Profile(pcctl, pcctl.folder / "both.pcprof")
    assert both.json["samples"] == fast.total + slow.total
    assert both.total == fast.total + 4 * slow.total
    assert len(both.json["containers"]) == 1

    other = pcctl.profile("-c", "api", "-e", "task-clock", duration="100ms")
    cause, _ = pcctl.fail("report", fast.path, other.path)
    assert "cannot be merged" in cause


def test_a_profile_can_be_piped(engine, pcctl):
    engine.start("api", "split")
    record = pcctl.spawn("profile", "-c", "api", "-d", "0.3", "--format", "pcprof")
    assert "three_quarters" in pcctl.run("report", "-", stdin=record.stdout).stdout
    assert record.wait(30) == 0


def test_the_sample_of_format_version_1_opens_whole(pcctl):
    sample = ROOT / "tests/samples/v1"
    profile = Profile(pcctl, sample.with_suffix(".pcprof"))
    assert profile.folded == sample.with_suffix(".folded").read_text()
    assert "cut_short" not in profile.warnings
    assert profile.json["containers"][0]["end"]["exit_code"] == 7


def test_the_sample_of_waits_in_format_version_1_opens_whole(pcctl):
    sample = ROOT / "tests/samples/v1-wall"
    profile = Profile(pcctl, sample.with_suffix(".pcprof"))
    assert profile.folded == sample.with_suffix(".folded").read_text()
    assert profile.json["peers"][0]["name"] == "127.0.0.1:5432"


def rewritten(saved, folder, *, version=1, before=b"", after=b""):
    frames = zstandard.ZstdDecompressor().decompressobj().decompress(saved.path.read_bytes()[12:])
    path = folder / "rewritten.pcprof"
    packed = zstandard.ZstdCompressor().compress(before + frames + after)
    path.write_bytes(b"PCDPROF\n" + struct.pack(">I", version) + packed)
    return path


def test_unknown_frames_are_skipped_unless_they_are_required(saved, pcctl, schema):
    unknown = struct.pack(">I", 3) + b"\xa2\x06\x00"  # field 100
    assert Profile(pcctl, rewritten(saved, pcctl.folder, after=unknown)).folded == saved.folded

    hello = wire.framed(schema.Frame(hello={"version": 1, "required_frames": [100]}))
    assert pcctl.fail("report", rewritten(saved, pcctl.folder, before=hello))[1] == "upgrade pcctl"
    assert pcctl.fail("report", rewritten(saved, pcctl.folder, version=2))[1] == "upgrade pcctl"


def test_a_file_that_is_no_profile_gets_a_cause_and_a_cure(saved, pcctl):
    whole = saved.path.read_bytes()
    oversized = rewritten(saved, pcctl.folder, after=struct.pack(">I", 2 << 20)).read_bytes()
    for contents, expected in [
        (b"", "not a .pcprof file"),
        (b"Dear diary,\n" * 9, "not a .pcprof file"),
        (whole[:14], "ends before its recording begins"),
        (whole[:12] + b"garbage" * 9, "damaged"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged"),
        (oversized, "over the limit of 1 MiB"),
    ]:
        (pcctl.folder / "bad.pcprof").write_bytes(contents)
        assert expected in pcctl.fail("report", "bad.pcprof")[0]
    assert "No such file" in pcctl.fail("report", "absent.pcprof")[0]
    assert "Is a directory" in pcctl.fail("report", ".")[0]
