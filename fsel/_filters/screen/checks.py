"""The steps that look at one column at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fsel._base.numerics import Floats
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.statistics import distinct_values, profile
from fsel._tables.table import Table, add_each

_MOST_LOPSIDED = 19  # the commonest value against the next; this and the next are caret's defaults
_ROWS_PER_VALUE = 10


def missing_shares(table: Table) -> Floats:
    def weigh(batch: Batch, _: slice) -> list[Any]:
        return [np.isnan(batch.values) @ batch.weights, ~np.isnan(batch.values) @ batch.weights]

    gaps, values = table.n_rows - profile(table).count, profile(table).count
    if table.is_weighted and gaps.any():
        gaps, values = table.sum_strips(table.columns, weigh, keep_sparse=False)
    return gaps / (gaps + values)


def near_constants(table: Table) -> Iterator[tuple[int, float]]:
    """Each that `caret::nearZeroVar` names, with the ratio of its two commonest values."""
    most = table.n_rows // _ROWS_PER_VALUE
    distinct = enumerate(distinct_values(table, table.columns, most))
    few = {column: values for column, values in distinct if 2 <= len(values) <= most}

    def tally(read: BatchReader) -> list[Any]:
        """Gaps sort last, into a bin of their own."""
        batches = ((read(np.array([column])), values) for column, values in few.items())
        return [np.bincount(v.searchsorted(b.values[0]), b.weights, len(v) + 1) for b, v in batches]

    for column, counts in zip(few, table.sum_batches(tally, 1, add_each), strict=True):
        second, first = np.sort(counts[:-1])[-2:]
        if first > _MOST_LOPSIDED * second:
            yield column, first / second
