"""One run of Lloyd's algorithm on the card."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from kentron.backends.gpu.card import Tensor, shared
from kentron.backends.gpu.labeler import Labeler
from kentron.backends.gpu.ledger import Bits, Ledger
from kentron.backends.points import Array, Count, Nearest, Totals

if TYPE_CHECKING:
    from kentron.backends.gpu.rows import GpuRows

_SCATTER_ERROR = 2.0**-24  # the most that is let pass, as a share of the whole


class GpuPoints:
    """`Labeled`, with one wait for the card in each step.

    Once the caller is seen to hand the means back as the next centers, the labeler sets out for
    them before the host has the totals. So the card has work while Python takes its turn. Its
    labels are only a cache: those that count are the ones booked in the ledger.
    """

    def __init__(self, rows: "GpuRows", k: int) -> None:
        self._rows, self._table, self._card = rows, rows.table, rows.table.card
        with self._card.in_use():
            self._labeler = Labeler(rows.table, rows.frame, k)
            self._ledger = Ledger(rows.table, rows.frame, k, rows.bits, rows.weight_bits)
            self.labels = rows.table.for_each_row(torch.int32, -1)
        self._host_means: Array | None = None  # the last that were read
        self._means: Tensor = None
        self._may_run_ahead = False

    def assign(self, centers: Array) -> Totals:
        labeler, is_next_step = self._labeler, centers is self._host_means
        with self._card.in_use():
            self._centers = self._means if is_next_step else self._card.upload(centers)
            if is_behind := labeler.centers is not self._centers:
                labeler.aim(self._centers)
            states = self.labels, labeler.labels, labeler.margins
            for X, weights, labels, nearest, margins in self._table.blocks(*states):
                if is_behind:
                    labeler.follow(X, nearest, margins)
                self._ledger.book(X, weights, labels, nearest)
            totals = self._read(is_next_step and self._may_run_ahead)
        self._may_run_ahead = self._table.is_resident
        return totals

    def _read(self, run_ahead: bool) -> Totals:
        self._means, finish = self._ledger.start_reading(self._centers)
        if run_ahead:
            self._labeler.update(self._means)
        totals, error = finish()
        if not error <= _SCATTER_ERROR * totals.scatter.sum():
            totals = totals._replace(scatter=self._measure_scatter(totals.weights))
        self._host_means = totals.means
        return totals

    def _measure_scatter(self, weights: Array) -> Array:
        """For clusters so tight that the sums of squares about the origin cancel."""
        squared = self._table.squared_distances(self._means, self.labels)[:, None]
        table = replace(self._table, values=squared, exponent=0)
        largest, least = table.magnitudes()
        if largest == 0:
            return np.zeros(len(weights))
        table = replace(table, exponent=-int(np.frexp(largest)[1]))
        bits = Bits.of(largest, least, torch.float64, table.exponent)
        zeros = self._card.zeros((len(weights), 1), torch.float64)
        ledger = Ledger(table, zeros, len(weights), bits, self._rows.weight_bits)
        for block in table.blocks(table.for_each_row(torch.int32, -1), self.labels):
            ledger.book(*block)
        means = ledger.start_reading(zeros)[1]().totals.means
        return np.ldexp(means.ravel(), -table.exponent) * weights

    def recount(self) -> Totals:
        """Exact sums never wear, so there is nothing to add up again."""
        self._may_run_ahead = False  # the next assignment may well be the last
        with self._card.in_use():
            return self._read(False)

    def farthest(self, count: int) -> tuple[Array, Array]:
        with self._card.in_use():
            # As on the CPU, rows tie if their distances do, though their squares may not.
            distances = self.squared_distances().sqrt_()
            if self._table.weights is not None:
                distances *= self._table.weights > 0
            bar = float(distances.topk(min(count, len(distances))).values[-1])
            rows = (distances > bar).nonzero()[:, 0]
            if bar > 0:
                rows = torch.cat([rows, (distances == bar).nonzero()[: count - len(rows), 0]])
            order = np.argsort(-distances[rows].cpu().numpy(), kind="stable")
            labels = self.labels[rows].cpu().numpy().astype(np.intp)
            return rows.cpu().numpy()[order], labels[order]

    def move(self, rows: Array, clusters: Array) -> None:
        if len(rows) == 0:
            return
        table, device = self._table, self._card.device
        with self._card.in_use():
            at, labels = shared(rows).to(table.values.device), shared(clusters.astype(np.int32))
            weights = None if table.weights is None else table.weights[at].to(device)
            X = table.readable(table.values[at])
            self._ledger.book(X, weights, self.labels[at].to(device), labels.to(device))
            self.labels[at] = labels.to(at.device)

    def renumber(self, order: Array) -> None:
        labeler = self._labeler
        with self._card.in_use():
            numbers = shared(np.argsort(order).astype(np.int32)).to(self.labels.device)
            self.labels = numbers.index_select(0, self.labels)
            labeler.labels = numbers.index_select(0, labeler.labels)
            on_card = self._card.upload(order)
            self._centers = self._centers.index_select(0, on_card)
            labeler.renumber_centers(on_card)
            self._ledger.renumber(on_card)

    def squared_distances(self) -> Tensor:
        return self._table.squared_distances(self._centers, self.labels)

    def nearest(self) -> Nearest:
        with self._card.in_use():
            return self._rows.result(self.labels, self.squared_distances())


class GpuCensus:
    def __init__(self, rows: "GpuRows", centers: Array) -> None:
        self._table, points = rows.table, rows.points(len(centers))
        weights = points.assign(centers).weights
        with self._table.card.in_use():
            self._labels, self._squared = points.labels, points.squared_distances()
            self.count = Count(weights, rows.cost(self._squared))

    def draw(self, marks: Array, cost_unit: float, bonuses: Array) -> tuple[Array, Array]:
        home, whole = self._labels.device, self.count.chance(cost_unit, bonuses)
        with self._table.card.in_use():
            # The card would multiply by a plain number's reciprocal, which may overflow.
            chances = self._squared / shared(np.array([cost_unit], float)).to(home)
            chances += shared(bonuses).to(home).index_select(0, self._labels)
            if self._table.weights is not None:
                chances *= self._table.weights
            # A running sum of floats differs from run to run on a GPU. One of integers cannot.
            running = (chances / whole).mul_(2.0**62).long().cumsum_(0)
            places = shared((marks / whole * 2.0**62).astype(np.int64)).to(home)
            rows = torch.searchsorted(running, places, right=True)
            rows = rows[rows < len(running)]
            return rows.cpu().numpy(), chances[rows].cpu().numpy()
