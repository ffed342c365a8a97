"""Flags and genotypes: the products of whole numbers from 0 to 3 are counts of shared bits."""

from functools import partial

import numpy as np

from fsel._base.memory import CACHED_VALUES, chunks
from fsel._base.numerics import Floats, Words
from fsel._base.workers import on_blas_threads
from fsel._measures.levels import as_bytes
from fsel._measures.tiles import Tile
from fsel._tables.table import MemoryTable

_FEWEST_COLUMNS = 1000  # with fewer, packing the bits takes as long as the product
_LEAST_WORK = 2e10  # rows × columns²; less does not repay loading numba
_LONGEST = 2**24  # rows; n Σxy is exact up to here


class BitPlanes:
    def __init__(self, planes: Words, n_rows: int) -> None:
        from fsel._measures.pearson.bit_kernel import moments  # loads numba

        self.planes, self.n_rows, self.moments = planes, n_rows, np.empty((3, planes.shape[2]))
        self.has_threes = bool((planes[:, 0] & planes[:, 1]).any())
        moments(planes, n_rows, self.moments)

    @classmethod
    def of(cls, table: MemoryTable) -> "BitPlanes | None":
        """If every column spans at most four whole numbers, and the table is large enough."""
        n_rows, n_columns = table.n_rows, table.n_columns
        is_large = n_columns >= _FEWEST_COLUMNS and n_rows * n_columns**2 >= _LEAST_WORK
        if not is_large or not 256 <= n_rows <= _LONGEST or table.is_weighted:
            return None
        if _packed(table, slice(1)) is None:
            return None
        parts, strips = [], chunks(n_columns, max(16, CACHED_VALUES // n_rows))
        for part in on_blas_threads(partial(_packed, table), strips):
            if part is None:
                return None
            parts.append(part)
        return cls(np.ascontiguousarray(np.concatenate(parts).T), n_rows)

    def block(self, tile: Tile) -> Floats:
        from fsel._measures.pearson.bit_kernel import correlate_planes

        values = np.empty(tile.shape)
        left, right = self.planes.take(tile.left, axis=2), self.planes.take(tile.right, axis=2)
        x, y = self.moments.take(tile.left, axis=1), self.moments.take(tile.right, axis=1)
        correlate_planes(left, right, self.n_rows, self.has_threes, x, y, values)
        return values


def _packed(table: MemoryTable, strip: slice) -> Words | None:
    """[column, bit of the value, word of the rows]; None if two bits will not do."""
    if (values := as_bytes(table.read(table.columns[strip]))) is None:
        return None
    codes = (values - values.min(axis=1, keepdims=True)).view(np.uint8)
    if codes.max() > 3:
        return None
    planes = np.zeros((len(codes), 2, 8 * -(-table.n_rows // 64)), np.uint8)
    for bit in range(2):
        packed = np.packbits(codes & (1 << bit), axis=1)
        planes[:, bit, : packed.shape[1]] = packed
    return planes.view(np.uint64)
