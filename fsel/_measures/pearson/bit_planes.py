"""Pearson's r for binary columns and genotypes.

Whole numbers from 0 to 3 fit in two bits, so their sums of products are counts of shared bits.
"""

from functools import partial
from math import ceil

import numpy as np

from fsel._base.memory import CACHED_VALUES, chunks
from fsel._base.numerics import Floats, Words
from fsel._base.workers import on_blas_threads
from fsel._measures.levels import as_bytes
from fsel._measures.tiles import Tile
from fsel._tables.table import MemoryTable

_FEWEST_COLUMNS = 1000  # with fewer, packing the bits takes as long as the product
_LEAST_WORK = 2e10  # rows × columns²; less does not repay loading numba
_FEWEST_ROWS = 256
_MOST_ROWS = 2**24  # n Σxy is exact up to here


class BitPlanes:
    """A table packed into two bits a value. `planes` is [word of 64 rows, bit, column]."""

    def __init__(self, planes: Words, n_rows: int) -> None:
        from fsel._measures.pearson.bit_kernel import fill_moments  # loads numba

        self.planes = planes
        self.n_rows = n_rows
        self.has_threes = bool((planes[:, 0] & planes[:, 1]).any())
        self.moments = np.empty((3, planes.shape[2]))
        fill_moments(planes, n_rows, self.moments)

    @classmethod
    def of(cls, table: MemoryTable) -> "BitPlanes | None":
        """Return the table packed, or None if that is impossible or not worth the time.

        Every column must span at most four whole numbers, with no missing value.
        """
        n_rows = table.n_rows
        n_columns = table.n_columns
        is_large = n_columns >= _FEWEST_COLUMNS and n_rows * n_columns**2 >= _LEAST_WORK
        if not is_large or not _FEWEST_ROWS <= n_rows <= _MOST_ROWS or table.is_weighted:
            return None
        # The first column rules out most tables, before any thread starts.
        if _packed(table, slice(1)) is None:
            return None

        strips = chunks(n_columns, max(16, CACHED_VALUES // n_rows))
        parts = []
        for part in on_blas_threads(partial(_packed, table), strips):
            if part is None:
                return None
            parts.append(part)
        return cls(np.ascontiguousarray(np.concatenate(parts).T), n_rows)

    def block(self, tile: Tile) -> Floats:
        """Return the tile's correlations, as [left, right]."""
        from fsel._measures.pearson.bit_kernel import correlate_planes  # loads numba

        left = self.planes.take(tile.left, axis=2)
        right = self.planes.take(tile.right, axis=2)
        left_moments = self.moments.take(tile.left, axis=1)
        right_moments = self.moments.take(tile.right, axis=1)
        values = np.empty(tile.shape)
        correlate_planes(
            left, right, self.n_rows, self.has_threes, left_moments, right_moments, values
        )
        return values


def _packed(table: MemoryTable, strip: slice) -> Words | None:
    """Return a strip of columns as [column, bit, word], or None if two bits are not enough."""
    values = as_bytes(table.read(table.columns[strip]))
    if values is None:
        return None
    # A difference beyond 127 wraps around, and is right again when read as unsigned.
    codes = (values - values.min(axis=1, keepdims=True)).view(np.uint8)
    if codes.max() > 3:
        return None

    n_words = ceil(table.n_rows / 64)
    planes = np.zeros((len(codes), 2, 8 * n_words), np.uint8)
    for bit in range(2):
        packed = np.packbits(codes & (1 << bit), axis=1)
        planes[:, bit, : packed.shape[1]] = packed
    return planes.view(np.uint64)
