"""A table at two scales: a sample in memory to learn from, and all of its rows in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kentron.segmentation.progress import Progress
from kentron.tables import limits
from kentron.tables.columns import Indices, read_alike
from kentron.tables.encoders import Columns
from kentron.tables.reading import Source, open_table
from kentron.tables.sampling import draw_sample, gather
from kentron.tables.table import Reading, Table


@dataclass(frozen=True)
class Sample:
    source: Source
    table: Table
    n_rows: int  # Of the source's records.

    @classmethod
    def of(cls, table: Any, reading: Reading, progress: Progress) -> "Sample":
        progress("Reading", 0, None)
        source = open_table(table, reading)
        table, n_rows = draw_sample(_watched(source, "Reading", progress))
        is_held = isinstance(table.positions, range)  # With its totals and nested cells too.
        return cls(source.holding(table) if is_held else source, table, n_rows)

    @property
    def is_whole(self) -> bool:
        return self.table.n_records == self.n_rows

    @property
    def positions(self) -> Indices:
        """Of the sample's records among all."""
        return np.arange(self.n_rows) if self.is_whole else np.asarray(self.table.positions)

    def at(self, positions: Indices, progress: Progress) -> "Sample":
        """Another sample. The source is read again only for records that this one lacks."""
        if np.isin(positions, self.positions).all():
            records = self.table.records[np.searchsorted(self.positions, positions)]
        else:
            records = gather(_watched(self.source, "Sampling", progress), positions)
        table = self.table.with_records(records, positions)
        return replace(self, table=replace(table, share=len(positions) / self.n_rows))

    def blocks(self, stage: str, progress: Progress) -> Iterator[tuple[slice, Table]]:
        """All of the table, each block with the span of its records."""
        for block in _watched(self.source, stage, progress):
            assert isinstance(block.positions, range)
            yield slice(block.positions.start, block.positions.stop), block

    def column_blocks(
        self, columns: Columns, n_features: int, stage: str, progress: Progress
    ) -> Iterator[Columns]:
        """These columns of the sample in all records, few enough at once to make features of."""
        step = max(1, 4 * limits.BLOCK_BYTES // (8 * n_features))
        if self.is_whole and self.n_rows <= step:
            yield columns
            return
        for block in self.source.blocks():
            for start in range(0, block.n_records, step):
                rows = slice(start, start + step)
                part = block.with_records(block.records[rows], block.positions[rows])
                yield read_alike(columns, part)
                progress(stage, int(part.positions[-1]) + 1, self.n_rows)


def _watched(source: Source, stage: str, progress: Progress) -> Iterator[Table]:
    """The count of rows is estimated from the share of the file that has been read."""
    n_rows = 0
    for block in source.blocks():
        yield block
        n_rows += block.n_records
        progress(stage, n_rows, round(n_rows / block.done))
