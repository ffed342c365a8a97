"""Pearson's r from sums over batches of rows: for missing values, and for tables too long to copy.

With weights w, and x and y the deviations from a rough centre, on a pair's shared rows

    r = (Σwxy − Σwx Σwy / Σw) / √((Σwx² − (Σwx)² / Σw) (Σwy² − (Σwy)² / Σw)).

A column is centred once, and that centre may not suit the rows that it shares with another. The
sums of such a cell cancel, and `recentred.py` computes it again.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fsel._base.numerics import Floats, Mask
from fsel._base.workers import Workers
from fsel._measures.deviations import Deviations, Scale, rough_scale, spread
from fsel._measures.measure import Measure, Schedule
from fsel._measures.pearson.recentred import recentred
from fsel._measures.presence import keep_shared_rows
from fsel._measures.tiles import Tile
from fsel._tables.batch import BatchReader, products
from fsel._tables.table import Table, add_each

NARROW_TILE = 384  # columns; the sums take a dozen arrays of the tile's size


class _Moments(NamedTuple):
    """One side's sums on each pair's shared rows. They broadcast to [own column, other column]."""

    total: Floats  # Σwx
    squares: Floats  # Σwx²
    n_infinite: Floats

    def transposed(self) -> "_Moments":
        return _Moments(self.total.T, self.squares.T, self.n_infinite.T)


class _Sums(NamedTuple):
    """A tile's sums on each pair's shared rows. The arrays broadcast to [left, right]."""

    n_rows: Floats
    weight: Floats  # Σw
    products: Floats  # Σwxy
    left: _Moments
    right: _Moments | None = None  # as [right, left]; None if the tile is symmetric


class BatchSums(Measure):
    """Pearson's r on each pair's shared rows, undefined if they are fewer than `fewest_rows`."""

    def __init__(self, table: Table, fewest_rows: int) -> None:
        self.table = table
        self.n_columns = table.n_columns
        self.fewest_rows = fewest_rows
        self.scale = rough_scale(table, table.columns)
        self.schedule = Schedule(Workers(), table.per_pass(NARROW_TILE))

    @np.errstate(all="ignore")
    def block(self, tile: Tile) -> Floats:
        left_scale = self.scale.of(tile.left)
        right_scale = self.scale.of(tile.right)
        sum_batch = partial(_sums_of_batch, tile, left_scale, right_scale)
        sums = self.table.sum_batches(sum_batch, max(tile.shape), _add_sums, keep_sparse=True)
        if tile.symmetric and np.array_equal(tile.left, self.table.columns):
            keep_shared_rows(self.table, np.full(tile.shape, sums.n_rows, np.int64))

        x = sums.left
        y = (x if sums.right is None else sums.right).transposed()
        weight = sums.weight
        if tile.symmetric and self.table.is_weighted:
            # Weights that are summed in two orders may differ in the last bit; the matrix must not.
            weight = (weight + weight.T) / 2

        x_spread, x_is_accurate = spread(x.total, x.squares, weight)
        y_spread, y_is_accurate = spread(y.total, y.squares, weight)
        r = sums.products
        r -= x.total * y.total / weight
        r /= np.sqrt(x_spread * y_spread)  # with a single root, a column's copy gets exactly 1

        defined = np.logical_and.outer(left_scale.varies, right_scale.varies)
        defined &= (sums.n_rows >= self.fewest_rows) & (x.n_infinite + y.n_infinite == 0)
        self._recompute(r, tile, cancelled=defined & ~(x_is_accurate & y_is_accurate))
        r[~defined] = np.nan
        return np.asarray(r)

    def _recompute(self, r: Floats, tile: Tile, cancelled: Mask) -> None:
        """Overwrite the cells of `r` whose sums cancelled, centring each pair on its own rows."""
        cells = np.flatnonzero(np.triu(cancelled, 1) if tile.symmetric else cancelled)
        if not len(cells):
            return
        rows, columns = np.divmod(cells, tile.shape[1])  # far faster than a 2-D `nonzero`
        values = recentred(self.table, tile.left[rows], tile.right[columns], self.scale.exponents)
        r[rows, columns] = values
        if tile.symmetric:
            r[columns, rows] = values


@np.errstate(all="ignore")
def _sums_of_batch(tile: Tile, left_scale: Scale, right_scale: Scale, read: BatchReader) -> _Sums:
    """Return a tile's sums over one batch of rows."""
    x = Deviations(read(tile.left), left_scale)
    y = x if tile.symmetric else Deviations(read(tile.right), right_scale)

    weights = x.batch.weights
    n_rows = x.presence.shared(y.presence)
    weight = n_rows if weights is None else x.presence.shared(y.presence, weights)
    xy = products(x.batch.matrix(x.terms), y.batch.matrix(y.terms))

    if not tile.symmetric:
        return _Sums(n_rows, weight, xy, _Moments(*x.beside(y)), _Moments(*y.beside(x)))
    if len(x.presence.incomplete):
        return _Sums(n_rows, weight, xy, _Moments(*x.beside(x)))
    # The usual case has its moments already, and a long table feels each further step.
    moments = _Moments(
        total=x.totals[:, None],
        squares=xy.diagonal()[:, None].copy(),
        n_infinite=np.zeros((1, 1)),
    )
    return _Sums(n_rows, weight, xy, moments)


def _add_sums(one: _Sums, other: _Sums) -> _Sums:
    """Return the sums over the rows of two batches."""
    right = None
    if one.right is not None and other.right is not None:
        right = _Moments(*add_each(one.right, other.right))
    return _Sums(
        n_rows=one.n_rows + other.n_rows,
        weight=one.weight + other.weight,
        products=one.products + other.products,
        left=_Moments(*add_each(one.left, other.left)),
        right=right,
    )
