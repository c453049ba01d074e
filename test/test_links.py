"""Every relative link of the manual leads to a file, and every anchor to a heading."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    return [token.attrs.get("href") or token.attrs["src"] for token in inline if token.type in ("link_open", "image")]


def anchors(page):
    """As GitHub makes them of the headings: in lower case, without punctuation, and with hyphens for spaces."""
    headings = [text.content for mark, text in pairwise(tokens(page)) if mark.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    parts = urlsplit(link)
    if parts.scheme:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    return target.exists() and (not parts.fragment or unquote(parts.fragment) in anchors(target))


def broken_links(page):
    return [link for link in links(page) if not leads_somewhere(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    assert broken_links(page) == []


def test_a_missing_file_picture_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `bench`, alone\n\n```sh\n# a comment\n```\n\n"
        "[sound](page.md#the-bench-alone) [file](gone.md) ![picture](gone.png)\n\n"
        "| Cell |\n|---|\n| [heading](#a-comment) |\n"
    )
    assert broken_links(page) == ["gone.md", "gone.png", "#a-comment"]


def test_the_readme_lists_every_page():
    listed = {ROOT / link for link in links(ROOT / "README.md")}
    assert set((ROOT / "docs").glob("*.md")) <= listed
