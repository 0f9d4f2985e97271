"""What had to be mended in a column, in a form that adds up over blocks of rows."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kentron.tables.wording import count, shortened

MOST_EXAMPLES = 3


class Finding(NamedTuple):
    """Such as "2 wild values clipped (340; 212)"."""

    n: int
    noun: str
    action: str = ""
    examples: Mapping[str, float] = {}  # The highest ranks are shown.

    def plus(self, other: "Finding") -> "Finding":
        ranks = {**self.examples, **other.examples}
        best = sorted(ranks, key=lambda example: -ranks[example])[: MOST_EXAMPLES + 1]
        return self._replace(n=self.n + other.n, examples={text: ranks[text] for text in best})

    def __str__(self) -> str:
        shown = [*map(shortened, self.examples)]
        shown[MOST_EXAMPLES:] = ["…"] * (len(shown) > MOST_EXAMPLES)
        examples = f"({'; '.join(shown)})" if shown else ""
        return " ".join(filter(None, [count(self.n, self.noun), self.action, examples]))


Findings = dict[str, list[Finding]]  # By column. Those of a curve or a place go by its first.


def first_of(examples: Iterable[str]) -> dict[str, float]:
    """Examples of equal rank, of which the earliest are shown."""
    firsts: dict[str, float] = {}
    for example in examples:
        firsts[example] = 0
        if len(firsts) > MOST_EXAMPLES:
            break
    return firsts


def added(totals: Findings, more: Findings) -> Findings:
    return totals | {name: _added(totals.get(name, []), new) for name, new in more.items() if new}


def _added(totals: list[Finding], more: list[Finding]) -> list[Finding]:
    by_kind = {(found.noun, found.action): found for found in totals}
    for found in more:
        kind = found.noun, found.action
        by_kind[kind] = by_kind[kind].plus(found) if kind in by_kind else found
    return list(by_kind.values())
