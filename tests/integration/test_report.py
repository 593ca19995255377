"""The views and filters of `pcctl report`, on a profile whose every sample is known."""

import dataclasses
import re

import pytest
from rig import scripted
from rig.scripted import CRON, POSTGRES, SERVER, SHOP, SHOP_FOLDED, Run


def table_of(text):
    """Return the lines between the summary and the warnings."""
    return text.split("\n\n", 1)[1].split("\n\nwarning:")[0].splitlines()


def cells_of(text):
    return [re.split(r"  +", line.strip()) for line in table_of(text)]


def outline_of(rows):
    return [(row["depth"], row["name"], row["total"]) for row in rows]


def test_top_has_each_functions_self_and_total_with_recursion_counted_once(reporter):
    expected = scripted.costs_of(scripted.code_only(SHOP_FOLDED))
    expected["sys_write"] = expected.pop("sys_write_[k]")
    del expected["[truncated]"]
    functions = reporter.json("shop.pcprof")["functions"]
    assert {one["name"]: (one["self"], one["total"]) for one in functions} == expected
    assert expected["walk"] == (50, 50)

    text = reporter.text("shop.pcprof")
    assert text == reporter.text("shop.pcprof", "--view", "top")
    assert ["50%", "50%", "parse", "handle"] in cells_of(text)
    assert ["20.0%", "20.0%", "200", "escape", "/bin/app"] in cells_of(text)


def test_the_tree_runs_from_containers_down_to_leaves(reporter):
    assert table_of(reporter.text("shop.pcprof", "--view", "tree"))[1:12] == [
        " 80.0%    0.0%  api",
        " 75.0%    0.0%  ├─ server",
        " 60.0%    0.0%  │  ├─ main",
        " 60.0%    0.0%  │  │  handle",
        " 40.0%   40.0%  │  │  ├─ parse",
        " 20.0%    0.0%  │  │  └─ render",
        " 20.0%   20.0%  │  │     escape",
        " 15.0%    0.0%  │  └─ work",
        " 10.0%   10.0%  │     ├─ parse",
        "  5.0%    0.0%  │     └─ write",
        "  5.0%    5.0%  │        sys_write_[k]",
    ]
    path, stacks = [], {}
    for row in reporter.json("shop.pcprof", "--view", "tree")["tree"]:
        path[row["depth"] :] = [row["name"] + "_[k]" * (row["kind"] == "kernel")]
        if row["self"]:
            stacks[";".join(path)] = row["self"]
    assert stacks == SHOP_FOLDED


def test_text_leaves_small_branches_out_of_the_tree_and_json_keeps_them(reporter):
    path = reporter.save("a.pcprof", [*SHOP, Run(SERVER, ["main", "seldom"], 1)])
    assert "seldom" not in reporter.text(path, "--view", "tree")
    assert "seldom" in reporter.text(path, "--view", "tree", "--focus", "seldom").split("\n\n")[1]
    assert (3, "seldom", 1) in outline_of(reporter.json(path, "--view", "tree")["tree"])


def test_callers_split_a_hot_functions_time(reporter):
    assert table_of(reporter.text("shop.pcprof", "--view", "callers"))[1:7] == [
        " 50.0%  parse",
        " 40.0%  ├─ handle",
        " 40.0%  │  main",
        " 40.0%  │  server",
        " 40.0%  │  api",
        " 10.0%  └─ work",
    ]


def test_callers_begin_at_the_focus_and_count_recursion_once(reporter):
    def callers(pattern):
        document = reporter.json("shop.pcprof", "--view", "callers", "--focus", pattern)
        return outline_of(document["callers"])

    assert callers("walk") == [(0, "walk", 50), (1, "main", 50), (2, "cron", 50), (3, "api", 50)]
    assert callers("^handle$")[:2] == [(0, "handle", 600), (1, "main", 600)]


def test_threads_processes_and_containers_are_ranked(reporter):
    def view(name):
        return cells_of(reporter.text("shop.pcprof", "--view", name))[1:]

    assert view("threads") == [
        ["60.0%", "600", "api", "100", "server", "100", "server", "parse"],
        ["20.0%", "200", "db", "200", "postgres", "200", "postgres", "scan"],
        ["15.0%", "150", "api", "100", "server", "101", "pool-1", "parse"],
        ["5.0%", "50", "api", "110", "cron", "110", "cron", "walk"],
    ]
    assert view("processes") == [
        ["75.0%", "750", "api", "100", "1", "server", "parse"],
        ["20.0%", "200", "db", "200", "1", "postgres", "scan"],
        ["5.0%", "50", "api", "110", "7", "cron", "walk"],
    ]
    assert view("containers") == [
        ["80.0%", "800", "api", "shop/api:1", "parse"],
        ["20.0%", "200", "db", "shop/db:1", "scan"],
    ]
    document = reporter.json("shop.pcprof", "--view", "threads")
    for key, label, totals in [
        ("threads", "tid", {100: 600, 200: 200, 101: 150, 110: 50}),
        ("processes", "pid", {100: 750, 200: 200, 110: 50}),
        ("containers", "name", {"api": 800, "db": 200}),
    ]:
        assert {row[label]: row["total"] for row in document[key]} == totals


def test_markdown_shows_the_view(reporter):
    def markdown(view):
        return reporter.text("shop.pcprof", "--view", view, "--format", "markdown")

    assert "\n| 80.0% | 800 | `api` | `shop/api:1` | `parse` |\n" in markdown("containers")
    assert "\n     75.0%    0.0%  ├─ server\n" in markdown("tree")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--container db", {"scan": 150, "sort": 30, "app+0x1f40": 20}),
        ("--container bbbb --ignore s", {"app+0x1f40": 20}),
        ("--pid 110 --pid 200", {"walk": 50, "scan": 150, "sort": 30, "app+0x1f40": 20}),
        ("--container-pid 7", {"walk": 50}),
        ("--container node1/api --container-pid 1", {"parse": 500, "escape": 200, "sys_write": 50}),
        ("--tid 101", {"parse": 100, "sys_write": 50}),
        ("--comm pool-1", {"parse": 100, "sys_write": 50}),
        ("--comm server", {"parse": 500, "escape": 200, "sys_write": 50}),
        ("--focus ^handle$", {"parse": 400, "escape": 200}),
        ("--focus ^(escape|sort)$", {"escape": 200, "sort": 30}),
        (r"--focus _\[k]$ --focus walk", {"sys_write": 50, "walk": 50}),
        ("--focus parse --ignore handle", {"parse": 100}),
        ("--ignore main --ignore work", {"sort": 30}),
        ("--from 350ms --to 0.5", {"parse": 50, "escape": 100}),
        ("--from 0.97s", {"sort": 10, "app+0x1f40": 20}),
        ("--to 10ms", {"parse": 10}),
    ],
)
def test_a_filter_keeps_just_its_samples(reporter, flags, expected):
    document = reporter.json("shop.pcprof", *flags.split())
    assert {one["name"]: one["self"] for one in document["functions"] if one["self"]} == expected
    assert document["total"] == document["samples"] == sum(expected.values())
    assert document["filter"]["unfiltered_total"] == 1000


def test_what_a_filter_leaves_out_is_in_no_export(reporter):
    names = ["a.svg", "a.folded", "a.json", "a.md", "a.speedscope.json", "a.trace.json", "a.perf"]
    outputs = [word for name in [*names, "a.pb.gz"] for word in ("-o", name)]
    done = reporter.succeed("report", "shop.pcprof", "-c", "db", *outputs)
    assert "Filtered by --container db: 200 of 1,000 samples (20.0%)" in done.stderr
    for text in [(reporter.folder / name).read_text() for name in names]:
        assert "scan" in text
        assert "handle" not in text
    assert sum(reporter.folded("a.pb.gz").values()) == 200


@pytest.mark.parametrize(
    ("flags", "status", "cause", "hint"),
    [
        ("--container apj", 1, "--container apj leaves no sample", 'did you mean "api"?'),
        ("--pid 7", 1, "--pid 7 leaves no sample", "use --container-pid 7"),
        ("--tid 5", 1, "--tid 5 leaves no sample", "101 (pool-1)"),
        ("--focus prase", 1, "--focus prase leaves no sample", 'did you mean "parse"?'),
        ("--ignore .", 1, "leaves no sample", "every stack"),
        ("--from 5s", 1, "--from 5s leaves no sample", "its samples run from"),
        ("-c db --focus parse", 1, "no sample passes all of", "leave one out"),
        ("--focus (", 2, "is not a regular expression", "POSIX extended"),
        ("--pid server", 2, "takes a number", "--comm"),
        ("--from noon", 2, "takes a time", "500ms"),
        ("--from 2s --to 1s", 2, "is not before", "recording's start"),
        ("--view flat", 2, 'unknown view "flat"', "top, tree, callers"),
        ("--view tree -o a.svg", 2, "needs an output in text", "-o -"),
        ("--tid 101 -o a.pcprof", 2, "cannot be filtered", ".pb.gz"),
        ("--series cycles", 2, 'no series "cycles"', "it has cpu-clock"),
        ("--source-dir absent", 2, "absent", ""),
    ],
)
def test_a_wrong_flag_gets_a_cause_and_a_cure(reporter, flags, status, cause, hint):
    said = reporter.fail("report", "shop.pcprof", *flags.split(), status=status)
    assert cause in said[0]
    assert hint in said[1]


def test_a_misspelt_filter_beside_a_right_one_warns(reporter):
    document = reporter.json("shop.pcprof", "-c", "db", "-c", "apj")
    assert document["total"] == 200
    assert "filter_unmatched" in {warning["code"] for warning in document["warnings"]}


def test_series_picks_the_event_whose_stacks_are_shown(reporter):
    faults = Run(CRON, ["main", "grow"], 7, series=1, period=10)
    series = [scripted.CLOCK, {"event": "page-faults", "period": 10}]
    path = reporter.save("two.pcprof", [*SHOP, faults], series=series)
    assert reporter.folded(path) == SHOP_FOLDED
    assert reporter.folded(path, "--series", "page-faults") == {"api;cron;main;grow": 7}


def test_source_dir_puts_the_source_in_the_page(reporter):
    (reporter.folder / "src").mkdir()
    reporter.put("src/app.c", "int parse(void) {\n    return thePlantedLine;\n}\n")
    page = ["shop.pcprof", "--format", "html"]
    assert "thePlantedLine" in reporter.text(*page, "--source-dir", "src")
    assert "thePlantedLine" not in reporter.text(*page)


@pytest.mark.parametrize("series", [scripted.CLOCK, scripted.CYCLES], ids=["fixed", "varying"])
def test_a_sample_at_a_lowered_rate_counts_for_those_that_were_skipped(reporter, series):
    script = [Run(POSTGRES, ["calm"], 200), Run(POSTGRES, ["busy"], 100, stride=4)]
    path = reporter.save("thin.pcprof", script, series=[series])
    assert reporter.folded(path) == {"postgres;calm": 200, "postgres;busy": 400}
    document = reporter.json(path)
    assert [document[key] for key in ("samples", "thinned", "lost", "total")] == [300, 300, 0, 600]
    assert document["quality"]["cpu_coverage"] == pytest.approx(1)
    assert reporter.folded(path, "--focus", "busy") == {"postgres;busy": 400}
    assert "0 lost; 300 skipped at a lowered rate" in reporter.text(path)


def test_processes_of_one_name_share_their_stacks(reporter):
    twin = dataclasses.replace(SERVER, pid=120, tid=120)
    path = reporter.save("a.pcprof", [*SHOP, Run(twin, ["main", "handle", "parse"], 5)])
    assert reporter.folded(path) == SHOP_FOLDED | {"api;server;main;handle;parse": 405}


def test_every_view_copes_with_a_stack_as_deep_as_is_allowed(reporter):
    path = reporter.save("deep.pcprof", [Run(SERVER, ["again"] * 2**15, 1)])
    for view in ("tree", "callers"):
        assert reporter.text(path, "--view", view).count(" again\n") == 2**15


def test_a_pprof_of_merged_recordings_lasts_for_the_range_of_each(reporter):
    long = reporter.save("long.pcprof", [Run(SERVER, ["main"], 3000)])
    short = reporter.save("short.pcprof", [Run(SERVER, ["main"], 1500)])
    reporter.text(long, "shop.pcprof", short, long, "--from=1s", "--to=2s", "-o", "m.pb.gz")
    merged = reporter.json("m.pb.gz")
    assert (merged["total"], merged["duration_s"]) == (2500, 2.5)


def test_callers_of_a_deep_stack_of_focused_functions_are_capped(reporter):
    """In full they would be 12.5 million rows."""
    path = reporter.put("deep.folded", ";".join(f"f{n}" for n in range(5000)) + " 1\n")
    words = path, "--view", "callers", "--focus"
    assert "After 100,000 rows only direct callers" in reporter.text(*words, "^f")
    document = reporter.json(*words, "^f")
    depths = [row["depth"] for row in document["callers"]]
    assert (document["callers_capped"], depths.count(0), depths.count(1)) == (True, 5000, 4999)
    assert max(depths[100_000:]) == 1
    document = reporter.json(*words, "^f4999$")
    assert (document["callers_capped"], len(document["callers"])) == (False, 5000)
