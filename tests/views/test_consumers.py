"""Each export is loaded by the tool that it is for, and files that Go wrote are read back."""

import json
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rig import ROOT, run, scripted
from rig.scripted import SHOP_FOLDED

HERE = Path(__file__).parent
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SPEEDSCOPE = ROOT / "node_modules/speedscope/dist/release"
CODE = scripted.code_only(SHOP_FOLDED)


def pprof_top(path, *flags):
    """Return the self and the total that pprof gives each function, without their unit."""
    everything = ["-nodefraction=0", "-nodecount=100000", "-symbolize=none"]
    top = run("go", "tool", "pprof", "-top", *everything, *flags, path)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.+)$", top, re.MULTILINE)
    inlined = re.compile(r" \((partial-)?inline\)$")
    return {inlined.sub("", name): (int(own), int(n)) for own, n, name in rows if int(n)}


def test_pprof_shows_every_function_and_label(reporter):
    reporter.succeed("report", "shop.pcprof", "-o", "a.pb.gz")
    path = reporter.folder / "a.pb.gz"
    expected = scripted.costs_of({stack.removesuffix("_[k]"): n for stack, n in CODE.items()})
    assert pprof_top(path, "-sample_index=samples") == expected
    assert pprof_top(path, "-unit=ms") == expected
    assert pprof_top(path, "-unit=ms", "-tagfocus=container=db")["main"] == (0, 170)
    assert pprof_top(path, "-unit=ms", "-tagfocus=thread=pool-1")["parse"] == (100, 100)


def test_pprof_loads_what_was_folded(reporter):
    reporter.succeed("report", reporter.put("a.folded", "a;b 3\na 4\n"), "-o", "a.pb.gz")
    assert pprof_top(reporter.folder / "a.pb.gz") == {"a": (4, 7), "b": (3, 3)}


def titles_of(svg):
    tag = "{http://www.w3.org/2000/svg}title"
    return sorted(title.text for title in ElementTree.fromstring(svg).iter(tag))


def test_flamegraph_pl_draws_the_frames_that_our_svg_has(reporter):
    reporter.succeed("report", "shop.pcprof", "-o", "a.folded")
    theirs = titles_of(run("perl", FLAMEGRAPH, reporter.folder / "a.folded"))
    ours = reporter.text("shop.pcprof", "--format", "svg").replace("100.00%", "100%")
    assert [title.replace("_[k]", "") for title in theirs] == titles_of(ours.replace("_[k]", ""))
    assert "handle (600 samples, 60.00%)" in theirs


def test_speedscope_shows_the_costs_in_each_format_that_it_reads(reporter):
    names = ["a.speedscope.json", "a.trace.json", "a.perf", "a.folded"]
    for name in names:
        reporter.succeed("report", "shop.pcprof", "-o", name, *["--tid", 100] * (name != names[0]))
    hostile = reporter.save("hostile.pcprof", scripted.hostile_script())
    reporter.succeed("report", hostile, "-o", "hostile.speedscope.json")
    paths = [reporter.folder / name for name in [*names, "hostile.speedscope.json"]]
    shown = json.loads(run("node", HERE / "speedscope.mjs", *paths))

    def amount(cell):
        return float(re.match(r"[\d.]+", cell)[0])

    # It opens at the busiest thread. Its perf reader loses half a sample at each end.
    expected = scripted.costs_of({stack: n for stack, n in CODE.items() if "handle" in stack})
    for name in names:
        costs = {row[2]: (amount(row[1]), amount(row[0])) for row in shown[name]}
        for function, cost in expected.items():
            assert costs[function] == pytest.approx(cost, abs=name == "a.perf"), name
    total, _, function = shown["hostile.speedscope.json"][0]
    assert amount(total) == 300
    assert function.startswith("f</text></script><script>alert(1)</script>&amp;")


def test_a_real_recording_loads_in_each_consumer(saved, reporter):
    outputs = ["-o", "a.pb.gz", "-o", "a.folded", "-o", "a.speedscope.json"]
    reporter.succeed("report", saved.path, *outputs)
    (hot,) = [one for one in saved.json["functions"] if one["name"] == "three_quarters"]
    top = pprof_top(reporter.folder / "a.pb.gz", "-sample_index=samples")
    assert top["three_quarters"] == (hot["self"], hot["total"])
    titles = titles_of(run("perl", FLAMEGRAPH, reporter.folder / "a.folded"))
    assert f"all ({saved.total:,} samples, 100%)" in titles
    shown = json.loads(run("node", HERE / "speedscope.mjs", reporter.folder / "a.speedscope.json"))
    total, _, function = shown["a.speedscope.json"][0]
    assert (function, total.replace(",", "").split()[0]) == ("three_quarters", str(hot["total"]))


def test_folded_stacks_of_a_jvm_from_perf_are_read_whole(reporter):
    (path,) = SPEEDSCOPE.glob("perf-vertx-stacks-01-collapsed-all*.txt")
    expected = Counter()
    for stack, weight in scripted.parse_folded(path.read_text()).items():
        expected[stack.rstrip("; ")] += weight  # one of its leaves has no name
    assert reporter.folded(path) == expected


@pytest.fixture(scope="module")
def written_by_go(scratch):
    folder = scratch()
    run("go", "run", HERE / "programs/profiles.go", cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("kind", "series", "flags", "planted"),
    [
        ("cpu", "cpu", ["-sample_index=samples"], "main.spin"),
        ("heap", "inuse_space", ["-unit=B"], "main.hoard"),
        ("allocs", "alloc_space", ["-unit=B"], "main.hoard"),
        ("block", "delay", ["-unit=ns"], "main.await"),
        ("goroutine", "goroutine", [], "main.main"),
    ],
)
def test_report_agrees_with_pprof_on_gos_own_files(
    reporter, written_by_go, kind, series, flags, planted
):
    path = written_by_go / f"{kind}.pb.gz"
    document = reporter.json(path)
    ours = {one["name"]: (one["self"], one["total"]) for one in document["functions"]}
    ours.pop("[no stack]", None)  # pprof has no row for those samples
    assert document["event"] == series
    assert ours == pprof_top(path, *flags)
    assert planted in ours
