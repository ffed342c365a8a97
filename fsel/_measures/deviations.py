"""Deviations from a rough centre, ready for summing, and bounds on the errors of their sums.

In the formulas, w is a row's weight and d is a value's deviation from its column's centre.
"""

from typing import NamedTuple

import numpy as np

from fsel._base.memory import WIDEST_STRIP, chunks
from fsel._base.numerics import EPSILON, Floats, Ints, Mask
from fsel._measures.presence import Presence
from fsel._tables.batch import Batch
from fsel._tables.statistics import profile, safe_exponents
from fsel._tables.summaries import Profile
from fsel._tables.table import Table

# A cell is ill-conditioned if a centred sum of squares is this many times smaller than Σwd².
WORST_CANCELLATION = 16


class Scale(NamedTuple):
    """How values become deviations: d = x · 2**exponent − centre. Each field is [column]."""

    exponents: Ints
    centres: Floats
    varies: Mask  # whether the column has two different finite values

    def of(self, columns: Ints | slice) -> "Scale":
        """Return the scale of these columns only."""
        return Scale(self.exponents[columns], self.centres[columns], self.varies[columns])


@np.errstate(all="ignore")
def rough_scale(table: Table, columns: Ints) -> Scale:
    """Return a scale that centres each column on a point near its middle.

    A sample of the rows is usually enough. A column is read in full only if its sample is constant
    or has no finite median.
    """
    low = np.empty(len(columns))
    high = np.empty(len(columns))
    centres = np.empty(len(columns))
    for strip in chunks(len(columns), WIDEST_STRIP):
        sample = np.sort(table.row_sample(columns[strip]))  # missing values come last
        summary = Profile.of(Batch(sample))
        low[strip] = summary.low
        high[strip] = summary.high
        quartile_positions = np.outer([1, 2, 3], summary.count) // 4
        q1, median, q3 = sample[np.arange(len(sample)), quartile_positions]
        # Zero will do where it lies near most values, and it spares a subtraction.
        centres[strip] = np.where(np.abs(median) <= q3 - q1, 0, median)

    unknown = np.flatnonzero(~(low < high) | ~np.isfinite(centres))
    if len(unknown):
        summary = profile(table, columns[unknown])
        low[unknown] = summary.low
        high[unknown] = summary.high
        centres[unknown] = np.where(np.isfinite(centres[unknown]), centres[unknown], summary.middle)

    exponents = safe_exponents(low, high)
    centres = np.nan_to_num(np.ldexp(centres, exponents)) * table.may_be_shifted(columns)
    return Scale(exponents, centres, varies=low < high)


class SharedSums(NamedTuple):
    """A column's sums over the rows in which a partner column has a value.

    Each field broadcasts to [column, partner].
    """

    sums: Floats  # Σwd
    squares: Floats  # Σwd²
    n_infinite: Floats


class Deviations:
    """A batch of rows, scaled, centred and weighted.

    Attributes
    ----------
    terms
        d √w, shaped like the batch's values. It is 0 where a value is missing or infinite.
    totals
        Σwd for each column.
    root_weights
        √w, shaped like `terms`, or None without weights.
    infinite
        1 for an infinite value and 0 for any other, or None if no value is infinite.
    presence
        Which values are present.
    """

    def __init__(self, batch: Batch, scale: Scale) -> None:
        self.batch = batch
        self.root_weights: Floats | None = None
        self.infinite: Floats | None = None

        terms = batch.values
        if scale.exponents.any():
            terms = np.ldexp(terms, batch.by_column(scale.exponents))
        if scale.centres.any():
            terms = terms - batch.by_column(scale.centres)
        if batch.weights is not None:
            self.root_weights = np.broadcast_to(batch.by_row(np.sqrt(batch.weights)), terms.shape)
            terms = terms * self.root_weights
        self.totals = batch.sums(terms, self.root_weights)

        # A missing or infinite value shows in its column's total, which spares a search for it.
        suspects = ~np.isfinite(self.totals)
        if suspects.any():
            terms = np.where(np.isfinite(batch.values), terms, 0)
            self.totals = batch.sums(terms, self.root_weights)
            is_infinite = np.isinf(batch.values)
            if is_infinite.any():
                self.infinite = is_infinite.astype(np.float64)

        self.terms = terms
        self.presence = Presence(batch, suspects)

    def beside(self, other: "Deviations") -> SharedSums:
        """Return these columns' sums over the rows in which each of the `other` has a value."""
        partners = other.presence
        if len(partners.incomplete):
            sums = partners.sums(self.batch, self.terms, self.root_weights)
        else:
            sums = self.totals[:, None]

        if self.infinite is None:
            n_infinite = np.zeros((1, 1))
        else:
            n_infinite = partners.sums(self.batch, self.infinite)

        squares = partners.sums(self.batch, self.terms, self.terms)
        return SharedSums(sums, squares, n_infinite)


def spread(sums: Floats, squares: Floats, weight: Floats) -> tuple[Floats, Mask]:
    """Return the centred sum of squares, Σwd² − (Σwd)² / Σw, and whether it is accurate.

    It is accurate if it escaped cancellation, overflow and underflow. Within 1e±140, a product of
    two such sums is a normal double, and terms that underflowed are negligible.
    """
    centred = squares - sums * sums / weight
    is_accurate = (centred * WORST_CANCELLATION > squares) & (centred > 1e-140) & (squares < 1e140)
    return centred, is_accurate & (weight > 1e-140)


def near_tie(n_rows: int) -> float:
    """Return the distance within which two fast correlations may be in another order than R's.

    That is twice the bound on a fast cell's distance from R's, whichever container holds the rows:

    1. A sum whose terms pass through m roundings is off by at most γ Σ|term|, where γ = m ε / 2.
    2. By the Cauchy-Schwarz inequality, a centred sum of products or of squares is then off by at
       most 3γ √(Σx² Σy²).
    3. If centring shrinks the sums of squares by a factor of at most K, r is off by at most 3γK
       through its numerator, and by as much through its denominator.

    Twice 6γK is 6 K m ε. As for m, a batch has up to 2**18 rows; adding up the batches, and R's own
    sums, take at most one rounding for each 1,024 rows; and 16 cover the steps before and after.
    """
    n_roundings = min(n_rows, 2**18) + n_rows / 1024 + 16
    return 6 * WORST_CANCELLATION * n_roundings * EPSILON
