"""What a pass over the rows tells of each column: its range, missing values and distinct values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsel._base.numerics import Floats, Ints, Mask
from fsel._tables.batch import Batch
from fsel._tables.summaries import Profile
from fsel._tables.table import Table

MOST_CLASSES = 20  # more different values are a measurement or an ID, not a scale or classes
_RARE = 5  # a level with fewer rows does little more than identify them

MEMORISED = f"over a fifth of the rows have a value that fewer than {_RARE} rows have"

# Floats whose range is at most this share of their size differ by rounding alone: it allows for 45
# roundings of ε each way, as in a sum of shares.
_ROUNDING_RANGE = 1e-14
_MOST_IN_ROUNDING_RANGE = 100  # doubles, of which that range holds up to 91


def profile(table: Table, columns: Ints | None = None) -> Profile:
    """Return the range, sum and number of the values in these columns, or in all."""
    return table.profile(table.columns if columns is None else columns)


def varies_beyond_rounding(table: Table) -> Mask:
    """Return whether each column has two finite values that differ by more than rounding."""
    summary = profile(table)
    size = np.maximum(np.abs(summary.low), np.abs(summary.high))
    is_narrow = summary.low >= summary.high - _ROUNDING_RANGE * size
    narrow = np.flatnonzero(summary.varies & is_narrow)

    # Whole numbers are exact, however large they are.
    varies = summary.varies
    distinct = distinct_values(table, narrow, _MOST_IN_ROUNDING_RANGE)
    varies[narrow] = [np.array_equal(values, np.rint(values)) for values in distinct]
    return varies


def safe_exponents(low: Floats, high: Floats) -> Ints:
    """Return powers of two that scale extreme columns so that no square overflows or vanishes.

    A column within 2**±100 gets 0: the square of such a value, or of its last digit, is far inside
    the range of doubles.
    """
    _, exponents = np.frexp(np.maximum(np.abs(low), np.abs(high)))
    return np.where(np.abs(exponents) > 100, -exponents, 0).astype(np.int32)


class ValueCounts(NamedTuple):
    """Whether each column has more than two distinct values; and if not, which it has."""

    low: Floats  # NaN if the column is empty
    high: Floats
    has_more: Mask  # if so, `low` and `high` need not be the column's extremes

    @property
    def n_values(self) -> Ints:
        """The number of distinct values, with 3 for three or more."""
        has_one = self.low <= self.high
        has_two = self.low < self.high
        n_values: Ints = has_one.astype(int) + has_two + self.has_more
        return n_values

    @classmethod
    def of(cls, batch: Batch) -> "ValueCounts":
        """Return the counts of a batch's columns."""
        low, high = batch.extremes(batch.values)
        return cls(low, high, batch.any_between(low, high))


def _pool_counts(one: Sequence[NDArray[Any]], other: Sequence[NDArray[Any]]) -> ValueCounts:
    """Return the counts over the rows of two batches, given the fields of each one's counts."""
    first, second = ValueCounts(*one), ValueCounts(*other)
    extremes = np.column_stack([first.low, first.high, second.low, second.high])
    pooled = ValueCounts.of(Batch(extremes))
    return pooled._replace(has_more=pooled.has_more | first.has_more | second.has_more)


def count_values(table: Table, columns: Ints) -> ValueCounts:
    """Count the distinct values in each of these columns, up to three."""
    # The sample settles most continuous columns, and most that are known to be binary.
    counts = ValueCounts.of(Batch(table.row_sample(columns)))
    most_possible = [2 if table.types[column].is_binary else 3 for column in columns.tolist()]
    unsettled = np.flatnonzero(counts.n_values < most_possible)

    if len(unsettled):
        low, high, has_more = table.sum_strips(
            columns[unsettled], lambda batch, _: ValueCounts.of(batch), _pool_counts
        )
        counts.low[unsettled] = low
        counts.high[unsettled] = high
        counts.has_more[unsettled] = has_more
    return counts


def distinct_values(table: Table, columns: Ints, most: int) -> list[Floats]:
    """Return each column's distinct values in order; if it has over `most`, `most` + 1 of them."""
    if not len(columns):
        return []

    def of_batch(batch: Batch, _: slice) -> list[Floats]:
        return [_first_distinct(batch.values, most)]

    def pool(one: list[Floats], other: list[Floats]) -> list[Floats]:
        return [_first_distinct(np.hstack([one[0], other[0]]), most)]

    (distinct,) = table.sum_strips(columns, of_batch, pool, keep_sparse=False)
    return [np.sort(values[~np.isnan(values)]) for values in distinct]


def _first_distinct(block: Floats, most: int) -> Floats:
    """Return the first `most` + 1 distinct values of each column, padded with NaN.

    `block` is [column, row], and the outcome is [column, `most` + 1].
    """
    distinct = np.full((len(block), most + 1), np.nan)
    for column, values in enumerate(block):
        found = pd.unique(values[: 4 * most])  # for a continuous column, the first rows suffice
        if len(found) <= most + 1:
            found = pd.unique(values)
        found = found[~np.isnan(found)][: most + 1]
        distinct[column, : len(found)] = found
    return distinct


def is_id_like(sizes: Ints) -> bool:
    """Return whether levels with so many rows each name the rows, rather than group them."""
    n_levels = np.count_nonzero(sizes)
    n_in_rare_levels = sizes[sizes < _RARE].sum()
    return bool(n_levels > MOST_CLASSES and 5 * n_in_rare_levels > sizes.sum())


def is_identifier(n_levels: Any, n_rows: Any) -> Any:
    """Return whether so many levels explain half of any column by chance alone.

    Each argument is one number, or an array with one for each column.
    """
    return n_levels > np.maximum(MOST_CLASSES, n_rows / 2)
