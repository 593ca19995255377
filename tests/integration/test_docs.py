"""The manual keeps up with the product and the tree."""

import itertools
import re
import shlex

import pytest
from rig import ROOT

pytestmark = pytest.mark.once

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples():
    """Give each call of pcctl in a shell block, or after a prompt in any block."""
    for page in PAGES:
        for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
            for line in block.replace("\\\n", " ").splitlines():
                if language == "sh" or line.startswith("$ "):
                    words = shlex.split(re.sub(r"\$\(.*\)", "1", line), comments=True)
                    if "pcctl" in words:
                        yield page.name, words[words.index("pcctl") + 1 :]


def test_pcctl_takes_the_flags_of_every_example(new_client):
    """With --help it reads them all, and then does nothing."""
    client = new_client({})
    found = list(examples())
    assert len(found) > 50
    for page, words in found:
        end = next((i for i, word in enumerate(words) if re.match(r"--$|[>|&]", word)), len(words))
        for flag, value in itertools.pairwise(words):
            if flag.endswith("-dir"):
                (client.folder / value).mkdir(parents=True, exist_ok=True)
        done = client.run(*words[:end], "--help")
        assert done.returncode == 0, (page, words, done.stderr)
    assert client.run("profile", "--mode", "nonesuch", "--help").returncode == 2


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_the_architecture_names_every_folder():
    text = (ROOT / "docs/architecture.md").read_text()
    sources = (x for top in ("common", "daemon", "client") for x in (ROOT / top).rglob("*.c"))
    folders = {source.parent for source in sources}
    assert [str(x) for x in folders if f"{x.name}/`" not in text] == []
