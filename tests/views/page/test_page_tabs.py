"""What each tab of the browser interface shows, on profiles whose every figure is known."""

from dataclasses import replace

import pytest
import zstandard
from rig import ROOT, run, scripted, wire
from rig.page import TABS, reported
from rig.scripted import CLOCK, CYCLES, POOL, POSTGRES, SERVER, SHOP, Run


def test_the_summary_gives_the_verdict_the_quality_and_the_facts(show, browser):
    show(SHOP, view="tab=summary", note="after the deploy")
    assert browser.texts(".verdict h2") == ["Used 1.00 CPUs over 1 s"]
    assert "after the deploy" in browser.texts(".verdict")[0]
    tiles = browser.texts(".tile")
    assert "Samples 1,000 cpu-clock at 1000 Hz" in tiles
    assert {"CPU time covered 100%", "Whole stacks 97.0%"} < set(tiles)
    assert browser.texts("[aria-label='Costliest functions'] tr")[1] == "parse app 50.0% 50.0%"
    api, db = browser.texts(".target")
    assert "CPU 0.80 CPUs Host node1 · 4 CPUs Container api (aaaaaaaaaaaa) Image shop/api:1" in api
    assert "0.20 CPUs" in db


def test_the_flame_graph_draws_zooms_and_inverts(show, browser):
    show(SHOP)
    assert browser.shares()[:6] == [
        *[("all", 100), ("api", 80), ("db", 20)],
        *[("cron", 5), ("server", 75), ("postgres", 20)],
    ]
    assert "Total 60.0% 600 samples · 600 ms" in " ".join(browser.hoverFrame("handle").split())
    browser.clickFrame("handle")
    assert browser.shares()[-4:] == [("handle", 100), ("parse", 67), ("render", 33), ("escape", 33)]
    browser.click("Inverted")
    assert browser.shares()[1:4] == [("parse", 50), ("escape", 20), ("scan", 15)]
    browser.clickFrame("parse")
    assert browser.shares()[1:4] == [("parse", 100), ("handle", 80), ("work", 20)]


def test_bottom_up_lists_the_report_and_opens_to_callers(show, browser, pcctl):
    path = show(SHOP)
    assert browser.costs() == reported(pcctl, path)
    browser.press("ArrowDown", "ArrowRight")
    rows = [(row["level"], row["name"], row["self"]) for row in browser.rows("Function")]
    assert rows[:4] == [(1, "parse", 500), (2, "handle", 400), (2, "work", 100), (1, "escape", 200)]
    browser.click("Total")
    assert browser.rows("Function")[0]["name"] == "main"


def test_top_down_holds_the_folded_stacks(show, browser):
    show(SHOP, view="tab=top-down")
    browser.press(*["ArrowRight"] * 45)
    stack, found = [], {}
    for row in browser.rows("Call tree"):
        stack[row["level"] - 1 :] = [row["name"]]
        if row["self"]:
            found[";".join(stack)] = row["self"]
    assert found == {key.removesuffix("_[k]"): n for key, n in scripted.SHOP_FOLDED.items()}


def test_callers_and_callees_add_up_and_lead_on(show, browser):
    show(SHOP, view="tab=callers")
    assert browser.totals("Called from") == {"handle": 400, "work": 100}
    browser.clickText("[aria-label='Called from']", "handle", 2)
    assert browser.texts(".subject") == ["handle Total 60.0% 600 samples Self 0% 0 samples"]
    assert browser.totals("Called from") == {"main": 600}
    assert browser.totals("Calls") == {"parse": 400, "render": 200}
    browser.clickText("[aria-label=Function]", "walk")
    assert browser.totals("Called from") == {"main": 50, "walk": 0}
    assert browser.rows("Called from")[-1]["cells"][:2] == ["recursive", "walk"]
    assert browser.totals("Calls") == {}


def test_the_timeline_has_a_lane_for_each_container_process_and_thread(show, browser, pcctl):
    path = show(SHOP, view="tab=timeline")
    assert browser.texts(".lane.container") == ["api 80.0%", "db 20.0%"]
    assert browser.texts(".lane.process") == [
        "server 100 75.0%",
        "cron 110 5.0%",
        "postgres 200 20.0%",
    ]
    assert browser.texts(".lane.thread") == ["server 100 60.0%", "pool-1 101 15.0%"]
    for name, flags in {"db": "--container=db", "cron": "--pid=110", "pool-1": "--tid=101"}.items():
        browser.tab("Timeline")
        browser.clickText(".lanes", name)
        assert browser.costs() == reported(pcctl, path, flags)


@pytest.mark.parametrize(("tab", "chart"), [("timeline", ".lane"), ("flame", ".overview")])
def test_a_dragged_range_filters_every_tab(show, browser, pcctl, tab, chart):
    path = show(SHOP, view=f"tab={tab}")
    browser.drag(chart, 0.65, 0.3)
    view = browser.view()
    start, end = (round(1000 * float(view[key])) for key in ("from", "to"))
    assert (start, end) == (pytest.approx(300, abs=3), pytest.approx(650, abs=3))
    in_handle, in_work = 400 - start, end - 600
    for name in TABS:
        browser.tab(name)
        assert browser.total() == end - start
    assert browser.costs() == reported(pcctl, path, f"--from={start}ms", f"--to={end}ms")
    browser.tab("Top-down")
    assert browser.totals("Call tree") == {"api": end - start}
    browser.tab("Caller/Callee")
    browser.clickText("[aria-label=Function]", "parse")
    assert browser.totals("Called from") == {"handle": in_handle, "work": in_work}
    browser.tab("Source")
    assert browser.texts(".line")[0].startswith(f"{in_handle + in_work} ")
    browser.tab("Flame graph")
    assert dict(browser.shares())["escape"] == pytest.approx(57, abs=1)
    browser.tab("Timeline")
    assert browser.texts(".lane.container") == ["api 100%", "db 0%"]
    browser.tab("Summary")
    assert "scan" not in browser.texts("[aria-label='Costliest functions']")[0]
    browser.click("Clear filters")
    assert browser.total() == 1000


def test_source_shows_the_costly_line_as_text(show, browser, pcctl):
    line = 'puts("</script><img src=x onerror=alert(1)>");'
    far = "\n" * 20 + "far_from_any_sample"
    (pcctl.folder / "app.c").write_text(f"{{\n\t{line}\n}}{far}\n")
    show(SHOP, "--source-dir", ".", view="tab=source")
    assert browser.texts(".line.hottest") == [f"500 50.0% 500 50.0% 2 {line}"]
    assert browser.count("img") == 0
    assert "far_from_any_sample" not in (pcctl.folder / "p.html").read_text()
    show(SHOP, view="tab=source")
    assert browser.texts(".line") == ["500 50.0% 500 50.0% 2"]
    assert "--source-dir" in browser.texts(".source .notice")[0]


def test_each_series_has_its_own_figures(show, browser, pcctl):
    script = [*SHOP, Run(SERVER, ["main", "spin"], 70, series=1)]
    path = show(script, series=(CLOCK, CYCLES))
    assert browser.costs() == reported(pcctl, path)
    browser.select("Series", 1)
    assert browser.costs() == reported(pcctl, path, "--series", "cycles")


def test_a_sample_taken_at_a_lowered_rate_counts_for_more(show, browser):
    show([Run(SERVER, ["main", "calm"], 100), Run(SERVER, ["main", "storm"], 100, stride=4)])
    assert set(browser.costs()) == {("main", 0, 500), ("calm", 100, 100), ("storm", 400, 400)}


def test_a_filtered_page_holds_nothing_of_the_rest(show, browser, pcctl):
    path = show(SHOP, "--container", "api")
    assert browser.costs() == reported(pcctl, path, "--container", "api")
    for word in ("postgres", "shop/db", '"scan"'):
        assert word not in (pcctl.folder / "p.html").read_text()


def test_another_tools_file_has_every_tab_but_no_times(browser, pcctl):
    (pcctl.folder / "p.folded").write_text("app;main;parse 70\napp;main;emit 30\n")
    pcctl.succeed("report", "p.folded", "-o", "p.html")
    browser.load(pcctl.folder / "p.html")
    for tab in TABS:
        browser.tab(tab)
        assert browser.total() == 100
    assert browser.costs() == reported(pcctl, "p.folded")
    browser.tab("Timeline")
    assert browser.texts("main") == ["This profile does not say when its samples were taken."]


def test_a_profile_with_no_samples_says_so_in_every_tab(show, browser):
    show([Run(SERVER, ["main"], 0)])
    for tab in TABS:
        browser.tab(tab)
        assert browser.texts(".workspace > .notice") == ["This profile has no samples."]


def test_a_very_deep_stack_opens_in_every_tab(show, browser):
    show([Run(SERVER, ["main", *["dive"] * 5000], 10)])
    for tab in TABS:
        browser.tab(tab)
    assert set(browser.costs()) == {("main", 0, 10), ("dive", 10, 10)}


def test_hostile_names_stay_text(show, browser):
    show(scripted.hostile_script(), note=scripted.HOSTILE)
    markup = "</text></script><script>alert(1)</script>&amp;"
    assert any(frame["label"].startswith(f"f{markup}") for frame in browser.frames())
    assert f"c{markup}" in browser.title()
    for tab in TABS:
        browser.tab(tab)
        (text,) = browser.texts("body")
        assert markup in browser.texts("main")[0] or tab == "Flame graph"
        assert not set(text) & set("\x1b\x9b\u202e")
        assert browser.count("script") == 1
    browser.tab("Bottom-up")
    browser.press("ArrowDown")
    browser.click("Only these stacks")
    assert browser.total() == 300


def test_thousands_of_functions_agree_with_the_report(browser, pcctl):
    generate = ROOT / "tests/bench/views/generate.py"
    run(generate, pcctl.folder / "p.pcprof", "--samples", 20000, "--stacks", 1000)
    pcctl.succeed("report", "p.pcprof", "-o", "p.html")
    browser.load(pcctl.folder / "p.html")
    assert len(expected := reported(pcctl, "p.pcprof")) > 2000
    assert browser.costs() == expected


def test_a_label_that_does_not_fit_keeps_the_end_of_its_name(show, browser):
    name = "void shop::Cart<std::pair<int, long> >::add<int>(std::vector<int> const&) const"
    show([Run(SERVER, ["main", name], 7), Run(SERVER, ["main", "rest"], 93)])
    assert browser.shares()[-1] == ("Cart::add", 7)
    assert browser.hoverFrame("Cart::add").startswith(name)
    assert browser.functions()[1]["name"] == "shop::Cart::add"


def test_many_threads_start_shut_so_that_every_container_is_in_sight(show, browser):
    pool = [Run(replace(POOL, tid=101 + i), ["work"], 30) for i in range(20)]
    show([*pool, Run(POSTGRES, ["main"], 400)], view="tab=timeline")
    assert len(browser.texts(".lane")) == 4
    browser.press("ArrowDown", "ArrowDown", "ArrowRight")
    assert browser.texts(".lane.thread")[0] == "pool-1 101 3.0%"
    browser.drag(".lane", 0.2, 0.4)
    browser.click("Magnify range")
    assert all(0.19 < float(tick.split()[0]) < 0.41 for tick in browser.texts(".ruler .axis span"))


def test_waiting_for_a_cpu_is_part_of_the_verdict(browser, pcctl, schema):
    frames = list(scripted.frames_of(SHOP, (CLOCK,), ""))
    next(frame for frame in frames if "usage" in frame)["usage"]["waited_ns"] = 600_000_000
    plain = b"".join(wire.framed(schema.Frame(**frame)) for frame in frames)
    (pcctl.folder / "p.pcprof").write_bytes(b"PCDPROF\n\0\0\0\1" + zstandard.compress(plain))
    pcctl.succeed("report", "p.pcprof", "-o", "p.html")
    browser.load(pcctl.folder / "p.html", "tab=summary")
    assert browser.texts(".verdict.warn p") == [
        "api often had to wait for a CPU: 600 ms in each second."
    ]
