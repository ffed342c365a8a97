"""Pearson's r as the inner product of columns that are centred and scaled to length 1."""

import numpy as np

from fsel._base.memory import cached_chunks
from fsel._base.numerics import Floats, Ints
from fsel._measures.tiles import Tile, column_products
from fsel._tables.batch import row_sums
from fsel._tables.table import MemoryTable


class UnitVectors:
    """A copy of a table in which each column is centred and has length 1.

    `layout` is the order in which to store the columns. Those that are used together should be
    neighbours, since a tile of neighbours is read without a copy.

    Attributes
    ----------
    vectors
        [column, row], with the columns in the order of `layout`.
    positions
        Where each of the table's columns is in `vectors`.
    accurate
        Whether each of the table's columns can be correlated this way. One that cannot, such as a
        constant column or one with a missing value, is all NaN.
    """

    @np.errstate(all="ignore")
    def __init__(self, table: MemoryTable, layout: Ints) -> None:
        self.vectors = np.empty((table.n_columns, table.n_rows))
        self.positions = np.argsort(layout)
        self.accurate = np.empty(table.n_columns, bool)
        weights = None if table.weights is None else table.weights / table.weights.mean()

        for strip in cached_chunks(table.n_columns, table.n_rows):
            values = table.read(layout[strip])
            totals = row_sums(values) if weights is None else np.einsum("ij,j->i", values, weights)

            vectors = self.vectors[strip]  # a view, which is filled in place
            np.subtract(values, totals[:, None] / table.n_rows, out=vectors)
            if weights is not None:
                vectors *= np.sqrt(weights)
            lengths = np.sqrt(row_sums(vectors, vectors))

            # Squares within 1e±200 neither overflow nor lose their terms to underflow.
            accurate = (lengths > 1e-100) & (lengths < 1e100)
            # A mean that is off by δ changes r by (δ / sd)², and rounding leaves δ ≤ nε |mean|.
            # With |mean| < 64 · length = 64 √n · sd, the change is at most n³ (64 ε)², which is
            # under ε for the few thousand rows of a table that is copied.
            accurate &= np.abs(totals) < 64 * table.n_rows * lengths

            vectors *= np.where(accurate, 1 / lengths, np.nan)[:, None]
            self.accurate[layout[strip]] = accurate

    def block(self, tile: Tile) -> Floats:
        """Return the tile's correlations, as [left, right]."""
        return column_products(self.vectors, tile.through(self.positions))
