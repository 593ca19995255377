"""The page of a real recording, in a real browser. tests/views has the rest of its tests."""

import platform

import pytest
from rig.page import TABS, browsing, costs

DRAWN = ("Flame graph", "Timeline")


@pytest.mark.once
def test_every_tab_of_a_real_page_agrees_with_the_report(saved, new_client):
    pcctl = new_client({})
    pcctl.succeed("report", saved.path, "-o", "page.html")
    with browsing() as browser:
        browser.load(pcctl.folder / "page.html")
        for tab in TABS:
            browser.tab(tab)
            assert browser.total() == saved.json["total"]
            in_sight = [*browser.texts("main"), *dict(browser.shares() if tab in DRAWN else [])]
            assert any("three_quarters" in text for text in in_sight), tab
        assert browser.costs() == costs(saved.json["functions"])

        browser.tab("Summary")
        assert "<img src=x onerror=alert(1)>" in browser.texts(".verdict .note")[0]
        assert browser.count("img") == 0
        assert any("0.50 CPUs, throttled in" in facts for facts in browser.texts(".target"))
        assert all(f"Linux {platform.release()}" in facts for facts in browser.texts(".target"))
