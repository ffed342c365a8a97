"""The checks of `fs_screen` that look at one column at a time."""

from collections.abc import Iterator

import numpy as np

from fsel._base.numerics import Floats, Ints
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.statistics import distinct_values, profile
from fsel._tables.table import Table, add_each

# The defaults of `caret::nearZeroVar`. A column is nearly constant if its commonest value is over
# 19 times as frequent as the next, and it has at least 10 rows for each distinct value.
_FREQUENCY_RATIO = 19
_ROWS_PER_VALUE = 10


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


def near_constants(table: Table) -> Iterator[tuple[int, float]]:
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
            yield column, commonest / second
