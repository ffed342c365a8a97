"""Pearson's r from sums over batches of rows: for gaps, and for tables that are not to be copied.

A column is centred once, and that may not suit the rows that it shares with another. The sums of
such a cell cancel, and `recentred.py` computes it again.
"""

from functools import partial

import numpy as np

from fsel._base.numerics import Floats
from fsel._base.workers import Workers
from fsel._measures.deviations import Deviations, Scale, rough_scale, spread
from fsel._measures.measure import Measure, Schedule
from fsel._measures.pearson.recentred import recentred
from fsel._measures.presence import find_shared_rows
from fsel._measures.tiles import Tile
from fsel._tables.batch import BatchReader, products
from fsel._tables.table import Table, add_each

NARROW_TILE = 384  # columns; sums take a dozen arrays of the tile's size


class BatchSums(Measure):
    def __init__(self, table: Table, fewest_rows: int) -> None:
        self.table, self.n_columns, self.fewest_rows = table, table.n_columns, fewest_rows
        self.scale = rough_scale(table, table.columns)
        self.schedule = Schedule(Workers(), table.per_pass(NARROW_TILE))

    @np.errstate(all="ignore")
    def block(self, tile: Tile) -> Floats:
        left, right = self.scale.of(tile.left), self.scale.of(tile.right)
        of_batch = partial(_sums_of_batch, tile, left, right)
        n_rows, weight, values, x, xx, x_infinite, *of_y = self.table.sum_batches(
            of_batch, max(tile.shape), add_each, keep_sparse=True
        )
        if tile.symmetric and np.array_equal(tile.left, self.table.columns):  # spares a pass
            self.table.known[find_shared_rows] = np.full(tile.shape, n_rows, np.int64).ravel()
        y, yy, y_infinite = (total.T for total in of_y or (x, xx, x_infinite))
        if tile.symmetric and self.table.is_weighted:
            # Weights that are summed in two orders may differ in the last bit; the matrix must not.
            weight = (weight + weight.T) / 2
        (x_spread, x_is_accurate) = spread(x, xx, weight)
        (y_spread, y_is_accurate) = spread(y, yy, weight)
        values -= x * y / weight
        values /= np.sqrt(x_spread * y_spread)  # one root gives a copy exactly 1

        defined = np.logical_and.outer(left.varies, right.varies)
        defined &= (n_rows >= self.fewest_rows) & (x_infinite + y_infinite == 0)
        cancelled = defined & ~(x_is_accurate & y_is_accurate)
        cells = np.flatnonzero(np.triu(cancelled, 1) if tile.symmetric else cancelled)
        rows, columns = np.divmod(cells, tile.shape[1])  # far faster than a 2-D `nonzero`
        if len(rows):
            again = recentred(
                self.table, tile.left[rows], tile.right[columns], self.scale.exponents
            )
            values[rows, columns] = again
            if tile.symmetric:
                values[columns, rows] = again
        values[~defined] = np.nan
        return np.asarray(values)


@np.errstate(all="ignore")
def _sums_of_batch(tile: Tile, left: Scale, right: Scale, read: BatchReader) -> list[Floats]:
    """On each pair's shared rows: n, Σw, Σwxy, and what `Deviations.beside` gives for either side.

    They broadcast to [left, right]; the right side's come transposed, or not at all if symmetric.
    """
    x = Deviations(read(tile.left), left)
    y = x if tile.symmetric else Deviations(read(tile.right), right)
    n_rows, weights = x.presence.shared(y.presence), x.batch.weights
    weight = n_rows if weights is None else x.presence.shared(y.presence, weights)
    xy = products(x.batch.matrix(x.terms), y.batch.matrix(y.terms))
    if not tile.symmetric:
        return [n_rows, weight, xy, *x.beside(y), *y.beside(x)]
    if len(x.presence.incomplete):
        return [n_rows, weight, xy, *x.beside(x)]
    # The usual case has its moments already, and a long table feels each further step.
    return [n_rows, weight, xy, x.totals[:, None], xy.diagonal()[:, None].copy(), np.zeros((1, 1))]
