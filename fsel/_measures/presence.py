"""Which values are present, and how many rows two columns share."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsel._base.memory import WIDEST_STRIP
from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.tiles import covering_tiles
from fsel._tables.batch import Batch, BatchReader, products
from fsel._tables.statistics import profile
from fsel._tables.table import Table


class Presence:
    """Which values are present in a batch. Only columns with gaps cost a product.

    A sum that is the same for all partners comes as a single row or column, which broadcasts.
    """

    def __init__(self, batch: Batch, suspects: Mask) -> None:
        self.batch, self.n_columns = batch, len(suspects)
        # Keeping a few complete columns apart would cost more than their products.
        self.incomplete = np.flatnonzero(suspects | (suspects.mean() > 0.75))

    @cached_property
    def _mask(self) -> Mask:
        if not len(self.incomplete):
            return np.empty((0, self.batch.n_rows), bool)
        return self.batch.present(self.incomplete)

    @cached_property
    def _ones(self) -> Floats:
        return self._mask.astype(np.float64)

    @cached_property
    def _countable(self) -> NDArray[np.float32]:
        """Single precision counts a batch's rows exactly, and twice as fast."""
        return self._mask.astype(np.float32)

    def sums(self, batch: Batch, terms: Floats, factors: Floats | None = None) -> Floats:
        """[i, j] is the sum of a batch's terms[i] * factors[i] where column j has a value."""
        if not len(self.incomplete):
            return batch.sums(terms, factors)[:, None]
        terms = terms if factors is None else terms * factors
        with_gappy = products(batch.matrix(terms), self._ones)
        if len(self.incomplete) == self.n_columns:
            return with_gappy
        return self._among_complete(with_gappy, batch.sums(terms))

    def _among_complete(self, with_gappy: NDArray[Any], with_complete: Any) -> Floats:
        sums = np.empty((len(with_gappy), self.n_columns))
        sums[:] = np.reshape(with_complete, (-1, 1))
        sums[:, self.incomplete] = with_gappy
        return sums

    def shared(self, other: "Presence", weights: Floats | None = None) -> Floats:
        """[i, j] is the number, or weight, of the rows that column i shares with the other's j."""
        total = float(self.batch.n_rows if weights is None else weights.sum())
        if not len(self.incomplete) and not len(other.incomplete):
            return np.full((1, 1), total)
        own: NDArray[Any] = self._countable if weights is None else self._ones * weights
        theirs: NDArray[Any] = other._countable if weights is None else other._ones
        their_totals = theirs.sum(axis=1) if weights is None else theirs @ weights
        with_complete = other._among_complete(their_totals[None], total)
        if not len(self.incomplete):
            return with_complete
        with_gappy = other._among_complete(own @ theirs.T, own.sum(axis=1))
        if len(self.incomplete) == self.n_columns:
            return with_gappy
        shared = np.repeat(with_complete, self.n_columns, axis=0)
        shared[self.incomplete] = with_gappy
        return shared


def shared_rows(table: Table, first: Ints, second: Ints) -> Ints:
    return table.remembered(find_shared_rows, first, second) if len(first) else first


def find_shared_rows(table: Table, first: Ints, second: Ints) -> Ints:
    own = profile(table).count
    shared = np.minimum(own[first], own[second])
    are_gappy = np.maximum(own[first], own[second]) < table.n_rows
    if len(both := np.flatnonzero(are_gappy & (first != second))):
        of_batch = partial(_count_shared, first[both], second[both])
        shared[both] = table.sum_batches(of_batch, WIDEST_STRIP, keep_sparse=True)
    return shared


def _count_shared(first: Ints, second: Ints, read: BatchReader) -> Floats:
    def presence(columns: Ints) -> Presence:
        return Presence(read(columns), np.ones(len(columns), bool))

    counts = np.empty(len(first))
    for tile, pairs, rows, columns in covering_tiles(first, second):
        left = presence(tile.left)
        counts[pairs] = left.shared(left if tile.symmetric else presence(tile.right))[rows, columns]
    return counts
