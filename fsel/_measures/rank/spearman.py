"""Spearman's correlation: Pearson's, on average ranks.

With weights, a value's rank is the weight below it and half of the weight that ties with it.
"""

import numpy as np

from fsel._base.blocks import cached_runs
from fsel._base.ranking import SAME_SCORE
from fsel._base.types import EPSILON, Floats, Ints, Mask
from fsel._measures.cells import block_of_cells, block_with_gaps
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.exact.rounding import round_deviations, round_variances, rounded_correlation
from fsel._measures.measure import Measure, Settings, Tile
from fsel._measures.pearson.exact import ExactPearson
from fsel._measures.pearson.twins import are_twins
from fsel._measures.pearson.unit_vectors import column_products
from fsel._measures.rank.sorting import SortedStrip, sorted_strips
from fsel._measures.tiles import kernel_width
from fsel._tables.array import ArrayTable
from fsel._tables.batch import row_sums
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
        self.exact = ExactPearson(
            ArrayTable.of_numbers(self.ranks), self.fewest_rows, self.rounding
        )
        self.error, self.tie = (
            (0, SAME_SCORE) if table.is_weighted else ((n_rows + 16) * EPSILON, 0)
        )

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
        n_shared, *sums = self.levels.rank_sums(first, second)
        divisor = DoubleDouble(np.maximum(n_shared.high - 1, 1))
        values = rounded_correlation(self.rounding, *(total / divisor for total in sums))
        values[n_shared.high < self.fewest_rows] = np.nan
        return values

    def exact_block(self, tile: Tile) -> Floats:
        return block_with_gaps(tile, self.gappy, self.exact.block, self._reranked)

    def exact_cells(self, first: Ints, second: Ints) -> Floats:
        values = np.empty(len(first))
        gappy = self.gappy[first] | self.gappy[second]
        for cells, compute in ((gappy, self._reranked_cells), (~gappy, self.exact.cells)):
            if cells.any():
                values[cells] = compute(first[cells], second[cells])
        return values

    def are_twins(self, first: Ints, second: Ints, signs: Floats) -> Mask:
        return are_twins(self.exact.table, first, second, signs)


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
