"""Starting centers. The draws are scikit-learn's, so one seed picks the same rows in both."""

import math

import numpy as np

from kentron.backends.local import LocalRows
from kentron.backends.points import Array, Seeding
from kentron.kernels.coarse_seeds import coarse_space, new_coarse_seeds, pays_for_seeding
from kentron.kernels.data import Data
from kentron.kernels.dense import Dense
from kentron.kernels.jit import kernel, portable
from kentron.kernels.memory import empty
from kentron.kernels.seeds import new_seeds, seed_space
from kentron.kernels.sparse_seeds import new_sparse_seeds


def plus_plus(
    rows: LocalRows, k: int, random: np.random.RandomState, n_trials: int | None = None
) -> Array:
    """The indices of `k` rows, by greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    n_trials = n_trials or 2 + int(math.log(k))
    uniforms = random.random_sample(1 + (k - 1) * n_trials)
    if not isinstance(rows.data.rows, Dense):
        return rows.run(_plus_plus_sparse, rows.data, uniforms, k, n_trials)
    space = seed_space(rows.shape[0], n_trials, rows.allocate)
    if rows.keep_margins and pays_for_seeding(rows.shape, k):
        copy = coarse_space(rows.shape, rows.allocate)
        return rows.run(_plus_plus_screened, rows.data, *space, *copy, uniforms, k)
    return rows.run(_plus_plus_in_memory, rows.data, *space, uniforms, k)


@portable
def greedy_plus_plus(seeding: Seeding, uniforms: Array, k: int, n_trials: int) -> Array:
    """Draw some rows by cost, keep the one that lowers the total cost most, and repeat."""
    chosen = empty(k, np.intp)
    for seed in range(k):
        last = 1 + seed * n_trials
        candidates = seeding.draw(uniforms[max(0, last - n_trials) : last])
        trial = seeding.attempt(candidates)
        best = 0
        for candidate in range(len(candidates)):
            if trial.totals[candidate] < trial.totals[best]:
                best = candidate
        seeding.accept(trial, best)
        chosen[seed] = candidates[best]
    return chosen


@kernel
def _plus_plus_in_memory(
    data: Data, nearest: Array, gainers: Array, uniforms: Array, k: int
) -> Array:
    return greedy_plus_plus(new_seeds(data, nearest, gainers), uniforms, k, len(gainers))


@kernel
def _plus_plus_screened(
    data: Data, nearest: Array, gainers: Array, words: Array, facts: Array, uniforms: Array, k: int
) -> Array:
    seeds = new_coarse_seeds(new_seeds(data, nearest, gainers), data.rows, words, facts)
    return greedy_plus_plus(seeds, uniforms, k, len(gainers))


@kernel
def _plus_plus_sparse(data: Data, uniforms: Array, k: int, n_trials: int) -> Array:
    return greedy_plus_plus(new_sparse_seeds(data, n_trials), uniforms, k, n_trials)


def random_rows(rows: LocalRows, k: int, random: np.random.RandomState) -> Array:
    """The indices of `k` rows drawn by weight: all different, while any with weight are left."""
    n, weights = rows.shape[0], rows.weights
    chances = weights / weights.sum()
    return np.resize(random.choice(n, min(k, int(np.count_nonzero(chances))), False, chances), k)


def random_in_box(rows: LocalRows, k: int, random: np.random.RandomState) -> Array:
    """`k` points drawn uniformly from the data's bounding box, in the user's units."""
    low, high = rows.box()
    share = random.random_sample((k, len(low)))
    return np.clip(low * (1 - share) + high * share, low, high)
