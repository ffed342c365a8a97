"""Pearson's correlation."""

import numpy as np

from fsel._base.memory import fits
from fsel._base.types import EPSILON, Floats, Ints, Mask
from fsel._measures.cells import block_with_gaps
from fsel._measures.exact.rounding import Rounding, round_once, round_variances
from fsel._measures.measure import Gaps, Measure
from fsel._measures.pearson.exact import exact_block
from fsel._measures.pearson.fast import WORST_CANCELLATION, Centres, summed_block
from fsel._tables.profile import row_sums, safe_exponents
from fsel._tables.table import ALL, Table, as_slice, column_strips

LONGEST_COPIED = 8192  # rows; a longer table is read in blocks of rows at each use


class Pearson(Measure):
    uses_blas = True

    def __init__(self, table: Table, gaps: Gaps) -> None:
        self.table, self.gaps = table, gaps
        self.n_columns, n_rows = table.n_columns, table.n_rows
        self.rounding: Rounding = round_once if gaps.pairwise else round_variances
        self.error = (n_rows + 16) * EPSILON
        self.seconds_per_cell = 2e-11 * n_rows
        self.can_travel = fits(24 * len(table.store[0]) * self.n_columns)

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

    def _layout(self) -> Ints:
        """The order in which to store the columns, so that those used together lie together."""
        return self.table.columns

    @np.errstate(all="ignore")
    def _make_unit_vectors(self) -> None:
        n_rows, layout = self.table.n_rows, self._layout()
        units, self.slots = np.empty((self.n_columns, n_rows)), np.argsort(layout)
        self.summed[:] = False
        for strip in column_strips(self.n_columns, n_rows):
            values = self.read(layout[strip])
            awkward = np.flatnonzero(~_standardise(values, units[strip]))
            if len(awkward):
                gappy = np.isnan(values[awkward]).any(axis=1)
                self.summed[layout[strip][awkward[gappy]]] = self.gaps.pairwise
                units[strip][awkward[~gappy]] = _standardised_with_care(values[awkward[~gappy]])
        if n_rows < self.gaps.fewest_rows(n_rows):
            units[:] = np.nan
        if not self.summed.all():
            self.units = units

    def block(self, left: Ints, right: Ints) -> Floats:
        return block_with_gaps(left, right, self.summed, self._products, self._sums)

    def _products(self, left: Ints, right: Ints) -> Floats:
        slots = self.slots[left]
        return column_products(self.units, slots, slots if left is right else self.slots[right])

    def _sums(self, left: Ints, right: Ints) -> Floats:
        return summed_block(self.read, self.table.n_rows, self.centres, self.gaps, left, right)

    def exact_block(self, left: Ints, right: Ints) -> Floats:
        return exact_block(self.read, self.table.n_rows, self.gaps, left, right, self.rounding)


@np.errstate(all="ignore")
def column_products(vectors: Floats, left: Ints, right: Ints) -> Floats:
    chosen = vectors[as_slice(left)]
    # Given the same array twice, NumPy computes half of the product and mirrors it.
    return chosen @ (chosen if left is right else vectors[as_slice(right)]).T


def _standardise(values: Floats, units: Floats) -> Mask:
    """Centre each column and scale it to length 1; return where that plain way is accurate."""
    means = row_sums(values) / values.shape[1]
    np.subtract(values, means[:, None], out=units)
    lengths = np.sqrt(row_sums(units, units))
    units *= (1 / lengths)[:, None]
    accurate: Mask = (lengths > 1e-100) & (lengths < 1e100) & (np.abs(means) < 64 * lengths)
    return accurate


def _standardised_with_care(values: Floats) -> Floats:
    """For extreme scales and offsets. A constant column, or one with an infinity, becomes NaN."""
    low, high = values.min(axis=1), values.max(axis=1)
    values = np.ldexp(values, safe_exponents(low, high)[:, None])
    units: Floats = values - values.mean(axis=1, keepdims=True)
    _standardise(units, units)
    units[low == high] = np.nan
    return units
