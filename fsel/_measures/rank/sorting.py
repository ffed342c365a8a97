"""Sorting each column once, for the rank methods."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fsel._base.memory import cached_runs, require_memory
from fsel._base.messages import progress
from fsel._base.types import Ints, Mask
from fsel._tables.table import MemoryTable


class SortedStrip(NamedTuple):
    """Some columns, each in ascending order with its gaps last."""

    columns: slice
    order: Ints  # the row at each place
    places: Ints  # the same, as indices into the flattened strip
    starts_run: Mask  # whether the value differs from the one before; every gap does
    counts: Ints  # values that are not gaps

    def runs(self) -> tuple[Ints, Ints]:
        """The place in its column at which each run of equal values starts, and its length."""
        starts = np.flatnonzero(self.starts_run)
        return starts % self.order.shape[1], np.diff(starts, append=self.starts_run.size)

    def gaps(self) -> Mask:
        return np.arange(self.order.shape[1]) >= self.counts[:, None]


def sorted_strips(table: MemoryTable, bytes_per_value: int) -> Iterator[SortedStrip]:
    require_memory(
        bytes_per_value * table.n_rows * table.n_columns,
        f"The ranks of {table.n_rows:,} × {table.n_columns:,} values",
        'Lower `sample_frac`, or use method="pearson", which reads the rows in blocks.',
    )
    return _sorted_strips(table)


def _sorted_strips(table: MemoryTable) -> Iterator[SortedStrip]:
    n_rows, columns = table.n_rows, table.columns
    for strip in progress(cached_runs(table.n_columns, n_rows), "Ranking"):
        values = table.read(columns[strip])
        counts = np.full(len(values), n_rows)
        if (gaps := np.isnan(values)).any():
            counts -= np.count_nonzero(gaps, axis=1)
            # NumPy's fast sort gives up on NaN, so sort gaps as infinity unless that is a value.
            order = np.argsort(values if (values == np.inf).any() else np.fmin(values, np.inf))
        else:
            order = np.argsort(values)
        places = order + n_rows * np.arange(len(values))[:, None]
        ascending = values.take(places)
        starts_run = np.ones(values.shape, bool)
        np.not_equal(ascending[:, 1:], ascending[:, :-1], out=starts_run[:, 1:])
        yield SortedStrip(strip, order, places, starts_run, counts)
