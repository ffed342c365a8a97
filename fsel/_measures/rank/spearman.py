"""Spearman's correlation: Pearson's, on average ranks.

With weights, a value's rank is the weight below it and half of the weight that ties with it.
"""

import numpy as np

from fsel._base.memory import cached_runs, runs
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import EPSILON, Floats, Ints
from fsel._measures.cells import block_of_cells, block_with_gaps, covering_tiles
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.pearson.unit_vectors import column_products
from fsel._measures.rank.sorting import SortedStrip, sorted_strips
from fsel._measures.replay.correlations import (
    round_deviations,
    round_variances,
    rounded_correlation,
)
from fsel._measures.replay.extended import Wide, wide
from fsel._measures.tiles import kernel_width
from fsel._tables.batch import row_sums
from fsel._tables.columns import LARGEST_EXACT
from fsel._tables.profile import rows_present
from fsel._tables.table import MemoryTable, Table


class Spearman(Measure):
    def __init__(self, table: Table, settings: Settings) -> None:
        table = table.in_memory()
        self.n_columns, n_rows = table.n_columns, table.n_rows
        self.fewest_rows = settings.fewest_rows(n_rows)
        self.rounding = round_deviations if settings.pairwise else round_variances
        self.gappy = np.zeros(self.n_columns, bool)
        if settings.pairwise:
            counts = rows_present(table)
            self.gappy = (counts < n_rows) & (counts >= self.fewest_rows)
        self._rank(table)
        if table.is_weighted:
            self.tolerance = SAME_SCORE
        else:
            # The ranks are centred, so no sum cancels. Their products go through BLAS again.
            self.tolerance, self.replay_cost = 2 * (n_rows + 16) * EPSILON, n_rows / 40

        self.seconds_per_cell = (2e-11 + 2e-9 * self.gappy.mean()) * n_rows
        self.uses_blas = bool(self.gappy.mean() < 0.01)  # beyond that, the kernel is the work
        if self.gappy.any():
            self.tile_width = kernel_width(self.seconds_per_cell, self.n_columns)

    def _rank(self, table: MemoryTable) -> None:
        strips = sorted_strips(table, bytes_per_value=16 if self.gappy.any() else 8)
        self.ranks, self.scales = np.empty((self.n_columns, table.n_rows)), np.empty(self.n_columns)
        levels = []
        for strip in strips:
            ranks = self.ranks[strip.columns]
            ranks.reshape(-1)[strip.places] = _centred_ranks(strip, table.weights)
            if table.weights is not None:
                ranks *= np.sqrt(table.weights)
            if (strip.counts < table.n_rows).any():
                ranks.reshape(-1)[strip.places[strip.gaps()]] = np.nan
            squares, varies = row_sums(ranks, ranks), strip.starts_run[:, 1:].any(axis=1)
            defined = varies & (strip.counts >= self.fewest_rows)
            self.scales[strip.columns] = 1 / np.sqrt(np.where(defined, squares, np.nan))
            if self.gappy.any():
                from fsel._measures.rank.spearman_kernel import Levels  # loads numba

                levels.append(Levels.of(strip, table.weights))
        if levels:
            self.levels = Levels.joined(levels)

    def block(self, tile: Tile) -> Floats:
        return block_with_gaps(tile, self.gappy, self._products, self._reranked)

    def _products(self, tile: Tile) -> Floats:
        values = column_products(self.ranks, tile)
        for rows in cached_runs(*tile.shape):
            values[rows] *= np.multiply.outer(self.scales[tile.left[rows]], self.scales[tile.right])
        return values

    def _reranked(self, tile: Tile) -> Floats:
        return block_of_cells(self._reranked_cells, tile)

    def _reranked_cells(self, first: Ints, second: Ints) -> Floats:
        """Pairs that are ranked again within their shared rows. Unweighted, these are exact."""
        counts, *limbs = self.levels.rank_sums(first, second)
        return self._rounded(counts[1], *(wide(high) + wide(low) for high, low in limbs))

    def _rounded(self, n_shared: Floats, *sums: Wide) -> Floats:
        divisor = wide(np.maximum(n_shared - 1, 1))
        values = rounded_correlation(self.rounding, *(total / divisor for total in sums))
        return np.where(n_shared < self.fewest_rows, np.nan, values)

    def replay(self, first: Ints, second: Ints) -> Floats:
        """R's sums of ranks are exact, and so are these."""
        values, gappy = np.empty(len(first)), self.gappy[first] | self.gappy[second]
        if gappy.any():
            values[gappy] = self._reranked_cells(first[gappy], second[gappy])
        complete, n_rows = np.flatnonzero(~gappy), self.ranks.shape[1]
        for tile, pairs, i, j in covering_tiles(first[complete], second[complete]):
            totals = wide(np.zeros((3, len(pairs))))
            # Each term is under n², so doubles hold the sum of so many exactly.
            for rows in runs(n_rows, max(LARGEST_EXACT // n_rows**2, 256)):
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
