"""Data, timing and tables for the benchmarks."""

import time
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def mixture(n, d, k, seed=0):
    """`k` overlapping Gaussian groups of uneven size, with unit spread."""
    random = np.random.default_rng(seed)
    centers = random.normal(size=(k, d)) * max(0.6, 1.5 * k ** (1 / d) / np.sqrt(d))
    groups = random.choice(k, n, p=random.dirichlet(np.full(k, 2.0)))
    return centers[groups] + random.normal(size=(n, d))


def documents(n, n_words=50_000, n_topics=100, length=80):
    """TF-IDF of texts whose words follow Zipf's law, a third of them in a topic's own order."""
    random = np.random.default_rng(0)
    ranks = (n_words ** random.random((n, length))).astype(int) - 1
    shifts = random.integers(n_words, size=n_topics)[random.integers(n_topics, size=(n, 1))]
    words = (ranks + shifts * (random.random((n, length)) < 1 / 3)) % n_words
    cells = np.repeat(np.arange(n, dtype=np.int32), length), words.ravel().astype(np.int32)
    return TfidfTransformer().fit_transform(sparse.csr_array((np.ones(n * length), cells)))


def public(name):
    """A public set's rows and labels (None if it has none), or None where the file is absent."""
    path = SHARED / "benchmarks" / f"{name}.csv.gz"
    if not path.exists():
        print(f"Skipped {name}: it is not in ../shared/data/benchmarks.")
        return None
    table = np.genfromtxt(path, delimiter=",", names=True)
    X = np.column_stack([table[column] for column in table.dtype.names if column != "label"])
    return X, table["label"] if "label" in table.dtype.names else None


def cases(shapes, named=()):
    """Yield a name, rows and k: for each (n, d, k), and then for each (public set, k)."""
    for n, d, k in shapes:
        yield f"{n:,} x {d}, k={k}", mixture(n, d, k), k
    for name, k in named:
        if found := public(name):
            yield f"{name}, k={k}", found[0], k


def race(contenders, rounds=3):
    """Each function's best time in seconds, and its result. They take turns.

    A quick one repeats within its turn, which also warms it up. The pause before a turn lets the
    previous contender's threads stop spinning.
    """
    seconds, results = dict.fromkeys(contenders, np.inf), {}
    for _ in range(rounds):
        for name, function in contenders.items():
            time.sleep(0.15)
            turn_ends = time.perf_counter() + 0.1
            while (start := time.perf_counter()) < turn_ends:
                results[name] = function()
                seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds, results


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def ms(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def summarize(ratios):
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.")
