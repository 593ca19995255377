"""Search, filters, keys, themes and the address of the browser interface."""

import json
from collections import Counter
from urllib.parse import urlencode

import pytest
from rig import ROOT, run
from rig.page import TABS, reported
from rig.scripted import SERVER, SHOP, Run, parse_folded


def colours(browser):
    return {frame["label"]: frame["colour"] for frame in browser.frames()}


def test_a_search_marks_its_matches_and_counts_each_sample_once(show, browser):
    show(SHOP)
    plain = colours(browser)
    browser.fill("Search functions", "^(handle|pars.)$")
    assert browser.texts("nav output") == ["In 70.0% of the total"]
    assert {name for name, one in colours(browser).items() if one != plain[name]} == {
        "handle",
        "parse",
    }
    assert [function["name"] for function in browser.functions()] == ["parse", "handle"]
    browser.tab("Top-down")
    browser.fill("Search functions", "sys_")
    assert browser.texts("mark") == ["sys_write"]


def test_a_search_minds_capitals_and_takes_a_broken_pattern_as_text(show, browser):
    show([Run(SERVER, ["main", "Load(int)"], 30), Run(SERVER, ["main", "unload"], 70)])
    for pattern, share in {"load": "100%", "Load": "30.0%", "Load(": "30.0%"}.items():
        browser.fill("Search functions", pattern)
        assert browser.texts("nav output") == [f"In {share} of the total"]
    browser.fill("Search functions", "absent")
    assert browser.texts("nav output") == ["No match"]


@pytest.mark.parametrize(
    ("focus", "ignore"), [("parse|scan", ""), ("", "^main$"), ("handle", "esc"), (r"_\[k\]$", "")]
)
def test_filters_on_stacks_agree_with_the_report(show, browser, pcctl, focus, ignore):
    path = show(SHOP)
    browser.fill("Only stacks with", focus)
    browser.fill("Drop stacks with", ignore)
    flags = [f"--{flag}={text}" for flag, text in (("focus", focus), ("ignore", ignore)) if text]
    assert browser.costs() == reported(pcctl, path, *flags)


def test_the_list_of_tasks_filters_and_an_empty_result_is_explained(show, browser, pcctl):
    path = show(SHOP)
    browser.select("Container, process or thread", 1)
    assert browser.costs() == reported(pcctl, path, "--container", "api")
    browser.fill("Only stacks with", "scan")
    for tab in TABS:
        browser.tab(tab)
        assert browser.texts(".workspace > .notice") == ["No sample passes these filters."]


def test_a_hidden_kernel_frame_gives_its_cost_to_its_caller(show, browser, pcctl):
    expected = set(reported(pcctl, show(SHOP))) - {("sys_write", 50, 50), ("write", 0, 50)}
    browser.click("Hide kernel")
    assert set(browser.costs()) == expected | {("write", 50, 50)}


def test_a_hidden_library_frame_gives_its_cost_to_its_caller(browser, pcctl):
    run(
        ROOT / "tests/bench/views/generate.py",
        pcctl.folder / "p.pcprof",
        "--samples=500",
        "--stacks=40",
    )
    pcctl.succeed("report", "p.pcprof", "-o", "p.html", "-o", "p.json", "-o", "p.folded")
    functions = json.loads((pcctl.folder / "p.json").read_text())["functions"]
    own = {each["name"]: each["total"] for each in functions if ".so" not in each["module"]}
    assert 0 < len(own) < len(functions)
    selves = Counter()
    for stack, weight in parse_folded((pcctl.folder / "p.folded").read_text()).items():
        selves[next((name for name in stack.split(";")[::-1] if name in own), None)] += weight
    browser.load(pcctl.folder / "p.html")
    browser.click("Hide libraries")
    assert set(browser.costs()) == {(name, selves[name], total) for name, total in own.items()}
    assert browser.total() == 500


def test_folding_shows_a_cycle_once_and_keeps_every_cost(show, browser, pcctl):
    script = [
        Run(SERVER, ["main", *["walk"] * 6, "leaf"], 40),
        Run(SERVER, ["main", *["eval", "apply"] * 5], 60),
    ]
    path = show(script)
    assert len(browser.frames()) == 3 + 7 + 10
    browser.click("Fold recursion")
    assert browser.shares()[3:] == [("eval", 60), ("walk", 40), ("apply", 60), ("leaf", 40)]
    assert browser.costs() == reported(pcctl, path)


def test_the_keyboard_alone_reaches_every_tab_and_function(show, browser):
    show(SHOP)
    for number, tab in enumerate(TABS, 1):
        browser.press(str(number))
        assert browser.texts("[role=tab][aria-selected=true]") == [tab]
    browser.press("2", *["ArrowDown"] * 3, "ArrowRight", "Enter")
    assert ("work", 100) in browser.shares()
    browser.press("Escape", "i", "k", "l", "r")
    assert browser.view() == {
        "tab": "flame",
        "inverted": "1",
        "hide": "kernel.library",
        "fold": "1",
    }
    browser.press("/")
    browser.type("render")
    browser.press("Enter", "5")
    assert browser.totals("Calls") == {"escape": 200}
    browser.press("Escape", "6", "ArrowDown", "Enter")
    assert browser.total() == 800
    browser.press("]", "]")
    assert browser.total() == 100
    browser.press("?")
    assert "Fold recursion" in browser.texts("dialog")[0]
    browser.press("Escape", "Escape")
    assert browser.total() == 1000


def test_the_theme_follows_the_system_until_it_is_changed(show, browser):
    browser.prefer("dark")
    show(SHOP)
    dark = colours(browser)
    assert max(browser.background()) < 50
    browser.click("Light or dark")
    assert min(browser.background()) > 200
    assert not set(dark.values()) & set(colours(browser).values())
    browser.press("t")
    assert colours(browser) == dark
    browser.prefer("light")
    show(SHOP)
    assert min(browser.background()) > 200


def test_the_address_holds_the_view(show, browser, pcctl):
    show(SHOP)
    whole = browser.frames()
    browser.drag(".overview", 0.1, 0.9)
    browser.click("Hide kernel")
    browser.clickFrame("handle")
    browser.press("/")
    browser.type("e&=#|escape")
    browser.awaitView("q", "e&=#|escape")
    seen = browser.frames(), browser.texts("body")

    for _ in range(4):
        browser.back()
    assert browser.frames() == whole
    for _ in range(4):
        browser.forward()
    browser.load(pcctl.folder / "p.html", urlencode(browser.view()))
    assert browser.frames() == seen[0]
    assert browser.texts(".inspector")[0] in seen[1][0]


def test_a_damaged_address_still_shows_the_profile(show, browser):
    show(SHOP, view="tab=x&zoom=.%zz.&fn=<b>&from=x&to=y&q=(&sort=__proto__&series=no&hide=cut")
    for tab in TABS:
        browser.tab(tab)
        assert browser.total() == 1000
