"""Each row's nearest center, kept up as the centers move. No call here waits for the card."""

import torch
from triton import cdiv

from kentron.backends.gpu.card import Tensor
from kentron.backends.gpu.table import Table
from kentron.kernels.gpu import labeling, screen, tiles

_WAVES = 24  # programs for each processor: whole waves, however many of them fit it at once
_MOST_WORDS = 64  # in a row's queue, before the queues are worth saving room on


class Labeler:
    def __init__(self, table: Table, frame: Tensor, k: int) -> None:
        card, (n, d) = table.card, table.values.shape
        self._table, self._frame, self._k = table, frame, k
        self._packing = packing = tiles.packing(d)
        self._sweep, self._settle = tiles.for_sweep(d, k, card.is_hopper), tiles.for_settle(d)
        self.labels = table.for_each_row(torch.int32, 0)
        self.margins = table.for_each_row(torch.float32, 0)
        self.centers: Tensor | None = None

        tile = max(self._sweep.CENTERS, self._settle.CENTERS)
        padded_k = cdiv(k, tile) * tile
        self._panels = card.zeros((padded_k, packing.PADDED * (1 + packing.SPLIT)), torch.float16)
        self._norms = card.empty(padded_k, torch.float32).fill_(screen.NO_SCORE.value)
        self._spans, self._drifts = (card.zeros(padded_k, torch.float32) for _ in range(2))
        self._fastest, self._counts = card.zeros(1, torch.int32), card.zeros(8, torch.int32)
        self._n_due, self._n_unsure = self._counts.split(4)  # Triton compiles for each alignment

        # Programs that need much room of their own are only as many as can run at once.
        is_wide, n = packing.PADDED > packing.COLUMNS, min(n, table.block_rows)
        waves = _WAVES if not is_wide else 1 if self._sweep.num_warps == 8 else 2
        self._n_sweeping = min(cdiv(n, self._sweep.ROWS), waves * card.n_processors)
        n_words = cdiv(k, labeling.WORD.value)
        waves = 2 if is_wide or n_words > _MOST_WORDS else _WAVES // 2
        self._n_settling = min(cdiv(n, self._settle.ROWS), waves * card.n_processors)
        settling_rows = self._n_settling * self._settle.ROWS
        shelved = max(self._n_sweeping * self._sweep.ROWS, settling_rows) if is_wide else 1
        self._shelves = card.empty((shelved, packing.PADDED), torch.float16)
        self._queues = card.empty(settling_rows * n_words, torch.int64)

    def aim(self, centers: Tensor) -> None:
        """Take up new centers, which must stay as they are. Every block is then to `follow`."""
        former, self.centers = centers if self.centers is None else self.centers, centers
        self._fastest.zero_()
        screen.prepare[(cdiv(self._k, tiles.FEW_CENTERS),)](
            centers, former, self._frame, self._panels, self._norms, self._spans, self._drifts,
            self._fastest, self._k, *self._packing, tiles.FEW_CENTERS, **tiles.UNFUSED,
        )  # fmt: skip

    def follow(self, X: Tensor, labels: Tensor, margins: Tensor) -> None:
        """Bring a block's part of `labels` and `margins` up to date."""
        card, n = self._table.card, len(X)
        due, ceilings = card.empty(n, torch.int32), card.empty(n, torch.float32)
        pick = labeling.pick[(cdiv(n, tiles.LIST_ROWS),)]
        state = margins, labels, self._drifts, self._fastest, due
        inputs = X, self._frame, self._panels, self._norms, self._spans, self._shelves, due
        outputs = labels, margins, ceilings, self._k
        self._counts.zero_()
        pick(*state, self._n_due, n, True, tiles.LIST_ROWS, num_warps=8, **tiles.UNFUSED)
        labeling.sweep[(self._n_sweeping,)](
            *inputs, self._n_due, *outputs, *self._packing, **self._sweep._asdict(),
            **tiles.FUSED,
        )  # fmt: skip
        pick(*state, self._n_unsure, n, False, tiles.LIST_ROWS, num_warps=8, **tiles.UNFUSED)
        labeling.settle[(self._n_settling,)](
            *inputs, self._n_unsure, *outputs, self.centers, self._queues, *self._packing,
            EXACT_COLUMNS=tiles.exact_tile(self._packing.D, 0, 32)[1], **tiles.UNFUSED,
            **self._settle._asdict(),
        )  # fmt: skip

    def update(self, centers: Tensor) -> None:
        self.aim(centers)
        for X, _, labels, margins in self._table.blocks(self.labels, self.margins):
            self.follow(X, labels, margins)

    def renumber_centers(self, order: Tensor) -> None:
        """The margins outlast this: a row with a tie has none."""
        if self.centers is not None:
            self.centers = self.centers.index_select(0, order)
