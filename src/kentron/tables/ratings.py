"""Answers in words that have an order, from "Strongly disagree" to "Strongly agree"."""

import polars as pl

from kentron.tables.numbers import CELL, evaluate, once_each, tidy

_OPPOSITES = [
    *(("disagree", "agree"), ("dissatisfied", "satisfied"), ("unsatisfied", "satisfied")),
    *(("unlikely", "likely"), ("unimportant", "important"), ("unhappy", "happy")),
    *(("difficult", "easy"), ("poor", "good"), ("bad", "good"), ("low", "high")),
]
_STRENGTHS = {
    **dict.fromkeys(["slightly ", "somewhat ", "fairly ", "rather ", "tend to "], 0.5),
    **dict.fromkeys(["", "mostly ", "moderately ", "quite "], 1.0),
    **dict.fromkeys(["very ", "strongly ", "highly "], 2.0),
    **dict.fromkeys(["extremely ", "completely ", "totally "], 2.0),
}
_SCORES = {
    **{
        strength + word: 3 + side * steps
        for pair in _OPPOSITES
        for word, side in zip(pair, (-1, 1), strict=True)
        for strength, steps in _STRENGTHS.items()
    },
    **{f"not {word}": 2.0 for _, word in _OPPOSITES},
    **{f"not very {word}": 2.0 for _, word in _OPPOSITES},
    **{f"not at all {word}": 1.0 for _, word in _OPPOSITES},
    **dict.fromkeys(["neutral", "neither", "undecided", "fair", "average", "medium"], 3.0),
    **{"terrible": 1.0, "moderate": 3.0, "very good": 4.5, "excellent": 5.0},
    **{"never": 1.0, "rarely": 2.0, "seldom": 2.0, "occasionally": 2.5, "sometimes": 3.0},
    **{"often": 4.0, "frequently": 4.0, "usually": 4.0, "very often": 4.5, "always": 5.0},
}
_WORDS = (
    CELL.str.to_lowercase()
    .str.replace_all(r"[\W_\d]+", " ")
    .str.strip_chars()
    .str.replace(r"^neither .*", "neither")
)
IS_RATING = _WORDS.is_in(list(_SCORES))


def parse_ratings(cells: pl.Series) -> pl.Series:
    """Each answer's place from 1 to 5. It depends on no other cell, so every file agrees."""
    return once_each(_scores, cells)


def _scores(cells: pl.Series) -> pl.Series:
    return pl.Series(list(map(_SCORES.get, evaluate(_WORDS, tidy(cells)))), dtype=pl.Float64)


def are_ratings(sample: pl.Series) -> bool:
    if not 3 <= sample.str.to_lowercase().n_unique() <= 20:
        return False
    scores = parse_ratings(sample).drop_nulls()
    # An unknown word in more rows than that is a step of the scale, not a "don't know".
    return scores.n_unique() >= 3 and len(scores) > 0.85 * len(sample)
