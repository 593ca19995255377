"""Files of other tools, and files that are cut, corrupt, foreign or newer."""

import gzip
import json
import struct
import subprocess

import pytest
from rig import scripted, wire
from rig.scripted import SHOP_FOLDED
from rig.web import Web

PLAIN = "main;größe 30\nmain;operator new(unsigned long) 10\n"
STACKS = {"main;größe": 30, "main;operator new(unsigned long)": 10}


@pytest.fixture(scope="session")
def pprof(scratch):
    """Make a heap profile as Go's runtime does, with these changes."""
    module = wire.generate(scratch(), "pprof")
    strings = ["", "alloc_space", "inuse_space", "bytes", "main", "grow", "inlined", "/app", "a.go"]

    def make(**changes):
        fields = {
            "string_table": strings,
            "sample_type": [{"type": 1, "unit": 3}, {"type": 2, "unit": 3}],
            "mapping": [{"id": 9, "memory_start": 0x400000, "filename": 7}],
            "function": [{"id": 10 * name, "name": name, "filename": 8} for name in (4, 5, 6)],
            "location": [
                {"id": 2**40, "mapping_id": 9, "line": [{"function_id": 40}]},
                {"id": 2, "mapping_id": 9, "line": [{"function_id": 60}, {"function_id": 50}]},
                {"id": 3, "mapping_id": 9, "address": 0x400ABC},
            ],
            "sample": [
                {"location_id": [2, 2**40], "value": [4096, 1024]},
                {"location_id": [3, 2**40], "value": [512, 0]},
            ],
        }
        return module.Profile(**fields | changes).SerializeToString()

    return make


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.rstrip().encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.encode("utf-16"),
        PLAIN.replace(" 30", "\t30.0  \n").encode(),
        f"# made by a tool, version 2\n\n{PLAIN}".encode(),
        (PLAIN.replace("30", "25") + "main;größe; 5\nmain;never 0\n").encode(),
        gzip.compress(PLAIN[:7].encode()) + gzip.compress(PLAIN[7:].encode()),
    ],
    ids=["plain", "unended", "windows", "mac", "utf-16", "tabs", "comment", "repeats", "gzip"],
)
def test_folded_stacks_are_read_however_they_were_saved(reporter, content):
    assert reporter.folded(reporter.put("stacks.txt", content)) == STACKS


@pytest.mark.parametrize(
    "stack",
    [
        'process 7:"python app.py";<module> (app.py:12);work (app.py:3)',  # py-spy
        "[main tid=12];java/lang/Thread.run_[j];Foo.bar_[i];do_syscall_64_[k]",  # async-profiler
        "app;__libc_start_main;write;-;ksys_write",  # bcc
        "app`main;libc.so.1`_write+0x15",  # DTrace
    ],
)
def test_the_frames_of_other_profilers_keep_their_names(reporter, stack):
    assert reporter.folded(reporter.put("a.folded", f"{stack} 3\n")) == {stack: 3}


def test_weights_may_be_fractions_or_very_large(reporter):
    for weights in ({"a;b": 0.25, "a;c": 0.001}, {"a;b": 2**52, "a;c": 1}):
        text = "".join(f"{stack} {weight}\n" for stack, weight in weights.items())
        assert reporter.folded(reporter.put("a.folded", text)) == weights


@pytest.mark.parametrize("name", ["shop.folded", "shop.pb.gz"])
def test_an_export_reads_back_the_same_and_claims_no_quality(reporter, name):
    reporter.succeed("report", "shop.pcprof", "-o", name)
    assert reporter.folded(name) == SHOP_FOLDED
    assert reporter.folded(name, name) == {stack: 2 * n for stack, n in SHOP_FOLDED.items()}
    assert sum(reporter.folded(name, "--focus", "^parse$").values()) == 500
    document = reporter.json(name)
    assert (document["total"], document["lost"]) == (1000, None)
    assert set(document["quality"].values()) == {None}


def test_the_labels_of_a_pprof_serve_views_and_filters(reporter):
    reporter.succeed("report", "shop.pcprof", "-o", "shop.pb.gz")
    flags = ["--view", "threads", "--container", "api"]
    threads = reporter.json("shop.pb.gz", *flags)["threads"]
    assert {one["name"]: one["total"] for one in threads} == {
        "server": 600,
        "pool-1": 150,
        "cron": 50,
    }


def test_a_pprof_shows_its_usual_sample_type_or_the_one_asked_for(reporter, pprof):
    allocated = {"main;grow;inlined": 4096, "main;app+0xabc": 512}
    for content in (pprof(), gzip.compress(pprof())):
        name = reporter.put("heap", content)
        assert reporter.folded(name) == {"main;grow;inlined": 1024}
        assert reporter.folded(name, "--series", "alloc_space") == allocated
    assert reporter.json(name)["unit"] == "bytes"
    assert reporter.folded(reporter.put("allocs", pprof(default_sample_type=1))) == allocated


def test_a_pprof_needs_no_mappings(reporter, pprof):
    assert reporter.folded(reporter.put("heap", pprof(mapping=[]))) == {"main;grow;inlined": 1024}


def test_each_kind_of_file_can_be_piped(reporter):
    reporter.succeed("report", "shop.pcprof", "-o", "shop.folded", "-o", "shop.pb.gz")
    for name in ("shop.pcprof", "shop.folded", "shop.pb.gz"):
        with subprocess.Popen(["cat", reporter.folder / name], stdout=subprocess.PIPE) as cat:
            done = reporter.run("report", "-", "--format", "folded", stdin=cat.stdout)
        assert scripted.parse_folded(done.stdout) == SHOP_FOLDED


def test_diff_and_web_read_other_tools_files(reporter, pprof):
    reporter.put("old.folded", "main;a 1000\nmain;b 1000\n")
    reporter.put("new.folded", "main;a 1000\nmain;b 2000\n")
    change = json.loads(reporter.succeed("diff", "old.folded", "new.folded", "--json").stdout)
    assert [change["functions"][0][key] for key in ("name", "base", "new")] == ["b", 1000, 2000]

    web = Web(reporter, "--no-open", "new.folded", reporter.put("heap.pb.gz", pprof()))
    totals = [web.call("GET", "profile", id=n, format="json").json["total"] for n in web.entries()]
    assert sorted(totals) == [1024, 3000]


def test_the_web_neither_offers_nor_writes_what_an_import_lacks(reporter, pprof):
    web = Web(reporter, "--no-open", "shop.pcprof", reporter.put("a.folded", PLAIN))
    web.call("POST", "upload", gzip.compress(pprof()))
    web.call("POST", "upload", (reporter.folder / "shop.pcprof").read_bytes())
    catalog = web.call("GET", "profiles").json
    assert [entry["has_times"] for entry in catalog["profiles"]] == [True, False, False, True]
    timed = [each["name"] for each in catalog["formats"] if each["needs_times"]]
    assert timed == ["pcprof", "trace", "perf-script"]
    for name in timed:
        assert web.call("GET", "profile", id=4, format=name).status == 200
        for number in (2, 3):
            reply = web.call("GET", "profile", id=number, format=name)
            assert f"{name} needs the time of each sample" in reply.message
    web.interrupt()


def test_what_another_tools_file_lacks_is_refused_by_name(reporter):
    name = reporter.put("a.folded", PLAIN)
    for flags, cause in [
        ("--from 1s", "has no times"),
        ("-o a.trace.json", "trace needs the time of each sample"),
        ("-o a.pcprof", "pcprof needs the time of each sample"),
        ("--view threads", "does not say which threads"),
        ("--pid 1", "leaves no sample"),
        ("shop.pcprof", "its format is pcprof, which cannot be merged with folded"),
    ]:
        assert cause in reporter.fail("report", name, *flags.split())[0]


def test_a_cut_file_opens_up_to_the_cut_with_a_warning(reporter):
    recording = (reporter.folder / "shop.pcprof").read_bytes()
    for content, total in [(recording[:-30], 1000), (PLAIN[:-12], 30)]:
        document = reporter.json(reporter.put("cut", content))
        assert document["total"] == total
        assert "cut_short" in {warning["code"] for warning in document["warnings"]}
        assert "was cut short" in reporter.succeed("report", "cut", "-o", "a.folded").stderr


@pytest.mark.parametrize(
    ("content", "cause", "hint"),
    [
        (b"", "it is empty", "pcctl profile"),
        (b"PCDPROF\n\0", "cut short in its header", "copy it again"),
        (b"PCDPROF\n" + struct.pack(">I", 7), "format version 7", "upgrade pcctl"),
        (b"PCDPROF\r\n\0\0\0\1", "copied as text", "binary"),
        (b"PERFILE2h\0\0\0", "a perf.data file", "perf script"),
        (b"\x7fELF\2\1\1\0", "an ELF program", "pcctl profile --"),
        (struct.pack("<5Q", 0, 3, 0, 10000, 0), "gperftools", "pprof -proto"),
        (b"\xde\xad\0\xbe\xef", "binary data of an unknown kind", "pcctl profile"),
        (b"<!DOCTYPE html>\n<html>\n", "an HTML page", "browser"),
        (b'{\n  "format_version": 1\n}\n', "it is JSON", ".pcprof"),
        (b"app 1 2.5: 1 cycles: \n\t4005d0 main (/app)\n", "`perf script`", "stackcollapse"),
        (b"goroutine profile: total 4\n1 @ 0x4\n", "Go profile as text", "debug=1"),
        (b"Dear diary,\n", "line 1 does not end in a weight", "main;work 12"),
        (b"a;b 1\na;c 1,5\na 1\n", "line 2 does not end in a weight", "0.5"),
        (b"a;b 1\na;c -4\n", "line 2 has a negative weight", "pcctl diff"),
        (b"a;b 1 2\na;c 3 4\n", "two weights", "pcctl diff"),
        (b"a;b 1e999\n", "more than 2^62", "larger unit"),
        (b"a;" * 2**15 + b"a 1\n", "32769 frames deep", "innermost"),
        (b"a 1\n" * 9999 + b"\0\0\0\n", "line 10000 has a NUL", "copy it again"),
        (gzip.compress(PLAIN.encode())[:-12], "cut short", "copy it again"),
        (gzip.compress(PLAIN.encode())[:-8] + bytes(8), "it is damaged (gzip", "copy it again"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_gets_a_cause_and_a_cure(reporter, content, cause, hint):
    said = reporter.fail("report", reporter.put("bad", content))
    assert said[0].startswith("cannot read bad: ")
    assert cause in said[0]
    assert hint in said[1]


def test_a_bad_pprof_gets_a_cause_and_a_cure(reporter, pprof):
    for content, cause in [
        (pprof()[:-3], "damaged or cut pprof"),
        (pprof(function=[]), "refers to something that it lacks"),
        (pprof(string_table=[""]), "refers to something that it lacks"),
        (pprof(sample=[{"location_id": [2], "value": [1]}]), "damaged"),
        (pprof(sample=[{"location_id": [2], "value": [-1, -1]}]), "difference between profiles"),
    ]:
        assert cause in reporter.fail("report", reporter.put("bad", content))[0]
    reporter.succeed("report", "shop.pcprof", "-o", "cpu.pb.gz")
    cause, _ = reporter.fail("report", "cpu.pb.gz", reporter.put("heap", pprof()))
    assert "its sample types differ" in cause


def test_the_hint_cures_a_file_whose_every_leaf_ends_in_a_number(reporter):
    text = "main;Thread 1 50\nmain;Thread 2 30\n"
    assert 'add the line "none 0"' in reporter.fail("report", reporter.put("a", text))[1]
    cured = reporter.put("a", text + "none 0\n")
    assert reporter.folded(cured) == {"main;Thread 1": 50, "main;Thread 2": 30}
