import pytest
from rig import scripted
from rig.page import browsing


@pytest.fixture(scope="module")
def browser():
    with browsing() as one:
        yield one


@pytest.fixture
def pcctl(new_client):
    return new_client({})


@pytest.fixture
def show(browser, pcctl, schema):
    """Open the page of a script, and give its profile's path."""

    def load(script, *flags, view="", **options):
        path = scripted.write(schema, pcctl.folder / "p.pcprof", script, **options)
        pcctl.succeed("report", path, *flags, "-o", "p.html")
        browser.load(pcctl.folder / "p.html", view)
        return path

    return load
