"""Draw docs/images/speed.png from the tables in docs/benchmarks.md, so each figure stands once."""

import re
from pathlib import Path

from matplotlib.figure import Figure

from kentron.palette import PALETTE

DOCS = Path(__file__).resolve().parents[1] / "docs"
PANELS = {
    "Twenty steps from the same start": "Twenty steps, against the fastest peer",
    "Wide rows and sparse text": "Twenty steps on wide rows and text, against the fastest peer",
    "The default fit on large data": "The default fit, against scikit-learn's",
}


def ratios(page, heading):
    """Each name in a section's tables, with its first ratio."""
    section = page.split(f"# {heading}\n")[1].split("\n#")[0]
    found = re.findall(r"(?m)^\| ([^|]+) \|.*?\| ([\d.]+)x \|", section)
    first = {name: float(ratio) for name, ratio in reversed(found)}
    return dict(reversed(first.items()))


def draw():
    page = (DOCS / "benchmarks.md").read_text()
    tables = [ratios(page, heading) for heading in PANELS]
    figure = Figure((8, 6.4), layout="constrained")
    axes = figure.subplots(len(tables), height_ratios=[len(table) for table in tables])
    for ax, table, title in zip(axes, tables, PANELS.values(), strict=True):
        bars = ax.barh(list(table), list(table.values()), color=PALETTE[0], height=0.7)
        ax.bar_label(bars, fmt="%.1fx", padding=3)
        ax.axvline(1, color="#222222", linewidth=1)
        ax.set_title(title, loc="left", fontsize=11)
        ax.set(xticks=[1], xticklabels=["peer"], xlim=(0, 1.12 * max(table.values())))
        ax.invert_yaxis()
        ax.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


if __name__ == "__main__":
    draw()
