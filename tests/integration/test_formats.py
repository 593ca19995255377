"""What each export holds. tests/views gives them to their real consumers."""

import json
import random
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from rig import scripted
from rig.scripted import HOSTILE, POOL, SHOP_FOLDED, Run

CODE = scripted.code_only(SHOP_FOLDED)
SVG = "{http://www.w3.org/2000/svg}"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
PRINTED = CONTROLS.sub(" ", HOSTILE).replace("\n", " ")
VIEWS = ["top", "tree", "callers", "threads", "processes", "containers"]


@pytest.fixture
def hostile(reporter):
    return reporter.save("hostile.pcprof", scripted.hostile_script(), note=HOSTILE)


def test_folded_has_a_line_for_each_stack(reporter):
    assert reporter.folded("shop.pcprof") == SHOP_FOLDED


def test_the_longest_extension_picks_the_format(reporter):
    firsts = {"a.json": "format_version", "a.speedscope.json": "$schema"}
    firsts["a.trace.json"] = "displayTimeUnit"
    reporter.succeed("report", "shop.pcprof", *(word for name in firsts for word in ("-o", name)))
    for name, first in firsts.items():
        assert next(iter(json.loads((reporter.folder / name).read_text()))) == first


def test_svg_draws_each_frame_on_its_caller_and_as_wide_as_its_share(reporter):
    picture = ElementTree.fromstring(reporter.text("shop.pcprof", "--format", "svg"))
    boxes = {}
    for frame in picture.iter(f"{SVG}g"):
        box = frame.find(f"{SVG}rect")
        boxes[frame.findtext(f"{SVG}title")] = [float(box.get(key)) for key in ("x", "y", "width")]
    whole = boxes["all (1,000 samples, 100.00%)"][2]
    x, y, width = boxes["handle (600 samples, 60.00%)"]
    assert width == pytest.approx(0.6 * whole)
    assert boxes["parse (400 samples, 40.00%)"] == pytest.approx([x, y - 16, 0.4 * whole])
    render = [x + 0.4 * whole, y - 16, 0.2 * whole]
    assert boxes["render (200 samples, 20.00%)"] == pytest.approx(render)


def test_speedscope_has_a_profile_for_each_thread(reporter):
    document = json.loads(reporter.text("shop.pcprof", "--format", "speedscope"))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    stacks = Counter()
    for thread in document["profiles"]:
        for sample, weight in zip(thread["samples"], thread["weights"], strict=True):
            stacks[";".join(names[frame] for frame in sample)] += weight
    assert stacks == CODE
    totals = {thread["name"]: thread["endValue"] for thread in document["profiles"]}
    assert len(totals) == 4
    assert totals["api: server 100, thread pool-1 101"] == 150


def calls_of(trace):
    """Return (thread, stack, start, end) for each call, in milliseconds."""
    calls, stacks = [], {}
    for event in json.loads(trace)["traceEvents"]:
        stack = stacks.setdefault(event["tid"], [])
        if event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E":
            path, begin = ";".join(call["name"] for call in stack), stack.pop()
            assert begin["name"] == event["name"]
            calls.append((event["tid"], path, begin["ts"] / 1000, event["ts"] / 1000))
    assert not any(stacks.values())
    return calls


def test_a_call_in_a_trace_lasts_while_its_samples_do(reporter):
    calls = calls_of(reporter.text("shop.pcprof", "--format", "trace"))
    assert (100, "main;handle", 0, 600) in calls
    assert (100, "main;handle;render;escape", 400, 600) in calls
    assert (200, "[truncated];sort", 950, 980) in calls

    script = [Run(POOL, ["work"], 10), *scripted.SHOP[:1], Run(POOL, ["work"], 5)]
    calls = calls_of(reporter.text(reporter.save("gap.pcprof", script), "--format", "trace"))
    assert [call for call in calls if call[0] == 101] == [
        (101, "work", 0, 10),
        (101, "work", 410, 415),
    ]


def test_perf_script_lists_each_sample_in_order_of_time(reporter):
    samples = reporter.text("shop.pcprof", "--format", "perf-script").split("\n\n")[:-1]
    assert len(samples) == 1000
    assert [line.split() for line in samples[400].splitlines()[:3]] == [
        ["server", "100/100", "0.400000:", "1000000", "cpu-clock:"],
        ["40", "escape", "(inlined)"],
        ["40", "render", "(/bin/app)"],
    ]
    assert "0 sys_write ([kernel.kallsyms])\n" in samples[700]
    assert "1f40 [unknown] (/bin/app)\n" in samples[999]


def test_hostile_names_are_text_in_svg(reporter, hostile):
    picture = ElementTree.fromstring(reporter.text(hostile, "--format", "svg"))
    tags = {element.tag.removeprefix(SVG) for element in picture.iter()}
    assert tags == {"svg", "style", "rect", "text", "g", "title"}
    shown = PRINTED.replace("\uffff", "\ufffd")
    titles = {title.text for title in picture.iter(f"{SVG}title")}
    assert {f"{kind}{shown} (300 samples, 75.00%)" for kind in "cpf"} <= titles


def test_hostile_names_are_whole_in_json_and_one_frame_in_folded(reporter, hostile):
    document = reporter.json(hostile, "--view", "threads")
    assert document["functions"][0]["name"] == f"f{HOSTILE}"
    assert document["threads"][0]["name"] == f"t{HOSTILE}"
    frame = PRINTED.replace(";", ":")
    assert reporter.folded(hostile) == {
        f"c{frame};p{frame};main;f{frame}": 300,
        "db;postgres;main;scan": 100,
    }
    frames = json.loads(reporter.text(hostile, "--format", "speedscope"))["shared"]["frames"]
    assert frames[1]["name"] == f"f{PRINTED}"
    assert (1, f"main;f{PRINTED}", 0, 300) in calls_of(reporter.text(hostile, "--format", "trace"))


@pytest.mark.parametrize("view", VIEWS)
def test_hostile_names_are_code_in_markdown_and_harmless_on_a_terminal(reporter, hostile, view):
    for kind in ("text", "markdown", "json"):
        reporter.succeed("report", hostile, "--view", view, "--format", kind, "-o", kind)
        assert not CONTROLS.search((reporter.folder / kind).read_bytes().decode())
    assert "\n#x" not in (reporter.folder / "text").read_text()
    lines = (reporter.folder / "markdown").read_text().splitlines()
    table = [line for line in lines if line.startswith("|")]
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table}) <= 1
    for line in lines:
        assert line.startswith("    ") or "<" not in re.sub(r"`` .*? ``", "", line)


def test_hostile_names_forge_no_sample_in_perf_script_and_no_line_in_a_hint(reporter, hostile):
    text = reporter.text(hostile, "--format", "perf-script")
    assert len(re.findall(r"^[^\t\n]", text, re.MULTILINE)) == 400
    assert not CONTROLS.search(text.replace("\n\t", ""))
    for flag in ("--container", "--comm", "--focus"):
        assert not CONTROLS.search(reporter.fail("report", hostile, flag, "absent")[1])


def random_script(chance):
    threads = [scripted.SERVER, scripted.POOL, scripted.CRON, scripted.POSTGRES]
    frames = [*"abcdef", "größe", "a b", "x" * 300]
    return [
        scripted.Run(
            chance.choice(threads),
            chance.choices(frames, k=chance.choice([1, 2, 5, 40, 600])),
            chance.randint(1, 50),
        )
        for _ in range(chance.randint(1, 60))
    ]


@pytest.mark.parametrize("seed", range(8))
def test_any_profile_is_the_same_after_being_written_and_read(reporter, seed):
    script, expected = random_script(random.Random(seed)), Counter()
    for part in script:
        expected[";".join([part.thread.container, part.thread.process, *part.frames])] += part.count
    reporter.save("0.pcprof", script)
    reporter.succeed("report", "0.pcprof", "-o", "1.pcprof", "-o", "1.folded", "-o", "1.pb.gz")
    for name in ("0.pcprof", "1.pcprof", "1.folded", "1.pb.gz"):
        assert reporter.folded(name) == expected, name
