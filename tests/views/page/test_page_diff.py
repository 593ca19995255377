"""The page that `pcctl diff -o X.html` writes."""

import json

import pytest
from rig import scripted
from rig.page import TABS
from rig.scripted import HOSTILE, SERVER, Run

BASE = {"parse": 3000, "hash": 3000, "steady": 3000, "gone": 1000}
NEW = {"parse": 6000, "hash": 2000, "steady": 3020, f"new{HOSTILE}": 980}


@pytest.fixture
def comparison(browser, pcctl, schema):
    """Open the page of two equal jobs, and give the JSON of the same comparison."""
    for name, costs in {"base.pcprof": BASE, "new.pcprof": NEW}.items():
        script = [Run(SERVER, ["main", function], count) for function, count in costs.items()]
        scripted.write(schema, pcctl.folder / name, script)
    words = ["diff", "base.pcprof", "new.pcprof", "--work", "1,1"]
    pcctl.succeed(*words, "-o", "diff.html")
    browser.load(pcctl.folder / "diff.html")
    return json.loads(pcctl.succeed(*words, "--json").stdout)


def tints(browser):
    """Return how much redder than blue each frame is."""
    colours = {frame["label"]: bytes.fromhex(frame["colour"][1:]) for frame in browser.frames()}
    return {label: red - blue for label, (red, _, blue) in colours.items()}


def test_it_opens_on_the_verdict_with_the_changes_and_warnings_of_the_json(comparison, browser):
    assert "the total grew by 20.0%" in browser.texts(".verdict.bad h2")[0]
    rows = browser.texts("[aria-label='Significant changes'] tr")[1:]
    assert len(rows) == sum(function["significant"] for function in comparison["functions"])
    assert rows[0] == "parse app 3 s 6 s +30.0%"
    notices = browser.texts(".notices .notice p:first-child")
    assert notices == [warning["message"] for warning in comparison["warnings"]] != []
    for tab in TABS:
        browser.tab(tab)
        assert browser.texts(".filters .total") == ["10 s → 12 s · +20.0%"]
        assert browser.count("script") == 1


def test_the_flame_graph_colours_changes_and_not_noise(comparison, browser):
    assert comparison["change"] == pytest.approx(0.2)
    browser.tab("Flame graph")
    tint = tints(browser)
    assert tint["parse"] > tint["main"] > 20 > abs(tint["steady"])
    assert tint["hash"] < -100
    assert "gone" not in tint
    assert dict(browser.shares())["parse"] == 50
    browser.click("Widths of base")
    assert browser.shares()[-4:] == [("gone", 10), ("hash", 30), ("parse", 30), ("steady", 30)]
    assert tints(browser)["gone"] < -100


def test_the_table_has_the_changes_of_the_json(comparison, browser):
    browser.tab("Bottom-up")
    shown = {
        row["name"][:3]: row["cells"][2]
        for row in browser.rows("Function")
        if row["name"] != "main"
    }
    changes = {
        each["name"][:3]: each["change"] for each in comparison["functions"] if each["change"]
    }
    assert len(changes) == 5
    assert shown == {
        name: f"{change:+.1%}".replace("-", "\N{MINUS SIGN}") for name, change in changes.items()
    }
