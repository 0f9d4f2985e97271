"""The manual's snippets run, its links lead somewhere, and its API page is fresh.

A page's `python` and `sh` blocks run in order, in a folder that holds only `examples/`. To exempt a
block, put `<!-- not run: REASON -->` on the line before it.
"""

import inspect
import os
import re
import runpy
import subprocess
import sysconfig
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import matplotlib
import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
NOT_RUN = re.compile(r"<!-- not run: \w.* -->\s*")
SHOWN_ONLY = {"text", "pycon"}  # The pycon blocks are the docstrings' own doctests.

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def snippets(page):
    parsed = tokens(page)
    for before, token in pairwise(parsed):
        if token.type == "fence" and token.info not in SHOWN_ONLY:
            assert token.info in ("python", "sh"), f"line {token.map[0] + 1}: which language?"
            if not NOT_RUN.fullmatch(before.content):
                yield token


def links(page):
    for block in tokens(page):
        for token in block, *(block.children or ()):
            yield from filter(None, map(token.attrGet, ("href", "src")))
            if token.type.startswith("html"):
                yield from re.findall(r'(?:href|src)="(.*?)"', token.content)


def anchors(page):
    """As GitHub makes them."""
    parsed = tokens(page)
    titles = (parsed[i + 1].content for i, t in enumerate(parsed) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def local_links(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            yield target, unquote(link.fragment)


@each_page
def test_snippets_run(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "__main__"}
    for snippet in snippets(page):
        code = "\n" * (snippet.map[0] + 1) + snippet.content  # Errors then name the page's line.
        if snippet.info == "python":
            exec(compile(code, page, "exec"), names)
        else:
            subprocess.run(["bash", "-euo", "pipefail", "-c", code, page.name], check=True)
    pyplot.close("all")


@each_page
def test_links_resolve(page):
    for target, anchor in local_links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


def test_the_readme_leads_to_every_page_and_every_picture_is_shown():
    from_readme = {target for target, _ in local_links(ROOT / "README.md")}
    assert set(PAGES) - from_readme == {ROOT / "README.md"}
    shown = {target for page in PAGES for target, _ in local_links(page)}
    assert set(ROOT.glob("docs/images/*")) <= shown


@pytest.fixture(scope="module")
def api():
    return runpy.run_path(ROOT / "docs" / "make_api.py")


def test_the_api_page_is_fresh(api):
    assert api["PAGE"].read_text(encoding="utf-8") == api["render"](), "Run make docs."


def test_every_parameter_and_field_is_documented(api):
    missing = []
    for title, items in api["sections"]().items():
        for name, item in items.items():
            if title == "Results":
                wanted = getattr(item, "_fields", ())
            else:
                wanted = inspect.signature(item).parameters if callable(item) else ()
            words = re.findall(r"\w+", inspect.getdoc(item))
            missing += [f"{name}: {word}" for word in wanted if word not in words]
    assert not missing
