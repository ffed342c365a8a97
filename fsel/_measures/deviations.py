"""A batch of rows made ready for summing: scaled, centred, weighted, and with its gaps marked."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fsel._base.memory import WIDEST_STRIP, chunks
from fsel._base.numerics import EPSILON, Floats, Ints, Mask
from fsel._measures.presence import Presence
from fsel._tables.batch import Batch
from fsel._tables.statistics import profile, profile_of, safe_exponents
from fsel._tables.table import Table

# A cell is ill-conditioned if a variance is this many times smaller than its sum of squares.
WORST_CANCELLATION = 32


class Scale(NamedTuple):
    """Each column is multiplied by a power of two, and then its centre is subtracted."""

    exponents: Ints
    centres: Floats
    varies: Mask

    def of(self, columns: Ints | slice) -> "Scale":
        return Scale(self.exponents[columns], self.centres[columns], self.varies[columns])


@np.errstate(all="ignore")
def rough_scale(table: Table, columns: Ints) -> Scale:
    """A point near the middle of each column, mostly found without reading all the rows."""
    low, high, centres = np.empty((3, len(columns)))
    for strip in chunks(len(columns), WIDEST_STRIP):
        sample = np.sort(table.row_sample(columns[strip]))
        facts = profile_of(Batch(sample))
        low[strip], high[strip] = facts.low, facts.high
        first, median, third = sample[np.arange(len(sample)), np.outer([1, 2, 3], facts.count) // 4]
        # Zero will do where it lies near most values, and it spares a subtraction.
        centres[strip] = np.where(np.abs(median) <= third - first, 0, median)
    if len(unknown := np.flatnonzero(~(low < high) | ~np.isfinite(centres))):
        facts = profile(table, columns[unknown])
        low[unknown], high[unknown] = facts.low, facts.high
        centres[unknown] = np.where(np.isfinite(centres[unknown]), centres[unknown], facts.middle)
    exponents = safe_exponents(low, high)
    centres = np.nan_to_num(np.ldexp(centres, exponents)) * table.may_be_shifted(columns)
    return Scale(exponents, centres, low < high)


class Deviations:
    """`terms` is like the batch's values: (x − centre) √w, with 0 for gaps and infinities."""

    def __init__(self, batch: Batch, scale: Scale) -> None:
        terms, self.batch, self.roots, self.infinite = batch.values, batch, None, None
        if scale.exponents.any():
            terms = np.ldexp(terms, batch.by_column(scale.exponents))
        if scale.centres.any():
            terms = terms - batch.by_column(scale.centres)
        if batch.weights is not None:
            self.roots = np.broadcast_to(batch.by_row(np.sqrt(batch.weights)), terms.shape)
            terms = terms * self.roots
        self.totals = batch.sums(terms, self.roots)
        suspects = ~np.isfinite(self.totals)
        if suspects.any():
            terms = np.where(np.isfinite(batch.values), terms, 0)
            self.totals = batch.sums(terms, self.roots)
            if (infinite := np.isinf(batch.values)).any():
                self.infinite = infinite.astype(np.float64)
        self.terms, self.presence = terms, Presence(batch, suspects)

    def beside(self, other: "Deviations") -> list[Floats]:
        """Σwd, Σwd² and the infinities: [own column, other column], on the rows of the latter."""
        add_up = partial(other.presence.sums, self.batch)
        sums = (
            add_up(self.terms, self.roots)
            if len(other.presence.incomplete)
            else self.totals[:, None]
        )
        infinite = np.zeros((1, 1)) if self.infinite is None else add_up(self.infinite)
        return [sums, add_up(self.terms, self.terms), infinite]


def spread(sums: Floats, squares: Floats, weight: Floats) -> tuple[Floats, Mask]:
    """The centred sum of squares, and whether it escaped cancellation and overflow.

    Within 1e±140, a product of two such sums is a normal double, and terms that underflowed are
    negligible.
    """
    centred = squares - sums * sums / weight
    is_accurate = (centred * WORST_CANCELLATION > squares) & (centred > 1e-140) & (squares < 1e140)
    return centred, is_accurate & (weight > 1e-140)


def near_tie(n_rows: int) -> float:
    """Twice the bound on a fast cell's distance from R's, whichever container holds the rows.

    A sum whose terms pass through m roundings is off by at most γ = m ε / 2 of Σ|term|. By Cauchy
    and Schwarz, a centred product or square is then off by 3γ √(Σx² Σy²), and so, if the sums of
    squares cancel by at most K, r by 3γK through its numerator and as much through its denominator.
    A batch has up to 2**18 rows, batches and R's own sums add a rounding for each 1,024 rows at
    most, and 16 more cover the steps before and after.
    """
    return 6 * WORST_CANCELLATION * (min(n_rows, 2**18) + n_rows / 1024 + 16) * EPSILON
