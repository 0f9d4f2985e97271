"""The screen's bound, the labels at close calls, and the exact sums."""

from fractions import Fraction

import numpy as np
import pytest
import reference
import torch
import triton
import triton.language as tl
from numpy.testing import assert_allclose, assert_array_equal
from reference import mixture

from kentron import KMeans
from kentron.backends.gpu.labeler import Labeler
from kentron.backends.opening import open_rows
from kentron.kernels.gpu import screen, tiles


@pytest.fixture
def _worst_tensor_cores(card, monkeypatch):
    """The interpreter rounds to nearest. These cut off as early as the proof allows."""
    from triton.runtime import interpreter

    def cut(values, largest):
        unit = np.ldexp(1.0, np.frexp(largest)[1] - 24)
        return np.trunc(values / unit) * unit

    def dot(a, b, start, *details):
        total = start.data.astype(float)
        for j in range(0, len(b.data), 4):
            products = a.data.T[j : j + 4, :, None].astype(float) * b.data[j : j + 4, None]
            terms = np.concatenate([total[None], products])
            total = cut(terms, abs(terms).max(axis=0)).sum(axis=0)
            total = cut(total, abs(total))
        return interpreter.TensorHandle(total.astype(np.float32), start.dtype.scalar)

    if card:
        monkeypatch.setattr(interpreter.interpreter_builder, "create_dot", dot)


@triton.jit
def bounds(
    X, frame, panels, norms, spans, shelf, lower, upper,
    D: tl.constexpr, PADDED: tl.constexpr, COLUMNS: tl.constexpr, SPLIT: tl.constexpr,
):  # fmt: skip
    row, center = tl.arange(0, 64), tl.arange(0, 32)[None, :]
    high, low, squared, reach = screen.pack(X, frame, row, shelf, D, PADDED, COLUMNS, SPLIT)
    scores = screen.score(high, low, reach, panels, norms, spans, 0, PADDED, COLUMNS, 32, SPLIT)
    span = tl.load(spans + center)
    top = screen.ceiling(scores, span, squared[:, None], reach[:, None], PADDED, SPLIT)
    tl.store(lower + row[:, None] * 32 + center, scores)
    tl.store(upper + row[:, None] * 32 + center, top)


def awkward(kind, d):
    """64 rows and 32 centers, in the screen's units."""
    random = np.random.default_rng(d)
    values = random.normal(size=(96, d)) * 100
    if kind == "all rounded one way":
        values = np.full((96, d), 1 + 2.0**-11 - 2.0**-22) * 2.0 ** random.integers(3, 9, (96, 1))
        values *= random.choice([-1, 1], (96, 1))
    elif kind == "one large column":
        values = np.abs(values) * 2.0**-6
        values[:, 0] = 2.0**13
    elif kind == "of every size":
        values *= 2.0 ** random.permutation(np.linspace(-45, 45, 96))[:, None]
    return values[:64], values[64:]


@pytest.mark.usefixtures("_worst_tensor_cores")
@pytest.mark.parametrize("d", [1, 5, 32, 33, 200, 300])
def test_the_true_score_lies_between_the_bounds(d):
    for kind in "plain", "all rounded one way", "one large column", "of every size":
        X, centers = awkward(kind, d)
        table, packing = open_rows(X, None, "cuda").table, tiles.packing(d)
        card = table.card
        with card.in_use():
            frame = card.upload(np.append(np.zeros(d), 1))
            labeler = Labeler(table, frame, 32)
            labeler.aim(card.upload(centers))
            found = card.empty((2, 64, 32), torch.float32)
            shelf = card.empty((64, packing.PADDED), torch.float16)
            prepared = labeler._panels, labeler._norms, labeler._spans
            bounds[(1,)](table.values, frame, *prepared, shelf, found[0], found[1], *packing)
        lower, upper = found.cpu().numpy()
        true = (centers**2).sum(axis=1) - 2 * X @ centers.T
        assert not (lower > true).any(), kind
        assert not (upper < true).any(), kind
        if kind == "plain":
            sizes = np.add.outer((X**2).sum(axis=1), (centers**2).sum(axis=1))
            assert (upper - lower < sizes * (2.0**-13 if packing.SPLIT else 2.0**-8)).all()


@pytest.mark.usefixtures("_worst_tensor_cores")
@pytest.mark.parametrize(
    ("d", "k", "shift"), [(2, 70, 1e6), (24, 40, 0), (65, 130, 100), (130, 9, 0), (270, 260, 100)]
)
def test_rows_near_a_border_get_the_nearest_center(d, k, shift):
    random = np.random.default_rng(0)
    centers = mixture(k, d, 4) + shift
    first = random.integers(k, size=100)
    rival = np.argsort(reference.squared_distances(centers, centers), axis=1)[first, 1]
    lean = random.choice([-1, 1], (100, 1)) * 10 ** random.uniform(-8, -1, (100, 1))
    X = centers[first] + (0.5 + lean) * (centers[rival] - centers[first])
    X[:3] *= [[1e4], [-1e12], [1e40]]
    centers[-2:] = centers[first[5]], centers[0] * 1e30  # a twin, and a remote one
    model = KMeans(k, device="cuda")
    model.cluster_centers_ = centers
    labels, squared = model.predict(X), reference.squared_distances(X, centers)
    assert_array_equal(labels[3:], squared.argmin(axis=1)[3:])
    assert_allclose(squared[range(3), labels[:3]], squared[:3].min(axis=1), rtol=1e-14)


@pytest.mark.parametrize(("d", "apart"), [(2, 1), (40, 1), (40, 300)])
def test_skipped_rows_keep_the_nearest_center(d, apart):
    X = mixture(300, d, 3, apart=apart).astype(np.float32)
    points, centers = open_rows(X, None, "cuda").points(7), X[:7].astype(float)
    for _ in range(9):
        totals = points.assign(centers)
        assert_array_equal(points.labels.cpu().numpy(), reference.nearest(X, centers))
        centers = totals.means
    assert (points._labeler.margins > 0).sum() > 290


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_means_are_rounded_once_whatever_came_before(dtype, weighted):
    random = np.random.default_rng(1)
    span = 3 if dtype == np.float16 else 30
    X = (random.normal(size=(90, 3)) * 10 ** random.uniform(-span, span, (90, 1))).astype(dtype)
    weights = 10 ** random.uniform(-9, 9, 90) if weighted else np.ones(90)
    rows = open_rows(X, weights if weighted else None, "cuda")
    points, centers = rows.points(5), X[np.argsort(X[:, 0])[::20]].astype(float)
    points.assign(centers[::-1] * 1e3)
    totals, labels = points.assign(centers), points.labels.cpu().numpy()
    exact = np.vectorize(lambda value: Fraction(float(value)), [object])
    for cluster in range(5):
        values, shares = exact(X[labels == cluster]), exact(weights[labels == cluster])
        mean = shares @ values / shares.sum()
        assert totals.means[cluster].tolist() == [float(value) for value in mean]
        assert totals.weights[cluster] == float(shares.sum())


@pytest.mark.parametrize("apart", [3, 1e9])
def test_the_scatter_survives_tight_clusters(apart):
    random = np.random.default_rng(0)
    centers, weights = random.normal(size=(6, 3)) * apart, np.arange(200.0) % 5
    X = np.resize(centers, (200, 3)) + random.normal(size=(200, 3))
    points = open_rows(X, weights, "cuda").points(6)
    totals, labels = points.assign(centers), points.labels.cpu().numpy()
    costs = ((X - totals.means[labels]) ** 2).sum(axis=1) * weights
    assert_allclose(totals.scatter, np.bincount(labels, costs, 6), rtol=1e-7)


def test_the_order_of_the_rows_changes_no_bit_of_the_centers():
    X = mixture(300, 6, 4)
    fits = [KMeans(4, init=X[:4], max_iter=3, device="cuda").fit(Y) for Y in (X, X[::-1])]
    assert_array_equal(fits[0].cluster_centers_, fits[1].cluster_centers_)


def test_rows_past_the_two_billionth_value(card, monkeypatch):
    """Only the last rows are made due, so the others' pages are never touched."""
    from kentron.backends.gpu.card import Card
    from kentron.backends.gpu.ledger import Bits, Ledger
    from kentron.backends.gpu.table import Table

    n, d, gpu = 2**22 + 3, 512, Card("cuda")
    if card:
        monkeypatch.setattr(tiles, "LIST_ROWS", 2**20)
        X = torch.from_numpy(np.zeros((n, d), np.float16))
        X.on_card = True
    else:
        X = gpu.zeros((n, d), torch.float16)
    X[-3:, 0] = gpu.upload(np.array([3, 6, 9], np.float16))  # the first is a tie
    table, frame = Table(gpu, X, None, n), gpu.upload(np.append(np.zeros(d), 1))
    centers = gpu.upload(np.eye(1, d) * [[0], [4], [2], [8.5]])
    with gpu.in_use():
        labeler, ledger = Labeler(table, frame, 4), Ledger(table, frame, 4, Bits(4, 0), Bits(0, 0))
        labeler.margins[:-3] = 1
        labeler.update(centers)
        ledger.book(X, None, gpu.zeros(n, torch.int32), labeler.labels)
        means = ledger.start_reading(centers)[1]().totals.means
    assert labeler.labels[-3:].tolist() == [1, 1, 3]
    assert means[[1, 3], 0].tolist() == [4.5, 9]
