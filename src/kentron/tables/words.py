"""The words that tell each group of texts from the rest."""

import re
from collections import Counter

import numpy as np
import polars as pl

from kentron.tables.columns import Floats
from kentron.tables.numbers import tidy
from kentron.tables.text import UNSPACED

# Shorter than scikit-learn's list, which also drops "top", "amount", "bill" and "not".
_FILLER = re.compile(
    r"the|and|but|for|with|from|into|about|that|this|these|there|they|them|their|then|than|some"
    r"|was|were|are|been|has|have|had|does|did|can|could|will|would|should|you|your|our|its|any"
    r"|what|which|how|why|when|where|please|just|very|also|i'\w+|it's"
)


def top_words(samples: list[pl.Series], sizes: Floats) -> list[list[str]]:
    """Rank words by how common they are in a sample, and how much more so than in the whole."""
    shares = [_word_shares(texts) for texts in samples]
    overall: dict[str, float] = {}
    for size, in_group in zip(sizes, shares, strict=True):
        for word, share in in_group.items():
            overall[word] = overall.get(word, 0) + size * share
    return [_telling_words(in_group, overall) for in_group in shares]


def _word_shares(texts: pl.Series) -> dict[str, float]:
    """The share of texts that hold each word. In unspaced scripts, two characters are a word."""
    plain = tidy(texts.fill_null("")).str.to_lowercase()
    counts: Counter[str] = Counter()
    spaced = plain.str.replace_all(UNSPACED, " ").str.extract_all(r"\w[\w'-]+\w")
    for words, runs in zip(
        spaced.to_list(), plain.str.extract_all(f"{UNSPACED}+").to_list(), strict=True
    ):
        counts.update({*words, *(run[i : i + 2] for run in runs for i in range(len(run) - 1))})
    return {word: count / len(texts) for word, count in counts.items()}


def _telling_words(shares: dict[str, float], overall: dict[str, float]) -> list[str]:
    scores = {word: share * np.log(share / overall[word]) for word, share in shares.items()}
    ranked = sorted(
        (word for word in scores if scores[word] > 0 and not _FILLER.fullmatch(word)),
        key=lambda w: (-scores[w], w),
    )
    by_stem: dict[str, str] = {}
    for word in ranked:  # "payments" adds nothing to "payment".
        by_stem.setdefault(word.removesuffix("s")[:6], word)
    return list(by_stem.values())[:8]
