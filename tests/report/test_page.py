"""The report, as a browser lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import kentron

MARKUP = '<img src=x onerror="alert(1)"></td><script>alert(2)</script>{{ 7 * 7 }}'

# The report allows no script, so a page around it does the measuring.
PROBE = """<!doctype html><meta charset="utf-8">
<iframe style="width:%dpx;height:800px;border:0" srcdoc="%s" onload='
const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
document.body.textContent = JSON.stringify({
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  tags: [...new Set(all("*").map(element => element.localName))],
  sections: all("section").map(section => section.id),
  cards: all("article").length,
  drawn: all("path").filter(path => path.getBoundingClientRect().width > 20).length,
  fetched: this.contentWindow.performance.getEntriesByType("resource").length,
  text: page.body.innerText,
})'></iframe>"""


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 3, 150)
    return kentron.segment(
        {
            "年收入": rng.normal(50 + 40 * kinds, 4),
            MARKUP: rng.normal(9 * (kinds == 1), 1),
            "a_very_long_header_" * 6: rng.normal(9 * kinds, 1),
            "kind": np.array(["<b>bold</b>", "普通会员", "a & b"])[kinds],
        }
    )


def laid_out(page, width, folder):
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    (folder / "probe.html").write_text(PROBE % (width, html.escape(page)), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [chromium, *flags, (folder / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_fits_the_screen_and_cell_text_stays_text(result, tmp_path, width):
    seen = laid_out(result.to_html(), width, tmp_path)
    assert seen["overflow"] == 0
    assert seen["fetched"] == 0
    assert seen["sections"][:3] == ["summary", "clusters", "map"]
    assert {"why", "stability", "columns"} <= set(seen["sections"])
    assert seen["cards"] == result.k == 3
    assert seen["drawn"] >= 3
    assert not {"img", "script", "link"} & set(seen["tags"])
    assert all(text in seen["text"] for text in (MARKUP, "<b>bold</b>", "年收入", "普通会员"))


def test_markup_is_escaped_in_the_page_and_again_in_a_notebook(result):
    page = result.to_html()
    assert not re.search("<img|<script|<b>bold|https?:", page)
    framed = html.unescape(re.search('srcdoc="([^"]*)"', result._repr_html_())[1])
    assert framed.partition("<body>")[2] == page.partition("<body>")[2]


def test_curve_clusters_show_their_curves():
    curves = np.random.default_rng(0).normal(size=(60, 12)).cumsum(axis=1)
    assert kentron.segment(curves, 3).to_html().count('<path class="mean"') == 3


def test_text_clusters_show_top_words_and_examples():
    texts = [f"{start} number {i}" for i in range(20) for start in ("I lost my card", "a late box")]
    cards = kentron.segment({"message": texts}, 2).to_html().split("<article")[1:]
    about_cards = next(card for card in cards if "<span>lost</span>" in card)
    examples = re.findall("<blockquote[^>]*>(.*?)<", about_cards)
    assert examples
    assert all(example.startswith("I lost my card") for example in examples)
