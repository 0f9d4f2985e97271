"""Free text as TF-IDF over character n-grams, reduced and normalized."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kentron.tables.columns import Column, Floats
from kentron.tables.encoders import Columns, Mended, leading_variance
from kentron.tables.findings import Finding
from kentron.tables.numbers import tidy

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"

_MAX_NGRAMS = 20_000
_MAX_DIMENSIONS = 100
_MAX_CHARACTERS = 5_000
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class TextEncoder:
    role: ClassVar[str] = "text"
    names: list[str]
    lengths: list[int]  # Of the shortest and the longest n-gram.
    ngrams: list[str]
    rarity: Floats
    components: NDArray[np.float32]
    weight: float = 1.0

    @classmethod
    def fit(cls, column: Column) -> "TextEncoder":
        from sklearn.utils.extmath import randomized_svd
        from threadpoolctl import threadpool_limits

        texts = _plain(column.every(1 + len(column.cells) // _ROWS_AT_ONCE))
        # A Chinese character says about as much as a syllable.
        lengths = [1, 3] if _is_unspaced(texts) else [2, 4]
        vectorizer = _vectorizer(lengths, min_df=2 if len(texts) > 10 else 1)
        try:
            counts = vectorizer.fit_transform(texts.to_list())
        except ValueError:
            raise ValueError(
                f"The texts in '{column.name}' have nothing in common. Pick another --text column."
            ) from None
        kept = np.sort(np.argsort(vectorizer.idf_, kind="stable")[:_MAX_NGRAMS])
        n_dimensions = min(_MAX_DIMENSIONS, max(2, len(texts) // 4), len(texts), len(kept))
        with threadpool_limits(1):  # The same bits on any machine's number of cores.
            components = randomized_svd(
                counts[:, kept].astype(np.float32), n_dimensions, n_iter=4, random_state=0
            )[2]
        ngrams = vectorizer.get_feature_names_out()[kept].tolist()
        encoder = cls([column.name], lengths, ngrams, vectorizer.idf_[kept], components.T.copy())
        return replace(encoder, weight=leading_variance(encoder._embed(texts[:2000])) ** -0.5)

    @property
    def width(self) -> int:
        return self.components.shape[1]

    def encode(self, columns: Columns, out: Floats) -> Mended:
        texts = _plain(columns[self.names[0]])
        is_filled = (texts != "").to_numpy()
        is_wild = is_filled.copy()
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            features = self._embed(texts[rows])
            out[rows] = self.weight * features
            is_wild[rows] &= ~features.any(axis=1)
        n_empty = len(texts) - int(is_filled.sum())
        return Mended({self.names[0]: [Finding(n_empty, "empty cell")] if n_empty else []}, is_wild)

    def _embed(self, texts: pl.Series) -> Floats:
        vectorizer = _vectorizer(self.lengths, vocabulary=self.ngrams)
        vectorizer.idf_ = self.rarity
        features = vectorizer.transform(texts.to_list()) @ self.components.astype(np.float64)
        norms = np.linalg.norm(features, axis=1, keepdims=True)
        return features / np.where(norms > 0, norms, 1)

    def method(self, name: str) -> str:
        return f"TF-IDF of {len(self.ngrams):,} character n-grams, reduced to {self.width} numbers"

    def is_sound(self) -> bool:
        shortest, longest = self.lengths
        n = len(set(self.ngrams))
        shapes = (len(self.names), len(self.ngrams), self.rarity.shape, self.components.shape)
        return 0 < shortest <= longest and n > 0 and shapes == (1, n, (n,), (n, self.width))


def is_prose(column: Column) -> bool:
    """Tell sentences from names and codes."""
    if column.spelling.kind != "label" or column.sample.is_empty():
        return False
    pattern, least = (UNSPACED, 6) if _is_unspaced(column.sample) else (r"\p{L}+(\W*\s|\W*$)", 3.5)
    return bool(column.sample.str.count_matches(pattern).to_numpy().mean() >= least)


def _is_unspaced(texts: pl.Series) -> bool:
    return texts.str.contains(UNSPACED).sum() > len(texts) / 4


def _plain(column: Column) -> pl.Series:
    return tidy(column.text.fill_null("").str.head(_MAX_CHARACTERS))


def _vectorizer(lengths: list[int], **options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        analyzer="char_wb", ngram_range=tuple(lengths), sublinear_tf=True, **options
    )
