"""Which values are present, and how many rows two columns share."""

from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from fsel._base.memory import WIDEST_STRIP
from fsel._base.numerics import Floats, Ints, Mask
from fsel._measures.tiles import covering_tiles
from fsel._tables.batch import Batch, BatchReader, products
from fsel._tables.statistics import profile
from fsel._tables.table import Table

# The shared rows of all pairs as [column, column], for as long as their table lives. They are a
# by-product of Pearson's sums, which a table could compute for itself only in a further pass.
_SHARED_ROWS: "WeakKeyDictionary[Table, Ints]" = WeakKeyDictionary()


class Presence:
    """Which values are present in a batch. Only columns with missing values cost a product.

    `suspects` marks the columns that may have missing values. A sum that is the same for all
    partners is returned as a single row or column, which broadcasts.
    """

    def __init__(self, batch: Batch, suspects: Mask) -> None:
        self.batch = batch
        self.n_columns = len(suspects)
        # Keeping a few complete columns apart would cost more than their products.
        treat_all_alike = suspects.sum() > 0.75 * len(suspects)
        self.incomplete = np.flatnonzero(suspects | treat_all_alike)

    @cached_property
    def _mask(self) -> Mask:
        """Where each incomplete column has a value, as [incomplete column, row]."""
        if not len(self.incomplete):
            return np.empty((0, self.batch.n_rows), bool)
        return self.batch.present(self.incomplete)

    @cached_property
    def _doubles(self) -> Floats:
        """The mask as zeros and ones."""
        return self._mask.astype(np.float64)

    @cached_property
    def _singles(self) -> NDArray[np.float32]:
        """The mask in single precision, which counts a batch's rows exactly and twice as fast."""
        return self._mask.astype(np.float32)

    def sums(self, batch: Batch, terms: Floats, factors: Floats | None = None) -> Floats:
        """Return at [i, j] the sum of terms[i] * factors[i] over the rows where j has a value.

        `terms` and `factors` are laid out like the values of `batch`, which has the same rows.
        """
        if not len(self.incomplete):
            return batch.sums(terms, factors)[:, None]
        if factors is not None:
            terms = terms * factors
        with_incomplete = products(batch.matrix(terms), self._doubles)
        if len(self.incomplete) == self.n_columns:
            return with_incomplete
        return self._for_all_columns(with_incomplete, batch.sums(terms))

    def shared(self, other: "Presence", weights: Floats | None = None) -> Floats:
        """Return at [i, j] the number, or weight, of the rows that i shares with the other's j."""
        total = float(self.batch.n_rows if weights is None else weights.sum())
        if not len(self.incomplete) and not len(other.incomplete):
            return np.full((1, 1), total)

        own: NDArray[Any]
        theirs: NDArray[Any]
        if weights is None:
            own = self._singles
            theirs = other._singles
            their_totals = theirs.sum(axis=1)
        else:
            own = self._doubles * weights
            theirs = other._doubles
            their_totals = theirs @ weights

        # Every complete column on this side has the same row of the outcome.
        of_complete = other._for_all_columns(their_totals[None], total)
        if not len(self.incomplete):
            return of_complete
        of_incomplete = other._for_all_columns(own @ theirs.T, own.sum(axis=1))
        if len(self.incomplete) == self.n_columns:
            return of_incomplete

        shared = np.repeat(of_complete, self.n_columns, axis=0)
        shared[self.incomplete] = of_incomplete
        return shared

    def _for_all_columns(
        self, with_incomplete: NDArray[Any], with_complete: NDArray[Any] | float
    ) -> Floats:
        """Widen sums from [i, incomplete column] to [i, column].

        `with_complete` has, for each i, the sum that all complete columns get.
        """
        sums = np.empty((len(with_incomplete), self.n_columns))
        sums[:] = np.reshape(with_complete, (-1, 1))
        sums[:, self.incomplete] = with_incomplete
        return sums


def shared_rows(table: Table, first: Ints, second: Ints) -> Ints:
    """Return the number of rows in which both columns have a value, for each of these pairs."""
    if not len(first):
        return first

    if table not in _SHARED_ROWS:
        if table.per_pass(len(first)) < table.n_columns**2:
            return _count_shared_rows(table, first, second)
        # A pass is expensive, so this one serves all later questions too.
        shape = (table.n_columns, table.n_columns)
        every_first, every_second = np.indices(shape).reshape(2, -1)
        counts = _count_shared_rows(table, every_first, every_second)
        keep_shared_rows(table, counts.reshape(shape))
    return _SHARED_ROWS[table][first, second]


def keep_shared_rows(table: Table, counts: Ints) -> None:
    """Keep the counts of all pairs, as [column, column], so that `shared_rows` needs no pass."""
    _SHARED_ROWS[table] = counts


def _count_shared_rows(table: Table, first: Ints, second: Ints) -> Ints:
    """Count each pair's shared rows. Only pairs of two incomplete columns take a pass."""
    n_present = profile(table).count
    shared = np.minimum(n_present[first], n_present[second])

    both_incomplete = np.maximum(n_present[first], n_present[second]) < table.n_rows
    pairs = np.flatnonzero(both_incomplete & (first != second))
    if len(pairs):
        count_batch = partial(_count_in_batch, first[pairs], second[pairs])
        shared[pairs] = table.sum_batches(count_batch, WIDEST_STRIP, keep_sparse=True)
    return shared


def _count_in_batch(first: Ints, second: Ints, read: BatchReader) -> Floats:
    """Count each pair's shared rows in one batch."""

    def presence(columns: Ints) -> Presence:
        return Presence(read(columns), np.ones(len(columns), bool))

    counts = np.empty(len(first))
    for tile, pairs, rows, columns in covering_tiles(first, second):
        left = presence(tile.left)
        shared = left.shared(left if tile.symmetric else presence(tile.right))
        counts[pairs] = shared[rows, columns]
    return counts
