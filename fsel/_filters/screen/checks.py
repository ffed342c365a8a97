"""The checks of `fs_screen` that look at one column at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fsel._base.numerics import Floats, Ints
from fsel._filters.screen.identifiers import numeric_identifiers
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.columns import Kind
from fsel._tables.misread import misread_text
from fsel._tables.statistics import (
    count_values,
    distinct_values,
    is_identifier,
    profile,
    varies_beyond_rounding,
)
from fsel._tables.table import Table, add_each

# The defaults of `caret::nearZeroVar`. A column is nearly constant if its commonest value is over
# 19 times as frequent as the next, and it has at least 10 rows for each distinct value.
_FREQUENCY_RATIO = 19
_ROWS_PER_VALUE = 10


class Summary(NamedTuple):
    """What the checks of single columns go by."""

    missing: Floats  # the share of the rows
    n_values: Ints  # up to 3
    n_levels: Ints  # 0 unless the column is nominal

    @classmethod
    def of(cls, table: Table) -> "Summary":
        """Return the summary of every column."""
        missing = missing_shares(table)
        n_values = count_values(table, table.columns).n_values
        nominal = np.flatnonzero(table.of_kind(Kind.NOMINAL))
        n_levels = np.zeros(table.n_columns, int)
        n_levels[nominal] = [np.count_nonzero(sizes) for sizes in table.level_sizes(nominal)]
        return cls(missing, n_values, n_levels)


class Failure(NamedTuple):
    """A column that fails a check."""

    column: int
    step: str
    value: float
    reason: str


def mostly_missing(summary: Summary, limit: float) -> Iterator[Failure]:
    """Yield the columns in which a larger share of the values than `limit` is missing."""
    for column in np.flatnonzero(summary.missing > limit).tolist():
        share = summary.missing[column]
        reason = f"It is missing in {share:.1%} of the rows, more than {100 * limit:g}%."
        yield Failure(column, "missing", share, reason)


def constants(table: Table, summary: Summary) -> Iterator[Failure]:
    """Yield the columns that do not vary, or do so by rounding alone."""
    found = profile(table)
    only_rounding = found.varies & ~found.infinite & ~varies_beyond_rounding(table)
    for column in np.flatnonzero((summary.n_values < 2) | only_rounding).tolist():
        share = summary.missing[column]
        if not summary.n_values[column]:
            reason = "It is empty."
        elif share > 0:
            reason = f"It has only one value, and is missing in {share:.1%} of the rows."
        elif only_rounding[column]:
            reason = "It is constant, but for rounding errors."
        else:
            reason = "It is constant."
        yield Failure(column, "constant", np.nan, reason)


def identifiers(table: Table, summary: Summary, all_rows: Table) -> Iterator[Failure]:
    """Yield the columns that name the rows.

    `all_rows` also has the rows that lack the target, without which a counter would have holes.
    """
    n_present = profile(table).count
    for column in np.flatnonzero(is_identifier(summary.n_levels, n_present)).tolist():
        n_levels = summary.n_levels[column]
        reason = f"It identifies rows, with {n_levels:,} levels in {n_present[column]:,}."
        misread = misread_text(table.labels[column], table.types[column], table.cures)
        if misread is not None:
            reason += f" To use it as {misread.holds}, convert it with `{misread.cure}`."
        yield Failure(column, "identifier", float(n_levels), reason)

    for column, n_distinct, sign in numeric_identifiers(all_rows):
        reason = (
            f"It identifies rows, with {n_distinct:,} whole numbers in {all_rows.n_rows:,}, "
            f"and {sign}."
        )
        yield Failure(column, "identifier", float(n_distinct), reason)


def missing_shares(table: Table) -> Floats:
    """Return the share of each column's values that are missing, by weight if there are weights."""

    def weights_of_batch(batch: Batch, _: slice) -> list[Floats]:
        is_missing = np.isnan(batch.values)
        return [is_missing @ batch.weights, ~is_missing @ batch.weights]

    present = profile(table).count
    missing = table.n_rows - present
    if table.is_weighted and missing.any():
        missing, present = table.sum_strips(table.columns, weights_of_batch, keep_sparse=False)
    return missing / (missing + present)


def near_constants(table: Table) -> Iterator[Failure]:
    """Yield each nearly constant column, with the frequency ratio of its two commonest values.

    These are the columns that `caret::nearZeroVar` names, apart from the constant ones.
    """
    most_values = table.n_rows // _ROWS_PER_VALUE
    candidates = {
        column: values
        for column, values in enumerate(distinct_values(table, table.columns, most_values))
        if 2 <= len(values) <= most_values
    }

    def counts_of_batch(read: BatchReader) -> list[Ints | Floats]:
        """Count each candidate's values. Missing values sort last, into a bin of their own."""
        counts: list[Ints | Floats] = []
        for column, values in candidates.items():
            batch = read(np.array([column]))
            bins = values.searchsorted(batch.values[0])
            counts.append(np.bincount(bins, weights=batch.weights, minlength=len(values) + 1))
        return counts

    all_counts = table.sum_batches(counts_of_batch, 1, add_each)
    for column, counts in zip(candidates, all_counts, strict=True):
        without_missing = counts[:-1]
        second, commonest = np.sort(without_missing)[-2:]
        if commonest > _FREQUENCY_RATIO * second:
            ratio = commonest / second
            reason = f"Its commonest value is {ratio:,.1f} times as frequent as the next."
            yield Failure(column, "constant", ratio, reason)
