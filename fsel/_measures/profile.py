"""What one pass over the rows tells of each column."""

from dataclasses import dataclass

import numpy as np

from fsel._table import Reader, row_blocks
from fsel._types import Floats, Ints, Mask


@dataclass(frozen=True)
class Profile:
    low: Floats  # of the finite values, as are `high` and `middle`; NaN if there are none
    high: Floats
    middle: Floats  # the mean, or halfway where the sum overflows
    count: Ints  # values, infinite ones included
    infinite: Mask

    @property
    def varies(self) -> Mask:
        return self.low < self.high


@np.errstate(all="ignore")
def profile(read: Reader, columns: Ints, n_rows: int) -> Profile:
    low, high = np.full((2, len(columns)), np.nan)
    total = np.zeros(len(columns))
    count, n_infinite = np.zeros((2, len(columns)), np.int64)
    for rows in row_blocks(n_rows, len(columns)):
        values = read(columns, rows)
        sums = values.sum(axis=1)
        count += values.shape[1]
        if not np.isfinite(sums).all():
            count -= np.count_nonzero(np.isnan(values), axis=1)
            if (infinite := np.isinf(values)).any():
                n_infinite += np.count_nonzero(infinite, axis=1)
                values = np.where(infinite, np.nan, values)
            sums = zero_gaps(values).sum(axis=1)
        total += sums
        low = np.fmin(low, np.fmin.reduce(values, axis=1))
        high = np.fmax(high, np.fmax.reduce(values, axis=1))
    mean = total / (count - n_infinite)
    middle = np.clip(np.where(np.isfinite(mean), mean, low / 2 + high / 2), low, high)
    return Profile(low, high, middle, count, n_infinite > 0)


def zero_gaps(values: Floats) -> Floats:
    """A copy with 0 for NaN. Unlike np.where, its time does not depend on where the gaps are."""
    kept = np.negative(values == values, dtype=np.int64)
    kept &= values.view(np.int64)
    return kept.view(np.float64)


def safe_exponents(low: Floats, high: Floats) -> Ints:
    """The powers of two that bring extreme columns to where squares neither overflow nor vanish."""
    exponents = np.frexp(np.maximum(np.abs(low), np.abs(high)))[1]
    return np.where(np.abs(exponents) > 100, -exponents, 0).astype(np.int32)
