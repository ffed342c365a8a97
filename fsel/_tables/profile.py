"""What one pass over the rows tells of each column."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fsel._base.types import Floats, Ints, Mask
from fsel._tables.table import Reader, over_row_blocks


@dataclass(frozen=True)
class Profile:
    low: Floats  # of the finite values, as are `high` and `total`; NaN if there are none
    high: Floats
    total: Floats
    n_finite: Ints
    count: Ints  # values, infinite ones included

    @property
    def varies(self) -> Mask:
        return self.low < self.high

    @property
    def infinite(self) -> Mask:
        return self.n_finite < self.count

    @cached_property
    def middle(self) -> Floats:
        """The mean of the finite values, or halfway where their sum overflows."""
        with np.errstate(all="ignore"):
            mean = self.total / self.n_finite
        halfway = self.low / 2 + self.high / 2
        return np.clip(np.where(np.isfinite(mean), mean, halfway), self.low, self.high)

    def joined(self, other: "Profile") -> "Profile":
        with np.errstate(all="ignore"):
            total = self.total + other.total
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Profile(low, high, total, self.n_finite + other.n_finite, self.count + other.count)


def profile(read: Reader, columns: Ints, n_rows: int) -> Profile:
    def of_block(rows: slice) -> Profile:
        return profile_of(read(columns, rows))

    return reduce(Profile.joined, over_row_blocks(of_block, n_rows, len(columns)))


def profile_of(values: Floats) -> Profile:
    total = row_sums(values)
    n_finite = count = np.full(len(values), values.shape[1])
    if not np.isfinite(total).all():
        n_finite = count = count - np.count_nonzero(np.isnan(values), axis=1)
        if (infinite := np.isinf(values)).any():
            n_finite = count - np.count_nonzero(infinite, axis=1)
            values = np.where(infinite, np.nan, values)
        total = row_sums(zero_gaps(values))
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    return Profile(low, high, total, n_finite, count)


def row_sums(terms: Floats, factors: Floats | None = None) -> Floats:
    """The sum of each row's terms, or of their products with factors. Faster than np.sum."""
    operands = ("ij->i", terms) if factors is None else ("ij,ij->i", terms, factors)
    sums: Floats = np.einsum(*operands)
    return sums


def zero_gaps(values: Floats) -> Floats:
    """A copy with 0 for NaN. Unlike np.where, its time does not depend on where the gaps are."""
    kept: Ints = np.negative(values == values, dtype=np.int64)
    kept &= values.view(np.int64)
    return kept.view(np.float64)


def safe_exponents(low: Floats, high: Floats) -> Ints:
    """The powers of two that bring extreme columns to where squares neither overflow nor vanish."""
    exponents = np.frexp(np.maximum(np.abs(low), np.abs(high)))[1]
    return np.where(np.abs(exponents) > 100, -exponents, 0).astype(np.int32)
