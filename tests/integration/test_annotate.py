"""`pcctl annotate` on a real recording, after its container and its program have gone."""

import gzip
import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from rig import ROOT, run, wire
from rig.programs import Client

SOURCE = ROOT / "tests/workloads/annotate/planted.c"


def line_of(text):
    return SOURCE.read_text().split(text)[0].count("\n") + 1


def annotate(pcctl, *words):
    return json.loads(pcctl.succeed("annotate", *words, "--json").stdout)


def warnings_of(document):
    return {warning["code"]: warning for warning in document["warnings"]}


def frames_of(schema, path):
    stream = subprocess.run(
        ["zstd", "-dc"], input=path.read_bytes()[12:], capture_output=True, check=True
    ).stdout
    while stream:
        end = 4 + int.from_bytes(stream[:4], "big")
        yield schema.Frame.FromString(stream[4:end])
        stream = stream[end:]


def code_in(schema, path):
    return [code for frame in frames_of(schema, path) for code in frame.batch.code]


@pytest.fixture(scope="module")
def planted(shared_engine, shared_daemon, scratch, schema):
    """Record one program three ways at once, and its stripped copy."""
    built, root = scratch(), scratch()
    program = built / "planted"
    run("gcc", "-g", "-O2", "-Wl,--build-id", SOURCE, "-o", program)
    run("strip", program, "-o", built / "stripped")
    run(ROOT / "deploy/image-root", root, program, built / "stripped")
    shared_engine.make_image("planted:1", root)
    for name in ("planted", "stripped"):
        shared_engine.start(name, name, image="planted:1").await_ready()
    client = Client(scratch(), {"PCD_HOST": shared_daemon.url})
    recordings = {
        "whole": client.start("-c", "planted"),
        "no_code": client.start("-c", "planted", "--no-code"),
        "stripped": client.start("-c", "stripped"),
    }
    unasked = wire.Connection.to(schema, shared_daemon.path).record(
        "planted", duration_ns=3 * 10**8
    )
    unasked = [frame for _, frame in unasked.frames()]
    recordings["whole"].await_function("work", 1000)
    recordings["no_code"].await_function("work", 300)
    recordings["stripped"].await_function("stripped+", 300)
    shared_engine.clear()
    saved = {name: recording.finish() for name, recording in recordings.items()}
    shared_engine.docker("rmi", "planted:1")
    shutil.rmtree(root)
    return SimpleNamespace(program=program, unasked=unasked, **saved)


@pytest.fixture
def pcctl(new_client):
    return new_client({"PCD_HOST": "unix:///nowhere"})


def test_the_planted_line_ranks_first_after_its_container_has_gone(pcctl, planted):
    found = annotate(pcctl, planted.whole.path, "work", "--source-dir", SOURCE.parent)
    first = found["lines"][0]
    assert (first["file"], first["line"]) == (str(SOURCE), line_of("most of the time"))
    assert "most of the time" in first["text"]
    assert first["total"] >= first["self"] > found["function"]["total"] / 2
    (reported,) = (row for row in planted.whole.json["functions"] if row["name"] == "work")
    for key in ("self", "total"):
        assert found["function"][key] == pytest.approx(reported[key], abs=1)
        assert sum(line[key] for line in found["lines"]) == pytest.approx(reported[key], abs=1)

    screen = pcctl.succeed("annotate", planted.whole.path, "work", "--source-dir", ROOT).stdout
    assert re.search(r"line +source +calls\n.*planted.c:\d+ .*most of the time", screen), screen
    assert "skid" in screen


def test_calls_are_charged_to_their_lines_whether_inlined_or_not(pcctl, planted):
    lines = {line["line"]: line for line in annotate(pcctl, planted.whole.path, "work")["lines"]}
    inlining, calling = lines[line_of("an inlined call")], lines[line_of("a real call")]
    assert inlining["inlined"] > inlining["self"]
    assert inlining["callees"][0] == {
        "name": "stir",
        "is_inlined": True,
        "total": inlining["callees"][0]["total"],
    }
    assert (calling["callees"][0]["name"], calling["callees"][0]["is_inlined"]) == ("helper", False)
    assert calling["callees"][0]["total"] > calling["total"] / 2


def test_a_function_that_is_always_inlined_is_shown_in_its_holder(pcctl, planted):
    found = annotate(pcctl, planted.whole.path, "stir")
    assert found["lines"][0]["line"] == line_of("in stir")
    assert [block["function"] for block in found["code"]] == ["work"]


def test_instructions_are_those_of_objdump_and_bear_all_the_cost(pcctl, planted):
    found = annotate(pcctl, planted.whole.path, "work")
    (block,) = found["code"]
    dump = run("objdump", "--disassemble=work", "--insn-width=16", planted.program)
    rows = re.findall(r"^ +([0-9a-f]+):\t([0-9a-f ]+?) *\t", dump, re.MULTILINE)
    assert [
        (row["address"], len(row["bytes"].replace(" ", ""))) for row in block["instructions"]
    ] == [(f"0x{address}", len(data.replace(" ", ""))) for address, data in rows]
    assert sum(row["total"] for row in block["instructions"]) == pytest.approx(
        found["function"]["total"]
    )
    hottest = max(block["instructions"], key=lambda row: row["self"])
    assert hottest["line"] == line_of("most of the time")
    assert {"helper", "never_called"} <= {row["callee"] for row in block["instructions"]}


def test_only_hot_functions_are_kept_and_their_bytes_are_the_files(planted, schema):
    program = planted.program.read_bytes()
    symbols = {
        name: int(address, 16)
        for address, name in re.findall(r"(\w+) [tT] (\w+)", run("nm", planted.program))
    }
    kept = {code.address: code for code in code_in(schema, planted.whole.path)}
    for name in ("work", "helper", "main"):
        code = kept[symbols[name]]
        assert code.data == program[code.offset : code.offset + len(code.data)]
    assert symbols["never_called"] not in kept


def test_a_stripped_function_has_code_and_gets_lines_from_a_symbol_folder(pcctl, planted):
    nameless = max(planted.stripped.json["functions"], key=lambda row: row["self"])["name"]
    found = annotate(pcctl, planted.stripped.path, nameless)
    assert "--symbol-dir" in warnings_of(found)["no_lines"]["hint"]
    named = annotate(pcctl, planted.stripped.path, "work", "--symbol-dir", planted.program.parent)
    assert named["lines"][0]["line"] == line_of("most of the time")
    assert [row["text"] for row in named["code"][0]["instructions"]] == [
        row["text"] for row in found["code"][0]["instructions"]
    ]


def test_no_code_keeps_the_bytes_out_and_leaves_the_lines(pcctl, planted, schema):
    assert not code_in(schema, planted.no_code.path)
    found = annotate(pcctl, planted.no_code.path, "work")
    assert (found["code"], found["lines"][0]["line"]) == ([], line_of("most of the time"))
    assert "--no-code" in warnings_of(found)["no_code"]["hint"]


def test_a_client_that_does_not_ask_for_code_is_sent_none(planted):
    assert any(frame.batch.stack for frame in planted.unasked)
    assert not any(frame.batch.code for frame in planted.unasked)


def test_a_launched_command_keeps_its_code(daemon, new_client, planted):
    pcctl = new_client({"PCD_HOST": daemon.url})
    pcctl.run("profile", "-o", "a.pcprof", "--", "prlimit", "--cpu=1", planted.program)
    assert annotate(pcctl, "a.pcprof", "work")["code"]


def test_a_pprof_has_start_lines_from_dwarf(pcctl, planted):
    pcctl.succeed("report", planted.whole.path, "-o", "a.pb.gz")
    text = subprocess.run(
        ["protoc", "--decode=pprof.Profile", "-I", ROOT / "proto", "pprof.proto"],
        input=gzip.decompress((pcctl.folder / "a.pb.gz").read_bytes()),
        capture_output=True,
        check=True,
    ).stdout.decode()
    strings = re.findall(r'^string_table: "(.*)"$', text, re.MULTILINE)
    starts = re.findall(r"^function \{[^}]*? name: (\d+)[^}]*start_line: (\d+)", text, re.MULTILINE)
    assert {("work", line_of("void work")), ("stir", line_of("void stir"))} <= {
        (strings[int(name)], int(line)) for name, line in starts
    }


def test_sources_of_another_version_are_not_passed_off(pcctl, planted):
    copy = pcctl.folder / "planted.c"
    copy.write_text("\n" * 20 + SOURCE.read_text())
    found = annotate(pcctl, planted.whole.path, "work", "--source-dir", ".")
    assert "another version" in warnings_of(found)["source_differs"]["message"]
    copy.write_text("short\n")
    found = annotate(pcctl, planted.whole.path, "work", "--source-dir", ".")
    assert found["lines"][0]["text"] is None
    assert "source_differs" in warnings_of(found)
    copy.unlink()
    found = annotate(pcctl, planted.whole.path, "work", "--source-dir", ".")
    assert str(SOURCE) in warnings_of(found)["no_source"]["message"]


def test_mistakes_get_candidates(pcctl, planted):
    path = planted.whole.path
    assert pcctl.fail("annotate", path, "wrok")[1] == 'did you mean "work"?'
    assert '"helper"' in pcctl.fail("annotate", path, "HELP")[1]
    assert pcctl.fail("annotate", path, status=2)[1].startswith('the hottest are "work"')
    assert "/usr/bin/planted" in pcctl.fail("annotate", path, "work", "--module", "libc.so.6")[1]
    assert "nowhere" in pcctl.fail("annotate", path, "work", "--source-dir", "nowhere", status=2)[0]
    assert "no profile" in pcctl.fail("annotate", status=2)[0]
