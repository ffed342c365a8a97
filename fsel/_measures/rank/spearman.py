"""Spearman's correlation: Pearson's, on average ranks.

With weights, a value's rank is the weight below it and half of the weight that ties with it.
"""

from collections import deque
from functools import partial
from typing import Any

import numpy as np

from fsel._base.memory import cached_chunks, chunks
from fsel._base.numerics import Floats, Ints
from fsel._measures.deviations import near_tie
from fsel._measures.levels import Levels, SortedStrip, require_room_for_codes, sorted_strips
from fsel._measures.measure import Measure, Schedule, Settings
from fsel._measures.replay.correlations import (
    round_deviations,
    round_variances,
    rounded_correlation,
)
from fsel._measures.replay.extended import Wide, wide
from fsel._measures.tiles import (
    Tile,
    block_of_cells,
    block_with_missing,
    column_products,
    covering_tiles,
)
from fsel._tables.batch import row_sums
from fsel._tables.columns import LARGEST_EXACT
from fsel._tables.statistics import profile
from fsel._tables.table import MemoryTable


class Spearman(Measure):
    def __init__(self, table: MemoryTable, settings: Settings) -> None:
        self.n_columns, n_rows, self.weights = table.n_columns, table.n_rows, table.weights
        self.fewest_rows, self.tolerance = settings.fewest_rows(n_rows), near_tie(n_rows)
        self.rounding = round_deviations if settings.pairwise else round_variances
        self.replay_cost = None if table.is_weighted else n_rows / 40  # through BLAS again
        counts = profile(table).count if settings.pairwise else np.full(self.n_columns, n_rows)
        self.incomplete = (counts < n_rows) & (counts >= self.fewest_rows)

        require_room_for_codes(table, 8)
        self.ranks, self.scales = np.empty((self.n_columns, n_rows)), np.empty(self.n_columns)
        strips = map(self._ranked, sorted_strips(table))
        seconds = (2e-11 + 2e-9 * self.incomplete.mean()) * n_rows
        if self.incomplete.any():
            self.levels = Levels.of(table, strips)
            self.schedule = Schedule.of_a_kernel(settings.workers, self.n_columns, seconds)
        else:
            deque(strips, maxlen=0)
            self.schedule = Schedule(settings.workers, seconds_per_cell=seconds, uses_blas=True)

    def _ranked(self, strip: SortedStrip) -> SortedStrip:
        """Keep these columns' ranks, and 1 / their length; which is NaN for a column with a gap."""
        ranks = self.ranks[strip.columns]
        ranks.reshape(-1)[strip.places] = _centred_ranks(strip, self.weights)
        if self.weights is not None:
            ranks *= np.sqrt(self.weights)
        is_whole = strip.counts >= max(self.fewest_rows, ranks.shape[1])
        defined = is_whole & strip.starts_run[:, 1:].any(axis=1)
        self.scales[strip.columns] = 1 / np.sqrt(np.where(defined, row_sums(ranks, ranks), np.nan))
        return strip

    def block(self, tile: Tile) -> Floats:
        return block_with_missing(
            tile, self.incomplete, self._products, partial(block_of_cells, self._reranked)
        )

    def _products(self, tile: Tile) -> Floats:
        values = column_products(self.ranks, tile)
        for rows in cached_chunks(*tile.shape):
            values[rows] *= np.multiply.outer(self.scales[tile.left[rows]], self.scales[tile.right])
        return values

    def _reranked(self, first: Ints, second: Ints) -> Floats:
        """Pairs that are ranked again within their shared rows. Unweighted, these are exact."""
        from fsel._measures.rank.spearman_kernel import rank_sums, weighted_rank_sums  # loads numba

        n_codes, shape = self.ranks.shape[1] + 1, (4, 2, len(first))
        if self.weights is None:
            out: Any = np.zeros(shape, np.int64)
            rank_sums(self.levels, first, second, np.zeros((2, n_codes), np.int32), out)
        else:
            out = np.zeros(shape)
            weighted_rank_sums(
                self.levels, self.weights, first, second, np.zeros((5, n_codes)), out
            )
        return self._rounded(
            out[0, 1], *(wide(high * 2.0**32) + wide(low) for high, low in out[1:])
        )

    def _rounded(self, n_shared: Floats, *sums: Wide) -> Floats:
        divisor = wide(np.maximum(n_shared - 1, 1))
        values = rounded_correlation(self.rounding, *(total / divisor for total in sums))
        return np.where(n_shared < self.fewest_rows, np.nan, values)

    def replay(self, first: Ints, second: Ints) -> Floats:
        """R's sums of ranks are exact, and so are these."""
        values, gappy = np.empty(len(first)), self.incomplete[first] | self.incomplete[second]
        if gappy.any():
            values[gappy] = self._reranked(first[gappy], second[gappy])
        complete, n_rows = np.flatnonzero(~gappy), self.ranks.shape[1]
        for tile, pairs, i, j in covering_tiles(first[complete], second[complete]):
            totals = wide(np.zeros((3, len(pairs))))
            # Each term is under n², so doubles hold the sum of so many exactly.
            for rows in chunks(n_rows, max(LARGEST_EXACT // n_rows**2, 256)):
                x, y = self.ranks[tile.left, rows], self.ranks[tile.right, rows]
                totals = totals + wide([(x @ y.T)[i, j], row_sums(x, x)[i], row_sums(y, y)[j]])
            values[complete[pairs]] = self._rounded(
                np.array(n_rows), totals[0], totals[1], totals[2]
            )
        return values


def _centred_ranks(strip: SortedStrip, weights: Floats | None) -> Floats:
    """In sorted order: twice the average rank, less its mean. Unweighted, a whole number."""
    n_rows, has_ties = strip.order.shape[1], not strip.starts_run.all()
    if weights is None and not has_ties:
        return np.arange(1.0 - n_rows, n_rows, 2)
    if weights is None:
        starts, lengths = strip.runs()
        return np.repeat(2.0 * starts + lengths - n_rows, lengths).reshape(strip.order.shape)
    # Summed from either end: the total less the weight below would lose the lightest rows.
    in_order, (below, above) = weights[strip.order], np.zeros((2, *strip.order.shape))
    np.cumsum(in_order[:, :-1], axis=1, out=below[:, 1:])
    np.cumsum(in_order[:, :0:-1], axis=1, out=above[:, -2::-1])
    if not has_ties:
        return np.asarray(below - above)
    firsts, lengths = np.flatnonzero(strip.starts_run), strip.runs()[1]
    of_runs = below.take(firsts) - above.take(firsts + lengths - 1)
    return np.repeat(of_runs, lengths).reshape(strip.order.shape)
