"""Pearson's correlation."""

import numpy as np

from fsel._measures.exact_pearson import exact_block
from fsel._measures.measure import Gaps, Measure, block_with_gaps
from fsel._measures.profile import safe_exponents
from fsel._measures.rounding import Rounding, round_once, round_variances
from fsel._measures.summed_pearson import WORST_CANCELLATION, Centres, summed_block
from fsel._memory import fits
from fsel._table import ALL, Table, as_slice, column_strips
from fsel._types import EPSILON, Floats, Ints

LONGEST_COPIED = 8192  # rows; a longer table is read in blocks of rows at each use


class Pearson(Measure):
    uses_blas = True

    def __init__(self, table: Table, gaps: Gaps) -> None:
        self.table, self.gaps = table, gaps
        self.n_columns, n_rows = table.n_columns, table.n_rows
        self.rounding: Rounding = round_once if gaps.pairwise else round_variances
        self.error = (n_rows + 16) * EPSILON
        self.seconds_per_cell = 2e-11 * n_rows
        self.can_travel = fits(24 * n_rows * self.n_columns)

        # A column goes through sums if it has no unit vector, whose products are correlations.
        self.summed = np.ones(self.n_columns, bool)
        self.units = np.empty((0, 0))
        if n_rows <= LONGEST_COPIED and fits(16 * n_rows * self.n_columns):
            self._make_unit_vectors()
            if self.summed.mean() > 0.25:
                self.tile_width = 384  # sums take a dozen arrays of the tile's size
        if self.summed.any():
            self.centres = Centres(self.read, n_rows, self.n_columns)
            self.error *= WORST_CANCELLATION

    def read(self, columns: Ints, rows: slice = ALL) -> Floats:
        return self.table.read(columns, rows)

    @np.errstate(all="ignore")
    def _make_unit_vectors(self) -> None:
        """Centre each column and scale it to length 1. One that has no correlations becomes NaN."""
        n_rows = self.table.n_rows
        units = np.empty((self.n_columns, n_rows))
        columns = self.table.columns
        for strip in column_strips(self.n_columns, n_rows):
            values, unit = self.read(columns[strip]), units[strip]
            low, high = values.min(axis=1), values.max(axis=1)
            self.summed[strip] = np.isnan(low) & self.gaps.pairwise
            if (exponents := safe_exponents(low, high)).any():
                values = np.ldexp(values, exponents[:, None])
            np.subtract(values, _means(values), out=unit)
            if (np.abs(high) > 64 * (high - low)).any():
                unit -= _means(unit)  # far from zero, the first mean is too coarse
            lengths = np.sqrt(np.einsum("ij,ij->i", unit, unit))
            defined = (low < high) & (n_rows >= self.gaps.fewest_rows(n_rows))
            unit *= np.where(defined, 1 / lengths, np.nan)[:, None]
        if not self.summed.all():
            self.units = units

    def block(self, left: Ints, right: Ints) -> Floats:
        return block_with_gaps(left, right, self.summed, self._products, self._sums)

    def _products(self, left: Ints, right: Ints) -> Floats:
        return column_products(self.units, left, right)

    def _sums(self, left: Ints, right: Ints) -> Floats:
        return summed_block(self.read, self.table.n_rows, self.centres, self.gaps, left, right)

    def exact_block(self, left: Ints, right: Ints) -> Floats:
        return exact_block(self.read, self.table.n_rows, self.gaps, left, right, self.rounding)


@np.errstate(all="ignore")
def column_products(vectors: Floats, left: Ints, right: Ints) -> Floats:
    chosen = vectors[as_slice(left)]
    # Given the same array twice, NumPy computes half of the product and mirrors it.
    return chosen @ (chosen if left is right else vectors[as_slice(right)]).T


def _means(values: Floats) -> Floats:
    return np.einsum("ij->i", values)[:, None] / values.shape[1]  # type: ignore[no-any-return]
