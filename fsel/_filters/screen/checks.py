"""The steps that look at one column at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fsel._base.memory import WIDEST_STRIP, chunks
from fsel._base.numerics import Floats, Ints
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.statistics import profile
from fsel._tables.table import Table

_MOST_LOPSIDED = 19  # the commonest value against the next; this and the next are caret's defaults
_FEW_DISTINCT = 0.1  # of the rows


def missing_shares(table: Table) -> Floats:
    shares: Floats = (table.n_rows - profile(table).count) / table.n_rows
    if table.is_weighted and len(gappy := np.flatnonzero(shares)):
        gaps, values = table.sum_strips(gappy, _weights_of_gaps_and_values, keep_sparse=False)
        shares[gappy] = gaps / (gaps + values)
    return shares


def _weights_of_gaps_and_values(batch: Batch, _: slice) -> list[Any]:
    gaps = np.isnan(batch.values)
    return [np.dot(gaps, np.asarray(batch.weights)), np.dot(~gaps, np.asarray(batch.weights))]


def near_constants(table: Table, columns: Ints) -> Iterator[tuple[int, float]]:
    """Each that `caret::nearZeroVar` names, with the ratio of its two commonest values."""

    def tally(values: Floats, weights: Floats | None) -> Floats | None:
        """[value or frequency, distinct value]; None for too many."""
        distinct = pd.unique(values[(is_there := ~np.isnan(values))])
        if len(distinct) > _FEW_DISTINCT * table.n_rows:
            return None
        codes = np.sort(distinct).searchsorted(values[is_there])
        counts = np.bincount(codes, None if weights is None else weights[is_there])
        return np.array([np.sort(distinct), counts])

    def of_rows(read: BatchReader) -> list[Floats | None]:
        batches = (read(columns[strip]) for strip in chunks(len(columns), WIDEST_STRIP))
        return [tally(values, batch.weights) for batch in batches for values in batch.values]

    def joined(one: Floats | None, other: Floats | None) -> Floats | None:
        return None if one is None or other is None else tally(*np.hstack([one, other]))

    width = min(len(columns), WIDEST_STRIP)
    tallies = table.sum_batches(of_rows, width, lambda a, b: list(map(joined, a, b)))
    for column, found in zip(columns.tolist(), tallies, strict=True):
        if found is not None and (top := np.sort(found[1]))[-1] > _MOST_LOPSIDED * top[-2]:
            yield column, top[-1] / top[-2]
