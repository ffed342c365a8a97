"""Spearman's correlation: Pearson's, on average ranks."""

import numpy as np

from fsel._base.types import EPSILON, Floats, Ints
from fsel._measures.cells import block_of_cells, block_with_gaps
from fsel._measures.exact.double_double import Wide
from fsel._measures.exact.rounding import as_in_r, round_deviations, round_variances
from fsel._measures.measure import Gaps, Measure
from fsel._measures.pearson.exact import exact_block
from fsel._measures.pearson.measure import column_products
from fsel._measures.rank.sorting import sorted_strips
from fsel._measures.tiles import kernel_width
from fsel._tables.profile import row_sums
from fsel._tables.table import Table, as_slice, column_strips


class Spearman(Measure):
    def __init__(self, table: Table, gaps: Gaps) -> None:
        self.gaps, self.n_columns, self.n_rows = gaps, table.n_columns, table.n_rows
        self.rounding = round_deviations if gaps.pairwise else round_variances
        self.error = (self.n_rows + 16) * EPSILON
        self.seconds_per_cell = 2e-11 * self.n_rows
        self._rank(table)
        self.uses_blas = bool(self.gappy.mean() < 0.01)  # beyond that, the kernel is the work
        if self.gappy.any():
            from fsel._measures.rank.spearman_kernel import Levels

            self.levels = Levels.of_ranks(self.ranks, self.counts)
            self.seconds_per_cell += 2e-9 * self.n_rows * self.gappy.mean()
            self.tile_width = kernel_width(self.seconds_per_cell, self.n_columns)

    def _rank(self, table: Table) -> None:
        """Twice the average rank, less its mean: whole numbers that add up to zero."""
        strips = sorted_strips(table, bytes_per_value=12)
        self.ranks = np.empty((self.n_columns, self.n_rows))
        self.counts = np.empty(self.n_columns, np.int64)
        self.scales = np.empty(self.n_columns)
        untied = np.arange(1.0 - self.n_rows, self.n_rows, 2)
        for strip in strips:
            ranks = self.ranks[strip.columns]
            if strip.starts_run.all():
                ranks.reshape(-1)[strip.places] = untied
            else:
                starts, lengths = strip.runs()
                tied = np.repeat(2.0 * starts + lengths - self.n_rows, lengths)
                ranks.reshape(-1)[strip.places.reshape(-1)] = tied
            self.counts[strip.columns] = strip.counts
            self.scales[strip.columns] = row_sums(ranks, ranks)
        defined = (self.scales > 0) & (self.counts >= self.gaps.fewest_rows(self.n_rows))
        self.scales = 1 / np.sqrt(np.where(defined, self.scales, np.nan))
        self.gappy = (self.counts < self.n_rows) & defined

    def block(self, left: Ints, right: Ints) -> Floats:
        return block_with_gaps(left, right, self.gappy, self._products, self._reranked)

    def _products(self, left: Ints, right: Ints) -> Floats:
        values = column_products(self.ranks, left, right)
        for rows in column_strips(len(left), len(right)):
            values[rows] *= np.multiply.outer(self.scales[left[rows]], self.scales[right])
        return values

    def _reranked(self, left: Ints, right: Ints) -> Floats:
        return block_of_cells(self._reranked_cells, left, right)

    def _reranked_cells(self, first: Ints, second: Ints) -> Floats:
        """Pairs that are ranked again within their shared rows. These sums are exact."""
        counts, *sums = self.levels.rank_sums(first, second)
        divisor = Wide(np.maximum(counts.high - 1, 1))
        values = as_in_r(self.rounding, *(total / divisor for total in sums))
        values[counts.high < self.gaps.fewest_rows(self.n_rows)] = np.nan
        return values

    def exact_block(self, left: Ints, right: Ints) -> Floats:
        return block_with_gaps(left, right, self.gappy, self._exact_products, self._reranked)

    def _exact_products(self, left: Ints, right: Ints) -> Floats:
        def read(columns: Ints, rows: slice) -> Floats:
            return self.ranks[as_slice(columns), rows]

        values = exact_block(read, self.n_rows, self.gaps, left, right, self.rounding)
        values[np.isnan(np.add.outer(self.scales[left], self.scales[right]))] = np.nan
        return values

    def exact_cells(self, first: Ints, second: Ints) -> Floats:
        values = np.empty(len(first))
        gappy = self.gappy[first] | self.gappy[second]
        for cells, compute in ((gappy, self._reranked_cells), (~gappy, super().exact_cells)):
            if cells.any():
                values[cells] = compute(first[cells], second[cells])
        return values
