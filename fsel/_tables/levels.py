"""Counting a column's distinct values."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsel._base.blocks import WIDEST_STRIP, runs
from fsel._base.types import Floats, Ints, Mask
from fsel._tables.batch import Batch, BatchReader
from fsel._tables.table import Table

_FEWEST_MEMORISED = 21  # labels
_RARE = 5  # a label with fewer rows cannot be told from its rows

MEMORISED = f"over a fifth of the rows have a value that fewer than {_RARE} rows have"


class ValueCounts(NamedTuple):
    """Each column's number of distinct values, up to 3; and, if fewer, the lowest and highest."""

    low: Floats
    high: Floats
    has_more: Mask

    @property
    def n_values(self) -> Ints:
        n_values: Ints = (self.low <= self.high).astype(int) + (self.low < self.high)
        return n_values + self.has_more

    @classmethod
    def of(cls, batch: Batch) -> "ValueCounts":
        low, high = batch.extremes(batch.values)
        return cls(low, high, batch.any_between(low, high))

    def joined(self, later_rows: "ValueCounts") -> "ValueCounts":
        ends = ValueCounts.of(Batch(np.column_stack([*self[:2], *later_rows[:2]])))
        return ends._replace(has_more=ends.has_more | self.has_more | later_rows.has_more)


def count_values(table: Table, columns: Ints) -> ValueCounts:
    def in_strips(read: BatchReader, chosen: Ints) -> ValueCounts:
        parts = [ValueCounts.of(read(chosen[strip])) for strip in runs(len(chosen), WIDEST_STRIP)]
        return ValueCounts(*map(np.concatenate, zip(*parts, strict=True)))

    # A glance settles most continuous columns.
    counts = in_strips(lambda chosen: Batch(table.glance(chosen)), columns)
    if len(few := np.flatnonzero(~counts.has_more)):
        counts.low[few], counts.high[few], counts.has_more[few] = table.sum_batches(
            lambda read: in_strips(read, columns[few]),
            min(len(few), WIDEST_STRIP),
            ValueCounts.joined,
            keep_sparse=True,
        )
    return counts


def distinct_values(table: Table, columns: Ints, most: int) -> list[Floats]:
    """Each column's values in order; if it has more than `most`, then `most` + 1 of them."""

    def distinct(values: Floats) -> Floats:
        found = pd.unique(values[: 4 * most])
        if len(found) <= most + 1:
            found = pd.unique(values)
        return np.sort(found[~np.isnan(found)][: most + 1])

    def of_rows(read: BatchReader) -> list[Floats]:
        strips = runs(len(columns), WIDEST_STRIP)
        return [distinct(values) for strip in strips for values in read(columns[strip]).values]

    def joined(one: list[Floats], other: list[Floats]) -> list[Floats]:
        return [np.union1d(a, b)[: most + 1] for a, b in zip(one, other, strict=True)]

    width = min(len(columns), WIDEST_STRIP)
    return table.sum_batches(of_rows, width, joined) if len(columns) else []


def level_sizes(table: Table, column: int) -> Any:
    """The rows with each code of a column of labels."""
    n_levels = len(table.types[column].levels)

    def of_rows(read: BatchReader) -> Any:
        (codes,) = read(np.array([column])).values
        return np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=n_levels)

    return table.sum_batches(of_rows, 1)


def is_id_like(sizes: Ints) -> bool:
    """Whether labels with so many rows each name the rows, rather than group them."""
    n_labels, in_rare_labels = np.count_nonzero(sizes), sizes[sizes < _RARE].sum()
    return bool(n_labels >= _FEWEST_MEMORISED and 5 * in_rare_labels > sizes.sum())
