"""`pcctl annotate` on files that are made up: other processors, odd names and hostile content."""

import json
import os
import subprocess

import pytest
from rig import wire

BASE = 0x1000


@pytest.fixture
def pcctl(new_client):
    return new_client({"PCD_HOST": "unix:///nowhere"})


@pytest.fixture
def save(pcctl, schema):
    """Write a profile. A stack is a list of (function, offset, line), outermost first."""

    def write(stacks, code=(), file="/src/app/main.c", callees=None, segments=({},)):
        strings, locations, nodes, samples = {}, {}, {}, []

        def number(table, key):
            return table.setdefault(key, len(table) + 1)

        for stack in stacks:
            parent = 0
            for frame in stack:
                parent = number(nodes, (parent, number(locations, frame)))
            samples.append(parent)
        callees = callees or {}
        batch = {
            "modules": [
                {"path": number(strings, path), "build_id": number(strings, build_id)}
                for path, build_id in (("/app/a", "aaaa"), ("/app/b", "bbbb"))
            ],
            "locations": [
                {"module": 1 + name.startswith("b:"), "offset": at, "address": BASE + at}
                for name, at, _ in locations
            ],
            "names": [
                {
                    "location": location,
                    "lines": [
                        {
                            "function": number(strings, name.removeprefix("b:")),
                            "file": number(strings, file),
                            "line": line,
                        }
                    ],
                }
                for (name, _, line), location in locations.items()
            ],
            "code": [
                {
                    "module": 1,
                    "address": BASE + piece.get("offset", 0),
                    "callee_address": list(callees),
                    "callee_name": [number(strings, name) for name in callees.values()],
                    **piece,
                }
                for piece in code
            ],
            "stack_parent": [parent for parent, _ in nodes],
            "stack_location": [location for _, location in nodes],
            "processes": [{"target": 1, "name": number(strings, "app")}],
            "threads": [{"process": 1}],
            "stack": samples,
            **{column: [1] * len(samples) for column in ("time_delta_ns", "thread", "walk")},
            "strings": list(strings),
        }
        series = [{"event": "cpu-clock", "unit": "samples", "mode": "cpu", "period": 1000}]
        frames = [{"hello": {"version": 1}}]
        for index, changes in enumerate(segments):
            header = {"index": index, "host": {}, "series": series, "keeps_code": True}
            target = {"id": 1, "name": "app"}
            frames += [{"segment": header}, {"target": target}, {"batch": {**batch, **changes}}]
        frames.append({"end": {"time_ns": 10**9}})
        stream = b"".join(wire.framed(schema.Frame(**frame)) for frame in frames)
        packed = subprocess.run(["zstd"], input=stream, capture_output=True, check=True).stdout
        (pcctl.folder / "a.pcprof").write_bytes(b"PCDPROF\n\0\0\0\1" + packed)

    return write


def annotate(pcctl, *words):
    return json.loads(pcctl.succeed("annotate", "a.pcprof", *words, "--json").stdout)


def piece(machine, text, **more):
    return {"machine": machine, "data": bytes.fromhex(text), **more}


def rows_of(found, *keys):
    (block,) = found["code"]
    return [tuple(row[key] for key in keys) for row in block["instructions"]]


@pytest.mark.parametrize(
    ("machine", "data", "texts"),
    [
        ("X86_64", "4801c8 e8f8000000 c3", ["add rax, rcx", "call 0x1100", "ret"]),
        ("X86", "48 e8fa000000 c3", ["dec eax", "call 0x1100", "ret"]),
        ("ARM64", "0000018b 3f000094 c0035fd6", ["add x0, x0, x1", "bl #0x1100", "ret"]),
    ],
)
def test_each_processor_is_decoded_and_its_calls_named(pcctl, save, machine, data, texts):
    save([[("f", 0, 1)]], [piece(machine, data)], callees={0x1100: "g"})
    assert rows_of(annotate(pcctl, "f"), "text", "callee", "self") == list(
        zip(texts, [None, "g", None], [1, 0, 0], strict=True)
    )


def test_what_cannot_be_decoded_is_shown_as_bytes_and_misleads_no_further(pcctl, save):
    """The first is AVX-512 in a map that nothing uses. The move would run over a sampled place."""
    save([[("f", 9, 1)]], [piece("X86_64", "62f77d08ff4001 90 b8 90 c3 0000")])
    found = annotate(pcctl, "f")
    assert rows_of(found, "bytes", "text")[:5] == [
        ("62 f7 7d 08 ff 40 01", None),
        ("90", "nop"),
        ("b8", None),
        ("90", "nop"),
        ("c3", "ret"),
    ]
    assert "undecoded_code" in [warning["code"] for warning in found["warnings"]]
    save([[("f", 0, 1)]], [piece(77, "13000000")])
    assert "(bytes) 13 00 00 00" in pcctl.succeed("annotate", "a.pcprof", "f").stdout


def test_the_pieces_of_a_long_function_are_read_as_one(pcctl, save):
    pieces = [piece("X86_64", "90 4801"), piece("X86_64", "c8 c3", offset=3)]
    save([[("f", 0, 1)], [("f", 4, 2)]], pieces)
    assert rows_of(annotate(pcctl, "f"), "text") == [("nop",), ("add rax, rcx",), ("ret",)]


def test_one_segment_lends_its_code_to_another(pcctl, save):
    save([[("f", 0, 1)]], [piece("X86_64", "c3")], segments=[{}, {"code": []}, {}])
    assert rows_of(annotate(pcctl, "f"), "text", "self") == [("ret", 3)]


def test_recursion_counts_once_and_a_caller_is_charged_at_its_call(pcctl, save):
    again = ("f", 1, 10)
    save([[again, again, again, ("f", 2, 20)], [again, ("g", 9, 5)]], [piece("X86_64", "ffd0 c3")])
    found = annotate(pcctl, "f")
    assert (found["function"]["self"], found["function"]["total"]) == (1, 2)
    assert [(line["line"], line["self"], line["total"]) for line in found["lines"]] == [
        (10, 0, 2),
        (20, 1, 1),
    ]
    assert {(callee["name"], callee["total"]) for callee in found["lines"][0]["callees"]} == {
        ("f", 1),
        ("g", 1),
    }
    assert rows_of(found, "text", "total") == [("call rax", 2), ("ret", 1)]


def test_a_name_may_be_short_unless_it_is_ambiguous(pcctl, save):
    names = ["ns::get<int>(char*) const", "main.(*T).Do", "scan.isra.0", "x::put()", "y::put()"]
    save([[(name, i, 1)] for i, name in enumerate([*names, "init", "b:init"])])
    for short, whole in zip(["get", "Do", "scan"], names, strict=False):
        assert annotate(pcctl, short)["function"]["name"] == whole
    assert pcctl.fail("annotate", "a.pcprof", "put")[1].endswith('"x::put()", "y::put()"')
    assert pcctl.fail("annotate", "a.pcprof", "init")[1].endswith('--module: "/app/a", "/app/b"')
    assert annotate(pcctl, "init", "--module", "b")["function"]["module"] == "/app/b"


def text_found(pcctl, save, path, *folders):
    save([[("f", 0, 1)]], file=path)
    flags = [f"--source-dir={folder}" for folder in folders]
    return annotate(pcctl, "f", *flags)["lines"][0]["text"]


def test_the_longest_tail_of_a_path_wins_and_is_read_as_people_save_it(pcctl, save):
    for name, data in {"one/main.c": b"short", "two/app/main.c": b"\xef\xbb\xbflong\r\n"}.items():
        (pcctl.folder / name).parent.mkdir(parents=True)
        (pcctl.folder / name).write_bytes(data)
    assert text_found(pcctl, save, "/src/app/main.c", "one", "two") == "long"
    assert text_found(pcctl, save, "../lib/./main.c", "one", "two") == "short"


def test_a_path_leads_only_to_plain_visible_text_beneath_a_folder(pcctl, save):
    inside, secret = pcctl.folder / "src", pcctl.folder / "src-secret"
    (inside / ".git").mkdir(parents=True)
    for file in (secret, inside / ".env", inside / ".git/config"):
        file.write_text("secret\n")
    (inside / "out.c").symlink_to(secret)
    (inside / "up").symlink_to(pcctl.folder)
    (inside / "hidden.c").symlink_to(".env")
    (inside / "binary.c").write_bytes(b"secret\0")
    os.mkfifo(inside / "pipe.c")
    paths = [str(secret), "../src-secret", "a/../../src-secret", "up/src-secret", "out.c", "/"]
    for path in [*paths, ".env", ".git/config", "hidden.c", "binary.c", "pipe.c"]:
        assert text_found(pcctl, save, path, "src") is None, path


def test_hostile_names_and_sources_cannot_steer_the_terminal(pcctl, save):
    odd = "f\x1b[2J\n\u202e"
    (pcctl.folder / odd).write_text(f"\t{odd}")
    code = [piece("X86_64", "e8fb000000")]
    save([[(odd, 0, 1)], [(odd, 4, 1), (odd + "g", 9, 1)]], code, file=odd, callees={0x1100: odd})
    screen = pcctl.succeed("annotate", "a.pcprof", odd, "--source-dir", ".").stdout
    assert "call 0x1100 <f [2J" in screen
    assert not set(screen + pcctl.fail("annotate", "a.pcprof", "[2J")[1]) & set("\x1b\t\u202e")


@pytest.mark.parametrize(
    "flaw",
    [{"module": 9}, {"data": b""}, {"address": 2**64 - 1}, {"callee_name": [99]}],
    ids=str,
)
def test_malformed_code_is_refused(pcctl, save, flaw):
    save([[("f", 0, 1)]], [{**piece("X86_64", "90c3"), **flaw}], callees={1: "g"})
    done = pcctl.run("annotate", "a.pcprof", "f")
    assert (done.returncode, done.stdout) == (1, "")
    assert "a.pcprof" in done.stderr
